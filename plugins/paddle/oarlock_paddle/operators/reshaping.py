"""Ops that change a tensor's shape, or report it, and leave its elements in order or merely transposed."""

from __future__ import annotations

import math
from typing import Any

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, axis_of
from oarlock_paddle.operators.common import declare_xshape, xshape
from oarlock_paddle.operators.releases import V3_0, declare_version


def _resolved(old: Shape, asked: Shape, literal: bool) -> Shape | None:
    """Return the shape that `asked` means, in which 0 copies a size and -1 takes what is left; None if it has none.

    If `literal`, a 0 that is asked of an empty tensor means 0.
    """
    total = math.prod(old)
    if min(asked, default=0) < -1 or asked.count(-1) > 1:
        return None
    if literal and total == 0 and 0 in asked:
        left, taken = math.prod(filter(None, old)), abs(math.prod(filter(None, asked)))
        rest = 0 if asked.count(0) < old.count(0) else left // taken
        return tuple(rest if size == -1 else size for size in asked)
    sizes = [old[axis] if size == 0 and axis < len(old) else size for axis, size in enumerate(asked)]
    rest = abs(math.prod(sizes))
    shape = tuple(total // max(rest, 1) if size == -1 else size for size in sizes)
    if math.prod(shape) == total and (rest or -1 not in sizes):
        return shape
    return asked if total == 0 and min(asked, default=1) == 0 else None  # where copying cannot work, 0 means 0


def _is_valid(old: Shape, asked: Shape, literal: bool) -> bool:
    return _resolved(old, asked, literal) is not None


def _resolved_size(old: Shape, asked: Shape, literal: bool, axis: int) -> int:
    return (_resolved(old, asked, literal) or asked)[axis]


def reshape_as_asked(x: Value, asked: Shape, op_version: int) -> Value:
    literal = op_version >= V3_0
    require(derive(_is_valid, x.shape, asked, literal), f"cannot reshape {x} to {list(asked)}")
    shape = (
        size if oarlock.is_static(size) and size > 0 else derive(_resolved_size, x.shape, asked, literal, axis)
        for axis, size in enumerate(asked)
    )
    return movement.reshaped(x, tuple(shape))


def reshaped_back(shape_holder: Value, grad: Value) -> Value:
    return movement.reshaped(grad, shape_holder.shape[1:])


def _declare_reshape(op: OpMaker) -> None:
    op.input("X", "A tensor.")
    op.input("Shape", "The shape; overrides `shape`.").dispensable()
    op.input("ShapeTensor", "The shape, one tensor per axis; overrides all.").duplicable().dispensable()
    op.output("Out", "The reshaped tensor.")
    op.attr("shape", list[int], "The shape.").default(())
    declare_version(op, "From 3.0, a 0 means 0 if X is empty.")
    op.example(X=(2, 3, 4), shape=[0, -1])


@oarlock.operator
def reshape(op: OpMaker) -> None:
    """The early form of `reshape2`, without XShape."""
    _declare_reshape(op)


@reshape.signature
def _(x: Value, shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape, op_version: int) -> Value:
    return reshape_as_asked(x, oarlock.int_array(shape_list, shape_tensor, shape), op_version)


reshape.derive_gradient(wrt="X")


@oarlock.operator
def reshape2(op: OpMaker) -> None:
    """The same elements in another shape, in which 0 copies X's size and -1 takes what is left."""
    _declare_reshape(op)
    declare_xshape(op)


@reshape2.signature
def _(
    x: Value, shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape, op_version: int
) -> tuple[Value, Value]:
    return reshape_as_asked(x, oarlock.int_array(shape_list, shape_tensor, shape), op_version), xshape(x)


reshape2.gradient(reshaped_back, reads="XShape Out@GRAD", wrt="X")


@oarlock.operator
def flatten_contiguous_range(op: OpMaker) -> None:
    """Merges a range of axes into one."""
    op.input("X", "A tensor.")
    op.output("Out", "The reshaped tensor.")
    declare_xshape(op)
    op.attr("start_axis", int, "The first axis to merge.").default(1)
    op.attr("stop_axis", int, "The last axis to merge.").default(1)
    op.example(X=(2, 3, 4), stop_axis=-1)


@flatten_contiguous_range.signature
def _(x: Value, *, start_axis: int, stop_axis: int) -> tuple[Value, Value]:
    shape = x.shape or (1,)
    start, stop = axis_of(start_axis, len(shape), "start_axis"), axis_of(stop_axis, len(shape), "stop_axis")
    require(start <= stop, f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return movement.reshaped(x, (*shape[:start], math.prod(shape[start : stop + 1]), *shape[stop + 1 :])), xshape(x)


flatten_contiguous_range.gradient(reshaped_back, reads="XShape Out@GRAD", wrt="X")


@oarlock.operator
def flatten2(op: OpMaker) -> None:
    """Merges the axes into the two of a matrix."""
    op.input("X", "A tensor.")
    op.output("Out", "The matrix.")
    declare_xshape(op)
    op.attr("axis", int, "The axes before this one make the rows.").default(1).at_least(0)


@flatten2.signature
def _(x: Value, *, axis: int) -> tuple[Value, Value]:
    require(axis <= x.ndim, f"axis {axis} is out of range for a tensor of rank {x.ndim}")
    return movement.reshaped(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))), xshape(x)


flatten2.gradient(reshaped_back, reads="XShape Out@GRAD", wrt="X")


@oarlock.operator
def squeeze2(op: OpMaker) -> None:
    """Drops axes of size 1."""
    op.input("X", "A tensor.")
    op.output("Out", "The reshaped tensor.")
    declare_xshape(op)
    op.attr("axes", list[int], "The axes to drop if their size is 1; if empty, all.").default(()).support_tensor()
    op.example(X=(2, 1, 3), axes=[1])


@squeeze2.signature
def _(x: Value, *, axes: Any) -> tuple[Value, Value]:
    if named := {axis_of(axis, max(x.ndim, 1)) for axis in oarlock.int_array(axes)}:
        kept = [size for axis, size in enumerate(x.shape) if not (axis in named and oarlock.likely(size == 1))]
    else:
        kept = [size for size in x.shape if size != 1]
    return movement.reshaped(x, kept), xshape(x)


squeeze2.gradient(reshaped_back, reads="XShape Out@GRAD", wrt="X")


@oarlock.operator
def unsqueeze2(op: OpMaker) -> None:
    """Inserts axes of size 1."""
    op.input("X", "A tensor.")
    op.input("AxesTensor", "The axes; overrides all.").dispensable()
    op.input("AxesTensorList", "One tensor per axis; overrides `axes`.").duplicable().dispensable()
    op.output("Out", "The reshaped tensor.")
    declare_xshape(op)
    op.attr("axes", list[int], "Where to insert, each in the shape that the earlier ones give.").default(())
    op.example(X=(2, 3), axes=[0, -1])


@unsqueeze2.signature
def _(x: Value, axes_tensor: Value | None, axes_list: list[Value], *, axes: Shape) -> tuple[Value, Value]:
    sizes = list(x.shape)
    for axis in oarlock.int_array(axes_tensor, axes_list, axes):
        sizes.insert(axis_of(axis, len(sizes) + 1), 1)
    return movement.reshaped(x, sizes), xshape(x)


unsqueeze2.gradient(reshaped_back, reads="XShape Out@GRAD", wrt="X")


def _declare_transpose(op: OpMaker) -> None:
    op.input("X", "A tensor.")
    op.output("Out", "The transposed tensor.")
    op.attr("axis", list[int], "For each axis of the output, the axis of X that it is.")
    op.example(X=(2, 3, 4), axis=[2, 0, 1])


def _transposed(x: Value, *, axis: Shape) -> Value:
    return movement.transpose(x, order=tuple(axis_of(item, x.ndim) for item in axis))


@oarlock.operator
def transpose(op: OpMaker) -> None:
    """The early form of `transpose2`, without XShape."""
    _declare_transpose(op)


transpose.signature(_transposed)


transpose.derive_gradient()


@oarlock.operator
def transpose2(op: OpMaker) -> None:
    """Reorders the axes."""
    _declare_transpose(op)
    declare_xshape(op)


@transpose2.signature
def _(x: Value, *, axis: Shape) -> tuple[Value, Value]:
    return _transposed(x, axis=axis), xshape(x)


@transpose2.gradient(reads="Out@GRAD")
def _(grad: Value, *, axis: Shape) -> Value:
    order = [axis_of(item, grad.ndim) for item in axis]
    require(sorted(order) == list(range(grad.ndim)), f"axis {list(axis)} is not a permutation of the axes of {grad}")
    return movement.transpose(grad, order=tuple(map(order.index, range(grad.ndim))))


@oarlock.operator
def shape(op: OpMaker) -> None:
    """A tensor's shape. It is worked out with the plan, so it needs no kernel."""
    op.input("Input", "A tensor.")
    op.output("Out", "A vector of int32.")


@shape.signature
def _(x: Value) -> Value:
    return oarlock.constant(x.shape, "int32")


shape.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def size(op: OpMaker) -> None:
    """The number of a tensor's elements. Like `shape`, it needs no kernel."""
    op.input("Input", "A tensor.")
    op.output("Out", "One int64, of rank 0.")


@size.signature
def _(x: Value) -> Value:
    return oarlock.constant(x.size, "int64")


size.grad_maker(oarlock.empty_grad_maker)
