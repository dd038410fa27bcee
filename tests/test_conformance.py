import pytest

import oarlock
from oarlock import ALL_DTYPES, testing

# For the kernels, and for the ops. A dtype takes up to a minute on each device; `oarlock conform` runs them all.
DTYPES = {
    "bare": (ALL_DTYPES, ["float32", "float16", "int64", "complex64"]),
    "reference": (["float32"], ["float32"]),
    "cpu": (["float32", "float16", "int64"], ["float32"]),
    "xpu:0": (["float32"], ["float32"]),
    "xpu:1": (["float32", "int64"], ["float32", "int64"]),
}


@pytest.mark.parametrize("device", DTYPES)
def test_conformance(device):
    """On `bare` this checks every decomposition against its reference kernel."""
    of_kernels, of_ops = DTYPES[device]
    results = list(testing.conform(device, dtypes=of_ops))
    if others := set(of_kernels) - set(of_ops):
        results += testing.conform(device, oarlock.kernel_spec_map(), others)
    assert [result for result in results if result.status == "failed"] == []
    assert ("kernel", "fused_conv2d", "float32", 0, "passed", "") in results
