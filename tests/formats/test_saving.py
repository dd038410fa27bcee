"""`oarlock.save`. `scripts/check_saving.py` runs saved models on Paddle itself."""

import argparse
import copy
import json
import os
import shutil
import tarfile

import numpy as np
import pytest

import oarlock
import run_cases
from oarlock import AttrType, ops, proto
from oarlock_paddle.declarations import declaration
from support import DIGITS, ROOT, build, noise

ARCHIVES = ROOT / "tests" / "data" / "cases"
#: The cases that Paddle 2.6.2 cannot express, and what the refusal names.
REFUSED = {
    "ops-pir/grid_sampler__nearest": "mode='nearest'",
    "ops-pir/strided_slice__tensor_list": "steps that come from tensors",
    "ops-pir/elementwise_add__zero_size": "empty tensor",
    "ops-pir/reduce_sum__zero_size": "empty tensor",
}


def cases(archive):
    with tarfile.open(ARCHIVES / f"{archive}.tar.xz") as tar:
        return [f"{archive}/{name.split('/')[0]}" for name in tar.getnames() if name.endswith("/case.json")]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    for archive in "ops-legacy", "ops-pir":
        with tarfile.open(ARCHIVES / f"{archive}.tar.xz") as tar:
            tar.extractall(root / archive, filter="data")
    return root


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stored_ops(folder):
    """The saved ops, checked against Paddle's declarations."""
    desc = proto.ProgramDesc.FromString((folder / "model.pdmodel").read_bytes())
    found = [op for block in desc.blocks for op in block.ops if op.type not in ("feed", "fetch")]
    for op in found:
        declared = declaration(op.type)
        assert {slot for slot, required in declared.outputs.items() if required} <= {x.parameter for x in op.outputs}
        for attr in op.attrs:
            assert attr.name not in declared.later_attrs
            if attr.name in declared.attrs:
                assert attr.type in (declared.attrs[attr.name].type, AttrType.VAR, AttrType.VARS)
    return found


def through_files(function, folder, **feed):
    program = build(function, **{name: (x.shape, x.dtype.name) for name, x in feed.items()})
    oarlock.save(program, folder)
    stored_ops(folder)
    return oarlock.Session(oarlock.load(folder), "reference").run(feed)


@pytest.mark.parametrize("name", cases("ops-legacy") + cases("ops-pir"))
def test_a_saved_case_gives_paddles_results(unpacked, name):
    case = unpacked / name
    program = oarlock.load(case)
    if name in REFUSED:
        with pytest.raises(oarlock.OarlockError, match=REFUSED[name]):
            oarlock.save(program, case)
        return
    oarlock.save(program, case)
    assert not (case / "model.json").exists()
    stored_ops(case)
    options = argparse.Namespace(device="reference", engine=None, no_fallback=True)
    run_cases.check_model(case, json.loads((case / "case.json").read_text()), options)


def test_the_weights_are_paddles_bytes_and_saving_repeats(tmp_path):
    program = oarlock.load(DIGITS / "model")
    blocks = copy.copy(program.blocks[0].ops), copy.deepcopy(program.blocks[0].variables)
    oarlock.save(program, tmp_path / "新 folder" / "a")
    oarlock.save(program, tmp_path / "b")
    oarlock.save(oarlock.load(tmp_path / "b"), tmp_path / "c")
    assert contents(tmp_path / "新 folder" / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")
    assert contents(tmp_path / "b")["model.pdiparams"] == (DIGITS / "model" / "model.pdiparams").read_bytes()
    assert (program.blocks[0].ops, program.blocks[0].variables) == blocks


def test_inputs_are_found_when_none_are_named(tmp_path):
    program = build(lambda b, a: b - a, b=(1,), a=(1,))
    program.inputs = None
    oarlock.save(program, tmp_path)
    assert oarlock.load(tmp_path).inputs == ["b", "a"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_halves_still_round_to_even(tmp_path, dtype):
    x = np.array([*np.arange(-20, 20) / 4, 0.49999997, 2**23 - 0.5, 2**24 - 1, 1e30, np.inf, -np.inf, np.nan], dtype)
    (found,) = through_files(lambda x: ops.round(x, op_version=3_003_001), tmp_path, x=x)
    np.testing.assert_array_equal(found, np.rint(x))


def test_decimals_and_exact_equality_are_kept(tmp_path):
    def model(x, y):
        rounded = [ops.round(x, op_version=3_003_001, decimals=n) for n in (1, -1)]
        return *rounded, ops.equal(x, y, op_version=3_003_001), ops.not_equal(x, y, op_version=3_003_001)

    x, y = np.array([0.25, 25, 1e-9, np.inf, np.nan]), np.array([0.25, 1, 0, np.inf, np.nan])
    expected = x.round(1), x.round(-1), x == y, x != y
    for found, wanted in zip(through_files(model, tmp_path, x=x, y=y), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


def test_ops_that_paddle_lacks_for_a_dtype_are_replaced(tmp_path):
    n, a, b = np.array([-7, 2**53 + 1]), np.array([True, True, False]), np.array([True, False, False])
    found = through_files(lambda n, a, b: (ops.floor(n), ops.ceil(n), a + b), tmp_path, n=n, a=a, b=b)
    assert [x.tolist() for x in found] == [n.tolist(), n.tolist(), a.tolist()]
    assert [op.type for op in stored_ops(tmp_path)] == ["assign", "assign", "logical_or"]


@pytest.mark.parametrize(("size", "start", "end"), [(-1, 3, 1), (-1, -1, -3), (4, 3, -2), (4, 9, 99)])
def test_reversed_bounds_are_clamped(tmp_path, size, start, end):
    oarlock.save(build(lambda x: ops.slice(x, axes=[0], starts=[start], ends=[end]), x=(size,)), tmp_path)
    program = oarlock.load(tmp_path)
    last = program.blocks[0].ops[-1]
    names = [*last.inputs["StartsTensorList"], *last.inputs["EndsTensorList"], *program.outputs]
    first, after, out = oarlock.Session(program, "reference").run({"x": noise(4)}, fetch=names)
    assert 0 <= first.item() == after.item() <= 4 and out.shape == (0,)


def test_numbers_too_wide_for_float32_are_kept(tmp_path):
    def model(n, x):
        filled = [ops.fill_constant(shape=[1], value=v, dtype=oarlock.dtype_code(t)) for v, t in wide]
        return (
            *filled,
            ops.scale(n, scale=3.0, bias=2**40 + 1),
            ops.scale(x, scale=0.1),
            ops.fill_any_like(x, value=0.1),
        )

    wide = [(2**53 + 1, "int64"), (2**24 + 1, "int32"), (0.1, "float64")]
    found = through_files(model, tmp_path, n=np.array([2]), x=np.ones(1))
    assert [x.item() for x in found] == [2**53 + 1, 2**24 + 1, 0.1, 2**40 + 7, 0.1, 0.1]


def test_paddle3_indices_and_slices_keep_numpys_meaning(tmp_path):
    x, index = noise(3, 4, 5), np.array([[[-1, 0], [2, -4]]])
    put = x.copy()
    np.put_along_axis(put[:1, :, :2], index, x[:1, :2, :2], 1)
    cuts = [(3, -1, -1), (-9, -9, -1), (9, -9, -2), (-2, 0, -1), (-9, -1, 2)]

    def model(x, index):
        slices = [
            ops.strided_slice(x, axes=[2], starts=[a], ends=[b], strides=[k], op_version=3_003_001) for a, b, k in cuts
        ]
        return (
            ops.gather(x, np.array([-1, 1]), axis=-1, op_version=3_003_001),
            ops.gather_nd(x, np.array([[-1, -4]]), op_version=3_003_001),
            ops.take_along_axis(x, index, Axis=1, op_version=3_003_001),
            ops.put_along_axis(x, index, x, Axis=1, op_version=3_003_001),
            *slices,
        )

    expected = [x[..., [-1, 1]], x[[-1], [-4]], np.take_along_axis(x[:1, :, :2], index, 1), put]
    expected += [x[..., a:b:k] for a, b, k in cuts]
    for found, wanted in zip(through_files(model, tmp_path, x=x, index=index), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


def test_what_paddle_does_not_work_out_is_stated(tmp_path):
    def model(x, n):
        return (
            ops.slice(x, axes=[1], starts=[0], ends=[1], decrease_axis=[1]),
            ops.strided_slice(x, StartsTensor=n, axes=[1], ends=[3], strides=[2]),
            ops.gather(x, n, axis=-1),
            *ops.unstack(x, axis=0),
        )

    through_files(model, tmp_path, x=noise(2, 3), n=np.array([1]))
    attrs = {(op.type, attr.name): attr for op in stored_ops(tmp_path) for attr in op.attrs}
    assert (attrs["slice", "infer_flags"].ints, attrs["strided_slice", "infer_flags"].ints) == ([1], [-1])
    assert (attrs["gather", "axis"].i, attrs["unstack", "num"].i) == (1, 2)


def test_what_cannot_be_saved_is_named_and_nothing_is_made(tmp_path):
    weightless = oarlock.load(shutil.copy(DIGITS / "model" / "model.pdmodel", tmp_path))
    misshapen = build(lambda x: x @ noise(2, 2), x=(1, 2))
    misshapen.params = dict.fromkeys(misshapen.params, noise(3))
    for program, cause in [
        (build(lambda x: ops.cumprod(x, dim=0, exclusive=True), x=(2,)), r"op 0 \(cumprod\).*excl"),
        (build(lambda x: ops.round(x, decimals=-1), x=((2,), "int64")), "decimals"),
        (build(lambda x: ops.scale(x, bias=1j), x=((2,), "complex64")), "'bias' as FLOAT"),
        (build(lambda feed: feed + feed, feed=(2,)), "reserves the variable name 'feed'"),
        (build(lambda x: ops.expand_v2(x, shape=[0, 3]), x=(1, 3)), "expand to an empty tensor"),
        (weightless, "no value.*model.pdiparams"),
        (misshapen, r"declared float32\[2, 2\]"),
        ("a path", "expected a Program"),
    ]:
        with pytest.raises(oarlock.OarlockError, match=cause):
            oarlock.save(program, tmp_path / "new")
    with pytest.raises(oarlock.OarlockError, match="cannot save"):
        oarlock.save(build(lambda x: x + x, x=(1,)), tmp_path / "model.pdmodel")
    assert os.listdir(tmp_path) == ["model.pdmodel"]


def test_another_model_in_the_folder_is_left_alone(tmp_path):
    shutil.copy(DIGITS / "model" / "model.pdmodel", tmp_path / "inference.pdmodel")
    with pytest.raises(oarlock.OarlockError, match=r"another model, 'inference\.pdmodel'"):
        oarlock.save(build(lambda x: x + x, x=(1,)), tmp_path)
    assert os.listdir(tmp_path) == ["inference.pdmodel"]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(("call", "count"), [("fsync", 0), ("fsync", 1), *(("replace", n) for n in range(5))])
def test_a_failure_at_any_step_keeps_the_previous_model(tmp_path, monkeypatch, call, count, failure):
    oarlock.save(oarlock.load(DIGITS / "model"), tmp_path)
    (tmp_path / "model.pdiparams.info").write_bytes(b"about the previous weights")
    before, real, calls = contents(tmp_path), getattr(os, call), []

    def failing(*args):
        # Were the process killed here, the program would be beside its own weights, or absent.
        now = contents(tmp_path)
        assert "model.pdmodel" not in now or all(now[name] == before[name] for name in before)
        calls.append(args)
        if len(calls) == count + 1:
            raise failure
        real(*args)

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(oarlock.OarlockError if isinstance(failure, OSError) else KeyboardInterrupt):
        oarlock.save(build(lambda x: x @ noise(2, 2), x=(1, 2)), tmp_path)
    assert contents(tmp_path) == before


def test_amax_of_everything_names_no_axis(tmp_path):
    oarlock.save(build(lambda x: ops.reduce_amax(x, reduce_all=True), x=(2, 3)), tmp_path)
    (op,) = (op for op in oarlock.load(tmp_path).blocks[0].ops if op.type == "reduce_amax")
    assert list(oarlock.op_info_map()[op.type].check_attrs(op.attrs)["dim"]) == []


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda w: ops.reduce_max(w, op_version=3_003_001), "gradient at ties"),
        (lambda w: ops.clip(w, min=0.0, max=1.0, op_version=3_003_001), "gradient at ties"),
        (lambda w: ops.lerp(noise(2), noise(2), w), "Weight no gradient"),
    ],
)
def test_a_gradient_that_paddle_2_lacks_is_refused_but_its_op_is_saved(tmp_path, function, cause):
    with oarlock.Builder() as builder:
        loss = function(builder.parameter("w", noise(2)))
    oarlock.save(builder.program, tmp_path)
    stored_ops(tmp_path)
    oarlock.append_backward(builder.program, loss)
    with pytest.raises(oarlock.OarlockError, match=cause):
        oarlock.save(builder.program, tmp_path)
