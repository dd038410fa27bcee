"""What commands print. Names come from models and plugins, so none reaches the terminal as markup or control codes."""

from __future__ import annotations

import itertools
import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

_GAP, _NARROWEST = "   ", 8


def printable(text: object) -> str:
    return (
        str(text)
        if str(text).isprintable()
        else "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
    )


def show(text: object = "") -> None:
    click.echo(printable(text))


def say(text: object) -> None:
    """Print a remark that is not part of the result."""
    click.echo(printable(text), err=True)


def show_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print one row a line, for grep. On a terminal that is too narrow for that, the widest columns fold."""
    cells = [list(map(printable, row)) for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1) if sys.stdout.isatty() else sum(widths)
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in cells[0], ["-" * width for width in widths], *cells[1:]:
        folded = [
            textwrap.wrap(cell, width) if len(cell) > width else [cell] for cell, width in zip(row, widths, strict=True)
        ]
        lines += [
            _GAP.join(map(str.ljust, line, widths)).rstrip() for line in itertools.zip_longest(*folded, fillvalue="")
        ]
    click.echo("\n".join(lines))
