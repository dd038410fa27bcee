"""Position-sensitive pooling, in which each bin of a region has channels of its own. `regions` explains the inputs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.regions import PRECISE_FLOATS, each_region, region_max
from oarlock_ops.shapes import Shape, require_rank, require_shape


@kernel_spec(PRECISE_FLOATS)
def part_mean(x: Value, regions: Value, counts: Value, *, size: Shape, scale: float) -> TensorType:
    """The mean of each bin, or 0 if it is empty. The channels of `x` are [channels of the result, *size].

    Corners round to pixels before `scale`, and both are inside. A bin takes every pixel that it touches.
    """
    region_max.infer(x, regions, counts, size=size, scale=scale)
    bins = size[0] * size[1]
    require(x.shape[1] % bins == 0, f"the channels of {x} cannot be shared among {bins} bins")
    return TensorType((regions.shape[0], x.shape[1] // bins, *size), x.dtype)


def _spans(start: Array, stop: Array, bins: int, length: int) -> list[slice]:
    number = start.dtype.type
    edges = np.arange(bins + 1, dtype=number) * (max(stop - start, number(0.1)) / number(bins)) + start
    starts, stops = (ends.clip(0, length).astype(int).tolist() for ends in (np.floor(edges[:-1]), np.ceil(edges[1:])))
    return list(map(slice, starts, stops))


def _bins(x: Array, regions: Array, counts: Array, size: Shape, scale: float) -> Iterator[tuple[Any, Array]]:
    """Yield the place in the result of each bin that has pixels, and a view of them."""
    whole = np.trunc(regions + np.copysign(0.5, regions).astype(np.float64)) + np.array([0, 0, 1, 1])
    for index, image, (left, top, right, bottom) in each_region(x, whole.astype(x.dtype), counts, scale):
        down, across = _spans(top, bottom, size[0], x.shape[2]), _spans(left, right, size[1], x.shape[3])
        for place, (rows, columns) in enumerate(itertools.product(down, across)):
            if (pixels := image[place :: size[0] * size[1], rows, columns]).size:
                yield (index, slice(None), *divmod(place, size[1])), pixels


@part_mean.reference
def _(x: Array, regions: Array, counts: Array, *, size: Shape, scale: float) -> Array:
    out = np.zeros((len(regions), x.shape[1] // (size[0] * size[1]), *size), x.dtype)
    for place, pixels in _bins(x, regions, counts, size, scale):
        out[place] = pixels.sum((1, 2)) / pixels[0].size
    return out


@kernel_spec(PRECISE_FLOATS)
def part_spread(grad: Value, regions: Value, counts: Value, *, shape: Shape, scale: float) -> TensorType:
    """The transpose of `part_mean` on images of `shape`."""
    require_rank(grad, "the bins", 4)
    images = Value(TensorType(shape, grad.dtype))
    require_shape(grad, "the bins", part_mean.infer(images, regions, counts, size=grad.shape[2:], scale=scale).shape)
    return images.type


@part_spread.reference
def _(grad: Array, regions: Array, counts: Array, *, shape: Shape, scale: float) -> Array:
    out = np.zeros(shape, grad.dtype)
    for place, pixels in _bins(out, regions, counts, grad.shape[2:], scale):
        pixels[...] += grad[place][:, None, None] / pixels[0].size
    return out


@part_mean.gradient
def _(grad: Value, out: Value, x: Value, regions: Value, counts: Value, *, size: Shape, scale: float) -> Value:
    return part_spread(grad, regions, counts, shape=x.shape, scale=scale)


_REGIONS = np.array([[1, 2, 12, 9], [-6, -3, 5, 4], [9, 7, 30, 19]], float), np.array([1, 2], "int32")
part_mean.sample((2, 12, 6, 7), *_REGIONS, size=(2, 3), scale=0.5)
part_spread.sample((3, 2, 2, 3), *_REGIONS, shape=(2, 12, 6, 7), scale=0.5)
