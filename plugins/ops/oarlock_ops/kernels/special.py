"""Bessel functions and the inverse error function."""

from __future__ import annotations

import math

import ml_dtypes
import numpy as np

from oarlock import FLOATS, Array, Value
from oarlock_ops.kernels.elementwise import elementwise, exp, less, where
from oarlock_ops.kernels.functions import abs_, abs_gradient
from oarlock_ops.kernels.gamma import mapped

# Up to here the power series is short, and from here the asymptotic one is exact in float64.
_FAR, _NEAR_TERMS, _FAR_TERMS = 20, 40, 30


def _scaled_bessel(order: int, x: Array) -> Array:
    size = np.abs(x.astype(np.float64))
    near, far = np.ones_like(size), np.ones_like(size)
    for k in range(_NEAR_TERMS, 0, -1):
        near = 1 + near * size * size / (4 * k * (k + order))
    for k in range(_FAR_TERMS, 0, -1):
        far = 1 + far * ((2 * k - 1) ** 2 - 4 * order) / (8 * k) / size
    near = near * (size / 2) ** order * np.exp(-size)
    return np.where(size < _FAR, near, far / np.sqrt(size) / math.sqrt(2 * math.pi)).astype(x.dtype)


@elementwise(FLOATS)
def i0e(x: Array) -> Array:
    """exp(-|x|) times the modified Bessel function of the first kind and order 0."""
    return _scaled_bessel(0, x)


@elementwise(FLOATS)
def i1e(x: Array) -> Array:
    """exp(-|x|) times the modified Bessel function of the first kind and order 1."""
    return np.copysign(_scaled_bessel(1, x), x)


def scaled_i1_slope(x: Value) -> Value:
    """Return exp(-|x|) times the slope of the function of order 1."""
    return where(0.5, i0e(x) - i1e(x) / x, less(abs_(x), float(ml_dtypes.finfo(x.dtype).eps)))


i0e.gradient(lambda grad, out, x: grad * i1e(x) - abs_gradient(x, grad * out))
i1e.gradient(lambda grad, out, x: grad * scaled_i1_slope(x) - abs_gradient(x, grad * out))


@elementwise(FLOATS)
def erfinv(x: Array) -> Array:
    """The inverse of the error function."""
    from statistics import NormalDist  # it takes milliseconds to import

    size = np.abs(x.astype(np.float64))
    root = mapped(NormalDist().inv_cdf, np.where(size < 1, (1 - size) / 2, 0.5)) / -math.sqrt(2)
    # Subtracting from 1 lost the digits of a small number. A step of Newton's method brings them back.
    refined = root - (mapped(math.erf, root) - size) * np.exp(root * root) * (math.sqrt(math.pi) / 2)
    return np.copysign(np.select([size < 0.5, size < 1, size == 1], [refined, root, np.inf], np.nan), x).astype(x.dtype)


def erfinv_gradient(out: Value, grad: Value) -> Value:
    return grad * exp(out * out) * (math.sqrt(math.pi) / 2)


erfinv.gradient(lambda grad, out, x: erfinv_gradient(out, grad))
