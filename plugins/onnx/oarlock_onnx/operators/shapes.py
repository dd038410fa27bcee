"""Ops that make, reshape, cut and join tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Value, derive, int_array, require, scalar
from oarlock_onnx.operators.common import ints, listed
from oarlock_onnx.schemas import defines
from oarlock_onnx.tensors import dtype_of
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement, random
from oarlock_ops.shapes import Shape, axis_of, broadcast_shapes, replaced


@defines("Shape")
def _(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return oarlock.constant(x.shape[start:end], "int64")


@defines("Size")
def _(x: Value) -> Value:
    return oarlock.constant(x.size, "int64")


def _resolved(axis: int, old: Shape, new: Shape, allowzero: int) -> int:
    sizes = [old[at] if size == 0 and not allowzero and at < len(old) else size for at, size in enumerate(new)]
    require(sizes.count(-1) < 2, f"only one size may be -1, found {list(new)}")
    return math.prod(old) // max(-math.prod(sizes), 1) if sizes[axis] == -1 else sizes[axis]


@defines("Reshape", (2, 3), ints(3, -1))
def _(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    sizes = int_array(shape)
    if oarlock.is_static(sizes) and not allowzero:  # so that the sizes which stay are known to
        return xp.reshape(x, [x.shape[at] if size == 0 and at < x.ndim else size for at, size in enumerate(sizes)])
    return movement.reshaped(x, [derive(_resolved, axis, x.shape, sizes, allowzero) for axis in range(len(sizes))])


@defines("Flatten")
def _(x: Value, *, axis: int) -> Value:
    require(-x.ndim <= axis <= x.ndim, f"axis {axis} is out of range for {x}")
    return movement.reshaped(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@defines("Squeeze", (2, 1, 3), ints(1))
def _(x: Value, given: Value | None = None, *, axes: Any = None) -> Value:
    found = listed(given, axes)
    return xp.squeeze(x, [axis for axis, size in enumerate(x.shape) if size == 1] if found is None else found)


@defines("Unsqueeze", (2, 3), ints(1))
def _(x: Value, given: Value | None = None, *, axes: Any = None) -> Value:
    return xp.expand_dims(x, int_array(given, axes))


@defines("Transpose")
def _(x: Value, *, perm: Shape | None) -> Value:
    return xp.permute_dims(x, perm or range(x.ndim)[::-1])


@defines("Expand", (2, 1), ints(3, 1, 4))
def _(x: Value, shape: Value) -> Value:
    return xp.broadcast_to(x, broadcast_shapes(x.shape, int_array(shape)))


@defines("Tile", (2, 3), ints(2, 2))
def _(x: Value, repeats: Value) -> Value:
    require(repeats.size == x.ndim, f"expected a count for each axis of {x}, found {repeats}")
    return xp.tile(x, int_array(repeats))


@defines("Concat", axis=1)
def _(items: list[Value], *, axis: int) -> Value:
    return xp.concat(items, axis=axis)


@defines("Split", (2, 6), None, axis=1, num_results=2)
def _(x: Value, given: Any = None, *, axis: int, num_results: int, split: Any = None, num_outputs: Any = None) -> Any:
    axis, sizes = axis_of(axis, x.ndim), listed(given, split)
    if not sizes:
        require(num_outputs in (None, num_results), f"num_outputs is {num_outputs}, but it has {num_results}")
        each = -(-x.shape[axis] // num_results)
        sizes = tuple(derive(_part, x.shape[axis], each, index) for index in range(num_results))
    require(sum(sizes) == x.shape[axis], f"the sizes {list(sizes)} do not add up to axis {axis} of {x}")
    return movement.pieces(x, axis, sizes)


def _part(total: int, each: int, index: int) -> int:
    return max(min(each, total - index * each), 0)


def _start(size: int, start: int, step: int) -> int:
    """Going backwards, a start before the axis is its first element; in Python there would be none."""
    return max(start, -size) if step < 0 else start


@defines("Slice", (3, 4), ints(1), ints(4), ints(1), ints(2))
def _(x: Value, *given: Value | None, starts: Any = None, ends: Any = None, axes: Any = None) -> Any:
    starts, ends, axes, steps = map(int_array, given or (starts, ends, axes, None))
    axes, steps = axes or range(len(starts)), steps or (1,) * len(starts)
    require(len(starts) == len(ends) == len(axes) == len(steps), "starts, ends, axes and steps must be as long")
    key = [slice(None)] * x.ndim
    for start, end, axis, step in zip(starts, ends, (axis_of(axis, x.ndim) for axis in axes), steps, strict=True):
        require(key[axis].start is None, f"the axes {list(axes)} repeat")
        key[axis] = slice(derive(_start, x.shape[axis], start, step), end, step)
    return x[tuple(key)]


def _padded_positions(count: int, length: int, before: int, mode: str) -> Array:
    return np.pad(np.arange(length), (before, count - length - before), mode)  # type: ignore[call-overload]


def _cut(x: Value, cuts: dict[int, tuple[int, int]]) -> Value:
    for axis, (first, last) in cuts.items():
        if not oarlock.likely((first == 0) & (last == 0)):
            x = movement.narrowed(x, axis, first, x.shape[axis] - first - last)
    return x


@defines("Pad", (2, 3), ints(0, 1, 1, 2))
def _(
    x: Value, given: Any = None, filler: Any = None, axes: Any = None, *, mode: str, pads: Any = None, value: Any = 0
) -> Value:
    require(mode in ("constant", "reflect", "edge", "wrap"), f"the mode {mode!r} is not known")
    amounts = int_array(given, pads)
    chosen = [axis_of(axis, x.ndim) for axis in (range(x.ndim) if axes is None else int_array(axes))]
    require(len(amounts) == 2 * len(chosen), f"expected two pads for each of the axes {chosen}, found {list(amounts)}")
    before = after = (0,) * x.ndim
    cuts = {}
    for axis, first, last in zip(chosen, amounts, amounts[len(chosen) :], strict=False):
        cuts[axis] = derive(max, -first, 0), derive(max, -last, 0)
        before, after = replaced(before, axis, first + cuts[axis][0]), replaced(after, axis, last + cuts[axis][1])
    if mode == "constant":  # a cut may reach into what the other side adds
        if filler is None or filler.constant is not None:
            return _cut(movement.pad(x, before=before, after=after, value=scalar(filler, value)), cuts)
        return _cut(movement.surrounded(x, filler.reshape(()), before, after), cuts)
    x = _cut(x, cuts)
    for axis, (first, last, length) in enumerate(zip(before, after, x.shape, strict=True)):
        if first + last > 0:
            places = movement.vector(_padded_positions, length + first + last, "int32", length, first, mode)
            x = movement.take(x, places, axis=axis)
    return x


@defines("DepthToSpace", (1, 8, 2, 3), blocksize=2)
def _(x: Value, *, blocksize: int, mode: str = "DCR") -> Any:
    require(x.ndim == 4 and blocksize > 0 and mode in ("DCR", "CRD"), f"cannot rearrange {x} by {blocksize} as {mode}")
    (batch, channels, height, width), n = x.shape, blocksize
    split, order = (
        ((n, n, channels // n**2), (3, 4, 1, 5, 2)) if mode == "DCR" else ((channels // n**2, n, n), (1, 4, 2, 5, 3))
    )
    return (
        x.reshape(batch, *split, height, width)
        .transpose(0, *order)
        .reshape(batch, channels // n**2, height * n, width * n)
    )


@defines("SpaceToDepth", (1, 2, 4, 6), blocksize=2)
def _(x: Value, *, blocksize: int, mode: str = "DCR") -> Any:
    require(x.ndim == 4 and blocksize > 0 and mode in ("DCR", "CRD"), f"cannot rearrange {x} by {blocksize} as {mode}")
    (batch, channels, height, width), n = x.shape, blocksize
    moved = x.reshape(batch, channels, height // n, n, width // n, n).transpose(
        0, *((3, 5, 1) if mode == "DCR" else (1, 3, 5)), 2, 4
    )
    return moved.reshape(batch, channels * n**2, height // n, width // n)


@defines("ConstantOfShape", ints(2, 3), value=lambda dtype: np.ones(1, dtype))
def _(shape: Value, *, value: Array) -> Value:
    return xp.broadcast_to(oarlock.constant(np.float32(0) if value is None else value.reshape(())), int_array(shape))


@defines("Range", *(lambda dtype, n=n: np.array(n, dtype) for n in (1, 5, 2)))
def _(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    return xp.arange(*map(scalar, (start, limit, delta)), dtype=start.dtype)


@defines("EyeLike")
def _(x: Value, *, dtype: int | None, k: int) -> Value:
    require(x.ndim == 2, f"expected a matrix, found {x}")
    return xp.eye(x.shape[0], x.shape[1], k=k, dtype=dtype_of(dtype) if dtype else x.dtype)


@defines("Trilu")
def _(x: Value, k: Value | None, *, upper: int) -> Value:
    return (xp.triu if upper else xp.tril)(x, k=0 if k is None else k.reshape(()))


def _uniform(shape: Shape, seed: float | None, stream: int = 0) -> Value:
    key = None if seed is None else oarlock.constant([np.float32(seed).view(np.int32), stream], "int32")
    return random.uniform(key, shape=tuple(shape))


@defines("RandomUniform", shape=[2, 3])
def _random_uniform(*, shape: Shape | None, dtype: int, high: float, low: float, seed: float | None) -> Value:
    return xp.astype(_uniform(shape or (), seed) * (high - low) + low, dtype_of(dtype))


@defines("RandomNormal", shape=[2, 3])
def _random_normal(*, shape: Shape | None, dtype: int, mean: float, scale: float, seed: float | None) -> Value:
    radius, angle = xp.sqrt(xp.log1p(-_uniform(shape or (), seed)) * -2), _uniform(shape or (), seed, 1) * (2 * math.pi)
    return xp.astype(radius * xp.cos(angle) * scale + mean, dtype_of(dtype))


for _name, _draw in {"RandomUniformLike": _random_uniform, "RandomNormalLike": _random_normal}.items():

    @defines(_name)
    def _(x: Value, *, dtype: int | None, _draw: Any = _draw, **attrs: Any) -> Value:
        return xp.astype(_draw(shape=x.shape, dtype=dtype or 1, **attrs), dtype_of(dtype) if dtype else x.dtype)
