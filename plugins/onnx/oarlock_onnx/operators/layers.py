"""Softmax and normalisation."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oarlock import Value, likely, require
from oarlock_onnx.operators.common import wide
from oarlock_onnx.schemas import defines
from oarlock_onnx.tensors import dtype_of
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement, normalization
from oarlock_ops.shapes import axis_of, replaced, require_shape

_POSITIVE = np.array([0.5, 1, 2], "float32")


def _log_softmax(x: Value) -> Value:
    shifted = x - xp.max(x, -1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), -1, keepdims=True))


def _hardmax(x: Value) -> Value:
    return xp.astype(xp.argmax(x, -1, keepdims=True) == xp.arange(x.shape[-1]), x.dtype)


def _along_an_axis(function: Callable[[Value], Value]) -> Callable[..., Value]:
    def apply(x: Value, *, axis: int, op_version: int) -> Value:
        axis = axis_of(axis, x.ndim)
        if not likely(math.prod(x.shape[axis:]) > 0):
            return x
        if op_version >= 13 or axis == x.ndim - 1:
            return xp.moveaxis(function(xp.moveaxis(x, axis, -1)), -1, axis)
        return xp.reshape(function(movement.reshaped(x, (*x.shape[:axis], math.prod(x.shape[axis:])))), x.shape)

    return apply


softmax = defines("Softmax")(_along_an_axis(normalization.softmax))
defines("LogSoftmax")(_along_an_axis(_log_softmax))
defines("Hardmax")(_along_an_axis(_hardmax))


@defines("BatchNormalization", (2, 3, 4), (3,), (3,), (3,), _POSITIVE, num_results=1)
def _(
    x: Value,
    *parts: Value,
    epsilon: float,
    momentum: float,
    num_results: int,
    op_version: int,
    spatial: int = 1,
    training_mode: int = 0,
) -> Any:
    require(op_version >= 14 or num_results == 1, "before opset 14, training is not supported")
    require(x.ndim >= 2, f"expected a batch and channels, found {x}")
    for part in parts:
        require_shape(part, "each statistic", x.shape[1:2] if spatial else x.shape[1:])
    scale, bias, mean, variance = (movement.along(part.astype(wide(x).dtype), 1, x.ndim) for part in parts)
    running: list[Value] = []
    if training_mode:
        batch = normalization.moments(wide(x), (0, *range(2, x.ndim)))
        pairs = zip((mean, variance), batch, parts[2:], strict=True)
        running = [
            (old * momentum + new * (1 - momentum)).reshape(like.shape).astype(like.dtype) for old, new, like in pairs
        ]
        mean, variance = batch
    factor = scale / xp.sqrt(variance + epsilon)
    return (wide(x) * factor + (bias - mean * factor)).astype(x.dtype), *running


def _normalised(x: Value, axis: int, epsilon: float) -> Value:
    """Normalise over the axes from one on."""
    rows = movement.reshaped(x, (*x.shape[:axis], math.prod(x.shape[axis:])))
    ones, zeros = (movement.full(rows.shape[-1:], value, x.dtype) for value in (1, 0))
    return movement.reshaped(normalization.layer_norm(rows, ones, zeros, epsilon=epsilon), x.shape)


@defines("InstanceNormalization", (2, 3, 4), (3,), (3,))
def _(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    require(x.ndim >= 2, f"expected a batch and channels, found {x}")
    return _normalised(x, 2, epsilon) * movement.along(scale, 1, x.ndim) + movement.along(bias, 1, x.ndim)


@defines("LayerNormalization", (2, 3), (3,), (3,), num_results=1)
def _(
    x: Value, scale: Value, bias: Value | None, *, axis: int, epsilon: float, stash_type: int, num_results: int
) -> Any:
    axis, bias = axis_of(axis, x.ndim), xp.zeros_like(scale) if bias is None else bias
    if axis == x.ndim - 1 and scale.ndim == bias.ndim == 1:
        result = normalization.layer_norm(
            x,
            *(xp.broadcast_to(each, x.shape[-1:]) if each.size == 1 else each for each in (scale, bias)),
            epsilon=epsilon,
        )
    else:
        result = _normalised(x, axis, epsilon) * scale + bias
    if num_results == 1:
        return result
    mean, variance = normalization.moments(x.astype(dtype_of(stash_type)), tuple(range(axis, x.ndim)))
    return result, mean, 1 / xp.sqrt(variance + epsilon)


@defines("RMSNormalization", (2, 3), (3,))
def rms_normalised(x: Value, scale: Value, *, axis: int, epsilon: float, stash_type: int) -> Any:
    precise = x.astype("float64") if dtype_of(stash_type) == "float64" else wide(x)
    squares = xp.mean(precise * precise, range(axis_of(axis, x.ndim), x.ndim), keepdims=True)
    return (precise / xp.sqrt(squares + epsilon)).astype(scale.dtype) * scale


@defines("LpNormalization")
def _(x: Value, *, axis: int, p: int) -> Value:
    require(p in (1, 2), f"p must be 1 or 2, found {p}")
    norm = xp.sum(abs(wide(x)) ** p, axis, keepdims=True) ** (1 / p)
    return xp.astype(xp.where(norm == 0, 0, wide(x) / norm), x.dtype)


@defines("LRN", (2, 5, 3, 3), size=3)
def _(x: Value, *, alpha: float, beta: float, bias: float, size: int) -> Value:
    require(x.ndim >= 2 and 0 < size <= 1024, f"cannot normalise {x} over {size} channels")
    before, after = (replaced((0,) * x.ndim, 1, amount) for amount in ((size - 1) // 2, size // 2))
    squares = movement.pad(wide(x) ** 2, before=before, after=after)
    first, *rest = (movement.narrowed(squares, 1, start, x.shape[1]) for start in range(size))
    return xp.astype(x / (sum(rest, first) * (alpha / size) + bias) ** beta, x.dtype)
