import numpy as np
import pytest

import oarlock
import oarlock.testing


@pytest.mark.parametrize("device", ["reference", "opencl"])
def test_values(device):
    with oarlock.Builder() as builder:
        x = builder.input("x", (-1, 2))
        builder.output(oarlock.ops.squareplus(x, b=16.0), oarlock.ops.row_norm(x, epsilon=11.0))
    session = oarlock.Session(builder.program, device=device, fallback=False)

    smooth, lengths = session.run({"x": np.float32([[3, 4], [-3, 0]])})

    np.testing.assert_allclose(smooth, [[4, 2 + 8**0.5], [1, 2]], rtol=1e-6)
    np.testing.assert_allclose(lengths, [[6], [20**0.5]], rtol=1e-6)


@pytest.mark.parametrize("op", ["squareplus", "row_norm"])
def test_the_checks_pass_on_kernels_of_its_own(op):
    oarlock.testing.check_op(op, devices=["reference", "opencl"])
    assert [use.how for use in oarlock.op_kernels("opencl", only=[op])[op]["float32"]] == ["own"]
