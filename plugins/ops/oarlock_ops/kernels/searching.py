"""Kernels that search along lines: for a number's place, for the largest so far, and for runs of equal slices."""

from __future__ import annotations

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import REALS
from oarlock_ops.shapes import replaced, require_same_dtype, require_shape


@kernel_spec(REALS)
def search_sorted(rows: Value, x: Value, *, right: bool) -> TensorType:
    """For each element of a matrix, how many in the same one of the ascending `rows` are less.

    If `right`, equal ones count too.
    """
    require_same_dtype(rows, x)
    require(x.ndim == rows.ndim == 2, f"expected two matrices, found {rows} and {x}")
    require_shape(x, "the values", (rows.shape[0], x.shape[1]))
    return TensorType(x.shape, "int64")


@search_sorted.reference
def _(rows: Array, x: Array, *, right: bool) -> Array:
    """NumPy's own search takes one row at a time."""
    length = rows.shape[1]
    low, high = np.zeros(x.shape, np.int64), np.full(x.shape, length, np.int64)
    for _ in range(length.bit_length()):
        middle = (low + high) // 2
        found = np.take_along_axis(rows, np.minimum(middle, length - 1), 1)
        is_past = (~(x < found) if right else found < x) & (low < high)
        low, high = np.where(is_past, middle + 1, low), np.where(is_past, high, middle)
    return low


for _right in (False, True):
    search_sorted.sample(lambda dtype: np.array([[0, 1, 1, 3], [2, 2, 4, 5]], dtype), (2, 9), right=_right)


@kernel_spec(REALS)
def running_arg_max(x: Value, *, axis: int) -> TensorType:
    """For each element, the position of the last largest one up to it along an axis. NaN counts as the largest."""
    require(0 <= axis < x.ndim, f"{x} has no axis {axis}")
    return TensorType(x.shape, "int64")


@running_arg_max.reference
def _(x: Array, *, axis: int) -> Array:
    leads = (x == np.maximum.accumulate(x, axis)) | np.isnan(x)
    positions: Array = np.indices(x.shape, np.int64, sparse=True)[axis]
    return np.maximum.accumulate(np.where(leads, positions, 0), axis)


running_arg_max.sample((2, 9, 3), axis=1)


@kernel_spec(REALS | {"bool"}, data_dependent=True)
def runs(x: Value, *, axis: int, index_dtype: str) -> tuple[TensorType, ...]:
    """The first slice of each run of equal ones along an axis; which run each slice is in; how long each run is."""
    lengths = TensorType((-1,), index_dtype)
    return TensorType(replaced(x.shape, axis, -1), x.dtype), TensorType((x.shape[axis],), index_dtype), lengths


@runs.reference
def _(x: Array, *, axis: int, index_dtype: str) -> tuple[Array, ...]:
    slices = x.swapaxes(0, axis)
    is_new = np.ones(len(slices), bool)
    is_new[1:] = (slices[1:] != slices[:-1]).any(tuple(range(1, x.ndim)))
    numbers = is_new.cumsum() - 1
    return x.compress(is_new, axis), numbers.astype(index_dtype), np.bincount(numbers).astype(index_dtype)


runs.sample(lambda dtype: np.array([[1, 1, 0, 0, 1], [0, 0, 0, 1, 1]], dtype), axis=1, index_dtype="int32")
