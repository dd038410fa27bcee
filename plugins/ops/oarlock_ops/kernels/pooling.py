"""Pooling over the axes after the first two. `kind` is "max" or "avg", and `size` the output's spatial shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import oarlock
from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, less, maximum, where
from oarlock_ops.kernels.reductions import reduce_max, reduce_sum
from oarlock_ops.kernels.windows import tap_values
from oarlock_ops.shapes import Shape


class Windows(NamedTuple):
    """For each output along one axis: the range of inputs that it pools, and its share of an average's divisor."""

    starts: Array
    ends: Array
    counts: Array


def sliding_windows(length: int, window: int, stride: int, before: int, size: int, exclusive: bool) -> Windows:
    first = np.arange(size) * stride - before
    # Padding counts up to `before` past the end, even where less or more was asked for there. As in Paddle, a window
    # that only touches the image counts 0, which averages to NaN, and one further off less, which averages to 0.
    margin = 0 if exclusive else before
    counts = np.minimum(first + window, length + margin) - np.maximum(first, -margin)
    return Windows(np.clip(first, 0, length), np.clip(first + window, 0, length), counts)


def adaptive_windows(length: int, size: int) -> Windows:
    edges = np.arange(size + 1) * length
    starts, ends = edges[:-1] // size, -(-edges[1:] // size)
    return Windows(starts, ends, ends - starts)


def lowest(dtype: Any) -> float:
    return max(float(ml_dtypes.finfo(dtype).min), float(np.finfo("float32").min))


def _pooled(x: Array, kind: str, windows: Sequence[Windows]) -> Array:
    combine, filler = (np.maximum, lowest(x.dtype)) if kind == "max" else (np.add, 0)
    result = x if kind == "max" else x.astype(np.float64)
    for axis, (starts, ends, _) in enumerate(windows, 2):
        source = np.moveaxis(result, axis, -1)
        result = np.full((*source.shape[:-1], len(starts)), filler, source.dtype)
        for offset in range((ends - starts).max(initial=0)):
            inside = starts + offset < ends
            result[..., inside] = combine(result[..., inside], source[..., starts[inside] + offset])
        result = np.moveaxis(result, -1, axis)
    if kind == "avg":
        result = result / reduce(np.multiply.outer, [axis.counts.astype(np.float64) for axis in windows])
    return result.astype(x.dtype)


@kernel_spec(FLOATS)
def pool(
    x: Value, *, kind: str, window: Shape, strides: Shape, before: Shape, size: Shape, exclusive: bool
) -> TensorType:
    """Pool `sliding_windows`. The maximum of no elements is the lowest finite number, or float32's."""
    require({len(window), len(strides), len(before), len(size)} == {x.ndim - 2}, f"the window does not fit {x}")
    for extent, stride, amount in zip(window, strides, before, strict=True):
        require(
            (extent > 0) & (stride > 0) & (amount >= 0), "ksize and strides must be positive, paddings not negative"
        )
    return TensorType((*x.shape[:2], *size), x.dtype)


@pool.reference
def _(x: Array, *, kind: str, window: Shape, strides: Shape, before: Shape, size: Shape, exclusive: bool) -> Array:
    axes = zip(x.shape[2:], window, strides, before, size, strict=True)
    return _pooled(x, kind, [sliding_windows(*axis, exclusive) for axis in axes])


def _sliding_counts(length: int, window: int, stride: int, before: int, size: int, exclusive: bool) -> Array:
    return sliding_windows(length, window, stride, before, size, exclusive).counts


@pool.decomposition
def _pool_by_taps(
    x: Value, *, kind: str, window: Shape, strides: Shape, before: Shape, size: Shape, exclusive: bool
) -> Value:
    filler = lowest(x.dtype) if kind == "max" else 0
    taps = [met for _, met in tap_values(x, window, strides, before, (1,) * len(size), size, filler)]
    if kind == "max":
        return reduce(maximum, taps)
    result = reduce(add, taps)
    for axis, sizes in enumerate(zip(x.shape[2:], window, strides, before, size, strict=True), 2):
        counts = oarlock.table(_sliding_counts, TensorType(sizes[-1:], x.dtype), *sizes, exclusive)
        result = result / movement.along(counts, axis, x.ndim)
    return result


@pool.gradient
def _(grad: Value, out: Value, x: Value, **args: Any) -> Value | None:
    if args["kind"] == "avg":
        return oarlock.pull_back(partial(_pool_by_taps, **args), [x], [grad])[0]

    def taps(x: Value) -> list[Value]:
        geometry = args["window"], args["strides"], args["before"], (1,) * (x.ndim - 2), args["size"]
        return [met for _, met in tap_values(x, *geometry, lowest(x.dtype))]

    parts = []
    for met in taps(x):  # as in Paddle, the first of a window's largest takes it all
        parts.append(where(0, grad, less(met, out)))
        grad = where(grad, 0, less(met, out))
    return oarlock.pull_back(taps, [x], parts)[0]


for _kind in ("max", "avg"):
    pool.sample((2, 19, 7, 8), kind=_kind, window=(3, 3), strides=(2, 2), before=(1, 1), size=(4, 5), exclusive=True)
    pool.sample((1, 3, 5, 6), kind=_kind, window=(2, 3), strides=(2, 1), before=(0, 1), size=(3, 6), exclusive=False)


@kernel_spec(FLOATS)
def adaptive_pool(x: Value, *, kind: str, size: Shape) -> TensorType:
    """Pool `adaptive_windows`, which cover each axis evenly."""
    require(len(size) == x.ndim - 2, f"the output size {list(size)} does not fit {x}")
    for length, count in zip(x.shape[2:], size, strict=True):
        require((length > 0) & (count > 0), f"cannot pool {x} to {list(size)}")
    return TensorType((*x.shape[:2], *size), x.dtype)


@adaptive_pool.reference
def _(x: Array, *, kind: str, size: Shape) -> Array:
    return _pooled(x, kind, list(map(adaptive_windows, x.shape[2:], size)))


def _members(windows: Callable[..., Windows], *sizes: int) -> Array:
    starts, ends, _ = windows(*sizes)
    return np.minimum(starts[:, None] + np.arange(_widest(windows, *sizes)), ends[:, None] - 1).clip(0)


def _widest(windows: Callable[..., Windows], *sizes: int) -> int:
    starts, ends, _ = windows(*sizes)
    return int((ends - starts).max(initial=1))


def members(count: int, windows: Callable[..., Windows], *sizes: int) -> Value:
    """Return the inputs of `windows(*sizes)` as [count, width]. A narrower one repeats the input before its end."""
    width = oarlock.derive(partial(_widest, windows), *sizes)
    return oarlock.table(partial(_members, windows), TensorType((count, width), "int32"), *sizes)


def _shares(length: int, size: int) -> Array:
    counts = adaptive_windows(length, size).counts[:, None]
    return np.asarray((np.arange(counts.max()) < counts) / counts)


@adaptive_pool.decomposition
def _(x: Value, *, kind: str, size: Shape) -> Value:
    for axis, (length, count) in enumerate(zip(x.shape[2:], size, strict=True), 2):
        indices, head, tail = members(count, adaptive_windows, length, count), x.shape[:axis], x.shape[axis + 1 :]
        x = movement.take(x, movement.reshape(indices, shape=(indices.size,)), axis=axis)
        x = movement.reshape(x, shape=(*head, *indices.shape, *tail))
        if kind == "avg":
            shares = oarlock.table(_shares, TensorType(indices.shape, x.dtype), length, count)
            x = x * movement.along(shares, axis, x.ndim)
        x = movement.reshape(
            (reduce_max if kind == "max" else reduce_sum)(x, axes=(axis + 1,)), shape=(*head, count, *tail)
        )
    return x


for _kind in ("max", "avg"):
    adaptive_pool.sample((2, 11, 7, 3), kind=_kind, size=(3, 5))
