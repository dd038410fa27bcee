"""Matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

from oarlock import Value, require
from oarlock_ops.arithmetic import product
from oarlock_ops.array_api.manipulation import moveaxis, permute_dims, reshape
from oarlock_ops.array_api.operands import Operand, axes_of, tensors
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import permuted, require_shape

__all__ = ["matmul", "tensordot", "vecdot"]


def matmul(x: Operand, y: Operand, /) -> Value:
    x, y = tensors(x, y)
    return product(x, y)


def vecdot(x: Operand, y: Operand, /, *, axis: int = -1) -> Value:
    x, y = (moveaxis(each, axis, -1) for each in tensors(x, y))
    require(not x.dtype.startswith("complex"), f"expected real numbers, found {x}")
    require(x.shape[-1] == y.shape[-1], f"cannot multiply {x} by {y}: the sizes of axis {axis} differ")
    products = x * y
    return reshape(reduce_sum(products, axes=(products.ndim - 1,)), products.shape[:-1])


def tensordot(x: Operand, y: Operand, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Value:
    x, y = tensors(x, y)
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    of_x, of_y = axes_of(pairs[0], x.ndim), axes_of(pairs[1], y.ndim)
    shared = permuted(x.shape, of_x)
    x = permute_dims(x, [*(axis for axis in range(x.ndim) if axis not in of_x), *of_x])
    y = permute_dims(y, [*of_y, *(axis for axis in range(y.ndim) if axis not in of_y)])
    rows, columns, inner = x.shape[: x.ndim - len(of_x)], y.shape[len(of_y) :], math.prod(shared)
    require_shape(y, "with the summed axes first, the second operand", (*shared, *columns))
    return reshape(reshape(x, (math.prod(rows), inner)) @ reshape(y, (inner, math.prod(columns))), (*rows, *columns))
