import pytest

from oarlock import ALL_DTYPES, testing

# A dtype takes some seconds on each device. `oarlock conform` runs them all.
DTYPES = {
    "bare": ALL_DTYPES,
    "reference": ["float32"],
    "cpu": ["float32", "float16", "int64"],
    "xpu:0": ["float32"],
    "xpu:1": ["float32", "int64"],
}


@pytest.mark.parametrize("device", DTYPES)
def test_conformance(device):
    """On `bare` this checks every decomposition against its reference kernel."""
    results = list(testing.conform(device, dtypes=DTYPES[device]))
    assert [result for result in results if result.status == "failed"] == []
    assert ("kernel", "fused_conv2d", "float32", 0, "passed", "") in results
