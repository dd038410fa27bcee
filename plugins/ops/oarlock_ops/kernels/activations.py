"""Activation functions. Each keeps a NaN."""

from __future__ import annotations

import math

import numpy as np

from oarlock import COMPLEX, FLOATS, Array, Value
from oarlock_ops.kernels.elementwise import REALS, as_dtype, elementwise, exp, less, maximum, minimum, where
from oarlock_ops.kernels.functions import erf, expm1, log1p, real_part

# NumPy would convert a number on every call, which on a small tensor takes as long as the work.
_ZEROS = {np.dtype(name): np.zeros((), name) for name in FLOATS}


@elementwise(REALS, low=1, high=3)
def clip(x: Array, *, low: float, high: float) -> Array:
    """min(max(x, low), high)."""
    return np.minimum(np.maximum(x, x.dtype.type(low)), x.dtype.type(high))


@clip.decomposition
def _(x: Value, *, low: float, high: float) -> Value:
    return minimum(maximum(x, low), high)


def clip_gradient(x: Value, grad: Value, low: float, high: float) -> Value:
    """Nothing passes at a bound, so the result serves as well as `x`."""
    return where(where(grad, 0, less(x, high)), 0, less(low, x))


clip.gradient(lambda grad, out, x, low, high: clip_gradient(x, grad, low, high))


@elementwise(FLOATS)
def relu(x: Array) -> Array:
    """max(x, 0)."""
    return np.maximum(x, _ZEROS[x.dtype])


def relu_gradient(out: Value, grad: Value) -> Value:
    return where(grad, 0, less(0, out))


relu.gradient(lambda grad, out, x: relu_gradient(out, grad))


@relu.decomposition
def _(x: Value) -> Value:
    return maximum(x, 0)


@elementwise(FLOATS | COMPLEX)
def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x))."""
    return np.reciprocal(np.exp(-x) + x.dtype.type(1))


@sigmoid.decomposition
def _(x: Value) -> Value:
    return 1 / (exp(-x) + 1)


def sigmoid_gradient(out: Value, grad: Value) -> Value:
    return grad * out * (1 - out)


sigmoid.gradient(lambda grad, out, x: sigmoid_gradient(out, grad))


@elementwise(FLOATS)
def swish(x: Array) -> Array:
    """x * sigmoid(x)."""
    return np.divide(x, np.exp(-x) + x.dtype.type(1))


@swish.decomposition
def _(x: Value) -> Value:
    return x * sigmoid(x)


@elementwise(FLOATS, slope=0.3, offset=0.4)
def hard_sigmoid(x: Array, *, slope: float, offset: float) -> Array:
    """slope * x + offset, clipped to [0, 1]."""
    number = x.dtype.type
    return np.clip(x * number(slope) + number(offset), number(0), number(1))


@hard_sigmoid.decomposition
def _(x: Value, *, slope: float, offset: float) -> Value:
    return clip(x * slope + offset, low=0, high=1)


def hard_sigmoid_gradient(out: Value, grad: Value, *, slope: float) -> Value:
    return clip_gradient(out, grad * slope, 0, 1)


hard_sigmoid.gradient(lambda grad, out, x, slope, offset: hard_sigmoid_gradient(out, grad, slope=slope))


@elementwise(FLOATS)
def hard_swish(x: Array) -> Array:
    """x * clip(x + 3, 0, 6) / 6."""
    number = x.dtype.type
    return np.multiply(x, np.clip(x + number(3), number(0), number(6)) / number(6))


@hard_swish.decomposition
def _(x: Value) -> Value:
    return x * hard_sigmoid(x, slope=1 / 6, offset=0.5)


hard_swish.gradient(lambda grad, out, x: grad * where(where(x / 3 + 0.5, 0, less(-3, x)), 1, less(x, 3)))


@elementwise(FLOATS)
def prelu(x: Array, alpha: Array) -> Array:
    """x if it is positive, else alpha * x."""
    return np.where(x > 0, x, x * alpha)


@prelu.decomposition
def _(x: Value, alpha: Value) -> Value:
    return maximum(x, 0) + minimum(x, 0) * alpha


prelu.gradient(lambda grad, out, x, alpha: (where(grad, grad * alpha, less(0, x)), grad * minimum(x, 0)))


@elementwise(FLOATS, alpha=0.1)
def leaky_relu(x: Array, *, alpha: float) -> Array:
    """x if it is positive, else alpha * x."""
    return np.where(x > 0, x, x * x.dtype.type(alpha))


@leaky_relu.decomposition
def _(x: Value, *, alpha: float) -> Value:
    return maximum(x, x * alpha) if 0 < alpha < 1 else prelu(x, alpha)


# As in Paddle, the slope at 0 is 1 here, but alpha for `prelu`.
leaky_relu.gradient(lambda grad, out, x, alpha: where(grad * alpha, grad, less(x, 0)))


@elementwise(FLOATS, alpha=0.7)
def elu(x: Array, *, alpha: float) -> Array:
    """x if it is positive, else alpha * (exp(x) - 1)."""
    return np.where(x > 0, x, np.expm1(x) * x.dtype.type(alpha))


@elu.decomposition
def _(x: Value, *, alpha: float) -> Value:
    return maximum(x, 0) + expm1(minimum(x, 0)) * alpha


def elu_gradient(x: Value, out: Value, grad: Value, alpha: float) -> Value:
    """Only the sign of `x` is read."""
    return where(grad, grad * (out + alpha), less(0, x))


elu.gradient(lambda grad, out, x, alpha: elu_gradient(x, out, grad, alpha))


@elementwise(FLOATS)
def gelu(x: Array) -> Array:
    """x * (1 + erf(x / sqrt(2))) / 2."""
    number = x.dtype.type
    assert erf.reference_kernel is not None
    return (erf.reference_kernel(x * number(math.sqrt(0.5))) + number(1)) * number(0.5) * x


@gelu.decomposition
def _(x: Value) -> Value:
    return (erf(x * math.sqrt(0.5)) * 0.5 + 0.5) * x


@gelu.gradient
def _(grad: Value, out: Value, x: Value) -> Value:
    density = exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return grad * (erf(x * math.sqrt(0.5)) * 0.5 + 0.5 + x * density)


# (1 + tanh(u)) / 2 is sigmoid(2 * u), and these are the coefficients of 2 * u.
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


@elementwise(FLOATS)
def gelu_tanh(x: Array) -> Array:
    """x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3))) / 2."""
    number = x.dtype.type
    return x / (np.exp((x * x * number(-_GELU_CUBIC) - number(_GELU_LINEAR)) * x) + number(1))


@gelu_tanh.decomposition
def _(x: Value) -> Value:
    return x * sigmoid((x * x * _GELU_CUBIC + _GELU_LINEAR) * x)


def softplus(x: Value, threshold: float, beta: float = 1) -> Value:
    """Return log(1 + exp(beta * x)) / beta, or `x` where beta * x is above the threshold."""
    scaled = x if beta == 1 else x * beta
    is_large = less(threshold, real_part(scaled))
    curve = log1p(exp(where(0, scaled, is_large)))  # an overflow, though unused, would make the gradient NaN
    return where(x, curve if beta == 1 else curve / beta, is_large)


@elementwise(FLOATS, threshold=2.0)
def mish(x: Array, *, threshold: float) -> Array:
    """x * tanh(log(1 + exp(x))), or x * tanh(x) above the threshold."""
    return x * np.tanh(np.where(x > threshold, x, np.log1p(np.exp(x))))


@mish.decomposition
def _(x: Value, *, threshold: float) -> Value:
    """tanh(y) is n / (n + 2) for n = exp(2 * y) - 1. Past 20 it rounds to 1."""
    wide = as_dtype(x, "float32" if x.dtype == "float16" else x.dtype)
    power = exp(bounded := minimum(wide, 20))
    n = where(power * power - 1 if threshold >= 1 else expm1(bounded * 2), power * (power + 2), less(threshold, wide))
    return as_dtype(n / (n + 2) * wide, x.dtype)
