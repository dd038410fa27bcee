"""Pooling."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import movement, pooling, reductions
from oarlock_ops.kernels.elementwise import less, maximum, where
from oarlock_ops.kernels.indexing import put_along, take_along
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.windows import gathered_windows
from oarlock_ops.shapes import Shape, require_floats, require_rank
from oarlock_paddle.operators.common import channels_first, in_layout, of_length
from oarlock_paddle.operators.windows import (
    Padding,
    cropped,
    declare_steps,
    declare_window,
    output_size,
    resolve_padding,
)


def _lower(
    x: Value,
    *,
    ksize: Any,
    strides: Shape,
    paddings: Shape,
    padding_algorithm: str,
    data_format: str,
    pooling_type: str,
    ceil_mode: bool,
    exclusive: bool,
    global_pooling: bool,
    adaptive: bool,
) -> Value:
    require_rank(x, "X", len(strides) + 2)
    x, window = channels_first(x, data_format), oarlock.int_array(ksize)
    image = x.shape[2:]
    require(len(window) == len(image), f"ksize must be {len(image)} numbers, found {list(window)}")
    window = image if global_pooling else window
    args = {"kind": pooling_type, "window": window, "strides": strides, "exclusive": exclusive}
    axes = tuple(range(2, x.ndim))
    if adaptive and pooling_type == "max":
        # Paddle adapts only the output's size here. Its adaptive maximum is the op `max_pool2d_with_index`.
        result = pooling.pool(x, before=(0,) * len(image), size=window, **args)
    elif adaptive and oarlock.is_static(window) and set(window) == {1}:
        result = reductions.reduce_mean(x, axes=axes)
    elif adaptive:
        result = pooling.adaptive_pool(x, kind=pooling_type, size=window)
    elif global_pooling:
        result = (reductions.reduce_max if pooling_type == "max" else reductions.reduce_mean)(x, axes=axes)
    else:
        padding = resolve_padding(image, window, strides, paddings, padding_algorithm)
        size = output_size(image, window, strides, padding, ceil_mode)
        x, before = cropped(x, padding.before, both_ends=True)  # Paddle's windows stop at `length + before`
        result = pooling.pool(x, before=before, size=size, **args)
    return in_layout(result, data_format)


def _gradient(x: Value, grad: Value, **attrs: Any) -> Value | None:
    def first_largest(x: Value) -> Value:
        """A reduction would hand the gradient to every largest element, where pooling hands it to the first."""
        x = channels_first(x, attrs["data_format"])
        planes = movement.reshape(x, shape=(*x.shape[:2], math.prod(x.shape[2:])))
        largest = take_along(planes, reductions.arg_max(planes, axis=2), axis=2)
        return in_layout(movement.along(largest, 0, x.ndim), attrs["data_format"])

    is_reduction = attrs["global_pooling"] and not attrs["adaptive"] and attrs["pooling_type"] == "max"
    return oarlock.pull_back(first_largest if is_reduction else partial(_lower, **attrs), [x], [grad])[0]


def pool(rank: int) -> oarlock.Operator:
    @oarlock.operator(name=f"pool{rank}d", doc=f"The maximum or the average of each {rank}-dimensional window.")
    def defined(op: OpMaker) -> None:
        op.input("X", "A batch of images.")
        op.output("Out", "A batch of images, in the same layout.")
        op.attr("ksize", list[int], "The window or, if adaptive, the output's size.").support_tensor()
        declare_window(op, rank)
        op.attr("pooling_type", str, "What to take of each window.").one_of("max", "avg")
        op.attr("ceil_mode", bool, "Keep a last window that overhangs.").default(False)
        op.attr("exclusive", bool, "Leave padding out of an average's divisor.").default(True)
        op.attr("global_pooling", bool, "The window is the whole image.").default(False)
        op.attr("adaptive", bool, "Output `ksize` results; an average spreads its windows evenly.").default(False)
        for kind in ("max", "avg"):
            for mode in ({}, {"adaptive": True}, {"global_pooling": True}):
                op.example(X=(1, 2, *[5] * rank), ksize=[2] * rank, pooling_type=kind, **mode)

    defined.signature(_lower)
    defined.gradient(_gradient, reads="X Out@GRAD")
    return defined


pool2d = pool(2)
pool3d = pool(3)


@oarlock.operator
def max_pool2d_with_index(op: OpMaker) -> None:
    """The maximum of each window, and where it lies."""
    op.input("X", "[batch, channels, height, width].")
    op.output("Out", "The maxima. NaN is passed over.")
    op.output("Mask", "As int32, `row * width + column` of each window's first maximum, or -1 if it has none.")
    window = op.attr("ksize", list[int], "The window or, if adaptive, the output's size.")
    of_length(window, 2)
    declare_steps(op, "strides", 2)
    paddings = op.attr("paddings", list[int], "The padding at both ends of each axis.").default([0, 0]).at_least(0)
    of_length(paddings, 2)
    op.attr("global_pooling", bool, "The window is the whole image.").default(False)
    op.attr("adaptive", bool, "Output `ksize` results, from windows that are spread evenly.").default(False)
    op.attr("ceil_mode", bool, "Keep a last window that overhangs.").default(False)
    for adaptive in (False, True):
        op.example(X=(1, 2, 5, 6), ksize=[2, 3], adaptive=adaptive)


@max_pool2d_with_index.signature
def _(
    x: Value,
    *,
    ksize: Shape,
    strides: Shape,
    paddings: Shape,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
) -> tuple[Value, Value]:
    require_rank(x, "X", 4)
    require_floats(x)
    image, lowest = x.shape[2:], pooling.lowest(x.dtype)
    window, before = (image, (0, 0)) if global_pooling else (ksize, paddings)
    x = where(x, lowest, less(lowest, x))
    if adaptive:
        out = pooling.adaptive_pool(x, kind="max", size=window)
        members = [
            pooling.members(n, pooling.adaptive_windows, length, n) for length, n in zip(image, window, strict=True)
        ]
    else:
        size = output_size(image, window, strides, Padding(before, before), ceil_mode)
        out = pooling.pool(x, kind="max", window=window, strides=strides, before=before, size=size, exclusive=True)
        axes = zip(image, window, strides, before, size, strict=True)
        members = [pooling.members(axis[-1], pooling.sliding_windows, *axis, True) for axis in axes]
    windows, (rows, columns) = gathered_windows(x, members), members
    positions = movement.along(rows, 2, 6) * oarlock.constant(image[1], "int32") + movement.along(columns, 4, 6)
    largest = equal(windows, movement.reshape(out, shape=(*out.shape[:3], 1, out.shape[3], 1)))
    first = reductions.reduce_min(where(positions, 2**31 - 1, largest), axes=(3, 5))
    return out, where(movement.reshape(first, shape=out.shape), -1, less(lowest, out))


@max_pool2d_with_index.gradient(reads="X Mask Out@GRAD")
def _(x: Value, mask: Value, grad: Value) -> Value:
    planes = movement.full((*x.shape[:2], x.shape[2] * x.shape[3]), 0, x.dtype)
    mask, grad = (movement.reshape(y, shape=(*y.shape[:2], y.shape[2] * y.shape[3])) for y in (mask, grad))
    added = put_along(planes, maximum(mask, 0), where(0, grad, less(mask, 0)), axis=2, mode="add")
    return movement.reshape(added, shape=x.shape)
