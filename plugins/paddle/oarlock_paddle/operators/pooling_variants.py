"""Pooling by norms, over volumes and over uneven windows, and its reverse."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OpMaker, TensorType, Value, derive, require
from oarlock_ops.kernels import movement, pooling, random
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, minimum, where
from oarlock_ops.kernels.functions import power
from oarlock_ops.kernels.indexing import added_along, looked_up, put_along, take_along
from oarlock_ops.kernels.reductions import arg_max, reduce_sum
from oarlock_ops.kernels.scans import iota
from oarlock_ops.kernels.windows import padded_values, require_moderate_padding
from oarlock_ops.shapes import Shape, replaced, require_floats, require_rank, require_shape
from oarlock_paddle.operators.common import channels_first, in_layout, of_length
from oarlock_paddle.operators.convolution import tap_positions
from oarlock_paddle.operators.windows import Padding, declare_steps, declare_window, output_size, resolve_padding

_MASK = "As int32, where each window's first maximum lies in its flattened plane, or -1 if it has none."


def _planes(x: Value) -> Value:
    return movement.reshape(x, shape=(*x.shape[:2], math.prod(x.shape[2:])))


def _maxima(x: Value, ranges: Sequence[tuple[Value, Value, int]]) -> tuple[Value, Value]:
    """Return each window's maximum and its place, given each axis's starts, ends and widest window."""
    require_floats(x)
    require(math.prod(x.shape[2:]) > 0, f"cannot pool {x}, whose planes are empty")
    lowest, image = pooling.lowest(x.dtype), x.shape[2:]
    x = where(x, lowest, less(lowest, x))
    places = movement.reshape(as_dtype(iota(size=math.prod(image)), "int32"), shape=image)
    places = movement.expanded(places, x.shape)
    # One axis at a time, and the last one first, so that the first of several maxima wins.
    for axis, (starts, ends, width) in reversed(list(enumerate(ranges, 2))):
        members = movement.along(starts, 0, 2) + movement.position_table(width)
        inside = movement.along(less(members, movement.along(ends, 0, 2)), axis, x.ndim + 1)
        members, shape = minimum(members, x.shape[axis] - 1), replaced(x.shape, axis, starts.size)
        x, places = where(looked_up(x, members, axis), lowest, inside), looked_up(places, members, axis)
        first = arg_max(x, axis=axis + 1)
        x, places = (movement.reshape(take_along(y, first, axis=axis + 1), shape=shape) for y in (x, places))
    return x, where(places, -1, less(lowest, x))


def _to_the_maxima(x: Value, mask: Value, grad: Value) -> Value:
    mask, grad = _planes(mask), _planes(grad)
    added = added_along(_planes(x).shape, maximum(mask, 0), where(0, grad, less(mask, 0)), 2)
    return movement.reshape(added, shape=x.shape)


def _edges(side: int, windows: Any, *sizes: int) -> Array:
    return windows(*sizes)[side]


def _widest(windows: Any, *sizes: int) -> int:
    return int((windows(*sizes).ends - windows(*sizes).starts).max(initial=1))


def _ranges(count: int, windows: Any, *sizes: int) -> tuple[Value, Value, int]:
    starts, ends = (
        oarlock.table(partial(_edges, side, windows), TensorType((count,), "int32"), *sizes) for side in (0, 1)
    )
    return starts, ends, derive(partial(_widest, windows), *sizes)


@oarlock.operator
def max_pool3d_with_index(op: OpMaker) -> None:
    """The maximum of each window of a volume, and where it lies."""
    op.input("X", "[batch, channels, depth, height, width].")
    op.output("Out", "The maxima. NaN is passed over.")
    op.output("Mask", _MASK)
    of_length(op.attr("ksize", list[int], "The window or, if adaptive, the output's size."), 3)
    declare_steps(op, "strides", 3)
    of_length(op.attr("paddings", list[int], "The padding at both ends of each axis.").default([0] * 3).at_least(0), 3)
    op.attr("global_pooling", bool, "The window is the whole volume.").default(False)
    op.attr("adaptive", bool, "Output `ksize` results, from windows that are spread evenly.").default(False)
    op.attr("ceil_mode", bool, "Keep a last window that overhangs.").default(False)
    op.example(X=(1, 1, 2, 3, 3), ksize=[2, 2, 2])


@max_pool3d_with_index.signature
def _(
    x: Value, *, ksize: Shape, strides: Shape, paddings: Shape, global_pooling: bool, adaptive: bool, ceil_mode: bool
) -> tuple[Value, Value]:
    require_rank(x, "X", 5)
    require(global_pooling or min(ksize) > 0, f"ksize must be positive, found {list(ksize)}")
    image = x.shape[2:]
    window, before = (image, (0, 0, 0)) if global_pooling else (ksize, paddings)
    size = window if adaptive else output_size(image, window, strides, Padding(before, before), ceil_mode)
    for count in size:
        require(count <= movement.MAX_TABLE, f"an output of {list(size)} is past the limit of {movement.MAX_TABLE}")
    if adaptive:
        return _maxima(
            x, [_ranges(n, pooling.adaptive_windows, length, n) for length, n in zip(image, size, strict=True)]
        )
    axes = zip(image, window, strides, before, size, strict=True)
    return _maxima(x, [_ranges(axis[-1], pooling.sliding_windows, *axis, True) for axis in axes])


max_pool3d_with_index.gradient(_to_the_maxima, reads="X Mask Out@GRAD")


def _fractional_steps(length: int, count: int, window: int) -> Array:
    """Return the distance between windows, and the factor on the offset, in Paddle's float32 arithmetic."""
    if window:
        return np.array([np.float32(length - window) / np.float32(count - 1) if count > 1 else 0, 1], "float32")
    step, whole = np.float32(max(length, 1)) / np.float32(count), length // count
    limits = np.array([whole + 2, length + 1 - whole], "float32") / step - np.array([1, count - 1], "float32")
    return np.array([step, limits.min()], "float32")


def _fractional_ranges(offset: Value, length: int, count: int, window: int) -> tuple[Value, Value, int]:
    steps = oarlock.table(_fractional_steps, TensorType((2,), "float32"), length, count, window)
    step, factor = movement.pieces(steps, 0, (1, 1))
    offset = offset * factor
    edges = as_dtype((movement.position_table(count + 1, "float32") + offset) * step, "int32")
    edges = maximum(edges - movement.narrowed(edges, 0, 0, 1), 0)
    starts = movement.narrowed(edges, 0, 0, count)
    ends = starts + window if window else movement.narrowed(edges, 0, 1, count)
    return starts, minimum(ends, length), window or length // count + 2


def fractional_max_pool(rank: int) -> oarlock.Operator:
    doc = f"The maxima of {rank}-dimensional windows that lie a fractional step apart."

    @oarlock.operator(name=f"fractional_max_pool{rank}d", doc=doc)
    def defined(op: OpMaker) -> None:
        op.input("x", "A batch of images, with their channels first.")
        op.output("out", "The maxima. NaN is passed over.")
        op.output("mask", _MASK)
        of_length(op.attr("output_size", list[int], "How many windows lie along each axis.").greater_than(0), rank)
        window = op.attr("kernel_size", list[int], "The window, or zeros for windows that meet without overlap.")
        of_length(window.default([0] * rank).at_least(0), rank)
        op.attr("random_u", float, "The windows' offset. 0 draws one on each run.").default(0.0).at_least(0).at_most(1)
        op.attr("return_mask", bool, "The mask is there either way.").default(True).extra()
        op.example(x=(1, 1, *[3] * rank), output_size=[2] * rank, random_u=0.3)

    @defined.signature
    def _(x: Value, *, output_size: Shape, kernel_size: Shape, random_u: float) -> tuple[Value, Value]:
        require_rank(x, "x", rank + 2)
        axes = list(zip(x.shape[2:], output_size, kernel_size, strict=True))
        for length, count, window in axes:
            message = f"{x} is too small for output_size {list(output_size)} and kernel_size {list(kernel_size)}"
            require((count <= length) & (window <= length), message)
        offset = oarlock.constant(random_u, "float32") if random_u else random.uniform(None, shape=())
        return _maxima(x, [_fractional_ranges(offset, *axis) for axis in axes])

    defined.gradient(_to_the_maxima, reads="x mask out@GRAD")
    return defined


fractional_max_pool2d = fractional_max_pool(2)
fractional_max_pool3d = fractional_max_pool(3)


@oarlock.operator
def lp_pool2d(op: OpMaker) -> None:
    """sum(x ** p) ** (1 / p) over each window. As in Paddle, the signs of x count."""
    op.input("x", "A batch of images.")
    op.output("out", "A batch of images, in the same layout.")
    op.attr("kernel_size", list[int], "The window.").support_tensor()
    declare_window(op, 2)
    op.attr("norm_type", float, "p.").default(2.0).satisfies(lambda p: p != 0, "other than 0")
    op.attr("ceil_mode", bool, "Keep a last window that overhangs.").default(False)
    op.attr("global_pooling", bool, "The window is the whole image.").default(False)
    op.attr("adaptive", bool, "Not supported.").default(False).one_of(False).extra()
    op.attr("pooling_type", str, "Always lp.").default("lp").one_of("lp").extra()
    op.attr("exclusive", bool, "Padding adds nothing either way.").default(True).extra()
    op.example(x=(1, 2, 3, 4), kernel_size=[2, 2])


@lp_pool2d.signature
def _(
    x: Value,
    *,
    kernel_size: Any,
    strides: Shape,
    paddings: Shape,
    padding_algorithm: str,
    data_format: str,
    norm_type: float,
    ceil_mode: bool,
    global_pooling: bool,
) -> Value:
    require_rank(x, "x", 4)
    require_floats(x, "x")
    dtype, x = x.dtype, channels_first(x, data_format)
    x = power(as_dtype(x, "float64" if dtype == "float64" else "float32"), norm_type)
    if global_pooling:
        x = reduce_sum(x, axes=(2, 3))
    else:
        window = oarlock.int_array(kernel_size)
        require(len(window) == 2, f"kernel_size must be 2 numbers, found {list(window)}")
        require((window[0] > 0) & (window[1] > 0), f"kernel_size must be positive, found {list(window)}")
        padding = resolve_padding(x.shape[2:], window, strides, paddings, padding_algorithm)
        size = output_size(x.shape[2:], window, strides, padding, ceil_mode)
        require_moderate_padding(x, window, strides, padding.before, (1, 1), size)
        x = padded_values(x, window, strides, padding.before, (1, 1), size, 0)
        for axis, members in enumerate(tap_positions(size, window, strides, (1, 1)), 2):
            sums = reduce_sum(looked_up(x, members, axis), axes=(axis + 1,))
            x = movement.reshape(sums, shape=replaced(x.shape, axis, members.shape[0]))
    return in_layout(as_dtype(power(x, 1 / norm_type), dtype), data_format)


lp_pool2d.derive_gradient()


def max_unpool(name: str, rank: int) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=f"Zeros, with the maxima of {rank}-dimensional pooling back in their places.")
    def defined(op: OpMaker) -> None:
        op.input("X", "The maxima, with their channels first.")
        op.input("Indices", "Where each goes in its flattened plane. Of several for one place, the last wins.")
        op.output("Out", "[batch, channels, *output_size].")
        op.attr("output_size", list[int], "The size of the output's planes.").default([0] * rank).support_tensor()
        op.attr("ksize", list[int], "Unused: the pooling's window.").default([1] * rank).extra()
        op.attr("strides", list[int], "Unused: its strides.").default([1] * rank).extra()
        op.attr("paddings", list[int], "Unused: its padding.").default([0] * rank).extra()
        if rank == 2:
            op.attr("unpooling_type", str, "Always max.").default("max").one_of("max").extra()
        layout = "NCHW" if rank == 2 else "NCDHW"
        op.attr("data_format", str, "Channels come first.").default(layout).one_of(layout).extra()
        planes = (1, 1, *[1] * (rank - 1), 2)
        op.example(X=planes, Indices=np.array([3, 0], "int32").reshape(planes), output_size=[2] * rank)

    @defined.signature
    def _(x: Value, indices: Value, *, output_size: Any) -> Value:
        require_rank(x, "X", rank + 2)
        require_shape(indices, "Indices", x.shape)
        size = oarlock.int_array(output_size)
        require(len(size) == rank, f"output_size must be {rank} numbers, found {list(size)}")
        for length in size:
            require(length >= 0, f"output_size must not be negative, found {list(size)}")
        zeros = movement.full((*x.shape[:2], math.prod(size)), 0, x.dtype)
        filled = put_along(zeros, _planes(indices), _planes(x), axis=2, mode="assign")
        return movement.reshape(filled, shape=(*x.shape[:2], *size))

    return defined.derive_gradient(wrt="X")


unpool = max_unpool("unpool", 2)
unpool3d = max_unpool("unpool3d", 3)
