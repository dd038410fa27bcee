"""Recurrent layers. On a GPU a wide one is a launch for each step, so that many teams can share the step."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Kernel
from oarlock_lang import Launch, Part, Tracer, below, cast, ceil_div, fma, unravel, where
from oarlock_lang.kernels import sequences
from oarlock_lang.kernels.common import HALF_AS_FLOAT, PRECISE_FLOATS
from oarlock_opencl.geometry import PANEL, geometry_of
from oarlock_opencl.kernels.tiles import routine
from oarlock_ops.kernels.recurrent import GATES

# One team gets through fewer weights than this in the time that a launch takes.
_MANY_WEIGHTS = 2**15


@routine
def recurrent_step(k: Tracer, inputs: Any, out: Any, last: Any, reverse: Any, turn: Any, *, cell: str) -> None:
    """A team has `PANEL` units of one sequence. It reads h from the step before's output, which nothing writes now."""
    (x, weight, bias, state, lengths), (steps, _, width) = inputs, out.shape
    me, lanes, gates, parts = k.team(), k.lanes, range(GATES[cell]), range(2 if cell == "lstm" else 1)
    (row, panel), (share, vector) = unravel(k.span()[0], ceil_div(width, PANEL)), unravel(me, PANEL // lanes)
    shares, j = k.renderer.team * lanes // PANEL, panel * PANEL + vector * lanes
    length = steps if lengths is None else cast(where(below(lengths[row], steps + 1), lengths[row], 0), "index")
    count = Part(width - j, lanes)
    step = where(reverse & (turn < length), length - 1 - turn, turn)
    h = out.at((step + where(reverse, 1, -1), row, 0)).unless((turn == 0) | (turn >= length), state.at((0, row, 0)))
    sums = [k.var(k.zeros(x.dtype)) for _ in gates]
    for unit in k.range(share, where((turn < length) & (j < width), width, 0), shares):
        for gate, total in enumerate(sums):
            total.set(fma(h[unit], weight.load((unit, gate * width + j), count, None), total))
    shared = k.local(x.dtype, len(gates) * shares * PANEL, "local").aligned()
    for gate, total in enumerate(sums):
        shared.store((gate * shares + share) * PANEL + vector * lanes, total, lanes)
    k.barrier()
    sequences.checked_length(k, lengths, row, steps)  # PoCL miscompiles a return that comes before a barrier
    with k.when((share == 0) & (j < width)):
        held = [
            k.var(last.unless(turn == 0, state).load((part * out.shape[1] + row) * width + j, count)) for part in parts
        ]
        with k.when(turn < length):
            y = [k.var(bias.load(gate * width + j, count)) for gate in gates]
            for other in k.range(shares):
                for gate, total in enumerate(y):
                    total += shared.load((gate * shares + other) * PANEL + vector * lanes, lanes)
            given = [x.load((step, row, gate * width + j), count) for gate in gates]
            for variable, new in zip(held, sequences.advanced(cell, given, y, [x.get() for x in held]), strict=True):
                variable.set(new)
        out.store((step, row, j), where(turn < length, held[0], 0), count)
        for part, variable in enumerate(held):
            last.store((part, row, j), variable, count)


def _bind(call: BoundCall) -> list[Launch]:
    (steps, batch, width), geometry, cell = call.outputs[0].shape, geometry_of(call), call.args["cell"]
    (whole,) = found = sequences.bind_recurrence(call)
    if geometry.is_gpu:
        by_steps = steps > 0 and GATES[cell] * width**2 >= _MANY_WEIGHTS and batch < geometry.compute_units
        whole.items *= not by_steps
        args, teams = (call.inputs, *call.outputs, bool(call.args["reverse"])), batch * ceil_div(width, PANEL)
        found += [recurrent_step(teams * by_steps, 0, *args, turn, cell=cell) for turn in range(steps * by_steps or 1)]
    return found


KERNELS = [Kernel("recurrence", _bind, PRECISE_FLOATS, converts=HALF_AS_FLOAT)]
