"""Reductions, softmax and layer norm: a tensor seen as rows, or as stacks of rows."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from oarlock import BoundCall, Call, Kernel
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.epilogue import FLOAT32
from oarlock_cpu.tasks import Floats, Ints, Task
from oarlock_ops.shapes import ceil_div

#: The most numbers that a lane adds one after another. Longer sums go in rounds, for accuracy and to be shared.
RUN = 256
ARG_MAX_COLUMNS = 256


class RowArgs(NamedTuple):
    """A work item is a row."""

    x: Floats
    out: Floats
    length: int
    epsilon: float = 0.0
    scale: Floats = None
    bias: Floats = None


class ReduceArgs(NamedTuple):
    """Reduces each `run` rows of a stack of `length` rows to one. A work item is one run."""

    x: Floats
    out: Floats
    length: int
    run: int
    columns: int
    factor: float


class ArgMaxArgs(NamedTuple):
    """A work item is `ARG_MAX_COLUMNS` neighbouring columns of one stack of `length` rows."""

    x: Floats
    out: Ints
    length: int
    columns: int


def _bind_rows(call: BoundCall) -> list[Task]:
    (x, *weights), (out,) = call.inputs, call.outputs
    args = RowArgs(x, out, out.shape[-1], float(call.args.get("epsilon", 0)), *weights)
    cycles = 40 + args.length / LANES * (12 if call.spec.name == "softmax" else 4)
    return [Task(("rows", call.spec.name), args, out.size // args.length, cycles)]


def _declines_reduction(call: Call) -> str | None:
    axes = call.args["axes"]
    return None if axes and axes[-1] - axes[0] == len(axes) - 1 else "its axes are not next to each other"


def _bind_reduction(call: BoundCall) -> list[Task]:
    x: Any = call.inputs[0]
    first, end = call.args["axes"][0], call.args["axes"][-1] + 1
    stacks, length, columns = (math.prod(part) for part in (x.shape[:first], x.shape[first:end], x.shape[end:]))
    factor = 1.0 if call.spec.name != "reduce_mean" else 1 / length if length else math.nan
    loop = "rows", "reduce_along" if columns == 1 else "reduce_down", call.spec.name == "reduce_max"
    run, tasks = RUN * LANES if columns == 1 else RUN, []
    while True:
        runs = max(1, ceil_div(length, run))
        out = call.outputs[0] if runs == 1 else call.device.empty((stacks, runs, columns), "float32")
        args = ReduceArgs(x, out, length, run, columns, factor if runs == 1 else 1.0)
        cycles = 20 + min(length, run) * (1 / LANES if columns == 1 else max(columns / LANES, 3))
        tasks.append(Task(loop, args, stacks * runs, cycles))
        if runs == 1:
            return tasks
        x, length = out, runs


def _bind_arg_max(call: BoundCall) -> list[Task]:
    x: Any = call.inputs[0]
    axis = call.args["axis"]
    args = ArgMaxArgs(x, call.outputs[0], x.shape[axis], math.prod(x.shape[axis + 1 :]))
    items = math.prod(x.shape[:axis]) * ceil_div(args.columns, ARG_MAX_COLUMNS)
    return [Task(("rows", "arg_max"), args, items, 40 + args.length * min(args.columns, ARG_MAX_COLUMNS) * 0.6)]


KERNELS = [
    Kernel("arg_max", _bind_arg_max, FLOAT32),
    *(Kernel(name, _bind_rows, FLOAT32) for name in ("softmax", "layer_norm")),
    *(
        Kernel(f"reduce_{kind}", _bind_reduction, FLOAT32, declines=_declines_reduction)
        for kind in ("sum", "mean", "max")
    ),
]
