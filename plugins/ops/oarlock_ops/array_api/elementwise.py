"""The elementwise functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from oarlock import COMPLEX, FLOATS, INTEGERS, OarlockError, Value, require
from oarlock_ops.array_api.operands import INEXACT, Operand, as_floats, tensor, tensors
from oarlock_ops.kernels import complex_numbers, functions, hyperbolic, logic, movement, signs
from oarlock_ops.kernels import elementwise as specs

__all__ = ["abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert"]
__all__ += ["bitwise_or", "bitwise_xor", "ceil", "clip", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1"]
__all__ += ["floor", "floor_divide", "greater", "greater_equal", "hypot", "isfinite", "isinf", "isnan", "less"]
__all__ += ["less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logical_and", "logical_not", "logical_or"]
__all__ += ["logical_xor", "maximum", "minimum", "multiply", "negative", "nextafter", "not_equal", "positive", "pow"]
__all__ += ["real", "reciprocal", "remainder", "round", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract"]
__all__ += ["conj", "imag", "tan", "tanh", "trunc"]

Function = Callable[..., Value]
# Up to this power, products are faster than `power`, and as accurate.
_MULTIPLIED_OUT = 4
_TAKE_NUMBER: dict[type, frozenset[str]] = {int: INEXACT | INTEGERS, float: INEXACT}


def _promoting(function: Function) -> Function:
    return lambda *operands: function(*tensors(*operands))


def _is_plain(x: Operand, y: Operand) -> bool:
    """Return whether two operands need no promotion: an `Elementwise` spec takes them as they are, and sooner."""
    value, other = (x, y) if isinstance(x, Value) else (y, x)
    return isinstance(value, Value) and value.dtype in _TAKE_NUMBER.get(type(other), ())


def _arithmetic(spec: Function) -> Function:
    return lambda x, y, /: spec(x, y) if _is_plain(x, y) else spec(*tensors(x, y))


def _logical(function: Function) -> Function:
    return lambda *operands: function(*(specs.as_dtype(tensor(x), "bool") for x in operands))


add, subtract, multiply = map(_arithmetic, (specs.add, specs.subtract, specs.multiply))
maximum, minimum, equal, less = map(_arithmetic, (specs.maximum, specs.minimum, logic.equal, specs.less))
less_equal = _promoting(logic.less_equal)
remainder, floor_divide = map(_promoting, (functions.remainder, functions.floor_divide))
bitwise_and, bitwise_or, bitwise_xor = map(_promoting, (logic.bitwise_and, logic.bitwise_or, logic.bitwise_xor))
logical_and, logical_or, logical_xor = map(_logical, (logic.bitwise_and, logic.bitwise_or, logic.bitwise_xor))
bitwise_invert, logical_not = _promoting(logic.bitwise_not), _logical(logic.bitwise_not)
exp, expm1, sqrt, log = map(_promoting, (specs.exp, functions.expm1, specs.sqrt, functions.log))
log1p, log2, log10 = map(_promoting, (functions.log1p, functions.log2, functions.log10))
sin, cos, tan, atan2 = map(_promoting, (functions.sin, functions.cos, functions.tan, functions.atan2))
asin, acos, atan = map(_promoting, (functions.asin, functions.acos, functions.atan))
sinh, cosh, tanh = map(_promoting, (functions.sinh, functions.cosh, functions.tanh))
asinh, acosh, atanh = map(_promoting, (hyperbolic.asinh, hyperbolic.acosh, hyperbolic.atanh))
copysign, nextafter = map(_promoting, (signs.copysign, signs.nextafter))
abs, conj, positive = _promoting(functions.magnitude), _promoting(complex_numbers.conjugated), tensor


def divide(x: Operand, y: Operand, /) -> Value:
    """As in NumPy, integers give float64. Beside floats, they count as the narrowest floats that hold them."""
    if _is_plain(x, y) and (x if isinstance(x, Value) else y).dtype in INEXACT:
        return specs.divide(x, y)
    operands = [tensor(item) if hasattr(item, "dtype") else item for item in (x, y)]
    least = "float16" if any(getattr(item, "dtype", "") in INEXACT for item in operands) else "float64"
    x, y = (
        item.astype(np.promote_types(item.dtype, least))
        if isinstance(item, Value) and item.dtype not in INEXACT
        else item
        for item in operands
    )
    return specs.divide(*map(as_floats, tensors(x, y)))


def negative(x: Operand, /) -> Value:
    x = tensor(x)
    if x.dtype == "bool":
        raise OarlockError(f"cannot negate {x}; use `~`")
    return specs.multiply(x, np.iinfo(x.dtype).max if x.dtype.startswith("uint") else -1)


def real(x: Operand, /) -> Value:
    x = tensor(x)
    return functions.real_part(x) if x.dtype in COMPLEX else x


def imag(x: Operand, /) -> Value:
    x = tensor(x)
    return complex_numbers.imaginary_part(x) if x.dtype in COMPLEX else movement.zeros_like(x)


def square(x: Operand, /) -> Value:
    x = tensor(x)
    return _multiplied_out(x.astype("int8") if x.dtype == "bool" else x, 2)


def reciprocal(x: Operand, /) -> Value:
    return divide(1, x)


def pow(x: Operand, y: Operand, /) -> Value:
    base, exponent = tensors(x, y)
    whole = isinstance(y, int | float) and math.isfinite(y) and y == int(y) and y >= 0
    if whole and (y <= _MULTIPLIED_OUT or base.dtype not in FLOATS):
        return _multiplied_out(base, int(y))
    require(base.dtype in INEXACT, f"the power of {base} must be a whole Python number, not below 0; or use `astype`")
    return specs.sqrt(base) if isinstance(y, float) and y == 0.5 else functions.power(base, exponent)


def _multiplied_out(x: Value, power: int) -> Value:
    if power < 2:
        return x if power else movement.full(x.shape, 1, x.dtype)
    half = _multiplied_out(x, power // 2)
    return half * half * x if power % 2 else half * half


def greater(x: Operand, y: Operand, /) -> Value:
    return less(y, x)


def greater_equal(x: Operand, y: Operand, /) -> Value:
    return less_equal(y, x)


def not_equal(x: Operand, y: Operand, /) -> Value:
    return bitwise_invert(equal(x, y))


def isnan(x: Operand, /) -> Value:
    return not_equal(x, x)


def isinf(x: Operand, /) -> Value:
    x = tensor(x)
    require(x.dtype not in COMPLEX, f"expected real numbers, found {x}")
    return equal(abs(x), math.inf) if x.dtype in FLOATS else movement.full(x.shape, False, "bool")


def isfinite(x: Operand, /) -> Value:
    return bitwise_invert(isinf(x) | isnan(x))


def _rounding(function: Callable[[Value], Value]) -> Function:
    @functools.wraps(function)
    def apply(x: Operand, /) -> Value:
        value = tensor(x)
        return value if value.dtype in INTEGERS else function(value)

    return apply


floor, round = _rounding(functions.floor), _rounding(functions.round_half_even)
ceil = _rounding(lambda x: -floor(-x))
trunc = _rounding(lambda x: specs.where(ceil(x), floor(x), x < 0))


def sign(x: Operand, /) -> Value:
    x = tensor(x)
    steps = specs.as_dtype(x > 0, x.dtype) - specs.as_dtype(x < 0, x.dtype)
    return specs.where(x, steps, isnan(x)) if x.dtype in INEXACT else steps


def signbit(x: Operand, /) -> Value:
    return copysign(1, x) < 0


def clip(x: Operand, /, min: Operand = None, max: Operand = None) -> Value:
    value = tensor(x)
    raised = value if min is None else maximum(value, min)
    return raised if max is None else minimum(raised, max)


def hypot(x: Operand, y: Operand, /) -> Value:
    """Scaled by the larger, so that no square overflows."""
    x, y = tensors(x, y)
    larger = maximum(abs(x), abs(y))
    scale = specs.where(1, larger, larger == 0)
    return specs.where(math.inf, scale * sqrt(square(x / scale) + square(y / scale)), isinf(x) | isinf(y))


def logaddexp(x: Operand, y: Operand, /) -> Value:
    x, y = tensors(x, y)
    larger = maximum(x, y)
    gap = specs.where(0, minimum(y, x) - larger, isinf(larger))  # at a tie, the two pick different operands
    return larger + log1p(exp(gap))
