"""Convolutions, and the patches that they work on. The filter's layout does not follow `data_format`."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, KernelSpec, OpMaker, TensorType, Value, require
from oarlock_ops.kernels import convolution, movement
from oarlock_ops.kernels.windows import gathered_windows, padded_values, span
from oarlock_ops.shapes import Shape, require_rank
from oarlock_paddle.operators.common import channels_first, in_layout, of_length
from oarlock_paddle.operators.windows import (
    Padding,
    cropped,
    declare_steps,
    declare_window,
    negative_parts,
    output_size,
    resolve_padding,
)


def _declare(op: OpMaker, rank: int, filter_comment: str, layout: str | None = None) -> None:
    op.input("Input", "A batch of images.")
    op.input("Filter", filter_comment)
    op.output("Output", "A batch of images, in the same layout.")
    declare_window(op, rank, layout)
    declare_steps(op, "dilations", rank)
    op.attr("groups", int, "How many independent parts the channels form.").default(1).greater_than(0)


def _geometry(x: Value, weight: Value, attrs: dict[str, Any]) -> tuple[Value, Padding, Shape, dict[str, Any]]:
    """Return the input with its channels first, its padding, the window's extents, and kernel arguments."""
    strides, algorithm = attrs["strides"], attrs["padding_algorithm"]
    require_rank(x, "Input", len(strides) + 2)
    require_rank(weight, "Filter", len(strides) + 2)
    x = channels_first(x, attrs["data_format"])
    padding = resolve_padding(x.shape[2:], weight.shape[2:], strides, attrs["paddings"], algorithm)
    dilations = (1,) * len(strides) if algorithm == "SAME" else attrs["dilations"]  # SAME ignores them
    args = {"strides": strides, "dilations": dilations, "groups": attrs["groups"]}
    return x, padding, tuple(map(span, weight.shape[2:], dilations)), args


def forward_conv(name: str, doc: str, spec: KernelSpec[Value], rank: int, **example: Any) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        _declare(op, rank, "[output channels, input channels / groups, *window].")
        op.example(**example)

    @defined.signature
    def _(x: Value, weight: Value, **attrs: Any) -> Value:
        x, padding, spans, args = _geometry(x, weight, attrs)
        size = output_size(x.shape[2:], spans, attrs["strides"], padding)
        x, before = cropped(x, padding.before)
        return in_layout(spec(x, weight, before=before, size=size, **args), attrs["data_format"])

    return defined.derive_gradient()


def transposed_conv(name: str, doc: str, rank: int = 2, **example: Any) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        _declare(op, rank, "[input channels, output channels / groups, *window].", "NCHW")
        op.attr("output_padding", list[int], "Added to the output's size along each axis.").default(()).at_least(0)
        op.attr("output_size", list[int], "The output's size; overrides `output_padding`.").default(()).support_tensor()
        op.example(**example)

    @defined.signature
    def _(x: Value, weight: Value, *, output_padding: Shape, output_size: Any, **attrs: Any) -> Value:
        x, padding, spans, args = _geometry(x, weight, attrs)
        require(
            x.shape[1] == weight.shape[0],
            f"the input has {x.shape[1]} channels, but the filter expects {weight.shape[0]}",
        )
        axes = zip(x.shape[2:], attrs["strides"], spans, *padding, strict=True)
        natural = [(length - 1) * stride + extent - before - after for length, stride, extent, before, after in axes]
        if size := oarlock.int_array(output_size):
            message = f"output_size must be from {natural} to less than a stride more, found {list(size)}"
            require(len(size) == rank, message)
            for wanted, least, stride in zip(size, natural, attrs["strides"], strict=True):
                require((wanted >= least) & (wanted < least + stride), message)
        else:
            extra, limits = output_padding or (0,) * rank, list(map(max, attrs["strides"], args["dilations"]))
            fits = len(extra) == rank and all(amount < limit for amount, limit in zip(extra, limits, strict=True))
            require(fits, f"output_padding must be {rank} numbers less than {limits}, found {list(extra)}")
            size = tuple(least + amount for least, amount in zip(natural, extra, strict=True))
        added = negative_parts(padding.before)  # padding cuts the output, so a negative one adds zeros
        before, size = tuple(map(operator.add, padding.before, added)), tuple(map(operator.sub, size, added))
        transpose = convolution.conv2d_transpose if rank == 2 else convolution.transposed_by_mirroring
        result = transpose(x, weight, before=before, size=size, **args)
        if any(added):
            result = movement.pad(result, before=(0, 0, *added), after=(0,) * x.ndim)
        return in_layout(result, attrs["data_format"])

    return defined.derive_gradient()


conv2d = forward_conv(
    "conv2d",
    "Two-dimensional convolution.",
    convolution.conv2d,
    2,
    Input=(2, 3, 6, 7),
    Filter=(4, 3, 3, 3),
    paddings=[1, 1],
)
depthwise_conv2d = forward_conv(
    "depthwise_conv2d",
    "`conv2d`, as it is named when each channel is a group.",
    convolution.conv2d,
    2,
    Input=(1, 4, 6, 7),
    Filter=(4, 1, 3, 3),
    groups=4,
    strides=[2, 2],
    padding_algorithm="SAME",
)
conv2d_transpose = transposed_conv(
    "conv2d_transpose",
    "Transposed two-dimensional convolution.",
    Input=(1, 3, 4, 5),
    Filter=(3, 2, 3, 3),
    strides=[2, 2],
)
depthwise_conv2d_transpose = transposed_conv(
    "depthwise_conv2d_transpose",
    "`conv2d_transpose`, as it is named when each channel is a group.",
    Input=(1, 3, 4, 5),
    Filter=(3, 1, 4, 4),
    groups=3,
    strides=[2, 2],
)
conv3d = forward_conv(
    "conv3d", "Three-dimensional convolution.", convolution.conv3d, 3, Input=(1, 2, 3, 4, 5), Filter=(3, 2, 2, 2, 2)
)


def _tap_positions(count: int, window: int, stride: int, dilation: int) -> Array:
    return np.add.outer(np.arange(count) * stride, np.arange(window) * dilation)


def tap_positions(size: Shape, window: Shape, strides: Shape, dilations: Shape) -> list[Value]:
    """Return, for each axis, where the taps lie in the padded image, as [outputs, taps]."""
    axes = zip(size, window, strides, dilations, strict=True)
    return [oarlock.table(_tap_positions, TensorType(axis[:2], "int32"), *axis) for axis in axes]


@oarlock.operator
def unfold(op: OpMaker) -> None:
    """Makes a column of each window of an image."""
    op.input("X", "[batch, channels, height, width].")
    op.output("Y", "[batch, channels * taps, windows].")
    window = op.attr("kernel_sizes", list[int], "The window's height and width.").greater_than(0)
    of_length(window, 2)
    declare_steps(op, "strides", 2)
    paddings = op.attr("paddings", list[int], "The zeros at the top, left, bottom and right.")
    of_length(paddings, 4)
    declare_steps(op, "dilations", 2)
    op.example(X=(1, 2, 5, 6), kernel_sizes=[2, 3], paddings=[1, 0, 0, 1])


@unfold.signature
def _(x: Value, *, kernel_sizes: Shape, strides: Shape, paddings: Shape, dilations: Shape) -> Value:
    require_rank(x, "X", 4)
    spans = tuple(map(span, kernel_sizes, dilations))
    size = output_size(x.shape[2:], spans, strides, Padding(paddings[:2], paddings[2:]))
    x, before = cropped(x, paddings[:2])
    padded = padded_values(x, kernel_sizes, strides, before, dilations, size, 0)
    windows = gathered_windows(padded, tap_positions(size, kernel_sizes, strides, dilations))
    columns = movement.transpose(windows, order=(0, 1, 3, 5, 2, 4))
    return movement.reshape(columns, shape=(x.shape[0], x.shape[1] * math.prod(kernel_sizes), math.prod(size)))


unfold.derive_gradient()
