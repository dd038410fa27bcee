"""The functions that make tensors. Sizes may be unknown, and the default dtypes are NumPy's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import INTEGERS, Array, Value, derive, dtype_name, require
from oarlock_ops.array_api.operands import Operand, sample, shape_of, tensor
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, where
from oarlock_ops.kernels.scans import iota, positions_along

__all__ = ["arange", "asarray", "empty", "empty_like", "eye", "full", "full_like", "linspace", "meshgrid", "ones"]
__all__ += ["ones_like", "tril", "triu", "zeros", "zeros_like"]

Sizes = int | Sequence[int]


def asarray(item: Any, /, *, dtype: Any = None, device: None = None, copy: bool | None = None) -> Value:
    if isinstance(item, Value):
        return as_dtype(item, dtype_name(dtype or item.dtype))
    return tensor(item) if dtype is None else oarlock.constant(item, dtype_name(dtype))


def full(shape: Sizes, fill_value: Any, *, dtype: Any = None, device: None = None) -> Value:
    return movement.expanded(asarray(fill_value, dtype=dtype), shape_of(shape))


def zeros(shape: Sizes, *, dtype: Any = None, device: None = None) -> Value:
    return full(shape, 0.0, dtype=dtype)


def ones(shape: Sizes, *, dtype: Any = None, device: None = None) -> Value:
    return full(shape, 1.0, dtype=dtype)


def full_like(x: Operand, /, fill_value: Any, *, dtype: Any = None, device: None = None) -> Value:
    return full(x.shape, fill_value, dtype=dtype or x.dtype)


def zeros_like(x: Operand, /, *, dtype: Any = None, device: None = None) -> Value:
    return full_like(x, 0, dtype=dtype)


def ones_like(x: Operand, /, *, dtype: Any = None, device: None = None) -> Value:
    return full_like(x, 1, dtype=dtype)


empty, empty_like = zeros, zeros_like


def _steps(start: float, stop: float, step: float) -> int:
    return max(math.ceil((stop - start) / step), 0)


def _counted(count: int, start: float, step: float) -> Array:
    return start + step * np.arange(count)


def arange(
    start: float, /, stop: float | None = None, step: float = 1, *, dtype: Any = None, device: None = None
) -> Value:
    start, stop = (0, start) if stop is None else (start, stop)
    require(step != 0, "the step must not be 0")
    whole = all(isinstance(sample(number), int | np.integer) for number in (start, stop, step))
    name = dtype_name(dtype or ("int64" if whole else "float64"))
    if name in INTEGERS and not whole:
        require((start % 1 == 0) & (step % 1 == 0), f"for {name}, the start and the step must be whole numbers")
    return movement.vector(_counted, derive(_steps, start, stop, step), name, start, step)


def _spaced(count: int, start: float, stop: float, endpoint: bool, dtype: str) -> Array:
    return np.linspace(start, stop, count, endpoint, dtype=dtype)


def linspace(
    start: float, stop: float, /, num: int, *, dtype: Any = None, device: None = None, endpoint: bool = True
) -> Value:
    name = dtype_name(dtype or np.result_type(float, *sample([start, stop])))
    return movement.vector(_spaced, num, name, start, stop, endpoint, name)


def eye(n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: None = None) -> Value:
    rows, columns = iota(size=n_rows), iota(size=n_rows if n_cols is None else n_cols)
    return as_dtype(rows[:, None] + k == columns, dtype_name(dtype or "float64"))


def _diagonals(x: Value) -> Value:
    require(x.ndim >= 2, f"expected matrices, found {x}")
    return positions_along(x, x.ndim - 1) - positions_along(x, x.ndim - 2)


def tril(x: Operand, /, *, k: int = 0) -> Value:
    return where(x := tensor(x), 0, _diagonals(x) <= k)


def triu(x: Operand, /, *, k: int = 0) -> Value:
    return where(x := tensor(x), 0, _diagonals(x) >= k)


def meshgrid(*vectors: Operand, indexing: str = "xy") -> list[Value]:
    require(indexing in ("xy", "ij"), f"indexing must be 'xy' or 'ij', found {indexing!r}")
    values, axes = [tensor(item).reshape(-1) for item in vectors], list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [values[axis].size for axis in axes]
    return [movement.expanded(movement.along(x, axis, len(axes)), shape) for x, axis in zip(values, axes, strict=True)]
