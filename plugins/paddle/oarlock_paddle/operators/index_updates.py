"""Ops that choose or replace whole slices by index tensors, as `x[i, j] = value` does."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, where
from oarlock_ops.kernels.indexing import checked_indices, flat_offsets, put_along, require_indices
from oarlock_ops.kernels.scans import iota
from oarlock_ops.kernels.sorting import sort_order
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import axis_of, replaced, require_shape
from oarlock_paddle.operators.indices import declare_indexing, from_start, index_vector
from oarlock_paddle.operators.releases import V3_0


@oarlock.operator
def index_put(op: OpMaker) -> None:
    """A tensor with values put where NumPy's `x[indices] = value` puts them."""
    op.input("x", "A tensor.")
    indices = op.input("indices", "Positions along its leading axes, which broadcast. A mask covers as many as it has.")
    indices.duplicable()
    op.input("value", "The values, which broadcast to what is indexed.")
    op.output("out", "A tensor like x.")
    op.attr("accumulate", bool, "Add the values; otherwise the last for each position replaces it.").default(False)
    op.example(x=(3, 4, 2), indices=[np.array([2, -3], "int64"), np.array([1], "int64")], value=(2,))
    op.example(x=(3, 2), indices=[np.array([True, False, True])], value=(2, 2), accumulate=True)


def _true_places(mask: Value) -> Value:
    """Return the flat positions at which a mask holds. Their number is read as a size, so that shapes can follow."""
    ones = as_dtype(movement.reshaped(mask, (mask.size,)), "int32")
    count = derive(min, oarlock.scalar(reduce_sum(ones, axes=(0,))), mask.size)
    return sort_order(ones, axis=0, count=count, descending=True)


def _rows(x: Value, indices: list[Value]) -> tuple[Value, int]:
    """Return the flat positions that the indices mean among the leading axes, and how many axes those are."""
    covered = sum(index.ndim if index.dtype == "bool" else 1 for index in indices)
    require(0 < covered <= x.ndim, f"the indices must cover from 1 to all axes of {x}, found {covered}")
    coordinates, sizes, axis = [], [], 0
    for index in indices:
        if index.dtype == "bool":
            require_shape(index, "a mask", x.shape[axis : axis + index.ndim])
            size, places, axis = index.size, _true_places(index), axis + index.ndim
        else:
            size, axis = x.shape[axis], axis + 1
            places = checked_indices(from_start(index, size, wraps=True), size=size)
        coordinates.append(places)
        sizes.append(size)
    return flat_offsets(coordinates, tuple(sizes)), covered


@index_put.signature
def _(x: Value, indices: list[Value], value: Value, *, accumulate: bool) -> Value:
    rows, covered = _rows(x, indices)
    leading, rest = x.shape[:covered], x.shape[covered:]
    target = (*rows.shape, *rest)
    for size in value.shape[: max(value.ndim - len(target), 0)]:
        require(size == 1, f"cannot broadcast {value} to {list(target)}")
    value = movement.reshaped(value, value.shape[max(value.ndim - len(target), 0) :])
    updates = movement.reshaped(movement.expanded(value, target), (rows.size, math.prod(rest)))
    matrix, rows = movement.reshaped(x, (math.prod(leading), math.prod(rest))), movement.reshaped(rows, (rows.size, 1))
    return movement.reshaped(put_along(matrix, rows, updates, axis=0, mode="add" if accumulate else "assign"), x.shape)


index_put.derive_gradient(wrt="x value")


@oarlock.operator
def index_add(op: OpMaker) -> None:
    """A tensor with values added to some of its slices along an axis."""
    op.input("X", "A tensor.")
    op.input("Index", "A vector of positions.")
    op.input("AddValue", "A slice for each position.")
    op.output("Out", "A tensor like X.")
    op.attr("axis", int, "The axis to index.").default(0)
    declare_indexing(op)
    op.example(X=(2, 4), Index=np.array([3, 0, 3], "int64"), AddValue=(2, 3), axis=1)


@index_add.signature
def _added(x: Value, index: Value, values: Value, *, axis: int, op_version: int) -> Value:
    axis = axis_of(axis, x.ndim)
    places = from_start(index_vector(index), x.shape[axis], op_version >= V3_0)
    require_shape(values, "AddValue", replaced(x.shape, axis, places.size))
    return put_along(x, movement.along(places, axis, x.ndim), values, axis=axis, mode="add")


@index_add.gradient(reads="Index AddValue Out@GRAD", wrt="X AddValue")
def _(index: Value, values: Value, grad: Value, **attrs: int) -> tuple[Value | None, ...]:
    return tuple(oarlock.pull_back(lambda x, y: _added(x, index, y, **attrs), [grad, values], [grad]))


@oarlock.operator
def masked_fill(op: OpMaker) -> None:
    """A tensor with a value put wherever a mask holds."""
    op.input("x", "A tensor.")
    op.input("mask", "A tensor of bool.")
    op.input("value", "The value. The three broadcast.")
    op.output("out", "The result, in the dtype of x.")
    op.example(x=(2, 3), mask=np.array([True, False, True]), value=())


masked_fill.signature(lambda x, mask, value: where(as_dtype(value, x.dtype), x, mask))
masked_fill.derive_gradient(wrt="x value")


@oarlock.operator
def multiplex(op: OpMaker) -> None:
    """Each row from the tensor that an index names for it."""
    op.input("X", "Tensors of one shape.").duplicable()
    op.input("Ids", "A column: for each row, which tensor to take it from.")
    op.output("Out", "The rows.")
    op.example(X=[(3, 2), (3, 2)], Ids=np.array([[1], [0], [1]], "int32"))


@multiplex.signature
def _(tensors: list[Value], ids: Value) -> Value:
    first, ids = tensors[0], index_vector(ids)
    require_indices(ids)
    require(first.ndim > 0, f"X must have rank 1 or more, found {first}")
    for x in tensors[1:]:
        require_shape(x, "each X", first.shape)
    require(ids.size <= first.shape[0], f"Ids has more rows than {first}, found {ids}")
    rows = checked_indices(ids, size=len(tensors)) * first.shape[0] + iota(size=ids.size)
    return movement.take(movement.concat(*tensors, axis=0), rows, axis=0)


multiplex.derive_gradient(wrt="X")
