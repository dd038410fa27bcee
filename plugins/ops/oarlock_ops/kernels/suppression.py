"""Non-maximum suppression. A box is (left, top, right, bottom); unless `normalized`, its far edges count as inside.

The kernels that take scores return detections, as rows of (class, score, box); the index of each one's box; and how
many detections each image has.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.polygons import polygon_overlaps
from oarlock_ops.kernels.regions import PRECISE_FLOATS, check_counts, require_counts
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

# How many overlaps are held at a time.
_BLOCK = 2**16


class _Detection(NamedTuple):
    label: int
    score: float
    box: int


def _areas(boxes: Array, extra: int) -> Array:
    width, height = boxes[2] - boxes[0], boxes[3] - boxes[1]
    return np.where((width < 0) | (height < 0), 0, (width + extra) * (height + extra))


def _overlaps(a: Array, b: Array, normalized: bool) -> Array:
    """Return the intersection over union of boxes, whose coordinates are along the first axis."""
    if len(a) > 4:
        return polygon_overlaps(a, b)
    extra = 0 if normalized else 1
    width, height = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + extra
    shared, apart = width * height, ((b[:2] > a[2:]) | (b[2:] < a[:2])).any(0)
    return np.where(apart, 0, shared / (_areas(a, extra) + _areas(b, extra) - shared))


def greedy_survivors(boxes: Array, threshold: float, eta: float, normalized: bool) -> Iterator[int]:
    """Yield the position of each box that overlaps no earlier one of them by more than the threshold.

    Each shrinks a threshold above 0.5 by the factor `eta`.
    """
    waiting: Array = np.arange(len(boxes))
    number = boxes.dtype.type
    corners, worst, most = boxes.T, np.full(len(boxes), -np.inf, number), number(threshold)
    while waiting.size:
        yield waiting[0]
        if eta < 1 and most > 0.5:
            most *= number(eta)
        worst = np.maximum(worst[1:], _overlaps(corners[:, 1:], corners[:, :1], normalized))
        stay = worst <= most
        waiting, corners, worst = waiting[1:][stay], corners[:, 1:][:, stay], worst[stay]


def _limit(top_k: int) -> int | None:
    return top_k if top_k >= 0 else None


def _infer_detections(boxes: Value, scores: Value, counts: Value | None = None, width: int = 4) -> list[TensorType]:
    require_same_dtype(boxes, scores)
    require_rank(boxes, "BBoxes", 3)
    require(boxes.shape[2] == width, f"BBoxes must have {width} numbers per box, found {boxes}")
    if counts is None:
        require_rank(scores, "Scores", 3)
        require_shape(boxes, f"for Scores {scores}, BBoxes", (scores.shape[0], scores.shape[2], width))
    else:
        require_shape(scores, f"for BBoxes {boxes}, Scores", boxes.shape[:2])
        require_counts(counts)
    images = scores.shape[0] if counts is None else counts.size
    return [TensorType((-1, width + 2), boxes.dtype), TensorType((-1, 1), "int32"), TensorType((images,), "int32")]


def _outputs(boxes: Array, images: Sequence[Sequence[_Detection]]) -> tuple[Array, Array, Array]:
    rows = np.array([detection for image in images for detection in image], np.float64).reshape(-1, 3)
    index = rows[:, 2].astype(np.int32)
    out = np.concatenate([rows[:, :2].astype(boxes.dtype), boxes.reshape(-1, boxes.shape[2])[index]], axis=1)
    return out, index[:, None], np.array([len(image) for image in images], np.int32)


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def suppress(boxes: Value, *, threshold: float) -> TensorType:
    """The positions of the boxes that overlap no earlier kept box by more than the threshold."""
    require_rank(boxes, "Boxes", 2)
    require_shape(boxes, "Boxes", (boxes.shape[0], 4))
    return TensorType((-1,), "int64")


@suppress.reference
def _(boxes: Array, *, threshold: float) -> Array:
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    kept = []
    waiting: Array = np.arange(len(boxes))
    while waiting.size:
        first, waiting = waiting[0], waiting[1:]
        kept.append(first)
        box, others = boxes[first], boxes[waiting]
        width, height = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0).T
        shared = width * height
        waiting = waiting[~(shared / (areas[first] + areas[waiting] - shared) > threshold)]
    return np.array(kept, np.int64)


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def suppress_classes(
    boxes: Value,
    scores: Value,
    counts: Value | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
    mark_empty: bool = False,
) -> list[TensorType]:
    """Greedy suppression within each class. With `mark_empty`, no detections at all are one, [[-1]].

    Boxes are [images, boxes, 4] and scores [images, classes, boxes]; an image's detections are ordered by class, then
    score. With the `counts` of each image's boxes, they are [boxes, classes, 4] and [boxes, classes], and the order is
    by class, then box.
    """
    return _marked(_infer_detections(boxes, scores, counts), mark_empty)


def _marked(kinds: list[TensorType], mark_empty: bool) -> list[TensorType]:
    return [TensorType((-1, -1), kinds[0].dtype), kinds[1], TensorType((-1,), "int32")] if mark_empty else kinds


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def suppress_polygons(
    boxes: Value, scores: Value, counts: Value | None, *, mark_empty: bool = False, **args: Any
) -> list[TensorType]:
    """`suppress_classes` for boxes that are the corners of polygons, (x, y, x, y, ...). `normalized` has no effect."""
    require_rank(boxes, "BBoxes", 3)
    width = boxes.shape[2]
    fits = (width % 8 == 0) & (width > 0) & (width <= 32)
    require(fits, f"BBoxes must have 4 numbers per box, or 8, 16, 24 or 32 for a polygon, found {boxes}")
    return _marked(_infer_detections(boxes, scores, counts, width), mark_empty)


@suppress_polygons.reference
@suppress_classes.reference
def _(
    boxes: Array,
    scores: Array,
    counts: Array | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
    mark_empty: bool,
) -> tuple[Array, Array, Array]:
    all_boxes, number = boxes.reshape(-1, boxes.shape[2]), boxes.dtype.type

    def survivors(label: int, line: Array, positions: Array) -> Iterator[_Detection]:
        """Yield the boxes that a class keeps, best first."""
        waiting = np.flatnonzero(line > score_threshold)
        waiting = waiting[np.argsort(-line[waiting], kind="stable")[: _limit(nms_top_k)]]
        for kept in greedy_survivors(all_boxes[positions[waiting]], nms_threshold, nms_eta, normalized):
            yield _Detection(label, line[waiting[kept]], positions[waiting[kept]])

    def detect(lines: Array, positions: Array) -> list[_Detection]:
        labels = np.flatnonzero((lines > score_threshold).any(1)).tolist() if lines.size else ()
        classes = [survivors(label, lines[label], positions[label]) for label in labels if label != background_label]
        # The classes advance together, so that no work is done past the last detection that is kept.
        best = islice(heapq.merge(*classes, key=lambda found: -found.score), _limit(keep_top_k))
        return sorted(best, key=lambda found: (found.label, 0 if counts is None else found.box))

    positions = np.arange(len(all_boxes)).reshape(boxes.shape[:2])
    if counts is None:
        images = [
            detect(lines, np.broadcast_to(row, lines.shape)) for lines, row in zip(scores, positions, strict=True)
        ]
    else:
        images = [detect(scores[part].T, positions[part].T) for part in check_counts(counts, len(boxes))]
    out, index, found = _outputs(boxes, images)
    if mark_empty and not out.size:
        return np.full((1, 1), -1, number), index, np.ones(1, np.int32)
    return out, index, found


class _Ranked(float):
    """A score that remembers where it stood, and is compared as a number alone."""

    position: int


def _heap_order(scores: Array, top_k: int) -> Array:
    """Return the positions of the best scores, best first, with ties as a heap sort leaves them, which Paddle uses."""
    order = np.argsort(-scores, kind="stable")
    count = len(order[: _limit(top_k)])
    if count == 0 or np.diff(scores[order[: count + 1]]).all():
        return order[:count]
    ranked = [_Ranked(score) for score in scores.tolist()]
    for position, item in enumerate(ranked):
        item.position = position
    heap = ranked[:count]
    heapq.heapify(heap)
    for item in ranked[count:]:
        heapq.heappushpop(heap, item)
    return np.array([heapq.heappop(heap).position for _ in range(count)][::-1])


def _decays(boxes: Array, sigma: float | None, normalized: bool) -> Array:
    """Return by how much each box's score shrinks for overlapping the boxes before it."""
    corners, count = np.ascontiguousarray(boxes.T), len(boxes)
    worst, decays = np.zeros(count, boxes.dtype), np.ones(count, boxes.dtype)
    height = max(1, _BLOCK // max(count, 1))
    for start in range(0, count, height):
        stop = min(start + height, count)
        earlier = np.arange(stop) < np.arange(start, stop)[:, None]
        overlaps = _overlaps(corners[:, start:stop, None], corners[:, None, :stop], normalized)
        worst[start:stop] = np.fmax.reduce(overlaps, 1, where=earlier, initial=0)
        own = worst[:stop]
        factors = (1 - overlaps) / (1 - own) if sigma is None else np.exp((own * own - overlaps * overlaps) * sigma)
        decays[start:stop] = np.fmin.reduce(factors, 1, where=earlier, initial=1)
    return decays


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def decay_classes(
    boxes: Value,
    scores: Value,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    sigma: float | None,
    background_label: int,
    normalized: bool,
) -> list[TensorType]:
    """Matrix NMS: overlap lowers a score, linearly or by a Gaussian of `sigma`. Detections are ordered by score.

    Boxes are [images, boxes, 4] and scores [images, classes, boxes].
    """
    return _infer_detections(boxes, scores)


@decay_classes.reference
def _(
    boxes: Array,
    scores: Array,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    sigma: float | None,
    background_label: int,
    normalized: bool,
) -> tuple[Array, Array, Array]:
    images = []
    for image, lines in enumerate(scores):
        found = [np.empty((0, 3))]
        for label in np.flatnonzero((lines > score_threshold).any(1)) if lines.size else ():
            if label != background_label:
                chosen = np.flatnonzero(lines[label] > score_threshold)
                chosen = chosen[_heap_order(lines[label, chosen], nms_top_k)]
                decayed = lines[label, chosen] * _decays(boxes[image, chosen], sigma, normalized)
                rows = np.column_stack([np.full(len(chosen), label), decayed, image * boxes.shape[1] + chosen])
                found.append(rows[decayed > post_threshold])
        rows = np.concatenate(found)
        images.append([_Detection(*row) for row in rows[_heap_order(rows[:, 1], keep_top_k)].tolist()])
    return _outputs(boxes, images)


_BOXES = np.array([[0, 0, 4, 4], [1, 0, 4, 4], [3, 3, 8, 7], [3, 2, 8, 8], [0, 5, 2, 7]], float)
_OPTIONS: dict[str, Any] = {"score_threshold": 0, "nms_top_k": 4, "keep_top_k": 5, "background_label": 0}
suppress.sample(_BOXES, threshold=0.5)
suppress_classes.sample(_BOXES[None], (1, 3, 5), None, nms_threshold=0.6, normalized=True, nms_eta=0.9, **_OPTIONS)
_POLYGONS = _BOXES[None][..., [0, 1, 2, 1, 2, 3, 0, 3]]
suppress_polygons.sample(_POLYGONS, (1, 3, 5), None, nms_threshold=0.6, normalized=True, nms_eta=1.0, **_OPTIONS)
decay_classes.sample(_BOXES[None], (1, 3, 5), post_threshold=0.1, sigma=2.0, normalized=False, **_OPTIONS)
