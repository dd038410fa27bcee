"""The plugin's entry point."""

from __future__ import annotations

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_commands() -> list[object]:
    from oarlock_optim.commands import optim

    return [optim]
