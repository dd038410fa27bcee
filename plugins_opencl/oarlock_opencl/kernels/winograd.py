"""3x3 convolution by Winograd's method.

Patches go in batches through the device's scratch memory: a transform into points, a matrix product for each point,
and a transform back. The image's size decides the patch's, and whether the method pays at all.
"""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from oarlock import BoundCall, Layout, Tensor
from oarlock_lang import Launch, Tracer, any_, at_least, at_most, below, ceil_div, flat, fma, unravel
from oarlock_lang.epilogues import Epilogue, Terms, operands, with_fused
from oarlock_lang.kernels.common import each_line, line_items
from oarlock_lang.winograd import from_points, to_points
from oarlock_opencl.geometry import PANEL, SCRATCH_BYTES, Geometry, geometry_of
from oarlock_opencl.kernels import products
from oarlock_opencl.kernels.tiles import finish, routine
from oarlock_ops.toolkit.winograd import MAX_CONTRAST, SIDES, Cut, declines_winograd, transform_filter

if TYPE_CHECKING:
    from oarlock_opencl.device import OpenCLDevice

# On a CPU, a batch of patches is to stay in the caches: about this many bytes for each core.
_BYTES_A_CORE = 2**21
# Costs, in the time of one multiply-add: of transforming an element, of fetching a weight, and of a batch's launches.
_TRANSFORM_COST, _WEIGHT_COST, _BATCH_COST = 26, 8, 10**6


def _pixel(k: Tracer, x: Any, axes: Any, image: Any, y: Any, column: Any, channel: Any, count: Any) -> Any:
    """Load from the padded image."""
    y, column, value = y - axes[0].before, column - axes[1].before, k.var(k.zeros(lanes=count.lanes) if count else 0.0)
    with k.when(below(y, axes[0].length) & below(column, axes[1].length)):
        value.set(x.load((image, y, column, channel), count, None))
    return value.get()


def _corner(axes: Any, patch: Any, side: int) -> tuple[Any, Any, Any]:
    image, y, x = unravel(patch, *(ceil_div(axis.size, side) for axis in axes))
    return image, y * side, x * side


@routine
def enter(k: Tracer, x: Any, points: Any, axes: Any, first: Any, point_step: Any, *, side: int) -> None:
    """A line is a patch, counted from the `first` of this batch. `points` is [points, patches, channels]."""
    span, half = side + 2, k.local("float32", (side + 2) ** 2 * PANEL)
    for patch, pieces in each_line(k, x.shape[3], 2):
        image, top, left = _corner(axes, first + patch, side)
        for channel, count in pieces:
            lanes, target = count.lanes, points.at(patch * points.shape[2] + channel)
            for i in k.range(span):
                line = [_pixel(k, x, axes, image, top + i, left + j, channel, count) for j in range(span)]
                for j, point in enumerate(to_points(line)):
                    half.store((i * span + j) * lanes, point, lanes)
            for j in k.range(span):
                for i, point in enumerate(to_points([half.load((i * span + j) * lanes, lanes) for i in range(span)])):
                    target.store((i * span + j) * point_step, point, lanes)


@routine
def leave(
    k: Tracer, tensors: Any, epilogue: Epilogue, axes: Any, first: Any, point_step: Any, *, side: int, activation: Terms
) -> None:
    (x, weight, points, out), span = tensors, side + 2
    half, done = (k.local("float32", size * side * PANEL) for size in (span, side))
    for patch, pieces in each_line(k, out.shape[3], 2):
        image, top, left = _corner(axes, first + patch, side)
        height, width = at_most(out.shape[1] - top, side), at_most(out.shape[2] - left, side)
        for channel, count in pieces:
            lanes, source = count.lanes, points.at(patch * points.shape[2] + channel)
            probe, most, is_sound = k.var(k.zeros(lanes=lanes)), k.var(k.zeros(lanes=lanes)), k.var(True)
            for i in k.range(span):
                line = from_points([source.load((i * span + j) * point_step, lanes) for j in range(span)], side)
                for j, part in enumerate(line):
                    half.store((i * side + j) * lanes, part, lanes)
            for j in k.range(side):
                line = from_points([half.load((i * side + j) * lanes, lanes) for i in range(span)], side)
                for i, value in enumerate(line):
                    done.store((i * side + j) * lanes, value, lanes)
                probe += line[0] + line[-1]
                most.set(at_least(reduce(at_least, map(abs, line)), most))
            bound = k.max(fma(probe, 0, most)) * (1 / MAX_CONTRAST)  # NaN, which nothing reaches, unless all are finite
            for i in k.range(height):
                for j in k.range(width):
                    is_sound &= any_(abs(done.load((i * side + j) * lanes, lanes)) >= bound)
            (added,), (panel, lane) = epilogue.begin(k, channel, [count]), unravel(channel, PANEL)
            for i in k.range(height):
                for j in k.range(width):
                    total = k.var(done.load((i * side + j) * lanes, lanes))
                    with k.when(~is_sound):  # the transforms have spread an outlier, infinity or NaN over the patch
                        total.set(0)
                        for tap in k.range(9):
                            dy, dx = unravel(tap, 3)
                            for n in k.range(x.shape[3]):
                                factors = weight.load(((panel * 9 + tap) * x.shape[3] + n) * PANEL + lane, lanes)
                                met = _pixel(k, x, axes, image, top + i + dy, left + j + dx, n, 0)
                                total.set(fma(met, factors, total))
                    offset = ((image * out.shape[1] + top + i) * out.shape[2] + left + j) * out.shape[3] + channel
                    finish(k, epilogue, activation, out, total + added, offset, count)


def _transformed(packed: Tensor, side: int) -> Tensor:
    """Return a packed filter as [points, panels, inputs, PANEL]. All plans share it, while the filter lives."""
    derived, key = packed.memory.derived, (packed.offset, packed.shape, side)
    if key not in derived:
        _, panels, _, _, inputs, _ = packed.shape
        points = transform_filter(packed.numpy(), [Cut(side, 3)] * 2)
        derived.setdefault(key, packed.device.upload(points.reshape(panels, -1, inputs, PANEL).swapaxes(0, 1)))
    tensor: Tensor = derived[key]
    return tensor


def _batch_size(geometry: Geometry, side: int, patches: int, channels: int) -> int:
    """Return how many patches go through the scratch memory at a time. `channels` counts inputs and outputs."""
    points, rows = (side + 2) ** 2, geometry.tile_rows
    most = (SCRATCH_BYTES // 4 // points - 2 * PANEL) // channels
    if not geometry.is_gpu:  # each batch fetches all the weights again, so it must not be very small
        most = min(most, max(8 * rows, _BYTES_A_CORE * geometry.compute_units // 4 // points // channels))
    even = ceil_div(patches, ceil_div(patches, most // rows * rows or most))
    return min(int(ceil_div(even, rows)) * rows, most, patches)


def _cost(geometry: Geometry, side: int, patches: int, inputs: int, outputs: int) -> float:
    """Estimate the time of a convolution. A side of 1 is the direct method."""
    rows: int = ceil_div(patches, geometry.tile_rows) * geometry.tile_rows
    if side == 1:
        return 9 * inputs * outputs * (rows + _WEIGHT_COST)
    batches: int = ceil_div(patches, _batch_size(geometry, side, patches, inputs + outputs))
    each_point = inputs * outputs * (rows + _WEIGHT_COST * batches) + _TRANSFORM_COST * patches * (inputs + outputs)
    return (side + 2) ** 2 * each_point + _BATCH_COST * batches


def _bind(call: BoundCall) -> list[Launch]:
    """Only the fastest method has items. The others are built, so that no later size has to wait."""
    geometry, device, found = geometry_of(call), cast("OpenCLDevice", call.device), products.bind_dense(False, call)
    if not geometry.winograd:
        return found
    (x, packed, epilogue, activation), (out,) = operands(call), call.outputs
    inputs, outputs, axes = x.shape[-1], out.shape[-1], tuple(products.checked_axes(call, (3, 3), 0))
    widths = [ceil_div(channels, PANEL) * PANEL for channels in (inputs, outputs)]
    counts = {side: x.shape[0] * math.prod(ceil_div(axis.size, side) for axis in axes) for side in (1, *SIDES)}
    best = min(counts, key=lambda side: _cost(geometry, side, counts[side], *widths))
    for launch in found:
        launch.items *= best == 1
    for side in SIDES:
        is_used, points, batch = side == best, (side + 2) ** 2, _batch_size(geometry, side, counts[side], sum(widths))
        # The extra panel keeps the points of a patch out of each other's cache sets.
        in_step, out_step = (batch * width + PANEL for width in widths)
        weights, scratch = (_transformed(packed, side), device.scratch()) if is_used else (packed, None)
        starts = np.outer(range(points), [in_step, widths[1] * inputs, out_step, 0]).astype(np.int32)
        for first in range(0, counts[side] if is_used else 1, batch):
            count = min(batch, counts[side] - first)
            before = Tensor(device, scratch, 0, (points, count, widths[0]), "float32")
            after = Tensor(device, scratch, 4 * points * in_step, (points, count, widths[1]), "float32")
            items = line_items(call, count, inputs)
            entering = enter(items, points * inputs, x, before, axes, first, in_step, side=side)
            args = (x, flat(packed), after, out), epilogue, axes, first, out_step
            multiplying = call._replace(inputs=(before, weights), outputs=(after,), args={})
            following = products.matrices(multiplying, starts, may_split=False)
            items = line_items(call, count, outputs)
            following.append(leave(items, points * outputs, *args, side=side, activation=activation))
            for launch in entering, *following:
                launch.items, launch.follows = launch.items * is_used, launch is not entering
                found.append(launch)
    return found


_prepare = partial(products.prepare_dense, False)
KERNELS = with_fused("conv2d", _bind, ["float32"], layout=Layout.NHWC, declines=declines_winograd, prepare=_prepare)
