"""Ops that compute over LoD sequences, which lie one after another along the first axis.

A file's LoD reaches them as vectors of lengths, in slots that Paddle's ops do not have; see `oarlock_paddle.lod`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, sqrt, where
from oarlock_ops.kernels.indexing import added_along, checked_indices, looked_up, put_along, require_indices
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.logic import bitwise_and
from oarlock_ops.kernels.movement import along, concat, full, reshaped
from oarlock_ops.kernels.scans import iota
from oarlock_ops.kernels.sequences import Packing, rows_or
from oarlock_ops.shapes import require_floats, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.common import without_gradient

#: The sequences of five rows, for examples.
LENGTHS = np.array([2, 0, 3], "int64")


def declare_lengths(op: OpMaker, of: str = "X") -> oarlock.Slot:
    return op.input("Lengths", f"The length of each sequence of {of}: the last level of its LoD.")


def require_column(x: Value, name: str) -> None:
    require(x.ndim > 0 and x.size == x.shape[0], f"{name} must have one number in each row, found {x}")


def _sums(x: Value, packing: Packing) -> Value:
    return added_along((packing.count, *x.shape[1:]), along(packing.owners, 0, x.ndim), x, 0)


def _maxima(x: Value, packing: Packing) -> Value:
    lowest = full((packing.count, *x.shape[1:]), -math.inf, x.dtype)
    return put_along(lowest, along(packing.owners, 0, x.ndim), x, axis=0, mode="max")


@oarlock.operator
def sequence_pool(op: OpMaker) -> None:
    """Makes one row of each sequence."""
    op.input("X", "The rows of the sequences.")
    declare_lengths(op)
    op.output("Out", "A row for each sequence.")
    op.output("MaxIndex", "Paddle's note for its gradient; never written.").intermediate().extra()
    kinds = "AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"
    op.attr("pooltype", str, "SQRT is the sum over the root of the length.").default("AVERAGE").one_of(*kinds)
    op.attr("pad_value", float, "The result for an empty sequence.").default(0.0)
    op.attr("is_test", bool, "Whether no gradient follows.").default(False).extra()
    for kind in "SQRT", "MAX", "LAST":
        op.example(X=(5, 2), Lengths=LENGTHS, pooltype=kind)


@sequence_pool.signature
def _(x: Value, lengths: Value, *, pooltype: str, pad_value: float) -> Value:
    require_floats(x)
    packing = Packing.rows_of(x, lengths)
    has_rows = less(0, packing.lengths)
    if pooltype in ("FIRST", "LAST"):
        out = rows_or(x, packing.starts if pooltype == "FIRST" else packing.starts + packing.lengths - 1, has_rows)
    else:
        out = _maxima(x, packing) if pooltype == "MAX" else _sums(x, packing)
    if pooltype in ("AVERAGE", "SQRT"):
        counts = along(as_dtype(maximum(packing.lengths, 1), x.dtype), 0, x.ndim)
        out /= sqrt(counts) if pooltype == "SQRT" else counts
    return where(out, pad_value, along(has_rows, 0, x.ndim))


sequence_pool.derive_gradient(wrt="X")


@oarlock.operator
def sequence_softmax(op: OpMaker) -> None:
    """The softmax of each sequence."""
    op.input("X", "The sequences, with one number in each row.")
    declare_lengths(op)
    op.output("Out", "Of X's shape.")
    op.example(X=(5, 1), Lengths=LENGTHS)


@sequence_softmax.signature
def _(x: Value, lengths: Value) -> Value:
    require_floats(x)
    require_column(x, "X")
    packing = Packing.rows_of(x, lengths)
    powers = exp(x - packing.spread(_maxima(x, packing)))
    return powers / packing.spread(_sums(powers, packing))


sequence_softmax.derive_gradient(wrt="X")


def _window(packing: Packing, start: int, size: int) -> tuple[Value, Value, Value]:
    """Return [rows, size] three times: the rows of a window, and how far each is past the first and the last step."""
    shifts = iota(size=size) + start
    steps = along(packing.steps, 0, 2) + shifts
    rows = along(iota(size=packing.steps.shape[0]), 0, 2) + shifts
    return rows, steps, steps - along(packing.spread(packing.lengths - 1), 0, 2)


@oarlock.operator
def sequence_conv(op: OpMaker) -> None:
    """A convolution along each sequence."""
    op.input("X", "[rows, width].")
    op.input("PaddingData", "The rows that stand before a sequence, and then those after it.").dispensable()
    op.input("Filter", "[contextLength * width, outputs].")
    declare_lengths(op)
    op.output("Out", "[rows, outputs].")
    op.attr("paddingTrainable", bool, "Pad with PaddingData, and not with zeros.").default(False)
    op.attr("contextLength", int, "The rows in a window.").greater_than(0)
    op.attr("contextStart", int, "Where a window starts, from the row of its result.").default(0)
    op.attr("contextStride", int, "The step between windows.").default(1).one_of(1)
    padding: dict[str, Any] = {"PaddingData": (2, 2), "paddingTrainable": True}
    op.example(X=(5, 2), Filter=(6, 3), Lengths=LENGTHS, contextLength=3, contextStart=-1, **padding)


@sequence_conv.signature
def _(x: Value, padding: Value | None, weight: Value, lengths: Value, **attrs: Any) -> Value:
    start, size = attrs["contextStart"], attrs["contextLength"]
    require_rank(x, "X", 2)
    require_rank(weight, "Filter", 2)
    require_shape(weight, "Filter", (size * x.shape[1], weight.shape[1]))
    rows, past_first, past_last = _window(Packing.rows_of(x, lengths), start, size)
    is_inside = bitwise_and(less(-1, past_first), less(past_last, 1))
    if attrs["paddingTrainable"]:
        if padding is None:
            raise oarlock.OarlockError("paddingTrainable needs the input 'PaddingData'")
        before, after = max(-start, 0), max(start + size - 1, 0)
        require_shape(padding, "PaddingData", (before + after, x.shape[1]))
        outside = where(past_first, past_last - 1, less(past_first, 0)) + (x.shape[0] + before)
        windows = looked_up(concat(x, padding, axis=0), where(rows, outside, is_inside))
    else:
        windows = rows_or(x, rows, is_inside)
    return matmul(reshaped(windows, (x.shape[0], weight.shape[0])), weight)


sequence_conv.derive_gradient(wrt="X PaddingData Filter")


@without_gradient
@oarlock.operator
def sequence_enumerate(op: OpMaker) -> None:
    """Each id, with those that follow it in its sequence."""
    op.input("X", "The sequences, with one id in each row.")
    declare_lengths(op)
    op.output("Out", "[rows, win_size].")
    op.attr("win_size", int, "The ids in a row of Out.").at_least(2)
    op.attr("pad_value", int, "What stands past the end of a sequence.").default(0)
    op.example(X=(5, 1), Lengths=LENGTHS, win_size=2)


@sequence_enumerate.signature
def _(x: Value, lengths: Value, *, win_size: int, pad_value: int) -> Value:
    require_column(x, "X")
    rows, _, past_last = _window(Packing.rows_of(x, lengths), 0, win_size)
    return rows_or(reshaped(x, x.shape[:1]), rows, less(past_last, 1), full((1,), pad_value, x.dtype))


@oarlock.operator
def sequence_scatter(op: OpMaker) -> None:
    """Adds each sequence of updates to its own row of X."""
    op.input("X", "[sequences, columns].")
    op.input("Ids", "Sequences of column numbers, one in each row.")
    op.input("Updates", "What to add there, of Ids' shape.")
    declare_lengths(op, "Ids")
    op.output("Out", "Of X's shape.")
    op.example(X=(3, 4), Ids=np.array([[1], [1], [0], [3], [2]], "int64"), Updates=(5, 1), Lengths=LENGTHS)


@sequence_scatter.signature
def _(x: Value, ids: Value, updates: Value, lengths: Value) -> Value:
    require_same_dtype(x, updates)
    require_indices(ids)
    require_column(ids, "Ids")
    require(updates.size == ids.size, f"Updates must have a number for each of {ids}, found {updates}")
    packing, width = Packing.rows_of(ids, lengths), math.prod(x.shape[1:])
    require(x.ndim > 0 and x.shape[0] == packing.count, f"X must have a row for each sequence of Ids, found {x}")
    places = packing.owners * width + checked_indices(reshaped(ids, (ids.size,)), size=width)
    out = put_along(reshaped(x, (x.size,)), places, reshaped(updates, (ids.size,)), axis=0, mode="add")
    return reshaped(out, x.shape)


sequence_scatter.derive_gradient(wrt="X Updates")
