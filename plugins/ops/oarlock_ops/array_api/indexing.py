"""`x[key]`, and the functions that read at indices. A negative index counts from the end."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from oarlock import INTEGERS, Value, derive, require
from oarlock.extend import estimate
from oarlock_ops.array_api.operands import Operand, tensor
from oarlock_ops.kernels import movement, selection
from oarlock_ops.kernels.elementwise import as_dtype, where
from oarlock_ops.kernels.indexing import checked_indices, flat_offsets, looked_up, take_along
from oarlock_ops.kernels.movement import expanded, reshaped
from oarlock_ops.shapes import axis_of, broadcast_shapes, replaced, require_shape

__all__ = ["take", "take_along_axis"]


def _from_the_start(indices: Operand, size: int) -> Value:
    found = tensor(indices)
    require(found.dtype in INTEGERS, f"indices must be integers, found {found}")
    found = as_dtype(found, "int32" if found.dtype == "int32" else "int64")
    return where(found + size, found, found < 0)


def take(x: Operand, indices: Operand, /, *, axis: int | None = None) -> Value:
    value = tensor(x).reshape(-1) if axis is None else tensor(x)
    axis = axis_of(axis or 0, value.ndim)
    return looked_up(value, _from_the_start(indices, value.shape[axis]), axis)


def take_along_axis(x: Operand, indices: Operand, /, *, axis: int = -1) -> Value:
    require(indices.ndim == x.ndim, f"the indices must have rank {x.ndim}, found {indices.ndim}")
    axis = axis_of(axis, x.ndim)
    lines = broadcast_shapes(replaced(x.shape, axis, 1), replaced(indices.shape, axis, 1))
    value, found = (
        expanded(each, replaced(lines, axis, each.shape[axis]))
        for each in (tensor(x), _from_the_start(indices, x.shape[axis]))
    )
    return take_along(value, found, axis=axis)


def _first(size: int, *bounds: int | None) -> int:
    return max(slice(*bounds).indices(size)[0], 0)


def _count(size: int, *bounds: int | None) -> int:
    return len(range(size)[slice(*bounds)])


def _sliced(x: Value, slices: list[slice]) -> Value:
    starts, steps, shape = [0] * x.ndim, [1] * x.ndim, list(x.shape)
    for axis, part in enumerate(slices):
        bounds = part.start, part.stop, part.step
        if any(bound is not None for bound in bounds):
            require(not any(isinstance(bound, Value) for bound in bounds), "a slice takes numbers and sizes, no tensor")
            steps[axis] = 1 if part.step is None else part.step
            require(steps[axis] != 0, "the step of a slice must not be 0")
            starts[axis], shape[axis] = (derive(function, x.shape[axis], *bounds) for function in (_first, _count))
    if all(part.start is part.stop is part.step is None for part in slices):
        return x
    return movement.slice_(x, starts=tuple(starts), steps=tuple(steps), shape=tuple(shape))


def _spelt_out(parts: list[Any], x: Value) -> list[Any]:
    """Return an index with a part for each axis, and None for each new one."""
    gaps = [at for at, part in enumerate(parts) if part is ...]
    missing = x.ndim - sum(part is not None and part is not ... for part in parts)
    require(len(gaps) < 2 and missing >= 0, f"too many indices for {x}")
    at = gaps[0] if gaps else len(parts)
    return [*parts[:at], *[slice(None)] * missing, *parts[at + 1 :]]


def index(x: Value, key: Any) -> Value:
    parts = [tensor(p) if isinstance(p, list | np.ndarray) else p for p in (key if isinstance(key, tuple) else [key])]
    if any(isinstance(part, bool | np.bool_) or getattr(part, "dtype", "") == "bool" for part in parts):
        require(len(parts) == 1 and isinstance(parts[0], Value), "a mask must be a tensor, and the whole index")
        require_shape(parts[0], "the mask", x.shape)
        return selection.masked_select(x, parts[0])
    picking = [at for at, part in enumerate(parts) if not (part is None or part is ... or isinstance(part, slice))]
    together = not picking or picking[-1] - picking[0] == len(picking) - 1
    parts = _spelt_out(parts, x)
    sizes = iter(x.shape)
    x = reshaped(x, [1 if part is None else next(sizes) for part in parts])
    picks = {axis: part for axis, part in enumerate(parts) if not (part is None or isinstance(part, slice))}
    slices = [part if isinstance(part, slice) else slice(None) for part in parts]
    if any(isinstance(part, Value) for part in picks.values()):
        return _picked(_sliced(x, slices), picks, together)
    for axis, position in picks.items():
        size = x.shape[axis]
        whole = isinstance(estimate(position), int | np.integer)
        require(whole, f"an index must be a whole number, a slice, None, ... or a tensor, found {position!r}")
        require((position >= -size) & (position < size), f"index {position} is out of range for axis {axis} of {x}")
        slices[axis] = slice(position % size, position % size + 1)
    x = _sliced(x, slices)
    return reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in picks])


def _picked(x: Value, picks: dict[int, Any], together: bool) -> Value:
    """As in NumPy, the indices broadcast, and their axes come first unless they were written side by side."""
    sizes, at = tuple(x.shape[axis] for axis in picks), min(picks) if together else 0
    indices = [_from_the_start(part, size) for part, size in zip(picks.values(), sizes, strict=True)]
    if len(picks) == 1:
        return looked_up(x, indices[0], at)
    others = [axis for axis in range(x.ndim) if axis not in picks]
    moved = x.transpose([*others[:at], *picks, *others[at:]])
    joined = reshaped(moved, (*moved.shape[:at], math.prod(sizes), *moved.shape[at + len(picks) :]))
    checked = [checked_indices(each, size=size) for each, size in zip(indices, sizes, strict=True)]
    return looked_up(joined, flat_offsets(checked, sizes), at)
