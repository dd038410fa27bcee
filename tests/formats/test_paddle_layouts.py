"""Every way in which a sound model is laid out."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import oarlock
import paddle_samples as samples
from oarlock_paddle.reader import read
from paddle_samples import MODEL, PARAMS, PER_VARIABLE, PROGRAM, WEIGHTS, assert_params, tar, under, write

DIGITS = Path(__file__).parents[2] / "examples/digits/model"
CLUTTER = {"m.pdiparams.info": b"\x80\x02}.", "m.yml": b"a: 1", "labels.json": b'{"a": 1}', "._m.pdmodel": b"\0\5\26\7"}

LAYOUTS = {
    "any prefix": {"PNet v1.2.pdmodel": PROGRAM, "PNet v1.2.pdiparams": PARAMS},
    "__params__": {"__model__": PROGRAM, "__params__": PARAMS},
    "__model__ and params": {"__model__": PROGRAM, "params": PARAMS},
    "model and params": {"model": PROGRAM, "params": PARAMS},
    "one file per variable": PER_VARIABLE,
    "clutter": MODEL | CLUTTER | {"m.pdparams": b"\x80\x04}.", "m.onnx": b"\x08\x08\x3a\x00"},
    "unrelated json with the same prefix": MODEL | {"m.json": b"{}"},
    "protobuf named json": {"m.json": PROGRAM, "m.pdiparams": PARAMS},
    "unusual suffix": {"m.pb": PROGRAM, "m.pdiparams": PARAMS},
    "sub-folder": under("我的 模型 v2", MODEL) | {"README.md": b"Hello", "__MACOSX/._a": b"", "._a": b""},
    "nested sub-folders": under("./a/b", PER_VARIABLE),
    "two folders down, beside another": under("export/v1", MODEL) | {"docs/notes.txt": b"Hello"},
    "capitals": {"M.PDMODEL": PROGRAM, "M.PDIPARAMS": PARAMS},
    "capitals in one suffix": {"m.pdmodel": PROGRAM, "m.PdiParams": PARAMS},
    "sub-folder beside its archive": under("m", MODEL) | {"m.tar": tar(MODEL)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_folder(tmp_path, layout):
    assert_params(read(write(tmp_path / "我的 模型", LAYOUTS[layout])))


@pytest.mark.parametrize("name", ["model", "v1.2"])
@pytest.mark.parametrize("spell", [str.lower, str.upper])
def test_a_prefix_names_its_model_among_others(tmp_path, name, spell):
    for suffix in (".pdmodel", ".pdiparams"):
        (tmp_path / (name + spell(suffix))).write_bytes((DIGITS / f"model{suffix}").read_bytes())
    assert oarlock.load(write(tmp_path, MODEL) / name).params.keys() == oarlock.load(DIGITS).params.keys()
    with pytest.raises(oarlock.OarlockError, match="no such file or folder"):
        oarlock.load(tmp_path / name[:-1])


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_archive_is_read_in_place(tmp_path, layout, compression):
    write(tmp_path, {"download": tar(under("top", LAYOUTS[layout]) | {"._top": b"\0\5\26\7"}, compression)})
    assert_params(read(tmp_path / "download"))
    assert [path.name for path in tmp_path.iterdir()] == ["download"]


@pytest.mark.parametrize("layout", ["any prefix", "__params__", "model and params", "unusual suffix"])
def test_either_file_names_its_model_among_others(tmp_path, layout):
    write(tmp_path, LAYOUTS[layout] | ({} if layout == "unusual suffix" else {"other.pdmodel": b""}))
    for name in LAYOUTS[layout]:
        assert_params(read(tmp_path / name))


def test_files_may_be_links_as_in_a_model_hub_cache(tmp_path):
    write(tmp_path, under("blobs", MODEL))
    (tmp_path / "snapshot").mkdir()
    for name in MODEL:
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    assert_params(read(tmp_path / "snapshot"))


def test_variable_name_with_a_slash(tmp_path):
    weights = {"scope/w": WEIGHTS["B"]}
    files = {"__model__": samples.program_bytes(weights), "scope/w": samples.record(WEIGHTS["B"])}
    write(tmp_path, under("m", files) | {"m.tar": tar(files)})
    assert_params(read(tmp_path / "m"), weights)
    assert_params(read(tmp_path / "m.tar"), weights)


def test_feed_and_fetch_become_inputs_and_outputs_by_column(tmp_path):
    program = read(write(tmp_path, MODEL))
    assert (program.inputs, program.outputs) == (["x", "y"], ["sum", "x"])
    assert [op.type for op in program.blocks[0].ops] == ["elementwise_add"]
    assert set(program.blocks[0].variables) == {"x", "y", "sum", *WEIGHTS}


def test_program_without_feeds_or_weights(tmp_path):
    program = read(write(tmp_path, {"m.pdmodel": samples.program_bytes({}, feeds=(), fetches=())}))
    assert (program.inputs, program.outputs, program.params, program.missing_params) == (None, [], {}, None)


@pytest.mark.parametrize(
    ("files", "missing", "present"),
    [
        ({"m.pdmodel": PROGRAM, "other.pdiparams": PARAMS}, "m.pdiparams", []),
        ({"__model__": PROGRAM}, "__params__", []),
        ({name: data for name, data in PER_VARIABLE.items() if name != "w_10"}, "w_10", ["B", "w_2"]),
    ],
)
def test_missing_weights_are_noted(tmp_path, files, missing, present):
    program = read(write(tmp_path, files))
    assert (program.missing_params, list(program.params)) == (str(tmp_path / missing), present)


def test_every_dtype_and_odd_shapes(tmp_path):
    weights = {dtype: np.arange(3).astype(dtype) for dtype in samples.CODES}
    weights |= {"scalar": np.array(2.5, "float32"), "void": np.zeros((0, 4), "float32")}
    write(tmp_path, {"m.pdmodel": samples.program_bytes(weights), "m.pdiparams": samples.combined(weights)})
    assert_params(read(tmp_path), weights)


def test_lod_of_a_record_is_skipped(tmp_path):
    assert_params(read(write(tmp_path, PER_VARIABLE | {"w_2": samples.record(WEIGHTS["w_2"], [[0, 2], [0, 1, 2]])})))


def test_persistables_of_every_block_are_stored_once(tmp_path):
    desc = samples.make_desc()
    block = desc.blocks.add(idx=1, parent_idx=0)
    samples.declare(block, "inner", "int64", [2], persistable=True)
    samples.declare(block, "B", "int64", [2], persistable=True)
    block.vars.add(name="raw", type={"type": 17}, persistable=True)
    weights = WEIGHTS | {"inner": np.array([1, 2], "int64")}
    write(tmp_path, {"m.pdmodel": desc.SerializeToString(), "m.pdiparams": samples.combined(weights)})
    assert_params(read(tmp_path), weights)


@pytest.mark.parametrize("name", ["m.pdmodel", "m.tar"])
def test_weights_are_held_once(tmp_path, name):
    weights = {"w": np.arange(8 << 20, dtype="int32")}
    files = {"m.pdmodel": samples.program_bytes(weights), "m.pdiparams": samples.combined(weights)}
    write(tmp_path, {"m.tar": tar(files)} if name == "m.tar" else files)
    tracemalloc.start()
    try:
        program = read(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * weights["w"].nbytes
    assert_params(program, weights)


def test_model_written_by_paddle():
    program = oarlock.load(DIGITS)
    assert (program.inputs, len(program.outputs), program.missing_params) == (["image"], 1, None)
    assert samples.combined(program.params) == (DIGITS / "model.pdiparams").read_bytes()


def test_entry_point_does_not_import_the_reader():
    check = "import sys, oarlock_paddle.plugin; assert 'oarlock_paddle.reader' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
