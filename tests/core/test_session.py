from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import OarlockError, Op, Session, ops
from support import DIGITS, build, noise

DEVICES = ["reference", "cpu", "toy"]


@pytest.mark.parametrize("device", [*DEVICES, "bare"])
def test_digits_agree_with_paddle(device):
    session = Session(oarlock.load(DIGITS / "model"), device, fallback=False)
    with np.load(DIGITS / "samples.npz") as samples:
        for batch in (32, 1, 5, 0):
            (result,) = session.run({"image": samples["images"][:batch]})
            assert_allclose(result, samples["probabilities"][:batch], rtol=1e-3, atol=1e-7)


def test_the_default_device_is_the_fast_one():
    assert Session(build(ops.relu, x=(2,))).device == "cpu"


@pytest.mark.parametrize("device", DEVICES)
def test_returned_arrays_belong_to_the_caller(device):
    def model(x):
        y = ops.relu(x)
        return y, y, ops.assign(y), ops.assign(x), ops.fill_constant(shape=[2], value=3), ops.shape(x)

    session, x = Session(build(model, x=(-1,)), device), np.array([1, -2], "float32")
    first = session.run({"x": x})
    for index, result in enumerate(first):
        assert not any(np.shares_memory(result, other) for other in [x, *first[:index]])
        result[:] = 9
    assert [result.tolist() for result in session.run({"x": x})] == [[1, 0], [1, 0], [1, 0], [1, -2], [3, 3], [2]]
    assert all((result == 9).all() for result in first)


@pytest.mark.parametrize("device", DEVICES)
def test_inputs_may_have_any_strides_and_byte_order(device):
    session, x = Session(build(ops.relu, x=(3, 4)), device), noise(3, 4)
    for awkward in (np.asfortranarray(x), x.astype(">f4"), np.flip(np.flip(x).copy())):
        assert_array_equal(session.run({"x": awkward})[0], np.maximum(x, 0), strict=True)


def test_declared_sizes_are_only_hints():
    assert Session(build(ops.relu, x=(3, 4)), "reference").run({"x": noise(5, 1)})[0].shape == (5, 1)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, "no value is given for the input 'x'"),
        ({"image": noise(2, 3)}, "no input 'image'; its inputs are 'x'"),
        ({"x": noise(2, 3, dtype="int8")}, "input 'x': expected dtype float32, found int8"),
        ({"x": noise(3)}, r"input 'x': expected rank 2 \(shape \[-1, 3\]\), found rank 1"),
        ({"x": noise(2, 5)}, r"op 0 \(matmul_v2\): cannot multiply float32\[2, 5\] by float32\[3, 4\]"),
        ({"x": [[1], [2, 3]]}, "input 'x'"),
        (noise(3), "input 'x': expected rank 2"),
    ],
)
def test_a_bad_feed_is_named_and_harms_nothing(feed, message):
    session = Session(build(lambda x: x @ noise(3, 4), x=(-1, 3)), "reference")
    with pytest.raises(OarlockError, match=message):
        session.run(feed)
    assert_allclose(session.run({"x": noise(2, 3)})[0], noise(2, 3) @ noise(3, 4), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "gpu"}, "unknown device 'gpu'; the installed ones are .*'cpu'"),
        ({"device": "toy:2"}, "'toy:2' is not available: there are 2"),
        ({"device": "toy:x"}, "must name one device.*toy:0 is A toy"),
        ({"threads": 0}, "threads must be"),
        ({"engine": "turbo"}, "unknown engine 'turbo'"),
        ({"params": {"w": 1}}, "'w' is not a persistable"),
        ({"params": {"constant_0": noise(4)}}, r"expected float32\[3\], found float32\[4\]"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(OarlockError, match=message):
        Session(build(lambda x: x + noise(3), x=(3,)), **options)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda block: block.ops.extend([Op("zeta"), Op("alpha")]), "these ops: 'alpha', 'zeta'"),
        (lambda block: block.ops[0].inputs.update(X=["ghost"]), "'ghost', which is declared nowhere"),
        (lambda block: block.ops[0].inputs.update(Extra=["x"]), "has no input 'Extra'"),
        (lambda block: block.ops[0].inputs.update(X=["x", "x"]), "takes one variable, found 2"),
        (lambda block: block.ops[0].outputs.clear(), "output 'Out' is missing"),
        (lambda block: block.ops[0].attrs.update(axis=9), r"op 0 \(softmax\): axis 9 is out of range"),
        (lambda block: block.ops.reverse(), "before anything has written it"),
    ],
)
def test_a_bad_program_is_refused_before_anything_runs(damage, message):
    program = build(lambda x: ops.relu(ops.softmax(x)), x=(-1, 3))
    damage(program.blocks[0])
    with pytest.raises(OarlockError, match=message):
        Session(program, "reference")


def test_an_empty_slot_is_ignored_and_an_undeclared_attribute_refused():
    program = build(ops.relu, x=(1,))
    program.blocks[0].ops[0].inputs["Bias"] = []
    assert Session(program, "reference").run({"x": np.float32([-1])})[0] == 0
    program.blocks[0].ops[0].attrs["slope"] = 0.5
    with pytest.raises(OarlockError, match="no attribute 'slope'"):
        Session(program, "reference")


def test_weights_are_needed_and_copied():
    program = build(lambda x: x + np.float32([1]), x=(1,))
    weight = program.params.pop("constant_0")
    program.missing_params = "model.pdiparams"
    with pytest.raises(OarlockError, match=r"'model\.pdiparams' is missing.*'constant_0'"):
        Session(program, "reference")
    assert oarlock.check(program, "toy").ops[0].kernels[0].name == "add"
    session = Session(program, "reference", params={"constant_0": weight})
    weight[:] = 5
    session.params["constant_0"][:] = 7
    assert session.run({"x": np.float32([1])})[0] == 2


@pytest.mark.parametrize("device", DEVICES)
def test_fetch_picks_variables_and_runs_only_what_they_need(device):
    with oarlock.Builder() as builder:
        x, y = builder.input("x", (2,)), builder.input("y", (2,))
        doubled = x * 2
        builder.output(ops.relu(doubled) + y)
    session = Session(builder.program, device)
    assert session.run({"x": np.float32([1, -1])}, fetch=[doubled.name])[0].tolist() == [2, -2]
    with pytest.raises(OarlockError, match="'nothing' is not a variable"):
        session.run({}, fetch=["nothing"])


@pytest.mark.parametrize("device", DEVICES)
def test_a_written_persistable_is_state(device):
    with oarlock.Builder() as builder:
        total, x = builder.parameter("total", np.int32([0])), builder.input("x", (1,), "int32")
        builder.output(total * 10)
        builder.append("elementwise_add", X=total, Y=12 / x, outputs={"Out": total})
    session = Session(builder.program, device)
    assert [session.run({"x": np.int32([n])})[0].item() for n in (6, 4, 1)] == [0, 20, 50]
    with pytest.raises(OarlockError, match="division by zero"):
        session.run({"x": np.int32([0])})
    assert session.params["total"] == 17
    assert builder.program.params["total"] == 0


def test_batch_norm_writes_its_statistics_only_in_training():
    x = noise(8, 2) + 3
    for is_test, expected in (True, np.zeros(2)), (False, 0.1 * x.mean(0)):
        with oarlock.Builder() as builder:
            mean, variance = builder.parameter("mean", np.zeros(2, "f")), builder.parameter("var", np.ones(2, "f"))
            inputs = {"X": builder.input("x", (-1, 2)), "Mean": mean, "Variance": variance}
            y, *_ = builder.append("batch_norm", {"MeanOut": mean, "VarianceOut": variance}, is_test=is_test, **inputs)
            builder.output(y)
        session = Session(builder.program, "bare")
        session.run({"x": x})
        assert_allclose(session.params["mean"], expected, rtol=1e-5)
        assert any(use.name == "sqrt" for use in session.placement[0].kernels) != is_test


@pytest.mark.parametrize("device", DEVICES)
def test_threads_share_a_session(device):
    weight = noise(6, 5)
    session = Session(build(lambda x: ops.relu(x @ weight), x=(-1, 6)), device)
    feeds = [noise(1 + seed % 90, 6, seed=seed) for seed in range(300)]
    with ThreadPoolExecutor(4) as pool:
        for x, (result,) in zip(feeds, pool.map(lambda x: session.run({"x": x}), feeds), strict=True):
            assert_allclose(result, np.maximum(x @ weight, 0), atol=1e-5)


def test_a_tensor_past_the_limit_is_refused():
    session = Session(build(lambda shape: ops.fill_constant(ShapeTensor=shape), shape=((2,), "int64")), "reference")
    for shape in ([2**20, 2**20], [-1, 2]):
        with pytest.raises(OarlockError, match="negative, or too large"):
            session.run({"shape": np.array(shape)})


def test_a_persistable_that_is_an_input_is_fed():
    program = build(lambda x: x + np.float32([1]), x=(1,))
    program.inputs.append("constant_0")
    feed = {"x": np.float32([1]), "constant_0": np.float32([5])}
    assert Session(program, "reference").run(feed, fetch=iter(program.outputs))[0] == 6


def test_a_fault_that_follows_from_a_likely_size_does_not_refuse_the_model():
    program = build(lambda x: ops.transpose2(ops.squeeze2(x, axes=[0]), axis=[1, 0]), x=(2, 3))
    program.blocks[0].variables["x"].shape = (-1, 3)  # the survey supposes that `squeeze2` finds a 1 there
    session, x = Session(program, "cpu"), noise(2, 3)
    assert "transpose2" in session.undecided
    assert_array_equal(session.run({"x": x})[0], x.T)
    with pytest.raises(OarlockError, match="transpose2"):
        session.run({"x": x[:1]})


def test_a_function_is_no_observer():
    with pytest.raises(OarlockError, match=r"observer must be an oarlock\.Observer, found a function"):
        Session(build(ops.relu, x=(2,)), observer=lambda *about: None)


def test_an_observer_sees_what_an_op_reads_and_writes():
    program, seen = build(lambda x: ops.relu(x * 2) + 1, x=(2,)), []
    (read,), (written,) = program.blocks[0].ops[1].input_names, program.blocks[0].ops[1].output_names
    observer = oarlock.Observer({(0, 1): [written]}, lambda *about: seen.append(about))
    assert oarlock.Session(program, "cpu", observer=observer).run({"x": np.float32([-1, 3])})[0].tolist() == [1, 7]
    ((block, position, inputs, outputs),) = seen
    assert (block, position, inputs[read].tolist(), outputs[written].tolist()) == (0, 1, [-2, 6], [0, 6])
