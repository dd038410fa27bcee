"""3x3 convolution by Winograd's method.

Patches go in batches through the device's scratch memory: a transform into points, a matrix product for each point,
and a transform back. The image's size decides the patch's, and whether the method pays at all.
"""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from oarlock import BoundCall, Tensor
from oarlock_opencl.geometry import PANEL, Geometry
from oarlock_opencl.kernels.products import Product, epilogue_source, product_program
from oarlock_opencl.launches import SCRATCH_BYTES, Launch, int_table, ints, part, source, spread
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.products import Axis
from oarlock_ops.toolkit.winograd import FAR, MAX_CONTRAST, NEAR, SIDES, transform_filter

if TYPE_CHECKING:
    from oarlock_opencl.device import OpenCLDevice

# On a CPU, a batch of patches is to stay in the caches: about this many bytes for each core.
_BYTES_A_CORE = 2**21
# Costs, in the time of one multiply-add: of transforming an element, of fetching a weight, and of a batch's launches.
_TRANSFORM_COST, _WEIGHT_COST, _BATCH_COST = 26, 8, 10**6


@cache
def _program(lanes: int, activation: str) -> str:
    points = {"INNER": f"{NEAR}f", "OUTER": f"{FAR}f", "MAX_CONTRAST": f"{MAX_CONTRAST}f"}
    return source("float32", lanes, epilogue_source(activation), part("winograd"), PANEL=PANEL, **points)


def _transformed(packed: Tensor, side: int) -> Tensor:
    """Return a packed filter as [points, panels, inputs, PANEL]. All plans share it, while the filter lives."""
    derived, key = packed.memory.derived, (packed.offset, packed.shape, side)
    if key not in derived:
        _, panels, _, _, inputs, _ = packed.shape
        points = transform_filter(packed.numpy(), side)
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
    return min(ceil_div(even, rows) * rows, most, patches)


def _cost(geometry: Geometry, side: int, patches: int, inputs: int, outputs: int) -> float:
    """Estimate the time of a convolution. A side of 1 is the direct method."""
    rows = ceil_div(patches, geometry.tile_rows) * geometry.tile_rows
    if side == 1:
        return 9 * inputs * outputs * (rows + _WEIGHT_COST)
    batches = ceil_div(patches, _batch_size(geometry, side, patches, inputs + outputs))
    each_point = inputs * outputs * (rows + _WEIGHT_COST * batches) + _TRANSFORM_COST * patches * (inputs + outputs)
    return (side + 2) ** 2 * each_point + _BATCH_COST * batches


def launches(call: BoundCall, direct: Product, down: Axis, across: Axis) -> list[Launch] | None:
    """Return the launches that do the same as `direct`, unless they would be slower."""
    geometry, device = direct.geometry, cast("OpenCLDevice", call.device)
    if not geometry.winograd:
        return None
    program = _program(geometry.lanes if geometry.is_gpu else PANEL, direct.activation)
    (images, *_, inputs), outputs = direct.x.shape, direct.out.shape[-1]
    widths = [ceil_div(channels, PANEL) * PANEL for channels in (inputs, outputs)]
    counts = {side: images * ceil_div(down.size, side) * ceil_div(across.size, side) for side in (1, *SIDES)}
    side = min(counts, key=lambda side: _cost(geometry, side, counts[side], *widths))
    # Whichever way this size takes, no later one is to build a program.
    for each in direct.program, program, product_program(geometry, "float32"):
        device.programs.build(each, "conv2d")
    if side == 1:
        return None

    weights, scratch = _transformed(direct.weight, side), device.scratch()
    points, batch = weights.shape[0], _batch_size(geometry, side, counts[side], sum(widths))
    # The extra panel keeps the points of a patch out of each other's cache sets.
    in_step, out_step = (batch * width + PANEL for width in widths)
    starts = device.upload(int_table(np.outer(range(points), [in_step, math.prod(weights.shape[1:]), out_step, 0])))
    sizes = math.prod(direct.weight.shape[2:]), math.prod(direct.out.shape[1:])
    described = direct.describe(down, across, 0, inputs, inputs, outputs, *sizes)
    in_span, out_span = geometry.channel_span(inputs), geometry.channel_span(outputs)
    found: list[Launch] = []
    for first in range(0, counts[side], batch):
        count = min(batch, counts[side] - first)
        before = Tensor(device, scratch, 0, (points, count, widths[0]), "float32")
        after = Tensor(device, scratch, 4 * points * in_step, (points, count, widths[1]), "float32")
        entering: list[Any] = [direct.x, before, described, ints(side, first, in_span, in_step, widths[0])]
        leaving = [*direct.tensors, after, described, ints(side, first, out_span, out_step, widths[1]), direct.epilogue]
        product = Product(call._replace(inputs=(before, weights), outputs=(after,), args={})).matrices(starts)
        found += [
            spread(program, "winograd_input", entering, count * ceil_div(inputs, in_span), geometry.group_size),
            product._replace(follows=True),
            spread(
                program,
                "winograd_output",
                leaving,
                count * ceil_div(outputs, out_span),
                geometry.group_size,
                follows=True,
            ),
        ]
    return found
