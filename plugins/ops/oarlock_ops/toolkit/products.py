"""Matrix products and channels-last convolutions, over weights packed into panels of columns."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from oarlock import FLOATS, Array, BoundCall, Call, Kernel, Tensor, Value, is_static
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.shapes import Shape, ceil_div


def and_fused(kernel: Kernel, can_fuse: Callable[[str, Mapping[str, Any]], bool]) -> list[Kernel]:
    """Return a kernel and its form with an epilogue, which takes the activations that `can_fuse(name, args)` allows."""

    def declines(call: Call) -> str | None:
        epilogue = call.args["epilogue"]
        if epilogue.activation is not None and not can_fuse(epilogue.activation.name, epilogue.activation_args):
            return f"{epilogue.activation.name} cannot be fused"
        return kernel.declines(call) if kernel.declines else None

    dtypes = FLOATS.intersection(kernel.dtypes)
    return [kernel, dataclasses.replace(kernel, name=f"fused_{kernel.name}", dtypes=dtypes, declines=declines)]


def filter_matrix(weight: Value, groups: int, transposed: bool) -> Value:
    """Turn a filter as a channels-last kernel gets it into [groups, height, width, inputs, outputs]."""
    grouped = movement.reshape(weight, shape=(groups, weight.shape[0] // groups, *weight.shape[1:]))
    return movement.moved_axis(grouped, 1, -2 if transposed else -1)


def is_depthwise(weight: Value, groups: int) -> bool:
    return is_static(weight.shape) and weight.shape[:2] == (groups, 1)


def pack_depthwise(weight: Value, width: int) -> Value:
    """Turn [channels, height, width, 1] into [panels, height, width, channels of a panel]."""
    matrix = movement.moved_axis(movement.reshape(weight, shape=weight.shape[:3]), 0, -1)
    return pack_panels(matrix, width=width, depth_axes=2)


def batch_starts(operand: Tensor, out: Tensor) -> Array:
    """Return where an operand of a batch of matrix products starts, for each product."""
    batch = operand.shape[: len(out.shape) - 2]
    each = np.arange(math.prod(batch)).reshape(batch) * math.prod(operand.shape[len(batch) :])
    return (each if batch == out.shape[:-2] else np.broadcast_to(each, out.shape[:-2])).ravel()


class Axis(NamedTuple):
    """One spatial axis: output `o` reads, through tap `t`, the input `o * stride + t * dilation - before`."""

    length: int
    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    #: Elements from one tap's weights to the next's, and from one output to the next.
    weight_step: int
    out_step: int

    @property
    def is_pointwise(self) -> bool:
        return (self.taps, self.stride, self.before, self.size) == (1, 1, 0, self.length)


def conv_axes(call: BoundCall, x: Tensor, window: Shape, tap_size: int) -> list[Axis]:
    """Return the vertical and the horizontal axis of a call whose weights take `tap_size` elements a tap."""
    _, _, width, channels = call.outputs[0].shape
    args, steps = call.args, ((window[1] * tap_size, tap_size), (width * channels, channels))
    geometry = x.shape[1:3], args["size"], window, args["strides"], args["dilations"], args["before"]
    return list(map(Axis._make, zip(*geometry, *steps, strict=True)))


class Phase(NamedTuple):
    """A plain convolution that gives one position, within each stride, of a transposed one's output."""

    vertical: Axis
    horizontal: Axis
    weight_start: int
    out_start: int


def _axis_phases(axis: Axis) -> list[tuple[Axis, int, int]]:
    phases, skip = [], axis.stride // math.gcd(axis.stride, axis.dilation)
    for phase in range(min(axis.stride, axis.size)):
        # The taps that reach these outputs, last first, since a later tap reads an earlier input.
        taps = [t for t in reversed(range(axis.taps)) if (phase + axis.before - t * axis.dilation) % axis.stride == 0]
        last = taps[0] if taps else 0
        plain = Axis(
            axis.length,
            size=ceil_div(axis.size - phase, axis.stride),
            taps=len(taps),
            stride=1,
            dilation=skip * axis.dilation // axis.stride,
            before=(last * axis.dilation - phase - axis.before) // axis.stride,
            weight_step=-skip * axis.weight_step,
            out_step=axis.stride * axis.out_step,
        )
        phases.append((plain, last * axis.weight_step, phase * axis.out_step))
    return phases


def phases(vertical: Axis, horizontal: Axis) -> list[Phase]:
    """Split a transposed convolution into plain ones."""
    return [
        Phase(down, across, weight_y + weight_x, out_y + out_x)
        for down, weight_y, out_y in _axis_phases(vertical)
        for across, weight_x, out_x in _axis_phases(horizontal)
    ]


def declines_phases(strides: Shape) -> str | None:
    return "its strides are too large" if math.prod(strides) > 1024 else None
