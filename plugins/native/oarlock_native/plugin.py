"""The entry point. Libraries are plugins of their own, so this one has only a command."""

from __future__ import annotations

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_commands() -> list[object]:
    import click

    from oarlock_native import include_dir

    @click.group()
    def native() -> None:
        """Operator libraries written in C."""

    @native.command()
    def include() -> None:
        """Print the folder that holds oarlock_op.h."""
        click.echo(include_dir())

    return [native]
