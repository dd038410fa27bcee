"""What only a GPU needs, tried on the CPU driver in the GPU shape."""

import json
import os

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import Session, ops, testing
from oarlock_opencl import discovery, nvidia
from oarlock_opencl.device import OpenCLDevice
from oarlock_opencl.geometry import ITEMS_A_UNIT
from oarlock_tools.cli import main
from support import ROOT, build, noise, sessions_using

UNITS = 80


@pytest.fixture(scope="module")
def device():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OARLOCK_OPENCL_SHAPE", "gpu")
        patch.setenv("OARLOCK_OPENCL_UNITS", str(UNITS))
        with sessions_using(opened := OpenCLDevice(oarlock.Place("opencl"), discovery.devices()[0])):
            yield opened


def session_of(function, x, **options):
    return Session(build(function, x=((-1, *x.shape[1:]), "float32")), "opencl", fallback=False, **options)


@settings(max_examples=12)
@given(st.sampled_from([1, 3, 40]), st.sampled_from([65, 1000, 2880]), st.sampled_from([1, 37, 120]))
def test_a_split_product_is_right_and_the_same_every_time(device, rows, depth, columns):
    x, weight, bias = noise(rows, depth), noise(depth, columns, seed=1), noise(columns)
    session = session_of(lambda x: ops.relu(ops.matmul_v2(x, weight) + bias), x)
    assert_allclose(session.run(x)[0], np.maximum(x.astype("float64") @ weight + bias, 0), rtol=0, atol=1e-3)
    assert_array_equal(session.run(x)[0], session.run(x)[0])


def test_a_small_deep_product_fills_the_device(device, monkeypatch):
    x, weight, items, bind = noise(40, 2880), noise(2880, 120), [], device._bind
    monkeypatch.setattr(device, "_bind", lambda step: items.append((found := bind(step)).global_size[0]) or found)
    session_of(lambda x: ops.matmul_v2(x, weight), x).run(x)
    assert max(items) >= UNITS * ITEMS_A_UNIT


def test_long_lines(device):
    x = np.round(noise(2, 300_000) * 4)
    assert_array_equal(session_of(lambda x: ops.cumsum(x, axis=1), x).run(x)[0], x.cumsum(1))
    assert_array_equal(session_of(lambda x: ops.arg_max(x, axis=1), x).run(x)[0], x.argmax(1))
    assert_array_equal(session_of(lambda x: ops.reduce_sum(x, dim=[1]), x).run(x)[0], x.sum(1))


def test_float16_rounds_what_is_stored_and_sums_in_float32(device):
    x, weight = np.ones((3, 4096), "float32") + noise(3, 4096) / 9, np.full((4096, 5), 0.1, "float32")
    halves = [array.astype("float16").astype("float64") for array in (x, weight)]
    (found,) = session_of(lambda x: ops.matmul_v2(x, weight), x, precision="float16").run(x)
    assert found.dtype == "float32"
    assert_array_equal(found, (halves[0] @ halves[1]).astype("float16"))
    assert_allclose(session_of(lambda x: ops.matmul_v2(x, weight), x).run(x)[0], x @ weight, rtol=1e-5)


@pytest.mark.parametrize("factor", [1e5, 1e-7])
def test_float16_leaves_weights_that_it_cannot_hold(device, factor):
    x, weight = noise(3, 40) / np.float32(factor * 9), noise(40, 5)
    (found,) = session_of(lambda x: ops.matmul_v2(x, weight) * factor, x, precision="float16").run(x)
    assert_allclose(found, x @ weight * factor, rtol=0, atol=1e-5)


def test_recurrent_layers_that_take_a_launch_a_step(device):
    assert {result.status for result in testing.conform("opencl", ["recurrence"], ["float32"])} == {"passed"}


def test_results_outlive_the_pinned_memory_that_brought_them(device):
    session = session_of(ops.relu, x := noise(50, 7))
    first, second = session.run(x)[0], session.run(-x)[0]
    assert_array_equal(first - second, x)
    assert device._staging._total


def test_a_plan_may_need_more_than_the_largest_buffer(device, monkeypatch):
    def branches(x):
        parts = [ops.cumsum(x * float(n), axis=1) for n in range(1, 5)]
        return parts[0] * parts[1] + parts[2] * parts[3]

    x, scratch = np.round(noise(64, 1024)), device.scratch()
    monkeypatch.setattr(device, "largest_bytes", 2 * x.nbytes)
    monkeypatch.setattr(device, "scratch", lambda: scratch)
    monkeypatch.setattr(device.buffers, "_largest", 2 * x.nbytes)
    assert_array_equal(session_of(branches, x).run(x)[0], 14 * x.cumsum(1) ** 2)


@pytest.mark.parametrize("listed", [{"pocl.icd": "libpocl.so"}, {"own.icd": "/opt/libnvidia-opencl.so.1"}])
def test_nvidias_library_is_listed_unless_it_is_already(tmp_path, monkeypatch, listed):
    for name, text in listed.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "environ", {"OARLOCK_CACHE_DIR": str(tmp_path / "cache")})
    monkeypatch.setattr(nvidia, "is_installed", lambda: True)
    monkeypatch.setattr(nvidia, "_SYSTEM_VENDORS", tmp_path)
    nvidia.list_if_unlisted()
    folder = os.environ.get("OCL_ICD_VENDORS")
    found = folder and {path.name: path.read_text() for path in (tmp_path / folder).glob("*.icd")}
    assert found == (None if "own.icd" in listed else listed | {"nvidia.icd": "libnvidia-opencl.so.1\n"})


def test_the_report_has_each_kernels_time_and_no_path(tmp_path):
    arguments = ["bench", str(ROOT / "examples/digits/model"), "-d", "opencl", "--report", str(tmp_path / "r.json")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    report = json.loads(text := (tmp_path / "r.json").read_text())
    about = next(about for name, about in report["devices"].items() if name.startswith("opencl"))
    assert about["limits"] and str(ROOT) not in text
    assert any(kernel["seconds"] > 0 for kernel in report["timings"][0]["kernels"])
