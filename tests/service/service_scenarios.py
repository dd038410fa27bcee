"""What `test_service.py` runs in processes of their own: `python service_scenarios.py DEVICE NAME`."""

import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import ops

DEVICE, SCENARIO = sys.argv[1:]


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def layers(*weights):
    with oarlock.Builder() as builder:
        x = builder.input("x", (-1, len(weights[0])))
        for weight in weights:
            x = ops.relu(x @ weight)
        builder.output(x)
    return builder.program


def session_of(*weights, **options):
    return oarlock.Session(layers(*weights), DEVICE, fallback=False, **options)


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def ticks():
    """Return the processor time that each thread has had."""
    fields = {
        task.name: (task / "stat").read_text().rpartition(")")[2].split() for task in Path("/proc/self/task").iterdir()
    }
    return Counter({name: int(row[11]) + int(row[12]) for name, row in fields.items()})


def shared():
    session = session_of(noise(64, 256), noise(256, 64))
    feeds = [{"x": noise(rows, 64)} for rows in (1, 7, 300, 1000)] * 3
    serial = [session.run(feed)[0] for feed in feeds]
    with ThreadPoolExecutor(4) as pool:
        for found, expected in zip(pool.map(session.run, feeds * 10), serial * 10, strict=True):
            assert_array_equal(found[0], expected)


def one_thread_then_idle():
    session, feed = session_of(*[np.eye(512, dtype="float32")] * 8, threads=1), {"x": noise(2048, 512)}
    assert_array_equal(session.run(feed)[0], np.maximum(feed["x"], 0))
    before = ticks()
    while (used := ticks() - before).total() < 60:
        session.run(feed)
    assert max(used.values()) > 0.85 * used.total(), used
    session_of(noise(512, 512)).run(feed)  # so that workers exist
    time.sleep(0.3)
    before = ticks()
    time.sleep(0.7)
    assert (ticks() - before).total() <= 1


def affinity():
    core = min(os.sched_getaffinity(0))
    for task in ticks():
        os.sched_setaffinity(int(task), {core})
    session_of(noise(512, 512)).run({"x": noise(2048, 512)})
    assert all(os.sched_getaffinity(int(task)) == {core} for task in ticks())
    assert threading.active_count() == 1


def fork():
    session, feed = session_of(noise(64, 64)), {"x": noise(900, 64)}
    (expected,) = session.run(feed)
    if os.fork():
        assert os.wait()[1] == 0
        assert_array_equal(session.run(feed)[0], expected)
        return
    signal.alarm(60)
    for use in lambda: session, lambda: session_of(noise(64, 64)):
        try:
            assert_array_equal(use().run(feed)[0], expected)
        except oarlock.OarlockError as error:
            assert DEVICE == "opencl" and "spawn" in str(error), error
    os._exit(0)


def many_shapes_then_close():
    weights = noise(2, 1024), noise(1024, 2)
    session_of(*weights).run({"x": noise(3, 2)})  # the code is loaded
    idle, rows = megabytes(), range(24, 24001, 24)
    with session_of(*weights) as session:
        session.run({"x": noise(rows[-1], 2)})
        largest = megabytes()
    assert largest > idle + 80 and megabytes() < idle + 16, (idle, largest, megabytes())
    session, x = session_of(*weights), noise(rows[-1], 2)
    for count in [*range(1, 1000), *rows[41::12]]:  # growing, which leaves most behind
        session.run({"x": x[:count]})
        assert megabytes() < largest + 64, (count, largest, megabytes())
    session.close()
    assert megabytes() < idle + 16, (idle, megabytes())
    try:
        session.run({"x": x})
    except oarlock.OarlockError as error:
        assert "closed" in str(error)
    else:
        raise AssertionError("a closed session ran")


def close_frees_weights():
    session_of(noise(4, 1024)).run({"x": noise(3, 4)})
    program = layers(*(noise(1024, 1024) / (30 + index) for index in range(24)))
    idle, session = megabytes(), oarlock.Session(program, DEVICE)
    session.run({"x": noise(1, 1024)})
    assert megabytes() > idle + 90
    session.close()
    assert megabytes() < idle + 16, (idle, megabytes())


def interrupt():
    """The whole run would be 400 products. Processor time tells how many were done, however fast or busy the host."""
    with oarlock.Builder() as builder:
        x, weight = builder.input("x", (-1, 1024)), builder.input("weight", (1024, 1024))
        for _ in range(400):
            x = x @ weight
        builder.output(x)
    session, small = (
        oarlock.Session(builder.program, DEVICE, threads=1),
        {"x": noise(1, 1024), "weight": np.eye(1024, dtype="float32")},
    )
    session.run(small)
    large = small | {"x": np.ones((4096, 1024), "float32")}
    one = session_of(small["weight"], threads=1)
    one.run({"x": large["x"]})
    start = time.process_time()
    one.run({"x": large["x"]})
    product, sent = time.process_time() - start, []

    def send():
        sent.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(1, send).start()
    try:
        session.run(large)
    except KeyboardInterrupt:
        products = (time.process_time() - sent[0]) / product
        assert products < 20, products
        assert_array_equal(session.run(small)[0], small["x"])
    else:
        raise AssertionError("the run was not interrupted")


def transposes():
    """Needs the least compilation that there is."""
    with oarlock.Builder() as builder:
        builder.output(ops.transpose2(builder.input("x", (-1, -1)), axis=[1, 0]))
    assert_allclose(
        oarlock.Session(builder.program, DEVICE, fallback=False).run({"x": noise(5, 19)})[0], noise(5, 19).T
    )


if __name__ == "__main__":
    globals()[SCENARIO]()
