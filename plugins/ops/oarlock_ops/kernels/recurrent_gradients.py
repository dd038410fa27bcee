"""Backpropagation through time, as one kernel, so that no plan grows with the length of a sequence."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.recurrent import (
    ARRAYS,
    VALUES,
    Toolkit,
    advanced,
    check_lengths,
    recurrence,
    running_at,
    unrolled_steps,
)
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import require_same_dtype, require_shape


@kernel_spec(FLOATS, unrolls=True)
def recurrence_backward(
    x: Value,
    weight: Value,
    bias: Value,
    state: Value,
    lengths: Value | None,
    out_grad: Value,
    state_grad: Value,
    *,
    cell: str,
    reverse: bool,
) -> tuple[TensorType, ...]:
    """From the inputs of `recurrence` and its outputs' gradients: those of x, of each step's y, and of the state.

    The fourth output is the h that each step starts from.
    """
    out, last = recurrence.infer(x, weight, bias, state, lengths, cell=cell, reverse=reverse)
    require_same_dtype(x, out_grad, state_grad)
    require_shape(out_grad, "the gradient of the output", out.shape)
    require_shape(state_grad, "the gradient of the last state", last.shape)
    return x.type, x.type, last, out


def _step_back(tools: Toolkit, cell: str, x: Any, y: Any, old: list[Any], new: list[Any], grads: list[Any]) -> Any:
    """Return the gradients of x, of y, and of the old state where it is used other than in y."""
    split, sigmoid, tanh = tools.split, tools.sigmoid, tools.tanh
    if cell == "lstm":
        gates = split(x + y, 4)
        enter, forget, candidate, show = sigmoid(gates[0]), sigmoid(gates[1]), tanh(gates[2]), sigmoid(gates[3])
        shown = tanh(new[1])
        memory = grads[1] + grads[0] * show * (1 - shown * shown)
        parts = [
            memory * candidate * enter * (1 - enter),
            memory * old[1] * forget * (1 - forget),
            memory * enter * (1 - candidate * candidate),
            grads[0] * shown * show * (1 - show),
        ]
        both = tools.join(parts, 2)
        return both, both, [0, memory * forget]
    if cell == "gru":
        xs, ys = split(x, 3), split(y, 3)
        reset, update = sigmoid(xs[0] + ys[0]), sigmoid(xs[1] + ys[1])
        candidate = tanh(xs[2] + reset * ys[2])
        inner = grads[0] * (1 - update) * (1 - candidate * candidate)
        parts = [inner * ys[2] * reset * (1 - reset), grads[0] * (old[0] - candidate) * update * (1 - update)]
        return tools.join([*parts, inner], 2), tools.join([*parts, inner * reset], 2), [grads[0] * update]
    both = grads[0] * (1 - new[0] * new[0]) if cell == "tanh" else tools.where(grads[0], 0, tools.less(0, new[0]))
    return both, both, [0]


def _there_and_back(
    tools: Toolkit, cell: str, weight: Any, bias: Any, held: list[Any], grads: list[Any], steps: list[Any]
) -> tuple[Any, list[Any]]:
    """Take the steps, each given as (x, its output's gradient, which sequences run), and then retrace them.

    Return the state's gradient and, for each step from the last, the gradients of x and y and the h before it.
    """

    def chosen(running: Any, new: list[Any], old: list[Any]) -> list[Any]:
        return new if running is None else [tools.where(*pair, running) for pair in zip(new, old, strict=True)]

    history = []
    for x, _, running in steps:
        y = tools.matmul(held[0], weight) + bias
        history.append((y, held, new := advanced(tools, cell, x, y, held)))
        held = chosen(running, new, held)
    back, results = tools.transposed(weight), []
    for x, out_grad, running in reversed(steps):
        y, old, new = history.pop()
        of_x, of_y, direct = _step_back(tools, cell, x, y, old, new, [grads[0] + out_grad, *grads[1:]])
        of_x, of_y = chosen(running, [of_x, of_y], [0, 0])
        grads = chosen(running, [tools.matmul(of_y, back) + direct[0], *direct[1:]], grads)
        results.append((of_x, of_y, old[0]))
    return tools.join(grads, 0), results


def _backward(tools: Toolkit, inputs: tuple[Any, ...], running: list[Any], cell: str, reverse: bool) -> tuple[Any, ...]:
    x, weight, bias, state, out_grad, state_grad = inputs
    if not running:
        return x, x, state_grad, out_grad
    order, parts = -1 if reverse else 1, range(2 if cell == "lstm" else 1)
    steps = [(tools.row(x, step), tools.row(out_grad, step), mask) for step, mask in enumerate(running)]
    held, grads = ([tools.row(whole, part) for part in parts] for whole in (state, state_grad))
    of_state, results = _there_and_back(tools, cell, weight, bias, held, grads, steps[::order])
    of_x, of_y, before = (tools.join(column[::-order], 0) for column in zip(*results, strict=True))
    return of_x, of_y, of_state, before


def _computed_as(dtype: str) -> str:
    """In float16, each step would lose digits of the next."""
    return "float32" if dtype == "float16" else dtype


@recurrence_backward.reference
def _(
    x: Array, weight: Array, bias: Array, state: Array, lengths: Array | None, *grads: Array, cell: str, reverse: bool
) -> tuple[Array, ...]:
    running: list[Any] = [None] * len(x)
    if lengths is not None:
        check_lengths(lengths, len(x))
        running = list(np.arange(len(x))[:, None, None] < lengths[:, None])
    inputs = tuple(y.astype(_computed_as(x.dtype.name), copy=False) for y in (x, weight, bias, state, *grads))
    return tuple(y.astype(x.dtype, copy=False) for y in _backward(ARRAYS, inputs, running, cell, reverse))


@recurrence_backward.decomposition
def _(
    x: Value, weight: Value, bias: Value, state: Value, lengths: Value | None, *grads: Value, cell: str, reverse: bool
) -> tuple[Value, ...]:
    inputs = tuple(as_dtype(y, _computed_as(x.dtype)) for y in (x, weight, bias, state, *grads))
    running = running_at(unrolled_steps(x), lengths)
    return tuple(as_dtype(y, x.dtype) for y in _backward(VALUES, inputs, running, cell, reverse))


for _inputs, _args in recurrence.samples:
    _out_grad = _inputs[0][..., : len(_inputs[1])] / 2
    recurrence_backward.sample(*_inputs, _out_grad, _inputs[3][:, ::-1] / 2, **_args)


@recurrence.gradient
def _(grads: tuple[Value | None, ...], outs: tuple[Value, ...], *inputs: Any, **args: Any) -> tuple[Value, ...]:
    given = (movement.zeros_like(out) if grad is None else grad for grad, out in zip(grads, outs, strict=True))
    of_x, of_y, of_state, before = recurrence_backward(*inputs, *given, **args)
    of_y, before = (movement.reshaped(x, (x.shape[0] * x.shape[1], x.shape[2])) for x in (of_y, before))
    of_bias = movement.reshaped(reduce_sum(of_y, axes=(0,)), of_y.shape[1:])
    return of_x, matmul(movement.moved_axis(before, 0, 1), of_y), of_bias, of_state
