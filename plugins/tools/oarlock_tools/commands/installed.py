"""`oarlock devices` and `plugins`. They explain a broken installation, so they work whichever plugins are loaded."""

from __future__ import annotations

from collections.abc import Sequence

import click

from oarlock.extend import find_devices, plugin_commands, plugin_reports
from oarlock_tools.commands.options import json_option
from oarlock_tools.commands.output import show, show_json


def _show_columns(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Never fold a line, since a problem's text is to be copied."""
    widths = [max(map(len, column)) for column in zip(headers, *rows, strict=True)]
    for row in (headers, *rows):
        show("  ".join(map(str.ljust, row, widths)).rstrip())


@click.command()
@json_option
def devices(as_json: bool) -> None:
    """List the devices, and say why any is unavailable."""
    rows = find_devices()
    if as_json:
        show_json([row._asdict() for row in rows])
        return
    cells = [(row.name, row.package, ("" if row.available else "unavailable: ") + row.description) for row in rows]
    _show_columns(["device", "package", "description"], cells)
    for row in rows:
        for what, words in row.details.items():
            show(f"{row.name} {what}: {' '.join(words)}")
    if caveat := plugin_commands(click.Command).caveat():
        show(caveat.strip())


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins, what they contribute, and their problems."""
    plugin_commands(click.Command)
    rows = plugin_reports(reserved=["devices", "plugins"])
    if as_json:
        show_json(rows)
        return
    for row in rows:
        parts = (f"{kind}: {', '.join(x) if len(x) < 4 else len(x)}" for kind, x in row["contributes"].items())
        row["contributes"] = "nothing: it is turned off" if row["disabled"] else "; ".join(parts)
        row["problems"] = "; ".join(row["problems"]) or "none"
    headers = ["name", "package", "version", "contributes", "problems"]
    _show_columns(headers, [[row[header] for header in headers] for row in rows])
