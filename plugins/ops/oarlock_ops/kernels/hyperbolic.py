"""The inverse hyperbolic functions."""

from __future__ import annotations

import math

import ml_dtypes
import numpy as np

from oarlock import FLOATS, Array, Value
from oarlock_ops.kernels.elementwise import elementwise, less, maximum, minimum, sqrt, where
from oarlock_ops.kernels.functions import abs_, log, log1p


def _is_large(x: Value) -> Value:
    """Whether 1 is lost beside the square of `x`, which may then overflow. Both functions are log(2x) there."""
    return less(1 / math.sqrt(float(ml_dtypes.finfo(x.dtype).eps)), x)


@elementwise(FLOATS)
def asinh(x: Array) -> Array:
    return np.arcsinh(x)


@asinh.gradient
def _(grad: Value, out: Value, x: Value) -> Value:
    larger, smaller = maximum(abs_(x), 1), minimum(abs_(x), 1)
    ratio = smaller / larger
    return grad / (larger * sqrt(ratio * ratio + 1))


@asinh.decomposition
def _(x: Value) -> Value:
    size = abs_(x)
    moderate = log1p(size + size * size / (sqrt(size * size + 1) + 1))
    positive = where(log(size) + math.log(2), moderate, _is_large(size))
    return where(positive, where(-positive, x, less(x, 0)), less(0, x))  # a zero keeps its sign


@elementwise(FLOATS)
def acosh(x: Array) -> Array:
    return np.arccosh(x)


acosh.gradient(lambda grad, out, x: grad / (sqrt(x - 1) * sqrt(x + 1)))


@acosh.decomposition
def _(x: Value) -> Value:
    return where(log(x) + math.log(2), log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)), _is_large(x))


@elementwise(FLOATS)
def atanh(x: Array) -> Array:
    return np.arctanh(x)


atanh.gradient(lambda grad, out, x: grad / ((1 - x) * (1 + x)))
atanh.decomposition(lambda x: (log1p(x) - log1p(x * -1)) * 0.5)

for _spec in (asinh, acosh, atanh):
    _spec.sample(np.array([-np.inf, -6e4, -1, -1e-4, 1e-4, 0.999, 1, 1.001, 40, 6e4, np.inf], "float32"))
