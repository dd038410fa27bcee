"""Chip files, op lists, and the choice of cards."""

import json
import re

import numpy as np
import pytest

import oarlock
import oarlock_xpu
from oarlock import OarlockError, ops
from oarlock_xpu import load_chip
from support import build, noise, python


@pytest.mark.parametrize(("card", "name"), [("xpu:0", "generation1"), ("xpu:1", "generation2")])
def test_the_op_list_tells_the_truth(card, name):
    # Other plugins' control ops launch nothing, so they run everywhere.
    supported = {op: dtypes for op, dtypes in oarlock.supported_ops(card).items() if oarlock.provider(op) == "oarlock"}
    assert supported == load_chip(name).ops


def test_the_second_generation_adds_to_the_first():
    first, second = load_chip("generation1"), load_chip("generation2")
    assert first.dtypes == {"float32"} and second.dtypes == {
        "float16",
        "float32",
        "bool",
        "int8",
        "uint8",
        "int16",
        "int32",
        "int64",
    }
    assert first.ops.keys() < second.ops.keys()
    assert all(dtypes <= second.ops[op] for op, dtypes in first.ops.items())


def test_a_users_op_list_decides_what_falls_back(chip_file):
    with oarlock_xpu.use_cards(chip_file(ops={"relu": ["float16"], "tanh": ["float32"]})):
        assert [name for name in oarlock.available_devices() if "xpu" in name] == ["xpu"]
        oarlock.Session(build(ops.tanh, x=(3,)), "xpu", fallback=False)
        with pytest.raises(oarlock.FallbackError, match="not on the op list for float32"):
            oarlock.Session(build(ops.relu, x=(3,)), "xpu", fallback=False)


def test_a_session_keeps_its_card(chip_file):
    session = oarlock.Session(build(ops.relu, x=(1000,)), "xpu:0")
    with oarlock_xpu.use_cards(chip_file(memory_bytes=128)):
        np.testing.assert_array_equal(session.run({"x": noise(1000)})[0], np.maximum(noise(1000), 0))


def test_an_inherited_op_list_narrows_to_the_dtypes(chip_file):
    chip = load_chip(chip_file(dtypes=["float32", "int32"], memory_bytes=1e9))
    assert (chip.name, chip.memory_bytes, chip.ops["elementwise_add"]) == ("mine", 10**9, {"float32", "int32"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(chip_file, encoding):
    path = chip_file(name="昆仑")
    clean = load_chip(path)
    text = json.dumps(json.loads(path.read_bytes()), indent=1, ensure_ascii=False)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_chip(path) == clean


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ops": {"conv2": ["float32"]}}, "found \"conv2\"; did you mean 'conv2d'?"),
        ({"ops": {"relu": ["flaot32"]}}, "found \"flaot32\"; did you mean 'float32'?"),
        ({"ops": {"relu": "float32"}}, "field 'ops.relu': expected a list of dtypes, found \"float32\""),
        ({"ops": ["relu"]}, "field 'ops': expected an object"),
        ({"dtypes": ["float32", "float64"]}, "field 'dtypes': expected dtypes among bool, float16, float32, int16"),
        ({"dtypes": ["int8"]}, "expected a list with float32"),
        ({"memory_byte": 1}, "unknown field 'memory_byte'; did you mean 'memory_bytes'?"),
        ({"memory_bytes": "4 GB"}, "field 'memory_bytes': expected a whole number from 1 to"),
        ({"matrix_side": True}, "field 'matrix_side': expected a whole number from 1 to 4,096, found true"),
        ({"launch_seconds": float("nan")}, "field 'launch_seconds': expected a number from 0 to 1, found NaN"),
        ({"alignment": 96}, "field 'alignment': expected a power of two, found 96"),
        ({"base": "generation3"}, "field 'base': expected generation1 or generation2"),
    ],
)
def test_a_wrong_field_is_named(chip_file, fields, message):
    with pytest.raises(OarlockError, match=rf"mine\.json.*{re.escape(message)}"):
        load_chip(chip_file(**fields))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"name": "a",\n}', "not valid JSON.*line [12]"),
        (b"[]", "expected a JSON object"),
        (b'{"name": "a", "name": "b"}', "expected 'name' once"),
        (b'{"name": "a"}', "expected the fields dtypes, memory_bytes"),
        (None, "cannot read the chip file"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "chip.json").write_bytes(content)
    with pytest.raises(OarlockError, match=message):
        load_chip(tmp_path / "chip.json")


@pytest.mark.parametrize("source", [["generation1"], {"base": "generation1"}, None, "a\0"])
def test_what_is_neither_a_name_nor_a_path(source):
    with pytest.raises(OarlockError, match="expected a built-in chip's name or the path"):
        oarlock_xpu.use_cards(source)


def test_a_misspelt_fault():
    with pytest.raises(OarlockError, match="did you mean 'lost_device'"):
        oarlock_xpu.inject_fault("xpu:0", "lost-device")


SCRIPT = """
import os, numpy as np, oarlock
def attempt():
    try:
        print(oarlock.copy_to(np.ones(1, "float32"), "xpu:2").numpy())
    except oarlock.OarlockError as error:
        print(error)
os.environ["OARLOCK_XPU_CARDS"] = "generaton1"
attempt()
os.environ["OARLOCK_XPU_CARDS"] = {cards!r}
os.environ["OARLOCK_XPU_FAULTS"] = "xpu:3=lost_device"
attempt()
os.environ["OARLOCK_XPU_FAULTS"] = "xpu:2=out_of_memory@1"
for _ in range(3):
    attempt()
"""


def test_cards_and_faults_from_the_environment(chip_file):
    done = python("-c", SCRIPT.format(cards=f"generation2, generation2, {chip_file(memory_bytes=2**50)}"))
    cards, faults, first, second, third = done.stdout.splitlines()
    assert "OARLOCK_XPU_CARDS" in cards and "did you mean 'generation1'" in cards
    assert "OARLOCK_XPU_FAULTS: expected a card from xpu:0 to xpu:2" in faults
    assert first == third == "[1.]" and "xpu:2 is out of memory" in second
