"""Elementwise ops on two tensors that choose between them, or work on their signs and bits."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import oarlock
from oarlock import FLOATS, INTEGERS, OpMaker, Value, require
from oarlock_ops.kernels import movement, signs
from oarlock_ops.kernels.elementwise import as_dtype, less, multiply, where
from oarlock_ops.kernels.functions import abs_, floor_divide
from oarlock_ops.kernels.indexing import looked_up
from oarlock_ops.kernels.logic import bitwise_and, bitwise_not, bitwise_or, equal, less_equal
from oarlock_ops.shapes import broadcast_shapes, require_same_dtype
from oarlock_paddle.operators.arithmetic import align, declare_axis, declare_operands
from oarlock_paddle.operators.common import without_gradient


def _choice(name: str, doc: str, function: Callable[[Value, Value], Value]) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        declare_operands(op)
        declare_axis(op)
        op.example(X=(2, 3), Y=(3,))

    defined.signature(lambda x, y, *, axis: function(*align(x, y, axis)))
    return defined.derive_gradient()


def _unless_nan(x: Value, y: Value, x_wins: Value) -> Value:
    return where(x, y, bitwise_or(x_wins, bitwise_not(equal(y, y))))


elementwise_fmax = _choice(
    "elementwise_fmax", "The larger of x and y, NaN aside.", lambda x, y: _unless_nan(x, y, less_equal(y, x))
)
elementwise_fmin = _choice(
    "elementwise_fmin", "The smaller of x and y, NaN aside.", lambda x, y: _unless_nan(x, y, less_equal(x, y))
)
elementwise_heaviside = _choice(
    "elementwise_heaviside",
    "1 where x is positive, y where it is 0, and 0 elsewhere.",
    lambda x, y: where(y, as_dtype(less(0, x), x.dtype), equal(x, 0)),
)


def _declare_pair(op: OpMaker) -> None:
    op.input("x", "The first operand.")
    op.input("y", "The second operand.")
    op.output("out", "The result, in the shape that both broadcast to.")
    op.example(x=(2, 3), y=(3,))


copysign = oarlock.operator(_declare_pair, name="copysign", doc="The size of x, with the sign of y.")


@copysign.signature
def _(x: Value, y: Value) -> Value:
    require_same_dtype(x, y)
    if x.dtype == "bool" or x.dtype.startswith("uint"):
        return movement.expanded(x, broadcast_shapes(x.shape, y.shape))
    return where(-abs_(x), abs_(x), less(y, 0)) if x.dtype in INTEGERS else signs.copysign(x, y)


copysign.derive_gradient()

nextafter = without_gradient(oarlock.operator(_declare_pair, name="nextafter", doc="The number next to x, towards y."))


@nextafter.signature
def _(x: Value, y: Value) -> Value:
    require({x.dtype, y.dtype} <= FLOATS, f"x and y must be floating-point tensors, found {x} and {y}")
    dtype = x.dtype if x.dtype == y.dtype else "float64" if "float64" in (x.dtype, y.dtype) else "float32"
    return signs.nextafter(as_dtype(x, dtype), as_dtype(y, dtype))


def _declare_shift(op: OpMaker) -> None:
    op.input("x", "Integers.")
    op.input("y", "By how many bits, in the same dtype. A negative count shifts all bits out.")
    op.output("out", "The result, in the shape that both broadcast to.")
    op.attr("is_arithmetic", bool, "A shift to the right fills in the sign bit, not 0.").default(True)
    for is_arithmetic in (True, False):
        op.example(x=(2, 3), y=(3,), is_arithmetic=is_arithmetic)


def _bit_count(x: Value, y: Value) -> int:
    require(x.dtype in INTEGERS, f"x must hold integers, found {x}")
    require_same_dtype(x, y)
    return np.iinfo(x.dtype).bits


def _by_count(y: Value, patterns: list[int], otherwise: int) -> Value:
    """Return the bit pattern that each count selects. Devices have no shifts, but they can multiply and mask."""
    is_listed = bitwise_and(less_equal(0, y), less(y, len(patterns)))
    table = oarlock.constant(np.array([*patterns, otherwise], "uint64").astype(y.dtype))
    return looked_up(table, as_dtype(where(y, len(patterns), is_listed), "int32"))


bitwise_left_shift = without_gradient(oarlock.operator(_declare_shift, name="bitwise_left_shift", doc="x << y."))
bitwise_right_shift = without_gradient(oarlock.operator(_declare_shift, name="bitwise_right_shift", doc="x >> y."))


@bitwise_left_shift.signature
def _(x: Value, y: Value, *, is_arithmetic: bool) -> Value:
    return multiply(x, _by_count(y, [1 << count for count in range(_bit_count(x, y))], 0))


@bitwise_right_shift.signature
def _(x: Value, y: Value, *, is_arithmetic: bool) -> Value:
    bits, is_signed = _bit_count(x, y), not x.dtype.startswith("u")
    divisor = _by_count(y, [1 << count for count in range(bits - is_signed)], 0)
    sign_bits = where(oarlock.constant(-1 if is_signed else 0, x.dtype), 0, less(x, 0))
    shifted = where(sign_bits, floor_divide(x, where(1, divisor, equal(divisor, 0))), equal(divisor, 0))
    if is_arithmetic:
        return shifted
    return bitwise_and(shifted, _by_count(y, [(1 << (bits - count)) - 1 for count in range(bits)], 0))
