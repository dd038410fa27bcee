"""Ops that take part of a tensor, at positions that do not depend on its elements."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import oarlock
from oarlock import OarlockError, OpMaker, Scope, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.bounds import slice_bounds
from oarlock_ops.shapes import Shape, axis_of
from oarlock_paddle.operators.bounds import Cut, Rule, bounds, cuts_of, declare_python_bounds, index_end, python_rule
from oarlock_paddle.operators.common import at_least_vector
from oarlock_paddle.operators.releases import V3_0
from oarlock_paddle.operators.scopes import TensorArray, array_in


@Rule
def _strided_rule(start: int, end: int, step: int, size: int) -> range:
    if step > 0:
        return range(size)[start:end:step]
    return range(size)[max(start, -size) : None if end == -1 else max(end, -size) : step]


def _sliced(x: Value, cuts: Mapping[int, Cut], decrease_axis: Shape, rule: Rule) -> Value:
    dropped = {axis_of(axis, x.ndim, "decrease_axis") for axis in decrease_axis}
    firsts, steps, shape, planned = [0] * x.ndim, [1] * x.ndim, list(x.shape), False
    for axis, cut in cuts.items():
        if axis in dropped and cut.runs_on_tensors:  # the shape is settled, so a loop's counter needs no new plan
            index, _ = slice_bounds(*cut.tensors(), size=shape[axis], count=1, may_be_empty=False, wraps=True)
            x, shape[axis] = movement.take(x, index, axis=axis), 1
        else:
            firsts[axis], steps[axis], shape[axis] = cut.numbers(rule, shape[axis], wraps=axis in dropped)
            planned = True
    for axis in dropped:
        require(shape[axis] == 1, f"decrease_axis {axis} must be cut to size 1, found {shape[axis]} of {x}")
        shape[axis] = 1
    if planned:
        x = movement.slice_(x, starts=tuple(firsts), steps=tuple(steps), shape=tuple(shape))
    return movement.reshaped(x, [size for axis, size in enumerate(shape) if axis not in dropped])


def _declare_whole(op: OpMaker, bound: str) -> None:
    op.input(f"{bound}Tensor", f"The {bound.lower()}; overrides all.").dispensable()


def _declare_list(op: OpMaker, bound: str) -> None:
    op.input(f"{bound}TensorList", f"One tensor per axis; overrides `{bound.lower()}`.").duplicable().dispensable()


def _declare_range(op: OpMaker) -> None:
    op.output("Out", "The slice.")
    op.attr("axes", list[int], "The axes to cut.")
    op.attr("starts", list[int], "The first index along each.").default(())
    op.attr("ends", list[int], "The index after the last along each.").default(())


def _declare_decrease(op: OpMaker) -> None:
    op.attr("infer_flags", list[int], "Which bounds were known at export.").default(()).extra()
    op.attr("decrease_axis", list[int], "Axes cut to size 1, to drop.").default(())


@oarlock.operator
def slice_(op: OpMaker) -> None:
    """A range along each of some axes. As in Python, bounds may count from the end, and are clamped.

    Of a tensor array it gives a shorter array or, with `decrease_axis`, one tensor.
    """
    op.input("Input", "A tensor, or a tensor array.")
    for declare in (_declare_whole, _declare_list):
        declare(op, "Starts")
        declare(op, "Ends")
    _declare_range(op)
    _declare_decrease(op)
    op.example(Input=(4, 5), axes=[1], starts=[1], ends=[-1])
    op.example(Input=(4, 5), StartsTensor=np.array([2]), EndsTensor=np.array([3]), axes=[1], decrease_axis=[1])


@slice_.signature
def _(
    x: Value,
    starts_tensor: Value | None,
    ends_tensor: Value | None,
    starts_list: list[Value],
    ends_list: list[Value],
    *,
    axes: Shape,
    starts: Shape,
    ends: Shape,
    decrease_axis: Shape,
) -> Value:
    firsts = bounds("starts", axes, starts_tensor, starts_list, starts)
    lasts = bounds("ends", axes, ends_tensor, ends_list, ends)
    return _sliced(x, cuts_of(x, axes, firsts, lasts, [1] * len(axes)), decrease_axis, python_rule)


def _array_bound(scope: Scope, name: str, numbers: Shape) -> int:
    if variables := scope.inputs(f"{name}Tensor") or scope.inputs(f"{name}TensorList"):
        if (held := scope.get(variables[0])) is None:
            raise OarlockError(f"it reads the variable {variables[0]!r} before anything has written it")
        numbers = tuple(scope.read(held).ravel().tolist())
    if len(numbers) != 1 or len(variables) > 1 or not isinstance(numbers[0], int):
        raise OarlockError(f"the {name.lower()} of a tensor array's slice must be one integer")
    return numbers[0]


@slice_.control
def _(scope: Scope, *, axes: Shape, starts: Shape, ends: Shape, decrease_axis: Shape) -> None:
    (name,), (out,) = scope.inputs("Input"), scope.outputs("Out")
    array = array_in(scope, name)
    if axes != (0,) or decrease_axis not in ((), (0,)):
        raise OarlockError(f"a tensor array has only axis 0, found {list(axes)} and {list(decrease_axis)}")
    start, end = (0, 1) if scope.dry else (_array_bound(scope, "Starts", starts), _array_bound(scope, "Ends", ends))
    chosen = array[start : index_end(start, end, 1, len(array))]
    if not decrease_axis:
        scope.set(out, TensorArray(chosen))
    elif len(chosen) == 1 and chosen[0] is not None:
        scope.set(out, chosen[0])
    else:
        raise OarlockError(f"the slice {start}:{end} of an array of {len(array)} is not one written tensor")


slice_.derive_gradient(wrt="Input")


@oarlock.operator
def strided_slice(op: OpMaker) -> None:
    """Like `slice`, with a stride along each axis, which may be negative. It keeps at least one axis."""
    op.input("Input", "A tensor.")
    for bound in ("Starts", "Ends", "Strides"):
        _declare_whole(op, bound)
        _declare_list(op, bound)
    _declare_range(op)
    op.attr("strides", list[int], "The step along each.").default(())
    _declare_decrease(op)
    declare_python_bounds(op)
    op.example(Input=(4, 5), axes=[1], starts=[4], ends=[0], strides=[-2])
    index = {"StartsTensor": np.array([2]), "EndsTensor": np.array([3])}
    op.example(Input=(4, 5), axes=[1], strides=[1], decrease_axis=[1], **index)


@strided_slice.signature
def _(
    x: Value,
    starts_tensor: Value | None,
    starts_list: list[Value],
    ends_tensor: Value | None,
    ends_list: list[Value],
    strides_tensor: Value | None,
    strides_list: list[Value],
    *,
    axes: Shape,
    starts: Shape,
    ends: Shape,
    strides: Shape,
    decrease_axis: Shape,
    op_version: int,
) -> Value:
    firsts = bounds("starts", axes, starts_tensor, starts_list, starts)
    lasts = bounds("ends", axes, ends_tensor, ends_list, ends)
    steps = bounds("strides", axes, strides_tensor, strides_list, strides)
    rule = python_rule if op_version >= V3_0 else _strided_rule
    part = _sliced(x, cuts_of(x, axes, firsts, lasts, steps), decrease_axis, rule)
    return at_least_vector(part)


strided_slice.derive_gradient(wrt="Input")
