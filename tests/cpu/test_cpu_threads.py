"""Sessions shared by threads, and jobs that outlast their budget or lack workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import oarlock
from cpu.harness import assert_same_bits, build, feed, noise
from oarlock import ops
from oarlock_cpu import jobs

IMAGES = [noise(n, 16, height, width) for n, height, width in [(1, 3, 4), (2, 40, 51), (1, 64, 33), (3, 17, 60)]]


def network(x):
    for seed in range(3):
        y = ops.hard_swish(ops.conv2d(x, noise(16, 16, 3, 3, seed=seed) / 12, paddings=[1, 1]))
        gate = ops.sigmoid(ops.pool2d(y, ksize=[1, 1], pooling_type="avg", global_pooling=True))
        x = x + y * gate
    return x


@pytest.fixture(scope="module")
def program():
    return build(network, *([x] for x in IMAGES))


@pytest.fixture(scope="module")
def serial(program):
    session = oarlock.Session(program, "cpu", threads=1)
    return [session.run(feed(x))[0] for x in IMAGES]


def check_all(session, serial, first=0, rounds=3):
    for turn in range(first, first + rounds * len(IMAGES)):
        assert_same_bits(session.run(feed(IMAGES[turn % len(IMAGES)]))[0], serial[turn % len(IMAGES)])


@pytest.mark.parametrize("threads", [1, 3])
def test_python_threads_sharing_a_session_get_the_serial_results(program, serial, threads):
    session = oarlock.Session(program, "cpu", threads=threads)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: check_all(session, serial, first, rounds=10), range(4)))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_caller_that_returns_to_python_after_every_chunk_resumes(program, serial, threads, monkeypatch):
    monkeypatch.setattr(jobs, "_BUDGET_CYCLES", 1)
    check_all(oarlock.Session(program, "cpu", threads=threads), serial)


def test_late_workers_neither_hold_up_a_run_nor_spoil_a_later_one(program, serial, monkeypatch):
    late = []
    monkeypatch.setattr(jobs._workers, "invite", lambda threads, join, *args: late.append((join, args)))
    session = oarlock.Session(program, "cpu", threads=4)
    check_all(session, serial, rounds=1)
    assert late
    with ThreadPoolExecutor(2) as pool:
        arrivals = [pool.submit(join, share, *args) for join, args in late for share in (1, 2, 3)]
        check_all(session, serial)
    assert [arrival.result() for arrival in arrivals] == [None] * len(arrivals)


def test_ctrl_c_returns_only_when_the_workers_have_left_the_arena(monkeypatch):
    x, weight = noise(4096, 512), noise(512, 512)
    session = oarlock.Session(build(lambda x: x @ weight @ weight, [x]), "cpu", threads=3)
    (expected,) = session.run(feed(x))
    runs, invite = [], jobs._workers.invite

    def interrupt(threads, join, walk, args, counters, table):
        invite(threads, join, walk, args, counters, table)
        runs.append(counters)
        while not any(counters[jobs.HEADER :]):  # until a worker has taken a chunk
            pass
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jobs._workers, "invite", interrupt)
        session.run(feed(x))
    progress = runs[0][jobs.HEADER :]
    assert_same_bits(session.run(feed(x))[0], expected)
    assert runs[0][jobs.HEADER :] == progress


def test_a_system_with_no_threads_to_spare(program, serial, monkeypatch):
    refusals = []

    def refuse(thread):
        refusals.append(thread)
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(jobs, "_workers", jobs._Workers())
    monkeypatch.setattr(threading.Thread, "start", refuse)
    check_all(oarlock.Session(program, "cpu", threads=4), serial)
    assert refusals
    assert jobs._workers._calls.empty()


def test_a_small_job_is_shared_only_while_that_is_faster():
    trial, period = jobs._Trial(), jobs._Trial._PERIOD
    for shared_seconds in 2.0, 0.5, 3.0:
        choices = []
        for _ in range(period):
            choices.append(trial.shares())
            trial.note(shared_seconds if choices[-1] else 1.0)
        assert choices.count(shared_seconds < 1) == period - jobs._Trial._RUNS
