"""Products and quotients of whole tensors, which operators and the array API share."""

from __future__ import annotations

import numpy as np

from oarlock import COMPLEX, FLOATS, Value, require
from oarlock_ops.kernels import elementwise, linalg, movement
from oarlock_ops.kernels.elementwise import as_dtype


def promoted(x: Value, y: Value) -> tuple[Value, Value]:
    """Give two operands one dtype if either is complex. No other mixture is converted."""
    dtypes = {x.dtype, y.dtype}
    if dtypes & COMPLEX and dtypes <= COMPLEX | FLOATS:
        dtype = np.promote_types(x.dtype, y.dtype).name
        return as_dtype(x, dtype), as_dtype(y, dtype)
    return x, y


def product(x: Value, y: Value, transpose_x: bool = False, transpose_y: bool = False) -> Value:
    """NumPy's `matmul`: leading axes broadcast, and a vector counts as a row on the left and a column on the right."""
    require(x.ndim > 0 and y.ndim > 0, f"cannot multiply {x} by {y}: each needs an axis")
    a = movement.along(x, 1, 2) if x.ndim == 1 else movement.moved_axis(x, x.ndim - 1, -2) if transpose_x else x
    b = movement.along(y, 0, 2) if y.ndim == 1 else movement.moved_axis(y, y.ndim - 1, -2) if transpose_y else y
    if b.ndim > 2:
        rank = max(a.ndim, b.ndim)
        a, b = (movement.along(matrix, rank - matrix.ndim, rank) for matrix in (a, b))
    result = linalg.matmul(a, b)
    *batch, rows, columns = result.shape
    return movement.reshaped(result, batch + [rows] * (x.ndim > 1) + [columns] * (y.ndim > 1))


def quotient(x: Value, y: Value) -> Value:
    if x.dtype == y.dtype == "bool":
        return as_dtype(elementwise.divide(as_dtype(x, "uint8"), as_dtype(y, "uint8")), "bool")
    return elementwise.divide(x, y)
