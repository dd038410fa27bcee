"""Ops that read images between their pixels."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

import oarlock
from oarlock import Value, derive, require
from oarlock_onnx.operators.common import ints, wide
from oarlock_onnx.operators.resizing import cubic
from oarlock_onnx.operators.windows import geometry
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import convolution, movement, regions
from oarlock_ops.kernels.sampling import read_linearly, read_taps
from oarlock_ops.shapes import require_shape


def _padded(at: Value, length: int, padding_mode: str, align_corners: int) -> Value:
    if padding_mode == "reflection":
        margin, period = (0, derive(max, 2 * length - 2, 1)) if align_corners else (0.5, 2 * length)
        distance = abs(at + margin) % period
        at = xp.minimum(distance, period - distance) - margin
    return at if padding_mode == "zeros" else xp.clip(at, 0, length - 1)


@defines("GridSample", (1, 2, 4, 5), np.sin(np.arange(1.0, 25)).reshape(1, 3, 4, 2))
def _(x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: int) -> Value:
    mode = mode.removeprefix("bi")
    require(mode in ("nearest", "linear", "cubic"), f"the mode {mode!r} is not known")
    require(padding_mode in ("zeros", "border", "reflection"), f"the padding_mode {padding_mode!r} is not known")
    require(3 <= x.ndim <= 6 and x.ndim == grid.ndim, f"the grid {grid} does not fit {x}")
    require_shape(grid, "the grid", (x.shape[0], *grid.shape[1:-1], x.ndim - 2))
    real = x if x.dtype in oarlock.FLOATS or mode == "nearest" else x.astype("float32")
    real = real if mode == "nearest" else wide(real)
    points, axes = grid.reshape(x.shape[0], 1, math.prod(grid.shape[1:-1]), x.ndim - 2), list[Any]()
    for axis, length in enumerate(x.shape[2:]):
        at = points[..., x.ndim - 3 - axis].astype("float64" if x.dtype == "float64" else "float32") + 1
        at = at * ((length - 1) / 2) if align_corners else (at * length - 1) / 2
        padded = functools.partial(_padded, length=length, padding_mode=padding_mode, align_corners=align_corners)
        if mode == "cubic":
            pixels = [xp.floor(at) + offset for offset in (-1, 0, 1, 2)]
            axes.append([(padded(pixel), cubic(abs(pixel - at), -0.75, xp.where)) for pixel in pixels])
        else:
            axes.append([(xp.round(padded(at)), None)] if mode == "nearest" else padded(at))
    found = (read_linearly if mode == "linear" else read_taps)(real, axes)
    return xp.astype(xp.reshape(found, (*x.shape[:2], *grid.shape[1:-1])), x.dtype)


@defines("AffineGrid", (1, 2, 3), ints(1, 1, 3, 4))
def _(theta: Value, size: Value, *, align_corners: int) -> Value:
    require(len(sizes := oarlock.int_array(size)) in (4, 5), f"expected 4 or 5 sizes, found {size}")
    image, real = sizes[2:], wide(theta)
    require_shape(theta, "theta", (sizes[0], len(image), len(image) + 1))
    grid = real[(slice(None), *[None] * len(image))]  # [batch, 1 for each axis, coordinate, factor]
    found = grid[..., -1]
    for axis, length in enumerate(image, 1):
        steps = xp.arange(length, dtype=real.dtype) * 2
        line = (steps / derive(max, length - 1, 1) if align_corners else (steps + 1) / length) - 1
        found = found + grid[..., len(image) - axis] * movement.along(line, axis, found.ndim)
    return xp.astype(found, theta.dtype)


def _tap_places(count: int, axis: int, window: Any, size: Any, stride: int, dilation: int, before: int) -> Any:
    taps, outputs = np.indices(window)[axis].ravel(), np.indices(size)[axis].ravel()
    return np.add.outer(taps * dilation, outputs * stride - before).ravel()


@defines("DeformConv", (1, 2, 3, 3), (3, 2, 2, 2), (1, 8, 2, 2))
def _(
    x: Value,
    weight: Value,
    offset: Value,
    bias: Any,
    mask: Any,
    *,
    group: int,
    offset_group: int,
    kernel_shape: Any,
    **attrs: Any,
) -> Value:
    window, strides, before, dilations, size, _ = geometry(x.shape[2:], weight.shape[2:], **attrs)
    (batch, channels, *image), taps, pixels = x.shape, math.prod(window), math.prod(size)
    require_shape(offset, "offset", (batch, offset_group * taps * len(image), *size))
    moves, axes = offset.reshape(batch * offset_group, 1, taps, len(image), pixels), []
    for axis, steps in enumerate(zip(strides, dilations, before, strict=True)):
        places = movement.vector(_tap_places, taps * pixels, x.dtype, axis, window, size, *steps)
        axes.append(moves[..., axis, :].reshape(batch * offset_group, 1, taps * pixels) + places)
    columns = read_linearly(x.reshape(batch * offset_group, channels // offset_group, *image), axes)
    columns = columns if mask is None else columns * mask.reshape(batch * offset_group, 1, taps * pixels)
    result = convolution.filtered(columns.reshape(batch, channels, taps, pixels), weight, group, size)
    return result if bias is None else result + movement.along(bias, 1, x.ndim)


@defines("RoiAlign", (2, 2, 5, 5), np.array([[0, 1, 3, 4]], "float32"), np.array([1], "int64"))
def _(
    x: Value,
    boxes: Value,
    images: Value,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Value:
    """The kernel takes the regions in the order of their images, so they are sorted, and its results put back."""
    require(mode == "avg", f"the mode {mode!r} is not supported")
    require(coordinate_transformation_mode in ("half_pixel", "output_half_pixel"), "that transformation is not known")
    order, counts = xp.argsort(images), xp.sum(images == xp.arange(x.shape[0])[:, None], 1)
    about = {"size": (output_height, output_width), "scale": spatial_scale, "samples": sampling_ratio}
    found = regions.region_mean(
        x, boxes[order], counts, aligned=coordinate_transformation_mode == "half_pixel", **about
    )
    found = xp.take(found, xp.argsort(order), axis=0)
    if sampling_ratio or coordinate_transformation_mode != "half_pixel":
        return found
    # A box with no area has no samples. Their mean is 0 here, and NaN in the kernel.
    return xp.where(xp.any(boxes[:, 2:] <= boxes[:, :2], 1)[:, None, None, None], 0, found)
