"""Transpositions, inputs and results that are not copied, and outputs that take the memory of a residual."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, assert_close, assert_same_bits, build, compare, feed, noise, routines_run, seeded
from oarlock import lang, ops
from oarlock_core import registry
from oarlock_cpu import host
from oarlock_cpu.device import CpuDevice

SIDES = st.sampled_from([1, 2, 3, 4, 5, 15, 16, 17, 64, 70, 600])


@seeded(40)
@given(st.integers(1, 3), SIDES, SIDES, THREADS)
def test_a_stack_of_matrices_is_transposed(count, rows, columns, threads):
    x = noise(count, rows, columns)
    x.view("uint32")[:, 0, 0] = 0x7FA00001  # a NaN that arithmetic would change
    compare(lambda x: ops.transpose2(x, axis=[0, 2, 1]), [[x]], threads, assert_same_bits)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[1:])
def test_every_order_of_four_axes(order):
    cases = [[noise(2, 3, 17, 19)], [noise(5, 18, 2, 16)]]
    compare(lambda x: ops.transpose2(x, axis=order), cases, check=assert_same_bits)


def test_colours_are_interleaved_in_vectors():
    with routines_run() as names:
        compare(lambda x: ops.transpose2(x, axis=[0, 2, 3, 1]), [[noise(2, 3, 17, 19)]], check=assert_same_bits)
    assert set(names) == {"k_interleaving"}


LAYERS = {
    "product": lambda x: ops.matmul_v2(x, noise(21, 21)),
    "pointwise": lambda x: ops.conv2d(x, noise(131, 131, 1, 1)),
    "dense": lambda x: ops.conv2d(x, noise(131, 131, 2, 1), paddings=[0, 1, 0, 0]),
    "winograd": lambda x: ops.conv2d(x, noise(131, 131, 3, 3), paddings=[1, 1]),
    "depthwise": lambda x: ops.conv2d(x, noise(131, 1, 3, 3), paddings=[1, 1], groups=131),
    "transposed": lambda x: ops.conv2d_transpose(x, noise(131, 131, 3, 3), paddings=[1, 1]),
}


@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_a_residual_is_overwritten_only_if_nothing_else_needs_it(name, is_paired, monkeypatch):
    monkeypatch.setattr(host, "PAIRS", is_paired)
    in_place, bind = [], CpuDevice.bind_kernel

    def recording(device, kernel, call):
        if type(device) is CpuDevice and kernel.name.startswith("fused_") and call.inputs[3]:
            in_place.append(call.inputs[3].offset == call.outputs[0].offset)
        return bind(device, kernel, call)

    def function(x):
        first = LAYERS[name](x) * 0.03
        second = LAYERS[name](first) * 0.03 + first  # it is also the input
        third = LAYERS[name](second) * 0.03 + first  # it is read later
        return LAYERS[name](third) * 0.03 + first

    monkeypatch.setattr(CpuDevice, "bind_kernel", recording)
    compare(function, [[noise(1, 131, 13, 21) / np.float32(10)]], threads=3)
    assert in_place == [False, False, True]


def test_an_input_that_is_only_moved_is_read_where_it_lies(monkeypatch):
    def function(x, y):
        return [ops.relu(ops.conv2d(ops.conv2d(x, noise(24, 3, 3, 3)), noise(8, 24, 1, 1))), ops.concat([y, y]), y * y]

    x, y, written, write = noise(1, 3, 210, 200), noise(100, 100), [], CpuDevice.write
    program = build(function, [x, y])
    session, reference = oarlock.Session(program, "cpu", threads=2), oarlock.Session(program, "reference")
    session.run(feed(x, y))
    monkeypatch.setattr(CpuDevice, "write", lambda *args: written.append(args[2].shape) or write(*args))
    unaligned = np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    for image, is_copied in (-x, False), (x[..., ::-1], True), (x + 1, False), (unaligned, True):
        written.clear()
        for found, expected in zip(session.run(feed(image, y)), reference.run(feed(image, y)), strict=True):
            assert_close(found, expected)
        assert written == [x.shape] * is_copied + [y.shape]


def joined(x):
    parts = [ops.relu(ops.conv2d(x, noise(40, 131, 1, 1))), ops.tanh(ops.conv2d(x, noise(100, 131, 1, 1)) * 0.1)]
    out = ops.conv2d(ops.concat(parts, axis=1), noise(100, 140, 1, 1))
    return [ops.transpose2(y, axis=[0, 2, 3, 1]) for y in (*parts, out)]


def overwriting(x):
    first = LAYERS["product"](x)
    return [LAYERS["product"](ops.relu(first)) + first]


#: Each with the number of results that still have to be copied.
RESULTS = {
    "read again": (lambda x: [y := LAYERS["product"](x), LAYERS["product"](y)], 0),
    "in parts": (lambda x: [ops.concat([x, -x], axis=2), ops.pad(x, paddings=[0, 0, 1, 0, 0, 2, 0, 0])], 0),
    "overwriting": (overwriting, 0),
    "overwriting the input": (lambda x: [LAYERS["product"](ops.softmax(x)) + x], 1),
    "sharing memory": (lambda x: [y := ops.exp(x), ops.reshape2(y, shape=[131, -1])], 2),
    "found by distance": (joined, 3),
}


@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize("name", RESULTS)
def test_large_results_are_written_into_arrays_of_their_own(name, is_paired, monkeypatch):
    monkeypatch.setattr(host, "PAIRS", is_paired)
    (function, copies), x, copied, read = RESULTS[name], noise(1, 131, 13, 21), [], CpuDevice.read
    program = build(function, [x])
    session, reference = oarlock.Session(program, "cpu", threads=2), oarlock.Session(program, "reference")
    monkeypatch.setattr(CpuDevice, "read", lambda *args: copied.append(args[1].shape) or read(*args))
    runs = [(session.run(feed(y)), reference.run(feed(y))) for y in (x, -x, x / 2)]
    for found, expected in runs:
        for a, b in zip(found, expected, strict=True):
            assert_close(a, b)
            assert a.flags.writeable and a.flags.c_contiguous and type(a) is np.ndarray
    assert len(copied) == 3 * copies


def test_an_arrays_address_is_numpys():
    x = noise(5, 7)
    for array in x, x[2:, 3:], np.broadcast_to(x[1], (3, 7)):
        assert host.address_of(array) == array.ctypes.data


@pytest.mark.parametrize("count", [2, 0])
def test_an_input_is_not_taken_for_the_tensor_that_follows_it_in_memory(count):
    def function(table, ids, y):
        rows = ops.gather(table, ids)
        return [rows, ops.concat([ops.matmul_v2(y, noise(128, 128)), rows])]

    compare(function, [[noise(128, 128, seed=1), np.arange(n), noise(128, 128, seed=2)] for n in (count, 3)])


def test_a_kernel_may_launch_on_parts_of_its_tensors(monkeypatch):
    @lang.Routine
    def exponential(k, x, out):
        for i in k.items():
            out[i] = lang.exp(x[i])

    def bind(call):
        size = call.outputs[0].size // 2
        halves = [
            [x._replace(offset=x.offset + 4 * size * n, shape=(size,)) for n in (0, 1)]
            for x in (*call.inputs, *call.outputs)
        ]
        return [exponential(size, 10, x, out) for x, out in zip(*halves, strict=True)]

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            return [oarlock.Kernel("exp", bind, ["float32"], priority=1)] * (backend == "cpu")

    monkeypatch.setattr(registry, "_registry", registry.Registry([("halves", Plugin())]))
    x = noise(2**14)
    with routines_run() as names:
        assert_close(oarlock.Session(build(ops.exp, [x]), "cpu").run(x)[0], np.exp(x))
    assert names == ["k_exponential"] * 2


def test_an_elementwise_kernel_may_have_an_argument_called_order():
    x = noise(1, 8, 5, 6)
    program = build(lambda x: ops.digamma(ops.exp(ops.conv2d(x, noise(8, 8, 3, 3) / 20)) + 2), [x])
    assert_close(*(oarlock.Session(program, device).run(x)[0] for device in ("cpu", "reference")))
