"""Quantized tensors, and the products and convolutions of integers."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import oarlock
from oarlock import Value, require
from oarlock_onnx.operators.common import wide
from oarlock_onnx.operators.windows import convolve
from oarlock_onnx.schemas import defines
from oarlock_onnx.tensors import dtype_of
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import axis_of

_BYTES, _SCALE, _ZERO = np.arange(9, dtype="uint8").reshape(3, 3), np.array(0.1, "float32"), np.array(3, "uint8")
# float32 holds any sum of this many products of two bytes.
_EXACT_TERMS = 256


def _placed(parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """Return a scale or a zero point, of the whole tensor, an axis or blocks, so that it broadcasts."""
    if block_size:
        axis = axis_of(axis, x.ndim)
        return movement.narrowed(xp.repeat(parameter, block_size, axis=axis), axis, 0, x.shape[axis])
    require(parameter.ndim < 2, f"without block_size, expected a number or a vector, found {parameter}")
    return (
        xp.reshape(parameter, ()) if parameter.size == 1 else movement.along(parameter, axis_of(axis, x.ndim), x.ndim)
    )


def _saturated(steps: Value, zero: Value | None, dtype: str) -> Value:
    rounded = xp.round(wide(steps)) if zero is None else xp.round(wide(steps)) + zero.astype(wide(steps).dtype)
    return xp.astype(xp.clip(rounded, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


@defines("QuantizeLinear", (2, 3), _SCALE, _ZERO)
def _(
    x: Value,
    scale: Value,
    zero: Any,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = dtype_of(output_dtype) if output_dtype else "uint8" if zero is None else zero.dtype
    divisor = _placed(scale, x, axis, block_size).astype(dtype_of(precision) if precision else scale.dtype)
    return _saturated(
        x.astype(divisor.dtype) / divisor, None if zero is None else _placed(zero, x, axis, block_size), dtype
    )


def _centred(x: Value, zero: Value | None) -> Any:
    return x.astype("int32") if zero is None else x.astype("int32") - zero.astype("int32")


@defines("DequantizeLinear", _BYTES, _SCALE, _ZERO)
def _(x: Value, scale: Value, zero: Any, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0) -> Value:
    steps = _centred(x, None if zero is None else _placed(zero, x, axis, block_size)).astype("float32")
    return xp.astype(
        steps * _placed(scale, x, axis, block_size), dtype_of(output_dtype) if output_dtype else scale.dtype
    )


@defines("DynamicQuantizeLinear")
def dynamically_quantized(x: Value) -> tuple[Value, ...]:
    low, high = xp.minimum(xp.min(x), 0), xp.maximum(xp.max(x), 0)
    scale = xp.where(high == low, 1, (high - low) / 255)
    zero = _saturated(-low / scale, None, "uint8")
    return _saturated(x / scale, zero, "uint8"), scale, zero


def _by_row(parameter: Value | None) -> Any:
    return parameter[:, None] if parameter is not None and parameter.ndim == 1 and parameter.size != 1 else parameter


@defines("MatMulInteger", _BYTES, _BYTES, _ZERO, _ZERO)
def integer_product(a: Value, b: Value, a_zero: Value | None, b_zero: Value | None) -> Any:
    """In float32, for which devices have tuned kernels, and in parts so short that every sum is exact."""
    left, right = _centred(a, _by_row(a_zero)), _centred(b, b_zero)
    if b.ndim < 2 or not oarlock.is_static(depth := b.shape[-2]) or not 0 < depth <= 256 * _EXACT_TERMS:
        return left @ right
    require(a.ndim > 0 and a.shape[-1] == depth, f"cannot multiply {a} by {b}")
    parts = [slice(start, start + _EXACT_TERMS) for start in range(0, depth, _EXACT_TERMS)]
    products = (left[..., part].astype("float32") @ right[..., part, :].astype("float32") for part in parts)
    return functools.reduce(xp.add, (product.astype("int32") for product in products))


@defines("QLinearMatMul", *(_BYTES, _SCALE, _ZERO) * 2, _SCALE, _ZERO)
def _(
    a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value, scale: Value, zero: Value
) -> Value:
    factor = _by_row(wide(a_scale)) * wide(b_scale) / wide(scale)
    return _saturated(integer_product(a, b, a_zero, b_zero).astype(factor.dtype) * factor, zero, zero.dtype)


@defines("ConvInteger", _BYTES[None, None], _BYTES[None, None], _ZERO, _ZERO)
def _convolved(x: Value, weight: Value, x_zero: Any, weight_zero: Any, **attrs: Any) -> Value:
    """In floats, wide enough that every sum is exact."""
    dtype = "float32" if weight.size // weight.shape[0] <= _EXACT_TERMS else "float64"
    weight = _centred(weight, None if weight_zero is None else _placed(weight_zero, weight, 0))
    return xp.astype(convolve(_centred(x, x_zero).astype(dtype), weight.astype(dtype), None, **attrs), "int32")


@defines("QLinearConv", *(_BYTES[None, None], _SCALE, _ZERO) * 2, _SCALE, _ZERO)
def _(x: Value, x_scale: Value, x_zero: Value, weight: Value, *rest: Any, **attrs: Any) -> Value:
    weight_scale, weight_zero, scale, zero, bias = rest
    sums = _convolved(x, weight, x_zero, weight_zero, **attrs)
    sums = sums if bias is None else sums + movement.along(bias, 1, x.ndim)
    return _saturated(sums.astype("float32") * (x_scale * _placed(weight_scale, sums, 1) / scale), zero, zero.dtype)
