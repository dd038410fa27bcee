"""The ops of `com.microsoft` that ONNX Runtime's quantizer writes. A tensor comes with its scale and zero point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from oarlock import Value, require
from oarlock_onnx.operators.layers import softmax
from oarlock_onnx.operators.microsoft import defines
from oarlock_onnx.operators.quantization import dequantized, integer_product, quantized
from oarlock_onnx.operators.windows import average_pool
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import activations

_GRID = np.array(0.1, "float32"), np.array(3, "uint8")
_MATRIX = np.arange(9, dtype="uint8").reshape(3, 3), *_GRID
_IMAGE = _MATRIX[0][None, None], *_GRID

defines("QuantizeLinear", "x y_scale y_zero_point?", "y", ((2, 3), *_GRID), axis=1)(
    lambda *parts, axis: quantized(*parts, axis=axis)
)
defines("DequantizeLinear", "x x_scale x_zero_point?", "y", _MATRIX, axis=1)(
    lambda *parts, axis: dequantized(*parts, axis=axis)
)


def _slots(names: str) -> str:
    """Return the slots of some quantized tensors, and those of the result's scale and zero point."""
    return "".join(f"{x} {x}_scale {x}_zero_point? " for x in names.split()) + "Y_scale Y_zero_point?"


def _in_floats(function: Callable[..., Any], parts: Any, scale: Value, zero: Value | None, **attrs: Any) -> Value:
    require(parts and len(parts) % 3 == 0, "each tensor needs a scale and a zero point")
    result = function(*(dequantized(*parts[at : at + 3]) for at in range(0, len(parts), 3)), **attrs)
    return quantized(result, scale, xp.zeros((), dtype=parts[0].dtype) if zero is None else zero)


def _like(name: str, tensors: str, example: tuple[Any, ...], function: Callable[..., Any], **defaults: Any) -> None:
    declare = defines(f"QLinear{name}", _slots(tensors), "Y", (*example, *_GRID), **defaults)
    declare(lambda *parts, **attrs: _in_floats(function, parts[:-2], *parts[-2:], **attrs))


def _average(x: Value, *, channels_last: int, kernel_shape: Any = None, **attrs: Any) -> Value:
    """Without a window, it is of the whole image."""
    x = xp.moveaxis(x, -1, 1) if channels_last else x
    x = (
        average_pool(x, kernel_shape=kernel_shape, **attrs)
        if kernel_shape
        else xp.mean(x, range(2, x.ndim), keepdims=True)
    )
    return xp.moveaxis(x, 1, -1) if channels_last else x


_WINDOW = {"kernel_shape": (), "strides": (), "pads": (), "auto_pad": "NOTSET", "ceil_mode": 0, "count_include_pad": 0}
_like("Add", "A B", _MATRIX * 2, xp.add)
_like("Mul", "A B", _MATRIX * 2, xp.multiply)
_like("Sigmoid", "X", _MATRIX, activations.sigmoid)
_like("LeakyRelu", "X", _MATRIX, activations.leaky_relu, alpha=0.01)
_like("Softmax", "X", _MATRIX, lambda x, *, axis, opset: softmax(x, axis=axis, op_version=opset), axis=-1, opset=13)
_like("GlobalAveragePool", "X", _IMAGE, _average, channels_last=0)
_like("AveragePool", "X", _IMAGE, _average, channels_last=0, **_WINDOW)


@defines("QLinearWhere", f"condition {_slots('A B')}", "Y", (np.array([True, False, True]), *_MATRIX * 2, *_GRID))
def _(condition: Value, *parts: Any) -> Value:
    return _in_floats(lambda a, b: xp.where(condition, a, b), parts[:-2], *parts[-2:])


@defines("QLinearConcat", "Y_scale Y_zero_point inputs*", "Y", (*_GRID, [*_MATRIX * 2]), axis=0)
def _(scale: Value, zero: Value, parts: list[Value], *, axis: int) -> Value:
    return _in_floats(lambda *items: xp.concat(items, axis=axis), parts, scale, zero)


@defines(
    "QGemm",
    "A A_scale A_zero_point B B_scale B_zero_point C? Y_scale? Y_zero_point?",
    "Y",
    _MATRIX * 2,
    alpha=1.0,
    transA=0,
    transB=0,
)
def _(a: Value, a_scale: Value, a_zero: Value, b: Value, *rest: Any, alpha: float, transA: int, transB: int) -> Any:
    b_scale, b_zero, bias, scale, zero = rest
    sums = integer_product(a.T if transA else a, b.T if transB else b, a_zero, b_zero)
    result = (sums if bias is None else sums + bias).astype("float32") * (a_scale * b_scale * alpha)
    return result if scale is None else quantized(result, scale, zero)
