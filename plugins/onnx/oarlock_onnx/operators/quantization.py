"""Quantized tensors, and the products and convolutions of integers."""

from __future__ import annotations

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
from oarlock_ops.kernels.quantization import (
    BYTES,
    MAX_TERMS,
    Grid,
    exact_convolution,
    exact_product,
    from_steps,
    integer_conv2d,
    integer_matmul,
    to_steps,
)
from oarlock_ops.shapes import axis_of

_BYTES, _SCALE, _ZERO = np.arange(9, dtype="uint8").reshape(3, 3), np.array(0.1, "float32"), np.array(3, "uint8")


def _placed(parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """Return a scale or a zero point, of the whole tensor, an axis or blocks, so that it broadcasts."""
    if block_size:
        axis = axis_of(axis, x.ndim)
        return movement.narrowed(xp.repeat(parameter, block_size, axis=axis), axis, 0, x.shape[axis])
    require(parameter.ndim < 2, f"without block_size, expected a number or a vector, found {parameter}")
    return (
        xp.reshape(parameter, ()) if parameter.size == 1 else movement.along(parameter, axis_of(axis, x.ndim), x.ndim)
    )


def _one_number(zero: Value | None) -> int | None:
    """Return a zero point that is the same everywhere and on every run."""
    if zero is None:
        return 0
    return int(zero.constant.max()) if zero.constant is not None and len(np.unique(zero.constant)) == 1 else None


def _saturated(steps: Value, zero: Value | None, dtype: str) -> Value:
    if (number := _one_number(zero)) is not None and wide(steps).dtype == "float32" and dtype in BYTES:
        return to_steps(wide(steps), grid=Grid(dtype, number, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)))
    rounded = xp.round(wide(steps)) if zero is None else xp.round(wide(steps)) + zero.astype(wide(steps).dtype)
    return xp.astype(xp.clip(rounded, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


@defines("QuantizeLinear", (2, 3), _SCALE, _ZERO)
def quantized(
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
    if (number := _one_number(zero)) is not None and x.dtype in BYTES:
        return from_steps(x, zero=number)
    return (x.astype("int32") if zero is None else x.astype("int32") - zero.astype("int32")).astype("float32")


def _for_tuned_kernel(
    weight: Value, weight_zero: Value | None, zero: Value | None, axis: int
) -> tuple[Value, ...] | None:
    """Return int8 weights and the input's zero point, if a product has the form that devices have kernels for."""
    if weight.constant is None or not (weight_zero is None or weight_zero.constant is not None) or not weight.size:
        return None
    centred = _centred(weight, None if weight_zero is None else _placed(weight_zero, weight, axis))
    if centred.constant.min() < -128 or centred.constant.max() > 127 or weight.size > MAX_TERMS * weight.shape[axis]:
        return None
    if zero is not None and zero.size != 1:
        return None
    return centred.astype("int8"), oarlock.constant(0, "int32") if zero is None else zero.astype("int32").reshape(())


@defines("DequantizeLinear", _BYTES, _SCALE, _ZERO)
def dequantized(
    x: Value, scale: Value, zero: Any, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Value:
    steps = _centred(x, None if zero is None else _placed(zero, x, axis, block_size))
    return xp.astype(
        steps * _placed(scale, x, axis, block_size), dtype_of(output_dtype) if output_dtype else scale.dtype
    )


@defines("DynamicQuantizeLinear")
def dynamically_quantized(x: Value) -> tuple[Value, ...]:
    seen = x if oarlock.likely(x.size > 0) else xp.zeros(1, dtype=x.dtype)
    low, high = xp.minimum(xp.min(seen), 0), xp.maximum(xp.max(seen), 0)
    scale = xp.where(high == low, 1, (high - low) / 255)
    zero = _saturated(-low / scale, None, "uint8")
    return _saturated(x / scale, zero, "uint8"), scale, zero


def _by_row(parameter: Value | None) -> Any:
    return parameter[:, None] if parameter is not None and parameter.ndim == 1 and parameter.size != 1 else parameter


@defines("MatMulInteger", _BYTES, _BYTES, _ZERO, _ZERO)
def integer_product(a: Value, b: Value, a_zero: Value | None, b_zero: Value | None) -> Any:
    require(a.dtype in BYTES and b.dtype in BYTES, f"expected bytes, found {a} and {b}")
    if a.ndim > 1 and b.ndim == 2 and (tuned := _for_tuned_kernel(b, b_zero, a_zero, 1)):
        return integer_matmul(a, *tuned, None, None, None)
    left, right = _centred(a, _by_row(a_zero)), _centred(b, b_zero)
    if a.ndim < 2 or b.ndim not in (2, a.ndim):
        return left.astype("int32") @ right.astype("int32")
    require(a.shape[-1] == b.shape[-2], f"cannot multiply {a} by {b}")
    return exact_product(left, right)


@defines("QLinearMatMul", *(_BYTES, _SCALE, _ZERO) * 2, _SCALE, _ZERO)
def _(
    a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value, scale: Value, zero: Value
) -> Value:
    factor = _by_row(wide(a_scale)) * wide(b_scale) / wide(scale)
    return _saturated(integer_product(a, b, a_zero, b_zero).astype(factor.dtype) * factor, zero, zero.dtype)


@defines("ConvInteger", _BYTES[None, None], _BYTES[None, None], _ZERO, _ZERO)
def _convolved(x: Value, weight: Value, x_zero: Any, weight_zero: Any, **attrs: Any) -> Value:
    require(x.dtype in BYTES and weight.dtype in BYTES, f"expected bytes, found {x} and {weight}")
    if x.ndim == weight.ndim == 4 and (tuned := _for_tuned_kernel(weight, weight_zero, x_zero, 0)):
        return convolve(
            x,
            tuned[0],
            None,
            conv2d=lambda x, w, **args: integer_conv2d(x, w, tuned[1], None, None, None, **args),
            **attrs,
        )
    weight = _centred(weight, None if weight_zero is None else _placed(weight_zero, weight, 0))
    return exact_convolution(lambda x, w: convolve(x, w, None, **attrs), _centred(x, x_zero), weight)


@defines("QLinearConv", *(_BYTES[None, None], _SCALE, _ZERO) * 2, _SCALE, _ZERO)
def _(x: Value, x_scale: Value, x_zero: Value, weight: Value, *rest: Any, **attrs: Any) -> Value:
    weight_scale, weight_zero, scale, zero, bias = rest
    sums = _convolved(x, weight, x_zero, weight_zero, **attrs)
    sums = sums if bias is None else sums + movement.along(bias, 1, x.ndim)
    return _saturated(sums.astype("float32") * (x_scale * _placed(weight_scale, sums, 1) / scale), zero, zero.dtype)
