"""LoD sequences and two-stage detectors. `scripts/generate/sequences.py` recorded the cases from Paddle 2.6.2."""

import json
import tarfile

import numpy as np
import pytest

import oarlock
from oarlock import OarlockError, ops
from oarlock_paddle import inference
from run_cases import arrays, compare
from support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
ARCHIVE = ROOT / "tests" / "data" / "sequences.tar.xz"
with tarfile.open(ARCHIVE) as tar:
    CASES = {x.name.split("/")[0]: json.load(tar.extractfile(x)) for x in tar if x.name.endswith("case.json")}
NETWORKS = "gru_crf_tagger", "text_cnn", "stacked_lstm", "faster_rcnn_fpn"
ROWS, LENGTHS = np.ones((5, 2), "float32"), np.array([2, 3])


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(root := tmp_path_factory.mktemp("sequences"), filter="data")
    return root


def check(case, outputs):
    expected, spec = arrays(case / "expected.npz"), CASES[case.name]
    assert len(outputs) == len(expected)
    for index, found in enumerate(outputs):
        compare(f"out{index}", found, expected[f"out{index}"], spec["rtol"], spec["atol"])


@pytest.mark.parametrize(("name", "device"), [*((name, "xpu") for name in NETWORKS), ("polygons", "cpu")])
def test_a_case_agrees_with_paddle_on_a_device(cases, name, device):
    session, feed = oarlock.Session(oarlock.load(cases / name), device), arrays(cases / name / "inputs.npz")
    assert {variable.name for variable in session.inputs} == feed.keys()
    assert not session.undecided
    check(cases / name, session.run(feed, lod=CASES[name]["lod"]))


@pytest.mark.parametrize("name", CASES)
def test_a_saved_case_gives_paddles_values_and_lod_through_handles(cases, tmp_path, monkeypatch, name):
    monkeypatch.setenv("OARLOCK_PADDLE_DEVICE", "reference")
    oarlock.save(oarlock.load(cases / name), tmp_path)
    assert b"LENGTHS" not in (tmp_path / "model.pdmodel").read_bytes()
    predictor, feed = inference.create_predictor(inference.Config(str(tmp_path))), arrays(cases / name / "inputs.npz")
    for each in predictor.get_input_names():
        predictor.get_input_handle(each).set_lod(CASES[name]["lod"].get(each, []))
        predictor.get_input_handle(each).copy_from_cpu(feed[each])
    predictor.run()
    assert not predictor.session.undecided
    handles = list(map(predictor.get_output_handle, predictor.get_output_names()))
    check(cases / name, [handle.copy_to_cpu() for handle in handles])
    assert [handle.lod() for handle in handles] == CASES[name]["out_lod"]


def test_other_offsets_for_the_same_rows_give_each_sequence_its_own_result(cases):
    session = oarlock.Session(oarlock.load(cases / "stacked_lstm"), "reference")
    words = arrays(cases / "stacked_lstm" / "inputs.npz")["x0"]
    expected = arrays(cases / "stacked_lstm" / "expected.npz")["out0"]
    session.run({"x0": words}, lod={"x0": [[0, 5, 6, 14, 17]]})
    found = session.run({"x0": words}, lod={"x0": np.array([[0, 1, 2, 14, 17]])})[0]
    assert np.allclose(found[3], expected[3], atol=1e-5) and not np.allclose(found[2], expected[2], atol=1e-5)
    assert session.run({"x0": words[:0]}, lod={"x0": [[0]]})[0].shape == (0, 3)


@pytest.mark.parametrize(
    ("lod", "words"),
    [
        (None, "'x0' takes sequences, but has no LoD"),
        ([[0, 17]], "must map the names"),
        ({"other": [[0, 17]]}, "'other': no input"),
        *(({"x0": levels}, "whole numbers") for levels in ([0, 17], [[0.0, 17.0]], [[]], 3, [[0, [1], 17]])),
        ({"x0": [[0, 1], [0, 17]]}, "takes 1 levels of offsets there, found 2"),
        *(({"x0": [offsets]}, "rise from 0 to the 17 rows") for offsets in ([1, 17], [0, 16], [0, 9, 5, 17])),
    ],
)
def test_bad_offsets_are_refused(cases, lod, words):
    session = oarlock.Session(oarlock.load(cases / "text_cnn"), "reference")
    with pytest.raises(OarlockError, match=words):
        session.run(arrays(cases / "text_cnn" / "inputs.npz"), lod=lod)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ops.sequence_pool(ROWS, np.array([2, 2])), "add up to the 5 rows"),
        (lambda: ops.sequence_reverse(ROWS, np.array([6, -1])), "add up to the 5 rows"),
        (lambda: ops.sequence_pad(ROWS, ROWS[0], LENGTHS, padded_length=2), "less than the longest"),
        (lambda: ops.sequence_unpad(ROWS[:2], LENGTHS), "out of range"),
        (lambda: ops.sequence_slice(ROWS, np.array([1, 0]), np.array([2, 1]), LENGTHS), "inside its sequence"),
        (lambda: ops.sequence_reshape(ROWS, LENGTHS, new_dim=5), "add up"),
        (lambda: ops.lod_reset(ROWS, target_lod=[1, 6]), "add up"),
    ],
)
def test_lengths_that_do_not_fit_are_refused(call, words):
    with pytest.raises(OarlockError, match=words):
        call()


def test_a_file_whose_sequences_have_no_lod_is_refused(cases, tmp_path):
    desc = oarlock.proto.ProgramDesc.FromString((cases / "text_cnn" / "model.pdmodel").read_bytes())
    next(x for x in desc.blocks[0].vars if x.name == "x0").type.lod_tensor.lod_level = 0
    (tmp_path / "model.pdmodel").write_bytes(desc.SerializeToString())
    with pytest.raises(OarlockError, match=r"sequence_conv.*has no LoD"):
        oarlock.load(tmp_path)


def test_saving_a_backward_pass_over_sequences_is_refused(cases, tmp_path):
    program = oarlock.load(cases / "text_cnn")
    oarlock.append_backward(program, program.outputs[0])
    with pytest.raises(OarlockError, match=r"sequence_pool_grad.*LoD cannot express"):
        oarlock.save(program, tmp_path)
