"""Running sums of numbers that are given by their logarithms."""

from __future__ import annotations

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import exp, less, where
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.movement import reversed_along


@kernel_spec(FLOATS)
def log_scan(x: Value, *, axis: int) -> TensorType:
    """The logarithm of the running sum of exp(x) along an axis. It does not overflow."""
    require(0 <= axis < x.ndim, f"{x} has no axis {axis}")
    return x.type


@log_scan.reference
def _(x: Array, *, axis: int) -> Array:
    return np.asarray(np.logaddexp.accumulate(x.astype(np.float64), axis), x.dtype)


@log_scan.gradient
def _(grad: Value, out: Value, x: Value, *, axis: int) -> Value:
    """The sum of grad * exp(x - out) over the later positions. Each sign is summed apart, as logarithms."""

    def of_positive(part: Value) -> Value:
        terms = where(log(part) - out, -np.inf, less(0, part))
        return exp(x + reversed_along(log_scan(reversed_along(terms, axis), axis=axis), axis))

    return of_positive(grad) - of_positive(-grad) + grad * 0  # the last term passes a NaN on


log_scan.sample((2, 9, 3), axis=1)
