"""The device."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import oarlock
from oarlock_cpu import host
from oarlock_cpu.jobs import Job
from oarlock_cpu.tasks import Memory


class CpuDevice(oarlock.HostDevice):
    """A launch is a function, as a reference kernel's is, or a list of tasks and functions."""

    roomy_bytes = 32 * 2**20

    def allocate(self, nbytes: int) -> oarlock.Array:
        return Memory.of(super().allocate(nbytes + host.SLACK))

    def link(self, launches: Sequence[Any], threads: int | None) -> Callable[[], None]:
        runnables: list[Callable[[], None]] = []
        steps = itertools.chain.from_iterable([launch] if callable(launch) else launch for launch in launches)
        for in_python, group in itertools.groupby(steps, callable):
            members = list(group)
            runnables += members if in_python else [Job(members, threads or oarlock.usable_cores())]
        return runnables[0] if len(runnables) == 1 else super().link(runnables, threads)
