"""Reductions. Each keeps the reduced axes, with size 1."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import COMPLEX, FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import NUMBERS, REALS, as_dtype, multiply, where
from oarlock_ops.kernels.logic import bitwise_not, equal
from oarlock_ops.kernels.movement import expanded, narrowed
from oarlock_ops.kernels.scans import positions_along, scan_from_neutral
from oarlock_ops.kernels.summing import reduce_sum as reduce_sum
from oarlock_ops.kernels.summing import reduction, wide_sum
from oarlock_ops.shapes import Shape, replaced

reduce_sum.gradient(lambda grad, out, x, axes: expanded(grad, x.shape))


@reduction(FLOATS | COMPLEX)
def reduce_mean(x: Array, *, axes: Shape) -> Array:
    return np.asarray(wide_sum(x, axes) / math.prod(x.shape[axis] for axis in axes), x.dtype)


@reduce_mean.decomposition
def _(x: Value, *, axes: Shape) -> Value:
    return reduce_sum(x, axes=axes) / oarlock.constant(math.prod(x.shape[axis] for axis in axes), x.dtype)


@reduction(REALS | {"bool"}, needs_elements=True)
def reduce_max(x: Array, *, axes: Shape) -> Array:
    return np.asarray(x.max(axes, keepdims=True))


@reduction(REALS | {"bool"}, needs_elements=True)
def reduce_min(x: Array, *, axes: Shape) -> Array:
    return np.asarray(x.min(axes, keepdims=True))


@reduce_min.decomposition
def _(x: Value, *, axes: Shape) -> Value:
    return mirrored(reduce_max(mirrored(x), axes=axes))


def extremum_gradient(grad: Value, out: Value, x: Value, **args: Shape) -> Value:
    """As in Paddle, each of several equal winners gets the whole gradient."""
    return where(grad, 0, equal(x, out))


reduce_max.gradient(extremum_gradient)
reduce_min.gradient(extremum_gradient)


def mirrored(x: Value) -> Value:
    """Map elements to ones in the opposite order, and back. Negation would overflow for the lowest integer."""
    require(x.dtype not in COMPLEX, f"the elements of {x} have no order")
    return multiply(x, -1) if x.dtype in FLOATS else bitwise_not(x)


@reduction(NUMBERS)
def reduce_prod(x: Array, *, axes: Shape) -> Array:
    return np.asarray(x.prod(axes, np.dtype("float32") if x.dtype == "float16" else x.dtype, keepdims=True), x.dtype)


@reduce_prod.decomposition
def _(x: Value, *, axes: Shape) -> Value:
    dtype, x = x.dtype, as_dtype(x, "float32" if x.dtype == "float16" else x.dtype)
    for axis in axes:
        x = narrowed(scan_from_neutral(x, axis, "multiply"), axis, x.shape[axis], 1)
    return as_dtype(x, dtype)


@reduce_prod.gradient
def _(grad: Value, out: Value, x: Value, *, axes: Shape) -> Value:
    """The product of the others. Dividing `out` by a zero would not give it."""
    is_zero = equal(x, 0)
    factors, zeros = where(1, x, is_zero), as_dtype(is_zero, x.dtype)
    no_other_is_zero = equal(reduce_sum(zeros, axes=axes), zeros)
    return where(grad * reduce_prod(factors, axes=axes) / factors, 0, no_other_is_zero)


@kernel_spec(REALS)
def arg_max(x: Value, *, axis: int) -> TensorType:
    """The position of the first largest element along an axis. NaN counts as minus infinity."""
    require(x.shape[axis] > 0, f"cannot reduce the empty axis {axis} of {x}")
    return TensorType(replaced(x.shape, axis, 1), "int64")


@arg_max.reference
def _(x: Array, *, axis: int) -> Array:
    found = x.argmax(axis, keepdims=True)
    if np.isnan(np.take_along_axis(x, found, axis)).any():
        found = np.where(np.isnan(x), -np.inf, x).argmax(axis, keepdims=True)
    return np.asarray(found, np.int64)


@arg_max.permuted
def _(order: Shape, *, axis: int) -> dict[str, int]:
    return {"axis": order.index(axis)}


@arg_max.decomposition
def _(x: Value, *, axis: int) -> Value:
    if x.dtype in FLOATS:
        x = where(x, -math.inf, equal(x, x))
    is_largest = equal(x, reduce_max(x, axes=(axis,)))
    return reduce_min(where(positions_along(x, axis), x.shape[axis], is_largest), axes=(axis,))


arg_max.sample((3, 21), axis=1)
arg_max.sample((2, 5, 19), axis=1)
arg_max.sample(np.array([[np.nan, 1, 3, 3], [-np.inf, np.nan, -np.inf, np.nan]], "float32"), axis=1)
for _shape in (2, 2500), (1, 150, 5):  # long enough to go in rounds, and with ties
    arg_max.sample(lambda dtype, shape=_shape: np.resize(np.arange(2311) * 7 % 2311 // 20, shape).astype(dtype), axis=1)
