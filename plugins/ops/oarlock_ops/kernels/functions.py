"""Mathematical functions."""

from __future__ import annotations

import functools
import math

import numpy as np

from oarlock import COMPLEX, FLOATS, Array, Value
from oarlock_ops.kernels.elementwise import REALS, as_dtype, check_divisor, divide, elementwise, exp, less, sqrt, where
from oarlock_ops.kernels.logic import equal


@elementwise(REALS)
def abs_(x: Array) -> Array:
    return np.abs(x)


def abs_gradient(x: Value, grad: Value) -> Value:
    return where(grad, where(-grad, 0, less(x, 0)), less(0, x))


abs_.gradient(lambda grad, out, x: abs_gradient(x, grad))


@elementwise(FLOATS)
def floor(x: Array) -> Array:
    return np.floor(x)


def _flat(grad: Value, out: Value, *inputs: Value) -> None:
    """The gradient of a function that only moves in steps."""


floor.gradient(_flat)


@elementwise(FLOATS | COMPLEX)
def log(x: Array) -> Array:
    return np.log(x)


log.gradient(lambda grad, out, x: grad / x)


@elementwise(FLOATS | COMPLEX)
def tanh(x: Array) -> Array:
    return np.tanh(x)


def tanh_gradient(out: Value, grad: Value) -> Value:
    return grad * (1 - out * out)


tanh.gradient(lambda grad, out, x: tanh_gradient(out, grad))


@elementwise(FLOATS | COMPLEX)
def power(x: Array, y: Array) -> Array:
    if (y == 0.5).any():  # NumPy 2 may take a square root instead, which differs from C's `pow` at -inf
        x = np.where((x == -np.inf) & (y == 0.5), -x, x)
    return np.power(x, y)


@power.gradient
def _(grad: Value, out: Value, x: Value, y: Value) -> tuple[Value, Value]:
    # x ** 0 and 0 ** y are flat, where the plain formulas give 0 * inf.
    return grad * y * power(x, where(0, y - 1, equal(y, 0))), grad * out * log(where(1, x, equal(x, 0)))


@elementwise(COMPLEX, result="float64")
def modulus(x: Array) -> Array:
    """The absolute value of a complex number."""
    return np.hypot(x.real, x.imag, dtype=np.float64)


def real_part(x: Value) -> Value:
    return as_dtype(x, np.finfo(x.dtype).dtype.name) if x.dtype in COMPLEX else x


def magnitude(x: Value) -> Value:
    """Return |x|, which is real even if `x` is complex."""
    return as_dtype(modulus(x), np.finfo(x.dtype).dtype.name) if x.dtype in COMPLEX else abs_(x)


@elementwise(FLOATS)
def round_half_even(x: Array) -> Array:
    """The nearest whole number; of two, the even one."""
    return np.rint(x)


@round_half_even.decomposition
def _(x: Value) -> Value:
    is_tie = equal(abs_(x) - floor(abs_(x)), 0.5)
    return where(round_half_away(x * 0.5) * 2, round_half_away(x), is_tie)


@elementwise(FLOATS)
def round_half_away(x: Array) -> Array:
    """The nearest whole number; of two, the one further from 0."""
    almost_half = np.nextafter(x.dtype.type(0.5), x.dtype.type(0))  # 0.5 would carry the number just below it to 1
    return np.trunc(x + np.copysign(almost_half, x))


@round_half_away.decomposition
def _(x: Value) -> Value:
    size = abs_(x)
    whole = floor(size)
    rounded = where(whole, whole + 1, less(size - whole, 0.5))
    return where(-rounded, rounded, less(x, 0))


for _spec in (round_half_even, round_half_away):
    _spec.gradient(_flat)
    _spec.sample(np.array([-2.5, -1.5, -0.5, 0.49, 0.5, 1.5, 2.5, 1025, np.inf]))


@elementwise(REALS)
def remainder(x: Array, y: Array) -> Array:
    """x - floor(x / y) * y, without rounding; it has the sign of `y`. Dividing an integer by zero is an error."""
    if x.dtype.kind != "f":
        check_divisor(y)
    return np.remainder(x, y)


@elementwise(REALS)
def floor_divide(x: Array, y: Array) -> Array:
    """floor(x / y), of the exact quotient. Dividing an integer by zero is an error."""
    if x.dtype.kind != "f":
        check_divisor(y)
    return np.floor_divide(x, y)


floor_divide.gradient(_flat)
remainder.gradient(lambda grad, out, x, y: (grad, -grad * floor_divide(x, y)))


@floor_divide.decomposition
def _(x: Value, y: Value) -> Value:
    quotient, rest = divide(x, y), remainder(x, y)
    if x.dtype not in FLOATS:
        return where(quotient, quotient - 1, equal(x - quotient * y, rest))
    whole = where(-1, round_half_away((x - rest) / y), equal(abs_(rest), np.inf))
    return where(quotient, whole, equal(y, 0))


@elementwise(FLOATS | COMPLEX)
def log2(x: Array) -> Array:
    """Exact for powers of 2, which no decomposition would be."""
    return np.log2(x)


log2.gradient(lambda grad, out, x: grad / (x * math.log(2)))


@elementwise(FLOATS | COMPLEX)
def log10(x: Array) -> Array:
    return np.log10(x)


log10.gradient(lambda grad, out, x: grad / (x * math.log(10)))


@elementwise(FLOATS | COMPLEX)
def log1p(x: Array) -> Array:
    """log(1 + x), accurate for small x."""
    return np.log1p(x)


log1p.gradient(lambda grad, out, x: grad / (x + 1))


@log1p.decomposition
def _(x: Value) -> Value:
    total = x + 1
    lost = (x - (total - 1)) / total
    return log(total) + where(lost, 0, less(magnitude(x), 0.5))


@elementwise(FLOATS)
def expm1(x: Array) -> Array:
    """exp(x) - 1, accurate for small x."""
    return np.expm1(x)


expm1.gradient(lambda grad, out, x: grad * exp(x))
expm1.decomposition(lambda x: exp(x) - 1)


@elementwise(FLOATS | COMPLEX)
def sin(x: Array) -> Array:
    return np.sin(x)


@elementwise(FLOATS | COMPLEX)
def cos(x: Array) -> Array:
    return np.cos(x)


sin.gradient(lambda grad, out, x: grad * cos(x))
cos.gradient(lambda grad, out, x: -grad * sin(x))


@elementwise(FLOATS | COMPLEX)
def tan(x: Array) -> Array:
    return np.tan(x)


tan.gradient(lambda grad, out, x: grad * (out * out + 1))


@tan.decomposition
def _(x: Value) -> Value:
    return sin(x) / cos(x)


@elementwise(FLOATS)
def atan2(y: Array, x: Array) -> Array:
    """The angle of the point (x, y)."""
    return np.arctan2(y, x)


@atan2.gradient
def _(grad: Value, out: Value, y: Value, x: Value) -> tuple[Value, Value]:
    share = grad / (x * x + y * y)
    return share * x, -share * y


@elementwise(FLOATS | COMPLEX)
def asin(x: Array) -> Array:
    return np.arcsin(x)


asin.gradient(lambda grad, out, x: grad / sqrt((1 - x) * (1 + x)))


@elementwise(FLOATS | COMPLEX)
def acos(x: Array) -> Array:
    return np.arccos(x)


acos.gradient(lambda grad, out, x: -grad / sqrt((1 - x) * (1 + x)))


@elementwise(FLOATS | COMPLEX)
def atan(x: Array) -> Array:
    return np.arctan(x)


atan.gradient(lambda grad, out, x: grad / (x * x + 1))


@elementwise(FLOATS | COMPLEX)
def cosh(x: Array) -> Array:
    return np.cosh(x)


@elementwise(FLOATS | COMPLEX)
def sinh(x: Array) -> Array:
    return np.sinh(x)


cosh.gradient(lambda grad, out, x: grad * sinh(x))
sinh.gradient(lambda grad, out, x: grad * cosh(x))


# NumPy has no erf, so it is a short Taylor series around the nearest point of a grid. Past the limit it rounds to 1.
_ERF_LIMIT, _ERF_STEPS = 6, 1024


@functools.cache
def _erf_series(dtype: np.dtype[np.floating]) -> list[Array]:
    """Return the coefficients at each point, highest power first, for distances counted in steps."""
    points = np.arange(-_ERF_LIMIT * _ERF_STEPS, _ERF_LIMIT * _ERF_STEPS + 1) / _ERF_STEPS
    derivatives = [np.array([*map(math.erf, points)]), 2 / math.sqrt(math.pi) * np.exp(-points * points)]
    for n in range(4 if dtype == np.float64 else 1):
        derivatives.append(-2 * (points * derivatives[-1] + n * derivatives[-2]))
    return [(term / float(math.factorial(n) * _ERF_STEPS**n)).astype(dtype) for n, term in enumerate(derivatives)][::-1]


@elementwise(FLOATS)
def erf(x: Array) -> Array:
    """The error function."""
    steps = np.clip(x.ravel(), -_ERF_LIMIT, _ERF_LIMIT).astype(np.promote_types(x.dtype, np.float32), copy=False)
    steps *= _ERF_STEPS
    nearest = np.rint(steps)
    steps -= nearest
    index = nearest.astype(np.intp) + _ERF_LIMIT * _ERF_STEPS
    highest, *lower = _erf_series(steps.dtype)
    result = highest.take(index, mode="clip")  # a NaN has any index
    for coefficients in lower:
        result *= steps
        result += coefficients.take(index, mode="clip")
    return result.astype(x.dtype, copy=False).reshape(x.shape)


erf.gradient(lambda grad, out, x: grad * exp(-x * x) * (2 / math.sqrt(math.pi)))
