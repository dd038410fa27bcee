"""Linear systems, inverses, determinants, and chains of products."""

from __future__ import annotations

import functools
import operator

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.arithmetic import product
from oarlock_ops.kernels import movement, reductions, solvers
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.matrices import adjoint, as_column, on_diagonal, require_square, transposed
from oarlock_ops.kernels.solvers import of_one_rank, solve_triangular
from oarlock_ops.shapes import require_floats, require_rank, require_same_dtype
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.releases import V3_1_1, declare_version


@oarlock.operator
def inverse(op: OpMaker) -> None:
    """The inverse of each matrix. A singular one is an error."""
    op.input("Input", "[..., N, N].")
    op.output("Output", "[..., N, N].")
    op.example(Input=(2, 3, 3))


inverse.signature(lambda x: solvers.inverse(x))
inverse.gradient(solvers.inverse_gradient, reads="Output Output@GRAD")


@oarlock.operator
def determinant(op: OpMaker) -> None:
    """The determinant of each matrix."""
    op.input("Input", "[..., N, N].")
    op.output("Out", "[...].")
    op.example(Input=(2, 3, 3))


determinant.signature(lambda x: solvers.determinant(x))
determinant.derive_gradient()


@oarlock.operator
def slogdeterminant(op: OpMaker) -> None:
    """The sign of each determinant, and the logarithm of its absolute value."""
    op.input("Input", "[..., N, N].")
    op.output("Out", "[2, ...]: the signs, and then the logarithms.")
    op.example(Input=(2, 3, 3))


@slogdeterminant.signature
def _(x: Value) -> Value:
    parts = (movement.reshaped(as_dtype(part, x.dtype), (1, *part.shape)) for part in solvers.log_determinant(x))
    return movement.concat(*parts, axis=0)


slogdeterminant.derive_gradient()


@oarlock.operator
def solve(op: OpMaker) -> None:
    """The solution of X @ Out = Y. Leading axes broadcast, and a singular matrix is an error."""
    op.input("X", "[..., N, N].")
    op.input("Y", "[..., N, K]; or vectors, if it is [N] or has the shape of X less the last axis.")
    op.output("Out", "[..., N, K], or [..., N].")
    op.example(X=(2, 3, 3), Y=(1, 3, 2))
    op.example(X=(3, 3), Y=(3,))


@solve.signature
def _(x: Value, y: Value) -> Value:
    one_each = y.ndim == x.ndim - 1 and functools.reduce(operator.and_, map(operator.eq, x.shape, y.shape), True)
    if y.ndim == 1 or oarlock.likely(one_each):
        columns = solvers.solve(*of_one_rank(x, as_column(y)))
        return movement.reshaped(columns, columns.shape[:-1])
    return solvers.solve(*of_one_rank(x, y))


solve.derive_gradient()


@oarlock.operator
def triangular_solve(op: OpMaker) -> None:
    """The solution of X @ Out = Y for a triangle of X. Leading axes broadcast, and a singular matrix is an error."""
    op.input("X", "[..., N, N].")
    op.input("Y", "[..., N, K].")
    op.output("Out", "[..., N, K].")
    op.attr("upper", bool, "Read the upper triangle.").default(True)
    op.attr("transpose", bool, "Solve for the transpose of that triangle.").default(False)
    op.attr("unitriangular", bool, "Take the diagonal for ones.").default(False)
    op.example(X=(2, 3, 3), Y=(3, 2))
    op.example(X=(3, 3), Y=(2, 3, 1), transpose=True, unitriangular=True)


@triangular_solve.signature
def _(x: Value, y: Value, *, upper: bool, transpose: bool, unitriangular: bool) -> Value:
    x, y = of_one_rank(x, y)
    return solve_triangular(transposed(x) if transpose else x, y, lower=upper == transpose, unit=unitriangular)


triangular_solve.derive_gradient()


@oarlock.operator
def cholesky_solve(op: OpMaker) -> None:
    """The solution of A @ Out = X, given the Cholesky factor of A. Leading axes broadcast."""
    op.input("X", "[..., N, K].")
    op.input("Y", "[..., N, N]: the factor.")
    op.output("Out", "[..., N, K].")
    op.attr("upper", bool, "The factor is the upper triangle.").default(False)
    op.example(X=(2, 3, 2), Y=(3, 3), upper=True)


@cholesky_solve.signature
def _(x: Value, factor: Value, *, upper: bool) -> Value:
    factor, x = of_one_rank(factor, x)
    left, right = (adjoint(factor), factor) if upper else (factor, adjoint(factor))
    return solve_triangular(right, solve_triangular(left, x, lower=True), lower=False)


cholesky_solve.derive_gradient()


@without_gradient
@oarlock.operator
def lstsq(op: OpMaker) -> None:
    """The shortest solution that brings X @ Solution nearest to Y."""
    op.input("X", "[..., M, N].")
    op.input("Y", "[..., M, K].")
    op.output("Solution", "[..., N, K].")
    residuals = "[..., K]: the sums of squares. It is [0] unless M > N."
    op.output("Residuals", residuals).dispensable()
    op.output("Rank", "[...], int32.")
    op.output("SingularValues", "[..., min(M, N)].")
    cutoff = "Singular values up to this part of the largest count as 0. If negative, it is the dtype's precision."
    op.attr("rcond", float, cutoff).default(0.0).support_tensor()
    op.attr("driver", str, "LAPACK's routine. gels takes the rank for full, and ignores rcond.").default("gels").one_of(
        "gels", "gelsy", "gelsd", "gelss"
    )
    declare_version(op, "From 3.1.1, Residuals is also [0] with gelsy, and with gelsd or gelss if a rank is below N.")
    op.example(X=(2, 4, 3), Y=(2, 4, 2))


@lstsq.signature
def _(x: Value, y: Value, *, rcond: float | Value, driver: str, op_version: int) -> tuple[Value, ...]:
    rcond = oarlock.scalar(rcond)
    require_floats(x)
    precision = float(np.finfo("float32" if x.dtype == "float32" and driver != "gels" else "float64").eps) / 2
    cutoff = precision if driver == "gels" or rcond < 0 else rcond
    solution, rank, values = solvers.least_squares(x, y, cutoff=cutoff)
    rows, columns = x.shape[-2:]
    is_picky = op_version >= V3_1_1 and driver != "gels"
    if not oarlock.likely(rows > columns) or (is_picky and (driver == "gelsy" or not _all_are(rank, columns))):
        return solution, movement.full((0,), 0, x.dtype), rank, values
    errors = x @ solution - y
    squares = reductions.reduce_sum(errors * errors, axes=(x.ndim - 2,))
    return solution, movement.reshaped(squares, (*errors.shape[:-2], errors.shape[-1])), rank, values


def _all_are(ranks: Value, full: int) -> bool:
    missing = reductions.reduce_sum(movement.reshaped(ranks, (ranks.size,)) - full, axes=(0,))
    return oarlock.likely(missing.numbers()[0] == 0)


@oarlock.operator
def matrix_power(op: OpMaker) -> None:
    """Each matrix to a whole power."""
    op.input("X", "[..., N, N].")
    op.output("Out", "[..., N, N].")
    op.attr("n", int, "The power. If it is negative, a singular matrix is an error.")
    op.example(X=(2, 3, 3), n=3)
    op.example(X=(2, 2), n=-2)
    op.example(X=(2, 2), n=0)


@matrix_power.signature
def _(x: Value, *, n: int) -> Value:
    require_square(x)
    if n == 0:
        return movement.expanded(as_dtype(on_diagonal(x), x.dtype), x.shape)
    result = base = x if n > 0 else solvers.inverse(x)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


matrix_power.derive_gradient()


@oarlock.operator
def multi_dot(op: OpMaker) -> None:
    """The product of several matrices."""
    op.input("X", "Two or more matrices. The first and the last may be vectors.").duplicable()
    op.output("Out", "Their product.")
    op.example(X=[(2,), (2, 4), (4, 3)])


def _position_of_largest(*sizes: int) -> int:
    return sizes.index(max(sizes))


@multi_dot.signature
def _(xs: list[Value]) -> Value:
    require(len(xs) > 1, f"X must hold two tensors or more, found {len(xs)}")
    require_same_dtype(*xs)
    for index, x in enumerate(xs):
        require_rank(x, f"X[{index}]", *((1, 2) if index in (0, len(xs) - 1) else (2,)))
    chain = list(xs)
    while len(chain) > 1:  # summing over the largest size first keeps the partial products small
        index = int(oarlock.derive(_position_of_largest, *(x.shape[0] for x in chain[1:])))
        chain[index : index + 2] = [product(chain[index], chain[index + 1])]
    return chain[0]


multi_dot.derive_gradient()
