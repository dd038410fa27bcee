import itertools

import numpy as np
import pytest

import oarlock
from oarlock import FallbackWarning, OarlockError, Session, ops
from support import build, noise


def test_check_counts_the_bytes_that_a_profile_sees():
    program = build(lambda x: ops.relu(ops.toy_gate(x * 2)), x=(-1, 5))
    transfers = oarlock.check(program, "toy", shapes={"x": (3, 5)}).transfers
    assert [item[:3] for item in transfers] == [("host", "toy", 60), ("toy", "host", 60)] * 2
    assert [item.nbytes for item in oarlock.check(program, "toy").transfers] == [20] * 4
    assert oarlock.check(program, "cpu").transfers == []
    with pytest.warns(FallbackWarning):
        session = Session(program, "toy")
    (result,), events = session.profile({"x": noise(3, 5)})
    np.testing.assert_array_equal(result, session.run({"x": noise(3, 5)})[0])
    assert [event.nbytes for event in events if event.kind == "transfer"] == [60] * 4
    kernels = [(event.op_type, event.device) for event in events if event.kind == "kernel"]
    assert kernels == [("elementwise_mul", "toy"), ("toy_gate", "cpu"), ("relu", "toy")]


def test_fused_ops_name_each_other():
    program = build(lambda x: ops.tanh(ops.softmax(ops.relu(x @ noise(4, 4) + noise(4)))), x=(2, 4))
    assert [op.fused_with for op in oarlock.check(program, "cpu").ops] == [(1, 2), (0, 2), (0, 1), (), ()]


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_a_tensor_can_be_copied_between_any_two_devices(shape):
    for source, target in itertools.product(oarlock.available_devices(), repeat=2):
        copy = oarlock.copy_to(oarlock.copy_to(noise(*shape), source), target)
        assert copy.device is oarlock.open_device(target)
        np.testing.assert_array_equal(copy.numpy(), noise(*shape), strict=True)


def test_a_copy_of_a_dtype_that_the_device_lacks():
    with pytest.raises(OarlockError, match="cannot copy to toy: it has no float64"):
        oarlock.copy_to(np.zeros(2), "toy")
