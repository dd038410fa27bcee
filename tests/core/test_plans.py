"""New shapes, memory reuse, and what cuts a program into stages."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import Block, OarlockError, Op, Session, Variable, ops
from oarlock._running.memory import OffsetAllocator
from support import build, noise

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")


@pytest.fixture
def lowerings():
    """Registers `counted`, an op that passes X through `lowerings.rule`, and counts how often it is lowered."""

    class Counter:
        count = 0
        rule = staticmethod(lambda x: x)

    @oarlock.operator
    def counted(op):
        """Counts."""
        op.input("X", "")
        op.output("Out", "")

    @counted.signature
    def _(x):
        Counter.count += 1
        return Counter.rule(x)

    oarlock.register(counted)
    return Counter


def test_new_shapes_are_not_lowered_again(lowerings):
    def model(x):
        y = ops.conv2d(x, noise(4, 2, 3, 3), strides=[2, 2], padding_algorithm="SAME")
        return ops.counted(
            ops.reshape2(y + ops.pool2d(y, ksize=[1, 1], adaptive=True, pooling_type="avg"), shape=[0, -1])
        )

    session = Session(build(model, x=(-1, 2, -1, -1)), "cpu")
    lowerings.count = 0
    for batch, height, width in (1, 1, 1), (2, 7, 4), (3, 12, 33):
        (result,) = session.run({"x": noise(batch, 2, height, width)})
        assert result.shape == (batch, 4 * -(-height // 2) * -(-width // 2))
    assert lowerings.count == 0


def test_a_branch_on_a_size_is_lowered_once_each_way(lowerings):
    lowerings.rule = lambda x: x * 2 if x.shape[0] % 2 else x + 1
    session = Session(build(ops.counted, x=(-1,)), "reference")
    lowerings.count = 0
    assert [session.run({"x": np.full(n, 5, "f")})[0][0] for n in range(1, 7)] == [10, 6] * 3
    assert lowerings.count == 1


def test_a_rank_may_depend_on_a_size():
    session = Session(build(lambda x: ops.squeeze2(x, axes=[0, 1]), x=(-1, -1, 2)), "toy")
    shapes = [session.run({"x": noise(*shape, 2)})[0].shape for shape in [(1, 1), (3, 1), (3, 4), (1, 4), (1, 1)]]
    assert shapes == [(2,), (3, 2), (3, 4, 2), (4, 2), (2,)]


@pytest.mark.parametrize("size", [2, 200])
def test_computed_elements_can_decide_a_shape(size):
    """A small tensor is computed by the plan, and a large one ends a stage."""

    def model(x, counts):
        return ops.reshape2(x, Shape=ops.slice(counts * 2, axes=[0], starts=[0], ends=[2]))

    session = Session(build(model, x=(48,), counts=((size,), "int32")), "toy")
    for counts in [1, 12], [3, 4], [1, 12]:
        (result,) = session.run({"x": noise(48), "counts": np.resize(np.int32(counts), size)})
        assert_array_equal(result, noise(48).reshape(2 * counts[0], -1), strict=True)


@pytest.mark.parametrize("device", ["reference", "cpu", "toy"])
def test_an_output_shape_may_depend_on_the_data(device):
    session = Session(build(lambda x: ops.concat([ops.toy_positives(x * 2) + 1, x]), x=(3,)), device)
    assert session.run({"x": np.float32([1, -1, 2])})[0].tolist() == [3, 5, 1, -1, 2]
    assert session.run({"x": np.float32([-1, -1, -2])})[0].tolist() == [-1, -1, -2]


def looping(*body):
    block = Block(variables={"x": Variable("x", shape=(2,)), "n": Variable("n", "int64")})
    block.ops = [Op("toy_repeat", {"Count": ["n"]}, attrs={"body": 1})]
    return oarlock.Program([block, Block(0, {"t": Variable("t")}, list(body))], ["x", "n"], ["x"])


def test_a_control_op_runs_a_block_with_its_tensors_on_the_device(events, lowerings):
    program = looping(
        Op("counted", {"X": ["x"]}, {"Out": ["t"]}), Op("scale", {"X": ["t"]}, {"Out": ["x"]}, {"scale": 2})
    )
    session = Session(program, "toy", fallback=False)
    assert [(op.block, op.type) for op in session.placement] == [(0, "toy_repeat"), (1, "counted"), (1, "scale")]
    assert session.run({"x": np.float32([1, 3]), "n": np.array(5)})[0].tolist() == [32, 96]
    assert (lowerings.count, events["multiply"], events["read"]) == (1, 5, 1)
    assert session.run({"x": np.float32([1, 3]), "n": np.array(0)})[0].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda program: program.blocks[0].ops[0].attrs.update(body=7), "body 7 is out of range"),
        (lambda program: program.blocks[1].ops.append(program.blocks[0].ops[0]), "another parent"),
        (lambda program: setattr(program.blocks[1], "parent", 1), "block 1 has parent 1"),
        (lambda program: program.blocks.extend(Block(index) for index in range(1, 70)), "limit of 64"),
    ],
)
def test_bad_blocks_are_refused(damage, message):
    program = looping()
    damage(program)
    with pytest.raises(OarlockError, match=message):
        Session(program, "reference")


def test_buffers_are_reused_and_a_repeated_run_allocates_nothing(events):
    def chain(x):
        for _ in range(30):
            x = x + x
        return x

    session = Session(build(chain, x=(-1,)), "toy")
    assert_array_equal(session.run({"x": noise(1000)})[0], noise(1000) * 2**30)
    assert (events["allocate"], events["allocated bytes"]) == (1, 2 * 4000)
    for size in range(1000, 0, -7):
        session.run({"x": noise(size)})
    assert events["allocate"] == 1


@given(st.lists(st.one_of(st.integers(0, 200), st.floats(0, 0.99)), max_size=60), st.sampled_from([0, 300, 10**6]))
def test_live_blocks_never_overlap(actions, roomy_bytes):
    allocator, live = OffsetAllocator(8, roomy_bytes), []
    for action in actions:
        if isinstance(action, int):
            start, end = allocator.allocate(action)
            assert start % 8 == 0 and start + action <= end <= allocator.size
            assert not any(max(start, a) < min(end, b) for a, b in live)
            live.append((start, end))
        elif live:
            allocator.free(*live.pop(int(action * len(live))))


@pytest.mark.parametrize(
    ("roomy_bytes", "starts", "size"), [(0, [0, 0, 0], 64), (96, [0, 64, 0], 96), (80, [0, 0, 0], 64)]
)
def test_a_freed_block_waits_for_its_own_size_while_there_is_room(roomy_bytes, starts, size):
    allocator, found = OffsetAllocator(8, roomy_bytes), []
    for nbytes in 64, 32, 64:
        block = allocator.allocate(nbytes)
        found.append(block[0])
        allocator.free(*block)
    assert (found, allocator.size) == (starts, size)


# Each keeps a tensor of [batch, 4, 4, 4], and is given with its formula.
_STEPS = [
    (lambda a, b: ops.relu(a), lambda a, b: np.maximum(a, 0)),
    (lambda a, b: a - b, lambda a, b: a - b),
    (lambda a, b: a * 0.5 + b, lambda a, b: a * 0.5 + b),
    (lambda a, b: ops.assign(a), lambda a, b: a),
    (lambda a, b: ops.transpose2(a, axis=[0, 2, 3, 1]), lambda a, b: a.transpose(0, 2, 3, 1)),
    (lambda a, b: ops.transpose2(a, axis=[0, 1, 3, 2]), lambda a, b: a.transpose(0, 1, 3, 2)),
    (lambda a, b: ops.reshape2(ops.reshape2(a, shape=[-1]), shape=[-1, 4, 4, 4]), lambda a, b: a),
    (lambda a, b: ops.toy_gate(a), lambda a, b: a / (1 + np.exp(-a))),
    (lambda a, b: ops.softmax(a, axis=1), lambda a, b: np.exp(a) / np.exp(a).sum(1, keepdims=True)),
    (
        lambda a, b: ops.conv2d(a, noise(4, 4, 1, 1) / 2),
        lambda a, b: np.einsum("oi,nihw->nohw", noise(4, 4) / 2, a),
    ),
    (
        lambda a, b: ops.pool2d(ops.concat([a, b], axis=2), ksize=[2, 1], strides=[2, 1], pooling_type="max"),
        lambda a, b: np.concatenate([a, b], 2).reshape(-1, 4, 4, 2, 4).max(3),
    ),
]


@pytest.mark.parametrize("device", ["reference", "cpu", "toy"])
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(range(len(_STEPS))), st.integers(1, 3), st.integers(1, 4), st.booleans()), max_size=9
    )
)
def test_random_graphs_follow_their_formulas(device, steps):
    def model(x, side=0):
        values, fetched = [x] * 4, []
        for step, a, b, is_output in steps:
            values.append(_STEPS[step][side](values[-a], values[-b]))
            fetched += values[-1:] * is_output
        return (values[-1], *fetched)

    session = Session(build(model, x=(-1, 4, 4, 4)), device)
    for batch in 2, 1, 3:
        x = noise(batch, 4, 4, 4, seed=batch)
        for result, expected in zip(session.run({"x": x}), model(x.astype(float), side=1), strict=True):
            assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


def test_sizes_can_be_attributes_of_the_ops_that_a_signature_calls(lowerings):
    lowerings.rule = lambda x: ops.scale(ops.reshape2(x, shape=[x.shape[1], -1]), scale=1 / x.shape[1])
    session = Session(build(ops.counted, x=(-1, -1)), "reference")
    lowerings.count = 0
    for rows, columns in (2, 3), (5, 4):
        (result,) = session.run({"x": noise(rows, columns)})
        assert_allclose(result, noise(columns, rows) / columns, rtol=1e-6)
    assert lowerings.count == 0


def test_a_size_hidden_in_an_argument_is_an_error(lowerings):
    spec = oarlock.KernelSpec("blank", lambda x, *, region: x.type)
    spec.reference(lambda x, *, region: np.where(np.isin(np.arange(len(x)), np.arange(len(x))[region]), 0 * x, x))
    lowerings.rule = lambda x: spec(x, region=slice(0, x.shape[0] // 2))
    with pytest.raises(OarlockError, match="a size is hidden"):
        Session(build(ops.counted, x=(-1,)), "reference").run({"x": noise(4)})


def test_random_numbers_are_drawn_once_across_stages():
    from oarlock_ops.kernels.random import uniform

    source = oarlock.operator(lambda op: op.output("Out", ""), name="drawn", doc="Random numbers.")
    source.signature(lambda: uniform(None, shape=(5,)))
    oarlock.register(source)

    def model(x):
        drawn = ops.drawn()
        return drawn, ops.toy_positives(x), drawn + 0

    before, _, after = Session(build(model, x=(2,)), "reference").run({"x": noise(2)})
    assert_array_equal(before, after)


def test_a_loop_that_writes_only_a_persistable_of_its_own_still_runs():
    program = looping(Op("scale", {"X": ["count"]}, {"Out": ["count"]}, {"bias": 1}))
    program.blocks[1].variables["count"] = Variable("count", persistable=True)
    session = Session(program, "reference", params={"count": np.float32(1)})
    session.run({"x": noise(2), "n": np.array(3)})
    assert session.params["count"] == 4
    program.blocks[0].variables["count"] = Variable("count")
    with pytest.raises(OarlockError, match="'count' of block 0 has the name of a persistable"):
        Session(program, "reference")
