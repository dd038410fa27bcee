"""A run ends at its timeout, or when its session is closed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from oarlock import Block, OarlockError, Op, Program, Session, Variable
from support import build

LIMITS = {name: {"limit": np.float32([limit])} for name, limit in [("endless", np.inf), ("short", 3)]}


def counting(persistable):
    """Count from where the counter stands until it reaches the input."""
    variables = [
        Variable("limit", shape=(1,)),
        Variable("count", shape=(1,), persistable=persistable),
        Variable("more", "bool", (1,)),
    ]
    test = Op("less_than", {"X": ["count"], "Y": ["limit"]}, {"Out": ["more"]})
    start = [] if persistable else [Op("fill_constant", {}, {"Out": ["count"]}, {"shape": [1], "dtype": 5})]
    loop = Op("while", {"Condition": ["more"]}, {}, {"sub_block": 1})
    body = Block(0, ops=[Op("increment", {"X": ["count"]}, {"Out": ["count"]}), test])
    params = {"count": np.float32([0])} if persistable else {}
    return Program(
        [Block(-1, {x.name: x for x in variables}, [*start, test, loop]), body], ["limit"], ["count"], params
    )


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("persistable", [False, True])
def test_a_timeout_ends_an_endless_loop_and_changes_nothing(device, persistable):
    session = Session(counting(persistable), device)
    with pytest.raises(OarlockError, match=r"timeout of 0\.05 s") as caught:
        session.run(LIMITS["endless"], timeout=0.05)
    assert isinstance(caught.value, TimeoutError)
    assert session.run(LIMITS["short"], timeout=600)[0] == 3


@pytest.fixture
def looping(monkeypatch):
    """Set once a loop's body has been entered."""
    from oarlock_paddle.operators import control

    entered, read = threading.Event(), control.one_element
    monkeypatch.setattr(control, "one_element", lambda scope, *args: scope.dry or entered.set() or read(scope, *args))
    return entered


@pytest.mark.parametrize("persistable", [False, True])
def test_closing_ends_a_run_and_a_run_that_waits_for_it_times_out(persistable, request):
    session = Session(counting(persistable), "reference")
    entered = request.getfixturevalue("looping")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(session.run, LIMITS["endless"], timeout=120)
        assert entered.wait(60)
        with pytest.raises(TimeoutError):
            session.run(LIMITS["endless"], timeout=0.05)
        session.close()
        with pytest.raises(OarlockError, match="the session is closed"):
            running.result()


@pytest.mark.parametrize("device", ["reference", "cpu", "opencl"])
def test_a_timeout_ends_a_long_run_of_kernels(device):
    def powers(x):
        for _ in range(300):
            x = x @ x
        return x

    session = Session(build(powers, x=(-1, -1)), device)
    assert session.run({"x": np.eye(2, dtype="float32")})[0].trace() == 2
    with pytest.raises(TimeoutError):
        session.run({"x": np.eye(1500, dtype="float32")}, timeout=0.2)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "1", True])
def test_a_timeout_is_a_positive_number(timeout):
    with pytest.raises(OarlockError, match="timeout must be a positive number"):
        Session(build(oarlock.ops.relu, x=(1,)), "reference").run({"x": np.float32([1])}, timeout=timeout)
