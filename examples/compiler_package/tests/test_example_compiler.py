import oarlock
import oarlock.testing
from oarlock.examples import Trial


def test_every_portable_kernel_runs_on_the_device_and_is_right():
    results = oarlock.testing.conform("cc", oarlock.kernel_spec_map(), ["float32"])
    statuses = {(result.name, result.status, result.detail) for result in results if result.kind == "kernel"}
    portable = set(filter(Trial("cc").has_kernel, oarlock.kernel_spec_map()))
    # Some specs, such as `svd`, have only a NumPy kernel.
    left = {status for status in statuses if status[1] == "unsupported" and status[0] not in portable}
    assert [status for status in statuses - left if status[1] != "passed"] == [] and len(statuses - left) > 90
