"""Runs a list of steps on several threads, with no Python between one step and the next.

Each step is cut into chunks. A thread takes the chunks of its own share, so that it tends to meet the data that it
wrote, and then those left in the others' shares. No thread waits for another to *arrive*, only for chunks that are
under way, so the caller finishes alone if the workers are late or their cores are busy.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

import oarlock
from oarlock_cpu import borrowing, host
from oarlock_cpu.tiles import place_of
from oarlock_cpu.walk import ARGS, COLUMNS, HEADER, LINE, POSITION
from oarlock_lang import Step
from oarlock_ops.shapes import ceil_div

# The more threads there are, the more a small chunk costs in traffic between them.
_CHUNK_CYCLES_A_THREAD, _MIN_CHUNK_CYCLES = 600, 6_000
MAX_CHUNK_CYCLES = 30_000_000
_CHUNKS_PER_THREAD = 8
# Waking a worker takes about this long.
_MIN_SHARED_CYCLES = 200_000
# Below this, sharing may cost more than it saves: cores of different chiplets or sockets are slow to exchange data.
_SURELY_SHARED_CYCLES = 4_000_000
# The caller returns to Python about this often, so that Ctrl-C and a timeout are noticed.
_BUDGET_CYCLES = 100_000_000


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
_WalkArgs = ctypes.c_int64 * 7
_Function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


class _Scratch(threading.local):
    def __init__(self) -> None:
        # Mapped directly, since NumPy would ask for huge pages and so take it whole. `tiles.held` lies before it.
        self.memory = mmap.mmap(-1, 64 + host.SCRATCH + host.WINDOWS + host.SLACK, access=mmap.ACCESS_COPY)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory, 64))


_scratch = _Scratch()


def _join(share: int, walk: Callable[..., None], args: object, *kept_alive: object) -> None:
    """A worker may outstay the run, so it holds what it reads then, but not the job with its session's memory."""
    scratch = _scratch.memory  # Python frees a thread's own variables when it exits
    walk(args, share, 2**62, _scratch.address)
    del scratch


def _chunks(items: int, cycles: int, threads: int) -> int:
    least = min(_CHUNK_CYCLES_A_THREAD * threads, _MIN_CHUNK_CYCLES)
    shared = min(cycles // least, threads * _CHUNKS_PER_THREAD) if threads > 1 else 1
    if shared > threads:
        shared -= shared % threads
    return min(items, max(shared, ceil_div(cycles, MAX_CHUNK_CYCLES), 1))


def words_of(step: Step) -> list[int]:
    return [*map(place_of, step.buffers), *step.words]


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
    def __init__(self, steps: Sequence[Step], walk: int, threads: int) -> None:
        self._steps, self._walk = steps, _Function(walk)  # the steps keep alive what the table points to
        total = sum(step.launch.items * step.launch.cycles for step in steps)
        self._threads = threads if total >= _MIN_SHARED_CYCLES else 1
        rows, words = list[int](), list[int]()
        for step in steps:
            code, launch = step.program, step.launch
            cycles = int(launch.items * launch.cycles)
            chunks = _chunks(launch.items, cycles, self._threads)
            rows += code, 8 * len(words), launch.items, chunks, cycles // chunks
            words += words_of(step)
        self._args, self._table = np.array(words, np.int64), np.array(rows, np.int64).reshape(-1, COLUMNS)
        self._table[:, ARGS] += self._args.ctypes.data
        self._addresses = self._table.ctypes.data, ctypes.addressof(_started)
        doubtful = self._threads > 1 and total < _SURELY_SHARED_CYCLES
        self._trial = _Trial() if doubtful else None

    @cached_property
    def uses(self) -> dict[int, list[borrowing.Use]]:
        return borrowing.uses_of(self._steps, self._args.data)

    def __call__(self) -> None:
        if self._trial is None:
            self._run(self._threads)
        else:
            shared, began = self._trial.shares(), time.perf_counter()
            self._run(self._threads if shared else 1)
            self._trial.note(time.perf_counter() - began)

    def _run(self, threads: int) -> None:
        # Each run has counters of its own, since a late worker may still be looking at the previous run's.
        counters = (ctypes.c_int64 * (HEADER + len(self._steps) * (threads + 1) * LINE))()
        args = _WalkArgs(
            *self._addresses, ctypes.addressof(counters), _YIELD, len(self._steps), _started[0] + 1, threads
        )
        try:
            if threads > 1:
                _workers.invite(threads, _join, self._walk, args, counters, self._table)
            while counters[POSITION] < len(self._steps):
                oarlock.check_stop()
                self._walk(args, 0, _BUDGET_CYCLES, _scratch.address)
        except BaseException:
            self._walk(args, 0, -1, None)  # the arena may be reused only once no worker writes to it
            raise
