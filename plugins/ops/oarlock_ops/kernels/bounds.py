"""The bounds of a slice, for ops that get them as tensors and need not plan again when they change."""

from __future__ import annotations

import numpy as np

from oarlock import Array, OarlockError, TensorType, Value, kernel_spec
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, less, maximum, minimum, subtract, where
from oarlock_ops.kernels.logic import bitwise_and, bitwise_or, equal
from oarlock_ops.shapes import require_same_dtype, require_shape


@kernel_spec({"int64"})
def slice_bounds(
    start: Value, end: Value, *, size: int, count: int, may_be_empty: bool, wraps: bool
) -> tuple[TensorType, TensorType]:
    """The first position and the length of Python's `[start:end]` on an axis of `size`, each of shape [1].

    Unless `count` is -1, any other length is an error, but for 0 if it `may_be_empty`. If it `wraps`, `[-1:0]` is the
    last position.
    """
    require_same_dtype(start, end)
    require_shape(start, "the start", (1,))
    require_shape(end, "the end", (1,))
    return start.type, start.type


@slice_bounds.reference
def _(start: Array, end: Array, *, size: int, count: int, may_be_empty: bool, wraps: bool) -> tuple[Array, Array]:
    first, last = start.item(), end.item()
    cut = range(size)[first : None if wraps and (first, last) == (-1, 0) else last]
    if count not in (-1, len(cut)) and (cut or not may_be_empty):
        raise OarlockError(f"the slice {first}:{last} of an axis of size {size} has length {len(cut)}, not {count}")
    return np.array([cut.start], "int64"), np.array([len(cut)], "int64")


@slice_bounds.decomposition
def _(start: Value, end: Value, *, size: int, count: int, may_be_empty: bool, wraps: bool) -> tuple[Value, Value]:
    if wraps:
        end = where(size, end, bitwise_and(equal(start, -1), equal(end, 0)))
    first, last = (minimum(maximum(where(add(x, size), x, less(x, 0)), 0), size) for x in (start, end))
    length = maximum(subtract(last, first), 0)
    # Only `take` can report an error, so a wrong length becomes an index that is out of range.
    asked = where(length, count, equal(movement.full((1,), count, "int64"), -1))
    fits = bitwise_or(equal(length, asked), equal(length, 0)) if may_be_empty else equal(length, asked)
    index = where(first, where(start, -1, less(size, start)), fits)
    return movement.take(movement.position_table(size + 1, "int64"), index, axis=0), length


for _start, _end, _count in [(2, 3, 1), (-1, 0, 1), (-3, 99, 3), (-99, -1, -1), (7, 8, 1), (3, 1, -1)]:
    _bounds = np.array([_start], "int64"), np.array([_end], "int64")
    slice_bounds.sample(*_bounds, size=5, count=_count, may_be_empty=_start > 2, wraps=True)
