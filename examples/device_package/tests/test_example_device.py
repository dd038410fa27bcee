import numpy as np
import pytest

import oarlock
import oarlock.testing

KERNELS = ["add", "multiply", "divide", "maximum", "exp", "reduce_sum", "reduce_max", "matmul"]
OPS = ["matmul_v2", "elementwise_add", "relu", "sigmoid", "softmax"]
test_conformance = oarlock.testing.conformance_tests("dense:1", dtypes=["float32"], only=[*KERNELS, *OPS])

FEED = {"x": np.float32([[1, -2]]), "weight": np.float32([[3, 1], [1, 1]])}
EXPECTED = np.array([[np.e, 1]]) / (np.e + 1)


def classifier():
    with oarlock.Builder() as builder:
        x, weight = builder.input("x", (-1, 2)), builder.input("weight", (2, 2))
        builder.output(oarlock.ops.softmax(oarlock.ops.relu(x @ weight)))
    return builder.program


def test_the_second_generation_runs_a_classifier_by_decompositions():
    (found,) = oarlock.Session(classifier(), device="dense:1", fallback=False).run(FEED)
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-6)


def test_the_first_generation_falls_back_for_what_its_list_lacks():
    with pytest.warns(oarlock.FallbackWarning, match="softmax"):
        (found,) = oarlock.Session(classifier(), device="dense:0").run(FEED)
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-6)


def test_a_declined_call_says_why():
    with oarlock.Builder() as builder:
        x = builder.input("x", (2, 2, 2))
        builder.output(x @ x)
    with pytest.raises(oarlock.FallbackError, match="must be one matrix"):
        oarlock.Session(builder.program, device="dense:1", fallback=False).run({"x": np.ones((2, 2, 2), "float32")})
