"""Factorizations into triangular matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from oarlock import Array, OarlockError, TensorType, Value, derive, kernel_spec, require
from oarlock_ops.kernels.elementwise import where
from oarlock_ops.kernels.indexing import INDEX_DTYPES
from oarlock_ops.kernels.matrices import (
    LAPACK_DTYPES,
    adjoint,
    block,
    failing_as,
    folded,
    in_adjoints,
    on_diagonal,
    positive_definite,
    real_diagonal,
    require_matrices,
    require_square,
    transposed,
    triangle,
)
from oarlock_ops.kernels.movement import concat, pad, zeros_like
from oarlock_ops.kernels.solvers import solve_triangular


def _right_divided(b: Value, a: Value, lower: bool) -> Value:
    """Return `b` times the inverse of a triangle of `a`."""
    return transposed(solve_triangular(transposed(a), transposed(b), lower=not lower))


@kernel_spec(LAPACK_DTYPES)
def cholesky(x: Value) -> TensorType:
    """The lower triangle whose product with its adjoint is `x`, of which only the lower triangle is read."""
    require_square(x)
    return x.type


@cholesky.reference
def _(x: Array) -> Array:
    with failing_as("a matrix is not positive definite"):
        return np.linalg.cholesky(x)


@in_adjoints
def cholesky_gradient(grad: Value, out: Value) -> Value:
    inner = triangle(adjoint(out) @ grad, lower=True)
    inner = where(inner * 0.5, inner, on_diagonal(inner))
    return folded(_right_divided(solve_triangular(adjoint(out), inner, lower=False), out, lower=True), lower=True)


cholesky.gradient(lambda grad, out, x: cholesky_gradient(grad, out))
cholesky.sample(positive_definite)


@kernel_spec(LAPACK_DTYPES)
def qr(x: Value, *, complete: bool) -> tuple[TensorType, ...]:
    """Orthonormal columns and an upper triangle whose product is `x`. If `complete`, the first factor is square."""
    require_matrices(x)
    *batch, rows, columns = x.shape
    inner = rows if complete else derive(min, rows, columns)
    return TensorType((*batch, rows, inner), x.dtype), TensorType((*batch, inner, columns), x.dtype)


@qr.reference
def _(x: Array, *, complete: bool) -> tuple[Array, ...]:
    return tuple(np.linalg.qr(x, "complete" if complete else "reduced"))


@qr.gradient
@in_adjoints
def _(grads: Sequence[Value | None], outs: Sequence[Value], x: Value, *, complete: bool) -> Value:
    (q, r), (rows, columns), size = outs, x.shape[-2:], outs[0].shape[-1]
    require(size <= columns, f"the complete factors of {x}, with more rows than columns, have no gradient")
    of_q, of_r = (zeros_like(out) if grad is None else grad for grad, out in zip(grads, outs, strict=True))
    # The columns past the square part are only multiplied by the adjoint of `q`.
    rest, of_rest = block(x, (0, size), (rows, columns - size)), block(of_r, (0, size), (size, columns - size))
    r, of_r = (block(whole, (0, 0), (size, size)) for whole in (r, of_r))
    of_q = of_q + rest @ adjoint(of_rest)
    inner = r @ adjoint(of_r) - adjoint(of_q) @ q
    below = triangle(inner, lower=True, strict=True)
    of_square = _right_divided(of_q + q @ (below + adjoint(below) + real_diagonal(inner)), adjoint(r), lower=True)
    return concat(of_square, q @ of_rest, axis=x.ndim - 1)


qr.sample((2, 4, 3), complete=False)
qr.sample((3, 2), complete=True)


@kernel_spec(LAPACK_DTYPES)
def lu(x: Value) -> tuple[TensorType, ...]:
    """Elimination with row swaps, as LAPACK's `getrf`, which counts from 1.

    It gives both triangles in one matrix, the row that each step swapped in, and the first step whose pivot is 0, or 0.
    """
    require_matrices(x)
    batch = x.shape[:-2]
    return x.type, TensorType((*batch, derive(min, *x.shape[-2:])), "int32"), TensorType(batch, "int32")


def _swap(x: Array, row: int, others: Array) -> None:
    each = np.arange(len(x))
    x[each, row], x[each, others] = x[each, others], x[each, row]


@lu.reference
def _(x: Array) -> tuple[Array, ...]:
    batch, steps = x.shape[:-2], min(x.shape[-2:])
    work = x.reshape(math.prod(batch), *x.shape[-2:]).copy()
    pivots, first_zero = np.zeros((len(work), steps), np.int32), np.zeros(len(work), np.int32)
    for step in range(steps):
        # Crout's order updates one column and one row a step, each by a product.
        here, done, later = slice(step, step + 1), slice(step), slice(step + 1, None)
        work[:, step:, here] -= work[:, step:, done] @ work[:, done, here]
        column = work[:, step:, step]
        pivots[:, step] = step + (np.abs(column.real) + np.abs(column.imag)).argmax(1)
        _swap(work, step, pivots[:, step])
        work[:, here, later] -= work[:, here, done] @ work[:, done, later]
        is_zero = work[:, step, step] == 0
        first_zero[is_zero & (first_zero == 0)] = step + 1
        work[:, later, step] /= np.where(is_zero, 1, work[:, step, step])[:, None]
    return work.reshape(x.shape), pivots.reshape(*batch, steps) + 1, first_zero.reshape(batch)


def lu_triangles(packed: Value) -> tuple[Value, Value]:
    """Return the two factors that `lu` gives in one matrix."""
    require_matrices(packed)
    rows, columns = packed.shape[-2:]
    size = derive(min, rows, columns)
    left, right = block(packed, (0, 0), (rows, size)), block(packed, (0, 0), (size, columns))
    return where(1, triangle(left, lower=True), on_diagonal(left)), triangle(right, lower=False)


@lu.gradient
def _(grads: Sequence[Value], outs: Sequence[Value], x: Value) -> Value:
    (packed, pivots, _), (rows, columns), size = outs, x.shape[-2:], outs[1].shape[-1]
    # One of the parts beside and below the square is empty.
    parts = ((0, 0), (size, size)), ((0, size), (size, columns - size)), ((size, 0), (rows - size, size))
    square, beside, below = (block(packed, *part) for part in parts)
    of_square, of_beside, of_below = (block(grads[0], *part) for part in parts)
    left, right = map(transposed, lu_triangles(square))
    of_beside = solve_triangular(left, of_beside, lower=False)
    of_below = _right_divided(of_below, right, lower=True)
    inner = triangle(left @ (of_square - of_beside @ transposed(beside)), lower=True, strict=True)
    inner = inner + triangle((of_square - transposed(below) @ of_below) @ right, lower=False)
    of_square = _right_divided(solve_triangular(left, inner, lower=False), right, lower=True)
    of_below = pad(of_below, before=(0,) * x.ndim, after=(*(0,) * (x.ndim - 1), columns - size))
    swapped = concat(concat(of_square, of_beside, axis=x.ndim - 1), of_below, axis=x.ndim - 2)
    return pivot_matrix(pivots, size=rows, dtype=x.dtype) @ swapped


lu.sample((2, 4, 3))
lu.sample((2, 3))


@kernel_spec(INDEX_DTYPES)
def pivot_matrix(pivots: Value, *, size: int, dtype: str) -> TensorType:
    """The permutation matrix that undoes the swaps of `lu`. A pivot outside 1 to `size` is an error."""
    require(pivots.ndim > 0 and pivots.shape[-1] <= size, f"{pivots} are not the pivots of {size} rows")
    return TensorType((*pivots.shape[:-1], size, size), dtype)


@pivot_matrix.reference
def _(pivots: Array, *, size: int, dtype: str) -> Array:
    if (outside := pivots[(pivots < 1) | (pivots > size)]).size:
        raise OarlockError(f"pivots must be from 1 to {size}, found {outside[0]}")
    batch = pivots.shape[:-1]
    order = np.tile(np.arange(size), (math.prod(batch), 1))
    for step in range(pivots.shape[-1]):
        _swap(order, step, pivots[..., step].ravel() - 1)
    return (order.reshape(*batch, 1, size) == np.arange(size)[:, None]).astype(dtype)


pivot_matrix.sample(lambda dtype: np.array([[3, 3], [1, 2]], dtype), size=3, dtype="float32")
