"""Searching and sorting. As in NumPy, NaN is the largest of all and the smallest of all, and sorts last."""

from __future__ import annotations

from oarlock import FLOATS, Value, require
from oarlock_ops.array_api.operands import Axes, Operand, tensor, tensors
from oarlock_ops.kernels import elementwise, reductions
from oarlock_ops.kernels.indexing import take_along
from oarlock_ops.kernels.sorting import sort_order
from oarlock_ops.shapes import axis_of, reduced_shape

__all__ = ["argmax", "argmin", "argsort", "count_nonzero", "searchsorted", "sort", "where"]


def where(condition: Operand, x: Operand, y: Operand, /) -> Value:
    return elementwise.where(*tensors(x, y), tensor(condition))


def argmax(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    value = tensor(x).reshape(-1) if axis is None else tensor(x)
    along = axis_of(axis or 0, value.ndim)
    found = reductions.arg_max(value.astype("uint8") if value.dtype == "bool" else value, axis=along)
    if value.dtype in FLOATS:
        missing = value != value
        found = where(missing.any(along, keepdims=True), argmax(missing, along, keepdims=True), found)
    result: Value = found.reshape(reduced_shape(x.shape, range(x.ndim) if axis is None else [along], keepdims))
    return result


def argmin(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    return argmax(reductions.mirrored(tensor(x)), axis, keepdims=keepdims)


def count_nonzero(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    result: Value = tensor(x).astype("bool").sum(axis, keepdims=keepdims)
    return result


def argsort(x: Operand, /, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Value:
    axis = axis_of(axis, x.ndim)
    return sort_order(tensor(x), axis=axis, count=x.shape[axis], descending=descending)


def sort(x: Operand, /, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Value:
    return take_along(tensor(x), argsort(x, axis, descending=descending), axis=axis_of(axis, x.ndim))


def searchsorted(x: Operand, wanted: Operand, /, *, side: str = "left", sorter: Operand = None) -> Value:
    """Counting the elements in front needs no order, so no `sorter`. It costs the product of the two sizes."""
    require(side in ("left", "right") and x.ndim == 1, f"expected a vector and 'left' or 'right', found {x}, {side!r}")
    # NumPy does not round a Python float to the dtype of `x` here.
    x, wanted = tensors(x, tensor(wanted) if isinstance(wanted, float) else wanted)
    wanted = wanted[..., None]
    if side == "left":
        return count_nonzero((x < wanted) | ((wanted != wanted) & (x == x)), -1)
    return count_nonzero((x <= wanted) | (wanted != wanted), -1)
