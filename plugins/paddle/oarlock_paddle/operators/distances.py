"""Ops that measure a distance by a p-norm, or limit one."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import less, where
from oarlock_ops.kernels.functions import abs_, power
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import axis_of, require_floats
from oarlock_paddle.operators.indices import merged_around
from oarlock_paddle.operators.norms import norm_gradient, vector_norm


@oarlock.operator
def dist(op: OpMaker) -> None:
    """The p-norm of x - y."""
    op.input("X", "A floating-point tensor.")
    op.input("Y", "Another. The two broadcast.")
    op.output("Out", "The distance, of rank 0.")
    op.attr("p", float, "p, which may be infinite. 0 counts the elements that differ.").default(2.0)
    for order in (2.0, 3.0, float("inf")):
        op.example(X=(2, 3), Y=(3,), p=order)


@dist.signature
def _(x: Value, y: Value, *, p: float) -> Value:
    require_floats(x)
    gaps = x - y
    if not oarlock.likely(gaps.size > 0):
        return oarlock.constant(0, x.dtype)
    return movement.reshaped(vector_norm(movement.reshaped(gaps, (gaps.size,)), p, (0,)), ())


@dist.gradient
def _(x: Value, y: Value, out: Value, grad: Value, *, p: float) -> tuple[Value | None, ...]:
    of_gaps = norm_gradient(x - y, out, grad, porder=p, axis=0, asvector=True)
    return (None, None) if of_gaps is None else tuple(oarlock.pull_back(lambda x, y: x - y, [x, y], [of_gaps]))


@oarlock.operator
def renorm(op: OpMaker) -> None:
    """Scales down each slice along an axis whose p-norm is past a limit."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.attr("p", float, "p.").satisfies(lambda p: p != 0, "other than 0")
    op.attr("axis", int, "The axis that counts the slices.")
    op.attr("max_norm", float, "The limit.")
    op.example(X=(2, 3, 2), p=3.0, axis=1, max_norm=2.0)


@renorm.signature
def _(x: Value, *, p: float, axis: int, max_norm: float) -> Value:
    require_floats(x)
    slices = merged_around(x, axis_of(axis, x.ndim))
    totals = reduce_sum(power(abs_(slices), p), axes=(0, 2))
    is_past = less(max_norm, power(totals, 1 / p))
    norms = power(where(totals, 1, is_past), 1 / p)  # the root of a total of 0 has no slope
    return movement.reshaped(slices * where(max_norm / norms, 1, is_past), x.shape)


renorm.derive_gradient()
