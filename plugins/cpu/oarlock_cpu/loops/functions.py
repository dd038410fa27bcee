"""The functions of `oarlock_cpu.kernels.elementwise.FUNCTIONS`, each to a few ulp over all of float32's range."""

from __future__ import annotations

import math
from typing import Any

from oarlock_cpu.kernels import elementwise as forms
from oarlock_cpu.kernels.epilogue import Activation
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.tiles import (
    absolute,
    at_most,
    chosen,
    equal,
    exp,
    exponent,
    filled,
    fma,
    less,
    significand,
    with_sign,
)

_SMALLEST_NORMAL = 2.0**-126
_INFINITY, _NAN, _LOG_2, _ROOT_2 = math.inf, math.nan, math.log(2), math.sqrt(2)
# From here on every float is a whole number.
_WHOLE = 2.0**23


@helper
def _wide_exp(x: Any) -> Any:
    """Near either end of the range, where `exp` gives up early, the square of the root."""
    is_extreme = less(filled(x, 87.0), absolute(x))
    power = exp(chosen(x * 0.5, x, is_extreme))
    return chosen(power * power, power, is_extreme)


@helper
def _log(x: Any) -> Any:
    is_tiny = less(x, _SMALLEST_NORMAL)
    normal = chosen(x * _WHOLE, x, is_tiny)
    fraction = significand(normal)
    is_high = less(filled(x, _ROOT_2), fraction)
    fraction, twos = chosen(fraction * 0.5, fraction, is_high), fma(is_tiny, -23.0, exponent(normal) + is_high)
    ratio = (fraction - 1.0) / (fraction + 1.0)  # the logarithm is twice its inverse hyperbolic tangent
    square = ratio * ratio
    series = fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3) * square
    result = chosen(fma(twos, _LOG_2, fma(series, ratio, ratio + ratio)), x, less(x, _INFINITY))
    return chosen(filled(x, -_INFINITY), chosen(filled(x, _NAN), result, less(x, 0.0)), equal(x, 0.0))


@helper
def _erf(x: Any) -> Any:
    """Least-squares fits: of erf(x) / x - 1 up to 1, and of log(1 - erf(x)) from there to 4, where it rounds to 1."""
    square, rest = x * x, at_most(absolute(x), 4.0) - 1.0
    near = fma(fma(fma(square, 7.93342235e-5, -8.03482796e-4), square, 5.1912166e-3), square, -0.0268553987)
    near = fma(fma(fma(near, square, 0.112836257), square, -0.376126299), square, 0.128379167)
    far = fma(fma(fma(rest, 1.53279146e-4, -1.70858194e-3), rest, 9.74115712e-3), rest, -0.0414192483)
    far = fma(fma(fma(far, rest, -0.84313673), rest, -2.63896544), rest, -1.84960553)
    return chosen(fma(near, x, x), with_sign(1.0 - exp(far), x), less(square, 1.0))


@helper
def _exp_minus_one(x: Any) -> Any:
    series = fma(fma(fma(fma(x, 1 / 40320, 1 / 5040), x, 1 / 720), x, 1 / 120), x, 1 / 24)
    series = fma(fma(fma(series, x, 1 / 6), x, 0.5) * x, x, x)
    return chosen(series, exp(x) - 1.0, less(absolute(x), 0.5))


@helper
def evaluated(x: Any, function: Activation) -> Any:
    form = function.form
    if form == forms.ABS:
        return absolute(x)
    if form == forms.FLOOR:
        nearest = chosen(with_sign(absolute(x) + _WHOLE - _WHOLE, x), x, less(absolute(x), _WHOLE))
        return nearest - less(x, nearest)
    if form == forms.EXP:
        return _wide_exp(x)
    if form == forms.ERF:
        return _erf(x)
    if form == forms.ELU:
        return chosen(x, _exp_minus_one(x) * function.slope, less(filled(x, 0.0), x))
    if form == forms.MISH:  # tanh(y) is n / (n + 2) for n = exp(2y) - 1
        power = exp(at_most(x, 20.0))
        n = chosen(fma(power, power, -1.0), power * (power + 2.0), less(filled(x, function.high), x))
        return n / (n + 2.0) * x
    total = x if form == forms.LOG else x + 1.0
    result = _log(total)
    return result if form == forms.LOG else chosen((x - (total - 1.0)) / total + result, result, less(absolute(x), 0.5))
