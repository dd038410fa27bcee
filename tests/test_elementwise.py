"""What the probes cannot ask Paddle 2.6.2: the accuracy of erf, and the definitions that Paddle 3 changed."""

import math

import numpy as np
import pytest

from oarlock import OarlockError, ops


def f32(*values):
    return np.array(values, "float32")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_erf_is_within_a_few_ulps(dtype):
    x = np.concatenate([np.linspace(-7, 7, 50_001), np.geomspace(1e-4, 1e-2, 999), [np.inf, -np.inf]]).astype(dtype)
    expected = np.array([math.erf(number) for number in x.tolist()])
    np.testing.assert_allclose(ops.erf(x), expected, rtol=4 * float(np.finfo(dtype).eps))


def test_paddle3_definitions():
    """The expected values are those of Paddle 3.3.1."""
    close = np.testing.assert_allclose
    close(ops.round(f32(0.5, 1.5, 2.5, -0.5), op_version=3_003_001), [0, 2, 2, 0])
    close(ops.round(f32(0.125, 1.555), op_version=3_003_001, decimals=2), [0.12, 1.56])
    close(ops.round(f32(25, 35), op_version=3_003_001, decimals=-1), [20, 40])
    close(ops.hard_shrink(f32(0.5, -0.5, 0.4), op_version=3_003_001), [0.5, -0.5, 0])
    assert ops.equal(f32(0, np.inf), f32(1e-9, np.inf), op_version=3_003_001).tolist() == [False, True]
    loss = ops.sigmoid_cross_entropy_with_logits(
        f32(1, -2, 3), f32(1, 0.3, -100), f32(2, 3, 4), normalize=True, op_version=3_003_001
    )
    close(loss, [0.31326166, 2.490392, 0], rtol=1e-6)


def test_quantizing_refuses_scales_that_it_would_not_use():
    with pytest.raises(OarlockError, match="expected one scale"):
        ops.quantize_linear(f32(1, 2), f32(1, 2), f32(0, 0), quant_axis=-1)
