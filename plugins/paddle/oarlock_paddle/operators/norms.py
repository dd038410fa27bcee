"""Vector norms, and the ops that divide by one."""

from __future__ import annotations

import math

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels import movement, pooling
from oarlock_ops.kernels.elementwise import as_dtype, sqrt, where
from oarlock_ops.kernels.functions import abs_, abs_gradient, power
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.reductions import extremum_gradient, reduce_max, reduce_min, reduce_sum
from oarlock_ops.shapes import Shape, axis_of, reduced_shape, require_floats, require_rank
from oarlock_paddle.operators.common import at_least_vector, channels_first, declare_layout, in_layout


def vector_norm(x: Value, order: float, axes: Shape) -> Value:
    if order == 0:
        return reduce_sum(1 - as_dtype(equal(x, 0), x.dtype), axes=axes)
    if order == 1:
        return reduce_sum(abs_(x), axes=axes)
    if order == 2:
        return sqrt(reduce_sum(x * x, axes=axes))
    if math.isinf(order):
        return (reduce_max if order > 0 else reduce_min)(abs_(x), axes=axes)
    return power(reduce_sum(power(abs_(x), order), axes=axes), 1 / order)


@oarlock.operator
def p_norm(op: OpMaker) -> None:
    """The p-norm along an axis."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "The norms.")
    op.attr("porder", float, "p, which may be infinite. 0 counts the elements that are not zero.").default(2.0)
    op.attr("axis", int, "The axis to reduce.").default(-1)
    op.attr("epsilon", float, "Keeps Paddle's gradient finite at 0; ours needs none.").default(1e-12).extra()
    op.attr("keepdim", bool, "Keep each reduced axis, with size 1.").default(False)
    op.attr("asvector", bool, "Reduce all axes.").default(False)
    for order in (0.0, 2.0, 3.0, math.inf, -math.inf):
        op.example(X=(2, 3), porder=order)


@p_norm.signature
def _(x: Value, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Value:
    require_floats(x)
    vectors = at_least_vector(x)
    axes = tuple(range(vectors.ndim)) if asvector else (axis_of(axis, vectors.ndim),)
    return movement.reshaped(vector_norm(vectors, porder, axes), reduced_shape(x.shape, axes, keepdim))


@p_norm.gradient
def norm_gradient(x: Value, out: Value, grad: Value, *, porder: float, axis: int, asvector: bool) -> Value | None:
    """Not derived, since that gives NaN for a vector of zeros."""
    if porder == 0:
        return None
    axes = range(x.ndim) if asvector or x.ndim == 0 else (axis_of(axis, x.ndim),)
    kept = reduced_shape(x.shape, axes)
    out, grad = movement.reshaped(out, kept), movement.reshaped(grad, kept)
    if porder == 2:
        return x * where(0, grad / out, equal(out, 0))
    if math.isinf(porder):
        return abs_gradient(x, extremum_gradient(grad, out, abs_(x)))
    return abs_gradient(x, grad if porder == 1 else where(0, grad * power(abs_(x) / out, porder - 1), equal(out, 0)))


@oarlock.operator
def norm(op: OpMaker) -> None:
    """x / sqrt(sum(x * x) + epsilon), along an axis."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("Norm", "The divisor; the axis has size 1.").intermediate().extra()
    op.attr("axis", int, "The axis to sum over.")
    op.attr("epsilon", float, "Added to the sum.").default(1e-10)
    op.attr("is_test", bool, "Nothing needs Norm.").default(False).extra()
    op.example(X=(2, 3), axis=1)


@norm.signature
def _(x: Value, *, axis: int, epsilon: float) -> tuple[Value, Value]:
    require_floats(x, complex_too=True)
    divisor = sqrt(reduce_sum(x * x, axes=(axis_of(axis, x.ndim),)) + epsilon)
    return x / divisor, divisor


norm.derive_gradient()


@oarlock.operator
def lrn(op: OpMaker) -> None:
    """Local response normalisation: x / (k + alpha * the sum of squares over n channels) ** beta."""
    op.input("X", "A batch of images.")
    op.output("Out", "A tensor like X.")
    op.output("MidOut", "The base of the power.")
    op.attr("n", int, "How many channels each sum covers.").default(5).satisfies(lambda n: n > 0 and n % 2 == 1, "odd")
    op.attr("k", float, "The addend.").default(2.0).at_least(0)
    op.attr("alpha", float, "The factor.").default(1e-4).at_least(0)
    op.attr("beta", float, "The exponent.").default(0.75).at_least(0)
    declare_layout(op, default="AnyLayout")
    op.example(X=(1, 6, 2, 3), n=3)


@lrn.signature
def _(x: Value, *, n: int, k: float, alpha: float, beta: float, data_format: str) -> tuple[Value, Value]:
    require_rank(x, "X", 4)
    x = channels_first(x, data_format)
    size = x.shape[1], math.prod(x.shape[2:])
    squares = movement.reshape(x * x, shape=(x.shape[0], 1, *size))
    means = pooling.pool(
        squares, kind="avg", window=(n, 1), strides=(1, 1), before=(n // 2, 0), size=size, exclusive=False
    )
    base = movement.reshape(means, shape=x.shape) * (alpha * n) + k
    return in_layout(x * power(base, -beta), data_format), in_layout(base, data_format)


lrn.derive_gradient()
