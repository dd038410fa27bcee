"""`oarlock check`, `diff` and `conform`, which exit with status 1 when they find something."""

from __future__ import annotations

import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import oarlock
import oarlock_tools
from oarlock_tools.commands.options import input_option, json_option, read_inputs, target_options
from oarlock_tools.commands.output import show, show_json, show_table
from oarlock_tools.testing import ReferenceSession

# Where every sample is compiled, as by an engine, `conform` takes minutes, and should not seem to hang.
_PROGRESS_SECONDS = 10.0


def _read_shape(argument: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = argument.rpartition("=")
    if not name or not re.fullmatch(r"([0-9]{1,10}(,[0-9]{1,10})*)?", sizes):
        raise oarlock.OarlockError(f"--shape takes NAME=SIZE,SIZE,..., such as x=1,3,48,320; found {argument!r}")
    return name, tuple(int(size) for size in sizes.split(",") if size)


def _show_report(report: oarlock_tools.Report) -> None:
    from oarlock_tools.placement import byte_size, cause

    def row(op: oarlock.OpPlacement) -> tuple[str, ...]:
        kernels = ", ".join(dict.fromkeys(f"{use.name} [{use.how}]" for use in op.kernels))
        packages = ", ".join(dict.fromkeys(use.package for use in op.kernels if use.how != "decomposed"))
        return op.type, report.where(op), kernels or "needs none", packages, cause(op), op.fallback_reason

    rows = [(first, count, *rest) for (first, *rest), count in sorted(Counter(map(row, report.ops)).items())]
    show_table(["op", "count", "device", "kernels", "from", "cause", "falls back because"], rows)
    if report.transfers:
        show()
        routes = [(source, target, count, byte_size(size)) for source, target, count, size in report.routes()]
        show_table(["transfers from", "to", "copies", "size"], routes)
    if report.missing:
        show()
        gaps = [(g.name, g.cause, " ".join(g.dtypes), f"{g.share:.1%}", g.ops, g.ops_freed) for g in report.missing]
        show_table(["missing", "cause", "op dtypes", "share of elements", "ops", "lack nothing else"], gaps)
    show()
    show(report.summary)


@click.command()
@click.argument("model")
@target_options()
@click.option("--shape", "shapes", multiple=True, metavar="NAME=SIZE,...", help="An input's shape, to count bytes for.")
@click.option("--html", metavar="FILE", help="Also write a page with the graph, coloured by placement.")
@json_option
def check(model: str, shapes: Sequence[str], html: str | None, as_json: bool, **target: Any) -> None:
    """Say where each op of MODEL would run and why, without running it. Fails if any would fall back."""
    report = oarlock_tools.check(model, shapes=dict(map(_read_shape, shapes)), **target)
    if html is not None:
        page = oarlock_tools.html_page(report, Path(model).name or model)
        with oarlock.write_whole(html) as file:
            file.write(page.encode(errors="replace"))
    if as_json:
        show_json(report.as_dict())
    else:
        _show_report(report)
    sys.exit(bool(report.fallback))


def _show_difference(found: oarlock_tools.Difference) -> None:
    headlines = {
        "same": f"no difference between {found.device} and the reference in {found.compared} ops",
        "op": f"the first op that leaves the reference on {found.device}:",
        "fused": f"these ops leave the reference on {found.device} when fused, though each is right alone:",
        "model": f"the whole model {'fails' if found.error else 'leaves the reference'} on {found.device}, although "
        f"none of the {found.compared} ops does by itself; suspect memory reuse, a missing wait, or errors that add up",
        "device": f"{found.device} stopped working, so the comparison could not be finished",
    }
    show(headlines[found.verdict])
    for op in found.ops:
        scope = f", in scope {op.scope}" if op.scope else ""
        show(f"  op {op.position} ({op.type}) of block {op.block}{scope}, writing {', '.join(op.outputs)}")
        show(f"    kernels: {', '.join(op.kernels) or 'none'}")
    if found.mismatch:
        show(f"{found.mismatch.variable}: {found.mismatch.summary}")
    if found.error:
        show(f"it raised: {found.error}")
    for note in found.notes:
        show(note)
    if found.saved:
        show(f"saved as a case in {found.saved}")


@click.command()
@click.argument("model")
@target_options()
@input_option
@click.option("--rtol", type=float, help="The relative error allowed in one op. Default: by dtype; 1e-4 for float32.")
@click.option("--save", metavar="DIR", help="Write the failing op, with its inputs, as a small case.")
@json_option
def diff(model: str, inputs: Sequence[str], rtol: float | None, save: str | None, as_json: bool, **target: Any) -> None:
    """Find the first op of MODEL whose result leaves the reference. Fails if there is a difference."""
    program = oarlock.load(model)
    feed = read_inputs(inputs, ReferenceSession(program).inputs)
    found = oarlock_tools.diff(program, feed=feed, rtol=rtol, save=save, **target)
    if as_json:
        mismatch = found.mismatch and found.mismatch._asdict()
        show_json({**vars(found), "ops": [op._asdict() for op in found.ops], "mismatch": mismatch})
    else:
        _show_difference(found)
    sys.exit(bool(found))


@click.command()
@target_options()
@click.option("--only", multiple=True, help="A kernel or op to check; repeatable. Default: all.")
@click.option("--dtype", "dtypes", multiple=True, help="A dtype to check; repeatable. Default: all.")
@json_option
def conform(only: Sequence[str], dtypes: Sequence[str], as_json: bool, **target: Any) -> None:
    """Compare a device with the reference, on every kernel's samples and every op's examples."""
    results, shown = [], time.monotonic()
    for result in oarlock_tools.conform(only=only, dtypes=dtypes or oarlock.ALL_DTYPES, **target):
        results.append(result)
        if result.status == "failed" and not as_json:
            show(f"{result.kind} {result.name}, {result.dtype}, sample {result.sample}: {result.detail}")
        if time.monotonic() - shown >= _PROGRESS_SECONDS:
            click.echo(f"{len(results)} checked, now at {result.kind} {result.name}", err=True)
            shown = time.monotonic()
    counts = Counter(result.status for result in results)
    totals = {status: counts[status] for status in ("passed", "failed", "unsupported")}
    if as_json:
        show_json({**totals, "results": [result._asdict() for result in results]})
    else:
        show(", ".join(f"{count} {status}" for status, count in totals.items()))
    if not totals["passed"] + totals["failed"]:
        click.echo("nothing was checked: the device supports none of these kernels and ops in these dtypes", err=True)
    sys.exit(bool(totals["failed"] or not totals["passed"]))
