"""Runs a list of tasks on several threads, with no Python between one task and the next.

Each task is cut into chunks. A thread takes the chunks of its own share, so that it tends to meet the data that it
wrote, and then those left in the others' shares. No thread waits for another to *arrive*, only for chunks that are
under way, so the caller finishes alone if the workers are late or their cores are busy.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock_cpu import host, library
from oarlock_cpu.tasks import Ints, Task, packer
from oarlock_ops.shapes import ceil_div

# A row of the task table.
CODE, ARGS, ITEMS, CHUNKS, CHUNK_CYCLES, COLUMNS = range(6)
# A run's counters lie a cache line apart. These come first; then, for each task, one of finished chunks and one of
# taken chunks per share.
LINE = 8
CANCELLED, WALKING, POSITION, HEADER = range(0, 4 * LINE, LINE)

_WALK = ("walk", "build")
_MIN_CHUNK_CYCLES = 6_000
_MAX_CHUNK_CYCLES = 30_000_000
_CHUNKS_PER_THREAD = 8
# Waking a worker takes about this long.
_MIN_SHARED_CYCLES = 200_000
# Below this, sharing may cost more than it saves: cores of different chiplets or sockets are slow to exchange data.
_SURELY_SHARED_CYCLES = 4_000_000
# The caller returns to Python about this often, so that Ctrl-C and a timeout are noticed.
_BUDGET_CYCLES = 100_000_000


class WalkArgs(NamedTuple):
    table: Ints
    tasks: int
    yield_function: int
    #: Counts the shared jobs that have started, of which this is to be the `number`th. A worker that has finished
    #: watches it for a moment: it is then awake for the next job, and wants the GIL only once the caller has let go.
    started: Ints
    number: int
    threads: int
    counters: Ints


_WalkWords = ctypes.c_int64 * len(WalkArgs._fields)


class _Workers:
    """Threads that sleep until there is a job to join."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._count = 0
        self._lock = threading.Lock()

    def invite(self, threads: int, join: Callable[..., None], *args: object) -> None:
        if self._count < threads - 1:
            # If the system has no more threads to give, the caller takes the shares that are left.
            with self._lock, contextlib.suppress(RuntimeError):
                while self._count < threads - 1:
                    threading.Thread(target=self._serve, name="oarlock-cpu", daemon=True).start()
                    self._count += 1
        for share in range(1, min(threads, self._count + 1)):
            self._calls.put((join, share, *args))

    def _serve(self) -> None:
        while True:
            join, *args = self._calls.get()
            join(*args)


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)
_started = (ctypes.c_int64 * LINE)()
_YIELD = host.yield_address()
_Function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self._memory = np.empty(host.SCRATCH + 64 + host.SLACK, np.uint8)
        self.address = self._memory.ctypes.data + -self._memory.ctypes.data % 64


_scratch = _Scratch()


def _join(share: int, walk: Callable[..., None], args: object, *kept_alive: object) -> None:
    """A worker may outstay the run, so it holds what it reads then, but not the job with its session's memory."""
    walk(args, share, 2**62, _scratch.address)


def _chunks(items: int, cycles: int, threads: int) -> int:
    shared = min(cycles // _MIN_CHUNK_CYCLES, threads * _CHUNKS_PER_THREAD) if threads > 1 else 1
    if shared > threads:
        shared -= shared % threads
    return min(items, max(shared, ceil_div(cycles, _MAX_CHUNK_CYCLES), 1))


class _Trial:
    """Finds whether a job is faster shared or not, from a few runs of each now and then."""

    _RUNS, _PERIOD = 3, 200

    def __init__(self) -> None:
        self._seconds: list[float] = []
        self._count, self._shared = 0, True

    def shares(self) -> bool:
        """The way that won last time goes first."""
        return self._shared != (self._RUNS <= self._count < 2 * self._RUNS)

    def note(self, seconds: float) -> None:
        if self._count < 2 * self._RUNS:
            self._seconds[self._count :] = [seconds]
        self._count = (self._count + 1) % self._PERIOD
        if self._count == 2 * self._RUNS and min(self._seconds[self._RUNS :]) < min(self._seconds[: self._RUNS]):
            self._shared = not self._shared


class Job:
    def __init__(self, tasks: Sequence[Task], threads: int) -> None:
        self._tasks = [task for task in tasks if task.items]  # they keep alive what the table points to
        code = library.addresses([_WALK, *(loop for task in self._tasks for loop in (task.loop, *task.siblings))])
        self._walk = _Function(code[_WALK])
        total = sum(task.items * task.cycles for task in tasks)
        self._threads = threads if total >= _MIN_SHARED_CYCLES else 1
        rows, words = list[int](), bytearray()
        for loop, args, items, cycles, _ in self._tasks:
            chunks = _chunks(items, int(items * cycles), self._threads)
            rows += code[loop], len(words), items, chunks, int(items * cycles / chunks)
            words += packer(type(args))(args)
        self._args = np.frombuffer(words, np.int64)
        self._table = np.array(rows, np.int64).reshape(-1, COLUMNS)
        self._table[:, ARGS] += self._args.ctypes.data
        self._walk_args = self._table.ctypes.data, len(self._tasks), _YIELD, ctypes.addressof(_started)
        doubtful = self._threads > 1 and total < _SURELY_SHARED_CYCLES
        self._trial = _Trial() if doubtful else None

    def __call__(self) -> None:
        if self._trial is None:
            self._run(self._threads)
        else:
            shared, began = self._trial.shares(), time.perf_counter()
            self._run(self._threads if shared else 1)
            self._trial.note(time.perf_counter() - began)

    def _run(self, threads: int) -> None:
        # Each run has counters of its own, since a late worker may still be looking at the previous run's.
        counters = (ctypes.c_int64 * (HEADER + len(self._tasks) * (threads + 1) * LINE))()
        args = _WalkWords(*self._walk_args, _started[0] + 1, threads, ctypes.addressof(counters))
        try:
            if threads > 1:
                _workers.invite(threads, _join, self._walk, args, counters, self._table)
            while counters[POSITION] < len(self._tasks):
                oarlock.check_stop()
                self._walk(args, 0, _BUDGET_CYCLES, _scratch.address)
        except BaseException:
            self._walk(args, 0, -1, None)  # the arena may be reused only once no worker writes to it
            raise
