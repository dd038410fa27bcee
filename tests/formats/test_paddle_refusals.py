"""Bad files get an error that names the cause."""

import gzip
import io
import pickle
import struct
import zipfile

import numpy as np
import pytest

import paddle_samples as samples
from oarlock import OarlockError
from oarlock_paddle import limits
from oarlock_paddle.reader import read
from paddle_samples import MODEL, PARAMS, PER_VARIABLE, PIR, PROGRAM, WEIGHTS, combined, header, tar, under, write


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("x.npy", b"\x93NUMPY")
    return buffer.getvalue()


def refused(path, words):
    with pytest.raises(OarlockError, match=words):
        read(path)


WRONG_KINDS = {
    "empty": b"",
    "zeros": bytes(4096),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 6265\n",
    "HTML": b"\xef\xbb\xbf\n<!DOCTYPE html><title>404</title>",
    "ONNX": b"\x08\x08\x12\x07pytorch\x3a\x00",
    "checkpoint.*paddle.jit.save": pickle.dumps({"w": [1.0]}, protocol=4),
    "zip": zipped(),
}


@pytest.mark.parametrize("name", MODEL)
@pytest.mark.parametrize("words", WRONG_KINDS)
def test_wrong_kind_under_a_paddle_name(tmp_path, name, words):
    write(tmp_path, MODEL | {name: WRONG_KINDS[words]})
    for path in tmp_path, *tmp_path.iterdir():
        refused(path, f"'{name}' is .*{words}")


@pytest.mark.parametrize("words", WRONG_KINDS)
def test_wrong_kind_named_directly(tmp_path, words):
    refused(write(tmp_path, {"m.tar": WRONG_KINDS[words]}) / "m.tar", words)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "empty"),
        ({"m.pdmodel": PARAMS, "m.pdiparams": PROGRAM}, "'m.pdmodel' is a Paddle weights file.*swapped"),
        (MODEL | {"m.pdiparams": PROGRAM}, "'m.pdiparams' is a Paddle program.*swapped"),
        (MODEL | {"m.pdmodel": b"Entry not found"}, "not a Paddle file.*Entry not found"),
        (MODEL | {"m.pdmodel": PROGRAM[: len(PROGRAM) // 2]}, "'m.pdmodel'.*truncated"),
        ({"m.pdiparams": PARAMS}, "'m.pdmodel' or 'm.json' is missing"),
        ({"best.pdparams": pickle.dumps({})}, "'best.pdparams'.*checkpoint"),
        ({"m.tar": tar(MODEL)}, "'m.tar'.*name the archive"),
        ({"m.json": PIR, "m.pdiparams": PARAMS}, "'m.json'.*damaged: 'regions' must hold one item"),
        ({"m.pdmodel": b"\xef\xbb\xbf" + PIR}, "'m.pdmodel'.*'regions' must hold one item"),
        ({"m.json": WRONG_KINDS["HTML"], "m.pdiparams": PARAMS}, "'m.json'.*HTML"),
        ({"model.pdmodel": PROGRAM, "inference.pdmodel": PROGRAM}, "'inference.pdmodel', 'model.pdmodel'; name one"),
        (MODEL | {"n.json": PIR}, "several models: 'm.pdmodel', 'n.json'"),
        (under("det", MODEL) | under("rec", MODEL), "'det/m.pdmodel', 'rec/m.pdmodel'; name one"),
        (PER_VARIABLE | {"B": PER_VARIABLE["B"] + b"\0"}, "'B' has 1 trailing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_folder(tmp_path, files, words):
    refused(write(tmp_path, files), words)


@pytest.mark.parametrize(
    ("name", "words"), [("B", "only weights; name the model's folder"), ("m.pdiparams.info", "only describes")]
)
def test_side_file_named_directly(tmp_path, name, words):
    refused(write(tmp_path, PER_VARIABLE | {"m.pdiparams.info": pickle.dumps({})}) / name, words)


FIRST = samples.record(WEIGHTS["B"])
BAD_WEIGHTS = {
    r"'w_2'.*declares float32\[2, 3\].*holds float32\[3, 2\]": combined(WEIGHTS | {"w_2": WEIGHTS["w_2"].T}),
    "'B': dtype mismatch.*int64.*int32": combined(WEIGHTS | {"B": WEIGHTS["B"].astype("int32")}),
    f"{len(FIRST)} trailing bytes": PARAMS + FIRST,
    "after 1 of the program's 3 tensors, so 'w_10' is missing": FIRST,
    "dims .* too large": header(5, [10**6, 10**6]),
    r"dims \[0, .* too large": header(5, [0, 2**62, 2**62]),
    "needs 4,000,000,000 bytes": header(5, [10**9]),
    "negative": header(5, [-2, -1]) + bytes(8),
    "100 dims": header(5, [1] * 100) + bytes(4),
    "the file holds bfloat16": header(22, [2]) + bytes(4),
    "dtype is missing or unknown": struct.pack("<IQIi", 0, 0, 0, 2) + b"\x08\x63",
    "unreadable": struct.pack("<IQIi", 0, 0, 0, 2) + b"\x08\xff",
    "length is -1": struct.pack("<IQIi", 0, 0, 0, -1),
    "version is 1": FIRST + struct.pack("<IQ", 1, 0),
    "LoD levels": FIRST + struct.pack("<IQ", 0, 2**60),
    "LoD length": struct.pack("<IQQ", 0, 1, 2**60),
}


@pytest.mark.parametrize("words", BAD_WEIGHTS)
def test_bad_weights(tmp_path, words):
    refused(write(tmp_path, MODEL | {"m.pdiparams": BAD_WEIGHTS[words]}), f"'m.pdiparams'.*{words}")


@pytest.mark.parametrize("name", MODEL)
def test_file_cut_anywhere(tmp_path, name):
    for length in range(1, len(MODEL[name])):
        refused(write(tmp_path, MODEL | {name: MODEL[name][:length]}), f"'{name}'.*truncated")


def test_bool_that_is_neither(tmp_path):
    program = samples.program_bytes({"mask": np.ones(1, bool)})
    refused(write(tmp_path, {"__model__": program, "mask": header(0, [1]) + b"\2"}), "neither 0 nor 1")


def test_sparse_weights(tmp_path):
    desc = samples.make_desc()
    desc.blocks[0].vars.add(name="A", type={"type": 8}, persistable=True)
    refused(write(tmp_path, MODEL | {"m.pdmodel": desc.SerializeToString()}), "'A'.*SELECTED_ROWS")


@pytest.mark.parametrize("name", ["../neighbour", "a/../../neighbour", "{}/neighbour"])
def test_variable_name_outside_the_folder(tmp_path, name):
    program = samples.program_bytes({name.format(tmp_path): WEIGHTS["B"]})
    refused(write(tmp_path, {"neighbour": FIRST, "m/a/b": b"", "m/__model__": program}) / "m", "neighbour.* outside")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lod_level": 2**30}, "levels of LoD: the limit"),
        ({"lod_level": 2**30, "feeds": ()}, "levels of LoD: the limit"),
        ({"feeds": [("x", 0), ("y", 0)]}, "col 0 to 'y', but 'x'"),
        ({"feeds": [("x", 0), ("x", 1)]}, "two columns"),
        ({"fetches": [("sum", -1)]}, "fetch.*'col'"),
    ],
)
def test_bad_inputs_and_outputs(tmp_path, options, words):
    refused(write(tmp_path, {"m.pdmodel": samples.program_bytes(**options)}), words)


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)


STORED_GZIP = gzip.compress(tar(MODEL), compresslevel=0)
BAD_ARCHIVES = {
    "cut in the first header": tar(MODEL)[:100],
    "cut in a member": tar(MODEL)[:600],
    "cut between members": tar(MODEL)[: tar(MODEL).index(b"m.pdiparams")],
    "bad header": flipped(tar(MODEL), tar(MODEL).index(b"m.pdiparams")),
    "cut gzip": tar(MODEL, "gz")[:-20],
    "cut xz": tar(MODEL, "xz")[:-20],
    "changed weight under a checksum": flipped(STORED_GZIP, STORED_GZIP.index(PARAMS) + len(PARAMS) - 1),
    "gzip of something else": gzip.compress(PROGRAM),
}


@pytest.mark.parametrize("fault", BAD_ARCHIVES)
def test_bad_archive(tmp_path, fault):
    refused(write(tmp_path, {"m.tar": BAD_ARCHIVES[fault]}) / "m.tar", "archive is truncated or damaged")


@pytest.mark.parametrize(
    ("limit", "name", "words"),
    [
        ("PROGRAM_BYTES", "m.pdmodel", "'m.pdmodel' is too large"),
        ("WEIGHTS_BYTES", "m.pdmodel", "'m.pdiparams' is too large"),
        ("WEIGHTS_BYTES", "old", "weights is too large"),
        ("ARCHIVE_BYTES", "m.tar", "content is too large"),
        ("ARCHIVE_MEMBERS", "m.tar", "too many members"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, name, words):
    monkeypatch.setattr(limits, limit, 1)
    refused(write(tmp_path, MODEL | {"m.tar": tar(MODEL)} | under("old", PER_VARIABLE)) / name, words)


def test_unrecognised_files_are_left_to_other_readers(tmp_path):
    files = {"net.txt": b"relu x", "config.json": b'{"layers": 3}', "model": b"mine", "params": b"mine"}
    write(tmp_path, under("a", files) | {"a.tar": tar(files)})
    (tmp_path / "a/loop").symlink_to(".")
    for path in tmp_path / "a", tmp_path / "a.tar", *(tmp_path / "a" / name for name in files):
        assert read(path) is None
