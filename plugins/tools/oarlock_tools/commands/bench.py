"""`oarlock bench`."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence

import click

import oarlock
import oarlock_tools
from oarlock.extend import listing
from oarlock_tools.benchmarking import machine_report
from oarlock_tools.commands.options import input_option, json_option, read_inputs
from oarlock_tools.commands.output import show, show_json, show_table


def _milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e3:,.3f}"


@click.command()
@click.argument("model")
@click.option("--device", "-d", "devices", multiple=True, help="Repeatable. Default: all devices and engines.")
@click.option("--engine", "engines", multiple=True, help="A graph engine. Repeatable.")
@input_option
@click.option("--seconds", type=click.FloatRange(0, 3600), default=1.0, help="How long to time each. Default: 1.")
@click.option("--threads", type=int, help="CPU threads. Default: all that the process may use.")
@click.option("--report", metavar="FILE", help="Also write the machine, the times and each kernel's, to send to us.")
@json_option
def bench(
    model: str,
    devices: Sequence[str],
    engines: Sequence[str],
    inputs: Sequence[str],
    seconds: float,
    threads: int | None,
    report: str | None,
    as_json: bool,
) -> None:
    """Time MODEL on each device and engine, and say which to use. Fails if their results differ."""
    program = oarlock.load(model)
    feed = read_inputs(inputs, oarlock.Session(program, "reference").inputs)
    found = oarlock_tools.bench(program, feed, devices, engines, seconds=seconds, threads=threads)
    if report:
        with oarlock.write_whole(report) as file:
            file.write(json.dumps(machine_report(found, program, feed, threads), indent=1).encode() + b"\n")
    if as_json:
        best = found.best and {"device": found.best.device, "engine": found.best.engine}
        show_json({**dataclasses.asdict(found), "best": best})
    else:
        rows = [
            (
                x.device,
                x.engine or "",
                *map(_milliseconds, (x.median, x.first)),
                listing(x.fallback, 3) * bool(x.fallback),
                x.problem,
            )
            for x in found.timings
        ]
        show_table(["device", "engine", "a run, ms", "first result, ms", "falls back", "problem"], rows)
        unchecked = "Results are not compared: only one ran, or the model gives others on each run."
        show({True: "The results agree.", False: "The results differ.", None: unchecked}[found.agree])
        if found.best:
            show(f"Use {found.best.options}")
    click.get_current_context().exit(int(found.agree is False))
