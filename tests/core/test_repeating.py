"""The shortcut for a run that is like the one before."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import OarlockError, Session, ops
from oarlock._running.run import Run
from support import build, noise

X = noise(3, 4)


@pytest.fixture(params=["reference", "cpu"])
def session(request):
    """It has run once."""
    with oarlock.Builder() as builder:
        x, ids = builder.input("x", [-1, 4]), builder.input("ids", [-1], "int64")
        builder.output(ops.tanh(x), ops.gather(x, ids))
    session = Session(builder.program, request.param)
    session.run([X, np.array([0, 1])])
    return session


def test_it_is_taken_for_new_values(session, monkeypatch):
    monkeypatch.setattr(Run, "segment", lambda *_: pytest.fail("it took the long way"))
    first, second = session.run({"ids": np.array([2, 0]), "x": -X}), session.run([X, np.array([1, 1])])
    assert_array_equal(first[1], -X[[2, 0]])
    assert_array_equal(second[1], X[[1, 1]])
    assert_allclose(first[0], np.tanh(-X), rtol=1e-6)


@pytest.mark.parametrize("x", [X[:2], X.astype("float64"), X.astype(">f4"), X.tolist(), X[::-1]])
def test_other_inputs_get_their_own_results(session, x):
    for given in x, x, X:
        assert_array_equal(session.run([given, np.array([1, 0])])[1], np.float32(given)[[1, 0]])


def test_other_outputs_can_be_asked_for(session):
    feed, (_, gathered) = [X, np.array([1, 0])], session.outputs
    assert_array_equal(*session.run(feed, [gathered]), X[[1, 0]])
    assert len(session.run(feed)) == 2
    session.outputs[:] = [gathered, gathered]
    for _ in range(2):
        assert not np.shares_memory(*session.run(feed))


def test_faults_are_still_errors(session):
    with pytest.raises(OarlockError, match="gather"):
        session.run([X, np.array([0, 3])])
    with pytest.raises(oarlock.OarlockError, match="timeout"):
        session.run([X, np.array([0, 1])], timeout=1e-9)
    with pytest.raises(OarlockError, match="no value is given for the input 'ids'"):
        session.run({"x": X})
    session.close()
    with pytest.raises(OarlockError, match="closed"):
        session.run([X, np.array([0, 1])])


def test_a_plan_that_depends_on_values_is_made_anew():
    with oarlock.Builder() as builder:
        x, shape = builder.input("x", [3, 4]), builder.input("shape", [2], "int32")
        builder.output(ops.reshape2(ops.tanh(x), Shape=shape))
    session = Session(builder.program, "reference")
    for sizes in (2, 6), (6, 2):
        assert session.run([X, np.int32(sizes)])[0].shape == sizes


def test_an_input_that_is_an_output_is_copied():
    session = Session(build(lambda x: ops.assign(x), x=(3, 4)), "reference")
    for _ in range(2):
        assert not np.shares_memory(session.run(X)[0], X)
