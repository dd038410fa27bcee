"""Walks a job's table of tasks; see `oarlock_cpu.jobs`."""

from __future__ import annotations

from typing import Any

from oarlock_cpu.jobs import (
    ARGS,
    CANCELLED,
    CHUNK_CYCLES,
    CHUNKS,
    CODE,
    COLUMNS,
    HEADER,
    ITEMS,
    LINE,
    POSITION,
    WALKING,
    WalkArgs,
)
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.memory import address_of, at, atomic_add, atomic_read, call, pause

_SPINS = 200
# How long a worker waits for the next job before it goes to sleep: some tenths of a millisecond.
_LINGERING_SPINS = 1000


@helper
def _wait(args: WalkArgs, spins: int) -> int:
    if spins < _SPINS:
        pause()
    else:
        call(args.yield_function, 0, 0, 0, 0)
    return spins + 1


@helper
def _take(args: WalkArgs, task: Any, finished: Any, owner: int, budget: int, scratch: int) -> int:
    """Do the chunks that are left in one thread's share of a task, and return what is left of the budget."""
    threads, chunks, items = args.threads, task[CHUNKS], task[ITEMS]
    low, high = (owner * chunks + threads - 1) // threads, ((owner + 1) * chunks + threads - 1) // threads
    taken, done = at(finished, (owner + 1) * LINE), 0
    while low + atomic_read(taken) < high and budget > 0 and not atomic_read(at(args.counters, CANCELLED)):
        chunk = low + atomic_add(taken, 1)
        if chunk < high:
            call(task[CODE], task[ARGS], chunk * items // chunks, (chunk + 1) * items // chunks, scratch)
            budget -= task[CHUNK_CYCLES]
            done += 1
    if done:
        atomic_add(finished, done)
    return budget


@helper
def _work(args: WalkArgs, share: int, budget: int, scratch: int) -> None:
    threads = args.threads
    for index in range(args.counters[POSITION] if share == 0 else 0, args.tasks):
        task, finished = at(args.table, index * COLUMNS), at(args.counters, HEADER + index * (threads + 1) * LINE)
        chunks = task[CHUNKS]
        # A task of one chunk is left to the caller, so that a run of small ones stays on one core.
        for turn in range(threads if chunks > 1 else 1):
            if turn == 0 or atomic_read(finished) < chunks:
                budget = _take(
                    args, task, finished, share + turn - threads * (share + turn >= threads), budget, scratch
                )
        if budget <= 0:
            if share == 0:
                args.counters[POSITION] = index
            return
        spins = 0
        while atomic_read(finished) < chunks:
            if atomic_read(at(args.counters, CANCELLED)):
                return
            spins = _wait(args, spins)
    if share == 0:
        args.counters[POSITION] = args.tasks


def build() -> Any:
    def walk(args: WalkArgs, share: int, budget: int, scratch: Any) -> None:
        """Work as thread `share` until the job ends or `budget` cycles are spent. A negative budget cancels the job."""
        walking = at(args.counters, WALKING)
        if budget < 0:
            atomic_add(at(args.counters, CANCELLED), 1)
            spins = 0
            while atomic_read(walking):
                spins = _wait(args, spins)
        else:
            atomic_add(walking, 1)
            if share == 0 and args.threads > 1 and args.counters[POSITION] == 0:
                atomic_add(args.started, 1)
            _work(args, share, budget, address_of(scratch))
            atomic_add(walking, -1)
            spins = 0
            while share and spins < _LINGERING_SPINS and atomic_read(args.started) <= args.number:
                spins = _wait(args, spins)

    return walk
