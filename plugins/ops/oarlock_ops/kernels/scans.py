"""Running sums and products, and counting."""

from __future__ import annotations

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import NUMBERS, as_dtype, where
from oarlock_ops.kernels.logic import bitwise_and, equal
from oarlock_ops.kernels.movement import along, full, pad, reversed_along
from oarlock_ops.shapes import replaced

#: What leaves a number as it is, by mode.
NEUTRAL = {"add": 0, "multiply": 1}


@kernel_spec(NUMBERS)
def scan(x: Value, *, axis: int, mode: str) -> TensorType:
    """Each element combined with all before it along an axis. `mode` is "add" or "multiply"."""
    require(mode in NEUTRAL and 0 <= axis < x.ndim, f"cannot {mode} along axis {axis} of {x}")
    return x.type


@scan.reference
def _(x: Array, *, axis: int, mode: str) -> Array:
    accumulate = np.cumsum if mode == "add" else np.cumprod
    return np.asarray(accumulate(x, axis, np.dtype("float32") if x.dtype == "float16" else x.dtype), x.dtype)


def _sums_from_the_end(x: Value, axis: int) -> Value:
    return reversed_along(scan(reversed_along(x, axis), axis=axis, mode="add"), axis)


@scan.gradient
def _(grad: Value, out: Value, x: Value, *, axis: int, mode: str) -> Value:
    if mode == "add":
        return _sums_from_the_end(grad, axis)
    # Dividing serves up to a line's first zero, and gives 0 after it. That zero needs the products without it.
    is_zero = equal(x, 0)
    is_first = bitwise_and(is_zero, equal(scan(as_dtype(is_zero, "int32"), axis=axis, mode="add"), 1))
    at_first = _sums_from_the_end(grad * scan(where(1, x, is_first), axis=axis, mode=mode), axis)
    return where(at_first, _sums_from_the_end(grad * out, axis) / where(1, x, is_zero), is_first)


scan.sample(lambda dtype: (np.arange(2 * 301).reshape(2, 301) % 3).astype(dtype), axis=1, mode="add")
scan.sample((2, 5, 19), axis=1, mode="add")
scan.sample((3, 11), axis=0, mode="multiply")


def scan_from_neutral(x: Value, axis: int, mode: str) -> Value:
    """Like `scan`, but one longer: it starts with the result for no elements."""
    nothing = (0,) * x.ndim
    return scan(pad(x, before=replaced(nothing, axis, 1), after=nothing, value=NEUTRAL[mode]), axis=axis, mode=mode)


@kernel_spec({"int64"})
def iota(*, size: int) -> TensorType:
    """0, 1, ..., size - 1. Unlike `movement.position_table`, it takes no memory until it runs."""
    return TensorType((size,), "int64")


@iota.reference
def _(*, size: int) -> Array:
    return np.arange(size, dtype=np.int64)


@iota.decomposition
def _(*, size: int) -> Value:
    return scan(full((size,), 1, "int64"), axis=0, mode="add") - 1


iota.sample(size=37)


def positions_along(x: Value, axis: int) -> Value:
    """Return each element's position along an axis, in a shape that broadcasts to that of `x`."""
    return along(iota(size=x.shape[axis]), axis, x.ndim)
