import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oarlock
from oarlock import ops
from oarlock_ops.kernels.movement import reshape
from support import build, noise

SIZES = st.integers(0, 3)


def regrouped(x, cuts, runs):
    return tuple(math.prod(x.shape[cuts[run] : cuts[run + 1]]) for run in runs)


@oarlock.operator
def regroup(op):
    op.input("X", "A tensor.")
    op.output("Out", "Its elements, in a shape whose sizes are those of runs of its axes.")
    op.attr("cuts", list[int], "Where the runs begin and end.")
    op.attr("runs", list[int], "Their order.")


@regroup.signature
def _(x, *, cuts, runs):
    return reshape(x, shape=regrouped(x, cuts, runs))


@pytest.fixture(autouse=True)
def _installed(_forget_registrations):
    oarlock.register(regroup)


@settings(max_examples=200)
@given(st.lists(st.tuples(SIZES, SIZES), min_size=1, max_size=5), st.data())
def test_reshapes_of_a_transposed_tensor_for_any_sizes(sizes, data):
    """The reshape's axes are runs of the tensor's, so which sizes happen to be equal differs between the inputs."""
    rank = len(sizes)
    order = data.draw(st.permutations(range(rank)))
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, rank), max_size=3))), rank]
    runs = data.draw(st.permutations(range(len(cuts) - 1)))

    program = build(
        lambda x: ops.relu(ops.regroup(ops.transpose2(x, axis=order), cuts=cuts, runs=runs)), x=(-1,) * rank
    )
    session = oarlock.Session(program, "reference")
    for shape in zip(*sizes, strict=True):
        moved = noise(*shape).transpose(order)
        (found,) = session.run({"x": noise(*shape)})
        assert found.shape == regrouped(moved, cuts, runs)
        np.testing.assert_array_equal(found, np.maximum(moved.reshape(found.shape), 0))


def test_a_channel_shuffle_between_convolutions_is_one_copy():
    def network(x):
        x = ops.reshape2(ops.conv2d(x, noise(8, 3, 1, 1), data_format="NCHW"), shape=[-1, 2, 4, 5, 6])
        return ops.conv2d(ops.reshape2(ops.transpose2(x, axis=[0, 2, 1, 3, 4]), shape=[-1, 8, 5, 6]), noise(2, 8, 1, 1))

    program, feed = build(network, x=(-1, 3, 5, 6)), {"x": noise(2, 3, 5, 6)}
    (found,), events = oarlock.Session(program, "cpu").profile(feed)
    np.testing.assert_allclose(found, oarlock.Session(program, "reference").run(feed)[0], atol=1e-5)
    assert [x.name for x in events if x.kind == "kernel"] == ["transpose", "conv2d"] * 2 + ["transpose"]
