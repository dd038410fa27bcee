"""`exp`, `log` and their kin in plain arithmetic, to a few units in the last place, for renderers that lack them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from oarlock_lang.language.trace import current
from oarlock_lang.language.values import Expr, Number, bitcast, cast, common, compute, where


class _Format(NamedTuple):
    integer: str
    fraction_bits: int
    bias: int
    #: How many terms the series of `exp` and of `log` need.
    exp_terms: int
    log_terms: int


_FORMATS = {"float32": _Format("int32", 23, 127, 8, 4), "float64": _Format("int64", 52, 1023, 14, 10)}
_LOG_2 = math.log(2)
# Each has few enough bits for its products with whole numbers to be exact, and is followed by what it lacks.
_LOG_2_PARTS = 0.693359375, -2.1219444005469058e-4
_QUARTER_TURN_PARTS = 1.5707963267341256, 6.077100506506192e-11
# The Taylor series of tanh(x) / x - 1 in x * x, with a last term that also stands for the rest up to 0.5.
_TANH = -1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925, 0.0033
# The best fit of 2 ** x within a half of 0.
_EXP2 = 1.0, 0.693146978, 0.240222421, 0.0555073374, 9.67151255e-3, 1.3264727e-3
# Least-squares fits: of erf(x) / x - 1 up to 1, and of log(1 - erf(x + 1)) from there to 4, where it rounds to 1.
_ERF_NEAR = 0.128379167, -0.376126299, 0.112836257, -0.0268553987, 5.1912166e-3, -8.03482796e-4, 7.93342235e-5
_ERF_FAR = -1.84960553, -2.63896544, -0.84313673, -0.0414192483, 9.74115712e-3, -1.70858194e-3, 1.53279146e-4


def call(name: str, *numbers: Number) -> Expr:
    """Leave a function to the renderer."""
    operands = common(*numbers)
    return compute("call", operands[0].dtype, operands[0].lanes, name, *operands)


def _series(x: Expr, coefficients: Sequence[float]) -> Expr:
    return reduce(
        lambda total, term: call("fma", total, x, term), coefficients[-2::-1], cast(coefficients[-1], x.dtype)
    )


def _bounded(x: Expr, low: float, high: float) -> Expr:
    x = where(x < low, low, x)
    return where(x > high, high, x)


def _exp_parts(x: Expr) -> tuple[Expr, Expr]:
    """Return a number near 1, and an integer whose low bits are the biased exponent to scale it by."""
    form = _FORMATS[x.dtype]
    magic = 1.5 * 2**form.fraction_bits + form.bias  # adding it rounds to a whole number, which lands in the low bits
    shifted = call("fma", x, 1 / _LOG_2, magic)
    for part in _LOG_2_PARTS:
        x = call("fma", shifted - magic, -part, x)
    return _series(x, [1 / math.factorial(n) for n in range(form.exp_terms)]), bitcast(shifted, form.integer)


def quick_exp(x: Expr) -> Expr:
    form = _FORMATS[x.dtype]
    near_one, exponent = _exp_parts(_bounded(x, -form.bias * _LOG_2, (form.bias + 1) * _LOG_2))
    return near_one * bitcast(exponent << form.fraction_bits, x.dtype)


def decay(x: Expr) -> Expr:
    """2 to the power of a float32 from -127 to 0, within 2 units in the last place. It is 0 at the lower end."""
    shifted = x + (magic := 1.5 * 2**23 + 127)
    return _series(x - (shifted - magic), _EXP2) * bitcast(bitcast(shifted, "int32") << 23, "float32")


def _exp(x: Expr) -> Expr:
    """It scales in two steps, to reach both ends of the range. Underflow is slow, so a 0 is not left to it."""
    form = _FORMATS[x.dtype]
    is_zero = x < -(form.bias + form.fraction_bits + 1) * _LOG_2
    near_one, exponent = _exp_parts(where(x > (form.bias + 2) * _LOG_2, (form.bias + 2) * _LOG_2, where(is_zero, 0, x)))
    twice = exponent + form.bias
    first, second = (bitcast(part << form.fraction_bits, x.dtype) for part in (twice >> 1, twice - (twice >> 1)))
    return where(is_zero, 0, near_one * first * second)


def _expm1(x: Expr) -> Expr:
    series = call("fma", _series(x, [1 / math.factorial(n) for n in range(2, 9)]) * x, x, x)
    return where(abs(x) < 0.5, call("copysign", series, x), _exp(x) - 1)


def _log(x: Expr, base_two: bool = False) -> Expr:
    form = _FORMATS[x.dtype]
    is_tiny, bits = x < 2.0 ** (1 - form.bias), form.fraction_bits
    normal = bitcast(where(is_tiny, x * 2.0**bits, x), form.integer)
    twos = normal - int((form.bias - 2 + math.sqrt(2)) * 2**bits) >> bits  # so that the rest is within a root of 2
    rest = bitcast(normal - (twos << bits), x.dtype)
    ratio = (rest - 1) / (rest + 1)  # the logarithm is twice its inverse hyperbolic tangent
    square, whole = ratio * ratio, cast(cast(twos, "int32"), x.dtype) - where(is_tiny, cast(bits, x.dtype), 0)
    near = call("fma", _series(square, [2 / (2 * n + 3) for n in range(form.log_terms)]) * square, ratio, ratio + ratio)
    result = call("fma", near, 1 / _LOG_2, whole) if base_two else call("fma", whole, _LOG_2, near)
    return where(x == 0, -math.inf, where(x < 0, math.nan, where(x < math.inf, result, x)))


def _power(x: Expr, y: Expr) -> Expr:
    size = cast(quick_exp(cast(y, "float64") * _log(cast(abs(x), "float64"))), "float32")
    is_whole, half = call("floor", y) == y, y * 0.5
    result = where(is_whole & (call("floor", half) != half), call("copysign", size, x), size)
    result = where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, result)
    return where((y == 0) | (x == 1) | ((x == -1) & (abs(y) == math.inf)), 1, result)


def _tanh(x: Expr) -> Expr:
    square = x * x  # near 0 the quotient loses its digits, and the series has them all
    size = where(square < 0.25, call("fma", _series(square, _TANH) * square, x, x), 1 - 2 / (quick_exp(abs(x) * 2) + 1))
    return call("copysign", size, x)


def _erf(x: Expr) -> Expr:
    far = 1 - decay(_series(where(abs(x) > 4, 4, abs(x)) - 1, [term / _LOG_2 for term in _ERF_FAR]))
    return where(x * x < 1, call("fma", _series(x * x, _ERF_NEAR), x, x), call("copysign", far, x))


def _wave(name: str, x: Expr) -> Expr:
    k, angle, magic = current().tracer, cast(x, "float64"), 1.5 * 2**52
    shifted = call("fma", angle, 2 / math.pi, magic)
    for part in _QUARTER_TURN_PARTS:
        angle = call("fma", shifted - magic, -part, angle)
    quarter = bitcast(shifted, "int64") + int(name == "cos")
    even, odd = (_series(angle * angle, [(-1) ** n / math.factorial(2 * n + p) for n in range(6)]) for p in (0, 1))
    size = where(quarter & 1 == 0, odd * angle, even)
    result = k.var(cast(where(quarter & 2 == 0, size, -size), "float32"))
    is_far = abs(x) > 1e6  # such an angle needs more digits of pi
    with k.when(compute("any", "bool", 0, is_far) if x.lanes else is_far):
        result.set(where(is_far, call(name, x), result))
    return result.get()  # type: ignore[no-any-return]


#: The others are left to the C library, a lane at a time.
FUNCTIONS: dict[tuple[str, str], Callable[..., Expr]] = {
    **{("exp", dtype): _exp for dtype in _FORMATS},
    **{("log", dtype): _log for dtype in _FORMATS},
    ("log2", "float32"): lambda x: _log(x, base_two=True),
    ("expm1", "float32"): _expm1,
    ("pow", "float32"): _power,
    ("tanh", "float32"): _tanh,
    ("erf", "float32"): _erf,
    ("sin", "float32"): lambda x: _wave("sin", x),
    ("cos", "float32"): lambda x: _wave("cos", x),
}
