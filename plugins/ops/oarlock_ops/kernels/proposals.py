"""The regions that a two-stage detector proposes, and how they are shared among the levels of a feature pyramid.

A box is (left, top, right, bottom); with `pixel_offset`, its far edges count as inside. The boxes of a batch come image
by image, with the `counts` of each image's.
"""

from __future__ import annotations

import math
from itertools import islice

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.regions import PRECISE_FLOATS, check_counts, require_counts
from oarlock_ops.kernels.suppression import greedy_survivors
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

#: The most levels of a pyramid.
MAX_LEVELS = 64
_MOST_GROWTH = math.log(1000 / 16)


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def propose(
    scores: Value,
    deltas: Value,
    images: Value,
    anchors: Value,
    variances: Value,
    *,
    candidates: int,
    limit: int,
    threshold: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> list[TensorType]:
    """Moves each image's best anchors, clips them, drops the small ones and suppresses those that overlap.

    `scores` is [images, anchors], `deltas` [images, anchors, 4], and the anchors and variances [anchors, 4]. A row of
    `images` is a height and a width, and may go on with a scale, by which sides are divided to meet `min_size`.
    `candidates` bounds the boxes before suppression and `limit` after it, if positive. A `threshold` that is not
    positive turns off both suppression and `limit`. An image that has no box left gets one of zeros.

    Returns the boxes, their scores as a column, and the counts.
    """
    require_same_dtype(scores, deltas, images, anchors, variances)
    require_rank(scores, "Scores", 2)
    require_rank(images, "the images' sizes", 2)
    require_shape(deltas, "BboxDeltas", (*scores.shape, 4))
    require_shape(anchors, "Anchors", deltas.shape[1:])
    require_shape(variances, "Variances", deltas.shape[1:])
    fits = (images.shape[0] == scores.shape[0]) & (images.shape[1] >= 2)
    require(fits, f"expected a height and a width for each of {scores.shape[0]} images, found {images}")
    return [TensorType((-1, 4), scores.dtype), TensorType((-1, 1), scores.dtype), TensorType(scores.shape[:1], "int32")]


def _moved(anchors: Array, deltas: Array, extra: int) -> Array:
    sides = anchors[:, 2:] - anchors[:, :2] + extra
    centres = deltas[:, :2] * sides + (anchors[:, :2] + sides / 2)
    halves = np.exp(np.minimum(deltas[:, 2:], _MOST_GROWTH)) * sides / 2
    return np.concatenate([centres - halves, centres + halves - extra], 1)


def _is_large(boxes: Array, image: Array, min_size: float, extra: int) -> Array:
    spans = boxes[:, 2:] - boxes[:, :2]
    fits = (spans / image[2] if len(image) > 2 else spans) + extra >= max(min_size, 1)
    if extra:
        fits &= boxes[:, :2] + (spans + 1) / 2 <= image[1::-1]
    return np.asarray(fits.all(1))


@propose.reference
def _(
    scores: Array,
    deltas: Array,
    images: Array,
    anchors: Array,
    variances: Array,
    *,
    candidates: int,
    limit: int,
    threshold: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> tuple[Array, Array, Array]:
    found, extra = [], int(pixel_offset)
    for line, moves, image in zip(scores, deltas, images, strict=True):
        best = np.argsort(-line, kind="stable")[: candidates if candidates > 0 else None]
        boxes = _moved(anchors[best], variances[best] * moves[best], extra)
        boxes = np.maximum(np.minimum(boxes, np.tile(image[1::-1], 2) - extra), 0)
        rows = np.column_stack([boxes, line[best]])[_is_large(boxes, image, min_size, extra)]
        if threshold > 0:
            rows = rows[np.argsort(rows[:, 4], kind="stable")[::-1]]  # of equal scores, the last goes first
            kept = greedy_survivors(rows[:, :4], threshold, eta, not pixel_offset)
            rows = rows[list(islice(kept, limit if limit > 0 else None))]
        found.append(rows if len(rows) else np.zeros((1, 5), scores.dtype))
    rows = np.concatenate([np.empty((0, 5), scores.dtype), *found])
    return rows[:, :4].copy(), rows[:, 4:].copy(), np.array(list(map(len, found)), np.int32)


def _require_boxes(boxes: Value, counts: Value) -> None:
    require_rank(boxes, "the regions", 2)
    require_shape(boxes, "the regions", (boxes.shape[0], 4))
    require_counts(counts)


def _images_of(counts: Array, total: int) -> Array:
    check_counts(counts, total)
    return np.repeat(np.arange(counts.size), counts.ravel())


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def split_by_size(
    boxes: Value, counts: Value, *, levels: int, base_level: int, base_side: int, pixel_offset: bool
) -> list[TensorType]:
    """Gives each box to the level floor(log2(sqrt(area) / base_side + 1e-6) + base_level), or the nearest that exists.

    Returns the boxes of each level, then the counts of each, then a column with each box's position among all those.
    """
    _require_boxes(boxes, counts)
    require(0 < levels <= MAX_LEVELS, f"there must be from 1 to {MAX_LEVELS} levels, found {levels}")
    shares = [TensorType((-1, 4), boxes.dtype)] * levels + [TensorType((counts.size,), "int32")] * levels
    return [*shares, TensorType((boxes.shape[0], 1), "int32")]


@split_by_size.reference
def _(boxes: Array, counts: Array, *, levels: int, base_level: int, base_side: int, pixel_offset: bool) -> list[Array]:
    images, spans, number = _images_of(counts, len(boxes)), boxes[:, 2:] - boxes[:, :2], boxes.dtype.type
    sides = np.sqrt(np.where((spans < 0).any(1), 0, (spans + int(pixel_offset)).prod(1)))
    wanted = np.floor(np.log2(sides / number(base_side) + number(1e-6)) + number(base_level))
    chosen = np.where(np.isfinite(wanted), wanted, 0).clip(0, levels - 1)
    return [
        *(boxes[chosen == level] for level in range(levels)),
        *(np.bincount(images[chosen == level], minlength=counts.size).astype(np.int32) for level in range(levels)),
        chosen.argsort(kind="stable").argsort().astype(np.int32)[:, None],
    ]


@kernel_spec(PRECISE_FLOATS, data_dependent=True)
def best_of_levels(*tensors: Value, limit: int) -> list[TensorType]:
    """The best boxes of the whole batch, by image and then by score, and their counts.

    The tensors are the boxes, the scores and the counts of one level after another.
    """
    require(limit >= 0 and len(tensors) % 3 == 0, f"cannot keep {limit} boxes of {len(tensors)} tensors")
    for boxes, scores, counts in zip(tensors[0::3], tensors[1::3], tensors[2::3], strict=True):
        require_same_dtype(tensors[0], boxes, scores)
        _require_boxes(boxes, counts)
        require(scores.size == boxes.shape[0], f"expected a score for each region of {boxes}, found {scores}")
        require(counts.size == tensors[2].size, f"the levels count different images: {tensors[2]} and {counts}")
    return [TensorType((-1, 4), tensors[0].dtype), TensorType((tensors[2].size,), "int32")]


@best_of_levels.reference
def _(*tensors: Array, limit: int) -> tuple[Array, Array]:
    images = np.concatenate(list(map(_images_of, tensors[2::3], map(len, tensors[0::3]))))
    best = np.argsort(-np.concatenate(tensors[1::3], None), kind="stable")[:limit]
    best = best[images[best].argsort(kind="stable")]
    return np.concatenate(tensors[0::3])[best], np.bincount(images[best], minlength=tensors[2].size).astype(np.int32)


_BOXES, _COUNTS = np.array([[0, 0, 4, 4], [1, 0, 4, 4], [3, 3, 18, 17]], float), np.array([1, 2], "int32")
propose.sample(
    *((1, 3), (1, 3, 4), np.array([[20.0, 16.0]]), _BOXES, np.full((3, 4), 0.1)),
    **{"candidates": 3, "limit": 2, "threshold": 0.5, "min_size": 1.0, "eta": 1.0, "pixel_offset": True},
)
split_by_size.sample(_BOXES, _COUNTS, levels=2, base_level=1, base_side=8, pixel_offset=True)
best_of_levels.sample(_BOXES, (3, 1), _COUNTS, _BOXES + 1, (3, 1), _COUNTS, limit=4)
