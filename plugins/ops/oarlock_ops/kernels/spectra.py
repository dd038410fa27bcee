"""Eigenvalues and singular values.

Their vectors are defined only up to a sign, or a complex factor of modulus 1. The gradients hold for a loss that does
not depend on that complex factor.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from oarlock import COMPLEX, Array, TensorType, Value, derive, kernel_spec
from oarlock_ops.kernels.complex_numbers import complex_dtype, conjugate, real_dtype
from oarlock_ops.kernels.elementwise import as_dtype, where
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.matrices import (
    LAPACK_DTYPES,
    adjoint,
    as_column,
    as_row,
    block,
    check_finite,
    failing_as,
    folded,
    in_adjoints,
    on_diagonal,
    real_diagonal,
    require_matrices,
    require_square,
)
from oarlock_ops.kernels.movement import zeros_like
from oarlock_ops.kernels.solvers import solve

Grads = Sequence[Value | None]


def _or_zeros(grads: Grads, outs: Sequence[Value]) -> list[Value]:
    return [zeros_like(out) if grad is None else grad for grad, out in zip(grads, outs, strict=True)]


def _over(x: Value, divisor: Value) -> Value:
    """Divide, with 0 / 0 as 0: equal or zero values do no harm if the loss does not depend on their vectors."""
    return where(0, x / divisor, equal(x, 0))


def _inner(of_values: Value, of_vectors: Value, values: Value) -> Value:
    """Return a gradient in the basis of the vectors, from the parts on and off its diagonal."""
    turning = _over(of_vectors, as_row(values) - as_column(values))
    return where(as_dtype(as_row(of_values), turning.dtype), turning, on_diagonal(turning))


def _skew(x: Value) -> Value:
    return x - adjoint(x)


@kernel_spec(LAPACK_DTYPES)
def eigh(x: Value, *, lower: bool) -> tuple[TensorType, ...]:
    """The ascending eigenvalues, and the eigenvectors as columns, of the Hermitian matrix that a triangle gives."""
    require_square(x)
    return TensorType(x.shape[:-1], real_dtype(x.dtype)), x.type


@eigh.reference
def _(x: Array, *, lower: bool) -> tuple[Array, ...]:
    check_finite(np.tril(x) if lower else np.triu(x))
    with failing_as("the eigenvalues do not converge"):
        return tuple(np.linalg.eigh(x, "L" if lower else "U"))


@in_adjoints
def eigh_gradient(grads: Grads, outs: Sequence[Value], lower: bool) -> Value:
    (of_values, of_vectors), (values, vectors) = _or_zeros(grads, outs), outs
    inner = _inner(of_values, _skew(adjoint(vectors) @ of_vectors) * 0.5, values)
    return folded(vectors @ inner @ adjoint(vectors), lower)


eigh.gradient(lambda grads, outs, x, lower: eigh_gradient(grads, outs, lower))
eigh.sample((2, 3, 3), lower=True)


@kernel_spec(LAPACK_DTYPES)
def eig(x: Value) -> tuple[TensorType, ...]:
    """The eigenvalues, and the eigenvectors as columns of length 1. Both are complex."""
    require_square(x)
    return TensorType(x.shape[:-1], complex_dtype(x.dtype)), TensorType(x.shape, complex_dtype(x.dtype))


@eig.reference
def _(x: Array) -> tuple[Array, ...]:
    check_finite(x)
    with failing_as("the eigenvalues do not converge"):
        return tuple(part.astype(complex_dtype(x.dtype.name)) for part in np.linalg.eig(x))


@eig.gradient
@in_adjoints
def _(grads: Grads, outs: Sequence[Value], x: Value) -> Value:
    (of_values, of_vectors), (values, vectors) = _or_zeros(grads, outs), outs
    back = adjoint(vectors)
    projected = back @ of_vectors
    inner = _inner(of_values, projected - back @ vectors @ real_diagonal(projected), conjugate(values))
    return as_dtype(solve(back, inner @ back), x.dtype)


eig.sample((2, 3, 3))


@kernel_spec(LAPACK_DTYPES)
def svd(x: Value, *, full: bool) -> tuple[TensorType, ...]:
    """`u`, the descending singular values and `vh`, whose product is `x`. If `full`, `u` and `vh` are square."""
    require_matrices(x)
    *batch, rows, columns = x.shape
    size = derive(min, rows, columns)
    u, vh = (*batch, rows, rows if full else size), (*batch, columns if full else size, columns)
    return TensorType(u, x.dtype), TensorType((*batch, size), real_dtype(x.dtype)), TensorType(vh, x.dtype)


@svd.reference
def _(x: Array, *, full: bool) -> tuple[Array, ...]:
    check_finite(x)
    with failing_as("the singular values do not converge"):
        return tuple(np.linalg.svd(x, full))


@svd.gradient
@in_adjoints
def _(grads: Grads, outs: Sequence[Value], x: Value, *, full: bool) -> Value:
    """As in Paddle, nothing flows back from the vectors that `full` adds, which are any basis of what is left."""
    (of_u, of_values, of_vh), (u, values, vh) = _or_zeros(grads, outs), outs
    (rows, columns), size = x.shape[-2:], values.shape[-1]
    u, of_u = (block(whole, (0, 0), (rows, size)) for whole in (u, of_u))
    vh, of_vh = (block(whole, (0, 0), (size, columns)) for whole in (vh, of_vh))
    if grads[0] is None and grads[2] is None:
        return (u * as_row(of_values)) @ vh
    left, right, row, column = adjoint(u) @ of_u, of_vh @ adjoint(vh), as_row(values), as_column(values)
    inner = _inner(of_values, _skew(left) * row - column * _skew(right), values * values)
    if x.dtype in COMPLEX:
        inner = inner + where(_over(_skew(left), row * 2), 0, on_diagonal(inner))
    result = u @ inner @ vh
    if rows > columns:
        return result + _over(of_u - u @ left, row) @ vh
    return result + u @ _over(of_vh - right @ vh, column) if rows < columns else result


svd.sample((2, 4, 3), full=False)
svd.sample((2, 3), full=True)
