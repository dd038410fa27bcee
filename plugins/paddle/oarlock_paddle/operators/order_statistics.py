"""Ops that pick elements by their rank: the k-th, the median, the commonest, and the largest so far."""

from __future__ import annotations

import math

import oarlock
from oarlock import FLOATS, AttrType, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, divide, less, maximum, where
from oarlock_ops.kernels.indexing import added_along, take_along
from oarlock_ops.kernels.logic import bitwise_not, bitwise_or, equal
from oarlock_ops.kernels.reductions import arg_max, mirrored, reduce_sum
from oarlock_ops.kernels.scans import positions_along, scan
from oarlock_ops.kernels.searching import running_arg_max
from oarlock_ops.kernels.sorting import sort_order
from oarlock_ops.shapes import Shape, axis_of, reduced_shape
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.indices import INDEX_CODES


def _lines(x: Value, axis: int) -> tuple[Value, int]:
    lines = at_least_vector(x)
    return lines, axis_of(axis, lines.ndim)


def _declare_pick(op: OpMaker) -> None:
    op.input("X", "A tensor.")
    op.output("Out", "An element of each line.")
    op.output("Indices", "Their positions in X, as int64.")
    op.attr("axis", int, "The axis to search along.").default(-1)
    op.attr("keepdim", bool, "Keep that axis, with size 1.").default(False)


def _picked(x: Value, positions: Value, axis: int, keepdim: bool) -> tuple[Value, Value]:
    shape, elements = reduced_shape(x.shape, (axis,), keepdim), take_along(at_least_vector(x), positions, axis=axis)
    return movement.reshaped(elements, shape), movement.reshaped(positions, shape)


def _unpicked(x: Value, indices: Value, grad: Value, *, axis: int) -> Value:
    lines, axis = _lines(x, axis)
    indices, grad = (movement.reshaped(item, reduced_shape(lines.shape, (axis,))) for item in (indices, grad))
    return movement.reshaped(added_along(lines.shape, indices, grad, axis), x.shape)


@oarlock.operator
def kthvalue(op: OpMaker) -> None:
    """The k-th smallest element along an axis. Equal ones keep their order, and NaN counts as the largest."""
    _declare_pick(op)
    op.attr("k", AttrType.LONG, "Which one, from 1 on.").default(1).at_least(1)
    op.example(X=(3, 5), k=2)


@kthvalue.signature
def _(x: Value, *, k: int, axis: int, keepdim: bool) -> tuple[Value, Value]:
    lines, axis = _lines(x, axis)
    require(k <= lines.shape[axis], f"k is {k}, more than the elements along axis {axis} of {x}")
    order = sort_order(lines, axis=axis, count=k, descending=False)
    return _picked(x, movement.narrowed(order, axis, k - 1, 1), axis, keepdim)


@oarlock.operator
def mode(op: OpMaker) -> None:
    """The commonest element along an axis, where it last appears. Of several, it is the smallest."""
    _declare_pick(op)


@mode.signature
def _(x: Value, *, axis: int, keepdim: bool) -> tuple[Value, Value]:
    lines, axis = _lines(x, axis)
    length = lines.shape[axis]
    require(length > 0, f"cannot reduce the empty axis {axis} of {x}")
    order = sort_order(lines, axis=axis, count=length, descending=False)
    ordered, steps = take_along(lines, order, axis=axis), movement.position_table(length, "int64")
    previous = movement.take(ordered, maximum(steps - 1, 0), axis=axis)
    starts_run = bitwise_or(bitwise_not(equal(ordered, previous)), equal(positions_along(lines, axis), 0))
    run_numbers = scan(as_dtype(starts_run, "int64"), axis=axis, mode="add") - 1
    run_lengths = added_along(lines.shape, run_numbers, movement.full(lines.shape, 1, "int64"), axis)
    end = take_along(scan(run_lengths, axis=axis, mode="add"), arg_max(run_lengths, axis=axis), axis=axis)
    return _picked(x, take_along(order, end - 1, axis=axis), axis, keepdim)


for _op in (kthvalue, mode):
    _op.gradient(_unpicked, reads="X Indices Out@GRAD", wrt="X")


def _running_extreme(name: str, extreme: str) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=f"The {extreme} element so far along an axis; NaN from the first NaN on.")
    def defined(op: OpMaker) -> None:
        op.input("x", "A tensor.")
        op.output("out", "A tensor like x.")
        op.output("indices", "Where each last appeared.")
        op.attr("axis", int, "The axis to search along.").default(-1)
        dtype = op.attr("dtype", int, "The dtype of the indices: 2 for int32, 3 for int64.")
        dtype.default(dtype_code("int64")).one_of(*INDEX_CODES)

    @defined.signature
    def _(x: Value, *, axis: int, dtype: int) -> tuple[Value, Value]:
        lines, axis = _lines(x, axis)
        positions = running_arg_max(lines if extreme == "largest" else mirrored(lines), axis=axis)
        elements, positions = take_along(lines, positions, axis=axis), as_dtype(positions, dtype_from_code(dtype))
        return movement.reshaped(elements, x.shape), movement.reshaped(positions, x.shape)

    @defined.gradient(reads="x indices out@GRAD", wrt="x")
    def _(x: Value, indices: Value, grad: Value, *, axis: int) -> Value:
        lines, axis = _lines(x, axis)
        spread = added_along(lines.shape, at_least_vector(indices), at_least_vector(grad), axis)
        return movement.reshaped(spread, x.shape)

    return defined


cummax = _running_extreme("cummax", "largest")
cummin = _running_extreme("cummin", "smallest")


def _as_rows(x: Value, axis: Shape) -> tuple[Value, Shape]:
    """Return a matrix with a row for each group of elements along the axes, by default all; and those axes."""
    axes = tuple(sorted({axis_of(item, max(x.ndim, 1)) for item in axis} & set(range(x.ndim)) or range(x.ndim)))
    order = (*(other for other in range(x.ndim) if other not in axes), *axes)
    shape = math.prod(reduced_shape(x.shape, axes)), math.prod(x.shape[item] for item in axes)
    return movement.reshaped(movement.transpose(x, order=order) if x.ndim > 1 else x, shape), axes


def _middles(rows: Value, mode: str, skips_nan: bool) -> tuple[Value, Value]:
    """Return the one or two elements of each row whose mean is its median, and their positions."""
    height, length = rows.shape
    count = 2 if mode == "avg" else 1
    if not oarlock.likely(length > 0):
        require(rows.dtype in FLOATS, f"no integer is the median of no elements, found {rows}")
        return movement.full((height, count), math.nan, rows.dtype), movement.full((height, count), 0, "int64")
    numbers = reduce_sum(as_dtype(equal(rows, rows), "int64"), axes=(1,))
    ranks = (maximum(numbers, 1) + oarlock.constant([-1, 0][:count], "int64")) // 2
    if not skips_nan:  # the first NaN sorts right after the numbers
        ranks = where(numbers, ranks, less(numbers, length))
    positions = take_along(sort_order(rows, axis=1, count=length, descending=False), ranks, axis=1)
    elements = take_along(rows, positions, axis=1)
    return elements, where(-1, positions, equal(numbers, 0)) if skips_nan else positions


def _define_median(defined: oarlock.Operator, skips_nan: bool, reads: str) -> None:
    @defined.signature
    def _(x: Value, *, axis: Shape, keepdim: bool, mode: str) -> tuple[Value, Value]:
        rows, axes = _as_rows(x, axis)
        (middles, positions), shape = _middles(rows, mode, skips_nan), reduced_shape(x.shape, axes, keepdim)
        if mode == "min":
            return movement.reshaped(middles, shape), movement.reshaped(positions, shape)
        low, high = movement.pieces(middles, 1, (1, 1))
        means = where(low, divide(low + high, 2), equal(low, high))  # the sum may overflow
        return movement.reshaped(means, shape), movement.reshaped(positions, (*shape, 2))

    @defined.gradient(reads=reads)
    def _(x: Value, grad: Value, *, axis: Shape, mode: str) -> Value:
        """As in Paddle 3.3, equal elements get equal shares."""
        rows, axes = _as_rows(x, axis)
        middles, kept = _middles(rows, mode, skips_nan)[0], reduced_shape(x.shape, axes)
        count, shares = int(middles.shape[1]), movement.zeros_like(x)
        for middle in movement.pieces(middles, 1, (1,) * count):
            ties = as_dtype(equal(x, movement.reshaped(middle, kept)), x.dtype)
            shares = shares + (ties / maximum(reduce_sum(ties, axes=axes), 1) if axes else ties)
        return shares * movement.reshaped(grad, kept) / count


def _declare_median(op: OpMaker, x: str) -> None:
    op.attr("axis", list[int], "The axes to reduce; if empty, all.").default(())
    op.attr("keepdim", bool, "Keep each reduced axis, with size 1.").default(True)
    how = op.attr("mode", str, "Of two middle elements, take the mean or the smaller.")
    how.default("avg").one_of("avg", "min")
    op.example(**{x: (3, 4)}, axis=[1])


@oarlock.operator
def median(op: OpMaker) -> None:
    """The middle element along some axes; NaN if any is."""
    op.input("x", "A tensor.")
    op.output("out", "The medians.")
    op.output("medians", "Their flat positions along the axes. For a mean, a last axis holds both.")
    _declare_median(op, "x")


@oarlock.operator
def nanmedian(op: OpMaker) -> None:
    """The middle element along some axes, NaN aside."""
    op.input("X", "A tensor.")
    op.output("Out", "The medians.")
    op.output("MedianIndex", "As for `median`, but -1 where all are NaN.").intermediate()
    _declare_median(op, "X")


_define_median(median, False, "x out@GRAD")
_define_median(nanmedian, True, "X Out@GRAD")
