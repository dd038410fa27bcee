"""`oarlock optim`."""

from __future__ import annotations

from pathlib import Path

import click


@click.group()
def optim() -> None:
    """The standalone optimizer library."""


@optim.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def build(folder: Path) -> None:
    """Write optimizer.h and libpaddle_optimizer.so to DIR, for C programs to link. $CC names the compiler."""
    # Every `oarlock` command loads this module, and only this one needs cffi.
    from oarlock_optim.c.build import build_library

    for path in build_library(folder):
        click.echo(click.format_filename(path))
