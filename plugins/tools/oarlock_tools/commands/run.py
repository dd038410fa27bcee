"""`oarlock run`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

import oarlock
import oarlock_tools
from oarlock_tools.commands.options import array_type, input_option, json_option, read_inputs, target_options
from oarlock_tools.commands.output import show, show_json, show_table

DEFAULT_TRACE = "oarlock-trace.json"


def _show_profile(profile: oarlock_tools.Profile) -> None:
    simulates = any(event.simulated is not None for event in profile.events)
    headers = [
        "kind",
        "op or step",
        "device",
        "calls",
        "measured ms",
        "share",
        *["simulated ms"] * simulates,
        "bytes",
        "kernels",
    ]
    rows: list[Sequence[object]] = []
    for total in profile.totals():
        parts = [cost for cost in profile.costs() if cost.kind == total.kind]
        for kind, name, device, calls, seconds, simulated, nbytes, kernels in [*parts, total._replace(name="(total)")]:
            share = f"{seconds / total.seconds:.1%}" if total.seconds else ""
            clock = ["" if simulated is None else f"{simulated * 1e3:.3f}"] * simulates
            rows.append(
                [kind, name, device, calls, f"{seconds * 1e3:.3f}", share, *clock, nbytes or "", ", ".join(kernels)]
            )
    show()
    show_table(headers, rows)


def _offsets(levels: Sequence[str]) -> dict[str, list[list[int]]]:
    found: dict[str, list[list[int]]] = {}
    for name, _, numbers in (level.rpartition("=") for level in levels):
        with oarlock.blame("--lod takes NAME=0,2,5"):
            found.setdefault(name, []).append(list(map(int, numbers.split(","))))
    return found


@click.command()
@click.argument("model")
@target_options()
@input_option
@click.option("--lod", multiple=True, metavar="NAME=0,2,5", help="A level of an input's sequence offsets; repeatable.")
@click.option("--output", "-o", help="An .npz file to store the outputs in, as out0, out1, ...")
@click.option("--no-fallback", is_flag=True, help="Refuse to run any op on another device.")
@click.option("--threads", type=int, help="CPU threads. Default: all that the process may use.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop a run that takes longer. Not with --profile.")
@click.option("--profile", is_flag=True, help="Show the time by op, and write a trace that Perfetto opens.")
@click.option("--trace", metavar="FILE", help=f"The file for that trace; implies --profile. Default: {DEFAULT_TRACE}")
@json_option
def run(
    model: str,
    inputs: Sequence[str],
    lod: Sequence[str],
    output: str | None,
    no_fallback: bool,
    threads: int | None,
    timeout: float | None,
    profile: bool,
    trace: str | None,
    as_json: bool,
    **target: Any,
) -> None:
    """Run MODEL, a folder or a model file, once."""
    if (timeout is not None or lod) and (profile or trace):
        raise click.UsageError("--timeout and --lod cannot be combined with --profile or --trace")
    session = oarlock.Session(oarlock.load(model), fallback=not no_fallback, threads=threads, **target)
    if not session.outputs:
        raise oarlock.OarlockError(f"{model!r} has no outputs (no fetch ops); export it as an inference model")
    feed = read_inputs(inputs, session.inputs)
    started = time.perf_counter()
    profiled = oarlock_tools.profile(session, feed) if profile or trace else None
    results = profiled.outputs if profiled else session.run(feed, lod=_offsets(lod), timeout=timeout)
    seconds = time.perf_counter() - started
    stored = {f"out{index}": result for index, result in enumerate(results)}
    if profiled:
        profiled.save_trace(trace := trace or DEFAULT_TRACE)
    if output is not None:
        with oarlock.write_whole(output) as file:
            np.savez(file, **stored)  # type: ignore[arg-type, unused-ignore]

    if as_json:
        outputs = [
            {"name": name, "dtype": result.dtype.name, "shape": result.shape}
            for name, result in zip(session.outputs, results, strict=True)
        ]
        fallback = sorted({op.type for op in session.placement if op.fallback_reason})
        about = {"device": session.device, "seconds": seconds, "outputs": outputs, "fallback": fallback}
        if profiled:
            costs = {"totals": profiled.totals(), "by_type": profiled.costs(), "by_op": profiled.costs(each_op=True)}
            about["profile"] = {key: [cost._asdict() for cost in each] for key, each in costs.items()}
            about["trace"] = trace
        show_json(about)
        return
    for (key, result), name in zip(stored.items(), session.outputs, strict=True):
        preview = np.array2string(result.ravel(), max_line_width=200, precision=4, threshold=10, edgeitems=3)
        show(f"{key} ({name}): {array_type(result)} {preview}")
    show(f"ran on {session.device} in {seconds * 1e3:.1f} ms, first-run set-up included")
    if profiled:
        _show_profile(profiled)
        show(f"the trace is in {trace}")
