"""Ops that read or write at indices, or select by value. A negative index counts from the end."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import Value, require, scalar
from oarlock_onnx import kernels
from oarlock_onnx.operators.common import ints
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement, selection
from oarlock_ops.kernels.indexing import checked_indices, flat_offsets, put_along
from oarlock_ops.kernels.scans import positions_along
from oarlock_ops.kernels.sorting import sort_order
from oarlock_ops.shapes import Shape, axis_of, require_shape

_MODES = {"none": "assign", "add": "add", "mul": "multiply", "max": "max", "min": "min"}


def _checked(indices: Value, size: int) -> Value:
    return checked_indices(xp.where(indices < 0, indices + size, indices), size=size)


def _put(x: Value, rows: Value, updates: Value, reduction: str) -> Value:
    """Combine updates into a tensor along its first axis."""
    require(reduction in _MODES, f"the reduction {reduction!r} is not known")
    return put_along(x, movement.along(rows.reshape(rows.size), 0, x.ndim), updates, axis=0, mode=_MODES[reduction])


@defines("Gather", (3, 4), ints(2, -1))
def _(x: Value, indices: Value, *, axis: int) -> Value:
    if indices.constant is not None and not indices.ndim:  # a slice, which joins its neighbours
        return x[(slice(None),) * axis_of(axis, x.ndim) + (indices.constant.item(),)]  # type: ignore[no-any-return]
    return xp.take(x, indices, axis=axis)


def _covered(x: Value, indices: Value, axis: int) -> Any:
    require(x.ndim == indices.ndim, f"the indices must have the rank of {x}, found {indices}")
    for at, (size, count) in enumerate(zip(x.shape, indices.shape, strict=True)):
        require(at == axis or count <= size, f"the indices {indices} are larger than {x}")
    return x[tuple(slice(None if at == axis else count) for at, count in enumerate(indices.shape))]


@defines("GatherElements", (2, 3), ints([1, 0, 1]))
def _(x: Value, indices: Value, *, axis: int) -> Value:
    return xp.take_along_axis(_covered(x, indices, axis_of(axis, x.ndim)), indices, axis=axis)


@defines("ScatterElements", (2, 3), ints([1, 0, 1]), (1, 3))
def _scatter(x: Value, indices: Value, updates: Value, *, axis: int, reduction: str = "none") -> Value:
    _covered(x, indices, axis := axis_of(axis, x.ndim))
    require_shape(updates, "updates", indices.shape)
    places = [_checked(indices, x.shape[at]) if at == axis else positions_along(indices, at) for at in range(x.ndim)]
    offsets = xp.broadcast_to(flat_offsets(places, x.shape), indices.shape)
    return xp.reshape(_put(x.reshape(x.size), offsets, updates.reshape(updates.size), reduction), x.shape)


defines("Scatter", (2, 3), ints([1, 0, 1]), (1, 3))(_scatter)


def _rows(x: Value, indices: Value, batch_dims: int) -> tuple[Value, Value, Shape]:
    """Return `x` as a matrix, the row that each index tuple means, and a row's own shape."""
    require(0 <= batch_dims < indices.ndim, f"batch_dims {batch_dims} does not fit the indices {indices}")
    depth = batch_dims + int(indices.shape[-1])
    require(batch_dims < depth <= x.ndim, f"the indices {indices} do not fit {x}")
    for size, count in zip(x.shape[:batch_dims], indices.shape, strict=False):
        require(size == count, f"the batch of the indices {indices} is not that of {x}")
    places = [positions_along(indices[..., 0], at) for at in range(batch_dims)]
    places += [_checked(indices[..., at], size) for at, size in enumerate(x.shape[batch_dims:depth])]
    matrix = movement.reshaped(x, (math.prod(x.shape[:depth]), math.prod(x.shape[depth:])))
    return matrix, flat_offsets(places, x.shape[:depth]), x.shape[depth:]


@defines("GatherND", (2, 3), ints([1], [0]))
def _(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    matrix, rows, rest = _rows(x, indices, batch_dims)
    return movement.reshaped(movement.take(matrix, rows.reshape(rows.size), axis=0), (*indices.shape[:-1], *rest))


@defines("ScatterND", (2, 3), ints([1]), (1, 3))
def _(x: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    matrix, rows, rest = _rows(x, indices, 0)
    require_shape(updates, "updates", (*indices.shape[:-1], *rest))
    return xp.reshape(_put(matrix, rows, updates.reshape(rows.size, matrix.shape[1]), reduction), x.shape)


@defines("TensorScatter", (2, 4, 3), (2, 1, 3))
def _(cache: Value, update: Value, starts: Value | None, *, axis: int, mode: str) -> Value:
    require(mode in ("linear", "circular"), f"the mode {mode!r} is not known")
    places = positions_along(update, axis := axis_of(axis, cache.ndim))
    places = places if starts is None else places + movement.along(starts, 0, cache.ndim)
    return put_along(
        cache, places % cache.shape[axis] if mode == "circular" else places, update, axis=axis, mode="assign"
    )


@defines("OneHot", ints(0, 2), np.array(3), (2,))
def _(indices: Value, depth: Value, values: Value, *, axis: int) -> Value:
    require_shape(values, "values", (2,))
    count, places = oarlock.derive(int, scalar(depth)), indices.astype("int64")[..., None]
    hot = xp.where(places < 0, places + count, places) == xp.arange(count)
    return xp.moveaxis(xp.where(hot, values[1], values[0]), -1, axis)


@defines("ReverseSequence", (3, 2), ints(3, 1))
def _(x: Value, lengths: Value, *, batch_axis: int, time_axis: int) -> Value:
    require({batch_axis, time_axis} == {0, 1}, "batch_axis and time_axis must be 0 and 1")
    steps, ends = positions_along(x, time_axis), movement.along(lengths, batch_axis, x.ndim)
    return xp.take_along_axis(x, xp.where(steps < ends, ends - 1 - steps, steps), axis=time_axis)


@defines("TopK", (2, 5), ints(2))
def _(x: Value, count: Value | None = None, *, axis: int, k: Any = None, largest: int = 1, sorted: int = 1) -> Any:
    order = sort_order(x, axis=axis_of(axis, x.ndim), count=scalar(count, k), descending=bool(largest))
    return xp.take_along_axis(x, order, axis=axis), order


@defines("NonZero")
def _(x: Value) -> Value:
    return kernels.nonzero_columns(x)


@defines("Compress", (2, 3), np.array([False, True]), axis=1)
def _(x: Value, condition: Value, *, axis: int | None) -> Value:
    flat = x.reshape(x.size) if axis is None else x
    return kernels.compress(flat, condition, axis=axis_of(axis or 0, flat.ndim))


@defines("Unique")
def _(x: Value, *, axis: int | None, sorted: int) -> tuple[Value, ...]:
    flat = x.reshape(x.size) if axis is None else x
    return selection.unique(flat, axis=axis_of(axis or 0, flat.ndim), ascending=bool(sorted), index_dtype="int64")


@defines("NonMaxSuppression", (1, 5, 4), (1, 2, 5), ints(3))
def _(boxes: Value, scores: Value, most: Any, overlap: Any, least: Any, *, center_point_box: int) -> Value:
    if center_point_box:
        boxes = xp.concat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)
    limits = {
        "most": scalar(most, 0),
        "overlap": scalar(overlap, 0.0),
        "least": None if least is None else scalar(least),
    }
    return kernels.suppress_each_class(boxes, scores, **limits)
