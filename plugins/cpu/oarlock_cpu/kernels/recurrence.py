"""Recurrent layers. A work item takes some sequences through a stretch of their steps."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, HostDevice, Kernel, OarlockError, Value, is_static
from oarlock_cpu.host import LANES, SCRATCH
from oarlock_cpu.kernels.epilogue import FLOAT32
from oarlock_cpu.tasks import Floats, Ints, Task
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.kernels.recurrent import check_lengths
from oarlock_ops.shapes import ceil_div

#: The register tile: few rows, since batches are small.
ROWS, VECTORS = 2, 4
_MAX_BLOCK = 8
# A work item cannot be interrupted, so a long sequence is cut into tasks whose items take about this long.
_STRETCH_CYCLES = 100_000_000


class RecurrenceArgs(NamedTuple):
    x: Floats
    weight: Floats
    bias: Floats
    state: Floats
    lengths: Ints
    out: Floats
    last: Floats
    steps: int
    batch: int
    width: int
    reverse: bool
    block: int
    #: The stretch, counted in the order in which steps are taken. `last` carries the state between stretches.
    first_turn: int
    end_turn: int


def _declines(call: Call) -> str | None:
    columns = call.operands[1].shape[1]
    fits = is_static(columns) and 0 < columns <= SCRATCH // 4 // _MAX_BLOCK - 2 * VECTORS * LANES
    return None if fits else "its width is not known, or too large"


def _prepare(x: Value, weight: Value, *others: Value | None, **args: Any) -> list[Value | None]:
    return [x, pack_panels(weight, width=VECTORS * LANES), *others]


def _bind(call: BoundCall) -> list[Any]:
    (x, weight, bias, state, given), (out, last) = call.inputs, call.outputs
    steps, batch, width = out.shape
    lengths, block = np.full(batch, steps, np.int64), min(_MAX_BLOCK, ceil_div(batch, 4 * ROWS) * ROWS)
    common = x, weight, bias, state, lengths, out, last, steps, batch, width, call.args["reverse"], block
    loop, step_cycles = ("recurrence", "build", call.args["cell"]), block * (weight.size if weight else 0) / LANES * 0.7
    stretch, tasks = max(1, int(_STRETCH_CYCLES / step_cycles)), []
    for first in range(0, max(steps, 1), stretch):
        end = min(first + stretch, steps)
        args = RecurrenceArgs(*common, first, end)
        tasks.append(Task(loop, args, ceil_div(batch, block), (end - first) * step_cycles))
    if given is None:
        return tasks

    def take_lengths() -> None:
        lengths[:] = HostDevice.view(given)
        try:
            check_lengths(lengths, steps)
        except OarlockError as error:
            raise OarlockError(f"{call.origin}: {error}") from error

    return [take_lengths, *tasks]


KERNELS = [Kernel("recurrence", _bind, FLOAT32, declines=_declines, prepare=_prepare)]
