import numpy as np
import pytest

import oarlock
from oarlock.testing import check_gradient

OPS = ["softcap", "unit_rows"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values(dtype):
    x = np.array([[3, 4], [-5, 12]], dtype)
    np.testing.assert_allclose(oarlock.ops.softcap(x, cap=2), 2 * np.tanh(x / 2), rtol=1e-6)
    out, norm = oarlock.ops.unit_rows(x, np.array([5, 13], dtype))
    np.testing.assert_allclose(out, [[3, 10.4], [-25 / 13, 12]], rtol=1e-6)
    np.testing.assert_allclose(norm, [5, 13], rtol=1e-6)
    assert out.dtype == norm.dtype == dtype


@pytest.mark.parametrize("op", OPS)
def test_gradients(op):
    check_gradient(op)
    check_gradient(op, X=(2, 2, 5))


@pytest.mark.parametrize("op", [*OPS, *(op + "_grad" for op in OPS)])
def test_listed_under_this_package(op):
    assert oarlock.provider(op) == "oarlock-c-example"
    assert set(oarlock.op_kernels("reference", only=[op])[op]) == {"float32", "float64"}


def test_a_wrong_gain_is_refused():
    with pytest.raises(oarlock.OarlockError, match=r"Gain must have the shape \[3\]"):
        oarlock.ops.unit_rows(np.ones((2, 3)), np.ones(4))
