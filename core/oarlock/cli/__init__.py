"""The `oarlock` program. Exit status: 0 done, 1 a check failed, 2 bad input or usage."""

from __future__ import annotations

import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

import click

from oarlock.cli import installed
from oarlock.errors import OarlockError, OarlockWarning
from oarlock.plugins.registry import registry


class _Commands(click.Group):
    """The built-in commands and the plugins'."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *registry().commands(click.Command)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or registry().commands(click.Command)[cmd_name]

    def invoke(self, ctx: click.Context) -> Any:
        with redirect_stdout(sys.stderr):  # what a plugin prints as it is imported would spoil JSON
            registry()
        with warnings.catch_warnings():
            warnings.simplefilter("default", OarlockWarning)
            warnings.showwarning = lambda message, *args, **kwargs: installed.show(f"warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except OarlockError as error:
                installed.show(f"error: {error}", err=True)
                ctx.exit(2)


@click.group(
    cls=_Commands,
    commands=[installed.devices, installed.plugins],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="oarlock")
def main() -> None:
    """Run PaddlePaddle models on pluggable devices, and ask what each device supports."""
