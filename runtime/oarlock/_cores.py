"""How many cores the process may keep busy."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Return how many cores this process may use, given its affinity and its container's CPU quota."""
    return quota_cores() or _visible_cores()


def quota_cores() -> int | None:
    """Return the CPU quota in whole cores, if that is fewer than the process sees."""
    least = min(map(math.ceil, _quotas()), default=None)
    return least if least and least < _visible_cores() else None


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _quotas() -> Iterator[float]:
    """Yield the quota of each control group that the process is in. A container sees its own as the root."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for level in (group := PurePosixPath(path.lstrip("/"))), *group.parents:
                with suppress(OSError, ValueError, ZeroDivisionError):  # no such group here, or "max"
                    texts = ((_GROUPS / controllers / level / name).read_text() for name in names)
                    quota, period = map(int, " ".join(texts).split())
                    if quota > 0:
                        yield quota / period
