"""Ops that write at positions that a tensor gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import FLOATS, INTEGERS, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, divide, less, maximum, multiply, subtract, where
from oarlock_ops.kernels.indexing import put_along
from oarlock_ops.kernels.scans import NEUTRAL
from oarlock_ops.shapes import axis_of, require_shape
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.indices import (
    addressed_rows,
    corner,
    declare_indexing,
    from_start,
    has_shape,
    index_vector,
    indexed_lines,
    merged_around,
)
from oarlock_paddle.operators.releases import V3_0, V3_3

_MATRIX = np.array([[1, 2], [1, 1]], "int64")


def _put(x: Value, index: Value, updates: Value, axis: int, mode: str, include_self: bool = True) -> Value:
    """`put_along`, in which the elements of `x` that are updated count only if `include_self`."""
    if not include_self and mode != "assign":
        # For integers, which have no infinity, one of the updates will do. It would count twice in a gradient.
        neutral = NEUTRAL | ({"max": -np.inf, "min": np.inf} if x.dtype in FLOATS else {})
        start = movement.full(updates.shape, neutral[mode], x.dtype) if mode in neutral else updates
        x = put_along(x, index, start, axis=axis, mode="assign")
    return put_along(x, index, updates, axis=axis, mode=mode)


def _define_gradient(op: oarlock.Operator, function: Callable[..., Value], index_slot: str) -> None:
    """The grad op lacks X. The result is linear in it and has its shape, so the result's gradient can stand in."""

    @op.gradient(reads=f"{index_slot} Updates Out@GRAD", wrt="X Updates")
    def _(index: Value, updates: Value, grad: Value, **attrs: Any) -> tuple[Value | None, ...]:
        return tuple(oarlock.pull_back(lambda x, y: function(x, index, y, **attrs), [grad, updates], [grad]))


@oarlock.operator
def scatter(op: OpMaker) -> None:
    """A tensor with some of its slices along the first axis replaced."""
    op.input("X", "A tensor.")
    op.input("Ids", "The positions, of shape [], [N] or [N, 1].")
    op.input("Updates", "A slice for each position.")
    op.output("Out", "A tensor like X.")
    op.attr("overwrite", bool, "Of the updates for one position, keep the last; otherwise their sum.").default(True)
    declare_indexing(op)
    op.example(X=(3, 4), Ids=np.array([2, 0], "int64"), Updates=(2, 4))
    op.example(X=(3, 4), Ids=np.array([2, -1], "int64"), Updates=(2, 4), overwrite=False, op_version=V3_3)


@scatter.signature
def _scattered(x: Value, ids: Value, updates: Value, *, overwrite: bool, op_version: int) -> Value:
    require(x.ndim > 0, f"X must have rank 1 or more, found {x}")
    if ids.ndim == 0 and updates.ndim < x.ndim:
        updates = movement.reshaped(updates, (1, *updates.shape))
    require_shape(updates, "Updates", (*(updates.shape[:1] or (1,)), *x.shape[1:]))
    rows = from_start(index_vector(ids), x.shape[0], op_version >= V3_0)
    updates = corner(updates, "Updates", (rows.size, *x.shape[1:]))
    return _put(x, movement.along(rows, 0, x.ndim), updates, 0, "assign" if overwrite else "add", include_self=False)


_define_gradient(scatter, _scattered, "Ids")


@oarlock.operator
def scatter_nd_add(op: OpMaker) -> None:
    """A tensor with updates added to the elements or slices at some coordinates."""
    op.input("X", "A tensor.")
    op.input("Index", "Its last axis holds coordinates along the first K axes of X.")
    op.input("Updates", "Of shape Index.shape[:-1] + X.shape[K:].")
    op.output("Out", "A tensor like X.")
    declare_indexing(op)
    op.example(X=(2, 3, 4), Index=_MATRIX, Updates=(2, 4))
    op.example(X=(2, 3), Index=-_MATRIX, Updates=(2,), op_version=V3_3)


@scatter_nd_add.signature
def _added_at(x: Value, index: Value, updates: Value, *, op_version: int) -> Value:
    merged, rows = addressed_rows(x, index, op_version >= V3_0)
    require_shape(updates, "Updates", (*rows.shape, *merged.shape[1:]))
    updates = movement.reshaped(updates, (rows.size, *merged.shape[1:]))
    rows = movement.reshaped(rows, (rows.size, *[1] * (merged.ndim - 1)))
    return movement.reshaped(_put(merged, rows, updates, 0, "add"), x.shape)


_define_gradient(scatter_nd_add, _added_at, "Index")


_MODES = {
    "assign": "assign",
    "add": "add",
    "mean": "add",
    "mul": "multiply",
    "multiply": "multiply",
    "amax": "max",
    "amin": "min",
}


@oarlock.operator
def put_along_axis(op: OpMaker) -> None:
    """A tensor with values put at some positions of each line along an axis."""
    op.input("Input", "A tensor.")
    op.input("Index", "For each line, the positions to write. Along the other axes, no larger than Input.")
    op.input("Value", "A value for each index.")
    op.output("Result", "A tensor like Input.")
    op.attr("Axis", int, "The axis to index.")
    op.attr("Reduce", str, "How the values for one position combine.").default("assign").one_of(*_MODES)
    op.attr("Include_self", bool, "The element of Input is one of those values.").default(True)
    declare_indexing(
        op, "From 3.3, lines are matched by coordinates, not by flat order, and a mean of integers rounds down."
    )
    op.example(Input=(2, 3), Index=_MATRIX, Value=(2, 2), Axis=1)
    op.example(Input=(3, 3), Index=-_MATRIX, Value=(2, 2), Axis=0, Reduce="mean", op_version=V3_3)


def _mean(sums: Value, index: Value, axis: int, include_self: bool, rounds_down: bool) -> Value:
    counts, ones = movement.full(sums.shape, int(include_self), "int32"), movement.full(index.shape, 1, "int32")
    counts = maximum(_put(counts, index, ones, axis, "add"), 1)
    if sums.dtype not in INTEGERS:
        return divide(sums, as_dtype(counts, sums.dtype))
    wide, counts = as_dtype(sums, "int64"), as_dtype(counts, "int64")
    means = divide(wide, counts)
    if rounds_down:
        means = subtract(means, as_dtype(less(wide, multiply(means, counts)), "int64"))
    return as_dtype(means, sums.dtype)


def _with_corner(x: Value, part: Value) -> Value:
    """Return `x` with `part` written over it, from its first element."""
    if has_shape(x, part.shape):
        return part
    before, after = (0,) * x.ndim, tuple(size - covered for size, covered in zip(x.shape, part.shape, strict=True))
    inside = movement.pad(movement.full(part.shape, True, "bool"), before=before, after=after)
    return where(movement.pad(part, before=before, after=after), x, inside)


@put_along_axis.signature
def _(x: Value, index: Value, values: Value, *, Axis: int, Reduce: str, Include_self: bool, op_version: int) -> Value:
    require(x.ndim == index.ndim == values.ndim, f"the inputs must have one rank, found {x}, {index} and {values}")
    shape = x.shape
    x, index, values = map(at_least_vector, (x, index, values))
    axis = axis_of(Axis, x.ndim, "Axis")
    if op_version < V3_3:
        x, index, values = (merged_around(tensor, axis) for tensor in (x, index, values))
        axis = 1
    index, values = from_start(index, x.shape[axis], op_version >= V3_0), corner(values, "Value", index.shape)
    lines = _put(indexed_lines(x, index, axis), index, values, axis, _MODES[Reduce], Include_self)
    if Reduce == "mean":
        lines = _mean(lines, index, axis, Include_self, rounds_down=op_version >= V3_3)
    return movement.reshaped(_with_corner(x, lines), shape)


put_along_axis.derive_gradient(wrt="Input Value")
