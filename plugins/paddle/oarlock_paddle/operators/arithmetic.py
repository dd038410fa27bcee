"""Arithmetic on two tensors, or on a tensor and numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import COMPLEX, EMPTY_NAME, GRAD, INTEGERS, GradContext, Op, OpMaker, Scope, Value, require
from oarlock_ops.arithmetic import promoted, quotient
from oarlock_ops.kernels import activations, elementwise, functions, logic, movement
from oarlock_ops.shapes import require_same_dtype, require_shape
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import declare_tie_sharing, gradient_by, without_gradient
from oarlock_paddle.operators.releases import V3_1, declare_version
from oarlock_paddle.operators.scopes import total


def align(x: Value, y: Value, axis: int) -> tuple[Value, Value]:
    """Apply the legacy broadcast `axis`: where the first axis of the tensor of lower rank sits in the other."""
    if axis == -1:
        return x, y
    if x.ndim == y.ndim:
        if axis != 0:
            require_shape(y, f"with axis {axis}, Y", x.shape)
        return x, y
    small, large = sorted((x, y), key=lambda value: value.ndim)
    message = f"{small} does not fit {large} at axis {axis}"
    require(0 <= axis <= large.ndim, message)
    room = large.ndim - axis
    for size in small.shape[room:]:  # trailing ones may stick out
        require(size == 1, message)
    placed = movement.along(movement.reshaped(small, small.shape[:room]), axis, large.ndim)
    return (placed, y) if small is x else (x, placed)


def declare_operands(op: OpMaker) -> None:
    op.input("X", "The first operand.")
    op.input("Y", "The second operand, of the same dtype unless either is complex.")
    op.output("Out", "The result, in the shape that both broadcast to.")


def declare_axis(op: OpMaker) -> None:
    op.attr("axis", int, "Where the operand of lower rank starts in the other; -1 aligns their ends.").default(-1)


def binary(
    name: str,
    doc: str,
    function: Callable[[Value, Value], Value],
    x: Any = (2, 3, 4),
    declare_more: Callable[[OpMaker], None] = lambda op: None,
) -> oarlock.Operator:
    """Define an op from X and Y, which broadcast, to Out. `x` is the X of its example."""

    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        declare_operands(op)
        declare_axis(op)
        declare_more(op)
        op.example(X=x, Y=lambda dtype: np.array([2, 1, 3], dtype), axis=1)  # no divisor is 0, even as bool

    @defined.signature
    def _(x: Value, y: Value, *, axis: int, **for_the_gradient: int) -> Value:
        return function(*align(*promoted(x, y), axis))

    return defined


def _extremum(name: str, doc: str, function: Callable[[Value, Value], Value]) -> oarlock.Operator:
    defined = binary(name, doc, function, declare_more=declare_tie_sharing)

    @defined.gradient(reads="X Y Out@GRAD")
    def _(x: Value, y: Value, grad: Value, *, axis: int, op_version: int) -> tuple[Value | None, ...]:
        def forward(x: Value, y: Value) -> Value:
            x, y = align(x, y, axis)  # the kernel gives a tie to its second operand
            return (function(x, y) + function(y, x)) / 2 if op_version >= V3_1 else function(x, y)

        return tuple(oarlock.pull_back(forward, [x, y], [grad]))

    return defined


elementwise_add = binary("elementwise_add", "x + y.", elementwise.add).derive_gradient()
elementwise_sub = binary("elementwise_sub", "x - y.", elementwise.subtract).derive_gradient()
elementwise_mul = binary("elementwise_mul", "x * y.", elementwise.multiply).derive_gradient()
elementwise_div = binary("elementwise_div", "x / y. Integers round towards zero.", quotient).derive_gradient()
elementwise_floordiv = without_gradient(binary("elementwise_floordiv", "floor(x / y).", functions.floor_divide))
elementwise_mod = binary(
    "elementwise_mod", "The remainder of x / y, with the sign of y.", functions.remainder
).derive_gradient()
elementwise_max = _extremum("elementwise_max", "The larger of x and y; NaN if either is.", elementwise.maximum)
elementwise_min = _extremum("elementwise_min", "The smaller of x and y; NaN if either is.", elementwise.minimum)


def _power(x: Value, y: Value) -> Value:
    if x.dtype not in INTEGERS:
        return functions.power(x, y)
    require_same_dtype(x, y)
    result = functions.power(*(elementwise.as_dtype(z, "float64") for z in (x, y)))
    # A device's `pow` may fall just short of a whole number. Only a negative exponent gives a fraction.
    whole = elementwise.where(result, functions.round_half_away(result), elementwise.less(y, 0))
    return elementwise.as_dtype(whole, x.dtype)


elementwise_pow = binary(
    "elementwise_pow",
    "x ** y. As in Paddle, integers go through float64.",
    _power,
    x=lambda dtype: np.array([[1, 2, 3], [4, 3, 2]], dtype),
).derive_gradient()


def _number(tensor: Value | None, attribute: Any) -> Any:
    """Return a scalar that a tensor may override: as a number if it never changes, else as a tensor of rank 0."""
    if tensor is None:
        return attribute
    require(tensor.size == 1, f"expected a tensor of one element, found {tensor}")
    require(tensor.dtype not in COMPLEX, f"expected a real number, found {tensor}")
    return movement.reshape(tensor, shape=()) if tensor.constant is None else tensor.constant.item()


def _whole_power(x: Value, exponent: int) -> Value:
    if exponent < 2:
        return x if exponent else movement.full(x.shape, 1, x.dtype)
    root = _whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


@oarlock.operator
def pow_(op: OpMaker) -> None:
    """x ** factor. For a tensor of integers, the factor is first truncated."""
    op.input("X", "A tensor.")
    op.input("FactorTensor", "One element, which overrides `factor`.").dispensable()
    op.output("Out", "A tensor like X.")
    op.attr("factor", float, "The exponent.").default(1.0)
    for factor in (2.0, 5.0):
        op.example(X=(2, 3), factor=factor)


@pow_.signature
def _(x: Value, factor_tensor: Value | None, *, factor: float) -> Value:
    exponent = _number(factor_tensor, factor)
    if isinstance(exponent, Value):
        return _power(x, elementwise.as_dtype(exponent, x.dtype))
    if x.dtype in INTEGERS:
        require(-1 < exponent < math.inf, f"for integers, factor must be finite and not negative, found {exponent}")
        return _whole_power(x, int(exponent))
    return _whole_power(x, int(exponent)) if exponent in (1, 2, 3) else functions.power(x, exponent)


pow_.derive_gradient(wrt="X")


@oarlock.operator
def clip(op: OpMaker) -> None:
    """x, held between two bounds. For a tensor of integers, they are first truncated."""
    op.input("X", "A tensor.")
    op.input("Min", "One element, which overrides `min`.").dispensable()
    op.input("Max", "One element, which overrides `max`.").dispensable()
    op.output("Out", "A tensor like X.")
    op.attr("min", float, "The lower bound.").default(-math.inf)
    op.attr("max", float, "The upper bound.").default(math.inf)
    declare_version(op, "From 3.1, the gradient also passes where x is a bound.")
    op.example(X=(2, 3), min=0.0, max=1.0)
    op.example(X=(2, 3), Min=(1,), max=100.0)


def _bound(tensor: Value | None, attribute: float, dtype: str) -> Any:
    bound = _number(tensor, attribute)
    if isinstance(bound, Value):
        return elementwise.as_dtype(bound, dtype)
    require(not math.isnan(bound), "a bound must not be NaN")
    return int(min(max(bound, np.iinfo(dtype).min), np.iinfo(dtype).max)) if dtype in INTEGERS else bound


@clip.signature
def _(
    x: Value, min_tensor: Value | None, max_tensor: Value | None, *, min: float, max: float, **for_the_gradient: int
) -> Value:
    require(x.dtype not in COMPLEX, f"complex numbers have no order to clip them by, found {x}")
    low, high = _bound(min_tensor, min, x.dtype), _bound(max_tensor, max, x.dtype)
    if isinstance(low, Value) or isinstance(high, Value):
        return elementwise.minimum(elementwise.maximum(x, low), high)
    require(low <= high, f"min must not be above max, found {low} and {high}")
    return activations.clip(x, low=low, high=high)


@clip.gradient(reads="X Min Max Out@GRAD", wrt="X")
def _(
    x: Value,
    low: Value | None,
    high: Value | None,
    grad: Value,
    *,
    min: float,
    max: float,
    op_version: int,
) -> Value:
    below = logic.less_equal if op_version >= V3_1 else elementwise.less
    grad = elementwise.where(grad, 0, below(_bound(low, min, x.dtype), x))
    return elementwise.where(grad, 0, below(x, _bound(high, max, x.dtype)))


@oarlock.operator
def scale(op: OpMaker) -> None:
    """scale * x + bias. For a tensor of integers, both numbers are first truncated."""
    op.input("X", "A tensor.")
    op.input("ScaleTensor", "One element, which overrides `scale`.").dispensable()
    op.input("BiasTensor", "One element, which overrides `bias`.").dispensable()
    op.output("Out", "A tensor of the same shape and dtype.")
    op.attr("scale", float, "The factor.").default(1.0)
    op.attr("bias", oarlock.AttrType.SCALAR, "The addend.").default(0.0)
    op.attr("bias_after_scale", bool, "If false, the result is scale * (x + bias).").default(True)
    op.example(X=(2, 3), scale=2.0, bias=1.0)


@scale.signature
def _(
    x: Value, scale_tensor: Value | None, bias_tensor: Value | None, *, scale: float, bias: Any, bias_after_scale: bool
) -> Value:
    def number(value: Any) -> Value:
        return elementwise.as_dtype(oarlock.constant(int(value) if x.dtype in INTEGERS else value), x.dtype)

    def operand(tensor: Value | None, attribute: Any, neutral: int) -> Value | None:
        if tensor is not None:
            return elementwise.as_dtype(movement.reshape(tensor, shape=()), x.dtype)
        return number(attribute) if attribute != neutral else None

    factor, addend = operand(scale_tensor, scale, 1), operand(bias_tensor, bias, 0)
    if addend is not None and not bias_after_scale:
        x = x + addend
    if factor is not None:
        x = x * factor
    return x + addend if addend is not None and bias_after_scale else x


@scale.grad_maker
def _(context: GradContext) -> list[Op]:
    factor, wanted = context.slot("ScaleTensor"), context.input_grad("X")
    conjugate = [f"{name}{GRAD}@CONJUGATE" for name in factor if wanted]
    inputs = {"X": context.output_grad("Out"), "ScaleTensor": conjugate}
    scaling = Op("scale", inputs, {"Out": wanted}, {"scale": context.op.attrs.get("scale", 1.0)})
    return [Op("conj", {"X": factor}, {"Out": conjugate}), scaling] if conjugate else [scaling]


@oarlock.operator
def increment(op: OpMaker) -> None:
    """x + step, for a counter."""
    op.input("X", "A tensor of one element.")
    op.output("Out", "A tensor like X.")
    op.attr("step", float, "The addend; for integers, it is truncated.").default(1.0)
    op.example(X=(1,), step=2.0)


@increment.signature
def _(x: Value, *, step: float) -> Value:
    require(x.size == 1, f"X must have one element, found {x}")
    return x + elementwise.as_dtype(oarlock.constant(step), x.dtype)


increment.grad_maker(gradient_by("assign"))


@oarlock.operator
def sum_(op: OpMaker) -> None:
    """The elementwise sum of tensors. Those with no elements are left out."""
    op.input("X", "Tensors of one shape and dtype.").duplicable()
    op.output("Out", "Their sum.")
    op.example(X=[(2, 3), (2, 3), (2, 3)])


@sum_.signature
def _(xs: list[Value]) -> Value:
    terms = [x for x in xs if oarlock.likely(x.size != 0)] or xs[:1]
    for x in terms[1:]:
        require_shape(x, "every tensor in X", terms[0].shape)
    return functools.reduce(elementwise.add, terms)


@sum_.control
def _(scope: Scope) -> None:
    """The gradients of tensor arrays are summed too."""
    parts = [part for part in map(scope.get, scope.inputs("X")) if part is not None]
    scope.set(scope.outputs("Out")[0], total(scope, parts))


@sum_.grad_maker
def _(context: GradContext) -> list[Op]:
    grads = [name for name in context.input_grad("X", drop_empty=False) if name != EMPTY_NAME]
    return [Op("scale", {"X": context.output_grad("Out")}, {"Out": [name]}) for name in grads]


@oarlock.operator
def cast(op: OpMaker) -> None:
    """A tensor in another dtype. Floats round towards zero."""
    op.input("X", "A tensor.")
    op.output("Out", "Its elements, converted.")
    op.attr("out_dtype", int, "The output's dtype; see `oarlock.dtype_code`.")
    op.attr("in_dtype", int, "X's dtype; the tensor itself says that.").default(-1).extra()
    for dtype in ("float32", "int32", "bool"):
        op.example(X=(2, 3), out_dtype=dtype_code(dtype))
    op.example(X=(2, 3), out_dtype=dtype_code)


@cast.signature
def _(x: Value, *, out_dtype: int) -> Value:
    return elementwise.as_dtype(x, dtype_from_code(out_dtype))


# Paddle casts back to `in_dtype`, which not every program states.
cast.derive_gradient()
