"""A plan that starts from the one before it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oarlock
from oarlock import ops
from oarlock_core.sizes import Basis, Tape
from support import noise

WEIGHT = noise(256, 256) / 16
#: The new tokens, and how much longer the cache is.
CHANGES = st.tuples(st.sampled_from([1, 1, 1, 2]), st.sampled_from([1, 1, 1, 0, -1, 9, -40]))


def decoder():
    with oarlock.Builder() as builder:
        x, past = builder.input("x", [-1, 256]), builder.input("past", [-1, 256])
        hidden = ops.matmul_v2(ops.tanh(first := ops.matmul_v2(x, WEIGHT)), WEIGHT) + first
        cache = ops.concat([past, hidden])
        mixed = ops.matmul_v2(ops.softmax(ops.matmul_v2(hidden, cache, trans_y=True) / 64), cache)
        place = ops.cast(ops.reduce_max(ops.shape(past) * np.int32([1, 0])), in_dtype=2, out_dtype=5)
        builder.output(ops.matmul_v2(mixed, WEIGHT) + place, cache, ops.matmul_v2(ops.relu(past), WEIGHT))
    return builder.program


def by_formula(x, past):
    hidden = np.tanh(x @ WEIGHT) @ WEIGHT + x @ WEIGHT
    cache = np.concatenate([past, hidden])
    weights = np.exp(hidden @ cache.T / 64)
    return weights / weights.sum(1, keepdims=True) @ cache @ WEIGHT + len(past), cache, np.maximum(past, 0) @ WEIGHT


@pytest.mark.parametrize("device", ["reference", "cpu", "opencl"])
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.lists(CHANGES, min_size=12, max_size=20))
def test_each_run_is_right_whatever_sizes_came_before(device, changes):
    session, length, runs = oarlock.Session(decoder(), device), 40, []
    for rows, change in changes:
        x, past = noise(rows, 256), noise(length := max(length + change, 0), 256)
        runs.append((session.run([x, past]), by_formula(x, past)))
    for found, expected in runs:
        for a, b in zip(found, expected, strict=True):
            assert_allclose(a, b, rtol=1e-4, atol=1e-4)


def test_a_growing_cache_leaves_other_kernels_bound(monkeypatch):
    session, bound, bind = oarlock.Session(decoder(), "reference"), [], oarlock.HostDevice.bind_kernel
    for length in 100, 101:
        session.run([noise(1, 256), noise(length, 256)])
    monkeypatch.setattr(oarlock.HostDevice, "bind_kernel", lambda *args: bound.append(args[1].name) or bind(*args))
    for length in range(102, 120):
        session.run([noise(1, 256), noise(length, 256)])
    assert bound.count("concat") == 18 and "tanh" not in bound


def test_a_replay_computes_only_what_may_differ():
    tape, calls = Tape(), []
    a, b = tape.input(4, Basis.REAL), tape.input(5, Basis.REAL)
    half, total = tape.apply(lambda x: calls.append(x) or x + 1, a // 2), a + b
    assert b < 9
    earlier = tape.replay([6, 5])
    calls.clear()
    values = tape.replay([7, 1], earlier)
    assert (values[half.index], values[total.index], calls) == (4, 8, [])
    assert tape.replay([8, 1], values)[half.index] == 5 and calls == [4]
    assert tape.replay([8, 9], values) is None
