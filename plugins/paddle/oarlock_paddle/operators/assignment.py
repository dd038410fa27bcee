"""`set_value`, which is what `x[...] = value` becomes."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, AttrType, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.bounds import slice_bounds
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, minimum, subtract, where
from oarlock_ops.kernels.logic import bitwise_and
from oarlock_ops.shapes import Shape, axis_of
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.operators.bounds import Cut, Rule, bounds, cuts_of, declare_python_bounds, python_rule
from oarlock_paddle.operators.elements import declare_listed_values, listed_values
from oarlock_paddle.operators.releases import V3_0


@Rule
def _early_rule(start: int, end: int, step: int, size: int) -> range:
    return range(size)[max(start, -size) : None if step < 0 and end == -1 else end : step]


def _aligned(value: Value, rank: int, decreased: Collection[int], none_axes: Shape) -> Value:
    """Return the value with one axis for each of the target's."""
    places = [(axis - 0.5, None) for axis in none_axes] + [
        (axis, axis) for axis in range(rank) if axis not in decreased
    ]
    targets = [axis for _, axis in sorted(places, key=lambda place: place[0])]
    shape = [1] * rank
    for size in reversed(value.shape):
        if targets and (axis := targets.pop()) is not None:
            shape[axis] = size
        else:
            require(size == 1, f"the value {value} has more axes than the slice")
    return movement.reshaped(value, shape)


def _covered(size: int, first: int, step: int, count: int) -> Array:
    mask = np.zeros(size, bool)
    mask[first + step * np.arange(count)] = True
    return mask


def _sources(size: int, first: int, step: int, length: int) -> Array:
    return np.clip((np.arange(size) - first) // step, 0, length - 1)


def _count_for(length: int) -> int:
    return -1 if length == 1 else length


def _from_tensors(cut: Cut, size: int, length: int, decreased: bool, wraps: bool) -> tuple[Value, Value]:
    """Return which positions along an axis are written, and the position in the value that each gets."""
    wanted = 1 if decreased else derive(_count_for, length)
    first, count = slice_bounds(*cut.tensors(), size=size, count=wanted, may_be_empty=True, wraps=wraps)
    offsets = subtract(movement.position_table(size, "int64"), first)
    return bitwise_and(less(-1, offsets), less(offsets, count)), minimum(maximum(offsets, 0), length - 1)


def _from_numbers(cut: Cut, size: int, length: int, decreased: bool, wraps: bool, rule: Rule) -> tuple[Value, Value]:
    """Like `_from_tensors`, with a plan for each set of bounds."""
    first, step, count = cut.numbers(rule, size, wraps)
    if decreased:
        require(count <= 1, f"an axis in decrease_axes must be cut to size 1, found {count}")
    require((length == 1) | (length == count) | (count == 0), f"a value of size {length} cannot fill {count} positions")
    covered = movement.vector(_covered, size, "bool", first, step, count)
    return covered, movement.vector(_sources, size, "int32", first, step, length)


@oarlock.operator
def set_value(op: OpMaker) -> None:
    """A tensor with a slice replaced by a value, which is broadcast to it. An empty slice changes nothing."""
    op.input("Input", "A tensor.")
    op.input("ValueTensor", "The value; overrides the attributes.").dispensable()
    for bound in ("Starts", "Ends", "Steps"):
        op.input(f"{bound}TensorList", f"One tensor per axis; overrides `{bound.lower()}`.").duplicable().dispensable()
    op.output("Out", "The changed tensor, usually Input's variable.")
    op.attr("dtype", int, "Input's dtype, as it was at export.").default(dtype_code("float32")).extra()
    op.attr("axes", AttrType.LONGS, "The axes to cut.")
    op.attr("starts", AttrType.LONGS, "The first index along each.").default(())
    op.attr("ends", AttrType.LONGS, "The index after the last along each.").default(())
    op.attr("steps", AttrType.LONGS, "The step along each.").default(())
    op.attr("decrease_axes", AttrType.LONGS, "Axes cut to size 1, which the value lacks.").default(())
    op.attr("none_axes", AttrType.LONGS, "Axes before which the value has one more, of size 1.").default(())
    declare_listed_values(op)
    op.attr("shape", AttrType.LONGS, "The shape of the listed elements.").default(())
    declare_python_bounds(op)
    op.example(Input=(4, 5), ValueTensor=(2,), axes=[1], starts=[1], ends=[5], steps=[2])
    index = {"StartsTensorList": [np.array([2])], "EndsTensorList": [np.array([4])]}
    op.example(Input=(4, 5), ValueTensor=(4, 2), axes=[1], steps=[1], **index)


@set_value.signature
def _assigned(
    x: Value,
    value: Value | None,
    starts_list: list[Value],
    ends_list: list[Value],
    steps_list: list[Value],
    *,
    axes: Shape,
    starts: Shape,
    ends: Shape,
    steps: Shape,
    decrease_axes: Shape,
    none_axes: Shape,
    shape: Shape,
    op_version: int,
    **lists: Any,
) -> Value:
    firsts, lasts = bounds("starts", axes, None, starts_list, starts), bounds("ends", axes, None, ends_list, ends)
    cuts = cuts_of(x, axes, firsts, lasts, bounds("steps", axes, None, steps_list, steps or (1,) * len(axes)))
    decreased = {axis_of(axis, x.ndim, "decrease_axes") for axis in decrease_axes}
    value = listed_values(lists, shape, x.dtype) if value is None else as_dtype(value, x.dtype)
    value = _aligned(value, x.ndim, decreased, none_axes)
    rule, wrapping = (python_rule, set()) if op_version >= V3_0 else (_early_rule, decreased)

    if not oarlock.likely((value.size > 0) & (x.size > 0)):
        counts = (cut.numbers(rule, x.shape[axis], axis in wrapping)[2] for axis, cut in cuts.items())
        require(math.prod(counts) * x.size == 0, f"the value {value} is empty, but the slice of {x} is not")
        return x

    masks = []
    for axis, (size, length) in enumerate(zip(x.shape, value.shape, strict=True)):
        if axis not in cuts:
            require((length == 1) | (length == size), f"a value of size {length} cannot fill axis {axis} of {x}")
            continue
        if cuts[axis].runs_on_tensors:
            mask, sources = _from_tensors(cuts[axis], size, length, axis in decreased, axis in wrapping)
        else:
            mask, sources = _from_numbers(cuts[axis], size, length, axis in decreased, axis in wrapping, rule)
        masks.append(movement.along(mask, axis, x.ndim))
        if not (oarlock.is_static(length) and length == 1):
            value = movement.take(value, sources, axis=axis)
    if not masks:
        return movement.expanded(value, x.shape)
    return movement.reshaped(where(value, x, functools.reduce(bitwise_and, masks)), x.shape)


@set_value.gradient(
    reads="Out@GRAD ValueTensor StartsTensorList EndsTensorList StepsTensorList", wrt="Input ValueTensor"
)
def _(grad: Value, value: Value | None, *lists: list[Value], **attrs: Any) -> tuple[Value | None, ...]:
    # Input has been overwritten. The result is linear in it and has its shape, so the result's gradient can stand in.
    return tuple(oarlock.pull_back(lambda x, y: _assigned(x, y, *lists, **attrs), [grad, value], [grad]))
