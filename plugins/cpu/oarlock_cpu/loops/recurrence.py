"""Recurrent layers; the spec `recurrence` has the formulas."""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.epilogue import SIGMOID, TANH
from oarlock_cpu.kernels.recurrence import ROWS, VECTORS, RecurrenceArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.epilogue import curved
from oarlock_cpu.loops.memory import at, stack_ints
from oarlock_cpu.loops.multiplying import ONCE, add_products
from oarlock_cpu.loops.tiles import at_least, filled, fma, load_row, store, store_row, zeros
from oarlock_ops.kernels.recurrent import GATES

_PANEL, _PIECE = VECTORS * LANES, 2 * LANES


@helper
def _gate(x: Any, y: Any, start: int, form: int) -> Any:
    return curved(load_row(zeros(1, 2), at(x, start)) + load_row(zeros(1, 2), at(y, start)), form)


def build(cell: str) -> Any:
    gates, is_relu = GATES[cell], cell == "relu"

    @helper
    def advance(x: Any, y: Any, h: Any, c: Any, out: Any, width: int) -> None:
        like = zeros(1, 2)
        for k in range(0, width, _PIECE):
            if gates == 4:
                added = _gate(x, y, k, SIGMOID) * _gate(x, y, 2 * width + k, TANH)
                kept = fma(_gate(x, y, width + k, SIGMOID), load_row(like, at(c, k)), added)
                store_row(kept, at(c, k), width - k)
                new = _gate(x, y, 3 * width + k, SIGMOID) * curved(kept, TANH)
            elif gates == 3:
                reset, update = _gate(x, y, k, SIGMOID), _gate(x, y, width + k, SIGMOID)
                mixed = fma(reset, load_row(like, at(y, 2 * width + k)), load_row(like, at(x, 2 * width + k)))
                new = fma(update, load_row(like, at(h, k)), (1.0 - update) * curved(mixed, TANH))
            elif is_relu:
                new = at_least(load_row(like, at(x, k)) + load_row(like, at(y, k)), 0.0)
            else:
                new = _gate(x, y, k, TANH)
            store_row(new, at(h, k), width - k)
            store_row(new, at(out, k), width - k)

    def loop(args: RecurrenceArgs, start: int, stop: int, scratch: Any) -> None:
        sources, targets, like = stack_ints(ROWS), stack_ints(ROWS), zeros(ROWS, VECTORS)
        width, batch, columns = args.width, args.batch, gates * args.width
        padded = (columns + _PANEL - 1) // _PANEL * _PANEL
        for item in range(start, stop):
            first, end = item * args.block, min((item + 1) * args.block, batch)
            longest = 0
            for row in range(first, end):
                longest = max(longest, args.lengths[row])
            if args.first_turn == 0:
                for part in range(2 if gates == 4 else 1):
                    for index in range((part * batch + first) * width, (part * batch + end) * width):
                        args.last[index] = args.state[index]
            for turn in range(args.first_turn, args.end_turn):
                step = args.steps - 1 - turn if args.reverse else turn
                # Every other step takes the panels backwards, and so starts with those that are still in the cache.
                for number in range(0, padded if step < longest else 0, _PANEL):
                    column = padded - _PANEL - number if turn % 2 else number
                    for top in range(first, end, ROWS):
                        for r in range(ROWS):
                            sources[r], targets[r] = min(top + r, end - 1) * width, (top - first + r) * padded
                        tile = filled(like, load_row(like, at(args.bias, column)))
                        weight = at(args.weight, column * width)
                        tile = add_products(tile, args.last, sources, weight, width, ONCE, (weight, 0))
                        store(tile, at(scratch, column), targets, _PANEL)
                for row in range(first, end):
                    x, out = at(args.x, (step * batch + row) * columns), at(args.out, (step * batch + row) * width)
                    if step < args.lengths[row]:
                        h, c = at(args.last, row * width), at(args.last, (batch + row) * width)
                        advance(x, at(scratch, (row - first) * padded), h, c, out, width)
                    else:
                        for k in range(0, width, _PIECE):
                            store_row(zeros(1, 2), at(out, k), width - k)

    return loop
