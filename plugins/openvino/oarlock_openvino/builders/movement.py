"""Kernels that move elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import Array, Call, Value, is_static
from oarlock_openvino.builders.table import ANY, INTEGER, builds
from oarlock_openvino.network import INTEGER_LIMIT, Network, Node, Unfit

Shape = tuple[int, ...]


@builds("reshape", ANY, ieee=True)
def reshape(net: Network, x: Value, *, shape: Shape) -> Node:
    return net.reshape(net[x], shape)


@builds("transpose", ANY, ieee=True)
def transpose(net: Network, x: Value, *, order: Shape) -> Node:
    return net.transpose(net[x], *order) if order else net[x]


@builds("concat", ANY, ieee=True)
def concat(net: Network, *parts: Value, axis: int) -> Node:
    return net.ops.concat([net[part] for part in parts], net.fixed(axis))


@builds("broadcast_to", ANY, ieee=True)
def broadcast_to(net: Network, x: Value, *, shape: Shape) -> Node:
    return net.ops.broadcast(net[x], net.sizes(shape)) if shape else net[x]


def _cut_axes(sizes: Shape, starts: Shape, steps: Shape, counts: Shape) -> list[int]:
    return [axis for axis, size in enumerate(sizes) if (starts[axis], steps[axis], counts[axis]) != (0, 1, size)]


def _stop(start: int, step: int, count: int) -> Array:
    stop = start + (count - 1) * step + (1 if step > 0 else -1)
    return np.array([stop if stop >= 0 else -(2**31) + 1], np.int32)  # -1 would count from the end


def _stride(step: int, count: int) -> int:
    """A step that is never taken may not fit int32."""
    return step if abs(step) < INTEGER_LIMIT or count > 1 else step // abs(step)


@builds("slice", ANY, ieee=True)
def slice_(net: Network, x: Value, *, starts: Shape, steps: Shape, shape: Shape) -> Node:
    axes = net.decide(_cut_axes, x.shape, starts, steps, shape)
    if not axes:
        return net[x]
    stops = net.ops.concat([net.table(_stop, starts[axis], steps[axis], shape[axis]) for axis in axes], 0)
    strides = net.constant([net.decide(_stride, steps[axis], shape[axis]) for axis in axes])
    cut = net.ops.slice(net[x], net.sizes([starts[axis] for axis in axes]), stops, strides, net.constant(axes))
    # With bounds that vary, OpenVINO loses sight of the sizes that do not.
    return cut if cut.get_output_partial_shape(0).is_static else net.reshape(cut, shape)


def _odd_filler(call: Call) -> str | None:
    value = call.args["value"]
    return None if is_static(value) and abs(value) < INTEGER_LIMIT else "the value is not a moderate constant"


@builds("pad", ANY, ieee=True, declines=_odd_filler)
def pad(net: Network, x: Value, *, before: Shape, after: Shape, value: Any) -> Node:
    if not x.ndim:
        return net[x]
    return net.ops.pad(net[x], net.sizes(before), net.sizes(after), "constant", net.constant(value, x.dtype))


@builds("take", ANY, ieee=True)
def take(net: Network, x: Value, indices: Value, *, axis: int) -> Node:
    net.require_between(net[indices], -1, x.shape[axis])  # OpenVINO would give zeros, or count from the end
    return net.ops.gather(net[x], net[indices], net.constant(axis))


@builds("checked_indices", INTEGER)
def checked_indices(net: Network, indices: Value, *, size: int) -> Node:
    net.require_between(net[indices], -1, size)
    return net[indices]


def _countable(size: int) -> None:
    if size > INTEGER_LIMIT:
        raise Unfit


@builds("iota", INTEGER)
def iota(net: Network, *, size: int) -> Node:
    net.decide(_countable, size)
    return net.table(lambda size: np.arange(size, dtype=np.int32), size)
