"""`oarlock devices` and `plugins`. They explain a broken installation, so they depend on no plugin."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from typing import Any

import click

from oarlock.devices.device import Place
from oarlock.errors import OarlockError
from oarlock.plugins.registry import registry
from oarlock.queries.installed import find_devices

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(text: str, err: bool = False) -> None:
    """Print a line. Names come from models and plugins, so control codes are spelled out."""
    click.echo("".join(char if char.isprintable() else repr(char)[1:-1] for char in text), err=err)


def show_table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headers, *rows, strict=True)]
    for row in (headers, *rows):
        show("  ".join(map(str.ljust, row, widths)).rstrip())


@click.command()
@json_option
def devices(as_json: bool) -> None:
    """List the devices, and say why any is unavailable."""
    rows = find_devices()
    if as_json:
        click.echo(json.dumps([row._asdict() for row in rows], indent=2))
        return
    cells = [(row.name, row.package, ("" if row.available else "unavailable: ") + row.description) for row in rows]
    show_table(["device", "package", "description"], cells)
    for row in rows:
        for what, words in row.details.items():
            show(f"{row.name} {what}: {' '.join(words)}")
    if caveat := registry().device_types.caveat():
        show(caveat.strip())


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins, what they contribute, and their problems."""
    found = registry()
    catalogs: dict[str, Any] = {
        "devices": found.device_types,
        "ops": found.operators,
        "kernel specs": found.specs,
        "engines": found.engines,
        "formats": found.readers,
        "commands": found.commands(click.Command),
    }
    # A hook's fault shows only once it has been called. What is raised here is among the plugin's problems.
    factories = []
    for backend in found.device_types:
        with contextlib.suppress(OarlockError):
            factories.append(found.kernels(backend))
            found.op_lists(Place(backend))
    found.report_unused_kernels()
    for rest in "passes", "arithmetic", "writers", "op_aliases", "transforms", "gradient_ops":
        with contextlib.suppress(OarlockError):
            getattr(found, rest)
    for name in {devices.name, plugins.name} & {*catalogs["commands"]}:
        catalogs["commands"].owner(name).report(f"the command {name!r} is Oarlock's own; rename this one")
    rows: list[dict[str, Any]] = []
    for plugin in found.plugins:
        owned = {kind: [name for name in names if names.owner(name) is plugin] for kind, names in catalogs.items()}
        kernels = {f"{f.backend}:{k.name}" for f in factories for k, owner in f.owners.items() if owner == str(plugin)}
        contributes = {kind: names for kind, names in {**owned, "kernels": sorted(kernels)}.items() if names}
        rows.append({**vars(plugin), "contributes": contributes})
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    for row in rows:
        row["contributes"] = "; ".join(
            f"{kind}: {', '.join(names) if len(names) < 4 else len(names)}"
            for kind, names in row["contributes"].items()
        )
        row["problems"] = "; ".join(row["problems"]) or "none"
    headers = ["name", "package", "version", "contributes", "problems"]
    show_table(headers, [[row[header] for header in headers] for row in rows])
