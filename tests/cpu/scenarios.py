"""What `test_cpu_processes.py` runs in processes of their own: `python -m cpu.scenarios NAME`."""

import os
import signal
import sys
import threading
from unittest import mock

import numpy as np

import oarlock
from cpu.harness import assert_close, assert_same_bits, build, compare, feed, noise
from oarlock import lang, ops
from oarlock_cpu import compiler, host, loading


def workers():
    return sum(thread.name == "oarlock-cpu" for thread in threading.enumerate())


def smallest():
    """Needs a kernel, and the two that run others. It prints how many it traced and compiled."""
    made = []
    for owner, name in (lang.Routine, "render"), (compiler, "optimized"):
        setattr(owner, name, mock.create_autospec(getattr(owner, name), side_effect=getattr(owner, name)))
        made.append(getattr(owner, name))
    x = noise(5, 19)
    (found,) = oarlock.Session(build(lambda x: ops.transpose2(x, axis=[1, 0]), [x]), "cpu").run(feed(x))
    np.testing.assert_array_equal(found, x.T)
    print(sum(function.call_count for function in made))


def network(x):
    x = ops.hard_swish(ops.conv2d(x, noise(61, 5, 3, 3) / 7, paddings=[1, 1]) + noise(61, 1, 1))
    x = ops.conv2d(x, noise(61, 1, 3, 3), paddings=[1, 1], groups=61) + x
    return [x, ops.softmax(x, axis=1)]


def lanes(registers):
    """With the tiles for that many registers, whatever this processor has."""
    host.TILES = host.TILES_BY_REGISTERS[int(registers)]
    assert "oarlock_cpu.kernels.matmul" not in sys.modules

    def function(x):
        y, shares = network(x)
        dense = ops.conv2d(y, noise(61, 61, 3, 3) / 50, paddings=[1, 1])  # the larger image by Winograd's method
        depthwise = ops.conv2d(y, noise(61, 1, 3, 3), paddings=[1, 1], groups=61)
        attended = ops.softmax(ops.matmul_v2(x, x, trans_y=True) * 0.1) @ x
        return [y, shares, ops.swish(dense), ops.swish(depthwise), attended]

    compare(function, [[noise(1, 5, 3, 2)], [noise(2, 5, 23, 37)]])
    print(host.LANES)


def new_sizes():
    def function(x):
        x = ops.pool2d(network(x)[0], ksize=[2, 2], strides=[2, 2], pooling_type="max", ceil_mode=True)
        x = ops.nearest_interp_v2(ops.conv2d(x, noise(16, 61, 1, 1)), scale=[2.0, 2.0], interp_method="nearest")
        gate = ops.sigmoid(ops.pool2d(x, ksize=[1, 1], pooling_type="avg", global_pooling=True))
        return ops.softmax(x * gate, axis=1)

    images = [noise(n, 5, h, w) for n, h, w in [(1, 32, 32), (1, 1, 1), (3, 7, 130), (2, 150, 9), (9, 2, 2)]]
    session = oarlock.Session(build(function, *([x] for x in images)), "cpu")
    session.run(feed(images[0]))
    loaded = set(loading._addresses)
    for x in images[1:]:
        session.run(feed(x))
        assert set(loading._addresses) == loaded, (x.shape, set(loading._addresses) - loaded)


def helped(python=sys.executable):
    """Needs many kernels, one of which calls the C library. It prints how many this process compiled itself."""
    x, sys.executable = noise(1, 5, 20, 30), python
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with (
        mock.patch.object(oarlock, "usable_cores", lambda: 2),
        mock.patch.object(compiler, "compiled", side_effect=compiler.compiled) as compiled,
    ):
        program = build(lambda x: [*network(x), ops.atan(x)], [x])
        found = oarlock.Session(program, "cpu").run(feed(x))
    for ours, expected in zip(found, oarlock.Session(program, "reference").run(feed(x)), strict=True):
        assert_close(ours, expected)
    print(compiled.call_count)


def fork():
    x = noise(2, 5, 40, 50)
    program = build(network, [x])
    expected = oarlock.Session(program, "cpu", threads=1).run(feed(x))[0]
    assert workers() == 0
    session = oarlock.Session(program, "cpu", threads=3)
    session.run(feed(x))
    assert workers() == 2
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
    else:
        signal.alarm(120)
        compare(lambda x: ops.pool2d(x, ksize=[2, 2], pooling_type="max"), [[x]])  # a loop that the parent lacks
    assert_same_bits(session.run(feed(x))[0], expected)
    assert workers() == 2


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
