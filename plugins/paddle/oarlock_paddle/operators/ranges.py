"""Ops that make evenly spaced numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, as_dtype, divide, less, multiply, subtract, where
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.elements import (
    as_element,
    declare_dtype,
)
from oarlock_paddle.operators.releases import V3_0, declare_version


def _range_size(start: Any, end: Any, step: Any, dtype: str, may_be_empty: bool) -> int:
    """Return the number of elements, worked out in their dtype; -1 if the step does not lead to the end."""
    if step == 0:
        return -1
    if start != end and (start < end) != (step > 0):
        return 0 if may_be_empty else -1
    if dtype in oarlock.INTEGERS:
        return int(-((start - end) // step))
    number = np.promote_types(dtype, "float32").type
    with np.errstate(all="ignore"):
        steps = (number(end) - number(start)) / number(step)
    return math.ceil(steps) if 0 <= steps < math.inf else -1


def stepped(count: int, start: Any, step: Any, dtype: str) -> Array:
    """Add the step again and again, as Paddle does, so that rounding errors build up alike."""
    terms = np.full(count, step, np.promote_types(dtype, "float32") if dtype in oarlock.FLOATS else dtype)
    terms[:1] = start
    return np.cumsum(terms, dtype=terms.dtype)


def example_number(number: int) -> Any:
    return lambda dtype: np.array([number], dtype)


@oarlock.operator
def range_(op: OpMaker) -> None:
    """Numbers a step apart, from a start up to but not including an end. It is worked out with the plan."""
    op.input("Start", "One number, whose dtype is the output's.")
    op.input("End", "One number.")
    op.input("Step", "One number, which must lead towards the end.")
    op.output("Out", "A vector.")
    declare_version(op, "From 3.0, a step away from the end gives no numbers, not an error.")
    op.example(Start=example_number(1), End=example_number(8), Step=example_number(2))


@range_.signature
def _(start: Value, end: Value, step: Value, *, op_version: int) -> Value:
    dtype = start.dtype
    require(dtype in oarlock.FLOATS | oarlock.INTEGERS, f"Start must be a real number, found {start}")
    first, last, stride = (oarlock.scalar(as_dtype(x, dtype)) for x in (start, end, step))
    count = derive(_range_size, first, last, stride, dtype, op_version >= V3_0)
    require(count >= 0, f"a step of {stride} does not lead from {first} to {last}")
    return movement.vector(stepped, count, dtype, first, stride, dtype)


range_.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def linspace(op: OpMaker) -> None:
    """Evenly spaced numbers from a start to a stop, both included."""
    op.input("Start", "One number.")
    op.input("Stop", "One number.")
    op.input("Num", "One integer: how many.")
    op.output("Out", "A vector.").sets_dtype()
    declare_dtype(op)
    op.example(Start=(1,), Stop=(1,), Num=np.array([5], "int32"), dtype=dtype_code)


@linspace.signature
def _(start: Value, stop: Value, num: Value, *, dtype: int) -> Value:
    name, (count,) = dtype_from_code(dtype), oarlock.int_array([num])
    require(count >= 0, f"Num must not be negative, found {count}")
    exact = "float32" if name in ("float16", "float32") else "float64"
    start, stop = (as_dtype(as_element(x, name), exact) for x in (start, stop))
    gaps, index = derive(max, count - 1, 1), movement.position_table(count, exact)
    step = divide(subtract(stop, start), gaps)
    # Each half is measured from its own end, so that both ends are exact.
    rising, falling = add(start, multiply(step, index)), subtract(stop, multiply(step, subtract(gaps, index)))
    return as_dtype(where(rising, falling, less(index, derive(max, count // 2, 1))), name)


linspace.derive_gradient(wrt="Start Stop")
