"""Paddle's programs with branches, loops and arrays, and true gradients; see scripts/control_gradients.py."""

import tarfile

import numpy as np
import pytest

import oarlock
from oarlock import proto
from support import ROOT

ARCHIVE = ROOT / "tests" / "data" / "control_gradients.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    PROGRAMS = [name for name in archive.getnames() if "ward." in name]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("control_gradients")
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(root, filter="data")
    return root


def recorded(model):
    with np.load(model.with_name("arrays.npz")) as stored:
        return dict(stored)


def edited(model, target, edit):
    desc = proto.ProgramDesc.FromString(model.read_bytes())
    edit(desc.blocks[0].ops)
    target.write_bytes(desc.SerializeToString())
    return target


@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_are_the_true_ones(folder, name):
    program, arrays = oarlock.load(folder / name), recorded(folder / name)
    if "forward" in name:
        oarlock.append_backward(program, str(arrays["loss"]) or program.outputs[0])
    session = oarlock.Session(program, "reference")
    for index, count in enumerate(arrays["n"]):
        found = session.run({x: arrays[x] for x in "xwv"} | {"n": np.array([count])}, fetch=["w@GRAD", "v@GRAD"])
        np.testing.assert_allclose(found, [arrays["w@GRAD"][index], arrays["v@GRAD"][index]], atol=1e-6)


def test_the_update_ops_stay(folder):
    model = folder / "legacy" / "branch_with_loop" / "train.pdmodel"
    arrays = recorded(model)
    params = {"w": arrays["w"], "v": arrays["v"], "learning_rate_0": np.array(0.5)}
    session = oarlock.Session(oarlock.load(model), "reference", params=params)
    session.run({"x": arrays["x"], "n": arrays["n"][-1:]}, fetch=[])
    for name in "wv":
        np.testing.assert_allclose(session.params[name], arrays[name] - 0.5 * arrays[f"{name}@GRAD"][-1], atol=1e-6)


def test_a_scaled_loss_is_refused(folder, tmp_path):
    def halve(ops):
        seed = next(op for op in ops if op.type == "fill_any_like")
        next(attr for attr in seed.attrs if attr.name == "value").f = 0.5

    model = edited(folder / "legacy" / "loop" / "backward.pdmodel", tmp_path / "model.pdmodel", halve)
    with pytest.raises(oarlock.OarlockError, match=r"'while_grad'.*append_backward"):
        oarlock.load(model)


def test_an_op_added_to_the_pass_is_refused(folder, tmp_path):
    def add(ops):
        added = ops.add(type="tanh")
        added.inputs.add(parameter="X", arguments=["w@GRAD"])
        added.outputs.add(parameter="Out", arguments=["w@GRAD"])
        added.attrs.add(name="op_role", type=oarlock.AttrType.INT, i=oarlock.OpRole.BACKWARD)

    model = edited(folder / "legacy" / "loop" / "backward.pdmodel", tmp_path / "model.pdmodel", add)
    with pytest.raises(oarlock.OarlockError, match="the op 'tanh'"):
        oarlock.load(model)


@pytest.mark.parametrize(("name", "cause"), [("loop_overwrites", "while_grad"), ("array_overwritten", "read_from")])
def test_paddles_pass_never_runs_as_written(folder, name, cause):
    model = folder / "legacy" / name / "backward.pdmodel"
    program = oarlock.from_desc(proto.ProgramDesc.FromString(model.read_bytes()))
    feed = {x: recorded(model)[x] for x in "xwv"} | {"n": np.array([1])}
    with pytest.raises(oarlock.OarlockError, match=f"{cause}.*oarlock.load"):
        oarlock.Session(program, "reference").run(feed, fetch=["w@GRAD"])
