"""Kernels that read or write at positions that a tensor gives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import COMPLEX, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import add, as_dtype, maximum, multiply, where
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.movement import along, check_indices, expanded, full, reshaped, take, zeros_like
from oarlock_ops.kernels.scans import iota, positions_along
from oarlock_ops.shapes import Shape, replaced, require_same_dtype, require_shape

INDEX_DTYPES = frozenset({"int32", "int64"})


def require_indices(indices: Value) -> None:
    require(indices.dtype in INDEX_DTYPES, f"indices must be int32 or int64, found {indices}")


def looked_up(x: Value, indices: Value, axis: int = 0) -> Value:
    """`take` for indices of any shape, which replaces the axis."""
    taken = take(x, reshaped(indices, (indices.size,)), axis=axis)
    return reshaped(taken, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


@kernel_spec(INDEX_DTYPES)
def checked_indices(indices: Value, *, size: int) -> TensorType:
    """The indices as int64. One outside an axis of that size is an error."""
    return TensorType(indices.shape, "int64")


@checked_indices.reference
def _(indices: Array, *, size: int) -> Array:
    check_indices(indices, size)
    return indices.astype(np.int64)


@checked_indices.decomposition
def _(indices: Value, *, size: int) -> Value:
    return looked_up(iota(size=size), indices)


checked_indices.sample(lambda dtype: np.array([[4, 0, 0], [1, 3, 2]], dtype), size=5)


@kernel_spec()
def take_along(x: Value, indices: Value, *, axis: int) -> TensorType:
    """For each index, the element at that position of its line along an axis. One outside the axis is an error."""
    require_indices(indices)
    require(indices.ndim == x.ndim, f"the indices must have the rank of {x}, found {indices}")
    require_shape(indices, "the indices", replaced(x.shape, axis, indices.shape[axis]))
    return TensorType(indices.shape, x.dtype)


@take_along.reference
def _(x: Array, indices: Array, *, axis: int) -> Array:
    check_indices(indices, x.shape[axis])
    return np.take_along_axis(x, indices, axis)


@take_along.decomposition
def _(x: Value, indices: Value, *, axis: int) -> Value:
    coordinates = [
        checked_indices(indices, size=x.shape[axis]) if other == axis else positions_along(x, other)
        for other in range(x.ndim)
    ]
    return looked_up(reshaped(x, (x.size,)), flat_offsets(coordinates, x.shape))


take_along.sample((2, 5), np.array([[4, 0, 0], [1, 3, 2]], "int64"), axis=1)
take_along.sample((2, 3, 9), (np.arange(2 * 4 * 9, dtype="int32") ** 2 // 5 % 3).reshape(2, 4, 9), axis=1)


def flat_offsets(coordinates: list[Value], shape: tuple[int, ...]) -> Value:
    """Return where elements lie in a flattened tensor, from their coordinates along each axis, which broadcast."""
    offsets = as_dtype(coordinates[0], "int64")
    for coordinate, size in zip(coordinates[1:], shape[1:], strict=True):
        offsets = add(multiply(offsets, size), coordinate)
    return offsets


_COMBINE: dict[str, Any] = {"add": np.add, "multiply": np.multiply, "max": np.maximum, "min": np.minimum}


@kernel_spec()
def put_along(x: Value, indices: Value, updates: Value, *, axis: int, mode: str) -> TensorType:
    """`x` with each update put where its index says, in its line along an axis. One outside the axis is an error.

    `mode` is "assign", "add", "multiply", "max" or "min". The updates of a line apply in order, so the last assignment
    wins. Along the other axes the indices may have size 1, and then broadcast.
    """
    require(mode == "assign" or mode in _COMBINE, f"unknown mode {mode!r}")
    require(x.dtype not in COMPLEX or mode not in ("max", "min"), f"the elements of {x} have no order")
    require_indices(indices)
    require_same_dtype(x, updates)
    require(indices.ndim == x.ndim, f"the indices must have the rank of {x}, found {indices}")
    require_shape(updates, "the updates", replaced(x.shape, axis, indices.shape[axis]))
    for found, size in zip(indices.shape, updates.shape, strict=True):
        require((found == size) | (found == 1), f"the indices {indices} do not broadcast to the updates {updates}")
    # No kernel is launched for an empty result, so none would see this.
    require((x.shape[axis] > 0) | (updates.size == 0), "an index is out of range: the axis is empty")
    return x.type


@put_along.reference
def _(x: Array, indices: Array, updates: Array, *, axis: int, mode: str) -> Array:
    check_indices(indices, x.shape[axis])
    coordinates = replaced(np.indices(updates.shape, sparse=True), axis, indices.astype(np.int64))
    # NumPy is fast, and keeps the order of duplicates, only for a flat index.
    offsets = np.ravel(sum(part * math.prod(x.shape[other + 1 :]) for other, part in enumerate(coordinates)))
    result = x.flatten()
    if mode == "assign":
        result[offsets] = updates.ravel()
    else:
        _COMBINE[mode].at(result, offsets, updates.ravel())
    return result.reshape(x.shape)


def added_along(shape: Shape, indices: Value, updates: Value, axis: int) -> Value:
    """Return zeros with the updates added at their indices: the gradient of reading there."""
    return put_along(full(shape, 0, updates.dtype), indices, updates, axis=axis, mode="add")


take.gradient(lambda grad, out, x, indices, axis: added_along(x.shape, along(indices, axis, x.ndim), grad, axis))
take_along.gradient(lambda grad, out, x, indices, axis: added_along(x.shape, indices, grad, axis))


@put_along.gradient
def _(grad: Value, out: Value, x: Value, indices: Value, updates: Value, *, axis: int, mode: str) -> tuple[Any, ...]:
    def put(target: Value, parts: Value, how: str) -> Value:
        return put_along(target, indices, parts, axis=axis, mode=how)

    def at_updates(lines: Value) -> Value:
        if all(oarlock.is_static(size) and size == 1 for size in replaced(indices.shape, axis, 1)):
            return take(lines, reshaped(indices, (indices.size,)), axis=axis)
        return take_along(lines, expanded(indices, replaced(lines.shape, axis, indices.shape[axis])), axis=axis)

    if mode == "add":
        return grad, None, at_updates(grad)
    if mode == "assign":  # an update that a later one overwrites has no effect
        turns = expanded(positions_along(indices, axis), indices.shape)
        last = put(full(replaced(indices.shape, axis, x.shape[axis]), 0, "int64"), turns, mode)
        return put(grad, zeros_like(updates), mode), None, where(at_updates(grad), 0, equal(at_updates(last), turns))
    if mode == "multiply":  # the product of the other factors, with the zeros counted apart
        x_zero, update_zero = (as_dtype(equal(factor, 0), "int32") for factor in (x, updates))
        x, updates = (where(1, factor, equal(factor, 0)) for factor in (x, updates))
        zeros, scaled = put(x_zero, update_zero, "add"), grad * put(x, updates, mode)
        of_updates = where(at_updates(scaled) / updates, 0, equal(at_updates(zeros), update_zero))
        return where(scaled / x, 0, equal(zeros, x_zero)), None, of_updates
    x_wins, update_wins = equal(x, out), equal(updates, at_updates(out))
    winners = put(as_dtype(x_wins, "int32"), as_dtype(update_wins, "int32"), "add")
    share = grad / as_dtype(maximum(winners, 1), grad.dtype)
    return where(share, 0, x_wins), None, where(at_updates(share), 0, update_wins)


for _mode in ("assign", *_COMBINE):
    put_along.sample((2, 5), np.array([[4, 0, 0], [1, 3, 1]], "int64"), (2, 3), axis=1, mode=_mode)
    put_along.sample((4, 19), np.array([[2], [0], [2]], "int32"), (3, 19), axis=0, mode=_mode)
put_along.sample((9, 2), np.arange(1200).reshape(600, 2) ** 2 % 9, (600, 2), axis=0, mode="assign")
