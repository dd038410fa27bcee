"""Sliding windows over channels-last images. Padding is never stored: a tap just skips the outputs that it misses."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oarlock import Tensor
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.products import Axis
from oarlock_xpu.hardware.regions import Box, Region


class Tap(NamedTuple):
    """One position in the window, for a box of output pixels."""

    #: The part of the box for which it lies inside the image.
    outputs: Box
    #: What it meets there, as [batch, rows, columns, channels].
    inputs: Region
    weight_start: int


def _axis_taps(axis: Axis, outputs: slice) -> Iterator[tuple[slice, int, int]]:
    """Yield, for each tap, the outputs within `outputs` that it serves, their first input, and its weights' start."""
    first = max(0, ceil_div(axis.before - (outputs.stop - 1) * axis.stride, axis.dilation))
    last = min(axis.taps, ceil_div(axis.length + axis.before - outputs.start * axis.stride, axis.dilation))
    for tap in range(first, last):
        shift = tap * axis.dilation - axis.before
        start = max(outputs.start, ceil_div(-shift, axis.stride))
        stop = min(outputs.stop, ceil_div(axis.length - shift, axis.stride))
        if start < stop:
            yield (
                slice(start - outputs.start, stop - outputs.start),
                start * axis.stride + shift,
                tap * axis.weight_step,
            )


def taps(x: Tensor, axes: Sequence[Axis], pixels: Box) -> Iterator[Tap]:
    (batch, rows, columns), (vertical, horizontal), (_, height, width, channels) = pixels, axes, x.shape
    # Where a stride passes the image a tap serves one output, so the step is never taken.
    row_step, column_step = min(vertical.stride, height), min(horizontal.stride, width)
    strides = (height * width * channels, row_step * width * channels, column_step * channels, 1)
    pairs = itertools.product(_axis_taps(vertical, rows), _axis_taps(horizontal, columns))
    for (down, top, weight_y), (across, left, weight_x) in pairs:
        shape = (batch.stop - batch.start, down.stop - down.start, across.stop - across.start, channels)
        start = ((batch.start * height + top) * width + left) * channels
        yield Tap((slice(None), down, across), Region(x, shape, strides, start), weight_y + weight_x)


def channels_of(image: Region, start: int, count: int) -> Region:
    return Region(image.tensor, (*image.shape[:3], count), image.strides, image.start + start)
