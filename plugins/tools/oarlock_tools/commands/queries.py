"""`oarlock ops` and `describe`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

import oarlock
import oarlock_tools
from oarlock_tools.commands.options import json_option, target_options
from oarlock_tools.commands.output import say, show, show_json, show_table

_STYLES = ("table", "json", "csv", "markdown")


def _show_changes(found: Sequence[Any], as_json: bool) -> None:
    gains, losses = (sum(bool(getattr(change, kind)) for change in found) for kind in ("gained", "lost"))
    if as_json:
        show_json([change._asdict() for change in found])
    else:
        if found:
            show_table(["device", "op", "gained", "lost"], [(*row[:2], *map(" ".join, row[2:])) for row in found])
        show(f"ops that gained dtypes: {gains}; ops that lost some: {losses}")
    click.get_current_context().exit(int(losses > 0))


@click.command()
@click.argument("only", nargs=-1, metavar="[OP]...")
@target_options(several=True)
@click.option("--dtype", help="Only this dtype, such as float32.")
@click.option(
    "--format",
    "formats",
    multiple=True,
    help="table, json, csv or markdown; here JSON is {device: {op: {dtype: how}}}, and --json gives the dtypes alone. "
    "Or a model format whose ops to list, such as onnx. Repeatable, for one of each.",
)
@click.option("--html", metavar="FILE", help="Write the matrix as a page that can be searched and filtered.")
@click.option("--against", metavar="FILE", help="Compare with the JSON of an earlier call. Fails if anything is lost.")
@json_option
def ops(
    only: Sequence[str],
    device: Sequence[str],
    dtype: str | None,
    formats: Sequence[str],
    html: str | None,
    against: str | None,
    as_json: bool,
    **target: Any,
) -> None:
    """List the ops that run on each device without fallback, with their dtypes."""
    from oarlock_tools.support.changes import changes, read_earlier
    from oarlock_tools.support.matrix import LEGEND

    style = next((name for name in reversed(formats) if name in _STYLES), "table")
    target["model_format"] = next((name for name in reversed(formats) if name not in _STYLES), None)
    earlier = read_earlier(against, device) if against else {}
    matrix = oarlock_tools.ops(
        device or [*earlier], dtype, only=only or None, processes=oarlock.usable_cores(), **target
    )
    if html:
        with oarlock.write_whole(html) as file:
            file.write(oarlock_tools.matrix_page(matrix).encode())
        say(f"wrote {html}")
    if against:
        _show_changes(changes(earlier, matrix, only, dtype), as_json or style == "json")
    elif as_json:
        show_json(matrix.dtypes(device[0]) if len(device) == 1 else {x: matrix.dtypes(x) for x in matrix.devices})
    elif style == "json":
        show_json(matrix.devices)
    elif style == "table" and not html:
        show_table(["op", *matrix.devices], matrix.rows())
        show(LEGEND)
    elif style != "table":
        for line in (matrix.csv() if style == "csv" else matrix.markdown()).splitlines():
            show(line)
    if not device:
        for name, reason in oarlock.unavailable_devices().items():
            say(f"{name} is installed but unavailable: {reason}")


@click.command()
@click.argument("op_type", metavar="OP")
@json_option
def describe(op_type: str, as_json: bool) -> None:
    """Show an op's slots, attributes and gradient, and the kernels that it uses on each device."""
    from oarlock_tools.support.matrix import short_dtypes

    about = oarlock_tools.describe(op_type)
    if as_json:
        show_json(about)
        return
    for line in (f"{op_type}, from {about['package']}", *about["comment"].splitlines(), ""):
        show(line)
    slots = [(kind[:-1], *slot.values()) for kind in ("inputs", "outputs") for slot in about[kind]]
    show_table(["slot", "name", "flags", ""], [(kind, name, ", ".join(flags), doc) for kind, name, flags, doc in slots])
    if about["attrs"]:
        show()
        rows = [
            (name, kind, "required" if default is None else repr(default), "; ".join([*limits, *flags]), doc)
            for name, kind, default, limits, flags, doc in (attr.values() for attr in about["attrs"])
        ]
        show_table(["attribute", "type", "default", "limits", ""], rows)
    show()
    gradient = "not defined" if about["gradient"] is None else ", ".join(about["gradient"]) or "none flows back"
    show(f"gradient: {gradient}")
    show()
    for row in about["support"]:
        row["dtypes"] = short_dtypes(row["dtypes"])
        row["kernels"] = ", ".join("{name} [{how}, {package}]".format(**use) for use in row["kernels"]) or "needs none"
    show_table(["device", "dtypes", "kernels"], [list(row.values()) for row in about["support"]])
