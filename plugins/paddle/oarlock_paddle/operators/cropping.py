"""Ops that cut a box out of a tensor."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape


def _declare_box(op: OpMaker) -> None:
    op.output("Out", "The box.")
    op.attr("offsets", list[int], "Where the box starts along each axis.").default(())
    op.attr("shape", list[int], "Its sizes; -1 reaches to the end.").default(())
    op.example(X=(3, 4), offsets=[1, 1], shape=[-1, 2])


def _starts(x: Value, *sources: Any) -> Shape:
    starts = oarlock.int_array(*sources)
    require(len(starts) == x.ndim, f"expected an offset for each axis of {x}, found {list(starts)}")
    return starts


def _size(wanted: int, room: int) -> int:
    return room if wanted == -1 else wanted


def _cropped(x: Value, starts: Shape, shape: Shape) -> Value:
    require(len(shape) == x.ndim, f"expected a size for each axis of {x}, found {list(shape)}")
    sizes = []
    for start, wanted, whole in zip(starts, shape, x.shape, strict=True):
        sizes.append(size := derive(_size, wanted, whole - start))
        fits = (start >= 0) & (size >= 0) & (start + size <= whole)
        require(fits, f"the box of {list(shape)} at {list(starts)} leaves {x}")
    return movement.slice_(x, starts=starts, steps=(1,) * x.ndim, shape=tuple(sizes))


def _uncropped(x: Value, grad: Value, starts: Shape) -> Value:
    after = tuple(whole - start - size for whole, start, size in zip(x.shape, starts, grad.shape, strict=True))
    return movement.pad(grad, before=starts, after=after)


@oarlock.operator
def crop(op: OpMaker) -> None:
    """A box of a tensor, as early models ask for it."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor whose shape overrides `shape`.").dispensable()
    op.input("Offsets", "A vector, which overrides `offsets`.").dispensable()
    _declare_box(op)


@crop.signature
def _(x: Value, like: Value | None, tensor: Value | None, *, offsets: Shape, shape: Shape) -> Value:
    return _cropped(x, _starts(x, tensor, offsets), shape if like is None else like.shape)


@crop.gradient(reads="X Offsets Out@GRAD", wrt="X")
def _(x: Value, tensor: Value | None, grad: Value, *, offsets: Shape) -> Value:
    return _uncropped(x, grad, _starts(x, tensor, offsets))


@oarlock.operator
def crop_tensor(op: OpMaker) -> None:
    """A box of a tensor."""
    op.input("X", "A tensor.")
    op.input("Shape", "A vector, which overrides `shape`.").dispensable()
    op.input("ShapeTensor", "A tensor for each size; overrides Shape.").duplicable().dispensable()
    op.input("Offsets", "A vector, which overrides `offsets`.").dispensable()
    op.input("OffsetsTensor", "A tensor for each offset; overrides Offsets.").duplicable().dispensable()
    _declare_box(op)


@crop_tensor.signature
def _(
    x: Value,
    shape_vector: Value | None,
    shape_list: list[Value],
    offset_vector: Value | None,
    offset_list: list[Value],
    *,
    offsets: Shape,
    shape: Shape,
) -> Value:
    starts = _starts(x, offset_list, offset_vector, offsets)
    return _cropped(x, starts, oarlock.int_array(shape_list, shape_vector, shape))


@crop_tensor.gradient(reads="X Offsets OffsetsTensor Out@GRAD", wrt="X")
def _(x: Value, offset_vector: Value | None, offset_list: list[Value], grad: Value, *, offsets: Shape) -> Value:
    return _uncropped(x, grad, _starts(x, offset_list, offset_vector, offsets))
