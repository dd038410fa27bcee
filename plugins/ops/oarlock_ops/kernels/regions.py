"""Pooling over regions of interest.

`x` is [images, channels, height, width]. The regions are [regions, 4], as (left, top, right, bottom) before `scale`.
`counts` tells how many belong to each image in turn; counts that do not add up are an error, as is a region that is not
finite. The result is [regions, channels, *size].
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from oarlock import Array, OarlockError, TensorType, Value, kernel_spec, require
from oarlock_ops.shapes import Shape, require_rank, require_same_dtype, require_shape

PRECISE_FLOATS = frozenset({"float32", "float64"})
#: The most bins along an axis.
MAX_BINS = 2**12
#: The most samples along an axis of a region; and of a bin, if their number is given, since all may then be inside.
MAX_SAMPLES, _MAX_IN_BIN = 2**20, 256
#: How far from the origin a scaled region may reach.
MAX_COORDINATE = 2**30


def require_counts(counts: Value) -> None:
    require(counts.dtype in ("int32", "int64"), f"RoisNum must be int32 or int64, found {counts}")


def check_counts(counts: Array, total: int) -> list[slice]:
    """Return the range of each image's boxes."""
    sizes = counts.ravel().tolist()
    if min(sizes, default=0) < 0 or sum(sizes) != total:
        raise OarlockError(f"RoisNum must be counts that add up to the {total} boxes, found {counts.ravel()}")
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _infer(x: Value, regions: Value, counts: Value, size: Shape) -> TensorType:
    require_same_dtype(x, regions)
    require_rank(x, "X", 4)
    require_rank(regions, "ROIs", 2)
    require_shape(regions, "ROIs", (regions.shape[0], 4))
    require_counts(counts)
    require(counts.size == x.shape[0], f"RoisNum must have one count for each image of {x}, found {counts}")
    require((x.shape[2] > 0) & (x.shape[3] > 0), f"the images must not be empty, found {x}")
    require(0 < min(size) <= max(size) <= MAX_BINS, f"the pooled size must be from 1 to {MAX_BINS}, found {list(size)}")
    return TensorType((regions.shape[0], x.shape[1], *size), x.dtype)


def each_region(x: Array, regions: Array, counts: Array, scale: float) -> Iterator[tuple[int, Array, Array]]:
    """Yield the position of each region, its image, and its scaled corners."""
    scaled = (regions if regions.dtype.kind == "f" else regions.astype(np.float32)) * np.float32(scale)
    wild = regions[~(np.abs(scaled) < MAX_COORDINATE).all(1)]
    if wild.size:
        raise OarlockError(f"region {wild[0].tolist()} is not finite, or reaches past {MAX_COORDINATE} when scaled")
    for image, part in zip(x, check_counts(counts, len(regions)), strict=True):
        for index in range(part.start, part.stop):
            yield index, image, scaled[index]


@kernel_spec(PRECISE_FLOATS)
def region_mean(
    x: Value, regions: Value, counts: Value, *, size: Shape, scale: float, samples: int, aligned: bool
) -> TensorType:
    """The mean of bilinear samples in each bin: `samples` along each axis or, if 0, the bin's size rounded up.

    If `aligned`, regions move back by half a pixel; if not, they are at least one pixel across. A sample up to one
    pixel outside the image takes the border's value, and one further out is 0. A bin with no samples is NaN.
    """
    require(0 <= samples <= _MAX_IN_BIN, f"{samples} samples along a bin pass the limit of {_MAX_IN_BIN}")
    return _infer(x, regions, counts, size)


class BinWeights(NamedTuple):
    """How a region's bins read the image along one axis."""

    pixels: slice
    #: These two are [bins, pixels]. A sample also reads the neighbour that it gives no weight.
    weights: Array
    is_read: Array

    def pooled(self, lines: Array) -> Array:
        """Return the bins of some lines, with each NaN or infinity in the bins that read it alone."""
        bins = [lines[..., read] @ weights[read] for weights, read in zip(self.weights, self.is_read, strict=True)]
        return np.stack(bins, -1)


def _bin_weights(start: Array, extent: Array, bins: int, samples: int, length: int) -> BinWeights:
    number = extent.dtype.type
    step = extent / number(bins)
    samples = samples or int(np.ceil(step))
    if samples <= 0:
        return BinWeights(slice(1), np.full((bins, 1), np.nan, number), np.ones((bins, 1), bool))
    if samples * bins > MAX_SAMPLES:
        raise OarlockError(f"a region of {extent} pixels needs more samples than the limit of {MAX_SAMPLES}")
    places = start + step * (
        np.arange(bins, dtype=number)[:, None] + (np.arange(samples, dtype=number) + 0.5) / samples
    )
    share = ((places >= -1) & (places <= length)) / samples
    places = places.clip(0, length - 1)
    low = places.astype(np.intp)
    high, part = np.minimum(low + 1, length - 1), places - low
    first, span = low.min(), high.max() + 1 - low.min()
    cells = np.stack([low, high]) - first + np.arange(bins)[:, None] * span
    weights = np.bincount(cells.ravel(), (np.stack([1 - part, part]) * share).ravel(), bins * span)
    is_read = np.bincount(cells[:, share > 0].ravel(), minlength=bins * span).reshape(bins, span) > 0
    return BinWeights(slice(first, first + span), weights.reshape(bins, span).astype(number), is_read)


def mean_weights(corners: Array, size: Shape, samples: int, aligned: bool, image: Shape) -> list[BinWeights]:
    """Return `_bin_weights` down and across a region."""
    start, stop = (corners - 0.5 * aligned).reshape(2, 2)[:, ::-1]
    extent = stop - start if aligned else np.maximum(stop - start, 1)
    return list(map(_bin_weights, start, extent, size, (samples, samples), image))


@region_mean.reference
def _(x: Array, regions: Array, counts: Array, *, size: Shape, scale: float, samples: int, aligned: bool) -> Array:
    out = np.empty((len(regions), x.shape[1], *size), x.dtype)
    for index, image, corners in each_region(x, regions, counts, scale):
        down, across = mean_weights(corners, size, samples, aligned, x.shape[2:])
        part = image[:, down.pixels, across.pixels]
        out[index] = down.weights @ part @ across.weights.T
        if not np.isfinite(out[index]).all():  # even a weight of 0 has passed it on
            out[index] = down.pooled(across.pooled(part).swapaxes(1, 2)).swapaxes(1, 2)
    return out


@kernel_spec(PRECISE_FLOATS | {"int32"})
def region_max(x: Value, regions: Value, counts: Value, *, size: Shape, scale: float) -> tuple[TensorType, TensorType]:
    """The largest pixel in each bin, NaN aside, and its first position in the plane; for an empty bin, 0 and -1.

    Corners round to pixels, halves away from zero, and both are inside. Bin `i` spans floor(i * step) up to
    ceil((i + 1) * step), where step is the region's extent over the number of bins, in float32.
    """
    out = _infer(x, regions, counts, size)
    return out, TensorType(out.shape, "int64")


def _bin_pixels(first: int, last: int, bins: int, length: int) -> tuple[Array, Array]:
    """Return each bin's pixels along one axis, the last repeated to fill [bins, most], and which bins have none."""
    edges = np.arange(bins + 1, dtype=np.float32) * (np.float32(max(last - first + 1, 1)) / np.float32(bins))
    starts, stops = (
        (ends.astype(np.int64) + first).clip(0, length) for ends in (np.floor(edges[:-1]), np.ceil(edges[1:]))
    )
    pixels = starts[:, None] + np.arange(max((stops - starts).max(), 1))
    return np.minimum(pixels, stops[:, None] - 1).clip(0), stops <= starts


@region_max.reference
def _(x: Array, regions: Array, counts: Array, *, size: Shape, scale: float) -> tuple[Array, Array]:
    channels, height, width = x.shape[1:]
    out, places = (np.empty((len(regions), channels, *size), dtype) for dtype in (x.dtype, np.int64))
    lowest = -(np.finfo(x.dtype).max if x.dtype.kind == "f" else np.iinfo(x.dtype).max)
    for index, image, corners in each_region(x, regions, counts, scale):
        left, top, right, bottom = (int(corner + np.copysign(0.5, corner)) for corner in corners.tolist())
        rows, no_rows = _bin_pixels(top, bottom, size[0], height)
        columns, no_columns = _bin_pixels(left, right, size[1], width)
        pixels = (rows[:, None, :, None] * width + columns[:, None, :]).reshape(*size, -1)
        values = np.fmax(image.reshape(channels, height * width)[:, pixels], lowest)
        best, empty = values.max(3), no_rows[:, None] | no_columns
        chosen = np.take_along_axis(pixels[None], values.argmax(3)[..., None], 3)[..., 0]
        out[index], places[index] = np.where(empty, 0, best), np.where(empty | (best == lowest), -1, chosen)
    return out, places


def _regions(dtype: str) -> Array:
    return np.array([[1, 2, 12, 9], [-6, -3, 5, 4], [9, 7, 30, 19]]).astype(dtype)


_COUNTS = np.array([1, 2], "int32")
region_mean.sample((2, 3, 6, 7), _regions, _COUNTS, size=(2, 3), scale=0.5, samples=0, aligned=True)
region_mean.sample((2, 3, 6, 7), _regions, _COUNTS, size=(3, 2), scale=0.25, samples=2, aligned=False)
region_max.sample((2, 3, 6, 7), _regions, _COUNTS, size=(2, 3), scale=0.5)
