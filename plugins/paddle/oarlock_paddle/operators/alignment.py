"""Losses that sum over every way to align a sequence of frames with its labels.

Each gives its gradient as a second output, as in Paddle. A model that does not train never computes it.
"""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import OarlockError, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, minimum, where
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.indexing import added_along, checked_indices, require_indices, take_along
from oarlock_ops.kernels.lattices import shifted, total_and_shares
from oarlock_ops.kernels.logic import bitwise_and, bitwise_or, equal
from oarlock_ops.kernels.reductions import reduce_max, reduce_sum
from oarlock_ops.shapes import require_floats, require_rank, require_shape

_NEVER = -math.inf


def _lengths(lengths: Value, name: str, batch: int, most: int) -> Value:
    """Return them as a column of int64."""
    require_indices(lengths)
    require(lengths.size == batch, f"{name} must have {batch} elements, one for each sequence, found {lengths}")
    return checked_indices(movement.reshaped(lengths, (batch, 1)), size=most + 1)


def _labels(labels: Value, lengths: Value, blank: int, classes: int) -> Value:
    """Return them as int64, with blanks in place of their padding."""
    require_indices(labels)
    require(blank < classes, f"blank must be one of the {classes} classes, found {blank}")
    return where(as_dtype(labels, "int64"), blank, less(movement.position_table(labels.shape[1], "int64"), lengths))


def _only_where(condition: Value, dtype: str) -> Value:
    return where(oarlock.constant(0, dtype), _NEVER, condition)


@oarlock.operator
def warpctc(op: OpMaker) -> None:
    """The loss of connectionist temporal classification (CTC). It is 0 for labels that do not fit their frames."""
    op.input("Logits", "[frames, batch, classes], before a softmax.")
    op.input("Label", "[batch, labels].")
    op.input("LogitsLength", "How many frames each sequence has. LoD in its place is not supported.").dispensable()
    op.input("LabelLength", "How many labels it has.").dispensable()
    op.output("Loss", "[batch, 1].")
    op.output("WarpCTCGrad", "The slope of each sequence's loss, like Logits.").intermediate()
    op.attr("blank", int, "The class that stands for no label.").default(0).at_least(0)
    op.attr("norm_by_times", bool, "Divide the gradient, but not the loss, by the number of frames.").default(False)
    lengths = {"LogitsLength": np.array([3, 2], "int64"), "LabelLength": np.array([2, 1], "int64")}
    op.example(Logits=(3, 2, 3), Label=np.array([[1, 2], [2, 0]], "int32"), **lengths)


@warpctc.signature
def _(
    x: Value, labels: Value, frames: Value | None, counts: Value | None, *, blank: int, norm_by_times: bool
) -> tuple[Value, Value]:
    if frames is None or counts is None:
        raise OarlockError("it needs LogitsLength and LabelLength; LoD sequences are not supported here")
    require_floats(x, "Logits")
    require_rank(x, "Logits", 3)
    require_rank(labels, "Label", 2)
    (steps, batch, classes), most = x.shape, labels.shape[1]
    require_shape(labels, "Label", (batch, most))
    frames, counts = _lengths(frames, "LogitsLength", batch, steps), _lengths(counts, "LabelLength", batch, most)
    # The states are the labels with a blank before each, and one after the last.
    labels = movement.along(_labels(labels, counts, blank, classes), 0, 3)
    pairs = movement.reshape(
        movement.pad(labels, before=(0, 0, 1), after=(0, 0, 0), value=blank), shape=(batch, 2 * most)
    )
    states = movement.pad(pairs, before=(0, 0), after=(0, 1), value=blank)
    must_not_skip = bitwise_or(equal(states, blank), equal(states, shifted(states, 2, blank)))
    states = movement.expanded(states, (steps, *states.shape))

    x = x - reduce_max(x, axes=(2,))
    x = x - log(reduce_sum(exp(x), axes=(2,)))
    is_live = less(movement.along(movement.position_table(steps, "int64"), 0, 3), frames)
    scores = take_along(x, states, axis=2)
    onward = where(scores, _NEVER, is_live)
    short = 2 * counts - movement.position_table(states.shape[2], "int64")
    ends = _only_where(bitwise_or(equal(short, 0), equal(short, 1)), x.dtype)
    total, shares = total_and_shares(ends, where(scores, 0, is_live), onward, where(_NEVER, onward, must_not_skip))

    is_impossible = equal(total, _NEVER)
    slopes = exp(x) - added_along(x.shape, states, shares[0] + shares[1] + shares[2], 2)
    return where(0, -total, is_impossible), where(0, where(slopes, 0, is_live), is_impossible)


@warpctc.gradient(reads="Logits LogitsLength WarpCTCGrad Loss@GRAD", wrt="Logits")
def _(x: Value, frames: Value, slopes: Value, grad: Value, *, norm_by_times: bool) -> Value:
    if norm_by_times:
        grad = grad / as_dtype(maximum(movement.reshaped(frames, grad.shape), 1), grad.dtype)
    return slopes * grad


@oarlock.operator
def warprnnt(op: OpMaker) -> None:
    """The loss of an RNN transducer. As in Paddle on a CPU, no softmax is applied."""
    op.input("input", "Log-probabilities, as [batch, frames, labels + 1, classes].")
    op.input("label", "[batch, labels].")
    op.input("input_lengths", "How many frames each sequence has.")
    op.input("label_lengths", "How many labels it has.")
    op.output("loss", "[batch].")
    op.output("warprnntgrad", "The slope of each sequence's loss, like input.").intermediate()
    op.attr("blank", int, "The class that moves on to the next frame.").default(0).at_least(0)
    op.attr("fastemit_lambda", float, "The share by which the gradient of each label grows.").default(0.0)
    lengths = {"input_lengths": np.array([2], "int32"), "label_lengths": np.array([1], "int32")}
    op.example(input=(1, 2, 2, 3), label=np.array([[2]], "int32"), **lengths)


@warprnnt.signature
def _(
    x: Value, labels: Value, frames: Value, counts: Value, *, blank: int, fastemit_lambda: float
) -> tuple[Value, Value]:
    require_floats(x, "input")
    require_rank(x, "input", 4)
    batch, length, width, classes = x.shape
    require((length > 0) & (width > 0), f"input must have a frame and a state, found {x}")
    require_shape(labels, "label", (batch, width - 1))
    frames, counts = (
        _lengths(frames, "input_lengths", batch, length),
        _lengths(counts, "label_lengths", batch, width - 1),
    )
    labels = movement.pad(_labels(labels, counts, blank, classes), before=(0, 0), after=(0, 1), value=blank)
    labels = movement.expanded(movement.reshape(labels, shape=(batch, 1, width, 1)), (batch, length, width, 1))
    # A state is the number of labels so far. Each step takes a frame or a label, so the rest of the steps took frames.
    states = movement.position_table(width, "int64")
    steps = movement.along(movement.position_table(length + width - 1, "int64"), 0, 3)
    is_live = bitwise_and(less(-1, steps - states), less(steps - states, frames))
    times = movement.expanded(minimum(maximum(steps - states, 0), length - 1), is_live.shape)

    def by_step(scores: Value) -> Value:
        scores = movement.moved_axis(movement.reshape(scores, shape=x.shape[:3]), 1, 0)
        return where(take_along(scores, times, axis=0), _NEVER, is_live)

    def moves(x: Value) -> list[Value]:
        stay = where(by_step(movement.narrowed(x, 3, blank, 1)), 0, less(steps, frames + counts))
        return [stay, shifted(where(by_step(take_along(x, labels, axis=3)), _NEVER, less(states, counts)), 1)]

    total, (stays, advances) = total_and_shares(_only_where(equal(states, counts), x.dtype), *moves(x))
    (slopes,) = oarlock.pull_back(moves, [x], [-stays, advances * -(1 + fastemit_lambda)])
    return movement.reshape(-total, shape=(batch,)), movement.zeros_like(x) if slopes is None else slopes


@warprnnt.gradient(reads="input input_lengths warprnntgrad loss@GRAD", wrt="input")
def _(x: Value, frames: Value, slopes: Value, grad: Value) -> Value:
    return slopes * movement.along(grad, 0, 4)
