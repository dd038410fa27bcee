"""Comparisons, selection, and operations on truth values and bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels import elementwise, functions, logic, movement
from oarlock_ops.kernels.elementwise import as_dtype, less
from oarlock_paddle.operators.arithmetic import align, declare_axis, declare_operands
from oarlock_paddle.operators.common import declare_force_cpu, mapping, without_gradient
from oarlock_paddle.operators.releases import V3_1, declare_version

Binary = Callable[[Value, Value], Value]


def _not_below(limit: float, dtype: str) -> Any:
    rounded = np.dtype(dtype).type(limit)
    return rounded if float(rounded) >= limit else np.nextafter(rounded, np.ones((), dtype))


def _declare_comparison(op: OpMaker) -> None:
    declare_operands(op)
    declare_axis(op)
    declare_force_cpu(op)


def _ordering(name: str, doc: str, function: Binary) -> oarlock.Operator:
    defined = oarlock.operator(_declare_comparison, name=name, doc=doc)
    defined.signature(lambda x, y, *, axis: function(*align(x, y, axis)))
    return without_gradient(defined)


less_than = _ordering("less_than", "x < y.", less)
less_equal = _ordering("less_equal", "x <= y.", logic.less_equal)
greater_than = _ordering("greater_than", "x > y.", lambda x, y: less(y, x))
greater_equal = _ordering("greater_equal", "x >= y.", lambda x, y: logic.less_equal(y, x))


def declare_equality(op: OpMaker) -> None:
    declare_version(op, "Floats are equal within 1e-8 or, from 3.1, within 1e-15.")


def nearly_equal(x: Value, y: Value, op_version: int) -> Value:
    same = logic.equal(x, y)
    if x.dtype not in ("float32", "float64"):
        return same
    limit = _not_below(1e-15 if op_version >= V3_1 else 1e-8, x.dtype)
    return logic.bitwise_or(same, less(functions.abs_(x - y), limit))


def _equality(name: str, doc: str, negated: bool) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        _declare_comparison(op)
        declare_equality(op)

    @defined.signature
    def _(x: Value, y: Value, *, axis: int, op_version: int) -> Value:
        same = nearly_equal(*align(x, y, axis), op_version)
        return logic.bitwise_not(same) if negated else same

    return without_gradient(defined)


equal = _equality("equal", "x == y. As in Paddle, floats that are very close are equal.", negated=False)
not_equal = _equality("not_equal", "x != y. As in Paddle, floats that are very close are equal.", negated=True)


def _connective(name: str, doc: str, function: Binary) -> oarlock.Operator:
    defined = oarlock.operator(declare_operands, name=name, doc=doc)
    defined.signature(lambda x, y: function(x, y))
    return without_gradient(defined)


def _truth(x: Value) -> Value:
    return as_dtype(x, "bool")


def _on_truths(function: Binary) -> Binary:
    return lambda x, y: function(_truth(x), _truth(y))


logical_and = _connective("logical_and", "Whether neither x nor y is 0.", _on_truths(logic.bitwise_and))
logical_or = _connective("logical_or", "Whether x or y is not 0.", _on_truths(logic.bitwise_or))
logical_xor = _connective("logical_xor", "Whether just one of x and y is 0.", _on_truths(logic.bitwise_xor))
logical_not = without_gradient(mapping("logical_not", "Whether x is 0.", lambda x: logic.bitwise_not(_truth(x))))

bitwise_and = _connective("bitwise_and", "x & y.", logic.bitwise_and)
bitwise_or = _connective("bitwise_or", "x | y.", logic.bitwise_or)
bitwise_xor = _connective("bitwise_xor", "x ^ y.", logic.bitwise_xor)


def _inverted(x: Value) -> Value:
    oarlock.require(x.dtype in logic.BITS, f"X must hold integers or truth values, found {x}")
    return logic.bitwise_not(x)


bitwise_not = without_gradient(mapping("bitwise_not", "~x.", _inverted))


def _is_infinite(x: Value) -> Value:
    return (
        movement.full(x.shape, False, "bool") if x.dtype in logic.BITS else logic.equal(functions.magnitude(x), np.inf)
    )


def _is_finite(x: Value) -> Value:
    return movement.full(x.shape, True, "bool") if x.dtype in logic.BITS else less(functions.magnitude(x), np.inf)


isnan_v2 = without_gradient(mapping("isnan_v2", "Whether x is NaN.", lambda x: logic.bitwise_not(logic.equal(x, x))))
isinf_v2 = without_gradient(mapping("isinf_v2", "Whether x is infinite.", _is_infinite))
isfinite_v2 = without_gradient(mapping("isfinite_v2", "Whether x is neither infinite nor NaN.", _is_finite))


@oarlock.operator
def where(op: OpMaker) -> None:
    """x where a condition holds, else y."""
    op.input("Condition", "A tensor of bool.")
    op.input("X", "The values for true.").sets_dtype()
    op.input("Y", "The values for false.")
    op.output("Out", "The chosen values, in the shape that all three broadcast to.")
    op.example(Condition=np.array([[True, False, False], [False, True, True]]), X=(2, 3), Y=(2, 3))


@where.signature
def _(condition: Value, x: Value, y: Value) -> Value:
    return elementwise.where(x, y, condition)


where.derive_gradient(wrt="X Y")
