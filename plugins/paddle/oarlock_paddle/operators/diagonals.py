"""Ops that read or write the diagonals of matrices."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import Array, AttrType, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.indexing import put_along
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import Shape, axis_of, require_rank, require_same_dtype
from oarlock_paddle.operators.elements import as_element
from oarlock_paddle.operators.releases import V3_1, declare_version


def _plane_last(rank: int, first: int, second: int) -> Shape:
    """Return the order of axes that ends with these two."""
    plane = axis_of(first, rank), axis_of(second, rank)
    require(plane[0] != plane[1], f"the two axes must differ, found {first} and {second}")
    return (*(axis for axis in range(rank) if axis not in plane), *plane)


def _flat_matrices(x: Value, order: Shape) -> Value:
    *batch, rows, columns = (x.shape[axis] for axis in order)
    return movement.reshaped(movement.transpose(x, order=order), (*batch, rows * columns))


def _length(rows: int, columns: int, offset: int) -> int:
    return max(0, min(rows + min(offset, 0), columns - max(offset, 0)))


def _places(count: int, columns: int, offset: int) -> Array:
    return np.arange(count) * (columns + 1) + (max(offset, -offset * columns) if count else 0)


def _diagonal_places(rows: int, columns: int, offset: int) -> Value:
    return movement.vector(_places, derive(_length, rows, columns, offset), "int64", columns, offset)


def _read(x: Value, offset: int, first: int, second: int) -> Value:
    order = _plane_last(x.ndim, first, second)
    places = _diagonal_places(x.shape[order[-2]], x.shape[order[-1]], offset)
    return movement.take(_flat_matrices(x, order), places, axis=x.ndim - 2)


def _written(x: Value, diagonals: Value, offset: int, first: int, second: int) -> Value:
    """Return `x` with other diagonals, which are as `_read` gives them, or one element of rank 0 for all."""
    order, last = _plane_last(x.ndim, first, second), x.ndim - 2
    *batch, rows, columns = (x.shape[axis] for axis in order)
    places = _diagonal_places(rows, columns, offset)
    shape = (*batch, places.size)
    if diagonals.ndim:
        fits = (diagonals.size == math.prod(shape)) & (diagonals.shape[-1] == places.size)
        require(fits, f"the diagonals of {x} have shape {list(shape)}, found {diagonals}")
    diagonals = movement.reshaped(diagonals, shape) if diagonals.ndim else movement.expanded(diagonals, shape)
    places = movement.along(places, last, last + 1)
    flat = put_along(_flat_matrices(x, order), places, diagonals, axis=last, mode="assign")
    matrices = movement.reshaped(flat, (*batch, rows, columns))
    return movement.transpose(matrices, order=tuple(map(order.index, range(x.ndim))))


def _embedded(x: Value, offset: int, first: int, second: int, filler: float = 0) -> Value:
    require(x.ndim > 0, f"expected a tensor of rank 1 or more, found {x}")
    order, side = _plane_last(x.ndim + 1, first, second), x.shape[-1] + abs(offset)
    shape = [(*x.shape[:-1], side, side)[order.index(axis)] for axis in range(x.ndim + 1)]
    return _written(movement.expanded(as_element(filler, x.dtype), shape), x, offset, first, second)


def _declare_offset(op: OpMaker, kind: AttrType = AttrType.INT) -> None:
    op.attr("offset", kind, "Which diagonal: 0 is the main one, and those above it are positive.").default(0)


def _declare_plane(op: OpMaker, stem: str, first: int = 0, second: int = 1) -> None:
    op.attr(f"{stem}1", int, "The axis that counts the rows.").default(first)
    op.attr(f"{stem}2", int, "The axis that counts the columns.").default(second)


def _declare_reading(op: OpMaker) -> None:
    op.input("Input", "A tensor of rank 2 or more.")
    op.output("Out", "The result. The other axes come first, in their order.")
    _declare_offset(op)
    _declare_plane(op, "axis")
    op.example(Input=(3, 2, 4), offset=1, axis2=2)


diagonal = oarlock.operator(_declare_reading, name="diagonal", doc="A diagonal of each matrix, along a last axis.")
diagonal.signature(lambda x, *, offset, axis1, axis2: _read(x, offset, axis1, axis2))
diagonal.derive_gradient()


@oarlock.operator
def trace(op: OpMaker) -> None:
    """The sum of a diagonal of each matrix."""
    _declare_reading(op)
    declare_version(op, "Before 3.1, the earlier of the two axes counts the rows, whichever is named first.")


@trace.signature
def _(x: Value, *, offset: int, axis1: int, axis2: int, op_version: int) -> Value:
    plane = [axis_of(axis, x.ndim) for axis in (axis1, axis2)]
    lines = _read(x, offset, *(plane if op_version >= V3_1 else sorted(plane)))
    return movement.reshaped(reduce_sum(lines, axes=(lines.ndim - 1,)), lines.shape[:-1])


trace.derive_gradient()


@oarlock.operator
def diag_v2(op: OpMaker) -> None:
    """The diagonal of a matrix, or the square matrix that has a vector on its diagonal."""
    op.input("X", "A matrix, a vector, or one element.")
    op.output("Out", "A vector or a matrix.")
    _declare_offset(op)
    op.attr("padding_value", float, "The elements off the diagonal.").default(0.0)
    op.example(X=(3,), offset=-1, padding_value=1.0)
    op.example(X=(2, 3))


@diag_v2.signature
def _(x: Value, *, offset: int, padding_value: float) -> Value:
    require_rank(x, "X", 0, 1, 2)
    if x.ndim == 2:
        return _read(x, offset, 0, 1)
    return _embedded(movement.reshaped(x, (x.size,)), offset, 0, 1, padding_value)


diag_v2.derive_gradient()


@oarlock.operator
def diag_embed(op: OpMaker) -> None:
    """Square matrices of zeros, with a vector on the diagonal of each."""
    op.input("Input", "The vectors, along its last axis.")
    op.output("Out", "A tensor with one more axis.")
    _declare_offset(op)
    _declare_plane(op, "dim", -2, -1)
    op.example(Input=(2, 3), offset=1, dim1=0)


diag_embed.signature(lambda x, *, offset, dim1, dim2: _embedded(x, offset, dim1, dim2))
diag_embed.derive_gradient()


@oarlock.operator
def fill_diagonal_tensor(op: OpMaker) -> None:
    """A tensor with a diagonal of each matrix replaced."""
    op.input("X", "A tensor of rank 2 or more.")
    op.input("Y", "The new diagonals, as `diagonal` gives them. As in Paddle, they get no gradient.")
    op.output("Out", "A tensor like X.")
    _declare_offset(op, AttrType.LONG)
    _declare_plane(op, "dim")
    op.example(X=(3, 4, 2), Y=(2, 3), offset=1)


@fill_diagonal_tensor.signature
def _(x: Value, y: Value, *, offset: int, dim1: int, dim2: int) -> Value:
    require_same_dtype(x, y)
    require(y.ndim > 0, f"Y must have rank 1 or more, found {y}")
    return _written(x, y, offset, dim1, dim2)


@fill_diagonal_tensor.gradient(reads="Out@GRAD", wrt="X")
def _(grad: Value, *, offset: int, dim1: int, dim2: int) -> Value:
    return _written(grad, oarlock.constant(0, grad.dtype), offset, dim1, dim2)


@oarlock.operator
def fill_diagonal(op: OpMaker) -> None:
    """A tensor with one number along its diagonal."""
    op.input("X", "A matrix, or a tensor whose axes all have one size.")
    op.output("Out", "A tensor like X.")
    op.attr("value", float, "The number.").default(0.0)
    _declare_offset(op)
    wrap = op.attr("wrap", bool, "Go on past the first square: in a tall matrix, start again after a gap of one row.")
    wrap.default(False)
    op.example(X=(5, 2), value=1.0, wrap=True)


def _wrapped_places(shape: Shape, offset: int, wrap: bool) -> Array:
    size, width = math.prod(shape), shape[1]
    step = sum(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    places = np.arange(0, size if wrap else min(size, width * width), step)
    columns = places % max(width, 1) + offset
    return np.asarray(places[(columns >= 0) & (columns < width)] + offset)


def _wrapped_count(shape: Shape, offset: int, wrap: bool) -> int:
    return len(_wrapped_places(shape, offset, wrap))


def _wrapped_table(count: int, shape: Shape, offset: int, wrap: bool) -> Array:
    return _wrapped_places(shape, offset, wrap)


@fill_diagonal.signature
def _filled(x: Value, *, value: float, offset: int, wrap: bool) -> Value:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    for size in x.shape[1:] if x.ndim > 2 else ():
        require(size == x.shape[0], f"all axes of X must have one size unless it is a matrix, found {x}")
    count = derive(_wrapped_count, x.shape, offset, wrap)
    places = movement.vector(_wrapped_table, count, "int64", x.shape, offset, wrap)
    elements = movement.expanded(as_element(value, x.dtype), places.shape)
    return movement.reshaped(
        put_along(movement.reshaped(x, (x.size,)), places, elements, axis=0, mode="assign"), x.shape
    )


fill_diagonal.gradient(lambda grad, *, offset, wrap: _filled(grad, value=0, offset=offset, wrap=wrap), reads="Out@GRAD")
