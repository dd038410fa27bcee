"""The functions that move elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

import oarlock
from oarlock import Value, derive, require
from oarlock_ops.array_api.operands import Axes, Operand, axes_of, shape_of, tensor, tensors
from oarlock_ops.kernels import movement, repetition
from oarlock_ops.kernels.movement import expanded, narrowed, reshaped
from oarlock_ops.shapes import axis_of, broadcast_shapes, reduced_shape, replaced

__all__ = ["broadcast_arrays", "broadcast_to", "concat", "expand_dims", "flip", "matrix_transpose", "moveaxis"]
__all__ += ["permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "swapaxes", "tile", "unstack"]


def reshape(x: Operand, /, shape: int | Sequence[int], *, copy: bool | None = None) -> Value:
    x, sizes = tensor(x), shape_of(shape)
    free = [axis for axis, size in enumerate(sizes) if oarlock.is_static(size) and size == -1]
    require(len(free) < 2, f"only one size may be -1, found {list(sizes)}")
    for axis in free:
        others = math.prod(replaced(sizes, axis, 1))
        require(others > 0, f"cannot reshape {x} to {list(sizes)}")
        sizes = replaced(sizes, axis, x.size // others)
    return reshaped(x, sizes)


def permute_dims(x: Operand, /, axes: Sequence[int]) -> Value:
    x = tensor(x)
    order = axes_of(axes, x.ndim)
    return x if order == tuple(range(x.ndim)) else movement.transpose(x, order=order)


def moveaxis(x: Operand, source: Axes, destination: Axes, /) -> Value:
    sources, targets = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    require(len(sources) == len(targets), f"cannot move the axes {source} to {destination}")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for target, axis in sorted(zip(targets, sources, strict=True)):
        order.insert(target, axis)
    return permute_dims(x, order)


def swapaxes(x: Operand, axis1: int, axis2: int) -> Value:
    first, second = axis_of(axis1, x.ndim), axis_of(axis2, x.ndim)
    return permute_dims(x, replaced(replaced(range(x.ndim), first, second), second, first))


def matrix_transpose(x: Operand, /) -> Value:
    return swapaxes(x, -1, -2)


def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> Value:
    rank, sizes = x.ndim + len(shape_of(axis)), iter(x.shape)
    added = axes_of(axis, rank)
    return reshape(x, [1 if index in added else next(sizes) for index in range(rank)])


def squeeze(x: Operand, /, axis: int | Sequence[int]) -> Value:
    axes = axes_of(axis, x.ndim)
    for index in axes:
        require(x.shape[index] == 1, f"cannot squeeze axis {index} of {x}")
    return reshape(x, reduced_shape(x.shape, axes, keep=False))


def broadcast_to(x: Operand, /, shape: Sequence[int]) -> Value:
    return expanded(tensor(x), shape_of(shape))


def broadcast_arrays(*arrays: Operand) -> list[Value]:
    shape = broadcast_shapes(*(tensor(x).shape for x in arrays))
    return [broadcast_to(x, shape) for x in arrays]


def concat(arrays: Sequence[Operand], /, *, axis: int | None = 0) -> Value:
    require(len(arrays) > 0, "there is nothing to concatenate")
    parts = [reshape(x, -1) if axis is None else x for x in tensors(*arrays)]
    return movement.concat(*parts, axis=axis_of(axis or 0, parts[0].ndim))


def stack(arrays: Sequence[Operand], /, *, axis: int = 0) -> Value:
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Value, ...]:
    x, axis = tensor(x), axis_of(axis, x.ndim)
    return tuple(squeeze(narrowed(x, axis, index, 1), axis) for index in range(x.shape[axis]))


def flip(x: Operand, /, *, axis: Axes = None) -> Value:
    value = tensor(x)
    for index in axes_of(axis, value.ndim):
        value = movement.reversed_along(value, index)
    return value


def roll(x: Operand, /, shift: int | Sequence[int], *, axis: Axes = None) -> Value:
    if axis is None:
        return reshape(roll(reshape(x, -1), sum(shape_of(shift)), axis=0), x.shape)
    value, shifts, axes = tensor(x), shape_of(shift), shape_of(axis)
    require(len(shifts) in (1, len(axes)), f"expected a shift for each of the axes {axis}, found {shift}")
    for amount, index in zip(shifts * len(axes), (axis_of(each, value.ndim) for each in axes), strict=False):
        size = value.shape[index]
        moved = amount % derive(max, size, 1)
        tail, head = narrowed(value, index, size - moved, moved), narrowed(value, index, 0, size - moved)
        value = reshaped(movement.concat(tail, head, axis=index), value.shape)
    return value


def _repeated(x: Value, axis: int, count: int, each: bool) -> Value:
    """Repeat an axis as a whole or, with `each`, element by element."""
    spread = expand_dims(x, axis + each)
    copies = expanded(spread, replaced(spread.shape, axis + each, count))
    return reshaped(copies, replaced(x.shape, axis, x.shape[axis] * count))


def tile(x: Operand, repetitions: Sequence[int], /) -> Value:
    value, counts = tensor(x), shape_of(repetitions)
    rank = max(value.ndim, len(counts))
    value = movement.along(value, rank - value.ndim, rank)
    for axis, count in enumerate(counts, rank - len(counts)):
        value = value if oarlock.is_static(count) and count == 1 else _repeated(value, axis, count, each=False)
    return value


def repeat(x: Operand, repeats: Operand, /, *, axis: int | None = None) -> Value:
    value = reshape(x, -1) if axis is None else tensor(x)
    axis = axis_of(axis or 0, value.ndim)
    if getattr(repeats, "ndim", 0) or isinstance(repeats, Value | list | tuple):
        return repetition.repeat(value, broadcast_to(repeats, [value.shape[axis]]), axis=axis)
    return _repeated(value, axis, repeats, each=True)
