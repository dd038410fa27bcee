"""Recurrent layers. An item takes some sequences through a stretch of their steps."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Call, Kernel, Value, is_static
from oarlock_cpu import tiles
from oarlock_cpu.host import LANES, SCRATCH
from oarlock_cpu.tiles import opaque, routine
from oarlock_lang import Launch, Part, Tracer, at_least, at_most, ceil_div, where
from oarlock_lang.kernels.sequences import advanced, checked_length
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.kernels.recurrent import GATES

#: The register tile: few rows, since batches are small.
ROWS, VECTORS = 2, 4
_PANEL, _PIECE = VECTORS * LANES, 2 * LANES
_MAX_BLOCK = 8
# An item cannot be interrupted, so a long sequence is cut into launches whose items take about this long.
_STRETCH_CYCLES = 100_000_000


@routine
def recurrence(
    k: Tracer, inputs: Any, out: Any, last: Any, reverse: Any, block: Any, first_turn: Any, end_turn: Any, *, cell: str
) -> None:
    """Turns count steps in the order in which they are taken. `last` carries the state between stretches."""
    (x, weight, bias, state, given), (steps, batch, width), scratch = inputs, out.shape, tiles.scratch(k)
    padded, parts = ceil_div(GATES[cell] * width, _PANEL) * _PANEL, range(2 if cell == "lstm" else 1)
    lengths = k.local("index", _MAX_BLOCK)
    for item in k.items():
        first, end, longest = item * block, at_most((item + 1) * block, batch), k.var(0)
        for row in k.range(first, end):
            lengths[row - first] = checked_length(k, given, row, steps)
            longest.set(at_least(longest, lengths[row - first]))
            for unit in k.range(where(first_turn == 0, width, 0)):
                for part in parts:
                    last[part, row, unit] = state[part, row, unit]
        for turn in k.range(first_turn, end_turn):
            step = where(reverse, steps - 1 - turn, turn)
            # Every other step takes the panels backwards, and so starts with those that are still in the cache.
            for number in k.range(0, where(step < longest, padded, 0), _PANEL):
                column = where(turn & 1 != 0, padded - _PANEL - number, number)
                for top in k.range(first, end, ROWS):
                    tile = [list(map(k.var, tiles.load_row(bias.at(column), VECTORS))) for _ in range(ROWS)]
                    lines = [opaque(k, last.at(at_most(top + r, end - 1) * width)) for r in range(ROWS)]
                    tiles.add_products(k, tile, lines, weight.at(column * width), width)
                    for r, sums in enumerate(tile):
                        tiles.store_dense(scratch.at((top - first + r) * padded + column), [sums])
            for row in k.range(first, end):
                rows = x.at((step, row, 0)), scratch.at((row - first) * padded)
                for j in k.range(0, width, _PIECE):
                    with k.when(step < lengths[row - first]):
                        taken, own = ([each.load(n * width + j, _PIECE) for n in range(GATES[cell])] for each in rows)
                        new = advanced(cell, taken, own, [last.load((part, row, j), _PIECE) for part in parts])
                        out.store((step, row, j), new[0], Part(width - j, _PIECE))
                        for part in parts:
                            last.store((part, row, j), new[part], Part(width - j, _PIECE))
                    with k.otherwise():
                        out.store((step, row, j), 0, Part(width - j, _PIECE))


def _declines(call: Call) -> str | None:
    columns = call.operands[1].shape[1]
    fits = is_static(columns) and 0 < columns <= SCRATCH // 4 // _MAX_BLOCK - 2 * _PANEL
    return None if fits else "its width is not known, or too large"


def _prepare(x: Value, weight: Value, *others: Value | None, **args: Any) -> list[Value | None]:
    return [x, pack_panels(weight, width=_PANEL), *others]


def _bind(call: BoundCall) -> list[Launch]:
    (steps, batch, width), cell, launches = call.outputs[0].shape, call.args["cell"], []
    block = min(_MAX_BLOCK, ceil_div(batch, 4 * ROWS) * ROWS)
    step_cycles = block * GATES[cell] * width**2 / LANES * 0.7
    stretch = max(1, int(_STRETCH_CYCLES / step_cycles))
    for first in range(0, max(steps, 1), stretch):
        end = min(first + stretch, steps)
        args = call.inputs, *call.outputs, bool(call.args["reverse"]), block, first, end
        launches.append(recurrence(ceil_div(batch, block), (end - first) * step_cycles, *args, cell=cell))
    return launches


KERNELS = [Kernel("recurrence", _bind, ("float32",), declines=_declines, prepare=_prepare)]
