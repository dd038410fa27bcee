"""Ops that rearrange LoD sequences. One that changes their lengths gives the new ones as `OutLengths`."""

from __future__ import annotations

import functools
import itertools

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels.elementwise import add, as_dtype, less, where
from oarlock_ops.kernels.indexing import added_along
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.movement import along, concat, expanded, full, narrowed, reshaped
from oarlock_ops.kernels.repetition import repeat
from oarlock_ops.kernels.sequences import Packing, as_lengths, checked_lengths, longest, total
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import require_rank, require_shape
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.sequences import LENGTHS, declare_lengths, require_column

_ROWS = "The rows of the sequences."


def _declare_out(op: OpMaker, comment: str) -> None:
    op.output("Out", comment)
    op.output("OutLengths", "The length of each sequence of Out: the last level of its LoD.").dispensable()


@oarlock.operator
def sequence_reverse(op: OpMaker) -> None:
    """Reverses each sequence."""
    op.input("X", _ROWS)
    declare_lengths(op)
    op.output("Y", "Of X's shape.")
    op.example(X=(5, 2), Lengths=LENGTHS)


sequence_reverse.signature(lambda x, lengths: Packing.rows_of(x, lengths).reversed(x))
sequence_reverse.derive_gradient(wrt="X")


@oarlock.operator
def sequence_expand(op: OpMaker) -> None:
    """Repeats each sequence of X as often as a level of Y's LoD says."""
    op.input("X", "The rows of the sequences. Without Lengths, each row is one.")
    op.input("Y", "Only its LoD matters.").extra()
    op.input("Repeats", "The lengths at level `ref_level` of Y's LoD.")
    declare_lengths(op).dispensable()
    _declare_out(op, "The repeated sequences.")
    op.attr("ref_level", int, "A level of Y's LoD; -1 for the last.").default(-1).extra()
    op.example(X=(5, 2), Repeats=np.array([2, 1, 1], "int64"), Lengths=LENGTHS)


@sequence_expand.signature
def _(x: Value, repeats: Value, lengths: Value | None) -> tuple[Value, Value]:
    require(x.ndim > 0, f"X must have rows, found {x}")
    lengths = full(x.shape[:1], 1, "int64") if lengths is None else as_lengths(lengths)
    require(repeats.size == lengths.size, f"X has {lengths.size} sequences, but Y's LoD has {repeats.size}")
    copies = Packing.of(repeats, total(repeats))
    out_lengths = copies.spread(lengths)
    out = Packing.of(out_lengths, total(lengths * as_lengths(repeats)))
    starts = copies.spread(Packing.rows_of(x, lengths).starts)
    return out.gathered(x, starts), out_lengths


sequence_expand.derive_gradient(wrt="X")


@oarlock.operator
def sequence_expand_as(op: OpMaker) -> None:
    """Repeats each row of X for each row of a sequence of Y."""
    op.input("X", "A row for each sequence.")
    op.input("Y", "The rows of the sequences; their values do not matter.")
    declare_lengths(op, "Y")
    op.output("Out", "As many rows as Y has.")
    op.example(X=(3, 2), Y=np.zeros((5, 1), "int64"), Lengths=LENGTHS)


@sequence_expand_as.signature
def _(x: Value, y: Value, lengths: Value) -> Value:
    require(x.ndim > 0 and x.shape[0] == lengths.size, f"X must have a row for each sequence of Y, found {x}")
    return Packing.rows_of(y, lengths).spread(x)


sequence_expand_as.derive_gradient(wrt="X")


@oarlock.operator
def sequence_concat(op: OpMaker) -> None:
    """Joins the first sequences of all inputs, then the second ones, and so on."""
    op.input("X", "Batches of equally many sequences.").duplicable()
    declare_lengths(op, "each X").duplicable()
    _declare_out(op, "The joined sequences.")
    op.example(X=[(5, 2), (3, 2)], Lengths=[LENGTHS, np.array([1, 2, 0], "int64")])


@sequence_concat.signature
def _(parts: list[Value], lengths: list[Value]) -> tuple[Value, Value]:
    require(len(parts) == len(lengths), f"expected Lengths for each of the {len(parts)} inputs, found {len(lengths)}")
    packings, joined = list(map(Packing.rows_of, parts, lengths)), concat(*parts, axis=0)
    for packing in packings:
        require(
            packing.count == packings[0].count, f"the inputs have {packings[0].count} and {packing.count} sequences"
        )
    firsts = itertools.accumulate((part.shape[0] for part in parts), initial=0)

    def in_turn(vectors: list[Value]) -> Value:
        return as_lengths(concat(*(along(vector, 0, 2) for vector in vectors), axis=1))

    starts = in_turn([packing.starts + first for packing, first in zip(packings, firsts, strict=False)])
    each = [packing.lengths for packing in packings]
    pieces = Packing.rows_of(joined, in_turn(each))
    return pieces.gathered(joined, starts), functools.reduce(add, each)


sequence_concat.derive_gradient(wrt="X")


@oarlock.operator
def sequence_pad(op: OpMaker) -> None:
    """Pads sequences to one length."""
    op.input("X", _ROWS)
    op.input("PadValue", "One number, or one row.")
    declare_lengths(op)
    op.output("Out", "[sequences, steps, ...].")
    op.output("Length", "The length of each sequence.")
    op.attr("padded_length", int, "The number of steps; -1 for the longest sequence's.").default(-1).at_least(-1)
    op.example(X=(5, 2), PadValue=(1,), Lengths=LENGTHS, padded_length=4)


@sequence_pad.signature
def _(x: Value, value: Value, lengths: Value, *, padded_length: int) -> tuple[Value, Value]:
    packing, row = Packing.rows_of(x, lengths), (1, *x.shape[1:])
    if value.ndim == 0 or (value.ndim == 1 and oarlock.likely(value.size == 1)):
        filler = expanded(reshaped(value, (1,) * x.ndim), row)
    else:
        require_shape(value, "PadValue, if not one number,", row[1:])
        filler = reshaped(value, row)
    steps = longest(lengths)
    if padded_length >= 0:
        require(steps <= padded_length, f"padded_length {padded_length} is less than the longest sequence's {steps}")
        steps = padded_length
    return packing.padded(x, steps, filler), packing.lengths


sequence_pad.derive_gradient(wrt="X")


@oarlock.operator
def sequence_unpad(op: OpMaker) -> None:
    """Takes the padding off sequences."""
    op.input("X", "[sequences, steps, ...].")
    op.input("Length", "The length of each sequence.")
    _declare_out(op, "The rows of the sequences; a column if X is a matrix.")
    op.example(X=(3, 4, 2), Length=LENGTHS)


@sequence_unpad.signature
def _(x: Value, lengths: Value) -> tuple[Value, Value]:
    require(x.ndim > 1 and x.shape[0] == lengths.size, f"X must be a sequence for each of {lengths}, found {x}")
    packing = Packing.of(lengths, total(lengths))
    return packing.unpadded(along(x, 0, 3) if x.ndim == 2 else x), packing.lengths


sequence_unpad.derive_gradient(wrt="X")


@oarlock.operator
def sequence_reshape(op: OpMaker) -> None:
    """Cuts each sequence into rows of another width."""
    op.input("X", "[rows, width].")
    declare_lengths(op)
    _declare_out(op, "[rows * width / new_dim, new_dim].")
    op.attr("new_dim", int, "The new width, which must divide the size of each sequence.").greater_than(0)
    op.example(X=(5, 4), Lengths=LENGTHS, new_dim=2)


@sequence_reshape.signature
def _(x: Value, lengths: Value, *, new_dim: int) -> tuple[Value, Value]:
    require_rank(x, "X", 2)
    require(x.size % new_dim == 0, f"new_dim {new_dim} does not divide the size of {x}")
    sizes, rows = checked_lengths(as_lengths(lengths), rows=x.shape[0]) * x.shape[1], x.size // new_dim
    # A sequence that does not divide loses a part of a row, so that the lengths no longer add up.
    packing = Packing.of(oarlock.ops.elementwise_floordiv(sizes, new_dim), rows)
    return packing.gathered(reshaped(x, (rows, new_dim)), packing.starts), packing.lengths


sequence_reshape.derive_gradient(wrt="X")


@oarlock.operator
def sequence_slice(op: OpMaker) -> None:
    """A part of each sequence."""
    op.input("X", _ROWS)
    op.input("Offset", "Where each part starts in its sequence.")
    op.input("Length", "The length of each part.")
    declare_lengths(op)
    _declare_out(op, "The parts.")
    op.example(X=(5, 2), Offset=np.array([[1], [0], [0]]), Length=np.array([[1], [0], [2]]), Lengths=LENGTHS)


@sequence_slice.signature
def _(x: Value, offsets: Value, counts: Value, lengths: Value) -> tuple[Value, Value]:
    packing, offsets, counts = Packing.rows_of(x, lengths), as_lengths(offsets, "Offset"), as_lengths(counts, "Length")
    for name, each in ("Offset", offsets), ("Length", counts):
        require(each.size == packing.count, f"{name} must have a number for each sequence, found {each}")
    outside = where(1, as_dtype(less(packing.lengths - offsets, counts), "int64"), less(offsets, 0))
    require(total(outside) == 0, "Offset and Length must give a part that lies inside its sequence")
    out = Packing.of(counts, total(counts))
    return out.gathered(x, packing.starts + offsets), out.lengths


sequence_slice.derive_gradient(wrt="X")


@without_gradient
@oarlock.operator
def sequence_erase(op: OpMaker) -> None:
    """Drops some ids from each sequence."""
    op.input("X", "The sequences, with one id in each row.")
    declare_lengths(op)
    _declare_out(op, "The ids that remain.")
    op.attr("tokens", list[int], "The ids to drop.")
    op.example(X=(5, 1), Lengths=LENGTHS, tokens=[2, 3])


@sequence_erase.signature
def _(x: Value, lengths: Value, *, tokens: list[int]) -> tuple[Value, Value]:
    require_column(x, "X")
    packing, column = Packing.rows_of(x, lengths), reshaped(x, (x.shape[0], 1))
    matches = equal(as_dtype(column, "int64"), oarlock.constant(np.array(tokens, "int64")))
    hits = as_lengths(reduce_sum(as_dtype(matches, "int64"), axes=(1,)))
    stays = as_dtype(equal(hits, 0), "int64")
    out_lengths = added_along((packing.count,), packing.owners, stays, 0)
    return repeat(column, stays, axis=0), out_lengths


@oarlock.operator
def lod_reset(op: OpMaker) -> None:
    """X with another LoD: that of Y, else the offsets that Y holds, else `target_lod`."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor with LoD, or offsets.").dispensable()
    declare_lengths(op, "Y").dispensable()
    _declare_out(op, "X.")
    op.attr("target_lod", list[int], "Offsets, from 0 to the rows of X.").default([])
    op.attr("append", bool, "Add the offsets to X's LoD as a last level.").default(False).extra()
    op.example(X=(5, 2), target_lod=[0, 2, 5])


@lod_reset.signature
def _(x: Value, y: Value | None, lengths: Value | None, *, target_lod: list[int]) -> tuple[Value, Value]:
    require(x.ndim > 0, f"X must have rows, found {x}")
    if lengths is None:
        offsets = oarlock.constant(np.array(target_lod, "int64")) if y is None else as_lengths(y, "Y without LoD")
        require(offsets.size > 1, f"expected at least two offsets in Y or target_lod, found {offsets.size}")
        first, count = narrowed(offsets, 0, 0, 1), offsets.size - 1
        lengths = where(narrowed(offsets, 0, 1, count) - narrowed(offsets, 0, 0, count), -1, equal(first, 0))
    return x, checked_lengths(as_lengths(lengths), rows=x.shape[0])


lod_reset.derive_gradient(wrt="X")
