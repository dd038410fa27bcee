"""Mistakes of authors and users that would otherwise pass without a word."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import oarlock
from oarlock.testing import conform
from oarlock_tools.cli import main
from support import build


def doubling(name):
    @oarlock.operator(name=name)
    def declared(op):
        op.input("X", "")
        op.output("Out", "").like("X")
        op.example(X=(2, 3))

    return declared


def test_plugins_reports_kernels_that_are_never_used():
    composed, direct = doubling("composed"), doubling("direct")
    composed.signature(lambda x: x + x)
    direct.kernel("referense")(lambda x: x + x)

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            names = ["composed", "sofmax"] if backend == "cpu" else []
            return [oarlock.Kernel.from_numpy(name, np.abs, ["float32"]) for name in names]

    for item in composed, direct, Plugin():
        oarlock.register(item)
    rows = json.loads(CliRunner().invoke(main, ["plugins", "--json"]).stdout)
    unused = {row["name"]: [text for text in row["problems"] if "never used" in text] for row in rows}
    (no_spec, misspelt), (no_device,) = unused.pop("Plugin"), unused.pop("direct")
    assert "cpu kernel 'composed'" in no_spec and "derive_spec()" in no_spec
    assert "'sofmax'" in misspelt and "did you mean 'softmax'" in misspelt
    assert "did you mean 'reference'" in no_device
    assert not any(unused.values())


def test_only_an_example_without_float_results_is_excused_from_the_gradient():
    assert {result.status for result in conform("reference", only=["cast_grad"])} == {"passed"}
    op = doubling("doubling")
    op.signature(lambda x: x + x)
    op.gradient(lambda x, out, grad: oarlock.ops.relu_grad(Out=out))
    oarlock.register(op)
    (result,) = conform("reference", only=["doubling_grad"])
    assert result.status == "failed" and "'Out@GRAD' is missing" in result.detail


def test_ops_mentions_an_unavailable_device():
    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_device_types(self):
            return [oarlock.DeviceType("unplugged", list, oarlock.HostDevice)]

    oarlock.register(Plugin())
    done = CliRunner().invoke(main, ["ops", "relu", "--json"])
    assert "unplugged" not in json.loads(done.stdout)
    assert "unplugged is installed but unavailable: none was found" in done.stderr


@pytest.mark.parametrize("shape", [(2.5, 3), ("2", 3), (None, 3), (True, 3), (-2, 3), "23", 6, None])
def test_check_refuses_what_is_no_shape(shape):
    program = build(oarlock.ops.relu, x=(-1, 3))
    assert oarlock.check(program, "reference", shapes={"x": np.array([2, 3])}).ops
    with pytest.raises(oarlock.OarlockError, match="input 'x': expected a shape"):
        oarlock.check(program, "reference", shapes={"x": shape})


def test_derive_never_makes_a_number_up():
    seen, op = [], doubling("picky")

    def half(size):
        oarlock.require(size == 10, "expected 10")
        return size // 2

    @op.signature
    def lower(x):
        seen.append(int(oarlock.derive(half, x.shape[0])))
        return x * seen[-1]

    oarlock.register(op)
    with pytest.raises(oarlock.OarlockError, match="picky: expected 10"):
        build(oarlock.ops.picky, x=(-1,))
    program = build(oarlock.ops.picky, x=(10,))
    program.blocks[0].variables["x"].shape = (-1,)
    session = oarlock.Session(program, "reference")
    assert "picky" in session.undecided and "expected 10" in session.undecided
    assert session.run({"x": np.ones(10, "float32")})[0].tolist() == [5] * 10
    assert set(seen) == {5}
