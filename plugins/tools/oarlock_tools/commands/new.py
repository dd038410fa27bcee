"""`oarlock new`."""

from __future__ import annotations

import click

from oarlock_tools.commands.output import show


@click.command()
@click.argument("kind", type=click.Choice(["op", "device"]))
@click.argument("name")
def new(kind: str, name: str) -> None:
    """Write a plugin package, with tests, to ./NAME. Its op or device is called NAME."""
    from oarlock_tools.scaffolds import write_package

    package = write_package(kind, name)
    for line in (f"Wrote the package {package}. Next:", f"  pip install ./{name} pytest", f"  pytest ./{name}"):
        show(line)
