"""A Paddle 3 model with custom ops, and the scaffold that starts from it."""

import json
import runpy
import shutil
from contextlib import ExitStack

import numpy as np
import pytest

import oarlock
from oarlock.extend import registered
from oarlock_tools.scaffolds import write_package
from support import ROOT

MODEL = ROOT / "tests" / "data" / "custom_op"


def rms_norm(x, scale, *, epsilon):
    return x / ((x**2).mean(-1, keepdims=True) + epsilon) ** 0.5 * scale


def rotary(x, cos, sin, *, interleaved):
    xp, half, cos, sin = x.__array_namespace__(), x.shape[-1] // 2, cos[:, None], sin[:, None]
    p, q = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])
    return xp.stack([p * cos - q * sin, q * cos + p * sin], axis=-1 if interleaved else -2).reshape(x.shape)


@pytest.fixture
def scaffolded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def operator(name, model=MODEL):
        write_package("op", name, model=str(model))
        return runpy.run_path(f"{name}/oarlock_{name}/op.py")["operator"]

    return operator


def edited(tmp_path, old, new):
    folder = shutil.copytree(MODEL, tmp_path / "edited")
    (folder / "model.json").write_text((MODEL / "model.json").read_text().replace(old, new))
    return folder


def test_missing_ops_are_listed_with_the_way_to_write_them():
    with pytest.raises(oarlock.OarlockError, match=r"'acme_rms_norm', 'acme_rotary'.*oarlock new op NAME --from MODEL"):
        oarlock.load(MODEL)


@pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
def test_the_scaffold_and_a_formula_give_paddles_results(scaffolded):
    with ExitStack() as stack, np.load(MODEL / "inputs.npz") as inputs, np.load(MODEL / "expected.npz") as expected:
        for name, formula in {"acme_rms_norm": rms_norm, "acme_rotary": rotary}.items():
            operator = scaffolded(name)
            operator.signature(formula)
            stack.enter_context(registered(operator))
        for device in oarlock.available_devices():
            for index, found in enumerate(oarlock.Session(oarlock.load(MODEL), device).run(dict(inputs))):
                np.testing.assert_allclose(found, expected[f"out{index}"], rtol=1e-4, atol=1e-5)


def test_the_models_text_stays_text(scaffolded, tmp_path):
    name = "a\"\n$x'); raise SystemExit #"
    operator = scaffolded("acme_rms_norm", edited(tmp_path, '"epsilon"', json.dumps(name)))
    assert list(operator.info.explicit_attrs) == [name]


def test_an_attribute_that_the_op_lacks_is_refused(scaffolded, tmp_path):
    first, second = scaffolded("acme_rms_norm"), scaffolded("acme_rotary")
    with registered(first), registered(second), pytest.raises(oarlock.OarlockError, match="'shift'"):
        oarlock.load(edited(tmp_path, '"epsilon"', '"shift"'))


def test_a_built_in_op_does_not_stand_in(tmp_path):
    with pytest.raises(oarlock.OarlockError, match="a built-in op has its name"):
        oarlock.load(edited(tmp_path, "acme_rms_norm", "elementwise_mul"))


def test_the_scaffold_needs_an_op_of_the_model(scaffolded):
    with pytest.raises(oarlock.OarlockError, match=r"has no op 'acme_rotari'.*acme_rotary"):
        scaffolded("acme_rotari")


def test_an_absent_operand_keeps_its_position(scaffolded, tmp_path):
    program = json.loads((MODEL / "model.json").read_text())
    for op in program["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"].endswith("acme_rotary"):
            op["I"][1]["%"] = 0
    folder = shutil.copytree(MODEL, tmp_path / "edited")
    (folder / "model.json").write_text(json.dumps(program))
    first, second = scaffolded("acme_rms_norm", folder), scaffolded("acme_rotary", folder)
    assert [slot.is_optional for slot in second.input_slots] == [False, True, False]
    first.signature(rms_norm)
    second.signature(lambda x, cos, sin, *, interleaved: x if cos is None else -x)
    with registered(first), registered(second), np.load(MODEL / "inputs.npz") as inputs:
        assert oarlock.Session(oarlock.load(folder), "reference").run(dict(inputs))
