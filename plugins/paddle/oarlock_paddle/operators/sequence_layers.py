"""Recurrent layers over LoD sequences, and the decoding of a linear-chain CRF."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels.elementwise import as_dtype, less
from oarlock_ops.kernels.logic import bitwise_and, equal
from oarlock_ops.kernels.movement import along, full, moved_axis, narrowed, reshaped
from oarlock_ops.kernels.scans import iota
from oarlock_ops.kernels.sequence_steps import ACTIVATIONS, best_tags, gru_steps, lstm_steps
from oarlock_ops.kernels.sequences import Packing, as_lengths, longest
from oarlock_ops.shapes import require_rank, require_shape
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.sequences import LENGTHS, declare_lengths


def _declare(op: OpMaker, caches: str, **activations: tuple[str, str]) -> None:
    declare_lengths(op, "Input")
    for name in caches.split():
        op.output(name, "Paddle's note for its gradient; never written.").intermediate().extra()
    for name, (default, comment) in activations.items():
        op.attr(name, str, comment).default(default).one_of(*ACTIVATIONS)
    op.attr("is_reverse", bool, "Go through each sequence from its end.").default(False)
    op.attr("is_test", bool, "Whether no gradient follows.").default(False).extra()


class _Walk:
    """Takes a layer's input to [steps, sequences, ...] in the order of the walk, and its results back."""

    def __init__(self, x: Value, weight: Value, lengths: Value, gates: int, reverse: bool) -> None:
        require_rank(x, "Input", 2)
        require_rank(weight, "Weight", 2)
        self.width, self._dtype = weight.shape[0], x.dtype
        require_shape(weight, "Weight", (self.width, gates * self.width))
        require_shape(x, "Input", (x.shape[0], gates * self.width))
        self._packing, self._steps, self._reverse = Packing.rows_of(x, lengths), longest(lengths), reverse

    def state(self, given: Value | None, name: str) -> Value:
        shape = self._packing.count, self.width
        if given is None:
            return full(shape, 0, self._dtype)
        require_shape(given, name, shape)
        return given

    def by_step(self, x: Value) -> Value:
        return moved_axis(self._packing.padded(self._turned(x), self._steps), 0, 1)

    def by_row(self, x: Value) -> Value:
        return self._turned(self._packing.unpadded(moved_axis(x, 0, 1)))

    def _turned(self, x: Value) -> Value:
        return self._packing.reversed(x) if self._reverse else x


@oarlock.operator
def gru(op: OpMaker) -> None:
    """A GRU over each sequence, whose input is projected already."""
    op.input("Input", "[rows, 3 * width]: the update gate, the reset gate and the candidate.")
    op.input("H0", "The first state, [sequences, width]; by default zeros.").dispensable()
    op.input("Weight", "[width, 3 * width], which holds the gates' [width, 2 * width] and then the candidate's.")
    op.input("Bias", "[1, 3 * width].").dispensable()
    op.output("Hidden", "The state after each row, [rows, width].")
    caches = "BatchGate BatchResetHiddenPrev BatchHidden"
    _declare(op, caches, activation=("tanh", "Of the candidate."), gate_activation=("sigmoid", "Of the gates."))
    op.attr("origin_mode", bool, "The update gate weighs the old state, and not the candidate.").default(False)
    op.example(Input=(3, 6), H0=(2, 2), Weight=(2, 6), Bias=(1, 6), Lengths=np.array([1, 2]), is_reverse=True)


@gru.signature
def _(
    x: Value,
    h: Value | None,
    weight: Value,
    bias: Value | None,
    lengths: Value,
    *,
    activation: str,
    gate_activation: str,
    is_reverse: bool,
    origin_mode: bool,
) -> Value:
    walk = _Walk(x, weight, lengths, 3, is_reverse)
    if bias is not None:
        require_shape(bias, "Bias", (1, 3 * walk.width))
        x += bias
    thirds = reshaped(weight, (3, walk.width, walk.width))
    gates = reshaped(narrowed(thirds, 0, 0, 2), (walk.width, 2 * walk.width))
    tensors = walk.by_step(x), gates, reshaped(narrowed(thirds, 0, 2, 1), thirds.shape[1:]), walk.state(h, "H0")
    return walk.by_row(gru_steps(*tensors, gate=gate_activation, candidate=activation, update_keeps=origin_mode))


gru.derive_gradient(wrt="Input H0 Weight Bias")


@oarlock.operator
def lstm(op: OpMaker) -> None:
    """An LSTM over each sequence, whose input is projected already."""
    op.input("Input", "[rows, 4 * width]: the candidate, and the input, forget and output gates.")
    op.input("H0", "The first state, [sequences, width]; by default zeros.").dispensable()
    op.input("C0", "The first cell, likewise.").dispensable()
    op.input("Weight", "[width, 4 * width].")
    op.input("Bias", "[1, 4 * width]. With peepholes, those of the three gates follow.")
    op.output("Hidden", "The state after each row, [rows, width].")
    op.output("Cell", "The cell after each row.")
    _declare(
        op,
        "BatchGate BatchCellPreAct",
        gate_activation=("sigmoid", "Of the gates."),
        cell_activation=("tanh", "From the cell to the state."),
        candidate_activation=("tanh", "Of the candidate."),
    )
    op.attr("use_peepholes", bool, "The gates see the cell.").default(True)
    op.example(Input=(3, 8), Weight=(2, 8), Bias=(1, 14), Lengths=np.array([1, 2]))


@lstm.signature
def _(
    x: Value,
    h: Value | None,
    c: Value | None,
    weight: Value,
    bias: Value,
    lengths: Value,
    *,
    gate_activation: str,
    cell_activation: str,
    candidate_activation: str,
    is_reverse: bool,
    use_peepholes: bool,
) -> tuple[Value, Value]:
    walk = _Walk(x, weight, lengths, 4, is_reverse)
    require_shape(bias, "Bias", (1, (7 if use_peepholes else 4) * walk.width))
    bias = reshaped(bias, bias.shape[1:])
    hidden, cell = lstm_steps(
        walk.by_step(x + narrowed(bias, 0, 0, 4 * walk.width)),
        weight,
        narrowed(bias, 0, 4 * walk.width, 3 * walk.width) if use_peepholes else None,
        walk.state(h, "H0"),
        walk.state(c, "C0"),
        gate=gate_activation,
        candidate=candidate_activation,
        cell=cell_activation,
    )
    return walk.by_row(hidden), walk.by_row(cell)


lstm.derive_gradient(wrt="Input H0 C0 Weight Bias")


@without_gradient
@oarlock.operator
def crf_decoding(op: OpMaker) -> None:
    """The most likely tags of each sequence under a linear-chain CRF."""
    op.input("Emission", "[rows, tags] or, with Length, [sequences, steps, tags].")
    op.input("Transition", "A row for starting with each tag, one for ending with each, and then [from, to].")
    op.input("Label", "Tags to compare with. The result is then 1 where they agree, and 0 elsewhere.").dispensable()
    op.input("Length", "The length of each padded sequence.").dispensable()
    declare_lengths(op, "Emission").dispensable()
    op.output("ViterbiPath", "[rows, 1] or, with Length, [sequences, steps] with 0 for padding.")
    op.example(Emission=(5, 3), Transition=(5, 3), Lengths=LENGTHS)


@crf_decoding.signature
def _(emissions: Value, transitions: Value, labels: Value | None, length: Value | None, lengths: Value | None) -> Value:
    if length is not None:
        path = best_tags(emissions, transitions, as_lengths(length, "Length"))
    elif lengths is not None:
        require_rank(emissions, "Emission", 2)
        packing = Packing.rows_of(emissions, lengths)
        path = best_tags(packing.padded(emissions, longest(lengths)), transitions, packing.lengths)
        path = along(packing.unpadded(path), 0, 2)
    else:
        raise oarlock.OarlockError("without Length, Emission needs LoD")
    if labels is None:
        return path
    require(labels.size == path.size, f"Label must have a tag for each of {path}, found {labels}")
    agrees = equal(path, reshaped(as_lengths(labels, "Label"), path.shape))
    if length is not None:
        agrees = bitwise_and(agrees, less(iota(size=path.shape[1]), along(as_lengths(length), 0, 2)))
    return as_dtype(agrees, "int64")
