"""Ops that find the largest or smallest elements, or put them in order."""

from __future__ import annotations

import oarlock
from oarlock import AttrType, OpMaker, Value
from oarlock_ops.kernels import movement, reductions
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.indexing import added_along, take_along
from oarlock_ops.kernels.sorting import sort_order
from oarlock_ops.shapes import axis_of
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.indices import INDEX_CODES, one_integer


def _arg_extreme(name: str, extreme: str) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=f"The position of the first {extreme} element along an axis, NaN aside.")
    def defined(op: OpMaker) -> None:
        op.input("X", "A tensor.")
        op.output("Out", "The positions.")
        op.attr("axis", AttrType.LONG, "The axis to search along.").support_tensor()
        op.attr("keepdims", bool, "Keep that axis, with size 1.").default(False)
        op.attr("flatten", bool, "Search all elements as one vector, whatever `axis` says.").default(False)
        dtype = op.attr("dtype", int, "The output's dtype: 2 for int32; 3 or, in early models, -1 for int64.")
        dtype.default(dtype_code("int64")).one_of(*INDEX_CODES, -1)
        op.example(X=(3, 7), axis=1, dtype=dtype_code("int32"))

    @defined.signature
    def _(x: Value, *, axis: int | Value, keepdims: bool, flatten: bool, dtype: int) -> Value:
        if flatten:
            shape, axis, x = (1,) * x.ndim if keepdims else (), 0, movement.reshaped(x, (x.size,))
        else:
            axis = axis_of(one_integer(None, axis, "axis"), max(x.ndim, 1))
            shape = (*x.shape[:axis], *((1,) if keepdims else ()), *x.shape[axis + 1 :])
        keys = at_least_vector(x if extreme == "largest" else reductions.mirrored(x))
        found = movement.reshaped(reductions.arg_max(keys, axis=axis), shape)
        return found if dtype == -1 else as_dtype(found, dtype_from_code(dtype))

    defined.grad_maker(oarlock.empty_grad_maker)
    return defined


arg_max = _arg_extreme("arg_max", "largest")
arg_min = _arg_extreme("arg_min", "smallest")


def _sorted(x: Value, axis: int, descending: bool, count: int | None = None) -> tuple[Value, Value]:
    """Return the first `count` elements in order along an axis, by default all, and their positions."""
    lines = at_least_vector(x)
    axis = axis_of(axis, lines.ndim)
    order = sort_order(lines, axis=axis, count=lines.shape[axis] if count is None else count, descending=descending)
    shape = order.shape if x.ndim else ()
    return movement.reshaped(take_along(lines, order, axis=axis), shape), movement.reshaped(order, shape)


def _unsorted(x: Value, indices: Value, grad: Value, *, axis: int) -> Value:
    lines, indices, grad = map(at_least_vector, (x, indices, grad))
    return movement.reshaped(added_along(lines.shape, indices, grad, axis_of(axis, lines.ndim)), x.shape)


def _declare_sorted(op: OpMaker) -> None:
    op.input("X", "A tensor.")
    op.output("Out", "The elements in order. Equal ones keep theirs, and NaN counts as the largest.")
    op.output("Indices", "Their positions in X, as int64.")


@oarlock.operator
def argsort(op: OpMaker) -> None:
    """Sorts along an axis."""
    _declare_sorted(op)
    op.attr("axis", int, "The axis to sort along.").default(-1)
    op.attr("descending", bool, "Put the largest first.").default(False)


@argsort.signature
def _(x: Value, *, axis: int, descending: bool) -> tuple[Value, Value]:
    return _sorted(x, axis, descending)


argsort.gradient(_unsorted, reads="X Indices Out@GRAD", wrt="X")


def _declare_top(op: OpMaker) -> None:
    _declare_sorted(op)
    op.input("K", "One integer, which overrides `k`.").dispensable()
    op.attr("k", int, "How many elements to take.").default(1)
    op.example(X=(3, 7), k=2)


@oarlock.operator
def top_k(op: OpMaker) -> None:
    """The k largest elements along the last axis."""
    _declare_top(op)


@top_k.signature
def _(x: Value, k_tensor: Value | None, *, k: int) -> tuple[Value, Value]:
    return _sorted(x, -1, True, one_integer(k_tensor, k, "K"))


top_k.gradient(lambda x, indices, grad: _unsorted(x, indices, grad, axis=-1), reads="X Indices Out@GRAD", wrt="X")


@oarlock.operator
def top_k_v2(op: OpMaker) -> None:
    """The k largest or smallest elements along an axis."""
    _declare_top(op)
    op.attr("axis", int, "The axis to search along.").default(-1)
    op.attr("largest", bool, "Take the largest, not the smallest.").default(True)
    op.attr("sorted", bool, "If false, any order will do; they come sorted all the same.").default(True).extra()


@top_k_v2.signature
def _(x: Value, k_tensor: Value | None, *, k: int, axis: int, largest: bool) -> tuple[Value, Value]:
    return _sorted(x, axis, largest, one_integer(k_tensor, k, "K"))


top_k_v2.gradient(_unsorted, reads="X Indices Out@GRAD", wrt="X")
