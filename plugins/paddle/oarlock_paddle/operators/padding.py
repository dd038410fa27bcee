"""Ops that add a border to a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, require_rank
from oarlock_paddle.operators.elements import as_element


def _padded(x: Value, before: Shape, after: Shape, value: Any) -> Value:
    for amount in (*before, *after):
        require(amount >= 0, f"paddings must not be negative, found {list(before)} and {list(after)}")
    element = as_element(value, x.dtype)
    if element.constant is None:
        return movement.surrounded(x, element, before, after)
    return movement.pad(x, before=before, after=after, value=element.constant.item())


@oarlock.operator
def pad(op: OpMaker) -> None:
    """Adds one value before and after a tensor along each axis."""
    op.input("X", "A tensor.")
    op.output("Out", "The padded tensor.")
    op.attr("paddings", list[int], "For each axis, how much to add before and how much after.")
    op.attr("pad_value", float, "The value.").default(0.0).support_tensor()
    op.example(X=(2, 3), paddings=[1, 0, 2, 1], pad_value=1.0)


@pad.signature
def _(x: Value, *, paddings: Shape, pad_value: Any) -> Value:
    require(len(paddings) == 2 * x.ndim, f"paddings needs two numbers for each axis of {x}, found {list(paddings)}")
    return _padded(x, paddings[::2], paddings[1::2], pad_value)


@pad.gradient(reads="Out@GRAD")
def _(grad: Value, *, paddings: Shape) -> Value:
    require(
        len(paddings) == 2 * grad.ndim, f"paddings needs two numbers for each axis of {grad}, found {list(paddings)}"
    )
    shape = tuple(size - sum(paddings[2 * axis : 2 * axis + 2]) for axis, size in enumerate(grad.shape))
    return movement.slice_(grad, starts=paddings[::2], steps=(1,) * grad.ndim, shape=shape)


def _padded_or_cropped(x: Value, before: Shape, after: Shape, value: float) -> Value:
    shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
    added = [tuple(derive(max, amount, 0) for amount in side) for side in (before, after)]
    x = _padded(x, added[0], added[1], value)
    if oarlock.is_static((before, after)) and min(*before, *after) >= 0:
        return x
    starts = tuple(derive(max, -amount, 0) for amount in before)
    return movement.slice_(x, starts=starts, steps=(1,) * x.ndim, shape=shape)


def _sources(count: int, before: int, size: int, mode: str) -> Array:
    index = np.arange(count) - before
    if mode == "reflect":
        return size - 1 - np.abs(size - 1 - np.abs(index))
    return index % max(size, 1) if mode == "circular" else np.clip(index, 0, size - 1)


@oarlock.operator
def pad3d(op: OpMaker) -> None:
    """Pads the depth, height and width with a value, or with the tensor's own elements. A negative padding crops."""
    op.input("X", "A tensor of rank 5.")
    op.input("Paddings", "Six integers, which override `paddings`.").dispensable()
    op.output("Out", "The padded tensor.")
    op.attr("paddings", list[int], "Left, right, top, bottom, front and back.").default(())
    modes = "constant", "reflect", "replicate", "circular"
    op.attr("mode", str, "What the border holds.").default("constant").one_of(*modes)
    op.attr("value", float, "The value of a constant border.").default(0.0)
    op.attr("data_format", str, "Channels first or last.").default("NCDHW").one_of("NCDHW", "NDHWC")
    for mode in modes[:2]:
        op.example(X=(1, 2, 2, 3, 4), paddings=[1, 2, 0, 1, 0, 0], mode=mode)
    op.example(X=(1, 2, 3, 4, 2), paddings=[1, -2, 0, 1, 0, 0], data_format="NDHWC")


@pad3d.signature
def _(x: Value, paddings_tensor: Value | None, *, paddings: Shape, mode: str, value: float, data_format: str) -> Value:
    require_rank(x, "X", 5)
    paddings = oarlock.int_array(paddings_tensor, paddings)
    require(len(paddings) == 6, f"expected 6 paddings, found {list(paddings)}")
    before, after = (
        (0, *side, 0) if data_format == "NDHWC" else (0, 0, *side) for side in (paddings[4::-2], paddings[::-2])
    )
    if mode == "constant":
        return _padded_or_cropped(x, before, after, value)
    for axis, (size, head, tail) in enumerate(zip(x.shape, before, after, strict=True)):
        if oarlock.is_static((head, tail)) and head == tail == 0:
            continue
        count = size + head + tail
        if mode == "reflect":
            require((head < size) & (tail < size), f"cannot reflect {head} and {tail} elements of axis {axis} of {x}")
        require((size > 0) | (count == 0), f"cannot pad the empty axis {axis} of {x} in mode {mode!r}")
        x = movement.take(x, movement.vector(_sources, count, "int32", head, size, mode), axis=axis)
    return x


pad3d.derive_gradient(wrt="X")
