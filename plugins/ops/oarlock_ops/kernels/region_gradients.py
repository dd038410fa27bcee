"""The gradients of pooling over regions, by the images. The regions themselves have none."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import Array, TensorType, Value, kernel_spec
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, where
from oarlock_ops.kernels.indexing import added_along
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.movement import along, moved_axis, reshaped
from oarlock_ops.kernels.regions import PRECISE_FLOATS, each_region, mean_weights, region_max, region_mean
from oarlock_ops.kernels.repetition import owners
from oarlock_ops.kernels.scans import iota
from oarlock_ops.shapes import Shape, require_rank, require_shape


@kernel_spec(PRECISE_FLOATS)
def region_spread(
    grad: Value, regions: Value, counts: Value, *, shape: Shape, scale: float, samples: int, aligned: bool
) -> TensorType:
    """The transpose of `region_mean` on images of `shape`: each bin is shared out among the pixels that it read."""
    require_rank(grad, "the bins", 4)
    images = Value(TensorType(shape, grad.dtype))
    bins = region_mean.infer(
        images, regions, counts, size=grad.shape[2:], scale=scale, samples=samples, aligned=aligned
    )
    require_shape(grad, "the bins", bins.shape)
    return images.type


@region_spread.reference
def _(grad: Array, regions: Array, counts: Array, *, shape: Shape, scale: float, samples: int, aligned: bool) -> Array:
    out = np.zeros(shape, grad.dtype)
    for index, image, corners in each_region(out, regions, counts, scale):
        (rows, down, _), (columns, across, _) = mean_weights(corners, grad.shape[2:], samples, aligned, shape[2:])
        image[:, rows, columns] += np.nan_to_num(down.T) @ grad[index] @ np.nan_to_num(across)
    return out


def _weights(regions: Value, axis: int, length: int, bins: int, scale: float, **args: Any) -> Value:
    """Return [regions, pixels, bins] along one axis, by pooling an image that has a channel for each such pixel."""
    pixels, ends = iota(size=length), [[1, 0, 1, 0], [0, 1, 0, 1]][axis]
    identity = as_dtype(equal(along(pixels, 0, 2), pixels), regions.dtype)
    # Along the other axis, the image and every region are one pixel across.
    one_pixel = oarlock.constant([0, 0, 1 / scale, 1 / scale], regions.dtype)
    thin = where(one_pixel, regions, oarlock.constant(ends, "bool"))
    image, size = ((length, 1), (bins, 1)) if axis == 0 else ((1, length), (1, bins))
    count = oarlock.constant(regions.shape[:1], "int32")
    pooled = region_mean(reshaped(identity, (1, length, *image)), thin, count, size=size, scale=scale, **args)
    return reshaped(where(pooled, 0, equal(pooled, pooled)), (regions.shape[0], length, bins))


@region_spread.decomposition
def _(grad: Value, regions: Value, counts: Value, *, shape: Shape, **args: Any) -> Value:
    (images, channels, height, width), (count, _, rows, columns) = shape, grad.shape
    down, across = _weights(regions, 0, height, rows, **args), _weights(regions, 1, width, columns, **args)
    wide = matmul(reshaped(moved_axis(grad, 1, 2), (count, rows * channels, columns)), moved_axis(across, 1, 2))
    belongs = equal(along(iota(size=images), 0, 4), along(owners(counts, count), 2, 4))
    down = reshaped(where(moved_axis(down, 0, 1), 0, belongs), (images * height, count * rows))
    spread = matmul(down, reshaped(wide, (count * rows, channels * width)))
    return moved_axis(reshaped(spread, (images, height, channels, width)), 2, 1)


for (_shape, *_inputs), _args in region_mean.samples:
    _rest = {name: value for name, value in _args.items() if name != "size"}
    region_spread.sample((3, _shape[1], *_args["size"]), *_inputs, shape=_shape, **_rest)


@region_mean.gradient
def _(grad: Value, out: Value, x: Value, regions: Value, counts: Value, *, size: Shape, **args: Any) -> Value:
    return region_spread(grad, regions, counts, shape=x.shape, **args)


@region_max.gradient
def _(grads: Any, outs: tuple[Value, Value], x: Value, regions: Value, counts: Value, **args: Any) -> Value:
    (images, channels, height, width), places = x.shape, outs[1]
    offsets = along(owners(counts, regions.shape[0]), 0, 4) * (height * width) + maximum(places, 0)
    line = channels, places.shape[0] * places.shape[2] * places.shape[3]
    offsets, parts = (reshaped(moved_axis(y, 1, 0), line) for y in (offsets, where(0, grads[0], less(places, 0))))
    planes = added_along((channels, images * height * width), offsets, parts, 1)
    return moved_axis(reshaped(planes, (channels, images, height, width)), 0, 1)
