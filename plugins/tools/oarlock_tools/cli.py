"""The `oarlock` program. Exit status: 0 done, 1 a check failed, 2 bad input or usage."""

from __future__ import annotations

import atexit
import gc
import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

import click

import oarlock
from oarlock.extend import plugin_commands
from oarlock_tools.commands import installed
from oarlock_tools.commands.output import say


class _Commands(click.Group):
    """The built-in commands and the plugins'."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *plugin_commands(click.Command)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or plugin_commands(click.Command)[cmd_name]

    def invoke(self, ctx: click.Context) -> Any:
        with redirect_stdout(sys.stderr):  # what a plugin prints as it is imported would spoil JSON
            plugin_commands(click.Command)
        with warnings.catch_warnings():
            warnings.simplefilter("default", oarlock.OarlockWarning)
            warnings.showwarning = lambda message, *args, **kwargs: say(f"warning: {message}")
            try:
                return super().invoke(ctx)
            except oarlock.OarlockError as error:
                say(f"error: {error}")
                ctx.exit(2)


@click.group(
    cls=_Commands,
    commands=[installed.devices, installed.plugins],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="oarlock")
def main() -> None:
    """Run PaddlePaddle models on pluggable devices, and ask what each device supports."""
    atexit.register(gc.freeze)  # looking for garbage on the way out would take a tenth of a second
