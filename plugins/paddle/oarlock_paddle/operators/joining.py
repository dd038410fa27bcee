"""Ops that join tensors, or cut one into several."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, axis_of, require_shape

MAX_PARTS = 2**16


@oarlock.operator
def concat(op: OpMaker) -> None:
    """Joins tensors along an axis."""
    op.input("X", "Tensors of one dtype, whose shapes agree along the other axes.").duplicable()
    op.input("AxisTensor", "One integer, which overrides `axis`.").dispensable()
    op.output("Out", "The joined tensor.")
    op.attr("axis", int, "The axis to join along.").default(0)
    op.example(X=[(2, 3), (2, 4)], axis=1)


@concat.signature
def _(parts: list[Value], axis_tensor: Value | None, *, axis: int) -> Value:
    return movement.concat(*parts, axis=axis_of(oarlock.scalar(axis_tensor, axis), parts[0].ndim))


concat.derive_gradient(wrt="X")


@oarlock.operator
def stack(op: OpMaker) -> None:
    """Joins tensors along a new axis."""
    op.input("X", "Tensors of one shape and dtype.").duplicable()
    op.output("Y", "The joined tensor.")
    op.attr("axis", int, "The new axis.").default(0)
    op.example(X=[(2, 3), (2, 3)], axis=1)


@stack.signature
def _stacked(parts: list[Value], *, axis: int) -> Value:
    shape = parts[0].shape
    axis = axis_of(axis, len(shape) + 1)
    for part in parts[1:]:
        require_shape(part, "each tensor of X", shape)
    return movement.concat(*(movement.reshaped(part, (*shape[:axis], 1, *shape[axis:])) for part in parts), axis=axis)


stack.derive_gradient()


def _cover(sections: Shape, length: int) -> bool:
    if min(sections) < -1 or sections.count(-1) > 1:
        return False
    return sum(sections) < length if -1 in sections else sum(sections) == length


def _section(size: int, rest: int) -> int:
    return rest if size == -1 else size


def _joined_back(context: oarlock.GradContext, op_type: str, output: str, **inputs: list[str]) -> list[oarlock.Op]:
    """Return the op that joins the gradients of the parts."""
    attrs = {name: value for name, value in context.op.attrs.items() if name == "axis"}
    return [oarlock.Op(op_type, {"X": context.output_grad("Out"), **inputs}, {output: context.input_grad("X")}, attrs)]


@oarlock.operator
def split(op: OpMaker) -> None:
    """Cuts a tensor into parts along an axis."""
    op.input("X", "A tensor.")
    op.input("AxisTensor", "One integer, which overrides `axis`.").dispensable()
    op.input("SectionsTensorList", "One tensor per part; overrides `sections`.").duplicable().dispensable()
    op.output("Out", "The parts.").duplicable()
    op.attr("sections", list[int], "The size of each part; one may be -1, for what is left.").default(())
    op.attr("num", int, "Without sections, this many equal parts.").default(0).at_most(MAX_PARTS)
    op.attr("axis", int, "The axis to cut.").default(0)
    op.example(X=(2, 6), sections=[2, -1], axis=1)


@split.signature
def _(
    x: Value, axis_tensor: Value | None, sections_list: list[Value], *, sections: Shape, num: int, axis: int
) -> list[Value]:
    axis = axis_of(oarlock.scalar(axis_tensor, axis), x.ndim)
    length = x.shape[axis]
    if num > 0 and not (sections_list or sections):
        require(length % num == 0, f"axis {axis} of {x} does not divide into {num} equal parts")
        return movement.pieces(x, axis, (length // num,) * num)
    sections = oarlock.int_array(sections_list, sections)
    require(len(sections) > 0, "either `num` or the sections must be given")
    require(derive(_cover, sections, length), f"sections {list(sections)} do not add up to axis {axis} of {x}")
    rest = length - sum(sections) - 1
    sizes = (size if oarlock.is_static(size) and size >= 0 else derive(_section, size, rest) for size in sections)
    return movement.pieces(x, axis, tuple(sizes))


@split.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    return _joined_back(context, "concat", "Out", AxisTensor=context.slot("AxisTensor"))


def _unstacked(x: Value, axis: int, count: int) -> list[Value]:
    require(count <= MAX_PARTS, f"{count} parts are past the limit of {MAX_PARTS}")
    return [
        movement.reshaped(part, x.shape[:axis] + x.shape[axis + 1 :]) for part in movement.pieces(x, axis, (1,) * count)
    ]


@oarlock.operator
def unstack(op: OpMaker) -> None:
    """One tensor for each position along an axis, without that axis."""
    op.input("X", "A tensor.")
    op.output("Y", "The parts; none if the axis is empty.").duplicable().dispensable()
    op.attr("axis", int, "The axis to cut.").default(0)
    op.attr("num", int, "The size of that axis; 0 if it is not stated.").default(0).at_least(0)


@unstack.signature
def _(x: Value, *, axis: int, num: int) -> list[Value]:
    axis = axis_of(axis, x.ndim)
    count = num or int(x.shape[axis])
    require(x.shape[axis] == count, f"num {num} is not the size of axis {axis} of {x}")
    return _unstacked(x, axis, count)


@unstack.gradient(reads="Y@GRAD")
def _(grads: list[Value], *, axis: int) -> Value:
    require(grads, "it is given the gradient of no part")
    return _stacked(grads, axis=axis)


@oarlock.operator
def unbind(op: OpMaker) -> None:
    """Like `unstack`, without a stated size."""
    op.input("X", "A tensor.")
    op.output("Out", "The parts; none if the axis is empty.").duplicable().dispensable()
    op.attr("axis", int, "The axis to cut.").default(0)


@unbind.signature
def _(x: Value, *, axis: int) -> list[Value]:
    axis = axis_of(axis, x.ndim)
    return _unstacked(x, axis, int(x.shape[axis]))


unbind.grad_maker(lambda context: _joined_back(context, "stack", "Y"))
