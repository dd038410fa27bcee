"""Layers that belong to no larger family."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.activations import swish
from oarlock_ops.kernels.elementwise import as_dtype, sqrt
from oarlock_ops.kernels.indexing import added_along, require_indices, take_along
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.kernels.scans import positions_along
from oarlock_ops.kernels.windows import span
from oarlock_ops.shapes import Shape, axis_of, replaced, require_floats, require_rank, require_shape
from oarlock_paddle.operators.common import is_channels_last, of_length, without_gradient
from oarlock_paddle.operators.convolution import tap_positions, transposed_conv
from oarlock_paddle.operators.windows import Padding, declare_steps, output_size

# Each is lowered to kernels of its own.
_MAX_POWER_ITERATIONS = 1000

conv3d_transpose = transposed_conv(
    "conv3d_transpose",
    "Transposed three-dimensional convolution.",
    3,
    Input=(1, 2, 2, 2, 3),
    Filter=(2, 2, 1, 2, 2),
    strides=[1, 2, 1],
)


@oarlock.operator
def bilinear_tensor_product(op: OpMaker) -> None:
    """x @ weight[k] @ y + bias[k], for each pair of rows and each k."""
    op.input("X", "[batch, m].")
    op.input("Y", "[batch, n].")
    op.input("Weight", "[outputs, m, n].")
    op.input("Bias", "[1, outputs].").dispensable()
    op.output("Out", "[batch, outputs].")
    op.example(X=(2, 3), Y=(2, 4), Weight=(2, 3, 4), Bias=(1, 2))


@bilinear_tensor_product.signature
def _(x: Value, y: Value, weight: Value, bias: Value | None) -> Value:
    require_floats(x)
    require_rank(x, "X", 2)
    require_rank(weight, "Weight", 3)
    batch, (outputs, m, n) = x.shape[0], weight.shape
    require_shape(x, "X", (batch, m))
    require_shape(y, "Y", (batch, n))
    left = matmul(x, movement.reshape(movement.moved_axis(weight, 1, 0), shape=(m, outputs * n)))
    terms = movement.reshape(left, shape=(batch, outputs, n)) * movement.reshape(y, shape=(batch, 1, n))
    out = movement.reshape(reduce_sum(terms, axes=(2,)), shape=(batch, outputs))
    if bias is None:
        return out
    require_shape(bias, "Bias", (1, outputs))
    return out + bias


bilinear_tensor_product.derive_gradient()


@oarlock.operator
def fold(op: OpMaker) -> None:
    """Puts each column back as a window of an image, and adds where they overlap: the transpose of `unfold`."""
    op.input("X", "[batch, channels * taps, windows].")
    op.output("Y", "[batch, channels, height, width].")
    of_length(op.attr("output_sizes", list[int], "The image's height and width.").greater_than(0), 2)
    of_length(op.attr("kernel_sizes", list[int], "The window's height and width.").greater_than(0), 2)
    declare_steps(op, "strides", 2)
    of_length(op.attr("paddings", list[int], "What is cut from the top, left, bottom and right.").at_least(0), 4)
    declare_steps(op, "dilations", 2)
    op.example(X=(1, 8, 8), output_sizes=[3, 3], kernel_sizes=[2, 2], paddings=[1, 0, 1, 0])


@fold.signature
def _(
    x: Value, *, output_sizes: Shape, kernel_sizes: Shape, strides: Shape, paddings: Shape, dilations: Shape
) -> Value:
    require_rank(x, "X", 3)
    require(x.dtype != "bool", f"X must hold numbers, found {x}")
    padding, taps = Padding(paddings[:2], paddings[2:]), math.prod(kernel_sizes)
    size = output_size(output_sizes, tuple(map(span, kernel_sizes, dilations)), strides, padding)
    require(x.shape[1] % taps == 0, f"the rows of {x} do not divide into windows of {list(kernel_sizes)}")
    require(x.shape[2] == math.prod(size), f"X must have a column for each of {list(size)} windows, found {x}")
    planes = x.shape[0], x.shape[1] // taps
    x = movement.transpose(movement.reshape(x, shape=(*planes, *kernel_sizes, *size)), order=(0, 1, 4, 2, 5, 3))
    x = movement.reshape(x, shape=(*planes, size[0] * kernel_sizes[0], size[1] * kernel_sizes[1]))
    axes = zip(tap_positions(size, kernel_sizes, strides, dilations), output_sizes, *padding, strict=True)
    for axis, (places, length, before, after) in enumerate(axes, 2):
        places = movement.along(movement.reshape(places, shape=(places.size,)), axis, 4)
        padded = max(before + length + after, span(kernel_sizes[axis - 2], dilations[axis - 2]))
        x = movement.narrowed(added_along(replaced(x.shape, axis, padded), places, x, axis), axis, before, length)
    return x


fold.derive_gradient()


@oarlock.operator
def spectral_norm(op: OpMaker) -> None:
    """A weight over its largest singular value, which power iteration estimates."""
    op.input("Weight", "A tensor of rank 2 to 5, taken for a matrix whose rows lie along `dim`.")
    op.input("U", "A guess at the left singular vector.")
    op.input("V", "A guess at the right one.")
    op.output("Out", "A tensor like Weight.")
    op.attr("dim", int, "The axis of the rows.").default(0).one_of(0, 1)
    op.attr("power_iters", int, "How often to improve the guesses.").default(1).at_least(0).at_most(
        _MAX_POWER_ITERATIONS
    )
    op.attr("eps", float, "Added to a vector's length before dividing by it.").default(1e-12)
    op.example(Weight=(2, 3, 2), U=(3,), V=(4,), dim=1)


@spectral_norm.signature
def _(weight: Value, u: Value, v: Value, *, dim: int, power_iters: int, eps: float) -> Value:
    def unit(vector: Value) -> Value:
        return vector / (sqrt(reduce_sum(vector * vector, axes=(0, 1))) + eps)

    require_floats(weight, "Weight")
    require_rank(weight, "Weight", 2, 3, 4, 5)
    rows, columns = weight.shape[dim], math.prod(replaced(weight.shape, dim, 1))
    require(
        (u.size == rows) & (v.size == columns), f"U and V must have {rows} and {columns} elements, found {u} and {v}"
    )
    matrix = movement.reshaped(movement.moved_axis(weight, dim, 0), (rows, columns))
    u, v = movement.reshaped(u, (1, rows)), movement.reshaped(v, (columns, 1))
    for _ in range(power_iters):
        v = movement.reshaped(unit(matmul(u, matrix)), v.shape)
        u = movement.reshaped(unit(matmul(matrix, v)), u.shape)
    return weight / matmul(u, matmul(matrix, v))


spectral_norm.derive_gradient(wrt="Weight")


@oarlock.operator
def swiglu(op: OpMaker) -> None:
    """silu(x) * y."""
    op.input("x", "A floating-point tensor. Without y, its last axis holds x and then y.")
    op.input("y", "A tensor like x.").dispensable()
    op.output("out", "The product.")
    op.example(x=(2, 6))


@swiglu.signature
def _(x: Value, y: Value | None) -> Value:
    require_floats(x, "x")
    if y is None:
        last = axis_of(-1, x.ndim)
        require(x.shape[last] % 2 == 0, f"without y, the last axis of x must have an even size, found {x}")
        x, y = movement.pieces(x, last, [x.shape[last] // 2] * 2)
    return swish(x) * y


swiglu.derive_gradient()


def _share(count: int, ratio: float) -> int:
    return int(np.float32(count) * np.float32(ratio))


@oarlock.operator
def temporal_shift(op: OpMaker) -> None:
    """Gives each frame some channels of the frame before it, and as many of the one after. Zeros fill the ends."""
    op.input("X", "A batch of images: the frames of one clip, then those of the next.")
    op.output("Out", "A tensor like X.")
    op.attr("seg_num", int, "How many frames a clip has.").greater_than(0)
    op.attr("shift_ratio", float, "The share of the channels that moves each way.").default(0.25).at_least(0).at_most(
        0.5
    )
    op.attr("data_format", str, "Channels first or last.").default("NCHW").one_of("NCHW", "NHWC")
    op.example(X=(3, 4, 1, 2), seg_num=3)


@temporal_shift.signature
def _(x: Value, *, seg_num: int, shift_ratio: float, data_format: str) -> Value:
    require_rank(x, "X", 4)
    require(x.shape[0] % seg_num == 0, f"the batch of {x} does not divide into clips of seg_num {seg_num}")
    clips = movement.reshape(x, shape=(x.shape[0] // seg_num, seg_num, *x.shape[1:]))
    axis, ends = 4 if is_channels_last(data_format) else 2, (0, 1, 0, 0, 0)
    channels = clips.shape[axis]
    first, second = derive(_share, channels, shift_ratio), derive(_share, 2 * channels, shift_ratio)
    *moving, still = movement.pieces(clips, axis, (first, second - first, channels - second))
    moved = (
        movement.narrowed(movement.pad(part, before=ends, after=ends), 1, start, seg_num)
        for part, start in zip(moving, (0, 2), strict=True)
    )
    return movement.reshape(movement.concat(*moved, still, axis=axis), shape=x.shape)


temporal_shift.derive_gradient()


@without_gradient
@oarlock.operator
def gather_tree(op: OpMaker) -> None:
    """The whole sequence that ends in each beam of a beam search."""
    op.input("Ids", "[steps, batch, beams]: what each beam chose.")
    op.input("Parents", "Like Ids: the beam of the step before that each continues.")
    op.output("Out", "A tensor like Ids.")
    op.example(Ids=(3, 1, 2), Parents=np.array([[[0, 0]], [[1, 0]], [[1, 1]]], "int64"))


def _doublings(steps: int) -> int:
    return max(steps - 2, 0).bit_length()


@gather_tree.signature
def _(ids: Value, parents: Value) -> Value:
    require_rank(ids, "Ids", 3)
    require_shape(parents, "Parents", ids.shape)
    require_indices(parents)
    steps, same = ids.shape[0], as_dtype(positions_along(ids, 2), parents.dtype)

    def later(maps: Value, distance: int) -> Value:
        filler = movement.expanded(same, replaced(ids.shape, 0, distance))
        return movement.narrowed(movement.concat(maps, filler, axis=0), 0, distance, steps)

    # `beams[t]` maps a later step's beams to those of step t. Each round doubles how much later that is.
    beams = later(parents, 1)
    for done in range(int(derive(_doublings, steps))):
        beams = take_along(beams, later(beams, 2**done), axis=2)
    return take_along(ids, beams, axis=2)
