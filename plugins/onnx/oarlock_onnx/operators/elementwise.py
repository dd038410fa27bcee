"""Arithmetic, logic, casts and activations."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import FLOATS, INTEGERS, Value, require
from oarlock_onnx import kernels
from oarlock_onnx.schemas import defines
from oarlock_onnx.tensors import dtype_of
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import activations, elementwise, functions, movement

_PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(xp, name.lower()) for name in "Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh".split()},  # noqa: SIM905
    **{name: getattr(xp, name.lower()) for name in "Equal Exp Expm1 Floor Greater Less Log Log1p Round".split()},  # noqa: SIM905
    **{name: getattr(xp, name.lower()) for name in "Reciprocal Sign Sin Sinh Sqrt Tan Tanh".split()},  # noqa: SIM905
    **{"Sub": xp.subtract, "Mul": xp.multiply, "Div": elementwise.divide, "Neg": xp.negative, "IsNaN": xp.isnan},
    **{"And": xp.logical_and, "Or": xp.logical_or, "Xor": xp.logical_xor, "Not": xp.logical_not},
    **{"BitwiseAnd": xp.bitwise_and, "BitwiseOr": xp.bitwise_or, "BitwiseXor": xp.bitwise_xor},
    **{"BitwiseNot": xp.bitwise_invert, "GreaterOrEqual": xp.greater_equal, "LessOrEqual": xp.less_equal},
    **{"Erf": functions.erf, "Sigmoid": activations.sigmoid, "HardSwish": activations.hard_swish},
    "Identity": lambda x: x,
    "Relu": lambda x: activations.relu(x) if x.dtype in FLOATS else xp.maximum(x, 0),
    "Softplus": lambda x: xp.logaddexp(x, 0),
    "Softsign": lambda x: x / (abs(x) + 1),
    "Mish": lambda x: activations.mish(x, threshold=20.0),
    "PRelu": lambda x, slope: activations.prelu(x, slope) if x.dtype in FLOATS else xp.where(x < 0, x * slope, x),
    "Sum": lambda items: functools.reduce(xp.add, items),
    "Max": lambda items: functools.reduce(xp.maximum, items),
    "Min": lambda items: functools.reduce(xp.minimum, items),
    "Mean": lambda items: functools.reduce(xp.add, items) / len(items),
    "LeakyRelu": lambda x, *, alpha: activations.leaky_relu(x, alpha=alpha),
    "Elu": lambda x, *, alpha: activations.elu(x, alpha=alpha),
    "Selu": lambda x, *, alpha, gamma: activations.elu(x, alpha=alpha) * gamma,
    "Celu": lambda x, *, alpha: xp.where(x > 0, x, xp.expm1(x / alpha) * alpha),
    "HardSigmoid": lambda x, *, alpha, beta: activations.hard_sigmoid(x, slope=alpha, offset=beta),
    "ThresholdedRelu": lambda x, *, alpha: xp.where(x > alpha, x, 0),
    "Swish": lambda x, *, alpha: activations.swish(x) if alpha == 1 else x * activations.sigmoid(x * alpha),
}
for _name, _function in _PLAIN.items():
    defines(_name)(_function)

defines("Where", np.array([True, False, True]), (2, 3), (2, 1))(xp.where)


@defines("Gelu")
def _(x: Value, *, approximate: str) -> Value:
    require(approximate in ("none", "tanh"), f"approximate must be 'none' or 'tanh', found {approximate!r}")
    return activations.gelu(x) if approximate == "none" else activations.gelu_tanh(x)


@defines("Shrink")
def _(x: Value, *, bias: float, lambd: float) -> Any:
    real = x if x.dtype in FLOATS else x.astype("float64")
    return xp.where(real < -lambd, real + bias, xp.where(real > lambd, real - bias, 0)).astype(x.dtype)


@defines("Clip", (2, 3), lambda dtype: np.array(1, dtype), lambda dtype: np.array(2, dtype))
def _(x: Value, low: Any = None, high: Any = None, *, min: Any = None, max: Any = None) -> Value:
    bounds = [attribute if given is None else given for given, attribute in ((low, min), (high, max))]
    known = [
        b.constant.item() if isinstance(b, Value) and b.constant is not None and b.size == 1 else b for b in bounds
    ]
    if x.dtype == "float32" and all(isinstance(bound, float) for bound in known) and known[0] <= known[1]:
        return activations.clip(x, low=known[0], high=known[1])
    return xp.clip(x, *(bound.reshape(()) if isinstance(bound, Value) else bound for bound in bounds))


@defines("IsInf")
def _(x: Value, *, detect_negative: int, detect_positive: int) -> Value:
    return ((x == math.inf) & bool(detect_positive)) | ((x == -math.inf) & bool(detect_negative))  # type: ignore[no-any-return]


@defines("Pow", (2, 3), lambda dtype: np.array(2, dtype))
def _(x: Value, y: Value) -> Any:
    if y.constant is not None and y.size == 1 and y.ndim <= x.ndim and (x.dtype in FLOATS or y.dtype in INTEGERS):
        exponent = float(y.constant.item())
        if x.dtype in FLOATS or exponent >= 0:
            return x ** (int(exponent) if x.dtype in INTEGERS else exponent)
    if x.dtype in FLOATS:
        return x ** y.astype(x.dtype)
    result = x.astype("float64") ** y.astype("float64")
    whole = (y >= 0) & (y == xp.floor(y))  # a device's power may fall just short of a whole number
    return xp.where(whole, xp.round(result), result).astype(x.dtype)


@defines("Mod")
def _(x: Value, y: Value, *, fmod: int) -> Value:
    if not fmod:
        return x % y
    return xp.copysign(abs(x) % abs(y), x) if x.dtype in FLOATS else x - elementwise.divide(x, y) * y


@defines("BitShift", direction="LEFT")
def _(x: Value, y: Value, *, direction: str) -> Value:
    """A shift by the whole width or more, or a negative one, moves every bit out."""
    require(direction in ("LEFT", "RIGHT"), f"direction must be 'LEFT' or 'RIGHT', found {direction!r}")
    require(x.dtype in INTEGERS, f"expected integers, found {x}")
    bits = np.iinfo(x.dtype).bits
    inside = (y >= 0) & (y < bits)
    powers = oarlock.constant((np.uint64(1) << np.arange(bits, dtype=np.uint64)).astype(x.dtype))
    if direction == "LEFT":
        return xp.where(inside, x * powers[xp.where(inside, y, 0)], 0)
    if x.dtype.startswith("u"):
        return xp.where(inside, x // powers[xp.where(inside, y, 0)], 0)
    inside = inside & (y < bits - 1)
    return xp.where(inside, x // powers[xp.where(inside, y, 0)], -(x < 0).astype(x.dtype))


# The other attributes of the casts concern only 8-bit floats.
@defines("Cast", to=1)
def _(x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return xp.astype(x, dtype_of(to))


@defines("CastLike")
def _(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return xp.astype(x, like.dtype)


@defines("BitCast", to=6)
def _(x: Value, *, to: int) -> Value:
    return kernels.reinterpret(x, dtype=dtype_of(to))


@defines("Dropout")
def _(
    x: Value, rate: Any = None, training: Any = None, *, op_version: int, ratio: Any = None, seed: Any = None
) -> tuple[Value, Value]:
    trains = training is not None and oarlock.scalar(training) and (0.5 if rate is None else oarlock.scalar(rate)) != 0
    require(not trains, "training_mode is not supported")
    return x, movement.full(x.shape, True, "bool" if op_version >= 10 else x.dtype)
