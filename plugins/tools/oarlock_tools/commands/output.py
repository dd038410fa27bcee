"""What commands print. Names come from models and plugins, so none reaches the terminal as markup or control codes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import click


def printable(text: object) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def show(text: object = "") -> None:
    click.echo(printable(text))


def say(text: object) -> None:
    """Print a remark that is not part of the result."""
    click.echo(printable(text), err=True)


def show_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box, console, table, text  # slow to import, and `run` prints no table

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        grid.add_column(text.Text(printable(header)), overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text(printable(cell)) for cell in row))
    screen = console.Console()
    if not screen.is_terminal:
        screen.width = 1000  # one row a line, for grep
    screen.print(grid)
