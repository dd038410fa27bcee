"""Convolutions, channels first.

`size` is the output's spatial shape, and `before` the zeros that precede the input along each spatial axis. Whatever
else a window reaches outside the input is zero too.
"""

from __future__ import annotations

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

from oarlock import FLOATS, Array, KernelSpec, TensorType, Value, derive, is_static, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.movement import reshape
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.kernels.windows import require_moderate_padding, span, tap_arrays, tap_values
from oarlock_ops.shapes import Shape, key, replaced, require_same_dtype


def _check(x: Value, weight: Value, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape) -> None:
    require_same_dtype(x, weight)
    require({x.ndim - 2, weight.ndim - 2, len(strides), len(before), len(dilations)} == {len(size)}, "the ranks differ")
    require(min(groups, *strides, *dilations) > 0, "groups, strides and dilations must be positive")
    require(weight.size > 0, f"the filter {weight} is empty")
    require(weight.shape[0] % groups == 0, f"the filter {weight} does not divide into {groups} groups")
    for amount in before:
        require(amount >= 0, f"paddings must not be negative, found {list(before)}")


def infer_conv(x: Value, weight: Value, **args: Any) -> TensorType:
    """Cross-correlation with a weight of [outputs, inputs / groups, *window]."""
    _check(x, weight, **args)
    require_moderate_padding(x, weight.shape[2:], args["strides"], args["before"], args["dilations"], args["size"])
    expected = weight.shape[1] * args["groups"]
    require(x.shape[1] == expected, f"the input has {x.shape[1]} channels, but the filter expects {expected}")
    return TensorType((x.shape[0], weight.shape[0], *args["size"]), x.dtype)


def compute_conv(
    x: Array, weight: Array, *, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape
) -> Array:
    wide = np.promote_types(x.dtype, np.float32)
    batch, outputs, inputs, pixels = len(x), len(weight), weight.shape[1], math.prod(size)
    result = np.zeros((batch, groups, outputs // groups, pixels), wide)
    for tap, met in tap_arrays(x, weight.shape[2:], strides, before, dilations, size, 0):
        factors = np.ascontiguousarray(weight[key(..., *tap)], wide).reshape(groups, -1, inputs)
        columns = met.reshape(batch, groups, inputs, pixels)
        result += factors * columns if inputs == 1 else factors @ columns
    return result.reshape(batch, outputs, *size).astype(x.dtype, copy=False)


def decompose_conv(
    x: Value, weight: Value, *, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape
) -> Value:
    batch, pixels = x.shape[0], math.prod(size)
    taps = tap_values(x, weight.shape[2:], strides, before, dilations, size, 0)
    columns = movement.concat(*(reshape(met, shape=(batch, x.shape[1], 1, pixels)) for _, met in taps), axis=2)
    outputs, depth = weight.shape[0], math.prod(weight.shape[1:])
    factors = reshape(weight, shape=(1, groups, outputs // groups, depth))
    return reshape(
        matmul(factors, reshape(columns, shape=(batch, groups, depth, pixels))), shape=(batch, outputs, *size)
    )


def filtered(columns: Value, weight: Value, groups: int, size: Shape) -> Value:
    """Finish a convolution, given what each tap meets as [batch, inputs, taps, pixels]."""
    plain = {"strides": (1, 1), "before": (0, 0), "dilations": (1, 1), "size": (1, columns.shape[3])}
    found = conv2d(columns, reshape(weight, shape=(*weight.shape[:2], columns.shape[2], 1)), groups=groups, **plain)
    return reshape(found, shape=(*found.shape[:2], *size))


conv2d: KernelSpec[Value] = KernelSpec("conv2d", infer_conv, FLOATS)
conv2d.reference(compute_conv)
conv2d.decomposition(decompose_conv)

_PLAIN = {"strides": (1, 1), "before": (0, 0), "dilations": (1, 1), "groups": 1}
_sample = partial(conv2d.sample, **_PLAIN)
_sample((2, 19, 5, 7), (37, 19, 1, 1), size=(5, 7))
_sample((1, 5, 7, 8), (24, 5, 1, 1), strides=(2, 2), size=(4, 4))
_sample((2, 3, 9, 23), (16, 3, 3, 3), strides=(2, 2), before=(1, 1), size=(5, 12))
_sample((1, 9, 6, 15), (21, 9, 3, 3), before=(1, 1), size=(6, 15))
_sample((1, 6, 8, 9), (10, 3, 2, 3), before=(0, 3), dilations=(3, 2), groups=2, size=(6, 9))
_sample((2, 19, 5, 21), (19, 1, 3, 3), before=(1, 1), groups=19, size=(5, 21))
_sample((1, 8, 7, 27), (8, 1, 5, 5), strides=(1, 2), before=(2, 2), groups=8, size=(7, 14))
_sample((1, 3, 6, 6), (6, 1, 3, 3), before=(2, 2), dilations=(2, 2), groups=3, size=(6, 6))

conv3d: KernelSpec[Value] = KernelSpec("conv3d", infer_conv, FLOATS)
conv3d.reference(compute_conv)


@conv3d.decomposition
def _(x: Value, weight: Value, *, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape) -> Value:
    """Add up a `conv2d` for each plane of the filter, with the depth as part of the batch."""
    (batch, channels, _, *image), depth, parts = x.shape, size[0], []
    down = (weight.shape[2], 1, 1), (strides[0], 1, 1), (before[0], 0, 0), (dilations[0], 1, 1), (depth, *image)
    across = {"strides": strides[1:], "before": before[1:], "dilations": dilations[1:], "size": size[1:]}
    for (tap, _, _), met in tap_values(x, *down, 0):
        planes = reshape(movement.moved_axis(met, 2, 1), shape=(batch * depth, channels, *image))
        factors = reshape(movement.narrowed(weight, 2, tap, 1), shape=(*weight.shape[:2], *weight.shape[3:]))
        parts.append(conv2d(planes, factors, groups=groups, **across))
    return movement.moved_axis(
        reshape(sum(parts[1:], parts[0]), shape=(batch, depth, weight.shape[0], *size[1:])), 1, 2
    )


_sample = partial(conv3d.sample, strides=(1, 2, 1), before=(1, 0, 2), dilations=(1, 1, 2), size=(4, 2, 5))
_sample((2, 3, 3, 4, 5), (5, 3, 2, 2, 3), groups=1)
_sample((1, 4, 3, 4, 5), (6, 2, 2, 1, 3), groups=2)


def _infer_transposed(x: Value, weight: Value, **args: Any) -> TensorType:
    """The gradient of `conv2d` by its input. The weight is [inputs, outputs / groups, *window].

    Input `i` adds, through tap `t`, to output `i * stride + t * dilation - before`.
    """
    _check(x, weight, **args)
    expected = weight.shape[0]
    require(x.shape[1] == expected, f"the input has {x.shape[1]} channels, but the filter expects {expected}")
    return TensorType((x.shape[0], weight.shape[1] * args["groups"], *args["size"]), x.dtype)


conv2d_transpose: KernelSpec[Value] = KernelSpec("conv2d_transpose", _infer_transposed, FLOATS)


@conv2d_transpose.reference
def _(x: Array, weight: Array, *, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape) -> Array:
    wide = np.promote_types(x.dtype, np.float32)
    (batch, inputs, *image), outputs = x.shape, weight.shape[1] * groups
    columns = x.reshape(batch, groups, inputs // groups, math.prod(image))
    result = np.zeros((batch, outputs, *size), wide)
    for tap in itertools.product(*map(range, weight.shape[2:])):
        factors = np.ascontiguousarray(weight[key(..., *tap)], wide).reshape(groups, inputs // groups, -1)
        added = (factors.swapaxes(1, 2) @ columns).reshape(batch, outputs, *image)
        sources, targets = [], []
        for axis, stride in enumerate(strides):
            landing = np.arange(image[axis]) * stride + tap[axis] * dilations[axis] - before[axis]
            sources.append(np.flatnonzero((landing >= 0) & (landing < size[axis])))
            targets.append(landing[sources[-1]])
        result[key(..., *np.ix_(*targets))] += added[key(..., *np.ix_(*sources))]
    return result.astype(x.dtype, copy=False)


@conv2d_transpose.decomposition
def transposed_by_mirroring(
    x: Value, weight: Value, *, strides: Shape, before: Shape, dilations: Shape, groups: int, size: Shape
) -> Value:
    """Spread the input out with zeros, and convolve it with the mirrored filter."""
    (inputs, outputs, *window), padding = weight.shape, []
    for axis, (stride, dilation, cut) in enumerate(zip(strides, dilations, before, strict=True), 2):
        shape, zeros = x.shape, (0,) * (x.ndim + 1)
        if stride > 1:
            x = reshape(x, shape=(*shape[: axis + 1], 1, *shape[axis + 1 :]))
            x = movement.pad(x, before=zeros, after=replaced(zeros, axis + 1, stride - 1))
            x = reshape(x, shape=replaced(shape, axis, shape[axis] * stride))
        lead = span(window[axis - 2], dilation) - 1 - cut
        dropped = derive(min, derive(max, -lead, 0), x.shape[axis])
        x = movement.narrowed(x, axis, dropped, x.shape[axis] - dropped)
        padding.append(derive(max, lead, 0))
        weight = movement.narrowed(weight, axis, window[axis - 2] - 1, window[axis - 2], step=-1)
    grouped = movement.moved_axis(reshape(weight, shape=(groups, inputs // groups, outputs, *window)), 2, 1)
    mirrored = reshape(grouped, shape=(groups * outputs, inputs // groups, *window))
    conv, steps = conv2d if x.ndim == 4 else conv3d, (1,) * len(size)
    return conv(x, mirrored, strides=steps, before=tuple(padding), dilations=dilations, groups=groups, size=size)


_sample = partial(conv2d_transpose.sample, **_PLAIN)
_sample((2, 9, 4, 7), (9, 19, 2, 2), strides=(2, 2), size=(8, 14))
_sample((1, 5, 3, 9), (5, 1, 2, 2), strides=(2, 2), size=(6, 18))
_sample((1, 3, 5, 4), (3, 4, 3, 4), strides=(2, 3), before=(1, 2), size=(10, 9))
_sample((1, 4, 4, 5), (4, 3, 3, 1), strides=(2, 2), dilations=(2, 1), groups=2, size=(11, 10))
_sample((1, 2, 6, 6), (2, 2, 2, 3), before=(2, 1), size=(3, 6))


def _filter_gradient(
    x: Value, grad: Value, weight: Value, *, strides: Shape, before: Shape, dilations: Shape, groups: int
) -> Value:
    """Return the gradient of the weight that convolves `x` to something like `grad`, keeping images channels-last."""
    (outputs, inputs, *window), size = weight.shape, grad.shape[2:]
    taps = [met for _, met in tap_values(x, tuple(window), strides, before, dilations, size, 0)]
    if is_static(weight.shape) and (outputs, inputs) == (groups, 1):
        sums = [reduce_sum(met * grad, axes=(0, *range(2, x.ndim))) for met in taps]
        return reshape(
            movement.concat(*(reshape(part, shape=(groups, 1)) for part in sums), axis=1), shape=weight.shape
        )
    pixels = x.shape[0] * math.prod(size)
    columns = movement.moved_axis(movement.concat(*taps, axis=1) if len(taps) > 1 else taps[0], 1, -1)
    columns = movement.moved_axis(reshape(columns, shape=(pixels, len(taps), groups, inputs)), 2, 0)
    rows = reshape(movement.moved_axis(grad, 1, 0), shape=(groups, outputs // groups, pixels))
    product = matmul(rows, reshape(columns, shape=(groups, pixels, len(taps) * inputs)))
    return movement.moved_axis(reshape(product, shape=(outputs, *window, inputs)), x.ndim - 1, 1)


@conv2d.gradient
@conv3d.gradient
def _(grad: Value, out: Value, x: Value, weight: Value, *, size: Shape, **args: Any) -> tuple[Value, Value]:
    # Devices have a depthwise convolution, but no depthwise transposed one.
    mirror = x.ndim != 4 or (is_static(weight.shape) and weight.shape[:2] == (args["groups"], 1))
    by_x = (transposed_by_mirroring if mirror else conv2d_transpose)(grad, weight, size=x.shape[2:], **args)
    return by_x, _filter_gradient(x, grad, weight, **args)


@conv2d_transpose.gradient
def _(grad: Value, out: Value, x: Value, weight: Value, *, size: Shape, **args: Any) -> tuple[Value, Value]:
    return conv2d(grad, weight, size=x.shape[2:], **args), _filter_gradient(grad, x, weight, **args)
