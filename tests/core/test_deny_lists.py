import numpy as np
import pytest

import oarlock
from oarlock import FallbackError, FallbackWarning, OarlockWarning, Session, ops
from support import build, noise


@pytest.fixture
def program():
    return build(lambda x: ops.relu(x + x) * x, x=(-1, 4))


def fallen(program, device="toy", **options):
    ops = oarlock.check(program, device, **options).ops
    return {op.type: {use.cause for use in op.kernels} for op in ops if op.fallback_reason}


@pytest.mark.parametrize("deny", [["elementwise_add"], ["add"], "add", [" add , "]])
def test_by_op_or_kernel(program, deny):
    assert fallen(program) == {}
    assert fallen(program, deny=deny) == {"elementwise_add": {"deny list"}}


def test_a_denied_kernel_is_not_used_in_a_decomposition(program):
    assert fallen(program, deny=["maximum"]) == {"relu": {"deny list"}}


def test_by_paddles_kernel_name():
    assert fallen(build(ops.hard_swish, x=(2,)), "cpu", deny=["hardswish"]) == {"hard_swish": {"deny list"}}
    assert fallen(build(ops.reduce_sum, x=(2,)), "cpu", deny=["sum"]) == {"reduce_sum": {"deny list"}}


def test_each_variable_governs_its_own_devices(program, monkeypatch):
    monkeypatch.setenv("XPU_BLACK_LIST", "elementwise_mul")
    monkeypatch.setenv("CUSTOM_DEVICE_BLACK_LIST", "relu")
    assert set(fallen(program)) == {"relu"}
    assert fallen(program, "cpu") == {}
    monkeypatch.setenv("OARLOCK_DENY", "elementwise_add")
    assert set(fallen(program)) == {"relu", "elementwise_add"}
    assert set(fallen(program, "cpu")) == {"elementwise_add"}


def test_sessions_and_op_lists_obey(program):
    x = noise(2, 4)
    with pytest.warns(FallbackWarning, match="relu x1 .on the deny list"):
        np.testing.assert_allclose(Session(program, "toy", deny=["relu"]).run({"x": x})[0], np.maximum(2 * x, 0) * x)
    with pytest.raises(FallbackError):
        Session(program, "toy", fallback=False, deny=["relu"])
    assert oarlock.op_kernels("toy", deny=["relu"], only=["relu"]) == {"relu": {}}


def test_a_name_in_capitals(program):
    with pytest.warns(OarlockWarning, match="'Relu'; did you mean 'relu'"):
        Session(program, "toy", deny=["Relu"])


def test_a_name_that_matches_nothing(program):
    with pytest.warns(OarlockWarning, match="deny: no op or kernel is called 'rellu'; did you mean 'relu'"):
        assert fallen(program, deny=["rellu"]) == {}
