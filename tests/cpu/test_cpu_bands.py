"""Layers that run together in bands give the very bits that they give one by one."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, build, compare, feed, noise, routines_run, seeded
from oarlock import ops
from oarlock_cpu import bands, host


def convolved(x, outputs, side, groups=1, **attrs):
    weight = noise(outputs, x.shape[1] // groups, side, side) / np.float32(side * (x.shape[1] // groups) ** 0.5)
    return ops.relu(ops.conv2d(x, weight, groups=groups, **{"paddings": [side // 2] * 2, **attrs}))


def enlarged(x, kind):
    return getattr(ops, f"{kind}_interp_v2")(x, scale=[2.0, 2.0], interp_method=kind, align_corners=False)


LAYERS = {
    "pointwise": lambda x: convolved(x, 24, 1),
    "wide": lambda x: convolved(convolved(convolved(x, 128, 1), 96, 1), 24, 1),
    "strided": lambda x: convolved(x, 24, 3, strides=[2, 1]),
    "padded": lambda x: convolved(x, 24, 1, paddings=[9, 1]),
    "depthwise": lambda x: convolved(x, 24, 3, 24),
    "dilated": lambda x: convolved(x, 24, 3, 24, dilations=[4, 1], paddings=[1, 1]),
    "residual": lambda x: ops.conv2d(convolved(convolved(x, 24, 1), 24, 3, 24), noise(24, 24, 1, 1) / 5) + x,
    "gated": lambda x: convolved(x, 24, 3, 24) * x,
    "pooled": lambda x: ops.pool2d(x, ksize=[3, 2], strides=[2, 1], paddings=[1, 0], pooling_type="max"),
    "nearest": lambda x: enlarged(x, "nearest"),
    "bilinear": lambda x: enlarged(x, "bilinear"),
    "joined": lambda x: convolved(ops.concat([convolved(x, 8, 1), x], axis=1), 24, 3, strides=[1, 2]),
    "flipped": lambda x: ops.flip(x, axis=[2]) * 2,
    "framed": lambda x: ops.pad(x, paddings=[0, 0, 0, 0, 3, 2, 1, 1], pad_value=1.0),
}


@pytest.fixture(autouse=True, scope="module")
def _small_bands():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bands, "_LARGE_BYTES", 1000)
        patch.setattr(bands, "_WINDOW_BYTES", 120_000)
        patch.setattr(bands, "_MAX_GROWTH", 1000)
        patch.setattr(bands, "_MAX_REPEATED", 1000)
        patch.setattr(host, "PAIRS", True)
        yield


@seeded(30)
@given(st.lists(st.sampled_from(list(LAYERS)), min_size=1, max_size=3), st.integers(1, 2), THREADS)
@example(["framed", "depthwise"], 1, 3)
@example(["residual", "residual"], 2, 2)
def test_any_layers(layers, batch, threads):
    def function(x):
        x = convolved(convolved(x, 24, 3), 24, 3, 24)
        for name in layers:
            x = LAYERS[name](x)
        return convolved(convolved(x, 24, 1), 24, 3, 24)

    with routines_run() as names:
        compare(function, [[noise(batch, 3, 141, 29)]], threads)
    assert "k_banded" in names


def test_a_tensor_that_is_fetched_is_written_whole():
    def function(x):
        middle = convolved(convolved(x, 24, 3), 24, 3, 24)
        return [middle, convolved(convolved(middle, 24, 1), 24, 3, 24)]

    with routines_run() as names:
        compare(function, [[noise(1, 3, 141, 29)]])
    assert names.count("k_banded") == 2


def test_an_empty_tensor_is_not_taken_for_the_one_at_its_address():
    def function(x, past):
        inner = ops.relu(ops.matmul_v2(ops.relu(ops.matmul_v2(x, noise(32, 64))), noise(64, 80)))
        keys = ops.matmul_v2(inner, noise(80, 64))
        return [ops.concat([past, keys, inner], axis=1), keys]

    compare(function, [[noise(2000, 32), noise(2000, 0)]])


def test_a_band_is_short_enough_to_be_interrupted(monkeypatch):
    monkeypatch.setattr(bands, "MAX_CHUNK_CYCLES", 1000)
    with routines_run() as names:
        compare(lambda x: convolved(convolved(x, 24, 3), 24, 3, 24), [[noise(1, 3, 141, 29)]])
    assert "k_banded" not in names


def test_a_run_takes_nothing_from_the_one_before():
    x = noise(1, 3, 141, 29)
    program = build(lambda x: convolved(convolved(x, 24, 3), 24, 3, 24), [x])
    session, reference = oarlock.Session(program, "cpu", threads=2), oarlock.Session(program, "reference")
    for each in x * np.nan, x, -x:
        np.testing.assert_allclose(session.run(feed(each))[0], reference.run(feed(each))[0], atol=1e-5)
