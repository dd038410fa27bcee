"""Normalisation. The kernels work along the last axis."""

from __future__ import annotations

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, likely, require
from oarlock_ops.kernels.elementwise import as_dtype, exp, maximum, sqrt
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.movement import along, reshaped
from oarlock_ops.kernels.reductions import reduce_max, reduce_mean, reduce_sum
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import Shape, require_same_dtype, require_shape


def moments(x: Value, axes: Shape) -> tuple[Value, Value]:
    """Return the mean and the biased variance."""
    mean = reduce_mean(x, axes=axes)
    centred = x - mean
    return mean, reduce_mean(centred * centred, axes=axes)


def log_softmax(x: Value, axis: int) -> Value:
    """The logarithm of the softmax. As in Paddle, no element counts as more than 64 below the largest."""
    shifted = maximum(x - reduce_max(x, axes=(axis,)), -64)
    return shifted - log(reduce_sum(exp(shifted), axes=(axis,)))


@kernel_spec(FLOATS)
def softmax(x: Value) -> TensorType:
    """exp(x) over its sum along the last axis."""
    require(x.ndim > 0, "expected a tensor with an axis")
    return x.type


@softmax.reference
def _(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
    return np.divide(powers, powers.sum(-1, np.float64, keepdims=True)).astype(x.dtype)


@softmax.decomposition
def _(x: Value) -> Value:
    if not likely(x.shape[-1] > 0):
        return x
    last = (x.ndim - 1,)
    powers = exp(x - reduce_max(x, axes=last))
    return powers / reduce_sum(powers, axes=last)


def softmax_gradient(out: Value, grad: Value, axis: int) -> Value:
    return (grad - reduce_sum(grad * out, axes=(axis,))) * out


softmax.gradient(lambda grad, out, x: softmax_gradient(out, grad, x.ndim - 1))


softmax.sample((2, 3, 75))
softmax.sample((5, 2))
softmax.sample(np.array([[1000, 990, -np.inf], [-200, -201, -500]], "float32"))


@kernel_spec(FLOATS)
def layer_norm(x: Value, scale: Value, bias: Value, *, epsilon: float) -> TensorType:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, along the last axis."""
    require(x.ndim > 0, "expected a tensor with an axis")
    require_same_dtype(x, scale, bias)
    require_shape(scale, "the scale", x.shape[-1:])
    require_shape(bias, "the bias", x.shape[-1:])
    return x.type


@layer_norm.reference
def _(x: Array, scale: Array, bias: Array, *, epsilon: float) -> Array:
    count = x.shape[-1]
    centred = x - x.sum(-1, np.float64, keepdims=True) / count
    deviation = np.sqrt(np.square(centred).sum(-1, keepdims=True) / count + epsilon)
    return np.asarray(centred / deviation * scale + bias, x.dtype)


@layer_norm.decomposition
def _decompose_layer_norm(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    if x.dtype == "float16":  # the square of anything above 256 would overflow
        x, scale, bias = (as_dtype(value, "float32") for value in (x, scale, bias))
        return as_dtype(_decompose_layer_norm(x, scale, bias, epsilon=epsilon), "float16")
    mean, variance = moments(x, (x.ndim - 1,))
    return (x - mean) / sqrt(variance + epsilon) * scale + bias


@layer_norm.gradient
def _(grad: Value, out: Value, x: Value, scale: Value, bias: Value, *, epsilon: float) -> tuple[Value, ...]:
    last = (x.ndim - 1,)
    grad, x, scale = (as_dtype(value, "float32") if out.dtype == "float16" else value for value in (grad, x, scale))
    centred = x - reduce_mean(x, axes=last)
    inverse = 1 / sqrt(reduce_mean(centred * centred, axes=last) + epsilon)
    normal, scaled = centred * inverse, grad * scale
    by_x = (scaled - reduce_mean(scaled, axes=last) - normal * reduce_mean(scaled * normal, axes=last)) * inverse
    row = along(scale, x.ndim - 1, x.ndim).shape
    by_scale, by_bias = (reshaped(summed_to(part, row), scale.shape) for part in (grad * normal, grad))
    return tuple(as_dtype(part, out.dtype) for part in (by_x, by_scale, by_bias))


layer_norm.sample((2, 3, 43), (43,), (43,), epsilon=1e-5)
layer_norm.sample((4, 3), (3,), (3,), epsilon=0.1)
