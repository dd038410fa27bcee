"""Reductions, softmax and layer norm."""

from __future__ import annotations

import itertools
import math
from functools import cache
from typing import Any

import numpy as np

from oarlock import BoundCall, Kernel, Tensor
from oarlock_opencl.geometry import Geometry, geometry_of
from oarlock_opencl.launches import C_TYPES, FLOATS, HALF_AS_FLOAT, Launch, ints, part, scalars, source, spread
from oarlock_ops.shapes import ceil_div

_COMBINE = {"sum": "SUM", "mean": "SUM", "prod": "PRODUCT", "max": "MAXIMUM", "min": "MINIMUM"}


def _lanes(geometry: Geometry, dtype: str) -> int:
    return geometry.team_lanes if dtype in FLOATS else 1


@cache
def _program(geometry: Geometry, dtype: str, name: str, combine: str = "") -> str:
    return source(dtype, _lanes(geometry, dtype), part("teams"), part(name), TEAM=geometry.group_size, COMBINE=combine)


def _bind_normalization(call: BoundCall) -> list[Launch]:
    (out,), geometry = call.outputs, geometry_of(call)
    args = [*call.inputs, out, ints(out.shape[-1]), *(scalars(out.dtype, number) for number in call.args.values())]
    rows = out.size // out.shape[-1]
    return [Launch(_program(geometry, out.dtype, "normalization"), call.spec.name, args, rows, geometry.group_size)]


def _initial(kind: str, dtype: str) -> Any:
    if kind in ("max", "min"):
        limits = (-math.inf, math.inf) if dtype in FLOATS else (0, 1) if dtype == "bool" else _integer_limits(dtype)
        return limits[kind == "min"]
    return int(kind == "prod")


def _integer_limits(dtype: str) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def _reduce_range(call: BoundCall, x: Tensor, first: int, end: int, out: Tensor) -> list[Launch]:
    """Reduce neighbouring axes. A long run goes in rounds, for accuracy and so that more work-items share it."""
    geometry, kind = geometry_of(call), call.spec.name.removeprefix("reduce_")
    program, team = _program(geometry, x.dtype, "reduce", _COMBINE[kind]), geometry.group_size
    lanes = _lanes(geometry, x.dtype)
    stacks, count, columns = (math.prod(sizes) for sizes in (x.shape[:first], x.shape[first:end], x.shape[end:]))
    run, length, launches = (64 if geometry.is_gpu else 256) * (team * lanes if columns == 1 else 1), count, []
    while True:
        runs = max(1, ceil_div(length, run))
        target = out if runs == 1 else call.device.empty((stacks, runs, columns), x.dtype)
        numbers = _initial(kind, x.dtype), count if kind == "mean" and runs == 1 else 1
        args = [x, target, ints(length, run, runs, columns), *(scalars(x.dtype, number) for number in numbers)]
        if columns == 1:
            launches.append(Launch(program, "reduce_along", args, stacks * runs, team))
        else:
            launches.append(spread(program, "reduce_down", args, stacks * runs * ceil_div(columns, lanes), team))
        if runs == 1:
            return launches
        x, length = target, runs


def _bind_reduction(call: BoundCall) -> list[Launch]:
    x: Any = call.inputs[0]
    neighbours = itertools.groupby(enumerate(call.args["axes"]), lambda pair: pair[1] - pair[0])
    ranges = [[axis for _, axis in group] for _, group in neighbours]
    launches = [] if ranges else _reduce_range(call, x, 0, 0, call.outputs[0])
    for axes in ranges:
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
        out = call.outputs[0] if axes is ranges[-1] else call.device.empty(shape, x.dtype)
        launches += _reduce_range(call, x, axes[0], axes[-1] + 1, out)
        x = out
    return launches


KERNELS = [
    *(Kernel(name, _bind_normalization, FLOATS, converts=HALF_AS_FLOAT) for name in ("softmax", "layer_norm")),
    *(Kernel(f"reduce_{kind}", _bind_reduction, C_TYPES, converts=HALF_AS_FLOAT) for kind in _COMBINE),
]
