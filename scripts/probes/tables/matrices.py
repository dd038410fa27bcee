"""Solvers and factorizations. Vectors are compared only through their shapes, since their signs are arbitrary."""

import math

import numpy as np

from oarlock import Array
from probes import Table, dynamic, floats, grid, i32, probe, var, weight

REALS = "float32", "float64"
NUMBERS = *REALS, "complex64", "complex128"


def _steady(*shape: int, dtype: str = "float32") -> Array:
    """Return matrices that are far from singular, and positive definite by either triangle."""
    return (floats(*shape, dtype=dtype, low=-1, high=1) + 4 * np.eye(shape[-2], shape[-1])).astype(dtype)


def _solvers() -> Table:
    for dtype in NUMBERS:
        since = {} if dtype in REALS else {"since": "3.3.0"}
        for shape in (3, 3), (2, 1, 2, 2), (1, 1, 1):
            for op in "inverse", "determinant", "slogdeterminant":
                yield probe(op, Input=dynamic(_steady(*shape, dtype=dtype)[..., ::-1].copy()), **since)
        for n in -3, 0, 1, 6:
            yield probe("matrix_power", X=_steady(2, 2, 2, dtype=dtype), n=n, **since)
        if dtype in REALS:
            yield probe("solve", X=_steady(2, 3, 3, dtype=dtype), Y=floats(2, 3, 2, dtype=dtype))
        for attrs in grid(upper=[False, True], transpose=[False, True], unitriangular=[False, True]):
            x, y = _steady(2, 1, 3, 3, dtype=dtype), floats(2, 3, 1, dtype=dtype)
            yield probe("triangular_solve", X=x, Y=y, **attrs, **since)
    for a, b in ((3, 3), (3,)), ((2, 3, 3), (3,)), ((2, 3, 3), (2, 3)), ((2, 3, 3), (3, 2)), ((3, 3), (2, 3, 1)):
        yield probe("solve", X=dynamic(_steady(*a)), Y=dynamic(floats(*b)))
    for attrs in grid(upper=[False, True]):
        yield probe("cholesky_solve", X=floats(2, 3, 2), Y=weight(_steady(3, 3)), **attrs)
    for shapes in [(3,), (3,)], [(2, 3), (3,)], [(3,), (3, 4), (4,)], [(2, 3), (3, 5), (5, 1), (1, 4)]:
        yield probe("multi_dot", X=[dynamic(floats(*shape)) for shape in shapes])
    singular = np.array([[1, 2], [2, 4]], "float32")
    yield probe("determinant", Input=singular)
    yield probe("slogdeterminant", Input=singular)
    yield probe("inverse", Input=singular, refused=True)
    yield probe("inverse", Input=floats(2, 3), refused=True)
    yield probe("solve", X=singular, Y=floats(2), refused=True)
    yield probe("multi_dot", X=[floats(2, 3), floats(3), floats(3, 2)], refused=True)


def _least_squares() -> Table:
    outputs = {"gels": "", "gelsy": "Rank", "gelsd": "Rank SingularValues", "gelss": "Rank SingularValues"}
    for driver, rest in outputs.items():
        for shape in (4, 2), (2, 4, 3), (2, 3), (3, 3):
            x, y = _steady(*shape, dtype="float64"), floats(*shape[:-1], 2, dtype="float64")
            yield probe("lstsq", X=dynamic(x), Y=y, driver=driver, outputs=f"Solution Residuals {rest}")
        if rest:
            x = np.array([[[1, 2], [2, 4], [3, 6]], [[1, 0], [0, 1], [1, 1]]], "float64")
            y, rcond = floats(2, 3, 1, dtype="float64"), var(np.array([1e-6], "float32"))
            yield probe("lstsq", X=x, Y=y, driver=driver, rcond=rcond, outputs=f"Solution Residuals {rest}")


def _factorizations() -> Table:
    for dtype in NUMBERS:
        since = {} if dtype in REALS else {"since": "3.3.0"}
        for shape in (3, 3), (2, 4, 2), (2, 3):
            x = floats(*shape, dtype=dtype)
            yield probe("lu", X=dynamic(x), **since)
            yield probe("lu_unpack", X=x, Pivots=np.full((*shape[:-2], min(shape[-2:])), shape[-2], "int32"), **since)
            for mode in "reduced", "complete", "r":
                yield probe("qr", X=x, mode=mode, outputs="R" if mode == "r" else "", **since)
            yield probe("svd", X=dynamic(x), outputs="S", **since)
            yield probe("svd", X=x, full_matrices=True, tolerance=math.inf, **since)
            yield probe("matrix_rank", X=x, **since)
        for triangle in "LU":
            yield probe("eigh", X=floats(2, 3, 3, dtype=dtype), UPLO=triangle, outputs="Eigenvalues")
            yield probe("eigvalsh", X=floats(3, 3, dtype=dtype), UPLO=triangle, is_test=True, outputs="Eigenvalues")
        yield probe("eigh", X=floats(2, 2, dtype=dtype), tolerance=math.inf)
        yield probe("eig", X=floats(2, 2, 2, dtype=dtype), tolerance=math.inf)
        # The order of eigenvalues depends on rounding, unless they lie far apart.
        apart = floats(2, 3, 3, dtype=dtype, low=-0.5, high=0.5) + np.diag([16, 8, 2]).astype(dtype)
        yield probe("eig", X=apart, outputs="Eigenvalues")
        yield probe("eigvals", X=apart)
    for attrs in grid(upper=[False, True]):
        yield probe("cholesky", X=_steady(2, 3, 3), **attrs)
        yield probe("cholesky", X=-_steady(2, 2), refused=True, **attrs)
    yield probe("lu", X=np.array([[[1, 2, 3], [2, 4, 6], [4, 8, 1]], np.zeros((3, 3))], "float32"))
    yield probe("lu", X=floats(2, 2), pivots=False, refused=True)
    yield probe("lu_unpack", X=floats(2, 2), Pivots=i32([2, 2]), unpack_pivots=False, outputs="L U")
    yield probe("lu_unpack", X=floats(2, 2), Pivots=i32([2, 2]), unpack_ludata=False, outputs="Pmat")
    x = np.array([np.diag([3, -1, 1e-9]), [[1, 9, 9], [1, 1, 9], [0, 0, 0]]], "float32")
    for attrs in grid(hermitian=[False, True], use_default_tol=[False, True]):
        yield probe("matrix_rank", X=x, tol=1.5, **attrs)
        yield probe("matrix_rank", X=x, TolTensor=np.array([[0], [2]], "float32"), **attrs)
    for inputs in grid(rtol=[None, np.array([0.5, 0], "float32")], hermitian=[False, True]):
        yield probe("matrix_rank_atol_rtol", x=x, atol=np.array([0, 2], "float32"), since="3.0.0", **inputs)


def probes() -> Table:
    yield from _solvers()
    yield from _least_squares()
    yield from _factorizations()
