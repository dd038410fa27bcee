"""Linear systems, inverses and determinants."""

from __future__ import annotations

import numpy as np

from oarlock import COMPLEX, Array, OarlockError, TensorType, Value, derive, kernel_spec, require
from oarlock_ops.kernels.complex_numbers import PART_DTYPES, from_parts, imaginary_part, real_dtype
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.matrices import (
    LAPACK_DTYPES,
    as_column,
    check_finite,
    failing_as,
    require_matrices,
    require_square,
    transposed,
    triangle,
)
from oarlock_ops.kernels.movement import along, reshaped, zeros_like
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import broadcast_shapes, require_same_dtype

_SINGULAR = "a matrix is singular"


def of_one_rank(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the two sides of a system as the solvers take them."""
    require_matrices(a)
    require_matrices(b)
    rank = max(a.ndim, b.ndim)
    return along(a, rank - a.ndim, rank), along(b, rank - b.ndim, rank)


def _solution_type(a: Value, b: Value) -> TensorType:
    require_matrices(a)
    require_same_dtype(a, b)
    require(a.ndim == b.ndim and a.shape[-2] == b.shape[-2], f"the right-hand sides {b} do not fit the matrices {a}")
    return TensorType((*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-1], b.shape[-1]), a.dtype)


def _system_gradients(of_b: Value, out: Value, a: Value, b: Value) -> tuple[Value, Value]:
    return summed_to(-matmul(of_b, transposed(out)), a.shape), summed_to(of_b, b.shape)


@kernel_spec(LAPACK_DTYPES)
def solve(a: Value, b: Value) -> TensorType:
    """The `x` for which `a @ x` is `b`. They have one rank, and leading axes broadcast. A singular `a` is an error."""
    require_square(a)
    return _solution_type(a, b)


@solve.reference
def _(a: Array, b: Array) -> Array:
    with failing_as(_SINGULAR):
        return np.linalg.solve(a, b)


solve.gradient(lambda grad, out, a, b: _system_gradients(solve(transposed(a), grad), out, a, b))
solve.sample((2, 1, 3, 3), (1, 2, 3, 2))


@kernel_spec(LAPACK_DTYPES)
def solve_triangular(a: Value, b: Value, *, lower: bool, unit: bool = False) -> TensorType:
    """`solve` for one triangle of `a`. With `unit`, the diagonal is taken for ones."""
    require_square(a)
    return _solution_type(a, b)


@solve_triangular.reference
def _(a: Array, b: Array, *, lower: bool, unit: bool) -> Array:
    if not unit and not np.diagonal(a, 0, -2, -1).all():
        raise OarlockError(_SINGULAR)
    x = np.broadcast_to(b, np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:]).copy()
    size = a.shape[-1]
    for index in range(size) if lower else reversed(range(size)):
        row, solved = slice(index, index + 1), slice(index) if lower else slice(index + 1, size)
        x[..., row, :] -= a[..., row, solved] @ x[..., solved, :]
        if not unit:
            x[..., row, :] /= a[..., row, row]
    return x


@solve_triangular.gradient
def _(grad: Value, out: Value, a: Value, b: Value, *, lower: bool, unit: bool) -> tuple[Value, Value]:
    of_a, of_b = _system_gradients(solve_triangular(transposed(a), grad, lower=not lower, unit=unit), out, a, b)
    return triangle(of_a, lower, strict=unit), of_b


solve_triangular.sample((2, 3, 3), (1, 3, 2), lower=True)
solve_triangular.sample((3, 3), (3, 1), lower=False, unit=True)


@kernel_spec(PART_DTYPES)
def least_squares(a: Value, b: Value, *, cutoff: float) -> tuple[TensorType, ...]:
    """The shortest `x` that brings `a @ x` nearest to `b`, and the rank and singular values of `a`.

    Singular values up to `cutoff` times the largest count as 0.
    """
    solution, batch = _solution_type(a, b), a.shape[:-2]
    return solution, TensorType(batch, "int32"), TensorType((*batch, derive(min, *a.shape[-2:])), a.dtype)


@least_squares.reference
def _(a: Array, b: Array, *, cutoff: float) -> tuple[Array, ...]:
    check_finite(a)
    with failing_as("the singular values do not converge"):
        u, values, vh = np.linalg.svd(a.astype(np.float64), full_matrices=False)
    kept = values > cutoff * values[..., :1]
    x = vh.swapaxes(-2, -1) @ (u.swapaxes(-2, -1) @ b / np.where(kept, values, np.inf)[..., None])
    return x.astype(a.dtype), kept.sum(-1, np.int32), values.astype(a.dtype)


least_squares.sample((2, 4, 3), (2, 4, 2), cutoff=1e-6)


@kernel_spec(LAPACK_DTYPES)
def inverse(x: Value) -> TensorType:
    """The inverse of each matrix. A singular one is an error."""
    require_square(x)
    return x.type


@inverse.reference
def _(x: Array) -> Array:
    with failing_as(_SINGULAR):
        return np.linalg.inv(x)


def inverse_gradient(out: Value, grad: Value) -> Value:
    return -matmul(matmul(transposed(out), grad), transposed(out))


inverse.gradient(lambda grad, out, x: inverse_gradient(out, grad))
inverse.sample((2, 3, 3))


@kernel_spec(LAPACK_DTYPES)
def determinant(x: Value) -> TensorType:
    """The determinant of each matrix."""
    require_square(x)
    return TensorType(x.shape[:-2], x.dtype)


@determinant.reference
def _(x: Array) -> Array:
    return np.linalg.det(x)


determinant.sample((2, 3, 3))


@kernel_spec(LAPACK_DTYPES)
def cofactors(x: Value) -> TensorType:
    """The slope of the determinant along each element, which singular matrices have too."""
    require_square(x)
    return x.type


@cofactors.reference
def _(x: Array) -> Array:
    finite = np.isfinite(x).all((-2, -1), keepdims=True)
    u, values, vh = np.linalg.svd(np.where(finite, x, 0).astype(np.result_type(x.dtype, np.float64)))
    others = np.where(np.eye(x.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    signs = np.asarray(np.linalg.det(u @ vh))[..., None, None]
    return np.where(finite, signs * np.conjugate(u * others[..., None, :] @ vh), np.nan).astype(x.dtype)


determinant.gradient(lambda grad, out, x: as_column(as_column(grad)) * cofactors(x))
cofactors.sample((2, 3, 3))


@kernel_spec(LAPACK_DTYPES)
def log_determinant(x: Value) -> tuple[TensorType, ...]:
    """The sign of each determinant, and the logarithm of its absolute value."""
    require_square(x)
    return TensorType(x.shape[:-2], x.dtype), TensorType(x.shape[:-2], real_dtype(x.dtype))


@log_determinant.reference
def _(x: Array) -> tuple[Array, ...]:
    return tuple(np.linalg.slogdet(x))


@log_determinant.gradient
def _(grads: tuple[Value | None, ...], outs: tuple[Value, ...], x: Value) -> Value:
    of_sign, of_log = (zeros_like(out) if grad is None else grad for grad, out in zip(grads, outs, strict=True))
    factor = from_parts(of_log, imaginary_part(of_sign * outs[0])) if x.dtype in COMPLEX else of_log
    return reshaped(factor, (*factor.shape, 1, 1)) * transposed(inverse(x))


log_determinant.sample((2, 3, 3))
