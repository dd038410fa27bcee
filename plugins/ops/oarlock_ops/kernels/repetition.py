"""The one kernel that moves elements to a shape that only its input's elements can tell."""

from __future__ import annotations

import numpy as np

from oarlock import Array, OarlockError, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.indexing import added_along
from oarlock_ops.kernels.movement import along, full, narrowed, reshaped
from oarlock_ops.kernels.scans import scan
from oarlock_ops.shapes import replaced, require_shape

_MAX_ELEMENTS = 2**31 - 1


@kernel_spec(data_dependent=True)
def repeat(x: Value, counts: Value, *, axis: int) -> TensorType:
    """Each position along an axis, as many times in a row as its count says."""
    require(counts.dtype in ("int32", "int64"), f"the repeats must be integers, found {counts}")
    require_shape(counts, "the repeats", (x.shape[axis],))
    return TensorType(replaced(x.shape, axis, -1), x.dtype)


def check_repeats(counts: Array, elements: int) -> None:
    if counts.min(initial=0) < 0:
        raise OarlockError(f"the repeats must not be negative, found {counts.min()}")
    if counts.sum(dtype="float64") * max(elements // max(len(counts), 1), 1) > _MAX_ELEMENTS:
        raise OarlockError(f"the repeats are too many: the limit is {_MAX_ELEMENTS} elements")


@repeat.reference
def _(x: Array, counts: Array, *, axis: int) -> Array:
    check_repeats(counts, x.size)
    return np.repeat(x, counts, axis)


def owners(counts: Value, total: int) -> Value:
    """Return for each of `total` items the position of the count that it belongs to, as int64."""
    ends = scan(as_dtype(reshaped(counts, (counts.size,)), "int64"), axis=0, mode="add")
    ending_here = added_along((total + 1,), ends, full(ends.shape, 1, "int64"), 0)
    return narrowed(scan(ending_here, axis=0, mode="add"), 0, 0, total)


@repeat.gradient
def _(grad: Value, out: Value, x: Value, counts: Value, *, axis: int) -> Value:
    return added_along(x.shape, along(owners(counts, grad.shape[axis]), axis, x.ndim), grad, axis)


repeat.sample((2, 3, 4), np.array([2, 0, 3], "int32"), axis=1)
