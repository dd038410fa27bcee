"""Ops that repeat a tensor's elements."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.repetition import repeat
from oarlock_ops.shapes import Shape, axis_of, replaced, require_floats, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.releases import V3_1, declare_version


def _kept(size: int, own: int) -> int:
    return own if size == -1 else size


@oarlock.operator
def expand_v2(op: OpMaker) -> None:
    """Broadcasts a tensor to a shape, in which -1 keeps X's size."""
    op.input("X", "A tensor.")
    op.input("Shape", "The shape; overrides all.").dispensable()
    op.input("expand_shapes_tensor", "The shape, one tensor per axis; overrides `shape`.").duplicable().dispensable()
    op.output("Out", "The broadcast tensor.")
    op.attr("shape", list[int], "The shape.").default(())
    op.example(X=(3, 1), shape=[2, -1, 4])


@expand_v2.signature
def _(x: Value, shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape) -> Value:
    sizes = list(oarlock.int_array(shape_tensor, shape_list, shape))
    require(x.ndim <= len(sizes), f"cannot broadcast {x} to {sizes}")
    for axis, own in enumerate(x.shape, len(sizes) - x.ndim):
        size = sizes[axis]
        sizes[axis] = _kept(size, own) if oarlock.is_static(size) else derive(_kept, size, own)
    return movement.expanded(x, sizes)


expand_v2.derive_gradient(wrt="X")


@oarlock.operator
def expand_as_v2(op: OpMaker) -> None:
    """Broadcasts a tensor to another's shape."""
    op.input("X", "A tensor.")
    op.input("Y", "The tensor that has the shape, if `target_shape` is empty or has a -1.").dispensable()
    op.output("Out", "The broadcast tensor.")
    op.attr("target_shape", list[int], "The shape, as far as it was known at export.").default(())
    declare_version(op, "From 3.1, Y overrides `target_shape`.")
    op.example(X=(3, 1), Y=(2, 3, 4))


@expand_as_v2.signature
def _(x: Value, y: Value | None, *, target_shape: Shape, op_version: int) -> Value:
    if y is not None and (op_version >= V3_1 or min(target_shape, default=-1) < 0):
        target_shape = y.shape
    return movement.expanded(x, target_shape)


@expand_as_v2.gradient(reads="X Out@GRAD", wrt="X")
def _(x: Value, grad: Value) -> Value | None:
    return oarlock.pull_back(lambda x: movement.expanded(x, grad.shape), [x], [grad])[0]


def _tiled(x: Value, times: Shape) -> Value:
    """Broadcast along a new axis before each that repeats."""
    given, wanted = [], []
    for size, count in zip(x.shape, times, strict=True):
        require(count >= 0, f"the repeats must not be negative, found {list(times)}")
        if not (oarlock.is_static(count) and count == 1):
            given.append(1)
            wanted.append(count)
        given.append(size)
        wanted.append(size)
    if len(given) == x.ndim:
        return x
    repeated = movement.expanded(movement.reshaped(x, given), wanted)
    return movement.reshaped(repeated, [size * count for size, count in zip(x.shape, times, strict=True)])


@oarlock.operator
def tile(op: OpMaker) -> None:
    """Repeats a whole tensor along each axis. The shorter of its shape and the repeats gets leading ones."""
    op.input("X", "A tensor.")
    op.input("RepeatTimes", "The repeats; overrides all.").dispensable()
    op.input("repeat_times_tensor", "One tensor per axis; overrides `repeat_times`.").duplicable().dispensable()
    op.output("Out", "The tiled tensor.")
    op.attr("repeat_times", list[int], "The number of copies along each axis.").default(()).support_tensor()
    op.example(X=(2, 3), repeat_times=[2, 1, 2])


@tile.signature
def _(x: Value, times_tensor: Value | None, times_list: list[Value], *, repeat_times: Any) -> Value:
    times = oarlock.int_array(times_tensor, times_list, repeat_times)
    rank = max(x.ndim, len(times))
    return _tiled(movement.along(x, rank - x.ndim, rank), (1,) * (rank - len(times)) + times)


tile.derive_gradient(wrt="X")


@oarlock.operator
def expand(op: OpMaker) -> None:
    """The early form of `tile`, with one count for each axis."""
    op.input("X", "A tensor.")
    op.input("ExpandTimes", "The repeats; overrides all.").dispensable()
    op.input("expand_times_tensor", "One tensor per axis; overrides `expand_times`.").duplicable().dispensable()
    op.output("Out", "The tiled tensor.")
    op.attr("expand_times", list[int], "The number of copies along each axis.").default(())
    op.example(X=(2, 3), expand_times=[1, 2])


@expand.signature
def _(x: Value, times_tensor: Value | None, times_list: list[Value], *, expand_times: Shape) -> Value:
    times = oarlock.int_array(times_tensor, times_list, expand_times)
    require(len(times) == x.ndim, f"expand_times needs one number for each axis of {x}, found {list(times)}")
    return _tiled(x, times)


expand.derive_gradient(wrt="X")


@oarlock.operator
def repeat_interleave(op: OpMaker) -> None:
    """Repeats each position along an axis several times in a row."""
    op.input("X", "A tensor.")
    op.input("RepeatsTensor", "A count for each position; overrides `Repeats`.").dispensable()
    op.output("Out", "The longer tensor.")
    op.attr("Repeats", int, "One count for all positions.").default(0)
    op.attr("dim", int, "The axis.").default(0)
    op.example(X=(2, 3), Repeats=2, dim=1)
    op.example(X=(2, 3), RepeatsTensor=np.array([2, 0, 1], "int32"), dim=1)


@repeat_interleave.signature
def _(x: Value, counts: Value | None, *, Repeats: int, dim: int) -> Value:
    axis = axis_of(dim, x.ndim, "dim")
    if counts is not None:
        return repeat(x, counts, axis=axis)
    require(Repeats > 0, f"Repeats must be positive, found {Repeats}")
    head, tail = x.shape[: axis + 1], x.shape[axis + 1 :]
    repeated = movement.expanded(movement.reshaped(x, (*head, 1, *tail)), (*head, Repeats, *tail))
    return movement.reshaped(repeated, replaced(x.shape, axis, x.shape[axis] * Repeats))


repeat_interleave.derive_gradient(wrt="X")


@oarlock.operator
def meshgrid(op: OpMaker) -> None:
    """The grids of coordinates that some vectors span, the first of them along the first axis."""
    op.input("X", "Vectors, or single numbers, of one dtype.").duplicable()
    op.output("Out", "One grid per vector.").duplicable()
    op.example(X=[(2,), (3,)])


@meshgrid.signature
def _grids(vectors: list[Value]) -> list[Value]:
    require_same_dtype(*vectors)
    for x in vectors:
        require_rank(x, "each tensor of X", 0, 1)
    shape = [x.size for x in vectors]
    return [movement.expanded(movement.along(x, axis, len(shape)), shape) for axis, x in enumerate(vectors)]


@meshgrid.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    inputs = {"X": context.slot("X"), "outputs@GRAD": context.output_grad("Out")}
    return [oarlock.Op("meshgrid_grad", inputs, {"X@GRAD": context.input_grad("X", drop_empty=False)})]


@oarlock.operator
def meshgrid_grad(op: OpMaker) -> None:
    """The gradient of `meshgrid`, in which Paddle has another name for Out."""
    op.input("X", "The vectors.").duplicable()
    op.input("outputs@GRAD", "The gradient of each grid.").duplicable()
    op.output("X@GRAD", "The gradient of each vector.").duplicable()
    op.example(X=[(2,), (3,)], **{"outputs@GRAD": [(2, 3), (2, 3)]})


@meshgrid_grad.signature
def _(vectors: list[Value], grads: list[Value]) -> list[Value | None]:
    require(len(grads) == len(vectors), f"it is given {len(grads)} gradients for {len(vectors)} grids")
    for grad in grads:
        require_floats(grad, "the gradient of a grid", complex_too=True)
        require_shape(grad, "the gradient of a grid", [x.size for x in vectors])
    return oarlock.pull_back(lambda *given: _grids(list(given)), vectors, grads)
