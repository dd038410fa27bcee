"""What convolution and pooling share: windows that slide over the axes after the first two."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from oarlock import Array, Value, derive, likely, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, key

# The most elements of an image with its padding, and of a window that is decomposed into one call per tap.
_MAX_PADDED = 2**31 - 1
_MAX_TAPS = 2**14


def span(window: int, dilation: int) -> int:
    return (window - 1) * dilation + 1


def _missing(size: int, before: int, window: int, stride: int, dilation: int, count: int) -> int:
    return max(0, (count - 1) * stride + span(window, dilation) - before - size)


def _padded_size(shape: Shape, *geometry: Shape) -> int:
    lengths = (axis[0] + axis[1] + _missing(*axis) for axis in zip(shape[2:], *geometry, strict=True))
    return math.prod(length or 1 for length in (*shape[:2], *lengths))


def require_moderate_padding(
    x: Value, window: Shape, strides: Shape, before: Shape, dilations: Shape, size: Shape
) -> None:
    """A long stride can keep the output small while the padded image, which a kernel may build, is enormous."""
    padded = derive(_padded_size, x.shape, before, window, strides, dilations, size)
    require(padded <= _MAX_PADDED, f"with paddings {list(before)}, {x} passes the limit of {_MAX_PADDED} elements")


def _taps(window: Shape, dilations: Shape) -> Iterator[tuple[Shape, Shape]]:
    for tap in itertools.product(*map(range, window)):
        yield tap, tuple(index * dilation for index, dilation in zip(tap, dilations, strict=True))


def tap_arrays(
    x: Array, window: Shape, strides: Shape, before: Shape, dilations: Shape, size: Shape, filler: Any
) -> Iterator[tuple[Shape, Array]]:
    """Yield each position in the window, with the elements that it meets: one for each output."""
    after = map(_missing, x.shape[2:], before, window, strides, dilations, size)
    padded = np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=filler)
    for tap, starts in _taps(window, dilations):
        ranges = (slice(a, a + n * step, step) for a, n, step in zip(starts, size, strides, strict=True))
        yield tap, padded[key(..., *ranges)]


def padded_values(
    x: Value, window: Shape, strides: Shape, before: Shape, dilations: Shape, size: Shape, filler: Any
) -> Value:
    """Return `x` padded as far as the windows reach."""
    after = [
        derive(_missing, *axis) for axis in zip(x.shape[2:], before, window, strides, dilations, size, strict=True)
    ]
    return movement.pad(x, before=(0, 0, *before), after=(0, 0, *after), value=filler)


def tap_values(
    x: Value, window: Shape, strides: Shape, before: Shape, dilations: Shape, size: Shape, filler: Any
) -> Iterator[tuple[Shape, Value]]:
    """`tap_arrays` for decompositions."""
    if likely(math.prod(window) == 1):  # which spares a dry run the thousands of taps of a made-up window
        window = (1,) * len(window)
    require(math.prod(window) <= _MAX_TAPS, f"the window {list(window)} passes the limit of {_MAX_TAPS} elements")
    padded = padded_values(x, window, strides, before, dilations, size, filler)
    for tap, starts in _taps(window, dilations):
        yield tap, movement.slice_(padded, starts=(0, 0, *starts), steps=(1, 1, *strides), shape=(*x.shape[:2], *size))


def gathered_windows(x: Value, members: Sequence[Value]) -> Value:
    """Return [batch, channels, outputs, taps, outputs, taps, ...], given each axis's inputs as [outputs, taps]."""
    for axis, indices in enumerate(members, 2):
        x = movement.take(x, movement.reshape(indices, shape=(indices.size,)), axis=axis)
    return movement.reshape(x, shape=(*x.shape[:2], *(size for indices in members for size in indices.shape)))
