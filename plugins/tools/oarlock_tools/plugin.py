"""The entry point."""

from __future__ import annotations

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_commands() -> list[object]:
    from oarlock_tools.commands import checks, new, queries, run, warm

    return [run.run, warm.warm, queries.ops, queries.describe, checks.check, checks.diff, checks.conform, new.new]
