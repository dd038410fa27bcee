"""Walks a job's table of steps, on each of its threads; see `jobs`."""

from __future__ import annotations

from typing import Any

from oarlock_cpu import host
from oarlock_cpu.tiles import held, memory_at, routine
from oarlock_lang import Buffer, Tracer, cast, ceil_div, unravel, where

# A row of the table.
CODE, ARGS, ITEMS, CHUNKS, CHUNK_CYCLES, COLUMNS = range(6)
# A run's counters lie a cache line apart. These come first; then, for each step, one of finished chunks and one of
# taken chunks per share.
LINE = 8
CANCELLED, WALKING, POSITION, HEADER = range(0, 4 * LINE, LINE)

_SPINS = 200
# How long a worker waits for the next job before it goes to sleep: some tenths of a millisecond.
_LINGERING_SPINS = 1000


@routine
def walk(k: Tracer, *args: Any) -> None:
    """Work as one thread until the job ends or a budget of cycles is spent. A negative budget cancels the job.

    `started` counts the shared jobs that have begun, of which this is to be the `number`th. A worker that has finished
    watches it for a moment: it is then awake for the next job, and wants the GIL only once the caller has let go.
    """
    (share, given), (yielding, steps, number, threads) = k.span(), args[3:]
    table, started, counters = (memory_at(k, address) for address in args[:3])
    budget, walking, cancelled = k.var(given), counters.at(WALKING), counters.at(CANCELLED)

    def read(counter: Buffer) -> Any:
        return k.native("load atomic i64, {0} seq_cst, align 8", "index", counter)

    def add(counter: Buffer, amount: Any) -> Any:
        return k.native("atomicrmw add {0}, {1} seq_cst", "index", counter, amount)

    def call(function: Any, arguments: str, *operands: Any) -> None:
        k.native(f"call void {{0.name}}({arguments})", None, memory_at(k, function), *operands)

    def wait(is_over: Any) -> None:
        spins = k.var(0)
        with k.loop():
            k.stop(is_over(spins))
            with k.when(spins >= _SPINS):
                call(yielding, "")
            with k.otherwise():
                k.native(f'call void asm sideeffect "{"pause" if host.IS_X86 else "yield"}", ""()', None)
            spins += 1

    def take(step: Buffer, finished: Buffer, owner: Any) -> None:
        """Do the chunks that are left in one thread's share of a step."""
        chunks, items, taken, done = step[CHUNKS], step[ITEMS], finished.at((owner + 1) * LINE), k.var(0)
        low, high = (ceil_div((owner + n) * chunks, threads) for n in (0, 1))
        with k.loop():
            k.stop((low + read(taken) >= high) | (budget <= 0) | (read(cancelled) != 0))
            with k.when((chunk := low + add(taken, 1)) < high):
                span = [unravel((chunk + n) * items, chunks)[0] for n in (0, 1)]
                call(step[CODE], "{1}, {2}, {3}, ptr %scratch", step[ARGS], *span)
                budget.set(budget - step[CHUNK_CYCLES])
                done += 1
        with k.when(done != 0):
            add(finished, done)

    with k.when(given < 0):
        add(cancelled, 1)
        wait(lambda spins: read(walking) == 0)
        k.leave()
    add(walking, 1)
    first, reached = where(share == 0, counters[POSITION], 0), k.var(steps)
    with k.when((share == 0) & (threads > 1) & (first == 0)):
        add(started, 1)
    for index in k.range(first, steps):
        step, finished = table.at(index * COLUMNS), counters.at(HEADER + index * (threads + 1) * LINE)
        held(k).store(0, -1, 2)
        # A step of one chunk is left to the caller, so that a run of small ones stays on one core.
        for turn in k.range(where(step[CHUNKS] > 1, threads, 1)):
            with k.when(turn > 0):
                k.stop(read(finished) >= step[CHUNKS])
            take(step, finished, share + turn - threads * cast(share + turn >= threads, "index"))
        with k.when(budget > 0):
            wait(lambda spins: (read(finished) >= step[CHUNKS]) | (read(cancelled) != 0))
        with k.when((budget <= 0) | (read(cancelled) != 0)):
            reached.set(index)
            k.stop()
    with k.when(share == 0):
        counters[POSITION] = reached
    add(walking, -1)
    wait(lambda spins: (share == 0) | (spins >= _LINGERING_SPINS) | (read(started) > number))
