"""Pooling over regions of interest."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import region_parts, regions
from oarlock_ops.shapes import require_rank


def _declare(op: OpMaker, channels: int = 3) -> None:
    op.input("X", "[images, channels, height, width].")
    op.input("ROIs", "The regions, [regions, 4], as (left, top, right, bottom).")
    op.input("RoisNum", "How many regions each image has. A single image needs none.").dispensable()
    op.output("Out", "[regions, channels, pooled_height, pooled_width].")
    op.attr("pooled_height", int, "The number of bins down a region.").default(1).greater_than(0)
    op.attr("pooled_width", int, "The number of bins across a region.").default(1).greater_than(0)
    op.attr("spatial_scale", float, "From the regions' coordinates to X's.").default(1.0).greater_than(0)
    op.example(
        X=(2, channels, 4, 5),
        ROIs=lambda dtype: np.array([[0, 1, 3, 3], [1, 0, 4, 2], [2, 2, 3, 3]], dtype),
        RoisNum=np.array([2, 1], "int32"),
        pooled_width=2,
    )


def _counts(x: Value, rois: Value, rois_num: Value | None) -> Value:
    if rois_num is not None:
        return rois_num
    require_rank(x, "X", 4)
    require(x.shape[0] == 1, f"without RoisNum, the regions of the batch {x} need LoD")
    return oarlock.constant(rois.shape[:1], "int32")


@oarlock.operator
def roi_align(op: OpMaker) -> None:
    """Averages bilinear samples over a grid of bins in each region."""
    _declare(op)
    op.attr("sampling_ratio", int, "Samples along each axis of a bin; if not positive, one per pixel.").default(-1)
    op.attr("aligned", bool, "Move the regions back by half a pixel, and let them be thinner than one.").default(False)


@roi_align.signature
def _(
    x: Value,
    rois: Value,
    rois_num: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Value:
    counts, size, samples = _counts(x, rois, rois_num), (pooled_height, pooled_width), max(sampling_ratio, 0)
    return regions.region_mean(x, rois, counts, size=size, scale=spatial_scale, samples=samples, aligned=aligned)


roi_align.derive_gradient(wrt="X")


@oarlock.operator
def roi_pool(op: OpMaker) -> None:
    """Takes the maximum over a grid of bins in each region."""
    _declare(op)
    op.output("Argmax", "Where in its plane each maximum lies; -1 for an empty bin.").intermediate()


@roi_pool.signature
def _(
    x: Value, rois: Value, rois_num: Value | None, *, pooled_height: int, pooled_width: int, spatial_scale: float
) -> tuple[Value, ...]:
    counts = _counts(x, rois, rois_num)
    return regions.region_max(x, rois, counts, size=(pooled_height, pooled_width), scale=spatial_scale)


roi_pool.derive_gradient(wrt="X")


@oarlock.operator
def psroi_pool(op: OpMaker) -> None:
    """Averages over a grid of bins in each region, each bin from channels of its own."""
    _declare(op, channels=2)
    op.attr("output_channels", int, "The channels of Out. X has that many for each bin.").default(1).greater_than(0)


@psroi_pool.signature
def _(
    x: Value,
    rois: Value,
    rois_num: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    output_channels: int,
) -> Value:
    require_rank(x, "X", 4)
    channels, size = output_channels * pooled_height * pooled_width, (pooled_height, pooled_width)
    require(
        x.shape[1] == channels, f"X must have {output_channels} channels for each bin, {channels} in all, found {x}"
    )
    return region_parts.part_mean(x, rois, _counts(x, rois, rois_num), size=size, scale=spatial_scale)


psroi_pool.derive_gradient(wrt="X")
