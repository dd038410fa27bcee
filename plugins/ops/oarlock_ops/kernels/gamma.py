"""The gamma function's logarithm, its derivatives, and its incomplete form. NumPy has none of them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from oarlock import FLOATS, Array, Value
from oarlock_ops.kernels.elementwise import elementwise, exp, where
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.logic import equal

# B(2k) / (2k)!, for the Euler-Maclaurin formula. They suffice once `_SHIFT` terms of a sum are taken one by one.
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]
_WEIGHTS = [number / math.factorial(2 * k) for k, number in enumerate(_BERNOULLI, 1)]
_SHIFT = 12
# Past this shape the sums for the incomplete function take too long, and lose more digits than an estimate does.
_LARGE_SHAPE = 1e6


def mapped(function: Callable[[float], float], x: Array) -> Array:
    """Apply a function of Python's to each element, in float64."""
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _is_pole(x: Array) -> Array:
    return np.asarray((x <= 0) & (x == np.floor(x)))


def _log_gamma(x: Array) -> Array:
    is_infinite = _is_pole(x) | (x > 2.5e305)
    return np.where(is_infinite, np.inf, mapped(math.lgamma, np.where(is_infinite, 1, x)))


@elementwise(FLOATS)
def lgamma(x: Array) -> Array:
    """log |gamma(x)|."""
    return _log_gamma(x.astype(np.float64)).astype(x.dtype)


def _power_sum(power: int, start: Array) -> Array:
    """The sum of (start + k) ** -power over all k >= 0. For power 1, which diverges, it is -digamma(start)."""
    far = start + _SHIFT
    total = (-np.log(far) if power == 1 else far ** (1 - power) / (power - 1)) + far**-power / 2
    term = power * far ** (-power - 1)
    for k, weight in enumerate(_WEIGHTS):
        total = total + weight * term
        term = term * ((power + 2 * k + 1) * (power + 2 * k + 2)) / far / far
    return np.asarray(sum(((start + k) ** -power for k in reversed(range(_SHIFT))), total))


@elementwise(FLOATS, order=1)
def polygamma(x: Array, *, order: int) -> Array:
    """A derivative of the digamma function, which is the one of order 0 and the slope of `lgamma`."""
    wide, power = x.astype(np.float64), order + 1
    total = _power_sum(power, np.where(wide < 0, wide - np.floor(wide), wide))
    if (wide < 0).any():  # the terms left of 0 mirror a stretch of those right of it
        mirrored = _power_sum(power, np.ceil(wide) - wide) - _power_sum(power, 1 - wide)
        total = np.where(wide < 0, total + (-1) ** power * mirrored, total)
    total = np.where(_is_pole(wide), np.inf if order else np.where(wide == 0, 1 / wide, np.nan), total)
    return np.asarray((-1) ** power * np.prod(np.arange(1.0, power)) * total, x.dtype)


lgamma.gradient(lambda grad, out, x: grad * polygamma(x, order=0))
polygamma.gradient(lambda grad, out, x, order: grad * polygamma(x, order=order + 1))
polygamma.sample((7,), order=0)


def _lower_series(a: Array, x: Array) -> Array:
    term = total = 1 / a
    while (term > total * 1e-17).any():
        a = a + 1
        term = term * x / a
        total = total + term
    return total


def _upper_fraction(a: Array, x: Array) -> Array:
    """Legendre's continued fraction, from its far end. It needs most terms where `x` is close to `a`."""
    rest = np.zeros_like(x)
    for k in range(120 + 2 * int(math.sqrt(a.max(initial=0))), 0, -1):
        rest = k * (a - k) / (x - a + (2 * k + 1) + rest)
    return np.asarray(1 / (x - a + 1 + rest))


@elementwise(FLOATS)
def gammaincc(a: Array, x: Array) -> Array:
    """The upper incomplete gamma function, as a share of gamma(a). It is 1 unless both are positive."""
    dtype, (a, x) = x.dtype, np.broadcast_arrays(a.astype(np.float64), x.astype(np.float64))
    result = np.where((a <= 0) | (x <= 0), 1.0, np.nan)
    inside = (a > 0) & (x > 0) & np.isfinite(a) & np.isfinite(x)
    large = inside & (a > _LARGE_SHAPE)
    below, above = (inside & ~large & side for side in (x < a + 1, x >= a + 1))
    scale = np.asarray(np.exp(a * np.log(x) - x - _log_gamma(a)))
    result[below] = 1 - scale[below] * _lower_series(a[below], x[below])
    result[above] = scale[above] * _upper_fraction(a[above], x[above])
    variance = 1 / (9 * a[large])  # the cube root of a gamma variate is then as good as normal
    result[large] = mapped(math.erfc, (np.cbrt(x[large] / a[large]) - 1 + variance) / np.sqrt(2 * variance)) / 2
    return result.astype(dtype)


@gammaincc.gradient
def _(grad: Value, out: Value, a: Value, x: Value) -> tuple[None, Value]:
    """The slope along `a` has no closed form, and is not given."""
    return None, -grad * exp(where(0, (a - 1) * log(x), equal(a, 1)) - x - lgamma(a))
