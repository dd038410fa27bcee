"""Recurrences with a choice of activations, and the best tags under a linear-chain CRF."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.indexing import require_indices
from oarlock_ops.kernels.recurrent import ARRAYS, VALUES, Toolkit, check_lengths, unrolled_steps
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

ACTIVATIONS = "sigmoid", "tanh", "relu", "identity"


def _activated(tools: Toolkit, name: str, x: Any) -> Any:
    return x if name == "identity" else getattr(tools, name)(x)


def _sizes(x: Value, state: Value, gates: int, *activations: str) -> tuple[int, int, int]:
    require(set(activations) <= set(ACTIVATIONS), f"the activations must be among {ACTIVATIONS}, found {activations}")
    require_rank(x, "the input", 3)
    require_rank(state, "the state", 2)
    require_shape(x, "the input", (x.shape[0], state.shape[0], gates * state.shape[1]))
    return x.shape[0], state.shape[0], state.shape[1]


@kernel_spec(FLOATS, unrolls=True)
def gru_steps(
    x: Value, gates: Value, weight: Value, h: Value, *, gate: str, candidate: str, update_keeps: bool
) -> TensorType:
    """The h of every step of a GRU that resets its state before the product. `x` is [steps, batch, 3 * width].

    With `x` cut into three: u, r = gate((x0, x1) + h @ gates); c = candidate(x2 + (r * h) @ weight);
    h = (1 - u) * h + u * c. With `update_keeps`, h and c change places in that sum.
    """
    require_same_dtype(x, gates, weight, h)
    steps, batch, width = _sizes(x, h, 3, gate, candidate)
    require_shape(gates, "the gates' weight", (width, 2 * width))
    require_shape(weight, "the candidate's weight", (width, width))
    return TensorType((steps, batch, width), x.dtype)


def _gru(
    tools: Toolkit, steps: int, x: Any, gates: Any, weight: Any, h: Any, gate: str, candidate: str, update_keeps: bool
) -> Any:
    outs = []
    for step in range(steps):
        xs, ys = tools.split(tools.row(x, step), 3), tools.split(tools.matmul(h, gates), 2)
        update, reset = (_activated(tools, gate, xs[part] + ys[part]) for part in (0, 1))
        new = _activated(tools, candidate, xs[2] + tools.matmul(reset * h, weight))
        h = update * h + (1 - update) * new if update_keeps else (1 - update) * h + update * new
        outs.append(h)
    return tools.join(outs, 0)


@gru_steps.reference
def _(x: Array, gates: Array, weight: Array, h: Array, **args: Any) -> Any:
    return _gru(ARRAYS, len(x), x, gates, weight, h, **args) if len(x) else np.empty((0, *h.shape), x.dtype)


@gru_steps.decomposition
def _(x: Value, gates: Value, weight: Value, h: Value, **args: Any) -> Any:
    steps = unrolled_steps(x)
    return _gru(VALUES, steps, x, gates, weight, h, **args) if steps else movement.full((0, *h.shape), 0, x.dtype)


@kernel_spec(FLOATS, unrolls=True)
def lstm_steps(
    x: Value, weight: Value, peepholes: Value | None, h: Value, c: Value, *, gate: str, candidate: str, cell: str
) -> tuple[TensorType, TensorType]:
    """The h and the c of every step of an LSTM. `x` is [steps, batch, 4 * width], and `peepholes` [3 * width].

    With g, i, f, o = x + h @ weight, and the peepholes p cut into three:
    c = gate(i + p0 * c) * candidate(g) + gate(f + p1 * c) * c; h = gate(o + p2 * c) * cell(c).
    """
    require_same_dtype(x, weight, peepholes, h, c)
    steps, batch, width = _sizes(x, h, 4, gate, candidate, cell)
    require_shape(c, "the cell's state", h.shape)
    require_shape(weight, "the weight", (width, 4 * width))
    if peepholes is not None:
        require_shape(peepholes, "the peepholes", (3 * width,))
    return TensorType((steps, batch, width), x.dtype), TensorType((steps, batch, width), x.dtype)


def _lstm(
    tools: Toolkit,
    steps: int,
    x: Any,
    weight: Any,
    peepholes: Any,
    h: Any,
    c: Any,
    gate: str,
    candidate: str,
    cell: str,
) -> tuple[Any, Any]:
    peeps, hs, cs = [] if peepholes is None else tools.split(peepholes, 3), [], []

    def opened(part: Any, index: int, c: Any) -> Any:
        return _activated(tools, gate, part + peeps[index] * c if peeps else part)

    for step in range(steps):
        new, enter, forget, show = tools.split(tools.row(x, step) + tools.matmul(h, weight), 4)
        c = opened(enter, 0, c) * _activated(tools, candidate, new) + opened(forget, 1, c) * c
        h = opened(show, 2, c) * _activated(tools, cell, c)
        hs.append(h)
        cs.append(c)
    return tools.join(hs, 0), tools.join(cs, 0)


@lstm_steps.reference
def _(x: Array, weight: Array, peepholes: Array | None, h: Array, c: Array, **args: Any) -> tuple[Array, Array]:
    if not len(x):
        return np.empty((0, *h.shape), x.dtype), np.empty((0, *h.shape), x.dtype)
    return _lstm(ARRAYS, len(x), x, weight, peepholes, h, c, **args)


@lstm_steps.decomposition
def _(x: Value, weight: Value, peepholes: Value | None, h: Value, c: Value, **args: Any) -> tuple[Value, Value]:
    if not (steps := unrolled_steps(x)):
        return movement.full((0, *h.shape), 0, x.dtype), movement.full((0, *h.shape), 0, x.dtype)
    return _lstm(VALUES, steps, x, weight, peepholes, h, c, **args)


gru_steps.sample((2, 3, 6), (2, 4), (2, 2), (3, 2), gate="sigmoid", candidate="tanh", update_keeps=False)
lstm_steps.sample((2, 3, 8), (2, 8), (6,), (3, 2), (3, 2), gate="sigmoid", candidate="tanh", cell="tanh")


@kernel_spec(FLOATS)
def best_tags(emissions: Value, transitions: Value, lengths: Value) -> TensorType:
    """The tags that score highest for each sequence in [batch, steps, tags], and 0 past its length.

    `transitions` has a row for starting with each tag, one for ending with each, and then [from, to].
    """
    require_same_dtype(emissions, transitions)
    require_rank(emissions, "the emissions", 3)
    batch, steps, tags = emissions.shape
    require(tags > 0, f"there must be a tag, found {emissions}")
    require_shape(transitions, "the transitions", (tags + 2, tags))
    require_indices(lengths)
    require_shape(lengths, "the lengths", (batch,))
    return TensorType((batch, steps), "int64")


@best_tags.reference
def _(emissions: Array, transitions: Array, lengths: Array) -> Array:
    batch, steps, tags = emissions.shape
    check_lengths(lengths, steps)
    path, longest = np.zeros((batch, steps), np.int64), int(lengths.max(initial=0))
    if not longest:
        return path
    best, arrivals = emissions[:, 0] + transitions[0], np.ascontiguousarray(transitions[2:].T)
    origins = np.zeros((longest, batch, tags), np.int32)
    for step in range(1, longest):
        rows = np.flatnonzero(step < lengths)
        totals = best[rows, None, :] + arrivals
        origins[step, rows], best[rows] = totals.argmax(2), totals.max(2) + emissions[rows, step]
    current = (best + transitions[1]).argmax(1)
    for step in reversed(range(longest)):
        rows = np.flatnonzero(step < lengths)
        path[rows, step] = current[rows]
        current[rows] = origins[step, rows, current[rows]]
    return path


best_tags.sample((3, 4, 5), (7, 5), np.array([3, 0, 2], "int64"))
