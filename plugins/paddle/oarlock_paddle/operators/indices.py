"""What the ops that take or give indices share."""

from __future__ import annotations

import math
from collections.abc import Sequence

import oarlock
from oarlock import INTEGERS, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, as_dtype, less, where
from oarlock_ops.kernels.indexing import checked_indices, flat_offsets, require_indices
from oarlock_ops.kernels.logic import bitwise_xor
from oarlock_ops.shapes import Shape, replaced
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.operators.releases import declare_version

INDEX_CODES = dtype_code("int32"), dtype_code("int64")


def declare_indexing(op: OpMaker, more: str = "") -> None:
    declare_version(op, f"From 3.0, negative indices count from the end. {more}".strip())


def from_start(indices: Value, size: int, wraps: bool) -> Value:
    """Return indices that, if `wraps`, may count from the end as ones that don't. Bad ones stay, for the message."""
    require_indices(indices)
    if not wraps:
        return indices
    indices = as_dtype(indices, "int64")
    return where(add(indices, size), indices, bitwise_xor(less(indices, 0), less(indices, -size)))


def index_vector(index: Value) -> Value:
    """Return a single index, a vector or a column as a vector."""
    message = f"the index must have shape [], [N] or [N, 1], found {index}"
    require(index.shape[1] == 1 if index.ndim == 2 else index.ndim < 2, message)
    return movement.reshaped(index, (index.size,))


def addressed_rows(x: Value, index: Value, wraps: bool) -> tuple[Value, Value]:
    """Merge the leading axes of `x` that the last axis of `index` has coordinates for; return it, and their rows."""
    require_indices(index)
    require(index.ndim > 0, f"the index must have rank 1 or more, found {index}")
    count, outer = int(index.shape[-1]), index.shape[:-1]
    require(count <= x.ndim, f"the index {index} has more coordinates than {x} has axes")
    coordinates = []
    for axis, size in enumerate(x.shape[:count]):
        column = movement.reshaped(movement.narrowed(index, index.ndim - 1, axis, 1), outer)
        coordinates.append(checked_indices(from_start(column, size, wraps), size=size))
    rows = flat_offsets(coordinates, x.shape[:count]) if count else movement.full(outer, 0, "int64")
    return movement.reshaped(x, (math.prod(x.shape[:count]), *x.shape[count:])), rows


def has_shape(x: Value, shape: Sequence[int]) -> bool:
    """Return whether `x` has a shape of its rank, supposing so while the sizes are unknown."""
    return all(oarlock.likely(found == size) for found, size in zip(x.shape, shape, strict=True))


def corner(x: Value, name: str, shape: Shape) -> Value:
    """Return the part of `x` of that shape that starts at its first element."""
    if has_shape(x, shape):
        return x
    for found, size in zip(x.shape, shape, strict=True):
        require(found >= size, f"{name} is too small for the index: expected at least {list(shape)}, found {x}")
    return movement.slice_(x, starts=(0,) * x.ndim, steps=(1,) * x.ndim, shape=shape)


def indexed_lines(x: Value, index: Value, axis: int) -> Value:
    """Return the lines of `x` along an axis that `index` has a line for."""
    return corner(x, "Input", replaced(index.shape, axis, x.shape[axis]))


def merged_around(x: Value, axis: int) -> Value:
    """Return `x` with rank 3 and that axis in the middle."""
    return movement.reshaped(x, (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])))


def one_integer(tensor: Value | None, attribute: int | Value, name: str) -> int:
    """Return a size or an axis from a tensor if there is one, or else from an attribute."""
    source = attribute if tensor is None else tensor
    require(not isinstance(source, Value) or source.dtype in INTEGERS, f"{name} must be an integer, found {source}")
    number: int = oarlock.scalar(source)
    return number
