"""The entry point."""

from __future__ import annotations

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_commands() -> list[object]:
    from oarlock_tools.commands import bench, checks, new, queries, run, warm

    running = [run.run, bench.bench, warm.warm]
    return [*running, queries.ops, queries.describe, checks.check, checks.diff, checks.conform, new.new]
