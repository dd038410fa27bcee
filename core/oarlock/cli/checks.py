"""`oarlock check` and `conform`, which exit with status 1 when they find something."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence

import click

from oarlock import testing
from oarlock.cli.output import device_option, json_option, show, show_json, show_table
from oarlock.dtypes import ALL_DTYPES
from oarlock.plugins.registry import registry
from oarlock.runtime import survey
from oarlock.runtime.loading import load
from oarlock.runtime.report import OpPlacement
from oarlock.runtime.targets import Target


def _where(op: OpPlacement, device: str) -> str:
    return next((use.device for use in op.kernels if use.fallback_reason), device)


@click.command()
@click.argument("model")
@device_option
@json_option
def check(model: str, device: str | None, as_json: bool) -> None:
    """Say where each op of MODEL would run and why, without running it. Fails if any would fall back."""
    device = str(Target.named(registry(), device).place)
    placement = survey.check(load(model), device).ops
    fallen = sum(bool(op.fallback_reason) for op in placement)
    if as_json:
        ops = [
            {**op._asdict(), "device": _where(op, device), "kernels": [use._asdict() for use in op.kernels]}
            for op in placement
        ]
        show_json({"device": device, "fallback": fallen, "ops": ops})
    else:
        groups = Counter(
            (
                op.type,
                _where(op, device),
                ", ".join(f"{use.name} [{use.how}]" for use in op.kernels),
                op.fallback_reason,
            )
            for op in placement
        )
        rows = [
            (op_type, count, where, kernels or "needs none", reason)
            for (op_type, where, kernels, reason), count in sorted(groups.items())
        ]
        show_table(["op", "count", "device", "kernels", "falls back because"], rows)
        show(
            f"{fallen} of {len(placement)} ops would fall back"
            if fallen
            else f"all {len(placement)} ops run on {device}"
        )
    sys.exit(bool(fallen))


@click.command()
@device_option
@click.option("--only", multiple=True, help="A kernel or op to check; repeatable. Default: all.")
@click.option("--dtype", "dtypes", multiple=True, help="A dtype to check; repeatable. Default: all.")
@json_option
def conform(device: str | None, only: Sequence[str], dtypes: Sequence[str], as_json: bool) -> None:
    """Compare a device with the reference, on every kernel's samples and every op's examples."""
    results = list(testing.conform(device, only, dtypes or ALL_DTYPES))
    counts = Counter(result.status for result in results)
    totals = {status: counts[status] for status in ("passed", "failed", "unsupported")}
    if as_json:
        show_json({**totals, "results": [result._asdict() for result in results]})
    else:
        for kind, name, dtype, sample, status, detail in results:
            if status == "failed":
                show(f"{kind} {name}, {dtype}, sample {sample}: {detail}")
        show(", ".join(f"{count} {status}" for status, count in totals.items()))
    sys.exit(bool(totals["failed"]))
