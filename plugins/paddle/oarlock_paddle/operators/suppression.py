"""Non-maximum suppression."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import suppression

_INDEX = "The position of each detection's box among all boxes, [detections, 1]."
_NEEDS_LOD = "without RoisNum, Scores of rank 2 need BBoxes with LoD"


@oarlock.operator
def nms(op: OpMaker) -> None:
    """Drops each box that overlaps an earlier kept one too much."""
    op.input("Boxes", "[boxes, 4], best first, as (left, top, right, bottom).")
    op.output("KeepBoxesIdxs", "The positions of the kept boxes.")
    op.attr("iou_threshold", float, "The largest intersection over union that is kept.").default(1.0)
    op.example(Boxes=(5, 4), iou_threshold=0.3)


@nms.signature
def _(boxes: Value, *, iou_threshold: float) -> Value:
    return suppression.suppress(boxes, threshold=iou_threshold)


nms.grad_maker(oarlock.empty_grad_maker)


def _declare(op: OpMaker, polygons: str = "") -> None:
    op.input("BBoxes", f"[images, boxes, 4], as (left, top, right, bottom).{polygons}")
    op.input("Scores", "[images, classes, boxes].")
    op.output("Out", "The detections of each image in turn, as rows of (class, score, left, top, right, bottom).")
    op.attr("score_threshold", float, "Only boxes that score higher are candidates.")
    op.attr("nms_top_k", int, "The most candidates per class; -1 for all.")
    op.attr("keep_top_k", int, "The most detections per image; -1 for all.")
    op.attr("normalized", bool, "If not, coordinates are pixels, and the far edges count as inside.").default(True)
    op.attr("background_label", int, "The class to leave out; -1 for none.").default(0)
    op.example(BBoxes=(2, 5, 4), Scores=(2, 3, 5), score_threshold=0.1, nms_top_k=4, keep_top_k=5)


def _declare_greedy(op: OpMaker) -> None:
    _declare(op, " With 8, 16, 24 or 32 numbers, a box is the corners of a polygon.")
    op.attr("nms_threshold", float, "The largest intersection over union that is kept.").default(0.3)
    op.attr("nms_eta", float, "Each kept box shrinks a threshold above 0.5 by this factor.").default(1.0)


def _declare_index(op: OpMaker, counts: str) -> None:
    op.output("Index", _INDEX)
    op.output(counts, "How many detections each image has.").dispensable()


def _declare_lod(op: OpMaker) -> None:
    op.input("Lengths", "The LoD of BBoxes [boxes, classes, 4], for Scores [boxes, classes].").dispensable()
    op.output("OutLengths", "How many detections each image has: Out's LoD.").dispensable().intermediate()


def _greedy(boxes: Value, scores: Value, counts: Value | None, **attrs: Any) -> tuple[Value, ...]:
    require(scores.ndim != 2 or counts is not None, _NEEDS_LOD)
    is_upright = boxes.ndim != 3 or oarlock.likely(boxes.shape[2] == 4)
    spec = suppression.suppress_classes if is_upright else suppression.suppress_polygons
    return spec(boxes, scores, counts if scores.ndim == 2 else None, **attrs)


@oarlock.operator
def multiclass_nms(op: OpMaker) -> None:
    """Greedy suppression within each class; gives [[-1]] if nothing is kept."""
    _declare_greedy(op)
    _declare_lod(op)


@multiclass_nms.signature
def _(boxes: Value, scores: Value, lengths: Value | None, **attrs: Any) -> tuple[Value, ...]:
    out, _, counts = _greedy(boxes, scores, lengths, mark_empty=True, **attrs)
    return out, counts


multiclass_nms.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def multiclass_nms2(op: OpMaker) -> None:
    """Greedy suppression within each class, with the index of the detections."""
    _declare_greedy(op)
    op.output("Index", _INDEX)
    _declare_lod(op)


multiclass_nms2.signature(_greedy)
multiclass_nms2.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def multiclass_nms3(op: OpMaker) -> None:
    """Greedy suppression within each class, with the index and the number of the detections."""
    _declare_greedy(op)
    op.input("RoisNum", "Each image's share of BBoxes [boxes, classes, 4] and Scores [boxes, classes].").dispensable()
    _declare_index(op, "NmsRoisNum")


multiclass_nms3.signature(_greedy)
multiclass_nms3.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def matrix_nms(op: OpMaker) -> None:
    """Lowers the score of each box by its overlap with better ones of its class."""
    _declare(op)
    _declare_index(op, "RoisNum")
    op.attr("post_threshold", float, "Only boxes that still score higher are kept.").default(0.0)
    op.attr("use_gaussian", bool, "Lower scores by a Gaussian instead of linearly.").default(False)
    op.attr("gaussian_sigma", float, "The factor in the Gaussian's exponent.").default(2.0)


@matrix_nms.signature
def _(boxes: Value, scores: Value, *, use_gaussian: bool, gaussian_sigma: float, **attrs: Any) -> tuple[Value, ...]:
    return suppression.decay_classes(boxes, scores, sigma=gaussian_sigma if use_gaussian else None, **attrs)


matrix_nms.grad_maker(oarlock.empty_grad_maker)
