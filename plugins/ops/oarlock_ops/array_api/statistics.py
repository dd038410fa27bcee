"""Reductions and running totals. As in NumPy, the axis may come by position, and small integers are summed as large."""

from __future__ import annotations

import builtins
import math
from typing import Any

import oarlock
from oarlock import KernelSpec, Value, dtype_name, require
from oarlock_ops.array_api.manipulation import concat
from oarlock_ops.array_api.operands import INEXACT, Axes, Operand, as_floats, axes_of, tensor
from oarlock_ops.kernels import reductions, scans
from oarlock_ops.kernels.elementwise import as_dtype, sqrt
from oarlock_ops.kernels.movement import narrowed, reshaped
from oarlock_ops.shapes import axis_of, reduced_shape

__all__ = ["all", "any", "cumulative_prod", "cumulative_sum", "diff", "max", "mean", "min", "prod", "std", "sum", "var"]


def _reduced(spec: KernelSpec[Value], x: Operand, axis: Axes, keepdims: bool) -> Value:
    value = tensor(x)
    axes = tuple(sorted(axes_of(axis, value.ndim)))
    return reshaped(spec(value, axes=axes), reduced_shape(value.shape, axes, keepdims)) if axes else value


def _widened(x: Operand, dtype: Any) -> Value:
    value = tensor(x)
    default = value.dtype if value.dtype in INEXACT else "uint64" if value.dtype.startswith("u") else "int64"
    return as_dtype(value, dtype_name(dtype or default))


def sum(x: Operand, /, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False) -> Value:
    return _reduced(reductions.reduce_sum, _widened(x, dtype), axis, keepdims)


def prod(x: Operand, /, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False) -> Value:
    return _reduced(reductions.reduce_prod, _widened(x, dtype), axis, keepdims)


def mean(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return _reduced(reductions.reduce_mean, as_floats(tensor(x)), axis, keepdims)


def max(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return _reduced(reductions.reduce_max, x, axis, keepdims)


def min(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return _reduced(reductions.reduce_min, x, axis, keepdims)


def var(x: Operand, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Value:
    value = as_floats(tensor(x))
    count = math.prod(value.shape[each] for each in axes_of(axis, value.ndim))
    variance = mean(abs(value - mean(value, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return variance * oarlock.derive(_unbiasing, count, correction) if correction else variance


def _unbiasing(count: int, correction: float) -> float:
    return count / (count - correction) if count > correction else math.nan


def std(x: Operand, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Value:
    return sqrt(var(x, axis, correction=correction, keepdims=keepdims))


def any(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """By counting, since a maximum has no answer for no elements."""
    return sum(as_dtype(tensor(x), "bool"), axis, dtype="int32", keepdims=keepdims) > 0


def all(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    result: Value = ~any(~as_dtype(tensor(x), "bool"), axis, keepdims=keepdims)
    return result


def _running(x: Operand, axis: int | None, dtype: Any, include_initial: bool, mode: str) -> Value:
    require(axis is not None or x.ndim == 1, f"a tensor of rank {x.ndim} needs an axis")
    value, axis = _widened(x, dtype), axis_of(axis or 0, x.ndim)
    return scans.scan_from_neutral(value, axis, mode) if include_initial else scans.scan(value, axis=axis, mode=mode)


def cumulative_sum(
    x: Operand, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Value:
    return _running(x, axis, dtype, include_initial, "add")


def cumulative_prod(
    x: Operand, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Value:
    return _running(x, axis, dtype, include_initial, "multiply")


def diff(x: Operand, /, *, axis: int = -1, n: int = 1, prepend: Operand = None, append: Operand = None) -> Value:
    require(n >= 0, f"n must not be negative, found {n}")
    axis, parts = axis_of(axis, x.ndim), [part for part in (prepend, x, append) if part is not None]
    value = concat(parts, axis=axis) if n and len(parts) > 1 else tensor(x)
    for _ in range(n):
        count = oarlock.derive(builtins.max, value.shape[axis] - 1, 0)
        value = narrowed(value, axis, 1, count) - narrowed(value, axis, 0, count)
    return value
