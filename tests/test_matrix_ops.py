"""Linear algebra: what probes cannot compare, since vectors have no set sign, and bad input."""

import warnings

import numpy as np
import pytest

import oarlock
from oarlock import OarlockError, ops
from oarlock.testing import check_gradient
from support import build, noise

V3 = 3_003_000
SINGULAR = np.float32([[1, 2], [0, 0]])


def matrices(*shape, dtype):
    return (noise(*shape) + (1j * noise(*shape, seed=1) if "complex" in dtype else 0)).astype(dtype)


def adjoint(x):
    return x.conj().swapaxes(-2, -1)


def close(found, expected):
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5), (4, 4), (0, 2, 2), (2, 0, 3)])
def test_the_factors_multiply_to_the_matrix(shape, dtype):
    x, size = matrices(*shape, dtype=dtype), min(shape[-2:])
    for full in False, True:
        u, values, vh = ops.svd(x, full_matrices=full)
        close(u[..., :size] * values[..., None, :] @ vh[..., :size, :], x)
        close(adjoint(u) @ u, np.eye(u.shape[-1]))
        close(vh @ adjoint(vh), np.eye(vh.shape[-2]))
    close(np.matmul(*ops.qr(x)), x)
    swaps, left, right = ops.lu_unpack(*ops.lu(x)[:2])
    close(swaps @ left @ right, x)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_eigenvectors(dtype):
    x = matrices(2, 4, 4, dtype=dtype)
    hermitian = x + adjoint(x)
    unread = np.where(np.tri(4, k=-1), np.nan, hermitian)
    for matrix, (values, vectors) in (x, ops.eig(x)), (hermitian, ops.eigh(unread, UPLO="U")):
        close(matrix @ vectors, vectors * values[..., None, :])
        close(np.linalg.norm(vectors, axis=-2), 1)


@pytest.mark.parametrize(
    ("op_type", "function", "cause"),
    [
        ("inverse", ops.inverse, "singular"),
        ("solve", lambda x: ops.solve(x, x), "singular"),
        ("triangular_solve", lambda x: ops.triangular_solve(x, x), "singular"),
        ("cholesky_solve", lambda x: ops.cholesky_solve(x, x), "singular"),
        ("matrix_power", lambda x: ops.matrix_power(x, n=-1), "singular"),
        ("cholesky", ops.cholesky, "not positive definite"),
        ("svd", lambda x: ops.svd(1 / x), "NaN or an infinity"),
        ("eigvals", lambda x: ops.eigvals(x / x), "NaN or an infinity"),
        ("lu_unpack", lambda x: ops.lu_unpack(x, np.int32([1, 3])), "pivots must be from 1 to 2, found 3"),
    ],
)
@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_matrix_without_an_answer_is_an_error_that_names_the_op(op_type, function, cause, device):
    with pytest.raises(OarlockError, match=f"{op_type}.*{cause}"):
        oarlock.Session(build(function, x=(2, 2)), device).run({"x": SINGULAR})


def test_gradients_where_the_plain_formulas_divide_by_zero():
    close(oarlock.grad(ops.determinant)(SINGULAR), [[0, 0], [-2, 1]])
    close(oarlock.grad(lambda x: ops.reduce_sum(ops.svd(x)[1]))(np.eye(3)), np.eye(3))
    close(oarlock.grad(lambda x: ops.reduce_sum(ops.eigh(x)[0]))(np.eye(3)), np.eye(3))


def test_gradients_of_other_modes():
    check_gradient("qr", X=(2, 4))
    check_gradient("qr", X=(3, 2), mode="r")
    check_gradient("svd", X=(3, 3), full_matrices=True)
    with pytest.raises(OarlockError, match="complete factors"):
        check_gradient("qr", X=(3, 2), mode="complete")


def test_residuals_follow_the_rank_from_run_to_run():
    program = build(lambda x, y: ops.lstsq(x, y, rcond=1e-5, driver="gelsd", op_version=V3), x=(3, 2), y=(3, 1))
    session, y = oarlock.Session(program, "cpu"), np.float32([[1], [2], [3]])
    for x, residuals in (np.eye(3, 2), [9]), (np.ones((3, 2)), []), (np.eye(3, 2, -1), [1]):
        assert session.run({"x": x.astype("float32"), "y": y})[1].tolist() == residuals


def test_paddle_3s_by_products_survive_saving(tmp_path):
    def function(x):
        fitted = ops.lstsq(x, x, driver="gelsy", op_version=V3)
        return ops.matrix_rank(x, op_version=V3), ops.lu(x, op_version=V3)[2], fitted[1]

    oarlock.save(build(function, x=(3, 2)), tmp_path)
    results = oarlock.Session(oarlock.load(tmp_path), "reference").run({"x": noise(3, 2)})
    assert [(x.dtype.name, x.tolist()) for x in results] == [("int64", 2), ("int32", 0), ("float32", [])]


@pytest.mark.parametrize("hermitian", [False, True])
def test_two_tolerances_and_the_angle_of_nan_survive_saving(tmp_path, hermitian):
    def function(x, atol, y):
        attrs = {"hermitian": hermitian, "op_version": V3}
        ranks = (ops.matrix_rank_atol_rtol(x, atol, rtol, **attrs) for rtol in (None, np.float32([0.5, 0, 0])))
        return *ranks, ops.angle(y, op_version=V3)

    oarlock.save(build(function, x=(3, 3), atol=(3,), y=(2,)), tmp_path)
    feed = {"x": np.diag(np.float32([-3, 1, 1e-9])), "atol": np.float32([0, 1e-12, 2]), "y": np.float32([np.nan, 1])}
    results = oarlock.Session(oarlock.load(tmp_path), "reference").run(feed)
    np.testing.assert_equal([x.tolist() for x in results], [[2, 3, 1], [1, 3, 1], [np.nan, 0]])


def test_a_device_without_complex_numbers_falls_back_and_says_so():
    program = build(lambda x: ops.abs(ops.as_complex(x) * 1j) + 1, x=(1, 2))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        close(oarlock.Session(program, "xpu:0").run({"x": np.float32([[3, 4]])})[0], 6)
    assert [item.category for item in caught] == [oarlock.FallbackWarning] and "as_complex" in str(caught[0].message)
    with pytest.raises(oarlock.FallbackError, match="as_complex"):
        oarlock.Session(program, "xpu:0", fallback=False)
