"""Ops that keep some of the elements, so that their output shapes depend on the data."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import movement, selection
from oarlock_ops.shapes import Shape, axis_of
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.indices import INDEX_CODES


@oarlock.operator
def masked_select(op: OpMaker) -> None:
    """The elements at which a mask holds."""
    op.input("X", "A tensor.")
    op.input("Mask", "A tensor of bool. The two broadcast.")
    op.output("Y", "A vector.")
    op.example(X=(2, 2), Mask=np.array([[True, False], [True, True]]))


masked_select.derive_gradient(wrt="X")


@oarlock.operator
def where_index(op: OpMaker) -> None:
    """The coordinates of the elements that are not zero."""
    op.input("Condition", "A tensor of rank 1 or more.")
    op.output("Out", "A matrix of int64, with a row for each such element.")


@where_index.signature
def _(condition: Value) -> Value:
    return selection.nonzero(condition)


where_index.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def unique(op: OpMaker) -> None:
    """The distinct elements, or the distinct slices along an axis."""
    op.input("X", "A tensor.")
    op.output("Out", "The distinct ones.")
    op.output("Indices", "Where in X each first appears.").dispensable()
    op.output("Index", "For each in X, its position in Out.")
    op.output("Counts", "How often each appears.").dispensable()
    for name, output in {"index": "Indices", "inverse": "Index", "counts": "Counts"}.items():
        op.attr(f"return_{name}", bool, f"{output} will be read. It is given in any case.").default(False).extra()
    op.attr("axis", list[int], "The axis to compare slices along; if empty, X is flattened.").default(())
    dtype = op.attr("dtype", int, "The dtype of all outputs but Out: 2 for int32, 3 for int64.")
    dtype.default(dtype_code("int64")).one_of(*INDEX_CODES)
    op.attr("is_sorted", bool, "Give them in ascending order, not in order of appearance.").default(False)
    op.example(X=(3, 4), is_sorted=True)


@unique.signature
def _(x: Value, *, axis: Shape, dtype: int, is_sorted: bool) -> tuple[Value, ...]:
    require(len(axis) <= 1, f"axis must list one axis at most, found {list(axis)}")
    require(is_sorted or not axis, f"axis {list(axis)} needs is_sorted")
    x = at_least_vector(x) if axis else movement.reshaped(x, (x.size,))
    along = axis_of(axis[0], x.ndim) if axis else 0
    return selection.unique(x, axis=along, ascending=is_sorted, index_dtype=dtype_from_code(dtype))


unique.grad_maker(oarlock.empty_grad_maker)
