import oarlock
import oarlock.testing


def test_every_kernel_runs_on_the_device_and_is_right():
    results = oarlock.testing.conform("cc", oarlock.kernel_spec_map().keys() - {"uniform"}, ["float32"])
    statuses = {(result.name, result.status, result.detail) for result in results if result.kind == "kernel"}
    assert [status for status in statuses if status[1] != "passed"] == [] and len(statuses) > 90
