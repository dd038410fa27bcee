"""Reductions and scans. A line may be longer than the scratchpad, so an accumulator carries it from tile to tile."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from oarlock import FLOATS, BoundCall
from oarlock_ops.kernels import elementwise
from oarlock_ops.kernels.scans import NEUTRAL
from oarlock_ops.shapes import Shape
from oarlock_xpu.device import kernel
from oarlock_xpu.hardware.instructions import Core, accumulator_dtype
from oarlock_xpu.hardware.regions import Region
from oarlock_xpu.kernels.tiling import around, extent, grid, operands, parts, tile_shape

_MODES = {
    "reduce_sum": "add",
    "reduce_mean": "add",
    "reduce_prod": "multiply",
    "reduce_max": "max",
    "reduce_min": "min",
}


def _neutral(mode: str, dtype: str) -> Any:
    if mode in NEUTRAL:
        return NEUTRAL[mode]
    if dtype == "bool":
        return mode == "min"
    low, high = (-math.inf, math.inf) if dtype in FLOATS else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if mode == "max" else high


def reduce(core: Core, x: Region, out: Region, axes: Shape, mode: str, averages: bool) -> None:
    dtype = accumulator_dtype(x.tensor.dtype)
    tile = tile_shape(x.shape, core.room(4, dtype))
    reduced = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    for kept in grid(out.shape, tile):
        with core.frame():
            total = core.fill(extent(kept), _neutral(mode, dtype), dtype)
            for along in grid(reduced, tile):
                box = tuple((along if axis in axes else kept)[axis] for axis in range(len(tile)))
                with core.frame():
                    core.accumulate(mode, total, core.reduce(mode, core.load(x.cut(box)), axes))
            if averages:
                total = core.apply(elementwise.divide, total, core.fill((), math.prod(reduced), dtype))
            core.store(out.cut(kept), core.convert(total, out.tensor.dtype))


def _reduction(core: Core, call: BoundCall) -> None:
    (x, out), name = map(Region.of, operands(call)), call.spec.name
    reduce(core, x, out, tuple(call.args["axes"]), _MODES[name], averages=name == "reduce_mean")


def _scan(core: Core, call: BoundCall) -> None:
    x, out = (around(tensor, call.args["axis"]) for tensor in operands(call))
    mode, dtype = call.args["mode"], accumulator_dtype(x.tensor.dtype)
    (outer, length, inner), tile = x.shape, tile_shape(x.shape, core.room(5, dtype))
    for rows, one, columns in grid((outer, 1, inner), tile):
        with core.frame():
            carry = core.fill(extent((rows, one, columns)), NEUTRAL[mode], dtype)
            for part in parts(length, tile[1]):
                with core.frame():
                    partial = core.scan(mode, core.load(x.cut((rows, part, columns))), 1)
                    result = core.apply(elementwise.add if mode == "add" else elementwise.multiply, partial, carry)
                    core.store(out.cut((rows, part, columns)), core.convert(result, out.tensor.dtype))
                    core.accumulate(mode, carry, partial[:, -1:])


KERNELS = [*(kernel(name, _reduction) for name in _MODES), kernel("scan", _scan)]
