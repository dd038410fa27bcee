"""Kernels that walk along sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from oarlock import FLOATS, Array, OarlockError, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import activations, functions, movement
from oarlock_ops.kernels.elementwise import less, where
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

#: How many gates each kind of cell has.
GATES = {"lstm": 4, "gru": 3, "tanh": 1, "relu": 1}
_MAX_UNROLLED_STEPS = 2**14


def _require_lengths(lengths: Value, batch: int) -> None:
    require(lengths.dtype in ("int32", "int64"), f"the lengths must be int32 or int64, found {lengths}")
    require_shape(lengths, "the lengths", (batch,))


def check_lengths(lengths: Array, steps: int) -> None:
    outside = lengths[(lengths < 0) | (lengths > steps)]
    if outside.size:
        raise OarlockError(f"length {outside[0]} is out of range for sequences of {steps} steps")


@kernel_spec(FLOATS, unrolls=True)
def recurrence(
    x: Value, weight: Value, bias: Value, state: Value, lengths: Value | None, *, cell: str, reverse: bool
) -> tuple[TensorType, TensorType]:
    """One direction of one recurrent layer. Returns the h of every step, [steps, batch, width], and the last state.

    `x` is the projected input, [steps, batch, gates * width]. `state` is [1, batch, width] and holds h; an LSTM's is
    [2, batch, width] and holds h and c. With y = h @ weight + bias, and x and y cut into gates, a step is:

    - tanh, relu: h = f(x + y).
    - gru: r, z = sigmoid(x + y) of gates 0 and 1; h = z * h + (1 - z) * tanh(x2 + r * y2).
    - lstm: i, f, g, o = x + y; c = sigmoid(f) * c + sigmoid(i) * tanh(g); h = sigmoid(o) * tanh(c).

    A step past a sequence's length gives zeros and keeps the state. A length outside [0, steps] is an error.
    """
    require_same_dtype(x, weight, bias, state)
    require_rank(x, "the input", 3)
    require_rank(weight, "the weight", 2)
    (steps, batch, _), width = x.shape, weight.shape[0]
    columns = GATES[cell] * width
    require_shape(x, "the projected input", (steps, batch, columns))
    require_shape(weight, "the weight", (width, columns))
    require_shape(bias, "the bias", (columns,))
    require_shape(state, "the state", (2 if cell == "lstm" else 1, batch, width))
    if lengths is not None:
        _require_lengths(lengths, batch)
    return TensorType((steps, batch, width), x.dtype), state.type


class Toolkit(NamedTuple):
    """What a step needs beyond arithmetic, for arrays or for values."""

    split: Callable[[Any, int], list[Any]]
    sigmoid: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    relu: Callable[[Any], Any]
    less: Callable[[Any, Any], Any]
    where: Callable[[Any, Any, Any], Any]
    matmul: Callable[[Any, Any], Any]
    transposed: Callable[[Any], Any]
    join: Callable[[Any, int], Any]
    #: One position along the first axis, which stays.
    row: Callable[[Any, int], Any]


def _split_array(x: Array, count: int) -> list[Array]:
    width = x.shape[-1] // count
    return [x[..., index * width : (index + 1) * width] for index in range(count)]


def _split_value(x: Value, count: int) -> list[Value]:
    width = x.shape[-1] // count
    return [movement.narrowed(x, x.ndim - 1, index * width, width) for index in range(count)]


ARRAYS = Toolkit(
    _split_array,
    lambda x: 1 / (1 + np.exp(-x)),
    np.tanh,
    lambda x: np.maximum(x, 0),
    np.less,
    lambda x, y, condition: np.where(condition, x, y),
    np.matmul,
    np.transpose,
    np.concatenate,
    lambda x, index: x[index : index + 1],
)
VALUES = Toolkit(
    _split_value,
    activations.sigmoid,
    functions.tanh,
    activations.relu,
    less,
    where,
    matmul,
    lambda x: movement.moved_axis(x, 0, 1),
    lambda parts, axis: movement.concat(*parts, axis=axis),
    lambda x, index: movement.narrowed(x, 0, index, 1),
)


def advanced(tools: Toolkit, cell: str, x: Any, y: Any, state: list[Any]) -> list[Any]:
    split, sigmoid, tanh, relu = tools.split, tools.sigmoid, tools.tanh, tools.relu
    if cell == "lstm":
        enter, forget, candidate, show = split(x + y, 4)
        memory = sigmoid(forget) * state[1] + sigmoid(enter) * tanh(candidate)
        return [sigmoid(show) * tanh(memory), memory]
    if cell == "gru":
        xs, ys = split(x, 3), split(y, 3)
        reset, update = sigmoid(xs[0] + ys[0]), sigmoid(xs[1] + ys[1])
        return [update * state[0] + (1 - update) * tanh(xs[2] + reset * ys[2])]
    return [(tanh if cell == "tanh" else relu)(x + y)]


@recurrence.reference
def _(
    x: Array, weight: Array, bias: Array, state: Array, lengths: Array | None, *, cell: str, reverse: bool
) -> tuple[Array, Array]:
    steps, batch = x.shape[:2]
    lengths = np.full(batch, steps) if lengths is None else lengths
    check_lengths(lengths, steps)
    out, state = np.zeros((steps, batch, len(weight)), x.dtype), state.copy()
    shortest, longest = lengths.min(initial=steps), lengths.max(initial=0) if out.size else 0
    for step in range(longest)[:: -1 if reverse else 1]:
        rows = slice(None) if step < shortest else np.flatnonzero(step < lengths)
        held = list(state[:, rows])
        state[:, rows] = advanced(ARRAYS, cell, x[step, rows], held[0] @ weight + bias, held)
        out[step, rows] = state[0, rows]
    return out, state


def unrolled_steps(x: Value) -> int:
    steps = int(x.shape[0])
    require(steps <= _MAX_UNROLLED_STEPS, f"cannot unroll {steps} steps: the limit is {_MAX_UNROLLED_STEPS}")
    return steps


def running_at(steps: int, lengths: Value | None) -> list[Value | None]:
    """Return for each step which sequences have not ended, as [1, batch, 1], or None if they never do."""
    if lengths is None:
        return [None] * steps
    checked = movement.take(movement.position_table(steps + 1), lengths, axis=0)
    return [less(step, movement.along(checked, 1, 3)) for step in range(steps)]


@recurrence.decomposition
def _(
    x: Value, weight: Value, bias: Value, state: Value, lengths: Value | None, *, cell: str, reverse: bool
) -> tuple[Value, Value]:
    steps = unrolled_steps(x)
    if steps == 0:
        return movement.full((0, *state.shape[1:]), 0, x.dtype), state
    running, order = running_at(steps, lengths), -1 if reverse else 1
    held, outs = [movement.narrowed(state, 0, part, 1) for part in range(2 if cell == "lstm" else 1)], []
    for step in range(steps)[::order]:
        new = advanced(VALUES, cell, movement.narrowed(x, 0, step, 1), matmul(held[0], weight) + bias, held)
        if (active := running[step]) is None:
            held, out = new, new[0]
        else:
            held, out = [where(*pair, active) for pair in zip(new, held, strict=True)], where(new[0], 0, active)
        outs.append(out)
    return movement.concat(*outs[::order], axis=0), movement.concat(*held, axis=0)


def _waves(*shape: int) -> Array:
    return np.sin(np.arange(float(np.prod(shape))) * 1.7).reshape(shape) / 2


for _cell, _gates in GATES.items():
    for _width, _lengths, _reverse in [(19, None, False), (5, np.array([4, 0, 2], "int32"), True)]:
        _shapes = (4, 3, _gates * _width), (_width, _gates * _width), (_gates * _width,)
        _state = _waves(2 if _cell == "lstm" else 1, 3, _width)
        recurrence.sample(*(_waves(*shape) for shape in _shapes), _state, _lengths, cell=_cell, reverse=_reverse)
_wide = _waves(3, 2, 376), _waves(94, 376) / 8, _waves(376), _waves(2, 2, 94), np.array([2, 3], "int32")
recurrence.sample(*_wide, cell="lstm", reverse=True)


@kernel_spec(FLOATS, data_dependent=True)
def viterbi(emissions: Value, transitions: Value, lengths: Value, *, ends: bool) -> tuple[TensorType, TensorType]:
    """The best score of each sequence in [batch, steps, tags], and its tags, padded with 0 to the longest length.

    `transitions` is [from, to]. With `ends`, its last row is added at the first step, and the one before at the last.
    """
    require_same_dtype(emissions, transitions)
    require_rank(emissions, "the emissions", 3)
    batch, steps, tags = emissions.shape
    require((steps > 0) & (tags > int(ends)), f"expected a step and at least {1 + ends} tags, found {emissions}")
    require_shape(transitions, "the transitions", (tags, tags))
    _require_lengths(lengths, batch)
    return TensorType((batch,), emissions.dtype), TensorType((batch, -1), "int64")


@viterbi.reference
def _(emissions: Array, transitions: Array, lengths: Array, *, ends: bool) -> tuple[Array, Array]:
    batch, steps, tags = emissions.shape
    check_lengths(lengths, steps)
    longest = int(lengths.max(initial=0))
    best = emissions[:, 0] + transitions[-1] if ends else emissions[:, 0].copy()
    arrivals, origins = np.ascontiguousarray(transitions.T), np.zeros((longest, batch, tags), np.int64)
    for step in range(1, longest):
        rows = np.flatnonzero(step < lengths)
        totals = best[rows, None, :] + arrivals
        origins[step, rows] = totals.argmax(2)
        best[rows] = totals.max(2) + emissions[rows, step]
    if ends:
        best[lengths > 0] += transitions[-2]
    path, current = np.zeros((batch, longest), np.int64), best.argmax(1)
    for step in reversed(range(longest)):
        rows = np.flatnonzero(step < lengths)
        path[rows, step] = current[rows]
        current[rows] = origins[step, rows, current[rows]]
    return best.max(1), path


viterbi.sample((3, 4, 5), (5, 5), np.array([3, 1, 2], "int64"), ends=True)
