"""Recurrent layers, and the decoding of tag sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import linalg, movement, random, recurrent
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

_CELLS = {"LSTM": "lstm", "GRU": "gru", "RNN_TANH": "tanh", "RNN_RELU": "relu"}


@oarlock.operator
def rnn(op: OpMaker) -> None:
    """Layers of LSTM, GRU or plain recurrent cells, in one direction or both."""
    op.input("Input", "[steps, batch, features].")
    op.input("PreState", "h, and an LSTM's c; each is [layers * directions, batch, hidden_size].").duplicable()
    op.input("WeightList", "The input and hidden weight of each layer and direction; then their biases.").duplicable()
    op.input("SequenceLength", "How many steps each sequence has.").dispensable()
    op.output("Out", "[steps, batch, directions * hidden_size], with zeros past each sequence's length.")
    op.output("DropoutState", "Unused, and empty.").dispensable()
    op.output("State", "The last states, like PreState.").duplicable()
    op.output("Reserve", "For the gradient: 1 for each element that dropout zeroed, or empty.").intermediate()
    op.attr("dropout_prob", float, "In training, the dropout between layers.").default(0.0).at_least(0).at_most(1)
    op.attr("is_bidirec", bool, "Run each layer in both directions.").default(False)
    op.attr("input_size", int, "The number of features; as in Paddle, the weights decide.").default(10).extra()
    op.attr("hidden_size", int, "The width of a state.").default(100).greater_than(0)
    op.attr("num_layers", int, "The number of layers.").default(1).greater_than(0)
    op.attr("mode", str, "The kind of cell.").default("RNN_TANH").one_of(*_CELLS)
    op.attr("seed", int, "Other than 0, gives the same dropout on every run.").default(0)
    op.attr("is_test", bool, "Apply no dropout.").default(False)
    for mode, cell in _CELLS.items():
        rows = 2 * recurrent.GATES[cell]
        op.example(
            Input=(3, 2, 4),
            PreState=[(2, 2, 2)] * (2 if cell == "lstm" else 1),
            WeightList=[(rows, 4), (rows, 2)] * 2 + [(rows,)] * 4,
            SequenceLength=np.array([3, 2], "int32"),
            is_bidirec=True,
            hidden_size=2,
            mode=mode,
        )


def _joined(parts: list[Value], axis: int) -> Value:
    return parts[0] if len(parts) == 1 else movement.concat(*parts, axis=axis)


def _layers(
    x: Value,
    states: list[Value],
    weights: list[Value],
    lengths: Value | None,
    drop: Callable[[Value, int], Value],
    *,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
) -> list[Value]:
    """Return the output and the last states. `drop(x, layer)` is applied to the input of each layer but the first."""
    cell, directions = _CELLS[mode], 1 + is_bidirec
    count, rows, parts = num_layers * directions, recurrent.GATES[cell] * hidden_size, 2 if cell == "lstm" else 1
    require_rank(x, "Input", 3)
    require(len(states) == parts, f"in mode {mode}, PreState must have {parts} tensors, found {len(states)}")
    require(len(weights) == 4 * count, f"WeightList must have {4 * count} tensors, found {len(weights)}")
    require_same_dtype(x, *states, *weights)
    for state in states:
        require_shape(state, "PreState", (count, x.shape[1], hidden_size))

    def weight(index: int, *shape: int) -> Value:
        require_shape(weights[index], f"WeightList[{index}]", shape)
        return movement.moved_axis(weights[index], 0, -1)

    finals = []
    for layer in range(num_layers):
        if layer:
            x = drop(x, layer)
        outs = []
        for direction in range(directions):
            unit = layer * directions + direction
            matrices, biases = 2 * unit, 2 * (count + unit)
            out, final = recurrent.recurrence(
                linalg.matmul(x, weight(matrices, rows, x.shape[2])) + weight(biases, rows),
                weight(matrices + 1, rows, hidden_size),
                weight(biases + 1, rows),
                _joined([movement.narrowed(state, 0, unit, 1) for state in states], 0),
                lengths,
                cell=cell,
                reverse=direction == 1,
            )
            outs.append(out)
            finals.append(final)
        x = _joined(outs, 2)
    last = [_joined([movement.narrowed(final, 0, part, 1) for final in finals], 0) for part in range(parts)]
    return [x, *last]


@rnn.signature
def _(*inputs: Any, dropout_prob: float, seed: int, is_test: bool, **attrs: Any) -> tuple[Any, ...]:
    masks = []

    def drop(x: Value, layer: int) -> Value:
        if is_test or not dropout_prob:
            return x
        layer_seed = oarlock.constant(seed % 2**30 + layer, "int32") if seed else None
        dropped = less(random.uniform(layer_seed, shape=x.shape), dropout_prob)
        masks.append(movement.along(as_dtype(dropped, "uint8"), 1, 4))
        return where(0, x / (1 - dropout_prob), dropped)

    x, states, weights, lengths = inputs
    out, *last = _layers(x, states, weights, lengths, drop, **attrs)
    nothing = oarlock.constant((), "uint8")
    return out, nothing, last, _joined(masks, 0) if masks else nothing


@rnn.gradient(
    reads="Input PreState WeightList SequenceLength Reserve Out@GRAD State@GRAD", wrt="Input PreState WeightList"
)
def _(*tensors: Any, dropout_prob: float, seed: int, is_test: bool, **attrs: Any) -> tuple[Any, ...]:
    x, states, weights, lengths, masks, out_grad, state_grads = tensors
    count = len(states)
    require(len(state_grads) in (0, count), f"it is given {len(state_grads)} gradients for {count} states")

    def drop(x: Value, layer: int) -> Value:
        if is_test or not dropout_prob:
            return x
        require(masks is not None, "with dropout between layers, it needs the output Reserve")
        require_shape(masks, "Reserve", (attrs["num_layers"] - 1, *x.shape))
        dropped = as_dtype(movement.reshaped(movement.narrowed(masks, 0, layer - 1, 1), x.shape), "bool")
        return where(0, x / ((1 - dropout_prob) or 1), dropped)

    def forward(x: Value, *rest: Value) -> list[Value]:
        return _layers(x, list(rest[:count]), list(rest[count:]), lengths, drop, **attrs)

    of_x, *rest = oarlock.pull_back(forward, [x, *states, *weights], [out_grad, *state_grads])
    return of_x, rest[:count], rest[count:]


@oarlock.operator
def viterbi_decode(op: OpMaker) -> None:
    """The best sequence of tags under a linear-chain CRF."""
    op.input("Input", "The score of each tag, [batch, steps, tags].")
    op.input("Transition", "The score of going from one tag to another, [tags, tags].")
    op.input("Length", "How many steps each sequence has.")
    op.output("Scores", "The score of each best sequence.")
    op.output("Path", "Its tags, [batch, the longest length], padded with 0.")
    op.attr("include_bos_eos_tag", bool, "Transition's last two rows score the end and the start.").default(True)
    op.example(Input=(2, 3, 4), Transition=(4, 4), Length=np.array([3, 2], "int64"))


@viterbi_decode.signature
def _(x: Value, transition: Value, length: Value, *, include_bos_eos_tag: bool) -> tuple[Value, ...]:
    return recurrent.viterbi(x, transition, length, ends=include_bos_eos_tag)


viterbi_decode.grad_maker(oarlock.empty_grad_maker)
