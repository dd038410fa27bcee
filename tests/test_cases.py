"""Programs and results that Paddle wrote; see tests/data/cases/README.md."""

import argparse
import json
import shutil
import tarfile

import numpy as np
import pytest

import oarlock
import oarlock_training
import run_cases
from support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
ARCHIVES = ROOT / "tests" / "data" / "cases"


def cases(archive):
    with tarfile.open(ARCHIVES / f"{archive}.tar.xz") as tar:
        members = [member for member in tar if member.name.endswith("/case.json")]
        return {member.name.removesuffix("/case.json"): json.load(tar.extractfile(member)) for member in members}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    for archive in ARCHIVES.glob("*.tar.xz"):
        with tarfile.open(archive) as tar:
            tar.extractall(root / archive.name.removesuffix(".tar.xz"), filter="data")
    return root


OP_CASES = {f"{archive}/{name}": spec for archive in ("ops-legacy", "ops-pir") for name, spec in cases(archive).items()}
ROBUSTNESS = cases("robustness")
TRAINING = cases("training")
FAULTS = cases("faults")


@pytest.mark.parametrize("name", OP_CASES)
def test_op_case(unpacked, name):
    cards = ["xpu:0", "xpu:1"] if name.startswith("ops-legacy") else ["xpu:1"]  # both formats reach the same kernels
    for device in ("reference", "cpu", "bare", *cards):
        options = argparse.Namespace(device=device, engine=None, no_fallback=device in ("reference", "cpu"))
        run_cases.check_model(unpacked / name, OP_CASES[name], options)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_case(unpacked, name):
    for device in ("reference", "cpu", "opencl", "xpu:1", "bare"):
        options = argparse.Namespace(device=device, engine=None, no_fallback=False)
        run_cases.check_model(unpacked / "faults" / name, FAULTS[name], options)


@pytest.mark.filterwarnings("ignore:the saved model is for Paddle 3")
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_case_means_the_same_after_saving(unpacked, tmp_path, name):
    case = shutil.copytree(unpacked / "faults" / name, tmp_path / "case")
    oarlock.save(oarlock.load(case), case)
    run_cases.check_model(case, FAULTS[name], argparse.Namespace(device="reference", engine=None, no_fallback=True))


@pytest.mark.parametrize("path", ["", "model", "model.pdiparams"])
def test_a_json_program_wins_over_a_stale_protobuf_one(unpacked, path):
    folder = unpacked / "faults" / "by-hand" / "stale-folder"
    (out,) = oarlock.Session(oarlock.load(folder / path), "reference").run(run_cases.arrays(folder / "inputs.npz"))
    assert (out < -0.9).all()


def test_a_detached_value_that_is_changed_in_place_passes_no_gradient(unpacked):
    program = oarlock.load(unpacked / "faults" / "by-hand" / "detach-model")
    [(_, grad)] = oarlock.append_backward(program, program.outputs[0])
    assert oarlock.Session(program, "reference").run({"x": np.ones(3, "float32")}, [grad])[0].tolist() == [0, 4, 6]


@pytest.mark.parametrize("device", ["reference", "cpu", "xpu:1", "opencl"])
@pytest.mark.parametrize("name", TRAINING)
def test_training_case(unpacked, name, device):
    options = argparse.Namespace(device=device, engine=None, no_fallback=True)
    run_cases.check_training(unpacked / "training" / name, TRAINING[name], options)


@pytest.mark.parametrize("name", TRAINING)
def test_inference_from_paddles_training_program(unpacked, name):
    case, spec = unpacked / "training" / name, TRAINING[name]
    init, batches = (run_cases.arrays(case / f"{part}.npz") for part in ("init", "batches"))
    model = oarlock_training.for_inference(oarlock.load(case / "train.pdmodel"), [spec["loss"]], init)
    assert {op.type for op in model.blocks[0].ops} <= set(spec["forward_ops"])
    assert not [name for name in model.params if "moment" in name or "learning_rate" in name]
    session = oarlock.Session(model, "reference")
    [loss] = session.run({name: stack[0] for name, stack in batches.items()})
    assert all((session.params[name] == init[name]).all() for name in session.params)
    if "batch_norm" not in spec["ops"]:  # which now uses other statistics than Paddle's first step did
        assert loss == pytest.approx(run_cases.arrays(case / "expected.npz")["loss"][0], rel=1e-5)


@pytest.mark.parametrize("name", ROBUSTNESS)
def test_damaged_or_awkward_input(unpacked, name):
    run_cases.check_robustness(unpacked / "robustness" / name, ROBUSTNESS[name], argparse.Namespace(device="cpu"))


def test_every_op_of_the_cases_is_supported():
    used = {op for name, spec in OP_CASES.items() if name.startswith("ops-legacy") for op in spec["ops"]}
    assert len(used - {"feed", "fetch"}) == 212
    assert all(oarlock.op_kernels("cpu", only=used - {"feed", "fetch"}).values())
