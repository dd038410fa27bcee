"""Kernels that move elements without computing with them."""

from __future__ import annotations

import builtins
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OarlockError, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import Shape, is_one, key, permuted, replaced, require_of, require_same_dtype

#: The most elements that an index table, which is built on the host with each plan, may have.
MAX_TABLE = 2**26


def _larger(shape: Shape) -> list[int]:
    return [id(size) for size in shape if not is_one(size)]


def _same_size(shape: Shape, other: Shape) -> bool:
    return math.prod(shape) == math.prod(other)


@kernel_spec(view=True)
def reshape(x: Value, *, shape: Shape) -> TensorType:
    """The same elements in the same order."""
    if _larger(x.shape) != _larger(shape):  # adding or dropping axes of size 1, as most do, needs no check
        require_of(_same_size, (x.shape, shape), lambda: f"cannot reshape {x} to {list(shape)}")
    return TensorType(shape, x.dtype)


@reshape.reference
def _(x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


reshape.gradient(lambda grad, out, x, shape: reshaped(grad, x.shape))


def reshaped(x: Value, shape: Sequence[int]) -> Value:
    """Like `reshape`, but `x` itself if it plainly has that shape, so that its layout stays put."""
    pairs = zip(x.shape, shape, strict=False)
    same = x.ndim == len(shape) and all(a is b or (oarlock.is_static((a, b)) and a == b) for a, b in pairs)
    return x if same else reshape(x, shape=tuple(shape))


def along(x: Value, axis: int, rank: int) -> Value:
    """Return `x` with axes of size 1 around it, so that its first axis is `axis` of `rank`."""
    if axis == 0 and x.ndim == rank:
        return x
    return reshaped(x, (1,) * axis + x.shape + (1,) * (rank - axis - x.ndim))


@kernel_spec()
def transpose(x: Value, *, order: tuple[int, ...]) -> TensorType:
    """Axis `i` of the result is axis `order[i]` of `x`."""
    require(sorted(order) == list(range(x.ndim)), f"axis order {list(order)} is not a permutation of the axes of {x}")
    return TensorType(permuted(x.shape, order), x.dtype)


@transpose.reference
def _(x: Array, *, order: tuple[int, ...]) -> Array:
    return x.transpose(order)


transpose.gradient(lambda grad, out, x, order: transpose(grad, order=tuple(map(order.index, range(x.ndim)))))
transpose.sample((5, 19), order=(1, 0))
transpose.sample((2, 3, 7, 9), order=(0, 2, 3, 1))
transpose.sample((2, 3, 1, 4, 11), order=(2, 0, 3, 1, 4))
transpose.sample((2, 3, 2, 3, 2, 3), order=(5, 3, 1, 4, 2, 0))


def moved_axis(x: Value, source: int, target: int) -> Value:
    """Return `x` with one axis moved. It costs nothing until a kernel needs the new order."""
    order = [axis for axis in range(x.ndim) if axis != source]
    order.insert(target % x.ndim, source)
    return x if order == sorted(order) else transpose(x, order=tuple(order))


def _is_inside(size: int, start: int, step: int, count: int) -> bool:
    return step != 0 and (count == 0 or (0 <= start < size and 0 <= start + (count - 1) * step < size))


@kernel_spec()
def slice_(x: Value, *, starts: Shape, steps: Shape, shape: Shape) -> TensorType:
    """Along each axis, `shape[axis]` elements from `starts[axis]` on, `steps[axis]` apart. A step may be negative."""
    for sizes in zip(x.shape, starts, steps, shape, strict=True):
        require_of(_is_inside, sizes, lambda: f"the slice of {list(shape)} at {list(starts)} leaves {x}")
    return TensorType(shape, x.dtype)


@slice_.reference
def _(x: Array, *, starts: Shape, steps: Shape, shape: Shape) -> Array:
    strided = x[key(*(builtins.slice(start, None, step) for start, step in zip(starts, steps, strict=True)), ...)]
    return strided[key(*map(builtins.slice, shape), ...)]


@slice_.permuted
def _(order: Shape, **args: Shape) -> dict[str, Shape]:
    return {name: permuted(arg, order) for name, arg in args.items()}


def _places_in_slice(size: int, start: int, step: int, count: int) -> Array:
    """Return where in a slice each position of an axis went; for those left out, `count`."""
    places = np.full(size, count)
    places[start + step * np.arange(count)] = np.arange(count)
    return places


@slice_.gradient
def _(grad: Value, out: Value, x: Value, *, starts: Shape, steps: Shape, shape: Shape) -> Value:
    nothing = before = after = (0,) * x.ndim
    for axis, (size, start, step, count) in enumerate(zip(x.shape, starts, steps, shape, strict=True)):
        if not (oarlock.is_static(step) and step == 1):
            grad = pad(grad, before=nothing, after=replaced(nothing, axis, 1))
            grad = take(grad, vector(_places_in_slice, size, "int32", start, step, count), axis=axis)
        elif count is not size:
            start = oarlock.derive(min, oarlock.derive(max, start, 0), size)  # an empty slice may start anywhere
            before, after = replaced(before, axis, start), replaced(after, axis, size - start - count)
    return grad if before is nothing else pad(grad, before=before, after=after)


slice_.sample((4, 21), starts=(1, 2), steps=(1, 1), shape=(2, 17))
slice_.sample((3, 6, 7), starts=(2, 5, 0), steps=(1, -2, 3), shape=(1, 3, 3))


def narrowed(x: Value, axis: int, start: int, count: int, step: int = 1) -> Value:
    """Slice one axis."""
    starts, steps = replaced((0,) * x.ndim, axis, start), replaced((1,) * x.ndim, axis, step)
    return slice_(x, starts=starts, steps=steps, shape=replaced(x.shape, axis, count))


def reversed_along(x: Value, axis: int) -> Value:
    return narrowed(x, axis, oarlock.derive(max, x.shape[axis] - 1, 0), x.shape[axis], -1)


@kernel_spec()
def concat(*parts: Value, axis: int) -> TensorType:
    """The parts one after another along an axis."""
    require_same_dtype(*parts)
    first, message = parts[0], f"the shapes must agree except along axis {axis}, found {list(parts[:8])}"
    for part in parts[1:]:
        require(part.ndim == first.ndim, message)
        for found, expected in zip(replaced(part.shape, axis, 0), replaced(first.shape, axis, 0), strict=True):
            require(found == expected, message)
    return TensorType(replaced(first.shape, axis, sum(part.shape[axis] for part in parts)), first.dtype)


@concat.reference
def _(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


@concat.permuted
def _(order: Shape, *, axis: int) -> dict[str, int]:
    return {"axis": order.index(axis)}


def pieces(x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    """Cut `x` along an axis into parts of these sizes."""
    starts = itertools.accumulate(sizes, initial=0)
    return [narrowed(x, axis, start, size) for start, size in zip(starts, sizes, strict=False)]


concat.gradient(lambda grad, out, *parts, axis: tuple(pieces(grad, axis, [part.shape[axis] for part in parts])))
concat.sample((2, 3, 5), (2, 0, 5), (2, 9, 5), axis=1)
concat.sample((3, 17), (3, 2), axis=1)


@kernel_spec()
def pad(x: Value, *, before: Shape, after: Shape, value: Any = 0) -> TensorType:
    """`x` with `value` added before and after it along each axis."""
    for amount in (*before, *after):
        require(amount >= 0, f"paddings must not be negative, found {list(before)} and {list(after)}")
    return TensorType(tuple(map(sum, zip(x.shape, before, after, strict=True))), x.dtype)


@pad.reference
def _(x: Array, *, before: Shape, after: Shape, value: Any) -> Array:
    result = np.full(tuple(map(sum, zip(x.shape, before, after, strict=True))), value, x.dtype)
    result[tuple(builtins.slice(start, start + size) for start, size in zip(before, x.shape, strict=True))] = x
    return result


@pad.permuted
def _(order: Shape, *, before: Shape, after: Shape, value: Any) -> dict[str, Any]:
    return {"before": permuted(before, order), "after": permuted(after, order), "value": value}


@pad.decomposition
def _(x: Value, *, before: Shape, after: Shape, value: Any) -> Value:
    return surrounded(x, oarlock.constant(value, x.dtype), before, after)


def surrounded(x: Value, filler: Value, before: Shape, after: Shape) -> Value:
    """Like `pad`, with a tensor of rank 0 for the value."""
    for axis, amounts in enumerate(zip(before, after, strict=True)):
        if not oarlock.is_static(amounts) or any(amounts):
            head, tail = (expanded(filler, replaced(x.shape, axis, amount)) for amount in amounts)
            x = concat(head, x, tail, axis=axis)
    return x


pad.gradient(lambda grad, out, x, before, after, value: slice_(grad, starts=before, steps=(1,) * x.ndim, shape=x.shape))
pad.sample((2, 3, 10), before=(0, 2, 1), after=(1, 0, 3), value=1)


@kernel_spec()
def broadcast_to(x: Value, *, shape: Shape) -> TensorType:
    """`x` repeated along its axes of size 1. The rank stays the same."""
    for size, wanted in zip(x.shape, shape, strict=True):
        if size is not wanted and not is_one(size):
            require((size == wanted) | (size == 1), f"cannot broadcast {x} to {list(shape)}")
    return TensorType(shape, x.dtype)


@broadcast_to.reference
def _(x: Array, *, shape: Shape) -> Array:
    return np.broadcast_to(x, shape)


@broadcast_to.permuted
def _(order: Shape, *, shape: Shape) -> dict[str, Shape]:
    return {"shape": permuted(shape, order)}


broadcast_to.gradient(lambda grad, out, x, shape: summed_to(grad, x.shape))
broadcast_to.sample((3, 1, 10), shape=(3, 4, 10))
broadcast_to.sample((1, 1), shape=(2, 11))


def expanded(x: Value, shape: Sequence[int]) -> Value:
    """Broadcast `x` to a shape of the same or a higher rank."""
    if x.ndim > len(shape):
        raise OarlockError(f"cannot broadcast {x} to {list(shape)}")
    return broadcast_to(along(x, len(shape) - x.ndim, len(shape)), shape=tuple(shape))


def filled(value: Any, dtype: str, rank: int) -> Value:
    """Return a constant. A plain number gets this rank at once, which is much quicker than to reshape it."""
    for _ in range(rank if isinstance(value, (int, float)) else 0):
        value = (value,)
    return oarlock.constant(value, dtype)


def full(shape: Sequence[int], value: Any, dtype: str) -> Value:
    return expanded(filled(value, dtype, len(shape)), shape)


def zeros_like(x: Value) -> Value:
    return full(x.shape, 0, x.dtype)


def vector(function: Callable[..., Array], count: int, dtype: str, *sizes: object) -> Value:
    """Return the table `function(count, *sizes)`, a vector of `count` elements."""
    require(count <= MAX_TABLE, f"an axis of size {count} is past this op's limit of {MAX_TABLE}")
    return oarlock.table(function, TensorType((count,), dtype), count, *sizes)


def position_table(count: int, dtype: str = "int32") -> Value:
    """Return 0, 1, ..., count - 1 as a table, for which a device needs no kernel. For long ones, see `scans.iota`."""
    return vector(np.arange, count, dtype)


@kernel_spec()
def take(x: Value, indices: Value, *, axis: int) -> TensorType:
    """The positions along an axis that a vector of indices lists. An index outside the axis is an error."""
    require(indices.ndim == 1 and indices.dtype in ("int32", "int64"), f"expected a vector of indices, found {indices}")
    return TensorType(replaced(x.shape, axis, indices.shape[0]), x.dtype)


@take.reference
def _(x: Array, indices: Array, *, axis: int) -> Array:
    check_indices(indices, x.shape[axis])
    return np.take(x, indices, axis)


take.sample((3, 5, 9), np.array([4, 0, 0, 2], "int32"), axis=1)
take.sample((6,), np.array([5, 1], "int64"), axis=0)


def check_indices(indices: Array, size: int) -> None:
    outside = indices[(indices < 0) | (indices >= size)]
    if outside.size:
        raise OarlockError(f"index {outside[0]} is out of range for an axis of size {size}")
