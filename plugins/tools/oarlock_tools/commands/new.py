"""`oarlock new`."""

from __future__ import annotations

import click

from oarlock_tools.commands.output import show


@click.command()
@click.argument("kind", type=click.Choice(["op", "device"]))
@click.argument("name")
@click.option("--kernel", is_flag=True, help="Give the op a kernel in the kernel language, in place of a signature.")
@click.option("--from", "model", metavar="MODEL", help="Declare the op as this model uses it.")
def new(kind: str, name: str, kernel: bool, model: str | None) -> None:
    """Write a plugin package, with tests, to ./NAME. Its op or device is called NAME."""
    from oarlock_tools.scaffolds import write_package

    if (kernel or model) and kind != "op":
        raise click.UsageError("--kernel and --from are for an op")
    if kernel and model:
        raise click.UsageError("give --kernel or --from, not both")
    package = write_package(kind, name, kernel, model)
    for line in (f"Wrote the package {package}. Next:", f"  pip install ./{name} pytest", f"  pytest ./{name}"):
        show(line)
