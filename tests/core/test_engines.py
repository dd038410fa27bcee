"""The partitioner, with an engine that runs reference kernels and takes only some of them."""

import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oarlock
import oarlock_tools
from oarlock import FallbackError, FallbackWarning, OarlockError, Session, ops
from oarlock.testing import conform
from oarlock_tools.commands import checks
from support import build, noise


class Interpreter(oarlock.Engine):
    def __init__(self, options):
        self.kernels, self.fails = options.get("kernels", "").split("+"), options.get("fails")
        self.wrong, self.limit = options.get("wrong"), float(options.get("limit", "inf"))

    def declines(self, call):
        return None if call.spec.name in self.kernels else "not this one"

    def load(self, subgraph, threads):
        def prepare(resolve):
            if self.fails in {call.spec.name for call in subgraph.calls}:
                raise RuntimeError("out of registers")

            def run(inputs, outputs):
                if any(not x.size or x.max() > self.limit for x in inputs):
                    return "too large"
                held = dict(zip(subgraph.inputs, inputs, strict=True))
                for call in subgraph.calls:
                    arrays = [held[x] if x.constant is None else x.constant for x in call.inputs]
                    args = {name: resolve(arg) for name, arg in call.args.items()}
                    held[call.outputs[0]] = np.asarray(call.spec.reference_kernel(*arrays, **args))
                    if call.spec.name == self.wrong:
                        held[call.outputs[0]] = held[call.outputs[0]] + 1
                for value, output in zip(subgraph.outputs, outputs, strict=True):
                    output[...] = held[value]
                return None

            return run

        return prepare


class Plugin:
    OARLOCK_API = 1

    @oarlock.hookimpl
    def oarlock_engines(self):
        return [oarlock.EngineType("toy", Interpreter)]


@pytest.fixture(autouse=True)
def _installed(_forget_registrations):
    oarlock.register(Plugin())


def engine(*kernels, **options):
    return ",".join([f"toy:kernels={'+'.join(kernels)}", *(f"{key}={value}" for key, value in options.items())])


def sandwich(x):
    before = ops.relu(x * x + x)
    return ops.relu(ops.tanh(before) * before + x)


def expected(x):
    before = np.maximum(x * x + x, 0)
    return np.maximum(np.tanh(before) * before + x, 0)


def test_an_op_in_the_middle_makes_two_subgraphs():
    program, name = build(sandwich, x=(-1, 3)), engine("add", "multiply", "maximum")
    survey = oarlock.check(program, "reference", engine=name)
    assert survey.subgraphs == 2
    assert [op.kernels[0].device for op in survey.ops] == ["toy"] * 3 + ["reference"] + ["toy"] * 3
    assert survey.ops[2].kernels[0][:3] == ("maximum", "toy", "engine")  # relu, by its decomposition
    session = Session(program, "reference", engine=name)
    for rows in (2, 5):
        assert_allclose(session.run({"x": noise(rows, 3)})[0], expected(noise(rows, 3)), 1e-6)
    assert [event.name for event in session.profile({"x": noise(2, 3)})[1] if event.kind == "kernel"] == [
        "toy",
        "tanh",
        "toy",
    ]


def test_small_subgraphs_and_denied_ops_are_left_out(monkeypatch):
    program = build(sandwich, x=(-1, 3))
    assert oarlock.check(program, engine=engine("tanh")).subgraphs == 0
    monkeypatch.setenv("OARLOCK_ENGINE_MIN_OPS", "1")
    assert oarlock.check(program, engine=engine("tanh")).subgraphs == 1
    assert oarlock.check(program, engine=engine("tanh"), deny=["tanh"]).subgraphs == 0
    monkeypatch.setenv("OARLOCK_ENGINE_MIN_OPS", "few")
    with pytest.raises(OarlockError, match="OARLOCK_ENGINE_MIN_OPS must be a whole number"):
        oarlock.check(program, engine=engine("tanh"))
    with pytest.raises(OarlockError, match=r"unknown engine 'toys'; the installed ones are .*'toy'"):
        Session(program, engine="toys")


def test_a_subgraph_that_does_not_compile():
    program = build(lambda x: ops.exp(sandwich(x)), x=(-1, 3))
    name, x = engine("add", "multiply", "relu", "exp", fails="exp"), noise(2, 3)
    session = Session(program, "reference", engine=name)
    with pytest.warns(FallbackWarning, match="toy cannot compile .* out of registers; it runs on ordinary kernels"):
        assert_allclose(session.run({"x": x})[0], np.exp(expected(x)), 1e-6)
    session.run({"x": noise(4, 3)})  # with no second warning
    assert [op.kernels[0].device for op in session.placement] == ["toy"] * 3 + ["reference"] * 5
    with pytest.raises(FallbackError, match="out of registers"):
        Session(program, "reference", fallback=False, engine=name).run({"x": x})


@pytest.mark.parametrize("last", [lambda x: x, ops.tanh], ids=["last in its stage", "read by a kernel"])
def test_a_run_that_the_engine_declines_is_fallback(last):
    program, name = build(lambda x: last(x * x + x + x), x=(-1,)), engine("add", "multiply", limit=1)
    small, large = {"x": np.float32([1])}, {"x": np.float32([-0.5, 2])}
    session = Session(program, "reference", engine=name)
    with pytest.warns(FallbackWarning, match="toy cannot compute this run: too large"):
        assert_allclose(session.run(large)[0], last(np.float32([-0.75, 8])))
    session.run(large)  # with no second warning
    strict = Session(program, "reference", fallback=False, engine=name)
    for _ in range(2):
        with pytest.raises(FallbackError, match="fallback is forbidden, and toy cannot compute this run: too large"):
            strict.run(large)
        assert_allclose(strict.run(small)[0], last(np.float32([3])))
    assert strict.run({"x": np.float32([])})[0].shape == (0,)


def test_conform_tells_a_declined_run_from_a_failed_compilation():
    for option, status in [({"limit": "-inf"}, "unsupported"), ({"fails": "tanh"}, "failed")]:
        assert next(conform("reference", ["tanh"], ["float32"], engine=engine("tanh", **option))).status == status


def test_conform_shows_its_progress(monkeypatch):
    monkeypatch.setattr(checks, "_PROGRESS_SECONDS", 0)
    done = CliRunner().invoke(checks.conform, ["-d", "reference", "--engine", engine("tanh"), "--only", "tanh"])
    assert done.exit_code == 0 and "1 checked, now at kernel tanh" in done.stderr


def test_a_weight_that_changes_is_never_stale():
    with oarlock.Builder() as builder:
        weight = builder.parameter("w", np.float32([1, 2]))
        builder.output(builder.append("assign", {"Out": weight}, X=(weight + weight) * weight + weight))
    session = Session(builder.program, "reference", engine=engine("add", "multiply"))
    assert [session.run()[0].tolist() for _ in range(2)] == [[3, 10], [21, 210]]


STEPS = {
    "add": (ops.elementwise_add, np.add),
    "multiply": (ops.elementwise_mul, np.multiply),
    "maximum": (ops.elementwise_max, np.maximum),
    "relu": (lambda x, y: ops.relu(x), lambda x, y: np.maximum(x, 0)),
    "tanh": (lambda x, y: ops.tanh(x), lambda x, y: np.tanh(x)),
    "reduce_sum": (lambda x, y: ops.reduce_sum(x, dim=[0], keep_dim=True) - y, lambda x, y: x.sum(0) - y),
    "reshape": (lambda x, y: ops.reshape2(ops.reshape2(x, shape=[-1]), shape=[-1, 3]), lambda x, y: x),
    "slice": (lambda x, y: ops.flip(x, axis=[0]), lambda x, y: x[::-1]),
}
_PLACE = st.integers(0, 99)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.sampled_from(list(STEPS)), _PLACE, _PLACE), min_size=1, max_size=14),
    st.sets(st.sampled_from([*STEPS, "subtract"])),
    st.lists(_PLACE, max_size=3),
    st.integers(1, 3),
    st.sampled_from(["reference", "cpu", "bare"]),
)
def test_partitioning_never_changes_a_result(steps, accepted, fetched, min_ops, device):
    def model(x, side=0):
        values = [x]
        for name, first, second in steps:
            values.append(STEPS[name][side](values[-1 - first % min(len(values), 3)], values[second % len(values)]))
        return values[-1], *(values[index % len(values)] for index in fetched)

    name = engine(*sorted(accepted), min_ops=min_ops)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)
        session = Session(build(model, x=(-1, 3)), device, engine=name)
    for rows in (2, 4):
        x = noise(rows, 3) / 2
        for found, wanted in zip(session.run({"x": x}), model(x, side=1), strict=True):
            assert_allclose(found, wanted, 1e-3, 1e-4)


def test_the_tools_understand_engines():
    program, name = build(sandwich, x=(-1, 3)), engine("add", "multiply", "relu")
    report = oarlock_tools.check(program, "reference", engine=name)
    assert report.as_dict()["subgraphs"] == 2 and [report.where(op) for op in report.ops].count("toy") == 6
    assert oarlock_tools.ops("reference", "float32", only=["relu", "tanh"], engine=name).devices["reference"] == {
        "relu": {"float32": "engine"},
        "tanh": {"float32": "own"},
    }
    assert not oarlock_tools.diff(program, "reference", engine=name)
    found = oarlock_tools.diff(program, "reference", engine=f"{name},wrong=multiply")
    assert (found.verdict, [op.position for op in found.ops]) == ("op", [0])
    results = conform("reference", ["add", "multiply", "tanh"], ["float32"], engine=f"{name},wrong=multiply")
    assert {(x.name, x.status) for x in results} == {("add", "passed"), ("multiply", "failed"), ("tanh", "unsupported")}
