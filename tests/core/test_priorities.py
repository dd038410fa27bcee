"""Packages that improve on a device's kernels."""

import json
import textwrap

import numpy as np
import pytest

import oarlock
from oarlock import Kernel, Session, ops
from support import build, install, noise, python, write_plugin

BETTER = """
    import sys
    import numpy as np
    import oarlock

    OARLOCK_API = 1

    def softmax(x):
        print("{package} ran", file=sys.stderr)
        return (powers := np.exp(x - x.max(-1, keepdims=True))) / powers.sum(-1, keepdims=True)

    @oarlock.hookimpl
    def oarlock_kernels(backend):
        return [oarlock.Kernel.from_numpy("softmax", softmax, ["float32"], priority=1)] if backend == "cpu" else []
"""


def attention(q, k, v):
    return ops.softmax(ops.matmul_v2(q, k, trans_y=True), axis=-1) @ v


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priorities")
    for name in "better", "rival":
        write_plugin(folder / name, name, textwrap.dedent(BETTER).format(package=name), f"{name}-softmax")
    install(folder / "site", folder / "better", folder / "rival")
    oarlock.save(build(attention, **dict.fromkeys("qkv", (2, 4, 16, 8))), folder / "model")
    return lambda *args: python("-m", "oarlock", *args, path=folder / "site", cwd=folder)


def test_an_installed_package_outranks_the_cpu_and_every_tool_says_so(cli, monkeypatch):
    monkeypatch.setenv("OARLOCK_DISABLE_PLUGINS", "Rival_Softmax")
    report = json.loads(cli("check", "model", "-d", "cpu", "--json").stdout)
    kernels = {(use["name"], use["package"]) for op in report["ops"] for use in op["kernels"]}
    assert ("softmax", "better-softmax") in kernels and "attention" not in dict(kernels)
    assert "better-softmax" in cli("check", "model", "-d", "cpu").stdout
    assert "softmax [own, better-softmax" in cli("describe", "softmax").stdout
    done = cli("run", "model", "-d", "cpu", "--profile")
    assert "better ran" in done.stderr and "softmax (better-softmax)" in done.stdout
    assert [row["package"] for row in json.loads(cli("plugins", "--json").stdout) if row["disabled"]] == [
        "rival-softmax"
    ]


def test_a_tie_names_both_packages(cli):
    done = cli("run", "model", "-d", "cpu")
    assert done.returncode == 2 and "better-softmax" in done.stderr and "rival-softmax" in done.stderr


def test_with_both_turned_off_the_kernel_is_fused_again(cli, monkeypatch):
    monkeypatch.setenv("OARLOCK_DISABLE_PLUGINS", "better-softmax, rival-softmax, beter")
    done = cli("check", "model", "-d", "cpu", "--json")
    (softmax,) = (op["kernels"][0] for op in json.loads(done.stdout)["ops"] if op["type"] == "softmax")
    assert (softmax["name"], softmax["replaces"], softmax["package"]) == ("attention", "softmax", "oarlock-cpu")
    assert "no plugin is called 'beter'" in done.stderr


def offer(name, *kernels, **hooks):
    hooks["oarlock_kernels"] = lambda backend: kernels if backend == "cpu" else []
    members = {hook: staticmethod(oarlock.hookimpl(function)) for hook, function in hooks.items()}
    oarlock.register(type(name, (), {"OARLOCK_API": 1, **members}), name)


def constant_kernel(name, value, priority, declines=None):
    kernel = Kernel.from_numpy(name, lambda x, *more, **args: np.full_like(x, value), ["float32"])
    return Kernel(name, kernel.bind, kernel.dtypes, declines=declines, priority=priority)


def test_the_highest_kernel_that_does_not_decline_runs():
    offer("high", constant_kernel("tanh", 2, 2, lambda call: None if call.operands[0].ndim == 2 else "matrices only"))
    offer("middle", constant_kernel("tanh", 1, 1, lambda call: "no scalars" if not call.operands[0].ndim else None))
    offer("low", constant_kernel("tanh", -1, -1))
    for shape, expected in ((1, 1), 2), ((1,), 1), ((), np.tanh(0.5)):
        (found,) = Session(build(ops.tanh, x=shape), "cpu").run({"x": np.full(shape, 0.5, "float32")})
        np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("kernel", "function"),
    [
        ("matmul", lambda x: ops.relu(x @ noise(4, 4) + np.ones(4, "float32"))),
        ("conv2d", lambda x: ops.relu(ops.conv2d(x, noise(4, 4, 1, 1)) + 1)),
        ("relu", lambda x: ops.relu(ops.conv2d(x, noise(4, 4, 1, 1))) + 1),
        ("tanh", lambda x: ops.tanh(ops.sigmoid(x) * x) + 1),
    ],
)
def test_fusion_does_not_swallow_a_kernel_that_outranks_it(kernel, function):
    offer("mine", constant_kernel(kernel, 7, 1))
    (found,) = Session(build(function, x=(1, 4, 4, 4)), "cpu").run({"x": noise(1, 4, 4, 4)})
    np.testing.assert_array_equal(found, 8)


def test_a_kernel_that_another_packages_pass_put_in_is_named():
    @oarlock.kernel_spec(["float32"])
    def tanh_twice(x):
        return x.type

    def fuse(rewriter):
        for call in rewriter:
            if call.spec.name == "tanh" and (after := rewriter.only_reader(call.outputs[0])):
                rewriter.replace([call, after], tanh_twice, *call.inputs)

    kernel = Kernel.from_numpy("tanh_twice", lambda x: np.tanh(np.tanh(x)), ["float32"])
    offer(
        "fuser",
        kernel,
        oarlock_kernel_specs=lambda: [tanh_twice],
        oarlock_passes=lambda: [oarlock.Pass("t", fuse, -99)],
    )
    program = build(lambda x: ops.tanh(ops.tanh(x)), x=(5,))
    assert {(use.name, use.package) for op in oarlock.check(program, "cpu").ops for use in op.kernels} == {
        ("tanh_twice", "fuser")
    }
    _, events = Session(program, "cpu").profile({"x": noise(5)})
    assert [(event.name, event.package) for event in events if event.kind == "kernel"] == [("tanh_twice", "fuser")]
