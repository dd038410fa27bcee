"""The ops of two-stage detectors: anchors, proposals, and the levels of a feature pyramid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import proposals
from oarlock_ops.kernels.elementwise import as_dtype, maximum, minimum
from oarlock_ops.kernels.functions import floor
from oarlock_ops.kernels.movement import along, expanded, moved_axis, narrowed, reshaped, take
from oarlock_ops.kernels.scans import iota
from oarlock_ops.kernels.sequences import Packing
from oarlock_ops.shapes import require_floats, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.common import of_length, without_gradient

_BOXES = np.array([[0, 0, 4, 4], [1, 0, 4, 4], [3, 3, 18, 17]], float)
_COUNTS = np.array([1, 2], "int32")
_MAX_ANCHORS = 2**16


def _counts(boxes: Value, given: Value | None) -> Value:
    return oarlock.constant(boxes.shape[:1], "int32") if given is None else given


def _all_positive(numbers: list[float]) -> bool:
    return bool(numbers) and all(0 < number < math.inf for number in numbers)


@without_gradient
@oarlock.operator
def anchor_generator(op: OpMaker) -> None:
    """Boxes of each shape and size around each cell of a feature map."""
    op.input("Input", "[images, channels, height, width].")
    op.output("Anchors", "[height, width, ratios * sizes, 4], as (left, top, right, bottom).")
    op.output("Variances", "`variances` for each anchor.")
    op.attr("anchor_sizes", list[float], "The sides of square anchors.").satisfies(_all_positive, "positive numbers")
    op.attr("aspect_ratios", list[float], "Heights over widths.").satisfies(_all_positive, "positive numbers")
    of_length(op.attr("variances", list[float], "The factors of a box's four offsets."), 4)
    stride = op.attr("stride", list[float], "The width and height of a cell.").default([16.0, 16.0])
    of_length(stride, 2).satisfies(_all_positive, "positive numbers")
    op.attr("offset", float, "Where in its cell an anchor's centre is.").default(0.5)
    op.example(Input=(1, 2, 2, 3), anchor_sizes=[32.0], aspect_ratios=[0.5, 1.0], variances=[0.1, 0.1, 0.2, 0.2])


@anchor_generator.signature
def _(
    x: Value,
    *,
    anchor_sizes: list[float],
    aspect_ratios: list[float],
    variances: list[float],
    stride: list[float],
    offset: float,
) -> tuple[Value, Value]:
    require_rank(x, "Input", 4)
    require_floats(x, "Input")
    count = len(anchor_sizes) * len(aspect_ratios)
    require(count <= _MAX_ANCHORS, f"{count} anchors for each cell pass the limit of {_MAX_ANCHORS}")
    number = "float64" if x.dtype == "float64" else "float32"
    cell, ratios, sizes = (np.array(numbers, number) for numbers in (stride, aspect_ratios, anchor_sizes))
    widths = np.floor(np.sqrt(cell.prod() / ratios) + 0.5)
    sides = np.stack([widths, np.floor(widths * ratios + 0.5)], 1)[:, None] * (sizes[:, None] / cell)
    halves, centre = (sides.reshape(-1, 2) - 1) / 2, offset * (cell - 1)
    anchors = oarlock.constant(np.concatenate([centre - halves, centre + halves], 1), x.dtype)
    for axis, step in enumerate([[0, stride[1]] * 2, [stride[0], 0] * 2]):
        anchors += along(as_dtype(iota(size=x.shape[2 + axis]), x.dtype), axis, 4) * oarlock.constant(step, x.dtype)
    return anchors, expanded(along(oarlock.constant(variances, x.dtype), 3, 4), anchors.shape)


@without_gradient
@oarlock.operator
def box_clip(op: OpMaker) -> None:
    """Keeps boxes inside their images, as those were before they were scaled."""
    op.input("Input", "[boxes, ..., 4], as (left, top, right, bottom).")
    op.input("ImInfo", "A height, a width and a scale for each image.")
    op.input("Lengths", "How many boxes each image has: Input's LoD. A single image needs none.").dispensable()
    op.output("Output", "Of Input's shape.")
    op.example(Input=_BOXES, ImInfo=np.array([[8, 6, 2], [20, 16, 1.5]]), Lengths=_COUNTS)


@box_clip.signature
def _(boxes: Value, images: Value, lengths: Value | None) -> Value:
    require_floats(boxes, "Input")
    require_same_dtype(boxes, images)
    require(boxes.ndim > 1 and boxes.shape[-1] % 4 == 0, f"Input must have 4 numbers per box, found {boxes}")
    packing = Packing.rows_of(boxes, _counts(boxes, lengths))
    require_shape(images, "for the LoD of Input, ImInfo", (packing.count, 3))
    sides = take(images, oarlock.constant([1, 0], "int32"), axis=1) / narrowed(images, 1, 2, 1)
    far = reshaped(packing.spread(floor(sides + 0.5) - 1), (boxes.shape[0], 1, 2))
    points = reshaped(boxes, (boxes.shape[0], math.prod(boxes.shape[1:]) // 2, 2))
    return reshaped(maximum(minimum(points, far), 0), boxes.shape)


def _declare_proposals(op: OpMaker, slot: str, comment: str, image: list[float]) -> None:
    op.input("Scores", "[images, anchors of a cell, height, width].")
    op.input("BboxDeltas", "[images, 4 * anchors of a cell, height, width].")
    op.input(slot, comment)
    op.input("Anchors", "[height, width, anchors of a cell, 4], or those boxes in another shape.")
    op.input("Variances", "The factors of BboxDeltas, shaped as Anchors.")
    op.output("RpnRois", "The regions of each image in turn. An image without any has one of zeros.")
    op.output("RpnRoiProbs", "Their scores, as a column.")
    op.output("RpnRoisNum", "How many regions each image has.").dispensable()
    op.attr("pre_nms_topN", int, "The most candidates per image; if not positive, all.")
    op.attr("post_nms_topN", int, "The most regions per image after suppression; if not positive, all.")
    op.attr("nms_thresh", float, "The largest intersection over union that is kept; if not positive, no suppression.")
    op.attr("min_size", float, "The shortest side that is kept, which is at least 1.")
    op.attr("eta", float, "Each kept box shrinks a threshold above 0.5 by this factor.")
    tensors = {"Scores": (1, 1, 1, 3), "BboxDeltas": (1, 4, 1, 3), slot: np.array([image]), "Anchors": _BOXES}
    op.example(
        **tensors,
        Variances=np.full((3, 4), 0.1),
        pre_nms_topN=3,
        post_nms_topN=2,
        nms_thresh=0.5,
        min_size=1.0,
        eta=1.0,
    )


def _proposed(
    scores: Value, deltas: Value, images: Value, anchors: Value, variances: Value, **attrs: Any
) -> tuple[Value, ...]:
    require_rank(scores, "Scores", 4)
    batch, each, height, width = scores.shape
    require_shape(deltas, "BboxDeltas", (batch, 4 * each, height, width))
    count = each * height * width
    for name, x in ("Anchors", anchors), ("Variances", variances):
        require(x.size == 4 * count, f"{name} must have 4 numbers for each of an image's {count} scores, found {x}")
    return proposals.propose(
        reshaped(moved_axis(scores, 1, 3), (batch, count)),
        reshaped(moved_axis(deltas, 1, 3), (batch, count, 4)),
        images,
        reshaped(anchors, (count, 4)),
        reshaped(variances, (count, 4)),
        candidates=attrs.pop("pre_nms_topN"),
        limit=attrs.pop("post_nms_topN"),
        threshold=attrs.pop("nms_thresh"),
        **attrs,
    )


@without_gradient
@oarlock.operator
def generate_proposals(op: OpMaker) -> None:
    """The best regions of each image, from anchors and their offsets. Sides are measured before the image's scaling."""
    _declare_proposals(op, "ImInfo", "A height, a width and a scale for each image.", [20.0, 16.0, 2.0])


@generate_proposals.signature
def _(scores: Value, deltas: Value, images: Value, anchors: Value, variances: Value, **attrs: Any) -> tuple[Value, ...]:
    require_shape(images, "ImInfo", (*scores.shape[:1], 3))
    return _proposed(scores, deltas, images, anchors, variances, pixel_offset=True, **attrs)


def _declare_pixel_offset(op: OpMaker) -> None:
    op.attr("pixel_offset", bool, "The far edges of a box count as inside.").default(True)


@without_gradient
@oarlock.operator
def generate_proposals_v2(op: OpMaker) -> None:
    """The best regions of each image, from anchors and their offsets."""
    _declare_proposals(op, "ImShape", "A height and a width for each image.", [20.0, 16.0])
    _declare_pixel_offset(op)


@generate_proposals_v2.signature
def _(scores: Value, deltas: Value, images: Value, anchors: Value, variances: Value, **attrs: Any) -> tuple[Value, ...]:
    require(
        images.ndim == 2 and images.shape[1] >= 2, f"ImShape must have rows of a height and a width, found {images}"
    )
    return _proposed(scores, deltas, narrowed(images, 1, 0, 2), anchors, variances, **attrs)


@without_gradient
@oarlock.operator
def distribute_fpn_proposals(op: OpMaker) -> None:
    """Gives each region to the level of a feature pyramid that suits its size."""
    op.input("FpnRois", "[regions, 4], as (left, top, right, bottom).")
    op.input("RoisNum", "How many regions each image has. A single image needs none.").dispensable()
    op.output("MultiFpnRois", "The regions of each level.").duplicable()
    op.output("MultiLevelRoIsNum", "For each level, how many regions each image has.").duplicable().dispensable()
    op.output("RestoreIndex", "Each region's position among those of all levels, as a column.")
    op.attr("min_level", int, "The lowest level.")
    op.attr("max_level", int, "The highest level.")
    op.attr("refer_level", int, "The level of a square whose side is `refer_scale`. Twice that is one higher.")
    op.attr("refer_scale", int, "A side, in pixels.").greater_than(0)
    _declare_pixel_offset(op)
    op.example(FpnRois=_BOXES, RoisNum=_COUNTS, min_level=2, max_level=3, refer_level=3, refer_scale=8)


@distribute_fpn_proposals.signature
def _(
    rois: Value,
    rois_num: Value | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[list[Value], list[Value], Value]:
    levels, base, counts = max_level - min_level + 1, refer_level - min_level, _counts(rois, rois_num)
    *shares, places = proposals.split_by_size(
        rois, counts, levels=levels, base_level=base, base_side=refer_scale, pixel_offset=pixel_offset
    )
    return shares[:levels], shares[levels:], places


@without_gradient
@oarlock.operator
def collect_fpn_proposals(op: OpMaker) -> None:
    """The best regions of all levels and images, ordered by image and then by score."""
    op.input("MultiLevelRois", "Each level's regions, [regions, 4].").duplicable()
    op.input("MultiLevelScores", "Their scores, as columns.").duplicable()
    counts = "For each level, how many regions each image has. A single image needs none."
    op.input("MultiLevelRoIsNum", counts).duplicable().dispensable()
    op.output("FpnRois", "[regions, 4].")
    op.output("RoisNum", "How many regions each image has.").dispensable()
    op.attr("post_nms_topN", int, "The most regions of the whole batch.").at_least(0)
    op.example(MultiLevelRois=[_BOXES], MultiLevelScores=[(3, 1)], MultiLevelRoIsNum=[_COUNTS], post_nms_topN=2)


@collect_fpn_proposals.signature
def _(rois: list[Value], scores: list[Value], counts: list[Value], **attrs: Any) -> tuple[Value, ...]:
    counts = counts or [_counts(level, None) for level in rois]
    found = f"{len(rois)}, {len(scores)} and {len(counts)}"
    require(len(rois) == len(scores) == len(counts), f"each level needs regions, scores and counts, found {found}")
    tensors = [x for level in zip(rois, scores, counts, strict=True) for x in level]
    return proposals.best_of_levels(*tensors, limit=attrs["post_nms_topN"])
