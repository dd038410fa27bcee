"""Convolution and pooling."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import FLOATS, Array, Value, derive, int_array, require
from oarlock_onnx.operators.common import ints, listed
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import convolution, movement, pooling
from oarlock_ops.kernels.indexing import added_along, put_along
from oarlock_ops.kernels.windows import span, tap_values
from oarlock_ops.shapes import Shape, require_shape


class Geometry(NamedTuple):
    window: Shape
    strides: Shape
    before: Shape
    dilations: Shape
    size: Shape
    after: Shape


def _steps(rank: int, strides: Any, dilations: Any, pads: Any, auto_pad: str | None) -> tuple[Shape, Shape, Shape]:
    require(auto_pad in (None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad {auto_pad!r} is not known")
    found = strides or (1,) * rank, dilations or (1,) * rank, (auto_pad != "VALID" and pads) or (0,) * 2 * rank
    require(
        rank > 0 and list(map(len, found)) == [rank, rank, 2 * rank],
        f"strides, dilations or pads do not fit {rank} axes",
    )
    require(
        min(found[0] + found[1]) > 0 and min(found[2]) >= 0, "strides and dilations must be positive, pads not negative"
    )
    return found


def _same_padding(length: int, extent: int, stride: int) -> int:
    return max((-(-length // stride) - 1) * stride + extent - length, 0)


def _rounded_up(length: int, extent: int, stride: int, before: int, after: int) -> int:
    """A window may hang over the end, but not begin in the padding there."""
    count = -(-(length + before + after - extent) // stride) + 1
    return count - ((count - 1) * stride >= length + before)


def geometry(
    image: Shape,
    window: Shape,
    *,
    auto_pad: Any = None,
    pads: Any = None,
    strides: Any = None,
    dilations: Any = None,
    ceil_mode: int = 0,
) -> Geometry:
    require(len(window or ()) == len(image), f"the window {window} does not fit {len(image)} axes")
    strides, dilations, pads = _steps(len(image), strides, dilations, pads, auto_pad)
    axes = []
    for length, taps, stride, dilation, before, after in zip(
        image, window, strides, dilations, pads, pads[len(image) :], strict=False
    ):
        extent = span(taps, dilation)
        if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
            total = derive(_same_padding, length, extent, stride) if stride > 1 else extent - 1
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        count = (length + before + after - extent) // stride + 1
        if ceil_mode and auto_pad in (None, "NOTSET"):
            count = derive(_rounded_up, length, extent, stride, before, after)
        require((taps > 0) & (count > 0), f"the window {list(window)} does not fit the image {list(image)}")
        axes.append((taps, stride, before, dilation, count, after))
    return Geometry(*zip(*axes, strict=True))


def _flat(x: Value) -> Value:
    """Return a sequence as an image of one row."""
    return xp.expand_dims(x, 2)


def _convolved(specs: dict[int, Any], x: Value, weight: Value, group: int, **args: Shape) -> Value:
    if x.ndim == 3:
        wider = {name: (int(name != "before"), *sizes) for name, sizes in args.items()}
        return xp.squeeze(_convolved(specs, _flat(x), _flat(weight), group, **wider), 2)
    require(x.ndim in specs, f"{x.ndim - 2} spatial axes are not supported")
    result: Value = specs[x.ndim](x, weight, groups=group, **args)
    return result


def _biased(x: Value, bias: Value | None) -> Value:
    if bias is not None:
        require_shape(bias, "B", x.shape[1:2])
    return x if bias is None else x + movement.along(bias, 1, x.ndim)


def _require_window(x: Value, weight: Value, kernel_shape: Shape | None) -> None:
    require(x.ndim == weight.ndim >= 3, f"the weight {weight} does not fit {x}")
    require_shape(weight, "by kernel_shape, W", (*weight.shape[:2], *(kernel_shape or weight.shape[2:])))


@defines("Conv", (2, 3, 6, 7), (4, 3, 3, 3), (4,), pads=[1, 1, 1, 1])
def convolve(
    x: Value,
    weight: Value,
    bias: Value | None,
    conv2d: Any = convolution.conv2d,
    *,
    group: int,
    kernel_shape: Any,
    **attrs: Any,
) -> Value:
    _require_window(x, weight, kernel_shape)
    _, strides, before, dilations, size, _ = geometry(x.shape[2:], weight.shape[2:], **attrs)
    specs = {4: conv2d, 5: convolution.conv3d}
    return _biased(
        _convolved(specs, x, weight, group, strides=strides, before=before, dilations=dilations, size=size), bias
    )


@defines("ConvTranspose", (1, 3, 4, 5), (3, 2, 3, 3), (2,), strides=[2, 2])
def _(
    x: Value,
    weight: Value,
    bias: Value | None,
    *,
    group: int,
    kernel_shape: Any,
    output_padding: Any,
    output_shape: Any,
    **attrs: Any,
) -> Value:
    _require_window(x, weight, kernel_shape)
    rank, mode = x.ndim - 2, attrs["auto_pad"]
    strides, dilations, pads = _steps(rank, **attrs)
    axes = zip(x.shape[2:], weight.shape[2:], strides, dilations, output_padding or (0,) * rank, strict=True)
    whole = [(length - 1) * stride + span(taps, dilation) + extra for length, taps, stride, dilation, extra in axes]
    before, size = (
        pads[:rank],
        tuple(n - first - last for n, first, last in zip(whole, pads, pads[rank:], strict=False)),
    )
    if output_shape or mode in ("SAME_UPPER", "SAME_LOWER"):
        size = (
            output_shape[-rank:]
            if output_shape
            else tuple(n * step for n, step in zip(x.shape[2:], strides, strict=True))
        )
        totals = (derive(max, n - wanted, 0) for n, wanted in zip(whole, size, strict=True))
        before = tuple((total + (mode != "SAME_UPPER")) // 2 for total in totals)
    specs = {
        4: convolution.conv2d_transpose,
        5: convolution.transposed_by_mirroring,
    }
    return _biased(
        _convolved(specs, x, weight, group, strides=strides, before=before, dilations=dilations, size=size), bias
    )


def _taps(x: Value, about: Geometry, filler: Any) -> list[Value]:
    return [met for _, met in tap_values(x, *about[:5], filler)]


def _pooled(x: Value, kind: str, about: Geometry, exclusive: bool) -> Value:
    if x.ndim == 3:
        wider = Geometry(*((first, *sizes) for first, sizes in zip((1, 1, 0, 1, 1, 0), about, strict=True)))
        return xp.squeeze(_pooled(_flat(x), kind, wider, exclusive), 2)
    window, strides, before, _, size, _ = about
    return pooling.pool(x, kind=kind, window=window, strides=strides, before=before, size=size, exclusive=exclusive)


def _positions(x: Value, column_major: bool = False) -> Value:
    """Return where each element lies in the flattened tensor."""
    order = (0, 1, *reversed(range(2, x.ndim))) if column_major else range(x.ndim)
    return xp.permute_dims(xp.reshape(xp.arange(x.size), [x.shape[axis] for axis in order]), order)


@defines("MaxPool", (2, 3, 6, 7), kernel_shape=[2, 2], num_results=1)
def _(x: Value, *, kernel_shape: Shape, num_results: int, storage_order: int = 0, **attrs: Any) -> Any:
    about = geometry(x.shape[2:], kernel_shape, **attrs)
    if num_results == 1 and x.dtype in FLOATS and set(about.dilations) == {1}:
        return _pooled(x, "max", about, exclusive=True)
    taps = _taps(x, about, -math.inf if x.dtype in FLOATS else np.iinfo(x.dtype).min)
    largest, found = functools.reduce(xp.maximum, taps), None
    for met, places in zip(taps[::-1], _taps(_positions(x, bool(storage_order)), about, -1)[::-1], strict=True):
        found = places if found is None else xp.where((met == largest) & (places >= 0), places, found)
    return largest, found


def _counts(
    size: int, length: int, taps: int, stride: int, before: int, dilation: int, after: int, padded: int
) -> Array:
    met = np.add.outer(np.arange(size) * stride - before, np.arange(taps) * dilation)
    return ((met >= -before * padded) & (met < length + after * padded)).sum(1)


@defines("AveragePool", (2, 3, 6, 7), kernel_shape=[2, 2])
def average_pool(x: Value, *, kernel_shape: Shape, count_include_pad: int, **attrs: Any) -> Value:
    about = geometry(x.shape[2:], kernel_shape, **attrs)
    ambiguous = count_include_pad and attrs.get("ceil_mode") and set(about.dilations) != {1}
    require(not ambiguous, "ONNX and ONNX Runtime disagree on count_include_pad with ceil_mode and dilations")
    even = oarlock.is_static((about.before, about.after)) and about.before == about.after
    if set(about.dilations) == {1} and (even or not count_include_pad):
        return _pooled(x, "avg", about, exclusive=not count_include_pad)
    total: Value = functools.reduce(xp.add, _taps(x, about, 0))
    for axis, (taps, stride, before, dilation, size, after) in enumerate(zip(*about, strict=True), 2):
        sizes = x.shape[axis], taps, stride, before, dilation, after, int(bool(count_include_pad))
        total = total / movement.along(movement.vector(_counts, size, x.dtype, *sizes), axis, x.ndim)
    return total


@defines("LpPool", (2, 3, 6, 7), kernel_shape=[2, 2])
def _(x: Value, *, kernel_shape: Shape, p: int, **attrs: Any) -> Any:
    require(p > 0, f"p must be positive, found {p}")
    return functools.reduce(xp.add, _taps(abs(x) ** p, geometry(x.shape[2:], kernel_shape, **attrs), 0)) ** (1 / p)


_IMAGE = (2, 3, 4, 5)
defines("GlobalAveragePool", _IMAGE)(lambda x: xp.mean(x, range(2, x.ndim), keepdims=True))
defines("GlobalMaxPool", _IMAGE)(lambda x: xp.max(x, range(2, x.ndim), keepdims=True))
defines("GlobalLpPool", _IMAGE)(lambda x, *, p: xp.sum(abs(x) ** p, range(2, x.ndim), keepdims=True) ** (1 / p))


@defines("MaxUnpool", (1, 1, 2), ints([[1, 2]]), kernel_shape=[2], strides=[2])
def _(x: Value, indices: Value, wanted: Value | None, *, kernel_shape: Shape, pads: Any, strides: Any) -> Value:
    strides, _, pads = _steps(rank := x.ndim - 2, strides, None, pads, None)
    axes = zip(x.shape[2:], kernel_shape, strides, pads[:rank], pads[rank:], strict=True)
    shape = listed(wanted) or (*x.shape[:2], *((n - 1) * step + taps - a - b for n, taps, step, a, b in axes))
    require_shape(indices, "I", x.shape)
    zeros = movement.full((math.prod(shape),), 0, x.dtype)
    return xp.reshape(put_along(zeros, indices.reshape(x.size), x.reshape(x.size), axis=0, mode="assign"), shape)


@defines("Col2Im", (1, 4, 4), ints(3, 3), ints(2, 2))
def _(x: Value, image_shape: Value, block_shape: Value, **attrs: Any) -> Value:
    require(x.ndim == 3, f"expected a tensor of rank 3, found {x}")
    image, window = int_array(image_shape), tuple(map(int, int_array(block_shape)))
    about, pixels, taps = geometry(image, window, **attrs), math.prod(image), math.prod(window)
    # What falls in the padding goes to one more pixel, which is then cut off.
    places = xp.reshape(xp.stack(_taps(xp.reshape(xp.arange(1, pixels + 1), (1, 1, *image)), about, 0)), (1, 1, -1))
    columns = xp.reshape(x, (x.shape[0], x.shape[1] // taps, taps * math.prod(about.size)))
    summed = added_along((*columns.shape[:2], pixels + 1), places, columns, 2)
    return xp.reshape(summed[..., 1:], (*columns.shape[:2], *image))
