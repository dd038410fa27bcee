"""A fork copies every lock as it is, but only the thread that forked."""

import multiprocessing
import threading

import numpy as np
import pytest

import oarlock
from oarlock import ops


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("busy", ["lowering", "training"])
def test_a_child_can_use_a_session_that_another_thread_was_in(busy):
    armed, entered, release = threading.Event(), threading.Event(), threading.Event()

    def hold_up(phase):
        if phase == busy and armed.is_set():
            armed.clear()
            entered.set()
            release.wait()

    @oarlock.operator
    def held_up(op):
        """Passes X on."""
        op.input("X", "")
        op.output("Out", "")

    @held_up.infer
    def _(x):
        hold_up("lowering")
        int(x.shape[0])  # so that each size is lowered anew
        return x.type

    @held_up.kernel("reference")
    def _(x):
        hold_up("training")
        return x

    oarlock.register(held_up)
    with oarlock.Builder() as builder:
        result = ops.held_up(builder.input("x", [-1]))
        if busy == "training":
            total = builder.parameter("total", np.zeros(3, "float32"))
            result = builder.append("elementwise_add", X=total, Y=result, outputs={"Out": total})
        builder.output(result)
    session, feed = oarlock.Session(builder.program, "reference"), {"x": np.arange(3, dtype="float32")}

    def in_child():
        np.testing.assert_array_equal(session.run(feed)[0], [0, 1, 2])

    armed.set()
    thread = threading.Thread(target=session.run, args=[feed])
    child = multiprocessing.get_context("fork").Process(target=in_child)
    thread.start()
    try:
        assert entered.wait(30)
        child.start()
        child.join(30)
        assert child.exitcode == 0
    finally:
        release.set()
        thread.join()
        if child.is_alive():
            child.kill()
