"""Making and decoding the boxes of detectors. A box is (left, top, right, bottom)."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import oarlock
from oarlock import Array, OpMaker, TensorType, Value, require
from oarlock_ops.kernels import activations, functions, movement
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, where
from oarlock_ops.shapes import require_floats, require_rank, require_same_dtype, require_shape

_MAX_PRIOR_SIZES = 256


def _cells(height: int, width: int) -> Array:
    return np.indices((height, width))[::-1].reshape(2, height * width)


@oarlock.operator
def yolo_box(op: OpMaker) -> None:
    """Decodes the boxes and class scores of a YOLO head."""
    op.input(
        "X", "[images, anchors * (5 + class_num), height, width]; with `iou_aware`, an IoU per anchor comes first."
    )
    op.input("ImgSize", "The height and width of each image, [images, 2].")
    op.output("Boxes", "[images, anchors * height * width, 4].")
    op.output("Scores", "[images, anchors * height * width, class_num].")
    op.attr("anchors", list[int], "The width and height of each anchor.").default(())
    op.attr("class_num", int, "The number of classes.").default(1).greater_than(0)
    op.attr("conf_thresh", float, "A box of lower confidence gives zeros.").default(0.01)
    op.attr("downsample_ratio", int, "The network's input pixels per cell.").default(32)
    op.attr("clip_bbox", bool, "Keep the boxes inside the image.").default(True)
    op.attr("scale_x_y", float, "How many cells wide the range of a centre is.").default(1.0)
    op.attr("iou_aware", bool, "Blend a predicted IoU into the confidence.").default(False)
    op.attr("iou_aware_factor", float, "The IoU's exponent in that blend.").default(0.5)
    sizes = np.array([[64, 80]], "int32")
    op.example(X=(1, 14, 2, 3), ImgSize=sizes, anchors=[10, 13, 33, 23], iou_aware=True)


@yolo_box.signature
def _(
    x: Value,
    img_size: Value,
    *,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool,
    scale_x_y: float,
    iou_aware: bool,
    iou_aware_factor: float,
) -> tuple[Value, Value]:
    require_rank(x, "X", 4)
    require_floats(x)
    require(anchors and len(anchors) % 2 == 0, f"anchors must be pairs, found {len(anchors)} numbers")
    (images, _, height, width), count, fields = x.shape, len(anchors) // 2, 5 + class_num
    require_shape(x, f"for {count} anchors, X", (images, count * (fields + iou_aware), height, width))
    require_shape(img_size, "ImgSize", (images, 2))
    require(img_size.dtype in ("int32", "int64"), f"ImgSize must be int32 or int64, found {img_size}")
    cells = height * width
    heads = movement.narrowed(x, 1, count, count * fields) if iou_aware else x
    heads = movement.reshape(heads, shape=(images, count, fields, cells))

    confidence = activations.sigmoid(movement.narrowed(heads, 2, 4, 1))
    if iou_aware:
        require(0 <= iou_aware_factor <= 1, f"iou_aware_factor must be from 0 to 1, found {iou_aware_factor}")
        iou = activations.sigmoid(movement.reshape(movement.narrowed(x, 1, 0, count), shape=confidence.shape))
        confidence = functions.power(confidence, 1 - iou_aware_factor) * functions.power(iou, iou_aware_factor)
    scores = confidence * activations.sigmoid(movement.narrowed(heads, 2, 5, class_num))

    # Along axis 2, each of these holds x and then y.
    image = movement.narrowed(as_dtype(img_size, x.dtype), 1, 1, 2, step=-1)
    image, grid = movement.reshape(image, shape=(images, 1, 2, 1)), oarlock.constant(((width,), (height,)), x.dtype)
    cell = oarlock.table(_cells, TensorType((2, cells), x.dtype), height, width)
    anchor = oarlock.constant(np.reshape(anchors, (1, count, 2, 1)), x.dtype)
    offset = activations.sigmoid(movement.narrowed(heads, 2, 0, 2)) * scale_x_y - (scale_x_y - 1) / 2
    centre = (offset + cell) * image / grid
    half = exp(movement.narrowed(heads, 2, 2, 2)) * anchor * image / (grid * (2 * downsample_ratio))
    low, high = centre - half, centre + half
    if clip_bbox:
        edge = image - 1
        low, high = where(low, 0, less(0, low)), where(high, edge, less(high, edge))

    doubtful = less(confidence, conf_thresh)

    def rows(part: Value, columns: int) -> Value:
        shown = movement.moved_axis(where(0, part, doubtful), 2, 3)
        return movement.reshape(shown, shape=(images, count * cells, columns))

    return rows(movement.concat(low, high, axis=2), 4), rows(scores, class_num)


yolo_box.derive_gradient(wrt="X")


@oarlock.operator
def prior_box(op: OpMaker) -> None:
    """SSD's prior boxes for each cell of a feature map, as fractions of the image."""
    op.input("Input", "The feature map, [images, channels, height, width]; only its size counts.")
    op.input("Image", "The image, likewise.")
    op.output("Boxes", "[height, width, priors, 4].")
    op.output("Variances", "`variances`, repeated for each box.")
    op.attr("min_sizes", list[float], "The side of each square box, in pixels.")
    op.attr("max_sizes", list[float], "If given, each adds a square between it and its minimum.").default(())
    op.attr("aspect_ratios", list[float], "Ratios of width to height, besides 1.").default(())
    op.attr("variances", list[float], "Four numbers.").default(())
    op.attr("flip", bool, "Also use the inverse of each ratio.").default(True)
    op.attr("clip", bool, "Keep the boxes inside the image.").default(True)
    op.attr("step_w", float, "Pixels per cell across; if either step is 0, the sizes decide.").default(0.0)
    op.attr("step_h", float, "Pixels per cell down.").default(0.0)
    op.attr("offset", float, "Where in its cell a box is centred.").default(0.5)
    op.attr("min_max_aspect_ratios_order", bool, "Put the larger square second instead of last.").default(False)
    op.example(Input=(1, 1, 2, 3), Image=(1, 3, 8, 12), min_sizes=[3.0], aspect_ratios=[2.0], variances=[0.1] * 4)


def _prior_sides(
    min_sizes: Sequence[float], max_sizes: Sequence[float], ratios: Sequence[float], flip: bool, squares_first: bool
) -> Array:
    """Return the width and height of each prior."""
    for name, numbers in {"min_sizes": min_sizes, "max_sizes": max_sizes, "aspect_ratios": ratios}.items():
        require(len(numbers) <= _MAX_PRIOR_SIZES, f"{name} has more numbers than the limit of {_MAX_PRIOR_SIZES}")
        require(all(0 < number < math.inf for number in numbers), f"{name} must be positive, found {list(numbers)}")
    require(min_sizes, "min_sizes must not be empty")
    require(len(max_sizes) in (0, len(min_sizes)), f"max_sizes must pair with min_sizes, found {list(max_sizes)}")
    distinct = [1.0]
    for ratio in ratios:
        if all(abs(ratio - known) >= 1e-6 for known in distinct):
            distinct += [ratio, float(np.float32(1 / ratio))] if flip else [ratio]
    sides = []
    for index, size in enumerate(min_sizes):
        square, *oblongs = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for ratio in distinct]
        larger = [(math.sqrt(size * max_sizes[index]),) * 2] if max_sizes else []
        sides += [square, *larger, *oblongs] if squares_first else [square, *oblongs, *larger]
    return np.array(sides)


def _centres(axis: int, cells: int, pixels: int, step: float | None, offset: float) -> Array:
    """Return each cell's centre along x (0) or y (1), in both of a box's coordinates for that axis: [cells, 1, 4]."""
    centres = np.zeros((cells, 1, 4))
    centres[:, :, axis::2] = (np.arange(cells)[:, None, None] + offset) * (step or pixels / max(cells, 1))
    return centres


@prior_box.signature
def _(
    x: Value,
    image: Value,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    flip: bool,
    clip: bool,
    step_w: float,
    step_h: float,
    offset: float,
    min_max_aspect_ratios_order: bool,
) -> tuple[Value, Value]:
    require_rank(x, "Input", 4)
    require_rank(image, "Image", 4)
    require_floats(x, "Input")
    require(len(variances) == 4, f"variances must be 4 numbers, found {len(variances)}")
    halves = _prior_sides(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order) / 2
    cells, pixels = x.shape[:1:-1], image.shape[:1:-1]
    across, down = (
        oarlock.table(_centres, TensorType((cells[axis], 1, 4), x.dtype), axis, cells[axis], pixels[axis], step, offset)
        for axis, step in enumerate((step_w, step_h) if step_w and step_h else (0.0, 0.0))
    )
    corners = (
        movement.reshape(down, shape=(cells[1], 1, 1, 4))
        + across
        + oarlock.constant(np.hstack([-halves, halves]), x.dtype)
    )
    boxes = corners / oarlock.constant(pixels * 2, x.dtype)
    return activations.clip(boxes, low=0, high=1) if clip else boxes, movement.full(boxes.shape, variances, x.dtype)


prior_box.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def box_coder(op: OpMaker) -> None:
    """Encodes boxes as offsets from prior boxes, or decodes such offsets."""
    op.input("PriorBox", "[priors, 4].")
    op.input("PriorBoxVar", "The unit of each prior's offsets, [priors, 4].").dispensable()
    op.input("TargetBox", "Boxes to encode, [boxes, 4], or offsets to decode, [rows, columns, 4].")
    op.output("OutputBox", "Offsets, [boxes, priors, 4], or boxes, [rows, columns, 4].")
    code_type = op.attr("code_type", str, "Which way to convert.").default("encode_center_size")
    code_type.one_of("encode_center_size", "decode_center_size")
    op.attr("box_normalized", bool, "If not, coordinates are pixels, and the far edges count as inside.").default(True)
    op.attr("axis", int, "In decoding, there is a prior for each column (0) or row (1).").default(0).one_of(0, 1)
    op.attr("variance", list[float], "The unit of all priors' offsets: four numbers, or none.").default(())
    priors = np.array([[0, 1, 4, 3], [2, 2, 3, 7.0]])
    op.example(PriorBox=priors, TargetBox=priors[::-1], variance=[0.1, 0.1, 0.2, 0.2])
    op.example(PriorBox=priors, PriorBoxVar=(2, 4), TargetBox=(3, 2, 4), code_type="decode_center_size")


def _pairs(boxes: Value) -> tuple[Value, Value]:
    return movement.narrowed(boxes, 2, 0, 2), movement.narrowed(boxes, 2, 2, 2)


@box_coder.signature
def _(
    prior: Value,
    prior_var: Value | None,
    target: Value,
    *,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: Sequence[float],
) -> Value:
    encoding, extra = code_type == "encode_center_size", 0 if box_normalized else 1
    require_same_dtype(prior, prior_var, target)
    require_floats(prior, "PriorBox")
    require_rank(prior, "PriorBox", 2)
    require_shape(prior, "PriorBox", (prior.shape[0], 4))
    require_rank(target, f"for {code_type}, TargetBox", 2 if encoding else 3)
    require_shape(target, "TargetBox", (*target.shape[:-1], 4))
    require(len(variance) in (0, 4), f"variance must be 4 numbers or none, found {len(variance)}")
    prior_axis = 1 if encoding else 1 - axis
    shape = (1, *prior.shape) if prior_axis == 1 else (prior.shape[0], 1, 4)
    unit = oarlock.constant(variance, prior.dtype) if variance else None
    if prior_var is not None:
        require(not variance, "give either PriorBoxVar or variance, not both")
        require_shape(prior_var, "PriorBoxVar", prior.shape)
        unit = movement.reshape(prior_var, shape=shape)
    low, high = _pairs(movement.reshape(prior, shape=shape))
    sides = high - low + extra
    centre = low + sides * 0.5

    if encoding:
        low, high = _pairs(movement.reshape(target, shape=(target.shape[0], 1, 4)))
        shift, growth = (
            ((low + high) * 0.5 - centre) / sides,
            functions.log(functions.abs_((high - low + extra) / sides)),
        )
        offsets = movement.concat(shift, growth, axis=2)
        return offsets if unit is None else offsets / unit
    message = f"for axis {axis}, TargetBox {target} must have one entry along axis {prior_axis} for each of {prior}"
    require(target.shape[prior_axis] == prior.shape[0], message)
    shift, growth = _pairs(target if unit is None else target * unit)
    centre, half = shift * sides + centre, exp(growth) * sides * 0.5
    return movement.concat(centre - half, centre + half - extra, axis=2)


box_coder.derive_gradient()
