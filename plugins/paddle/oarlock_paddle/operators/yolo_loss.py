"""The loss that YOLOv3 is trained with."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.activations import sigmoid, softplus
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, minimum, where
from oarlock_ops.kernels.functions import abs_, log
from oarlock_ops.kernels.indexing import checked_indices, looked_up, put_along, require_indices, take_along
from oarlock_ops.kernels.logic import bitwise_or, equal
from oarlock_ops.kernels.reductions import arg_max, reduce_sum
from oarlock_ops.shapes import Shape, require_floats, require_rank, require_same_dtype, require_shape


class _Boxes(NamedTuple):
    """Centres and sizes, as shares of the image."""

    x: Value
    y: Value
    width: Value
    height: Value


def _overlap(a: _Boxes, b: _Boxes) -> Value:
    """Return the intersection over the union."""
    width, height = (
        maximum(minimum(p + m / 2, q + n / 2) - maximum(p - m / 2, q - n / 2), 0)
        for p, m, q, n in ((a.x, a.width, b.x, b.width), (a.y, a.height, b.y, b.height))
    )
    return width * height / (a.width * a.height + b.width * b.height - width * height)


def _cross_entropy(logit: Value, label: Value | float) -> Value:
    return softplus(logit, 40) - logit * label


@oarlock.operator
def yolov3_loss(op: OpMaker) -> None:
    """The errors of one YOLOv3 head in place, size, class and objectness, summed for each image."""
    op.input("X", "[batch, masked anchors * (5 + classes), side, side].")
    op.input("GTBox", "[batch, boxes, 4]: centre and size, as shares of the image. An empty box is padding.")
    op.input("GTLabel", "[batch, boxes]: their classes.")
    op.input("GTScore", "[batch, boxes]: their weights, by default 1.").dispensable()
    op.output("Loss", "[batch].")
    op.output("ObjectnessMask", "For each prediction: its box's weight, -1 if it is ignored, or 0.").intermediate()
    op.output("GTMatchMask", "For each box: its anchor's place in `anchor_mask`, or -1.").intermediate()
    anchors = op.attr("anchors", list[int], "The width and height of every head's anchors, in pixels.").default(())
    anchors.satisfies(lambda sizes: len(sizes) % 2 == 0, "pairs of numbers")
    op.attr("anchor_mask", list[int], "Which anchors this head has.").default(()).at_least(0)
    op.attr("class_num", int, "How many classes there are.").default(1).greater_than(0)
    op.attr("ignore_thresh", float, "A prediction that overlaps a box by more is not background.").default(0.7)
    op.attr("downsample_ratio", int, "The side of a cell, in pixels.").default(32).greater_than(0)
    op.attr("use_label_smooth", bool, "Move the classes' targets up to 1/40 inwards.").default(True)
    op.attr("scale_x_y", float, "How far a predicted centre can move, in cells.").default(1.0)
    boxes = {"GTBox": np.array([[[0.3, 0.6, 0.4, 0.5]]]), "GTLabel": np.zeros((1, 1), "int32")}
    op.example(X=(1, 6, 2, 2), **boxes, anchors=[20, 30], anchor_mask=[0])


@yolov3_loss.signature
def _(
    x: Value,
    boxes: Value,
    labels: Value,
    scores: Value | None,
    *,
    anchors: Shape,
    anchor_mask: Shape,
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    use_label_smooth: bool,
    scale_x_y: float,
) -> tuple[Value, Value, Value]:
    require_floats(x)
    require_rank(x, "X", 4)
    require_rank(boxes, "GTBox", 3)
    require_same_dtype(x, boxes, scores)
    require_indices(labels)
    total = len(anchors) // 2
    require(
        max(anchor_mask, default=total) < total,
        f"anchor_mask must name some of the {total} anchors, found {list(anchor_mask)}",
    )
    batch, side, count, heads, depth = x.shape[0], x.shape[2], boxes.shape[1], len(anchor_mask), 5 + class_num
    require_shape(x, "X", (batch, heads * depth, side, side))
    require_shape(boxes, "GTBox", (batch, count, 4))
    require_shape(labels, "GTLabel", (batch, count))
    scores = movement.full(labels.shape, 1, x.dtype) if scores is None else scores
    require_shape(scores, "GTScore", labels.shape)
    cells, grid = heads * side * side, oarlock.constant(side, x.dtype)
    sizes = [oarlock.constant(anchors[first::2], x.dtype) / (grid * downsample_ratio) for first in (0, 1)]
    x = movement.moved_axis(movement.reshape(x, shape=(batch, heads, depth, side, side)), 2, 4)
    truth = _Boxes(*movement.pieces(boxes, 2, [1] * 4))
    is_padding = bitwise_or(less(truth.width, 1e-6), less(truth.height, 1e-6))

    # Each box belongs to the anchor that is most like it, in the cell that holds its centre.
    zero = oarlock.constant(0, x.dtype)
    best = arg_max(_overlap(_Boxes(zero, zero, *sizes), truth._replace(x=zero, y=zero)), axis=2)
    places = [anchor_mask.index(anchor) if anchor in anchor_mask else -1 for anchor in range(total)]
    head = where(-1, looked_up(oarlock.constant(places, "int64"), best), is_padding)
    matched = less(-1, head)
    column, row = (
        checked_indices(as_dtype(where(centre * grid, 0, matched), "int64"), size=side) for centre in truth[:2]
    )
    cell = (maximum(head, 0) * side + row) * side + column
    rows = movement.reshape(x, shape=(batch, cells, depth))
    chosen = take_along(rows, movement.expanded(cell, (batch, count, depth)), axis=1)
    *found, _, logits = movement.pieces(chosen, 2, [1] * 5 + [class_num])

    errors = zero
    for axis, place in enumerate((column, row)):
        errors += _cross_entropy(found[axis], where(truth[axis] * grid - as_dtype(place, x.dtype), 0, matched))
        errors += abs_(found[2 + axis] - log(where(truth[2 + axis] / looked_up(sizes[axis], best), 1, matched)))
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    is_label = equal(movement.along(labels, 0, 3), movement.position_table(class_num, labels.dtype))
    by_class = reduce_sum(_cross_entropy(logits, where(zero + (1 - smoothing), smoothing, is_label)), axes=(2,))
    by_box = where((errors * (2 - truth.width * truth.height) + by_class) * movement.along(scores, 0, 3), 0, matched)

    predicted = _decoded(x, [looked_up(size, oarlock.constant(anchor_mask, "int32")) for size in sizes], scale_x_y)
    is_close = where(False, less(ignore_thresh, _overlap(predicted, truth)), is_padding)
    is_ignored = less(0 if ignore_thresh >= 0 else -1, reduce_sum(as_dtype(is_close, "int32"), axes=(1,)))
    # One more cell takes the boxes that belong to other heads.
    mask = movement.pad(
        movement.reshape(where(zero - 1, 0, is_ignored), shape=(batch, cells)), before=(0, 0), after=(0, 1)
    )
    mask = put_along(
        mask, movement.reshape(where(cell, cells, matched), shape=labels.shape), scores, axis=1, mode="assign"
    )
    mask = movement.narrowed(mask, 1, 0, cells)
    objectness = movement.reshape(movement.narrowed(rows, 2, 4, 1), shape=mask.shape)
    by_cell = where(
        softplus(-objectness, 40) * mask, where(softplus(objectness, 40), 0, less(-0.5, mask)), less(1e-5, mask)
    )

    by_boxes, by_cells = (movement.reshape(reduce_sum(part, axes=(1,)), shape=(batch,)) for part in (by_box, by_cell))
    head = movement.reshape(as_dtype(head, "int32"), shape=labels.shape)
    return by_boxes + by_cells, movement.reshape(mask, shape=x.shape[:4]), head


def _decoded(x: Value, sizes: list[Value], scale: float) -> _Boxes:
    """Return the boxes, as [batch, 1, cells], that [batch, anchors, side, side, 5 + classes] predicts."""
    batch, heads, side = x.shape[:3]
    steps, grid = movement.position_table(side, x.dtype), oarlock.constant(side, x.dtype)
    raw = movement.pieces(x, 4, [1] * 4)
    parts = [
        (movement.along(steps, 3 - axis, 5) + sigmoid(raw[axis]) * scale - (scale - 1) / 2) / grid for axis in (0, 1)
    ]
    parts += [exp(raw[2 + axis]) * movement.along(sizes[axis], 1, 5) for axis in (0, 1)]
    return _Boxes(*(movement.reshape(part, shape=(batch, 1, heads * side * side)) for part in parts))


yolov3_loss.derive_gradient(wrt="X")
