"""Ops that read an image at positions between its pixels, which a tensor gives."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import Array, OpMaker, TensorType, Value, require
from oarlock_ops.kernels import convolution, movement
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, minimum, where
from oarlock_ops.kernels.functions import abs_, floor
from oarlock_ops.kernels.logic import bitwise_or, less_equal
from oarlock_ops.kernels.sampling import read_linearly, read_taps
from oarlock_ops.kernels.windows import span
from oarlock_ops.shapes import Shape, replaced, require_floats, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.common import of_length
from oarlock_paddle.operators.convolution import tap_positions
from oarlock_paddle.operators.releases import V3_2, declare_version
from oarlock_paddle.operators.windows import Padding, declare_steps, output_size


def _in_pixels(coordinate: Value, length: int, padding_mode: str, align_corners: bool) -> Value:
    """Return where a coordinate lies that is -1 and 1 at the image's ends."""
    extent, margin = (length - 1, 0) if align_corners else (length, 0.5)
    position = (coordinate + 1) * oarlock.constant(extent / 2, coordinate.dtype) - margin
    if padding_mode == "zeros":
        return position
    if padding_mode == "reflection":
        period, distance = oarlock.constant(oarlock.derive(max, 2 * extent, 1), position.dtype), abs_(position + margin)
        distance = distance - floor(distance / period) * period
        position = minimum(distance, period - distance) - margin
    return minimum(maximum(position, 0), oarlock.constant(length - 1, position.dtype))


def _nearest(position: Value, length: int, rank: int, to_even: bool) -> Value:
    """Round positions. Unless `to_even`, halves go away from zero."""
    if rank == 3 and not to_even:  # here Paddle 2 looks for the image's ends before it rounds
        last = oarlock.constant(length - 1, position.dtype)
        position = where(-1, position, bitwise_or(less(position, 0), less(last, position)))
    base = floor(position)
    half_goes_up = less(floor(base / 2) * 2, base) if to_even else less(0, position)
    up = where(less_equal(0.5, position - base), less(0.5, position - base), half_goes_up)
    return where(base + 1, base, up)


@oarlock.operator
def grid_sampler(op: OpMaker) -> None:
    """Reads images at the points of a grid."""
    op.input("X", "A batch of images of two or three dimensions, with the channels first.")
    op.input("Grid", "[batch, *size, 2 or 3]: (x, y) or (x, y, z), each -1 and 1 at the image's ends.")
    op.output("Output", "[batch, channels, *size].")
    op.attr("mode", str, "How to interpolate.").default("bilinear").one_of("bilinear", "nearest")
    padding = op.attr("padding_mode", str, "What lies around the image.")
    padding.default("zeros").one_of("zeros", "border", "reflection")
    op.attr("align_corners", bool, "The ends are the centres of the outer pixels, not their edges.").default(True)
    declare_version(op, "From 3.2, the even one is taken of two pixels that are equally near.")
    points = np.sin(np.arange(1.0, 25)).reshape(1, 3, 4, 2) * 1.5
    op.example(X=(1, 2, 4, 5), Grid=points)
    op.example(X=(1, 2, 4, 5), Grid=points, mode="nearest", padding_mode="reflection")


@grid_sampler.signature
def _(x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: bool, op_version: int) -> Value:
    require_rank(x, "X", 4, 5)
    require_rank(grid, "Grid", x.ndim)
    require_same_dtype(x, grid)
    (batch, channels, *image), size = x.shape, grid.shape[1:-1]
    require_shape(grid, "Grid", (batch, *size, len(image)))
    positions = []
    for axis, length in enumerate(image):
        coordinate = movement.narrowed(grid, grid.ndim - 1, len(image) - 1 - axis, 1)
        coordinate = movement.reshape(coordinate, shape=(batch, 1, math.prod(size)))
        position = _in_pixels(coordinate, length, padding_mode, align_corners)
        positions.append(_nearest(position, length, len(image), op_version >= V3_2) if mode == "nearest" else position)
    found = read_taps(x, [[(at, None)] for at in positions]) if mode == "nearest" else read_linearly(x, positions)
    return movement.reshape(found, shape=(batch, channels, *size))


grid_sampler.derive_gradient()


def _centres(count: int, align_corners: bool) -> Array:
    """Return the coordinates of the pixels along an axis."""
    if align_corners and count == 1:
        return np.full(1, np.nan)  # Paddle divides by `count - 1`
    end = 1 if align_corners else 1 - 1 / max(count, 1)
    return np.linspace(-end, end, count)


@oarlock.operator
def affine_grid(op: OpMaker) -> None:
    """The grid, for `grid_sampler`, of an affine map."""
    op.input("Theta", "[batch, 2, 3] or [batch, 3, 4].")
    op.input("OutputShape", "Overrides `output_shape`.").dispensable()
    op.output("Output", "[batch, *size, 2 or 3].")
    op.attr("output_shape", list[int], "[batch, channels, *size].").default(())
    op.attr("align_corners", bool, "-1 and 1 are the centres of the outer pixels, not their edges.").default(True)
    op.example(Theta=(2, 2, 3), output_shape=[2, 1, 3, 4])


@affine_grid.signature
def _(theta: Value, shape_tensor: Value | None, *, output_shape: Shape, align_corners: bool) -> Value:
    require_floats(theta, "Theta")
    require_rank(theta, "Theta", 3)
    shape = oarlock.int_array(shape_tensor, output_shape)
    require(len(shape) in (4, 5), f"output_shape must be 4 or 5 numbers, found {list(shape)}")
    batch, size, rank = theta.shape[0], shape[2:], len(shape) - 2
    require_shape(theta, "Theta", (batch, rank, rank + 1))
    theta = movement.reshape(theta, shape=(batch, *[1] * rank, rank, rank + 1))
    *factors, result = (
        movement.reshape(movement.narrowed(theta, rank + 2, column, 1), shape=theta.shape[:-1])
        for column in range(rank + 1)
    )
    for axis, (count, factor) in enumerate(zip(size, reversed(factors), strict=True), 1):
        centres = oarlock.table(_centres, TensorType((count,), theta.dtype), count, align_corners)
        result = result + factor * movement.along(centres, axis, rank + 2)
    return result


affine_grid.derive_gradient(wrt="Theta")


@oarlock.operator
def deformable_conv(op: OpMaker) -> None:
    """A convolution in which each tap of each window is moved by its own offset."""
    op.input("Input", "[batch, channels, height, width].")
    op.input("Offset", "[batch, deformable_groups * taps * 2, *size]: down and then right, in pixels.")
    op.input("Filter", "[output channels, input channels / groups, *window].")
    op.input("Mask", "[batch, deformable_groups * taps, *size]: a factor for each tap.").dispensable()
    op.output("Output", "[batch, output channels, *size].")
    declare_steps(op, "strides", 2)
    paddings = op.attr("paddings", list[int], "The zeros at both ends of each axis.").default([0, 0])
    of_length(paddings, 2)
    declare_steps(op, "dilations", 2)
    op.attr("deformable_groups", int, "How many parts of the channels have their own offsets.").default(1).greater_than(
        0
    )
    op.attr("groups", int, "How many independent parts the channels form.").default(1).greater_than(0)
    op.attr("im2col_step", int, "How many images Paddle takes at a time.").default(64).extra()
    op.example(Input=(1, 2, 4, 5), Offset=(1, 8, 3, 4), Filter=(3, 2, 2, 2), Mask=(1, 4, 3, 4))


@deformable_conv.signature
def _(
    x: Value,
    offset: Value,
    weight: Value,
    mask: Value | None,
    *,
    strides: Shape,
    paddings: Shape,
    dilations: Shape,
    deformable_groups: int,
    groups: int,
) -> Value:
    require_rank(x, "Input", 4)
    require_rank(weight, "Filter", 4)
    require_same_dtype(x, offset, weight, mask)
    (batch, channels, *image), window = x.shape, weight.shape[2:]
    size = output_size(x.shape[2:], tuple(map(span, window, dilations)), strides, Padding(paddings, paddings))
    convolution.infer_conv(x, weight, strides=strides, before=(0, 0), dilations=dilations, groups=groups, size=size)
    require(
        channels % deformable_groups == 0,
        f"the channels of {x} do not divide into {deformable_groups} deformable_groups",
    )
    parts, taps = batch * deformable_groups, math.prod(window)
    points = parts, 1, taps * math.prod(size)
    require_shape(offset, "Offset", (batch, deformable_groups * taps * 2, *size))
    offset = movement.reshape(offset, shape=(parts * taps, 2, *size))
    positions = []
    for axis, regular in enumerate(tap_positions(size, window, strides, dilations)):
        regular = as_dtype(movement.transpose(regular, order=(1, 0)) - paddings[axis], x.dtype)
        regular = movement.reshape(
            regular, shape=(*replaced((1, 1), axis, window[axis]), *replaced((1, 1), axis, size[axis]))
        )
        moves = movement.reshape(movement.narrowed(offset, 1, axis, 1), shape=(parts, *window, *size))
        positions.append(movement.reshape(moves + regular, shape=points))
    columns = read_linearly(movement.reshape(x, shape=(parts, channels // deformable_groups, *image)), positions)
    if mask is not None:
        require_shape(mask, "Mask", (batch, deformable_groups * taps, *size))
        columns = columns * movement.reshape(mask, shape=points)
    return convolution.filtered(
        movement.reshape(columns, shape=(batch, channels, taps, math.prod(size))), weight, groups, size
    )


deformable_conv.derive_gradient()
