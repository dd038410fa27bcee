"""Recurrent layers and Viterbi decoding."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from oarlock import Array, BoundCall, Kernel
from oarlock_lang.cache import routine
from oarlock_lang.fuser.formulas import apply
from oarlock_lang.kernels.common import HALF_AS_FLOAT, PRECISE_FLOATS, execute
from oarlock_lang.language.functions import below, fma
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, cast, where
from oarlock_lang.routines import Launch
from oarlock_ops.kernels import activations, functions, recurrent


class _Gates(tuple[Expr, ...]):
    def __add__(self, other: Any) -> _Gates:
        return _Gates(map(operator.add, self, other))


_TOOLS = recurrent.VALUES._replace(
    split=lambda gates, count: list(gates),
    **{spec.name: partial(apply, spec) for spec in (activations.sigmoid, functions.tanh, activations.relu)},
)


def advanced(cell: str, x: list[Expr], y: list[Expr], state: list[Expr]) -> list[Expr]:
    """Return the state after one step of `recurrence`, given a vector of each gate."""
    given, own = (_Gates(gates) if len(gates) > 1 else gates[0] for gates in (x, y))
    return recurrent.advanced(_TOOLS, cell, given, own, state)


def checked_length(k: Tracer, lengths: Any, sequence: Any, steps: Any) -> Any:
    if lengths is None:
        return steps
    length = lengths[sequence]
    k.require(below(length, steps + 1), "length {} is out of range for sequences of {} steps", length, steps)
    return cast(length, "index")


@routine
def recurrence(k: Tracer, inputs: Any, out: Any, last: Any, reverse: Any, *, cell: str) -> None:
    """An item is a sequence. A member of its team always has the same units, so only h has to pass between them."""
    (x, weight, bias, state, lengths), (steps, _, width) = inputs, out.shape
    gates, parts = [gate * width for gate in range(recurrent.GATES[cell])], range(2 if cell == "lstm" else 1)
    k.team()
    for row in k.items():
        length = checked_length(k, lengths, row, steps)
        for j, count in k.vectors(width, k.renderer.wide(2)):
            for part in parts:
                last.store((part, row, j), state.load((part, row, j), count), count)
            for step in k.range(length, steps):
                out.store((step, row, j), 0, count)
        for turn in k.range(length):
            step = where(reverse, length - 1 - turn, turn)
            k.barrier()
            for j, count in k.vectors(width, k.renderer.wide(2)):
                y = [k.var(bias.load(gate + j, count)) for gate in gates]
                for unit in k.range(width):
                    for total, gate in zip(y, gates, strict=True):
                        total.set(fma(last[0, row, unit], weight.load((unit, gate + j), count, None), total))
                given = [x.load((step, row, gate + j), count) for gate in gates]
                held = [last.load((n, row, j), count) for n in parts]
                h, *others = advanced(cell, given, y, held)
                out.store((step, row, j), h, count)
                for memory in others:
                    last.store((1, row, j), memory, count)
            k.barrier()
            for j, count in k.vectors(width, k.renderer.wide(2)):
                last.store((0, row, j), out.load((step, row, j), count), count)


def bind_recurrence(call: BoundCall) -> list[Launch]:
    (steps, batch, width), args = call.outputs[0].shape, call.args
    return [recurrence(batch, steps * width**2, call.inputs, *call.outputs, bool(args["reverse"]), cell=args["cell"])]


def _keep_best(best: Any, origin: Any, value: Any, tag: Any) -> None:
    """As in NumPy, the first NaN wins."""
    wins = (value > best) | (value != value) & (best == best)
    origin.set(where(wins, cast(tag, "int32"), origin))
    best.set(where(wins, value, best))


@routine
def viterbi(k: Tracer, inputs: Any, totals: Any, origins: Any, scores: Any, path: Any, *, ends: bool) -> None:
    (emissions, transitions, lengths), tags = inputs, totals.shape[2]
    for row in k.items():
        length, side = cast(lengths[row], "index"), k.var(0)
        for tag in k.range(tags):
            totals[row, 0, tag] = emissions[row, 0, tag] + (transitions[tags - 1, tag] if ends else 0)
        for step in k.range(1, length):
            for j, count in k.vectors(tags):
                best, origin = k.var(k.zeros(scores.dtype) - np.inf), k.var(k.zeros("int32"))
                for tag in k.range(tags):
                    _keep_best(best, origin, transitions.load((tag, j), count) + totals[row, side, tag], tag)
                origins.store((row, step, j), origin, count)
                totals.store((row, 1 - side, j), best + emissions.load((row, step, j), count), count)
            side.set(1 - side)
        best, current = k.var(cast(-np.inf, scores.dtype)), k.var(cast(0, "int32"))
        for tag in k.range(tags):
            closing = where(length > 0, transitions[tags - 2, tag], 0) if ends else 0
            _keep_best(best, current, totals[row, side, tag] + closing, tag)
        scores[row] = best
        for step in k.range(path.shape[1] - 1, -1, -1):
            path[row, step] = where(step < length, current, 0)
            with k.when((step > 0) & (step < length)):
                current.set(origins[row, step, current])


def _viterbi(call: BoundCall) -> list[Array]:
    inputs: Any = call.inputs
    (batch, steps, tags), lengths, dtype, empty = inputs[0].shape, inputs[2].numpy(), inputs[0].dtype, call.device.empty
    recurrent.check_lengths(lengths, steps)
    longest = int(lengths.max(initial=0))
    scratch = empty((batch, 2, tags), dtype), empty((batch, longest, tags), "int32")
    outputs = empty((batch,), dtype), empty((batch, longest), "int64")
    execute(call, viterbi(batch, longest * tags**2 / 2, inputs, *scratch, *outputs, ends=bool(call.args["ends"])))
    return [x.numpy() for x in outputs]


KERNELS = [
    Kernel("recurrence", bind_recurrence, PRECISE_FLOATS, converts=HALF_AS_FLOAT),
    Kernel("viterbi", _viterbi, PRECISE_FLOATS, eager=True),
]
