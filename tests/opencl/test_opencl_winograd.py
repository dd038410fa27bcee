"""Winograd's method against the reference, in both shapes and with both patches."""

import dataclasses
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import Session, ops
from oarlock_opencl import device as opened
from oarlock_opencl import discovery, geometry
from oarlock_opencl.driver import cl
from oarlock_opencl.kernels import winograd
from support import build, check_outliers, noise, sessions_using

ANY_IMAGE = (-1, -1, -1, -1)


@pytest.fixture(scope="module", params=["cpu", "gpu"], autouse=True)
def device(request):
    device = opened.OpenCLDevice(oarlock.Place("opencl"), discovery.devices()[0])
    shape = dataclasses.replace(device.geometry, is_gpu=request.param == "gpu", winograd=True)
    device.geometry = dataclasses.replace(shape, large=geometry.LARGE_TILES[0], small=geometry.SMALL_TILES[0])
    with sessions_using(device):
        yield device


@pytest.fixture
def launched(monkeypatch):
    names, launch = [], cl.enqueue_nd_range_kernel
    monkeypatch.setattr(
        cl,
        "enqueue_nd_range_kernel",
        lambda q, k, *sizes: names.append(k.function_name.rpartition("_")[0]) or launch(q, k, *sizes),
    )
    return names


@pytest.fixture(params=winograd.SIDES)
def forced(request, monkeypatch, launched):
    """Take patches of this side whatever they cost, and 7 at a time."""
    monkeypatch.setattr(winograd, "_cost", lambda geometry, side, *sizes: side != request.param)
    monkeypatch.setattr(winograd, "_batch_size", lambda geometry, side, patches, channels: min(7, patches))
    yield
    assert "k_leave" in launched


def layer(weight, dtype="float32"):
    return build(lambda x: ops.conv2d(x, weight, paddings=[1, 1]), x=(ANY_IMAGE, dtype))


def agrees(program, **feed):
    (expected,), (result,) = (Session(program, name, fallback=False).run(feed) for name in ("reference", "opencl"))
    assert_allclose(result, expected, rtol=1e-4, atol=1e-5 * np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return result


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(1, 3),
    st.sampled_from([16, 19, 70]),
    st.sampled_from([16, 31, 66]),
    st.tuples(st.integers(3, 14), st.integers(3, 14)),
    st.lists(st.integers(0, 3), min_size=4, max_size=4),
)
def test_odd_sizes_with_an_epilogue(forced, batch, inputs, outputs, image, paddings):
    def function(x, residual):
        y = ops.conv2d(x, noise(outputs, inputs, 3, 3), paddings=paddings) + noise(outputs, 1, 1)
        return ops.relu(y + residual) * 0.5 + 2

    size = image[0] + sum(paddings[:2]) - 2, image[1] + sum(paddings[2:]) - 2
    x, residual = noise(batch, inputs, *image, seed=1), noise(batch, outputs, *size, seed=2)
    agrees(build(function, x=x.shape, residual=residual.shape), x=x, residual=residual)


def test_an_infinity_or_a_nan_stays_within_its_window(forced):
    x = noise(2, 17, 11, 13, seed=1)
    x[0, 3, 0, 0], x[0, 16, 7, 4], x[1, 5, 4, 12] = np.inf, -np.inf, np.nan
    result = agrees(layer(noise(21, 17, 3, 3)), x=x)
    assert (np.isinf(result).sum(), np.isnan(result).sum()) == (21 * (4 + 9), 21 * 6)


@pytest.mark.parametrize("outlier", [1e3, -1e6, 1e30])
def test_an_outlier_stays_within_its_window(forced, outlier):
    check_outliers("opencl", 32, outlier)


def test_values_that_overflow_only_in_the_transforms(forced):
    x = np.float32(3e38) * np.sign(noise(1, 16, 6, 6, seed=1))
    assert np.isfinite(agrees(layer(noise(16, 16, 3, 3) / 1e4), x=x)).all()


def test_threads_take_turns_with_the_scratch_memory(forced, monkeypatch):
    monkeypatch.setattr(opened, "_WINDOW_BYTES", 1)
    session = Session(layer(noise(16, 16, 3, 3)), "opencl")
    feeds = [{"x": noise(1, 16, 12, 12, seed=seed)} for seed in range(4)]
    serial = [session.run(feed)[0] for feed in feeds]
    with ThreadPoolExecutor(4) as pool:
        for (result,), expected in zip(pool.map(session.run, feeds * 5), serial * 5, strict=True):
            assert_array_equal(result, expected)


def test_the_size_chooses_the_method_but_builds_nothing_and_closing_frees_all(device, launched):
    gc.collect()
    in_use = device.buffers.total - device.buffers.kept
    program = layer(noise(64, 64, 3, 3))
    with Session(program, "opencl") as session:
        session.run({"x": noise(1, 64, 1, 1)})
        built = len(device.programs)
        assert "k_leave" not in launched
        x = noise(1, 64, 45, 47, seed=1)
        assert_allclose(session.run({"x": x})[0], Session(program, "reference").run({"x": x})[0], atol=1e-3)
        assert "k_leave" in launched and len(device.programs) == built
    assert device.buffers.total - device.buffers.kept == in_use


@given(st.sampled_from(winograd.SIDES), st.integers(1, 10**6), st.integers(2, 128), st.integers(1, 256))
def test_a_batch_fits_the_scratch_memory(device, side, patches, panels, cores):
    channels = panels * geometry.PANEL
    batch = winograd._batch_size(dataclasses.replace(device.geometry, compute_units=cores), side, patches, channels)
    assert batch >= 1 and 4 * (side + 2) ** 2 * (batch * channels + 2 * geometry.PANEL) <= winograd.SCRATCH_BYTES


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_float64_keeps_its_digits(device):
    weight, x = noise(16, 16, 3, 3, dtype="float64"), noise(1, 16, 30, 30, dtype="float64", seed=1)
    (result,) = Session(layer(weight, "float64"), "opencl").run({"x": x})
    assert_allclose(result, ops.conv2d(x, weight, paddings=[1, 1]), atol=1e-11)


def test_a_gpu_takes_it_only_once_tuned(monkeypatch, tmp_path):
    def takes(is_gpu):
        return geometry.choose_geometry(is_gpu, 4, 256, 32768, tmp_path).winograd

    monkeypatch.delenv("OARLOCK_OPENCL_SHAPE", raising=False)
    assert takes(is_gpu=False) and not takes(is_gpu=True)
    (tmp_path / "tiles-gpu.json").write_text('{"winograd": true}')
    assert takes(is_gpu=True)
