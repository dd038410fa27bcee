"""Convolution, pooling and resizing.

The kernels are told their output's size, whereas OpenVINO derives it from the padding after the input.
"""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from oarlock import Array, Call, Value
from oarlock_openvino.builders.table import builds
from oarlock_openvino.network import Network, Node, Unfit
from oarlock_ops.kernels.pooling import sliding_windows
from oarlock_ops.kernels.resampling import TAPS, sources
from oarlock_ops.kernels.windows import span

Shape = tuple[int, ...]


def _after(length: int, extent: int, stride: int, before: int, count: int) -> int:
    """Return a padding that gives `count` windows. Equal paddings come first, so that one model fits all lengths."""
    least = (count - 1) * stride + extent - before - length
    if least + stride <= 0:
        raise Unfit
    return before if least <= before < least + stride else max(least, 0)


def _grouped(net: Network, weight: Value, groups: int) -> Node:
    first, *rest = net.fixed(weight.shape)
    return net.reshape(net[weight], (groups, first // groups, *rest))


def convolution(net: Network, x: Value, weight: Value, *, size: Shape, **args: Any) -> Node:
    strides, before, dilations, groups = (net.fixed(args[key]) for key in ("strides", "before", "dilations", "groups"))
    extents = map(span, net.fixed(weight.shape)[2:], dilations)
    after = [net.decide(_after, *axis) for axis in zip(x.shape[2:], extents, strides, before, size, strict=True)]
    if groups == 1:
        return net.ops.convolution(net[x], net[weight], strides, before, after, dilations)
    return net.ops.group_convolution(net[x], _grouped(net, weight, groups), strides, before, after, dilations)


builds("conv2d", ieee=True)(convolution)
builds("conv3d", ieee=True)(convolution)


def _surplus(length: int, extent: int, stride: int, before: int, count: int) -> int:
    return (length - 1) * stride + extent - before - count


@builds("conv2d_transpose", ieee=True)
def conv2d_transpose(net: Network, x: Value, weight: Value, *, size: Shape, **args: Any) -> Node:
    strides, before, dilations, groups = (net.fixed(args[key]) for key in ("strides", "before", "dilations", "groups"))
    extents = map(span, net.fixed(weight.shape)[2:], dilations)
    surplus = [net.decide(_surplus, *axis) for axis in zip(x.shape[2:], extents, strides, before, size, strict=True)]
    geometry = {"pads_begin": before, "pads_end": [max(n, 0) for n in surplus], "dilations": dilations}
    if groups == 1:
        out = net.ops.convolution_backprop_data(net[x], net[weight], strides, **geometry)
    else:
        out = net.ops.group_convolution_backprop_data(net[x], _grouped(net, weight, groups), strides, **geometry)
    if min(surplus) >= 0:
        return out
    return net.ops.pad(out, net.constant([0] * 4), net.constant([0, 0, *(max(-n, 0) for n in surplus)]), "constant")


def _not_an_image(call: Call) -> str | None:
    return None if 3 <= call.operands[0].ndim <= 5 else "it takes one to three spatial axes"


def _after_pool(length: int, window: int, stride: int, before: int, count: int) -> int:
    if before >= window or (count - 1) * stride - before >= length:  # a window that meets nothing
        raise Unfit
    return _after(length, window, stride, before, count)


def _overhang(length: int, window: int, stride: int, before: int, count: int) -> Array:
    """Return what corrects means over whole windows, of which the last may reach past the padding."""
    return np.asarray(window / sliding_windows(length, window, stride, before, count, False).counts, np.float32)


def _along(net: Network, vector: Node, axis: int, rank: int) -> Node:
    return net.reshape(vector, [-1 if other == axis else 1 for other in range(rank)])


@builds("pool", declines=_not_an_image)
def pool(net: Network, x: Value, *, kind: str, size: Shape, exclusive: bool, **args: Shape) -> Node:
    window, strides, before = (net.fixed(args[key]) for key in ("window", "strides", "before"))
    axes = list(zip(x.shape[2:], window, strides, before, size, strict=True))
    after = [net.decide(_after_pool, *axis) for axis in axes]
    if kind == "max":
        return net.ops.max_pool(net[x], strides, [1] * len(axes), before, after, window).output(0)
    out = net.ops.avg_pool(net[x], strides, before, after, window, bool(exclusive))
    for axis, sizes in enumerate(axes):
        if not exclusive and after[axis] > before[axis]:
            out = net.ops.multiply(out, _along(net, net.table(_overhang, *sizes), axis + 2, x.ndim))
    return out


@builds("adaptive_pool", declines=_not_an_image)
def adaptive_pool(net: Network, x: Value, *, kind: str, size: Shape) -> Node:
    if kind == "max":
        return net.ops.adaptive_max_pool(net[x], net.sizes(size), "i32").output(0)
    return net.ops.adaptive_avg_pool(net[x], net.sizes(size))


def _coordinates(method: str, lengths: Shape, size: Shape, ratios: tuple[float, ...], centred: bool) -> str | None:
    """Return the mode in which OpenVINO reads the same pixels as the kernel, if there is one."""
    axes = list(zip(lengths, size, ratios, strict=True))
    if method == "nearest":
        repeats = all(
            count % length == 0
            and np.array_equal(sources(method, length, count, ratio, centred)[0][0], np.arange(count) * length // count)
            for length, count, ratio in axes
        )
        return "asymmetric" if repeats else None
    if method == "linear" and min(*size, *lengths) > 1:
        gap = 0 if centred else 1
        if all(math.isclose(ratio, (length - gap) / (count - gap), rel_tol=2e-7) for length, count, ratio in axes):
            return "half_pixel" if centred else "align_corners"
    return None


def _tap(part: int, tap: int, *sizes: Any) -> Array:
    return np.array(sources(*sizes)[part][tap], (np.int32, np.float32)[part])


@builds("resize")
def resize(net: Network, x: Value, *, method: str, size: Shape, ratios: tuple[float, ...], centred: bool) -> Node:
    ops, out = net.ops, net[x]
    if x.ndim == 4 and (mode := net.decide(_coordinates, method, x.shape[2:], size, ratios, centred)):
        style = "nearest" if method == "nearest" else "linear_onnx"
        rules = {"coordinate_transformation_mode": mode, "nearest_mode": "floor", "axes": net.constant([2, 3])}
        return ops.interpolate(out, net.sizes(size), style, "sizes", **rules)
    for axis, sizes in enumerate(zip(x.shape[2:], size, ratios, strict=True), 2):
        terms = []
        for tap in range(TAPS[method]):
            indices, weights = (partial(_tap, part, tap, method) for part in (0, 1))
            term = ops.gather(out, net.table(indices, *sizes, centred), net.constant(axis))
            if method != "nearest":
                term = ops.multiply(term, _along(net, net.table(weights, *sizes, centred), axis, x.ndim))
            terms.append(term)
        out = reduce(ops.add, terms)
    return out
