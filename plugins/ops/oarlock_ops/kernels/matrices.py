"""What the solvers and factorizations share. A tensor's last two axes are its matrices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from oarlock import COMPLEX, Array, OarlockError, Value, require
from oarlock_ops.kernels.complex_numbers import PART_DTYPES, conjugated
from oarlock_ops.kernels.elementwise import add, as_dtype, less, where
from oarlock_ops.kernels.functions import real_part
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.movement import along, moved_axis, position_table, reshaped, slice_
from oarlock_ops.shapes import Shape

LAPACK_DTYPES = PART_DTYPES | COMPLEX


def require_matrices(x: Value) -> None:
    require(x.ndim >= 2, f"expected a tensor of rank 2 or more, found {x}")


def require_square(x: Value) -> None:
    require_matrices(x)
    require(x.shape[-2] == x.shape[-1], f"the matrices must be square, found {x}")


def transposed(x: Value) -> Value:
    require_matrices(x)
    return moved_axis(x, x.ndim - 1, -2)


def adjoint(x: Value) -> Value:
    return conjugated(transposed(x))


def as_row(x: Value) -> Value:
    return reshaped(x, (*x.shape[:-1], 1, x.shape[-1]))


def as_column(x: Value) -> Value:
    return reshaped(x, (*x.shape, 1))


def block(x: Value, start: Shape, shape: Shape) -> Value:
    """Return a part of each matrix."""
    return slice_(x, starts=(0,) * (x.ndim - 2) + start, steps=(1,) * x.ndim, shape=x.shape[:-2] + shape)


def _positions(x: Value) -> tuple[Value, Value]:
    return as_column(position_table(x.shape[-2])), along(position_table(x.shape[-1]), 1, 2)


def on_diagonal(x: Value) -> Value:
    """Return a mask that broadcasts to `x`."""
    return equal(*_positions(x))


def triangle(x: Value, lower: bool, strict: bool = False) -> Value:
    """Return `x` with zeros outside a triangle. A strict one lacks the diagonal."""
    rows, columns = _positions(x)
    small, large = (columns, rows) if lower else (rows, columns)
    return where(x, 0, less(small, large if strict else add(large, 1)))


def real_diagonal(x: Value) -> Value:
    """Return `x` with only the real part of its diagonal left."""
    return where(as_dtype(real_part(x), x.dtype), 0, on_diagonal(x))


def folded(grad: Value, lower: bool) -> Value:
    """Turn the gradient of a Hermitian matrix into that of the triangle from which it was read."""
    return triangle(grad + adjoint(grad), lower, strict=True) + real_diagonal(grad)


def in_adjoints(gradient: Callable[..., Value]) -> Callable[..., Value]:
    """Adapt a gradient that is written as in the literature, where it is the conjugate of ours."""

    @functools.wraps(gradient)
    def adapted(grad: Any, *rest: Any, **args: Any) -> Value:
        grad = conjugated(grad) if isinstance(grad, Value) else [x if x is None else conjugated(x) for x in grad]
        return conjugated(gradient(grad, *rest, **args))

    return adapted


@contextmanager
def failing_as(message: str) -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError:
        raise OarlockError(message) from None


def check_finite(x: Array) -> None:
    """LAPACK's iterations may never end otherwise."""
    if not np.isfinite(x).all():
        raise OarlockError("a matrix holds NaN or an infinity")


def positive_definite(dtype: str) -> Array:
    """Return an input for samples and examples."""
    return np.array([[[4, 1, 2], [1, 5, 0], [2, 0, 7]], [[3, 2, 1], [2, 6, 1], [1, 1, 2]]], dtype)
