"""Ops that read at positions that a tensor gives, and masks made from positions."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import INTEGERS, AttrType, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.kernels.indexing import checked_indices, looked_up, require_indices, take_along
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.reductions import reduce_max
from oarlock_ops.kernels.scans import iota
from oarlock_ops.shapes import axis_of, require_rank
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.indices import (
    addressed_rows,
    declare_indexing,
    from_start,
    index_vector,
    indexed_lines,
    merged_around,
    one_integer,
)
from oarlock_paddle.operators.releases import V3_0, V3_3, declare_version

_VECTOR = np.array([2, 0, 2], "int64")
_MATRIX = np.array([[1, 2], [0, 0]], "int64")


@oarlock.operator
def gather(op: OpMaker) -> None:
    """The slices at some positions along an axis."""
    op.input("X", "A tensor.")
    op.input("Index", "The positions, of shape [N] or [N, 1]; or one of rank 0, which drops the axis.")
    op.input("Axis", "One integer, which overrides `axis`.").dispensable()
    op.output("Out", "The slices.")
    op.attr("axis", int, "The axis to index.").default(0)
    declare_indexing(op)
    op.example(X=(3, 4), Index=_VECTOR)
    op.example(X=(2, 3), Index=_VECTOR - 3, axis=1, op_version=V3_3)


@gather.signature
def _(x: Value, index: Value, axis_tensor: Value | None, *, axis: int, op_version: int) -> Value:
    axis = axis_of(one_integer(axis_tensor, axis, "Axis"), x.ndim)
    return looked_up(
        x, from_start(index_vector(index) if index.ndim else index, x.shape[axis], op_version >= V3_0), axis
    )


gather.derive_gradient(wrt="X")


@oarlock.operator
def index_select(op: OpMaker) -> None:
    """The slices at some positions along an axis."""
    op.input("X", "A tensor.")
    op.input("Index", "The positions, of shape [N] or [N, 1].")
    op.output("Out", "The slices.")
    op.attr("dim", int, "The axis to index.").default(0)
    declare_indexing(op)
    op.example(X=(2, 3), Index=_VECTOR, dim=1)
    op.example(X=(3, 2), Index=_VECTOR - 3, op_version=V3_3)


@index_select.signature
def _(x: Value, index: Value, *, dim: int, op_version: int) -> Value:
    axis = axis_of(dim, x.ndim, "dim")
    return looked_up(x, from_start(index_vector(index), x.shape[axis], op_version >= V3_0), axis)


index_select.derive_gradient(wrt="X")


@oarlock.operator
def gather_nd(op: OpMaker) -> None:
    """The elements or slices at some coordinates."""
    op.input("X", "A tensor.")
    op.input("Index", "Its last axis holds coordinates along the first K axes of X.")
    op.output("Out", "Of shape Index.shape[:-1] + X.shape[K:].")
    declare_indexing(op)
    op.example(X=(2, 3, 4), Index=_MATRIX)
    op.example(X=(2, 3), Index=_MATRIX - 2, op_version=V3_3)


@gather_nd.signature
def _(x: Value, index: Value, *, op_version: int) -> Value:
    return looked_up(*addressed_rows(x, index, op_version >= V3_0))


gather_nd.derive_gradient(wrt="X")


@oarlock.operator
def index_sample(op: OpMaker) -> None:
    """Some elements of each row of a matrix."""
    op.input("X", "A matrix.")
    op.input("Index", "For each row, the columns to take.")
    op.output("Out", "A matrix of Index's shape.")
    op.example(X=(2, 3), Index=_MATRIX)


@index_sample.signature
def _(x: Value, index: Value) -> Value:
    require_rank(x, "X", 2)
    return take_along(x, index, axis=1)


index_sample.derive_gradient(wrt="X")


@oarlock.operator
def take_along_axis(op: OpMaker) -> None:
    """Some elements of each line along an axis."""
    op.input("Input", "A tensor.")
    op.input("Index", "For each line, the positions to take. Along the other axes, no larger than Input.")
    op.output("Result", "A tensor of Index's shape.")
    op.attr("Axis", int, "The axis to index.")
    declare_version(op, "From 3.3, lines are matched by their coordinates, not by their flat order.")
    op.example(Input=(2, 3), Index=_MATRIX, Axis=1)
    op.example(Input=(3, 3), Index=_MATRIX - 2, Axis=0, op_version=V3_3)


@take_along_axis.signature
def _(x: Value, index: Value, *, Axis: int, op_version: int) -> Value:
    require(index.ndim == x.ndim, f"Index must have the rank of Input, {x}, found {index}")
    shape, x, index = index.shape, at_least_vector(x), at_least_vector(index)
    axis = axis_of(Axis, x.ndim, "Axis")
    if op_version < V3_3:
        x, index, axis = merged_around(x, axis), merged_around(index, axis), 1
    # Paddle 2 reads out of bounds for a negative index, yet its own `nanquantile` gives one for a line of NaNs.
    index = from_start(index, x.shape[axis], wraps=True)
    return movement.reshaped(take_along(indexed_lines(x, index, axis), index, axis=axis), shape)


take_along_axis.derive_gradient(wrt="Input")


def _declare_padding(op: OpMaker) -> None:
    op.attr("padding_idx", AttrType.LONG, "The id whose row reads as zeros; -1 for none.").default(-1)


def _embedded(table: Value, ids: Value, padding: int) -> Value:
    require_rank(table, "W", 2)
    require(ids.dtype in INTEGERS, f"Ids must be integers, found {ids}")
    ids = as_dtype(ids, "int64")
    if padding == -1:
        return looked_up(table, ids)
    is_padding = equal(ids, padding)  # which need not be a row of the table
    rows = looked_up(table, where(0, ids, is_padding))
    return where(0, rows, _with_last_axis(is_padding))


def _with_last_axis(x: Value) -> Value:
    return movement.reshaped(x, (*x.shape, 1))


@oarlock.operator
def lookup_table_v2(op: OpMaker) -> None:
    """An embedding: the row of a table for each id."""
    op.input("Ids", "Row numbers, of any shape.")
    op.input("W", "The table.").sets_dtype()
    op.output("Out", "Of Ids' shape followed by the table's width.")
    _declare_padding(op)
    op.example(Ids=_MATRIX, W=(3, 5), padding_idx=1)


@lookup_table_v2.signature
def _(ids: Value, table: Value, *, padding_idx: int) -> Value:
    return _embedded(table, ids, padding_idx)


lookup_table_v2.derive_gradient(wrt="W")


@oarlock.operator
def lookup_table(op: OpMaker) -> None:
    """An embedding whose ids have a last axis of size 1."""
    op.input("W", "The table.")
    op.input("Ids", "Row numbers, of shape [..., 1].")
    op.output("Out", "Of Ids' shape, with the table's width for its last axis.")
    _declare_padding(op)
    for name in ("is_sparse", "is_distributed", "remote_prefetch", "is_test", "grad_inplace"):
        op.attr(name, bool, "For training only.").default(False).extra()
    for name, text in {"entry_config": "", "entry": "none", "table_class": "none"}.items():
        op.attr(name, str, "For training only.").default(text).extra()
    for name in ("table_names", "epmap"):
        op.attr(name, list[str], "For training only.").default(()).extra()
    op.attr("trainer_id", int, "For training only.").default(0).extra()
    op.attr("height_sections", AttrType.LONGS, "For training only.").default(()).extra()
    op.example(W=(3, 5), Ids=_VECTOR[:, None], padding_idx=0)


@lookup_table.signature
def _(table: Value, ids: Value, *, padding_idx: int) -> Value:
    require(ids.ndim > 0 and ids.shape[-1] == 1, f"the last axis of Ids must have size 1, found {ids}")
    return _embedded(table, movement.reshaped(ids, ids.shape[:-1]), padding_idx)


lookup_table.derive_gradient(wrt="W")


@oarlock.operator
def one_hot_v2(op: OpMaker) -> None:
    """For each index, a row of zeros with a 1 at that position."""
    op.input("X", "Indices, of any shape.")
    op.input("depth_tensor", "One integer, which overrides `depth`.").dispensable()
    op.output("Out", "Of X's shape followed by the depth.").sets_dtype()
    op.attr("depth", int, "The length of a row.").default(-1)
    op.attr("dtype", int, "The output's dtype; see `oarlock.dtype_code`.").default(dtype_code("float32"))
    op.attr("allow_out_of_range", bool, "Give an index outside the row all zeros, not an error.").default(False)
    op.example(X=_MATRIX, depth=4, dtype=dtype_code)


@one_hot_v2.signature
def _(x: Value, depth_tensor: Value | None, *, depth: int, dtype: int, allow_out_of_range: bool) -> Value:
    require_indices(x)
    depth = one_integer(depth_tensor, depth, "depth")
    require(depth >= 0, f"depth must not be negative, found {depth}")
    x = as_dtype(x, "int64") if allow_out_of_range else checked_indices(x, size=depth)
    return as_dtype(equal(_with_last_axis(x), iota(size=depth)), dtype_from_code(dtype))


one_hot_v2.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def sequence_mask(op: OpMaker) -> None:
    """For each length, a row that starts with that many ones."""
    op.input("X", "Lengths, of any shape.")
    op.input("MaxLenTensor", "One integer, which overrides `maxlen`.").dispensable()
    op.output("Y", "Of X's shape followed by the length of a row.").sets_dtype()
    op.attr("maxlen", int, "The length of a row; if negative, the largest in X.").default(-1)
    op.attr("out_dtype", int, "The output's dtype; see `oarlock.dtype_code`.")
    op.example(X=_VECTOR, maxlen=4, out_dtype=dtype_code)


@sequence_mask.signature
def _(x: Value, maxlen_tensor: Value | None, *, maxlen: int, out_dtype: int) -> Value:
    width = one_integer(maxlen_tensor, maxlen, "maxlen")
    if not oarlock.likely(width >= 0):
        lengths = movement.pad(movement.reshaped(as_dtype(x, "int64"), (x.size,)), before=(0,), after=(1,))
        width = oarlock.scalar(reduce_max(lengths, axes=(0,)))
    x = as_dtype(x, "int64") if x.dtype in INTEGERS else x
    mask = less(as_dtype(iota(size=width), x.dtype), _with_last_axis(x))
    return as_dtype(mask, dtype_from_code(out_dtype))


sequence_mask.grad_maker(oarlock.empty_grad_maker)
