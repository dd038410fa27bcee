"""Factorizations of matrices, their eigenvalues and singular values, and their rank."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import factorizations, functions, movement, reductions, spectra
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, where
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.matrices import adjoint, as_column, positive_definite, transposed
from oarlock_ops.shapes import require_shape
from oarlock_paddle.operators.common import FROM_RESULT, at_least_vector, without_gradient
from oarlock_paddle.operators.releases import V3_0, V3_1, declare_version


def _nothing(like: Value) -> Value:
    """Return what Paddle gives for an output that was not asked for."""
    return movement.full((0,), 0, like.dtype)


@oarlock.operator
def cholesky(op: OpMaker) -> None:
    """The triangular factor of a positive definite matrix. Any other matrix is an error."""
    op.input("X", "[..., N, N], of which only the triangle that the result fills is read.")
    op.output("Out", "[..., N, N].")
    op.attr("upper", bool, "Give the upper factor.").default(False)
    op.example(X=positive_definite)
    op.example(X=positive_definite, upper=True)


@cholesky.signature
def _(x: Value, *, upper: bool) -> Value:
    return adjoint(factorizations.cholesky(adjoint(x))) if upper else factorizations.cholesky(x)


@cholesky.gradient(reads=FROM_RESULT)
def _(out: Value, grad: Value, *, upper: bool) -> Value:
    if upper:
        return adjoint(factorizations.cholesky_gradient(adjoint(grad), adjoint(out)))
    return factorizations.cholesky_gradient(grad, out)


@oarlock.operator
def qr(op: OpMaker) -> None:
    """Orthonormal columns and an upper triangle whose product is X."""
    op.input("X", "[..., M, N].")
    op.output("Q", "[..., M, K], or [0] in mode r.")
    op.output("R", "[..., K, N].")
    op.attr("mode", str, "K is M if complete, else min(M, N).").default("reduced").one_of("reduced", "complete", "r")
    op.example(X=(2, 4, 3))
    op.example(X=(2, 3), mode="complete")


@qr.signature
def _(x: Value, *, mode: str) -> tuple[Value, Value]:
    q, r = factorizations.qr(x, complete=mode == "complete")
    return _nothing(x) if mode == "r" else q, r


qr.derive_gradient()


@oarlock.operator
def lu(op: OpMaker) -> None:
    """The triangular factors of X with its rows swapped, packed as LAPACK packs them."""
    op.input("X", "[..., M, N].")
    op.output("Out", "[..., M, N]: L below the diagonal, and U.")
    op.output("Pivots", "[..., min(M, N)], int32: the row, from 1, that each step swapped in.")
    op.output("Infos", "[...], int32: the first step, from 1, whose pivot is 0; or 0.")
    op.attr("pivots", bool, "Swap rows. As on Paddle's CPU, it must be set.").default(True).one_of(True)
    declare_version(op, "From 3.0, Infos of a single matrix is [] and not [1].")
    op.example(X=(2, 4, 3))
    op.example(X=(2, 3))


@lu.signature
def _(x: Value, *, pivots: bool, op_version: int) -> tuple[Value, ...]:
    packed, swaps, infos = factorizations.lu(x)
    return packed, swaps, infos if op_version >= V3_0 else at_least_vector(infos)


lu.derive_gradient(reads="X Out@GRAD")


@oarlock.operator
def lu_unpack(op: OpMaker) -> None:
    """The matrices P, L and U whose product `lu` factored."""
    op.input("X", "[..., M, N], from `lu`.")
    op.input("Pivots", "[..., K], from `lu`; K is min(M, N).")
    op.output("Pmat", "[..., M, M].")
    op.output("L", "[..., M, K].")
    op.output("U", "[..., K, N].")
    op.attr("unpack_ludata", bool, "Without it, L and U are [0].").default(True)
    op.attr("unpack_pivots", bool, "Without it, Pmat is [0].").default(True)
    op.example(X=(3, 2), Pivots=np.array([3, 3], "int32"))


@lu_unpack.signature
def _(x: Value, pivots: Value, *, unpack_ludata: bool, unpack_pivots: bool) -> tuple[Value, ...]:
    left, right = factorizations.lu_triangles(x)
    swaps = _nothing(x)
    if unpack_pivots:
        require_shape(pivots, "Pivots", right.shape[:-1])
        swaps = factorizations.pivot_matrix(pivots, size=x.shape[-2], dtype=x.dtype)
    return (swaps, left, right) if unpack_ludata else (swaps, _nothing(x), _nothing(x))


lu_unpack.derive_gradient(wrt="X")


@oarlock.operator
def svd(op: OpMaker) -> None:
    """The singular value decomposition: X is U @ diag(S) @ VH."""
    op.input("X", "[..., M, N].")
    op.output("U", "[..., M, K], where K is min(M, N).")
    op.output("S", "[..., K], descending.")
    op.output("VH", "[..., K, N].")
    op.attr("full_matrices", bool, "Complete U and VH to square matrices.").default(False)
    op.example(X=(2, 3, 2))
    op.example(X=(2, 3))


@svd.signature
def _(x: Value, *, full_matrices: bool) -> tuple[Value, ...]:
    return spectra.svd(x, full=full_matrices)


svd.derive_gradient()


@oarlock.operator
def eig(op: OpMaker) -> None:
    """The eigenvalues and eigenvectors of any square matrices."""
    op.input("X", "[..., N, N].")
    op.output("Eigenvalues", "[..., N], complex, in no set order.")
    op.output("Eigenvectors", "[..., N, N], complex: columns of length 1.")
    op.example(X=(2, 3, 3))


eig.signature(lambda x: spectra.eig(x))
eig.derive_gradient()


@oarlock.operator
def eigvals(op: OpMaker) -> None:
    """The eigenvalues of any square matrices."""
    op.input("X", "[..., N, N].")
    op.output("Out", "[..., N], complex, in no set order.")
    op.example(X=(2, 3, 3))


eigvals.signature(lambda x: spectra.eig(transposed(x))[0])  # as in Paddle, which gives them in another order than `eig`
eigvals.derive_gradient()


def _declare_hermitian(op: OpMaker) -> None:
    op.input("X", "[..., N, N].")
    op.output("Eigenvalues", "[..., N], real and ascending.")
    op.attr("UPLO", str, "Read the lower or the upper triangle.").default("L").one_of("L", "U")
    op.example(X=(2, 3, 3))
    op.example(X=(2, 2), UPLO="U")


@oarlock.operator
def eigh(op: OpMaker) -> None:
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices."""
    _declare_hermitian(op)
    op.output("Eigenvectors", "[..., N, N]: orthonormal columns.")


@oarlock.operator
def eigvalsh(op: OpMaker) -> None:
    """The eigenvalues of symmetric or Hermitian matrices."""
    _declare_hermitian(op)
    op.output("Eigenvectors", "[..., N, N], for the gradient.").intermediate()
    op.attr("is_test", bool, "No gradient will need Eigenvectors.").default(False).extra()


@eigh.signature
@eigvalsh.signature
def _(x: Value, *, UPLO: str) -> tuple[Value, ...]:
    return spectra.eigh(x, lower=UPLO == "L")


@eigh.gradient(reads="Eigenvalues Eigenvectors Eigenvalues@GRAD Eigenvectors@GRAD")
def _(values: Value, vectors: Value, of_values: Value | None, of_vectors: Value | None, *, UPLO: str) -> Value:
    return spectra.eigh_gradient((of_values, of_vectors), (values, vectors), UPLO == "L")


@eigvalsh.gradient(reads="Eigenvectors Eigenvalues@GRAD")
def _(vectors: Value, grad: Value, *, UPLO: str) -> Value:
    # With no gradient of the vectors, only the shape of the values counts.
    return spectra.eigh_gradient((grad, None), (grad, vectors), UPLO == "L")


def _rank(x: Value, hermitian: bool, absolute: Value | float, relative: Value | float | None) -> Value:
    """Count the singular values above both tolerances. If the relative one is None, it follows from the precision."""
    values = functions.abs_(spectra.eigh(x, lower=True)[0]) if hermitian else spectra.svd(x, full=False)[1]
    last, dtype = values.ndim - 1, values.dtype

    def per_matrix(tolerance: Value | float) -> Value:
        return as_column(as_dtype(tolerance if isinstance(tolerance, Value) else oarlock.constant(tolerance), dtype))

    padded = movement.pad(values, before=(0,) * values.ndim, after=(*(0,) * last, 1))  # an empty matrix has rank 0
    largest = reductions.reduce_max(padded, axes=(last,))
    bound = maximum(per_matrix(absolute), per_matrix(_precision(x) if relative is None else relative) * largest)
    above = as_dtype(less(bound, values), "int64")
    return movement.reshaped(reductions.reduce_sum(above, axes=(above.ndim - 1,)), above.shape[:-1])


def _in_dtype_of(release: int, rank: Value) -> Value:
    return as_dtype(rank, "int64" if release >= V3_1 else "int32")


def _precision(x: Value) -> Value:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    epsilon = np.finfo("float64" if x.dtype in ("float64", "complex128") else "float32").eps
    return oarlock.constant(oarlock.derive(max, *x.shape[-2:]), "float64") * float(epsilon)


@without_gradient
@oarlock.operator
def matrix_rank(op: OpMaker) -> None:
    """How many singular values of each matrix are above a tolerance."""
    op.input("X", "[..., M, N].")
    op.input("TolTensor", "Tolerances that broadcast with the leading axes; it overrides `tol`.").dispensable()
    op.output("Out", "[...], int32.")
    op.attr("tol", float, "The tolerance, unless use_default_tol is set.").default(0.0)
    op.attr("hermitian", bool, "Read only the lower triangle, as that of a Hermitian matrix.").default(False)
    default = "The tolerance is at least the largest singular value times max(M, N) times the dtype's precision."
    op.attr("use_default_tol", bool, default).default(True)
    declare_version(op, "From 3.1, Out is int64.")
    op.example(X=(2, 3, 2))
    op.example(X=(3, 3), TolTensor=(2,), hermitian=True, use_default_tol=False)


@matrix_rank.signature
def _(
    x: Value, tolerances: Value | None, *, tol: float, hermitian: bool, use_default_tol: bool, op_version: int
) -> Value:
    absolute = tolerances if tolerances is not None else 0.0 if use_default_tol else tol
    rank = _rank(x, hermitian, absolute, None if use_default_tol else 0.0)
    return _in_dtype_of(op_version, rank)


@without_gradient
@oarlock.operator
def matrix_rank_atol_rtol(op: OpMaker) -> None:
    """How many singular values of each matrix are above two tolerances, which broadcast with the leading axes."""
    op.input("x", "[..., M, N].")
    op.input("atol", "The absolute tolerances.")
    relative = (
        "Those relative to the largest. By default max(M, N) times the dtype's precision where atol is 0, else 0."
    )
    op.input("rtol", relative).dispensable()
    op.output("out", "[...], int32.")
    op.attr("hermitian", bool, "Read only the lower triangle, as that of a Hermitian matrix.").default(False)
    declare_version(op, "From 3.1, out is int64.")
    op.example(x=(2, 3, 2), atol=(2,))


@matrix_rank_atol_rtol.signature
def _(x: Value, atol: Value, rtol: Value | None, *, hermitian: bool, op_version: int) -> Value:
    relative = where(_precision(x), 0, equal(atol, 0)) if rtol is None else rtol
    return _in_dtype_of(op_version, _rank(x, hermitian, atol, relative))
