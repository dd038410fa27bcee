"""`diff` against devices with planted faults."""

import argparse
import json
import types

import numpy as np
import pytest
from click.testing import CliRunner

import oarlock
import oarlock_tools
import oarlock_xpu
import run_cases
from oarlock import Block, Op, Program, Variable, ops
from oarlock_ops.kernels.convolution import conv2d
from oarlock_ops.kernels.fused import FUSIONS
from oarlock_tools.cli import main
from support import DIGITS, build, noise

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
MODEL = DIGITS / "model"


def plant(**faults):
    """Add the device "faulty". For each kernel, a fault is a function of the right result and the inputs."""

    def kernel(spec, fault):
        def run(*inputs, **args):
            if spec.reference_kernel is None:  # a fused kernel: its fault does all the work
                return fault(*inputs, **args)
            right = spec.reference_kernel(*inputs, **args)
            return np.asarray(fault(right, *inputs), right.dtype)

        return oarlock.Kernel.from_numpy(spec.name, run, spec.dtypes)

    kernels = [kernel(oarlock.kernel_spec_map()[name], fault) for name, fault in faults.items()]
    kind = oarlock.DeviceType(
        "faulty", lambda: [oarlock.DeviceInfo("")], oarlock.HostDevice, host_memory=True, priority=-9
    )
    plugin = types.SimpleNamespace(
        OARLOCK_API=1,
        oarlock_device_types=oarlock.hookimpl(lambda: [kind]),
        oarlock_kernels=oarlock.hookimpl(lambda backend: kernels if backend == "faulty" else None),
    )
    oarlock.register(plugin, "faulty")


def blamed(found):
    return [(op.block, op.position, op.type) for op in found.ops]


def case_passes(folder, device):
    options = argparse.Namespace(device=device, engine=None, no_fallback=False)
    try:
        run_cases.check_model(folder, json.loads((folder / "case.json").read_text()), options)
    except run_cases.Mismatch:
        return False
    return True


def unary(op_type, source, target, **attrs):
    return Op(op_type, {"X": [source]}, {"Out": [target]}, attrs)


@pytest.mark.parametrize("device", ["cpu", "toy", "toy:1"])
def test_a_sound_device_has_no_difference(device):
    found = oarlock_tools.diff(MODEL, device)
    assert not found and found.compared > 5 and all("fall back" in note for note in found.notes)


def test_a_wrong_kernel_is_named_with_its_place_and_error(tmp_path):
    plant(tanh=lambda right, x: right + 0.25)
    program = build(lambda x: ops.exp(ops.tanh(ops.relu(x))), x=(2, 3))
    program.blocks[0].ops[1].attrs["op_namescope"] = "/gate/"
    found = oarlock_tools.diff(program, "faulty", save=tmp_path / "case")
    assert (found.verdict, blamed(found), found.ops[0].scope) == ("op", [(0, 1, "tanh")], "/gate/")
    assert [found.mismatch.variable] == program.blocks[0].ops[1].outputs["Out"]
    assert (found.mismatch.max_error, found.mismatch.wrong) == (pytest.approx(0.25), 6)
    assert case_passes(tmp_path / "case", "reference") and not case_passes(tmp_path / "case", "faulty")


def test_a_fault_in_a_fused_kernel_alone(tmp_path):
    def fused_conv(x, weight, bias, residual, *, epilogue, **args):
        summed = conv2d.reference_kernel(x, weight, **args) + bias[:, None, None]
        return np.maximum(summed, 0) * np.float32(1.01)

    plant(**{FUSIONS[conv2d].spec.name: fused_conv})
    done = CliRunner().invoke(main, ["diff", str(MODEL), "-d", "faulty", "--json", "--save", str(tmp_path)])
    found = json.loads(done.stdout)
    names = [op["type"] for op in found["ops"]]
    assert (done.exit_code, found["verdict"], names[0], names[-1]) == (1, "fused", "conv2d", "relu")
    assert found["mismatch"]["relative_error"] == pytest.approx(0.01, rel=1e-3)
    assert case_passes(tmp_path, "reference") and not case_passes(tmp_path, "faulty")
    assert (
        "when fused" in CliRunner().invoke(main, ["diff", str(MODEL), "-d", "faulty", "--save", str(tmp_path)]).stdout
    )


def test_fusion_is_followed_across_an_op_that_does_nothing():
    plant(chain=lambda x, links: np.exp(-np.tanh(x)))
    found = oarlock_tools.diff(build(lambda x: ops.exp(ops.assign(ops.tanh(x))), x=(4,)), "faulty")
    assert (found.verdict, found.error, [op.type for op in found.ops]) == ("fused", None, ["tanh", "assign", "exp"])


def test_a_kernel_that_raises():
    plant(tanh=lambda right, x: 1 / 0)
    found = oarlock_tools.diff(build(lambda x: ops.tanh(ops.relu(x)), x=(3,)), "faulty")
    assert blamed(found) == [(0, 1, "tanh")] and "op 1 (tanh)" in found.error and "division by zero" in found.error


@pytest.mark.parametrize("after", [1, 4], ids=["in the whole model", "in the op alone"])
def test_a_lost_device_is_not_blamed_on_the_first_op(after):
    with oarlock_xpu.use_cards("generation2"):
        oarlock_xpu.inject_fault("xpu:0", "lost_device", after)
        found = oarlock_tools.diff(build(lambda x: ops.abs(ops.exp(ops.tanh(x))), x=(3,)), "xpu:0")
    assert found.verdict == "device" and found.error.startswith(
        "op 1 (exp): kernel 'exp' on xpu:0: the device was lost"
    )
    assert "tanh" not in [op.type for op in found.ops]


def test_the_fused_kernel_is_named_and_can_be_denied():
    plant(chain=lambda x, links: x)
    program = build(lambda x: ops.exp(ops.tanh(x)), x=(3,))
    assert oarlock_tools.diff(program, "faulty").notes == ["together they launch: chain"]
    assert not oarlock_tools.diff(program, "faulty", deny=["chain"])


def test_an_op_that_falls_back_does_not_pass_for_tried():
    plant(tanh=lambda right, x: -right)
    found = oarlock_tools.diff(build(ops.tanh, x=(3,)), "faulty", deny=["tanh"])
    assert not found and found.notes == ["not tried on faulty, as they fall back: 1 of the ops (tanh)"]


def test_saving_leaves_other_files_alone(tmp_path):
    plant(tanh=lambda right, x: -right)
    (tmp_path / "model.pdmodel").write_text("mine")
    with pytest.raises(oarlock.OarlockError, match="holds other files"):
        oarlock_tools.diff(build(ops.tanh, x=(3,)), "faulty", save=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_variable_that_is_written_twice():
    plant(tanh=lambda right, x: np.where(x > 5, 0, right))
    steps = [
        unary("tanh", "x", "x"),
        unary("scale", "x", "x", bias=9.0),
        unary("tanh", "x", "x"),
        unary("exp", "x", "x"),
    ]
    program = Program([Block(variables={"x": Variable("x", shape=(4,))}, ops=steps)], ["x"], ["x"])
    assert blamed(oarlock_tools.diff(program, "faulty")) == [(0, 2, "tanh")]
    assert not oarlock_tools.diff(program, "cpu")


def test_a_fault_in_one_pass_of_a_loop():
    plant(tanh=lambda right, x: np.where(x == 2, 0, right))
    variables = {name: Variable(name, shape=(1,)) for name in ("x", "y", "limit")} | {
        "go": Variable("go", "bool", (1,))
    }
    test = Op("less_than", {"X": ["x"], "Y": ["limit"]}, {"Out": ["go"]})
    add = Op("elementwise_add", {"X": ["y"], "Y": ["t"]}, {"Out": ["y"]})
    body = Block(0, {"t": Variable("t")}, [unary("scale", "x", "x", bias=1.0), unary("tanh", "x", "t"), add, test])
    loop = Op("while", {"Condition": ["go"]}, {"StepScopes": ["steps"]}, {"sub_block": 1})
    program = Program([Block(-1, variables, [test, loop]), body], ["x", "y", "limit"], ["y"])
    feed = {"x": np.zeros(1, "float32"), "y": np.zeros(1, "float32"), "limit": np.full(1, 4, "float32")}
    assert blamed(oarlock_tools.diff(program, "faulty", feed)) == [(1, 1, "tanh")]
    assert not oarlock_tools.diff(program, "faulty", feed | {"limit": np.ones(1, "float32")})


def test_errors_that_only_add_up_are_the_whole_models():
    plant(abs=lambda right, x: right * (1 + 8e-5))
    program = Program([Block(-1, {"x": Variable("x", shape=(4,))}, [unary("abs", "x", "x")] * 30)], ["x"], ["x"])
    found = oarlock_tools.diff(program, "faulty")
    assert (found.verdict, found.ops, found.compared) == ("model", [], 30)
    assert blamed(oarlock_tools.diff(program, "faulty", rtol=1e-5)) == [(0, 0, "abs")]


def test_a_tie_that_rounding_tips_is_no_difference():
    plant(tanh=lambda right, x: right + np.array([0, 2e-7]))
    program = build(lambda x: ops.arg_max(ops.tanh(x), axis=0), x=(2,))
    found = oarlock_tools.diff(program, "faulty", {"x": np.ones(2, "float32")})
    assert not found and "near tie in op 1 (arg_max)" in found.notes[0]


def test_rounding_before_a_step_in_a_fused_kernel_is_no_difference():
    # Both kernels are one unit in the last place under the reference's exp(0).
    plant(exp=lambda right, x: right - 6e-8, chain=lambda x, links: np.floor(np.exp(x) - 6e-8))
    assert not oarlock_tools.diff(
        build(lambda x: ops.floor(ops.exp(x)), x=(200,)), "faulty", {"x": np.arange(200, dtype="float32") / 1000}
    )


def test_cancellation_is_no_difference():
    plant(reduce_sum=lambda right, x: np.cumsum(x)[-1].reshape(right.shape))
    half = noise(500)
    program = build(lambda x: ops.reduce_sum(x, reduce_all=True), x=(1000,))
    assert not oarlock_tools.diff(program, "faulty", {"x": np.concatenate([half, -half])})


def test_nan_is_no_difference_unless_only_one_side_has_it():
    program, feed = build(ops.log, x=(3,)), {"x": np.array([-1, 0, 1], "float32")}
    assert not oarlock_tools.diff(program, "toy", feed)
    plant(log=lambda right, x: np.where(x == 1, np.nan, right))
    assert "at [2] it has nan, expected 0.0" in oarlock_tools.diff(program, "faulty", feed).mismatch.summary


def test_random_ops_are_left_out_and_later_ops_are_not():
    program = build(lambda x: ops.tanh(ops.dropout(x, is_test=False)), x=(100,))
    found = oarlock_tools.diff(program, "cpu")
    assert not found and "dropout" in found.notes[0]
    plant(tanh=lambda right, x: right + 1)
    assert blamed(oarlock_tools.diff(program, "faulty")) == [(0, 1, "tanh")]


def test_the_environments_deny_list_does_not_change_the_reference(monkeypatch):
    monkeypatch.setenv("OARLOCK_DENY", "tanh")
    session = oarlock.testing.ReferenceSession(build(ops.tanh, x=(3,)))
    assert [use.device for op in session.placement for use in op.kernels] == [session.device]


def test_a_case_that_cannot_be_saved_does_not_lose_the_finding(tmp_path):
    plant(tanh=lambda right, x: -right)
    (tmp_path / "file").touch()
    found = oarlock_tools.diff(build(ops.tanh, x=(3,)), "faulty", save=tmp_path / "file" / "case")
    assert (found.verdict, found.saved) == ("op", None) and found.notes[0].startswith("no case is saved: ")
