"""Ops that compare two tensors within a tolerance, or as wholes."""

from __future__ import annotations

import oarlock
from oarlock import COMPLEX, FLOATS, OarlockError, OpMaker, Value
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, where
from oarlock_ops.kernels.functions import magnitude
from oarlock_ops.kernels.logic import bitwise_not, bitwise_or, equal, less_equal
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import require_same_dtype, require_shape
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.elements import as_element
from oarlock_paddle.operators.indices import has_shape
from oarlock_paddle.operators.logic import declare_equality, nearly_equal


def _all(holds: Value) -> Value:
    failures = as_dtype(bitwise_not(movement.reshaped(holds, (holds.size,))), "int64")
    return movement.reshaped(equal(reduce_sum(failures, axes=(0,)), 0), ())


def _declare_closeness(op: OpMaker) -> None:
    op.input("Input", "A tensor.")
    op.input("Other", "A tensor of the same shape and dtype.")
    op.input("Rtol", "One number, which overrides `rtol`.").dispensable()
    op.input("Atol", "One number, which overrides `atol`.").dispensable()
    op.output("Out", "The answer, as bool.")
    op.attr("rtol", str, "The difference allowed, as a share of |Other|; the text of a double.").default("1e-5")
    op.attr("atol", str, "The difference allowed on top of that; the text of a double.").default("1e-8")
    op.attr("equal_nan", bool, "Two NaNs are close.").default(False)
    op.example(Input=(2, 3), Other=(2, 3), atol="1.5", equal_nan=True)


def _tolerance(tensor: Value | None, text: str, name: str) -> Value:
    try:
        return as_element(float(text) if tensor is None else tensor, "float64")
    except ValueError:
        raise OarlockError(f"{name} must be a number, found {text!r}") from None


def _are_close(
    x: Value, y: Value, relative: Value | None, absolute: Value | None, *, rtol: str, atol: str, equal_nan: bool
) -> Value:
    require_same_dtype(x, y)
    require_shape(y, "Other", x.shape)
    if x.dtype not in FLOATS | COMPLEX:
        x, y = as_dtype(x, "float64"), as_dtype(y, "float64")
    gap, size = magnitude(x - y), as_dtype(magnitude(y), "float64")
    allowed = as_dtype(_tolerance(absolute, atol, "atol") + _tolerance(relative, rtol, "rtol") * size, gap.dtype)
    close = bitwise_or(equal(x, y), less_equal(gap - allowed, 1e-15))  # Paddle's margin
    close = bitwise_or(close, less_equal(gap, allowed))  # both may be infinite
    return where(close, True, bitwise_or(equal(x, x), equal(y, y))) if equal_nan else close


isclose = without_gradient(oarlock.operator(_declare_closeness, name="isclose", doc="Which elements are close."))
isclose.signature(_are_close)

allclose = without_gradient(
    oarlock.operator(_declare_closeness, name="allclose", doc="Whether all elements are close.")
)
allclose.signature(lambda x, y, relative, absolute, **attrs: _all(_are_close(x, y, relative, absolute, **attrs)))


@without_gradient
@oarlock.operator
def equal_all(op: OpMaker) -> None:
    """Whether two tensors have one shape, and elements that `equal` finds equal."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor of the same dtype.")
    op.output("Out", "The answer, a bool of rank 0.")
    declare_equality(op)


@equal_all.signature
def _(x: Value, y: Value, *, op_version: int) -> Value:
    if x.ndim != y.ndim or not has_shape(x, y.shape):
        return oarlock.constant(False)
    return _all(nearly_equal(x, y, op_version))


@without_gradient
@oarlock.operator
def is_empty(op: OpMaker) -> None:
    """Whether a tensor has no elements."""
    op.input("X", "A tensor.")
    op.output("Out", "The answer, a bool of rank 0.")


is_empty.signature(lambda x: equal(oarlock.constant(x.size, "int64"), 0))
