"""Matrix products and channels-last convolutions, with their epilogues."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from oarlock import FLOATS, BoundCall, Call, Layout, Value
from oarlock_ops.kernels.elementwise import REALS
from oarlock_ops.toolkit.products import Phase, conv_axes, declines_phases, filter_matrix, phases
from oarlock_xpu.device import kernel
from oarlock_xpu.hardware.instructions import Core, accumulator_dtype
from oarlock_xpu.hardware.regions import Box, Region
from oarlock_xpu.hardware.scratchpad import Tile
from oarlock_xpu.kernels.maps import VECTOR_SPECS
from oarlock_xpu.kernels.tiling import boxes, extent, operands, parts
from oarlock_xpu.kernels.windows import channels_of, taps

# The most tiles alive at once: the accumulator, with two factors or with two steps of the epilogue; and some to spare.
_TILES = 4


def _finish(core: Core, call: BoundCall, total: Tile, target: Region, channels: slice) -> None:
    """Apply the epilogue, if any, to an accumulator whose last axis is these channels, and store it."""
    if epilogue := call.args.get("epilogue"):
        bias, residual = call.inputs[2:]
        for addend in (bias and Region.of(bias).cut((channels,)), residual and target._replace(tensor=residual)):
            if addend:
                with core.frame():
                    core.accumulate("add", total, core.load(addend))
        if epilogue.activation is not None:
            total = core.apply(epilogue.activation, total, **epilogue.activation_args)
        for mode, number, neutral in (("multiply", epilogue.scale, 1), ("add", epilogue.shift, 0)):
            if number != neutral:
                core.accumulate(mode, total, core.fill((), number, total.dtype))
    core.store(target, core.convert(total, target.tensor.dtype))


def _matmul(core: Core, call: BoundCall) -> None:
    left, right, *_, result = operands(call)
    a, b, out = Region.of(left), Region.of(right), Region.of(result)
    if len(b.shape) == 2:
        a, out = (Region.of(x, (math.prod(x.shape[:-1]), x.shape[-1])) for x in (left, result))
    (*batch, height, width), depth = out.shape, a.shape[-1]
    room = core.room(_TILES, result.dtype)
    columns_step, depth_step = (max(1, min(size, math.isqrt(room))) for size in (width, depth))
    rows_step = min(height, room // max(columns_step, depth_step))
    largest = max(rows_step * columns_step, rows_step * depth_step, depth_step * columns_step)
    for matrices, rows, columns in itertools.product(
        boxes(tuple(batch), room // largest), parts(height, rows_step), parts(width, columns_step)
    ):
        box = (*matrices, rows, columns)
        with core.frame():
            total = core.fill(extent(box), 0, accumulator_dtype(result.dtype))
            for inner in parts(depth, depth_step):
                with core.frame():
                    factors = a.cut((*matrices, rows, inner)), b.cut((*matrices, inner, columns))
                    core.matmul(core.load(factors[0]), core.load(factors[1]), total)
            _finish(core, call, total, out.cut(box), columns)


def _dense_tile(core: Core, call: BoundCall, phase: Phase, box: Box, total: Tile, depth_step: int) -> None:
    """Accumulate some output channels of one group, on the matrix unit."""
    x, weight = operands(call)[:2]
    groups, *_, inputs, outputs = weight.shape
    group, column = divmod(box[3].start, outputs)
    for tap in taps(x, phase[:2], box[:3]):
        start = group * (weight.size // groups) + phase.weight_start + tap.weight_start + column
        for inner in parts(inputs, depth_step):
            depth = inner.stop - inner.start
            with core.frame():
                met = core.load(channels_of(tap.inputs, group * inputs + inner.start, depth))
                factors = Region(weight, (depth, total.shape[3]), (outputs, 1), start + inner.start * outputs)
                core.matmul(met, core.load(factors), total[tap.outputs])


def _depthwise_tile(core: Core, call: BoundCall, phase: Phase, box: Box, total: Tile) -> None:
    """Accumulate channels that are each a group of their own, on the vector unit."""
    x, weight = operands(call)[:2]
    first, count, window = box[3].start, total.shape[3], weight.size // weight.shape[0]
    for tap in taps(x, phase[:2], box[:3]):
        with core.frame():
            factors = Region(weight, (count,), (window,), first * window + phase.weight_start + tap.weight_start)
            met = core.load(channels_of(tap.inputs, first, count))
            core.accumulate("add", total[tap.outputs], met, core.load(factors))


def _convolve(core: Core, call: BoundCall, transposed: bool) -> None:
    x, weight, *_, out = operands(call)
    groups, height, width, inputs, outputs = weight.shape
    vertical, horizontal = conv_axes(call, x, (height, width), inputs * outputs)
    room = core.room(_TILES, out.dtype)
    side = math.isqrt(room)
    if inputs == outputs == 1:
        accumulate, runs, widest = _depthwise_tile, parts(groups, side), min(groups, side)
    else:
        accumulate, widest = partial(_dense_tile, depth_step=side), min(max(inputs, outputs), side)
        starts = range(0, groups * outputs, outputs)
        runs = [slice(start + run.start, start + run.stop) for start in starts for run in parts(outputs, side)]
    for phase in phases(vertical, horizontal) if transposed else [Phase(vertical, horizontal, 0, 0)]:
        shape = (out.shape[0], phase.vertical.size, phase.horizontal.size, out.shape[3])
        strides = (math.prod(out.shape[1:]), phase.vertical.out_step, phase.horizontal.out_step, 1)
        for pixels, channels in itertools.product(boxes(shape[:3], room // widest), runs):
            box = (*pixels, channels)
            with core.frame():
                total = core.fill(extent(box), 0, "float32")
                accumulate(core, call, phase, box, total)
                _finish(core, call, total, Region(out, shape, strides, phase.out_start).cut(box), channels)


def _prepare(transposed: bool, x: Value, weight: Value, *rest: Value | None, **args: Any) -> Sequence[Value | None]:
    return [x, filter_matrix(weight, args["groups"], transposed), *rest]


def _declines(call: Call) -> str | None:
    activation = call.args["epilogue"].activation if "epilogue" in call.args else None
    if activation is not None and activation.name not in VECTOR_SPECS:
        return f"the vector unit has no {activation.name}"
    return declines_phases(call.args["strides"]) if call.spec.name.endswith("transpose") else None


KERNELS = [
    kernel("matmul", _matmul, REALS),
    kernel("fused_matmul", _matmul, FLOATS, declines=_declines),
    *(
        kernel(
            prefix + name,
            partial(_convolve, transposed=transposed),
            FLOATS,
            layout=Layout.NHWC,
            prepare=partial(_prepare, transposed),
            declines=_declines,
        )
        for name, transposed in [("conv2d", False), ("conv2d_transpose", True)]
        for prefix in ("", "fused_")
    ),
]
