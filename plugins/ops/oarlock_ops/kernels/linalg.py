"""Matrix products."""

from __future__ import annotations

import math

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import NUMBERS
from oarlock_ops.kernels.movement import moved_axis, reshaped
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import broadcast_shapes, require_same_dtype


@kernel_spec(NUMBERS)
def matmul(a: Value, b: Value) -> TensorType:
    """[..., M, K] times [..., K, N]. `b` is one matrix, or has the rank of `a` and leading axes that broadcast."""
    require_same_dtype(a, b)
    require(a.ndim >= 2 and b.ndim in (2, a.ndim), f"cannot multiply {a} by {b}")
    require(a.shape[-1] == b.shape[-2], f"cannot multiply {a} by {b}: the inner dimensions differ")
    return TensorType((*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]), a.dtype)


@matmul.reference
def _(a: Array, b: Array) -> Array:
    return np.asarray(np.matmul(a, b))


@matmul.gradient
def _(grad: Value, out: Value, a: Value, b: Value) -> tuple[Value, Value]:
    by_a = summed_to(matmul(grad, moved_axis(b, b.ndim - 1, -2)), a.shape)
    if b.ndim == 2:  # the batch joins the rows, so that one product sums over both
        a, grad = (reshaped(x, (math.prod(x.shape[:-1]), x.shape[-1])) for x in (a, grad))
    return by_a, summed_to(matmul(moved_axis(a, a.ndim - 1, -2), grad), b.shape)


matmul.sample((1, 1), (1, 1))
matmul.sample((2, 13, 37), (37, 43))
matmul.sample((7, 5), (5, 24))
matmul.sample((2, 1, 9, 6), (1, 3, 6, 5))
matmul.sample((3, 0), (0, 4))
matmul.sample((2, 150), (150, 21))
