"""Runs a program on `cpu` and on `reference`, and compares."""

import ctypes
import math
import mmap
from contextlib import contextmanager
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import oarlock
from oarlock_cpu import host, jobs
from oarlock_cpu.device import CpuDevice, Memory

THREADS = st.integers(1, 4)
#: Around the edges of vectors and tiles.
WIDTHS = st.sampled_from([1, 2, 3, 7, 8, 9, 16, 17, 24, 31, 33, 40, 67])


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


def pairs(low, high):
    return st.lists(st.integers(low, high), min_size=2, max_size=2)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def shared_batch(*shape, elements=900_000):
    """The shape, with a batch large enough that threads share even a plain copy of it."""
    return (-(-elements // max(math.prod(shape), 1)), *shape)


class GuardedDevice(CpuDevice):
    """Runs one kernel at a time, and fails if it changes a byte outside its output.

    Memory starts full of distinct NaNs, which spoil any result that they reach. A read past the slack meets a page
    that cannot be read, and ends the process.
    """

    alignment = 8

    def allocate(self, nbytes):
        nbytes += -nbytes % self.alignment + host.SLACK
        length = nbytes + -nbytes % mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), np.uint8)
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + length), mmap.PAGESIZE, 0) == 0
        memory = pages[length - nbytes : length]
        memory.view(np.uint32)[:] = 0x7F800001 + (np.arange(nbytes // 4, dtype=np.uint32) & 0xFFFFF)
        return Memory.of(memory)

    def bind_kernel(self, kernel, call):
        launch = super().bind_kernel(kernel, call)
        if callable(launch):
            return launch
        job, memory = self.link([launch], 1), call.outputs[0].memory
        outside = np.ones(len(memory), bool)
        for out in call.outputs:
            outside[out.offset : out.offset + out.nbytes] = False

        def run():
            before = memory.copy()
            job()
            unchanged = not ((before != memory) & outside).any()
            assert unchanged, f"{kernel.name} wrote outside its output"

        return run


def guarded_session(program):
    usual = oarlock.device_pool()
    oarlock.set_device_pool(oarlock.DevicePool(GuardedDevice))
    try:
        return oarlock.Session(program, "cpu", fallback=False)
    finally:
        oarlock.set_device_pool(usual)


def build(function, *cases):
    """Trace `function` over inputs like the arrays of each case. Sizes that differ between cases are left open."""
    with oarlock.Builder() as builder:
        inputs = []
        for index, arrays in enumerate(zip(*cases, strict=True)):
            axes = zip(*(array.shape for array in arrays), strict=True)
            shape = [sizes[0] if len(set(sizes)) == 1 else -1 for sizes in axes]
            inputs.append(builder.input(f"x{index}", shape, arrays[0].dtype))
        results = function(*inputs)
        builder.output(*(results if isinstance(results, list) else [results]))
    return builder.program


def feed(*arrays):
    return {f"x{index}": array for index, array in enumerate(arrays)}


def kernels_used(session):
    return {
        (name, use.how)
        for op in session.placement
        for use in op.kernels
        for name in (use.name, use.replaces or use.name)
    }


@contextmanager
def routines_run():
    """Collect the names of the routines in the jobs that are made meanwhile."""
    names, original = [], jobs.Job.__init__

    def record(job, steps, *rest):
        names.extend(step.launch.variant.routine.name for step in steps)
        original(job, steps, *rest)

    with mock.patch.object(jobs.Job, "__init__", record):
        yield names


def assert_close(found, expected):
    """Allow for float32 sums in another order. NaNs and infinities must be in the same places."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype == bool:
        found, expected = found.astype(np.int8), expected.astype(np.int8)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    with np.errstate(invalid="ignore"):
        close = np.abs(found - expected).max(initial=0) <= 2e-5 * scale
    if not close:  # NumPy's comparison is slow on large arrays
        np.testing.assert_allclose(found, expected, rtol=0, atol=2e-5 * scale)


def assert_same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    same = found.tobytes() == expected.tobytes()
    assert same, f"{found} differs from {expected}"


def compare(function, cases, threads=2, check=assert_close):
    """Run one session over all cases, each a list of inputs. Only compiled kernels may be used."""
    program = build(function, *cases)
    reference = oarlock.Session(program, "reference")
    tuned, guarded = oarlock.Session(program, "cpu", fallback=False, threads=threads), guarded_session(program)
    for arrays in cases:
        inputs = feed(*arrays)
        results = zip(tuned.run(inputs), guarded.run(inputs), reference.run(inputs), strict=True)
        for found, serial, expected in results:
            check(found, expected)
            assert_same_bits(found, serial)
    assert {how for _, how in kernels_used(tuned)} <= {"own", "decomposed"}, kernels_used(tuned)
    return tuned
