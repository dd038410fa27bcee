"""Ops that put a tensor's elements in another order, or blank some of them, by their positions alone."""

from __future__ import annotations

from functools import partial

import numpy as np

import oarlock
from oarlock import AttrType, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, as_dtype, divide, less, multiply, subtract, where
from oarlock_ops.shapes import Shape, axis_of, permuted, require_rank
from oarlock_paddle.operators.bounds import bounds
from oarlock_paddle.operators.common import channel_axis, declare_layout, gradient_by, is_channels_last


@oarlock.operator
def flip(op: OpMaker) -> None:
    """Reverses the order along some axes."""
    op.input("X", "A tensor.")
    op.output("Out", "The flipped tensor.")
    op.attr("axis", list[int], "The axes to reverse.")
    op.example(X=(2, 3), axis=[1])


@flip.signature
def _(x: Value, *, axis: Shape) -> Value:
    flipped = {axis_of(item, x.ndim) for item in axis}
    starts = tuple(derive(max, size - 1, 0) if item in flipped else 0 for item, size in enumerate(x.shape))
    steps = tuple(-1 if item in flipped else 1 for item in range(x.ndim))
    return movement.slice_(x, starts=starts, steps=steps, shape=x.shape) if flipped else x


@flip.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    return gradient_by("flip", axis=context.op.attrs["axis"])(context)


def _rolled(x: Value, axis: int, shift: int | Value) -> Value:
    size = x.shape[axis]
    period = derive(max, size, 1)
    if not isinstance(shift, Value):
        moved = shift % period
        tail, head = movement.narrowed(x, axis, size - moved, moved), movement.narrowed(x, axis, 0, size - moved)
        return movement.concat(tail, head, axis=axis)
    index = subtract(movement.position_table(size, "int64"), subtract(shift, multiply(divide(shift, period), period)))
    index = where(add(index, size), where(index, subtract(index, size), less(index, size)), less(index, 0))
    return movement.take(x, index, axis=axis)


@oarlock.operator
def roll(op: OpMaker) -> None:
    """Shifts the elements along some axes; those that leave at one end come back at the other."""
    op.input("X", "A tensor.")
    op.input("ShiftsTensor", "Integers, which override `shifts`.").dispensable()
    op.output("Out", "The shifted tensor.")
    op.attr("shifts", AttrType.LONGS, "How far to shift along each axis.").default(())
    op.attr("axis", AttrType.LONGS, "The axes; if empty, the tensor is shifted as one vector.").default(())
    op.example(X=(2, 5), shifts=[2], axis=[1])
    op.example(X=(2, 5), ShiftsTensor=np.array([-7]), axis=[1])


@roll.signature
def _(x: Value, shifts_tensor: Value | None, *, shifts: Shape, axis: Shape) -> Value:
    rolled, axes = (x, axis) if axis else (movement.reshaped(x, (x.size,)), (0,))
    amounts = bounds("shifts", axes, shifts_tensor, [], shifts)
    for item, amount in zip(axes, amounts, strict=True):
        shift = as_dtype(amount, "int64") if isinstance(amount, Value) else amount
        rolled = _rolled(rolled, axis_of(item, rolled.ndim), shift)
    return movement.reshaped(rolled, x.shape)


roll.derive_gradient(wrt="X")


@oarlock.operator
def tril_triu(op: OpMaker) -> None:
    """The lower or the upper triangle of each matrix, with zeros elsewhere."""
    op.input("X", "A tensor whose last two axes are matrices.")
    op.output("Out", "The triangles.")
    op.attr("diagonal", int, "The last diagonal to keep: 0 is the main one, and positive ones lie above.").default(0)
    op.attr("lower", bool, "Keep the lower triangle.").default(False)


@tril_triu.gradient(reads="Out@GRAD")
@tril_triu.signature
def _(x: Value, *, diagonal: int, lower: bool) -> Value:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    rows, columns = map(movement.position_table, x.shape[-2:])
    edge = movement.along(add(rows, min(max(diagonal, -movement.MAX_TABLE), movement.MAX_TABLE)), 0, 2)
    return where(0, x, less(edge, columns) if lower else less(columns, edge))


def _shuffled(x: Value, split: Shape, order: Shape, shape: Shape) -> Value:
    return movement.reshaped(movement.transpose(movement.reshaped(x, split), order=order), shape)


def _declare_images(op: OpMaker) -> None:
    op.input("X", "A batch of images.")
    op.output("Out", "The same elements, rearranged.")


@oarlock.operator
def pixel_shuffle(op: OpMaker) -> None:
    """Turns groups of channels into square blocks of pixels."""
    _declare_images(op)
    op.attr("upscale_factor", int, "The side of a block.").default(1).greater_than(0)
    declare_layout(op)
    op.example(X=(1, 8, 2, 3), upscale_factor=2)


@pixel_shuffle.signature
def _to_blocks(x: Value, *, upscale_factor: int, data_format: str) -> Value:
    require_rank(x, "X", 4)
    r, last = upscale_factor, is_channels_last(data_format)
    n, c, h, w = permuted(x.shape, (0, 3, 1, 2)) if last else x.shape
    require(c % (r * r) == 0, f"the {c} channels of {x} do not divide by the square of upscale_factor {r}")
    c //= r * r
    if last:
        return _shuffled(x, (n, h, w, c, r, r), (0, 1, 4, 2, 5, 3), (n, h * r, w * r, c))
    return _shuffled(x, (n, c, r, r, h, w), (0, 1, 4, 2, 5, 3), (n, c, h * r, w * r))


@oarlock.operator
def pixel_unshuffle(op: OpMaker) -> None:
    """Turns square blocks of pixels into groups of channels."""
    _declare_images(op)
    op.attr("downscale_factor", int, "The side of a block.").default(1).greater_than(0)
    declare_layout(op)
    op.example(X=(1, 2, 4, 6), downscale_factor=2)


@pixel_unshuffle.signature
def _from_blocks(x: Value, *, downscale_factor: int, data_format: str) -> Value:
    require_rank(x, "X", 4)
    r, last = downscale_factor, is_channels_last(data_format)
    n, c, h, w = permuted(x.shape, (0, 3, 1, 2)) if last else x.shape
    require((h % r == 0) & (w % r == 0), f"the height and width of {x} do not divide by downscale_factor {r}")
    h, w = h // r, w // r
    if last:
        return _shuffled(x, (n, h, r, w, r, c), (0, 1, 3, 5, 2, 4), (n, h, w, c * r * r))
    return _shuffled(x, (n, c, h, r, w, r), (0, 1, 3, 5, 2, 4), (n, c * r * r, h, w))


@pixel_shuffle.gradient(reads="Out@GRAD")
def _(grad: Value, *, upscale_factor: int, data_format: str) -> Value:
    return _from_blocks(grad, downscale_factor=upscale_factor, data_format=data_format)


@pixel_unshuffle.gradient(reads="Out@GRAD")
def _(grad: Value, *, downscale_factor: int, data_format: str) -> Value:
    return _to_blocks(grad, upscale_factor=downscale_factor, data_format=data_format)


def _interleaved(x: Value, axis: int, groups: int) -> Value:
    require_rank(x, "X", 4)
    channels = x.shape[axis]
    require(channels % groups == 0, f"the {channels} channels of {x} do not divide into {groups} groups")
    grouped = movement.reshaped(x, (*x.shape[:axis], groups, channels // groups, *x.shape[axis + 1 :]))
    return movement.reshaped(movement.moved_axis(grouped, axis, axis + 1), x.shape)


@oarlock.operator
def channel_shuffle(op: OpMaker) -> None:
    """Interleaves groups of channels: the first of each group, then the second of each, and so on."""
    _declare_images(op)
    op.attr("groups", int, "The number of groups.").greater_than(0)
    declare_layout(op)
    op.example(X=(1, 6, 2, 2), groups=3)


@channel_shuffle.signature
def _shuffled_channels(x: Value, *, groups: int, data_format: str) -> Value:
    return _interleaved(x, channel_axis(x, data_format), groups)


@channel_shuffle.gradient(reads="Out@GRAD")
def _(grad: Value, *, groups: int, data_format: str) -> Value | None:
    return oarlock.pull_back(partial(_shuffled_channels, groups=groups, data_format=data_format), [grad], [grad])[0]


@oarlock.operator
def shuffle_channel(op: OpMaker) -> None:
    """The early form of `channel_shuffle`, with channels first."""
    _declare_images(op)
    op.attr("group", int, "The number of groups.").default(1).greater_than(0)
    op.example(X=(1, 6, 2, 2), group=3)


@shuffle_channel.signature
def _(x: Value, *, group: int) -> Value:
    return _interleaved(x, 1, group)


@shuffle_channel.gradient(reads="Out@GRAD")
def _(grad: Value, *, group: int) -> Value | None:
    return oarlock.pull_back(lambda x: _interleaved(x, 1, group), [grad], [grad])[0]
