"""Mathematical functions of numbers and vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from oarlock_lang.language import polynomials
from oarlock_lang.language.trace import current
from oarlock_lang.language.values import FLOATS, Expr, Number, binary, common, compute, lift, truth, where


def _function(name: str) -> Callable[..., Expr]:
    def function(*numbers: Number) -> Expr:
        operands = common(*numbers, 1.0)[:-1]
        own = None if current().renderer.has_functions else polynomials.FUNCTIONS.get((name, operands[0].dtype))
        return own(*operands) if own else polynomials.call(name, *operands)

    function.__doc__ = f"C's `{name}`, for each lane."
    return function


sqrt, floor, ceil, rint, copysign, fmod = map(_function, ("sqrt", "floor", "ceil", "rint", "copysign", "fmod"))
exp, expm1, log, log2, log10, power, erf = map(_function, ("exp", "expm1", "log", "log2", "log10", "pow", "erf"))
sin, cos, tan, asin, acos, atan, atan2 = map(_function, ("sin", "cos", "tan", "asin", "acos", "atan", "atan2"))
sinh, cosh, tanh = map(_function, ("sinh", "cosh", "tanh"))


def quick_exp(x: Expr) -> Expr:
    """`exp`, but its result may be 0 where it is not a normal number, and infinite from half the largest on."""
    return exp(x) if current().renderer.has_functions else polynomials.quick_exp(x.get())


def fma(a: Number, b: Number, c: Number) -> Expr:
    """a * b + c, rounded once where the processor can."""
    x, y, z = common(a, b, c)
    return polynomials.call("fma", x, y, z) if x.dtype in FLOATS else x * y + z


def at_least(x: Number, low: Number) -> Expr:
    """The larger, in one instruction. A NaN in `x` stays, and one in `low` is passed over."""
    return where(lift(x) < low, low, x)


def at_most(x: Number, high: Number) -> Expr:
    """The smaller; see `at_least`."""
    return where(lift(x) > high, high, x)


def maximum(a: Number, b: Number) -> Expr:
    """The larger; NaN if either is."""
    x, y = common(a, b)
    return where(y != y, y, at_least(x, y)) if x.dtype in FLOATS else at_least(x, y)


def minimum(a: Number, b: Number) -> Expr:
    """The smaller; NaN if either is."""
    x, y = common(a, b)
    return where(y != y, y, at_most(x, y)) if x.dtype in FLOATS else at_most(x, y)


def any_(conditions: Number) -> Expr:
    """Whether a condition holds in any lane that counts."""
    found, active = truth(conditions), current().tracer.active
    if active and found.lanes == active.lanes:
        found = found & active.mask
    return compute("any", "bool", 0, found) if found.lanes else found


def below(index: Number, limit: Number) -> Expr:
    """0 <= index < limit, for a limit that is not negative."""
    x, y = common(index, limit)
    return compute("below", "bool", x.lanes, x, y)


def ceil_div(a: Number, b: Number) -> Any:
    """a / b rounded up, for sizes."""
    return -(-a // b) if isinstance(a, int) and isinstance(b, int) else binary("div", a + (b - 1), b)


def unravel(position: Number, *sizes: Number) -> list[Number]:
    """Return the coordinates of a position that is not negative, given the sizes of all axes but the first."""
    found = []
    for size in reversed(sizes):
        outer = binary("div", position, size)
        found.append(position - outer * size)
        position = outer
    return [position, *found[::-1]]
