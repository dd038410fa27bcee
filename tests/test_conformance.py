import pytest

from oarlock import testing


@pytest.mark.parametrize("device", ["reference", "cpu", "bare", "xpu:0", "xpu:1"])
def test_conformance(device):
    """On `bare` this checks every decomposition against its reference kernel."""
    results = list(testing.conform(device))
    assert [result for result in results if result.status == "failed"] == []
    assert ("kernel", "fused_conv2d", "float32", 0, "passed", "") in results
