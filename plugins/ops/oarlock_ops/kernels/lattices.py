"""Sums over the paths through a row of states, in which each step stays or moves a few states on.

Weights are logarithms, so a path's weight is the sum of its moves', and minus infinity forbids a move.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, exp, maximum, where
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.reductions import reduce_max, reduce_sum
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape


def shifted(x: Value, distance: int, filler: float = -math.inf) -> Value:
    """Return `x` moved on along its last axis."""
    if not distance:
        return x
    padded = movement.pad(x, before=(*[0] * (x.ndim - 1), distance), after=(0,) * x.ndim, value=filler)
    return movement.narrowed(padded, x.ndim - 1, 0, x.shape[-1])


@kernel_spec(FLOATS, unrolls=True)
def path_sums(start: Value, *moves: Value) -> TensorType:
    """[steps + 1, batch, states]: the logarithm of the summed weight of the paths that reach each state at each step.

    `start` is the first row. `moves[k]`, as [steps, batch, states], has the weight of arriving from `k` states back.
    """
    require_same_dtype(start, *moves)
    require_rank(start, "the start", 2)
    require(len(moves) > 0, "there must be a kind of move")
    for move in moves:
        require_shape(move, "the moves", (*moves[0].shape[:1], *start.shape))
    return TensorType((moves[0].shape[0] + 1, *start.shape), start.dtype)


@path_sums.reference
def _(start: Array, *moves: Array) -> Array:
    rows, states = [start.astype(np.float64)], start.shape[1]
    for step in zip(*moves, strict=True):
        row = rows[-1] + step[0]
        for distance, move in enumerate(step[1:states], 1):
            row[:, distance:] = np.logaddexp(row[:, distance:], rows[-1][:, :-distance] + move[:, distance:])
        rows.append(row)
    return np.array(rows).astype(start.dtype)


def _finite(largest: Value) -> Value:
    return where(0, largest, equal(largest, -math.inf))


def _log_sum(terms: Sequence[Value]) -> Value:
    top = _finite(reduce(maximum, terms))
    return log(reduce(add, [exp(term - top) for term in terms])) + top


@path_sums.decomposition
def _(start: Value, *moves: Value) -> Value:
    rows = [movement.along(start, 1, 3)]
    for step in range(int(moves[0].shape[0])):
        rows.append(
            _log_sum([shifted(rows[-1], k) + movement.narrowed(move, 0, step, 1) for k, move in enumerate(moves)])
        )
    return movement.concat(*rows, axis=0)


path_sums.sample(np.array([[0, -np.inf, -np.inf, -np.inf]], "float32"), (2, 1, 4), (2, 1, 4))


def total_and_shares(ends: Value, *moves: Value) -> tuple[Value, list[Value]]:
    """Return the logarithm of the summed weight of the paths from state 0, as [batch, 1], and each move's share of it.

    `ends` is the weight of stopping in each state. The shares are also the total's gradient.
    """
    steps, states = moves[0].shape[0], ends.shape[1]
    start = where(movement.zeros_like(ends), -math.inf, equal(movement.position_table(states), 0))
    reached = path_sums(start, *moves)
    last = movement.reshape(movement.narrowed(reached, 0, steps, 1), shape=ends.shape) + ends
    top = _finite(reduce_max(last, axes=(1,)))
    total = log(reduce_sum(exp(last - top), axes=(1,))) + top

    def mirrored(x: Value) -> Value:
        return movement.reversed_along(movement.reversed_along(x, 0), 2)

    backwards = (shifted(mirrored(move), distance) for distance, move in enumerate(moves))
    remaining = mirrored(path_sums(movement.reversed_along(ends, 1), *backwards))
    before, after = movement.narrowed(reached, 0, 0, steps), movement.narrowed(remaining, 0, 1, steps)
    return total, [exp(shifted(before, k) + move + after - _finite(total)) for k, move in enumerate(moves)]
