"""Ops that list numbers by a rule: powers, a closed range, and the coordinates of a triangle."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import FLOATS, INTEGERS, Array, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.elements import as_element, declare_dtype
from oarlock_paddle.operators.indices import INDEX_CODES, one_integer
from oarlock_paddle.operators.ranges import example_number, stepped


def _numbers(dtype: str, *tensors: Value) -> list[Any]:
    require(dtype in FLOATS | INTEGERS, f"the dtype must be that of real numbers, found {dtype}")
    return [oarlock.scalar(as_element(x, dtype)) for x in tensors]


@without_gradient
@oarlock.operator
def logspace(op: OpMaker) -> None:
    """The powers of a base, with evenly spaced exponents. It is worked out with the plan."""
    op.input("Start", "One number: the first exponent.")
    op.input("Stop", "One number: the last exponent.")
    op.input("Num", "One integer: how many.")
    op.input("Base", "One number.")
    op.output("Out", "A vector.").sets_dtype()
    declare_dtype(op)
    start, stop, base = map(example_number, (1, 3, 2))
    op.example(Start=start, Stop=stop, Num=np.array([3], "int32"), Base=base, dtype=dtype_code)


def _powers(count: int, start: float, stop: float, base: float, dtype: str) -> Array:
    with np.errstate(all="ignore"):
        exponents = np.linspace(start, stop, count)
        # NumPy's vector `pow` may fall just short of a whole number, which an integer dtype would then cut off.
        powers = np.power(float(base), exponents)
        exact = (exponents >= 0) & (exponents == np.floor(exponents)) & (dtype in INTEGERS)
        return np.where(exact, np.rint(powers), powers).astype(dtype)


@logspace.signature
def _(start: Value, stop: Value, num: Value, base: Value, *, dtype: int) -> Value:
    name, count = dtype_from_code(dtype), one_integer(num, 0, "Num")
    require(count >= 0, f"Num must not be negative, found {count}")
    return movement.vector(_powers, count, name, *_numbers(name, start, stop, base), name)


@without_gradient
@oarlock.operator
def range_v2(op: OpMaker) -> None:
    """Like `range`, but the end is included if a step reaches it."""
    op.input("Start", "One number, whose dtype is the output's.")
    op.input("End", "One number.")
    op.input("Step", "One number, which must lead towards the end.")
    op.output("Out", "A vector.")
    op.example(Start=example_number(1), End=example_number(7), Step=example_number(2))


def _closed_size(start: Any, end: Any, step: Any, dtype: str) -> int:
    """Return the number of elements, worked out in their dtype; -1 if the step does not lead to the end."""
    if step == 0 or (start != end and (start < end) != (step > 0)):
        return -1
    if dtype in INTEGERS:
        return int((end - start) // step) + 1
    number = np.promote_types(dtype, "float32").type
    with np.errstate(all="ignore"):
        count = (number(end) - number(start)) / number(step) + number(1)
    return int(count) if math.isfinite(count) else -1


@range_v2.signature
def _(start: Value, end: Value, step: Value) -> Value:
    first, last, stride = _numbers(start.dtype, start, end, step)
    count = derive(_closed_size, first, last, stride, start.dtype)
    require(count >= 0, f"a step of {stride} does not lead from {first} to {last}")
    return movement.vector(stepped, count, start.dtype, first, stride, start.dtype)


def _lower_count(rows: int, columns: int, offset: int) -> int:
    def in_rows(count: int) -> int:  # of 1, 2, 3, ... elements, up to the full width
        growing = min(max(count, 0), columns)
        return growing * (growing + 1) // 2 + max(count - columns, 0) * columns

    return in_rows(rows + offset) - in_rows(offset)


def _coordinates(count: int, rows: int, columns: int, offset: int, lower: bool) -> Array:
    if count == 0:
        return np.empty(0, np.int64)
    used = np.arange(max(-offset, 0), rows) if lower else np.arange(min(rows, columns - offset))
    widths = np.minimum(used + offset + 1, columns) if lower else columns - np.maximum(used + offset, 0)
    starts = np.cumsum(widths) - (widths if lower else columns)
    return np.concatenate([np.repeat(used, widths), np.arange(count // 2) - np.repeat(starts, widths)])


def _triangle(name: str, side: str, rows: str, columns: str) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=f"The coordinates of a matrix's elements on and {side} a diagonal, row by row.")
    def defined(op: OpMaker) -> None:
        op.output("out", "Two vectors: the rows, and the columns.")
        op.attr(rows, int, "The matrix's height.").default(0).at_least(0)
        op.attr(columns, int, "Its width.").default(0).at_least(0)
        op.attr("offset", int, "Which diagonal: 0 is the main one, and those above it are positive.").default(0)
        declare_dtype(op).default(dtype_code("int64")).one_of(*INDEX_CODES)
        op.example(**{rows: 3, columns: 4})

    @defined.signature
    def _(*, offset: int, dtype: int, **sizes: int) -> Value:
        height, width, lower = sizes[rows], sizes[columns], side == "below"
        count = _lower_count(height, width, offset) if lower else _lower_count(width, height, -offset)
        flat = movement.vector(_coordinates, 2 * count, dtype_from_code(dtype), height, width, offset, lower)
        return movement.reshaped(flat, (2, count))

    return without_gradient(defined)


tril_indices = _triangle("tril_indices", "below", "rows", "cols")
triu_indices = _triangle("triu_indices", "above", "row", "col")
