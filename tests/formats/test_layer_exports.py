"""Layers and losses give the results and gradients that scripts/export_layer_samples.py recorded from Paddle 3."""

import tarfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oarlock
from support import ROOT

ARCHIVE = ROOT / "tests/data/layer_exports.tar.xz"
with tarfile.open(ARCHIVE) as _archive:
    NAMES = [member.name for member in _archive if member.isdir()]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root := tmp_path_factory.mktemp("layers"), filter="data")
    return root


@pytest.mark.filterwarnings("ignore:Paddle 2.6.2 lacks the ops")
@pytest.mark.parametrize("name", NAMES)
def test_results_agree_with_paddle_also_after_saving(exports, tmp_path, name):
    inputs, expected = (dict(np.load(exports / name / f"{part}.npz")) for part in ("inputs", "expected"))
    if name == "ceil_mode":
        with pytest.raises(oarlock.OarlockError, match="no equivalent of ceil_mode"):
            oarlock.save(oarlock.load(exports / name), tmp_path)
    else:
        oarlock.save(oarlock.load(exports / name), tmp_path)
    for folder in [exports / name] if name == "ceil_mode" else [exports / name, tmp_path]:
        outputs = oarlock.Session(oarlock.load(folder), "reference").run(inputs)
        for found, wanted in zip(outputs, expected.values(), strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_the_gradient_agrees_with_paddle(exports, name):
    inputs, expected = (dict(np.load(exports / name / f"{part}.npz")) for part in ("inputs", "gradient"))
    program = oarlock.load(exports / name)
    program.blocks[0].variables["x0"].stop_gradient = False
    with oarlock.Builder(program) as builder:
        [(_, grad)] = oarlock.append_backward(
            program, builder.variable(program.outputs[0]) * expected["weights"], ["x0"]
        )
    assert_allclose(oarlock.Session(program, "reference").run(inputs, [grad])[0], expected["gradient"], 1e-4, 1e-6)
