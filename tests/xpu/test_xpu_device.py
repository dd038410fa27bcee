"""The allocator, the cost model, tiling, and the cards among other devices."""

import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oarlock
import oarlock_xpu
from oarlock import ops, testing
from support import build, noise

DEVICES = ["cpu", "opencl", "xpu:0", "xpu:1"]
CHIP = oarlock_xpu.load_chip("generation2")
SMALL = dataclasses.replace(CHIP, scratchpad_bytes=4096)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 3000), st.integers(0, 9)), max_size=30))
def test_allocations_are_aligned_apart_and_all_come_back(steps):
    card, live = oarlock_xpu.XpuDevice(oarlock.Place("xpu"), dataclasses.replace(CHIP, memory_bytes=2**17)), []
    for nbytes, dropped in steps:
        live.append(card.allocate(nbytes))
        del live[dropped : dropped + 1]
        spans = sorted((memory.address, memory.address + memory.nbytes) for memory in live)
        assert all(start % 128 == 0 for start, _ in spans)
        assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
    live.clear()
    assert card.allocate(2**17).address == 0


def test_simulated_time_follows_the_formula():
    session = oarlock.Session(build(ops.matmul_v2, a=(40, 32), b=(32, 64)), "xpu:1")
    card, a, b, out = oarlock_xpu.open_card("xpu:1"), 40 * 32 * 4, 32 * 64 * 4, 40 * 64 * 4
    expected = (
        4 * CHIP.launch_seconds  # three copies and a kernel
        + (a + b + out) * (1 / CHIP.host_bytes_per_second + 1 / CHIP.dma_bytes_per_second)
        + 3 * CHIP.dma_latency_seconds
        + 2 * 64 * 32 * 64 / CHIP.matrix_flops_per_second  # 40 rows fill two blocks
        + 40 * 64 / CHIP.vector_elements_per_second  # clearing the accumulator
    )
    for runs in (1, 2):
        session.run({"a": noise(40, 32), "b": noise(32, 64)})
        assert card.simulated_seconds() == pytest.approx(runs * expected, rel=1e-6)


def test_streams_overlap_in_simulated_time():
    card, x = oarlock_xpu.open_card("xpu:1"), noise(6000)
    for stream in (card.dma, card.compute):
        card.submit_upload(stream, card.empty(x.shape, "float32"), x)
    card.synchronize()
    assert card.simulated_seconds() == pytest.approx(CHIP.launch_seconds + x.nbytes / CHIP.host_bytes_per_second)


def test_neighbouring_convolutions_share_their_layout():
    weight = noise(4, 4, 3, 3)
    program = build(lambda x: ops.conv2d(ops.conv2d(x, weight), weight), x=(1, 4, 9, 9))
    oarlock.Session(program, "xpu:0", fallback=False).run({"x": noise(1, 4, 9, 9)})
    assert oarlock_xpu.open_card("xpu:0").counters["launches"] == 4  # a transposition on the way in, and one out


def test_the_kernels_conform_in_the_smallest_scratchpad():
    families = ["fused_conv2d", "fused_conv2d_transpose", "fused_matmul", "pool", "adaptive_pool", "transpose", "pad"]
    with oarlock_xpu.use_cards(SMALL):
        assert {result.status for result in testing.conform("xpu", families, ["float32", "float16"])} == {"passed"}


def run_small(function, **feed):
    program = build(function, **{name: (x.shape, x.dtype.name) for name, x in feed.items()})
    with oarlock_xpu.use_cards(SMALL):
        return oarlock.Session(program, "xpu", fallback=False).run(feed)


@settings(max_examples=15)
@given(st.tuples(*[st.sampled_from([1, 3, 17, 40])] * 3), st.integers(0, 2), st.sampled_from(["float32", "int64"]))
def test_tensors_larger_than_the_scratchpad(shape, axis, dtype):
    rng = np.random.default_rng(0)
    x, y = rng.integers(-9, 9, shape).astype(dtype), rng.integers(-9, 9, (shape[0], shape[2], 19)).astype(dtype)
    indices = rng.integers(0, shape[axis], shape)

    def model(x, y, indices):
        return (
            ops.matmul_v2(x, y),
            ops.reduce_sum(x, dim=[axis]),
            ops.reduce_max(x, dim=[axis]),
            ops.cumsum(x, axis=axis),
            ops.take_along_axis(x, indices, Axis=axis),
            ops.put_along_axis(x, indices, x, Axis=axis, Reduce="add"),
        )

    added, where = x.copy(), list(np.indices(shape))
    where[axis] = indices
    np.add.at(added, tuple(where), x)
    expected = x @ y, x.sum(axis), x.max(axis), x.cumsum(axis), np.take_along_axis(x, indices, axis), added
    for found, wanted in zip(run_small(model, x=x, y=y, indices=indices), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_layer_norm_of_large_float16_values():
    x = (noise(4, 512) * 200).astype("float16")
    wide = x.astype("float64")
    expected = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
    np.testing.assert_allclose(run_small(ops.layer_norm, x=x)[0], expected, atol=4e-3)


def test_threads_share_a_card():
    session = oarlock.Session(build(lambda x: ops.relu(x) * 2, x=(-1,)), "xpu:0")
    inputs = [noise(100 + seed % 3, seed=seed) for seed in range(60)]
    with ThreadPoolExecutor(4) as threads:
        for x, (found,) in zip(inputs, threads.map(lambda x: session.run({"x": x}), inputs), strict=True):
            np.testing.assert_array_equal(found, np.maximum(x, 0) * 2)


def test_all_devices_work_in_one_process():
    x = noise(3, 5)
    for session in [oarlock.Session(build(ops.relu, x=x.shape), device, fallback=False) for device in DEVICES]:
        np.testing.assert_array_equal(session.run({"x": x})[0], np.maximum(x, 0))
    for source, target in itertools.product(DEVICES, repeat=2):
        copy = oarlock.copy_to(oarlock.copy_to(x, source), target)
        assert copy.device is oarlock.open_device(target)
        np.testing.assert_array_equal(copy.numpy(), x)
