"""`oarlock tune`: times each tile, and Winograd's method, on the user's device, and keeps the best."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import oarlock
from oarlock import Array, OarlockError, ops

if TYPE_CHECKING:
    from oarlock_opencl.device import OpenCLDevice

# Convolutions as (image side, channels, window), by the field of `Geometry` that they are to decide.
_WORKLOADS = {
    "large": [(128, 64, 3), (96, 256, 1)],
    "small": [(7, 256, 3), (14, 96, 1), (48, 24, 3)],
    "cpu_rows": [(48, 64, 3), (40, 192, 1), (96, 32, 1)],
    "winograd": [(56, 64, 3), (28, 128, 3), (14, 256, 3)],
}
_LAYERS = 8


def _workload(side: int, channels: int, window: int) -> tuple[oarlock.Program, dict[str, Array]]:
    """Return a stack of convolutions, so that their time outweighs the transfers."""
    rng = np.random.default_rng(0)
    weight = rng.standard_normal((channels, channels, window, window), np.float32) / math.sqrt(channels * window**2)
    with oarlock.Builder() as builder:
        x = builder.input("x", (1, side, side, channels))
        for _ in range(_LAYERS):
            x = ops.conv2d(x, weight, padding_algorithm="SAME", data_format="NHWC")
        builder.output(ops.slice(x, axes=[1], starts=[0], ends=[2]))
    return builder.program, {"x": rng.standard_normal((1, side, side, channels), np.float32)}


def _best_seconds(run: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 0.3 and len(times) < 50):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def _measure(name: str, cases: list[tuple[oarlock.Program, dict[str, Array], Array]]) -> float:
    """Return the geometric mean of the cases' times. Raises if a result is wrong."""
    times = []
    for program, feed, expected in cases:
        session = oarlock.Session(program, name, fallback=False)
        if not np.allclose(session.run(feed)[0], expected, atol=1e-3):
            raise OarlockError("its result is wrong")
        times.append(_best_seconds(lambda: session.run(feed)))
    return float(math.prod(times) ** (1 / len(times)))


def _tune_field(device: OpenCLDevice, field: str, values: list[Any]) -> list[dict[str, Any]]:
    """Time each value, and leave the fastest in the device's geometry."""
    workloads = [_workload(*sizes) for sizes in _WORKLOADS[field]]
    cases = [(program, feed, oarlock.Session(program, "reference").run(feed)[0]) for program, feed in workloads]
    before, rows = device.geometry, list[dict[str, Any]]()
    try:
        for value in values:
            # The workloads for one tile must take neither the other nor Winograd's method.
            fields = ("large", "small") if field in ("large", "small") else (field,)
            device.geometry = replace(replace(before, winograd=False), **dict.fromkeys(fields, value))
            try:
                rows.append({"field": field, "value": value, "seconds": _measure(str(device.place), cases)})
            except OarlockError as error:
                rows.append({"field": field, "value": value, "error": str(error)})
    finally:
        device.geometry = before
    if not (timed := [row for row in rows if "seconds" in row]):
        raise OarlockError(f"no tile works on {device.place}: {rows[0]['error']}")
    best = min(timed, key=lambda row: row["seconds"])
    best["chosen"], device.geometry = True, replace(before, **{field: best["value"]})
    return rows


@click.command()
@click.option("--device", "-d", "name", default="opencl", help="An OpenCL device. Default: the first.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def tune(name: str, as_json: bool) -> None:
    """Time the OpenCL product kernel's tiles, and Winograd's method, and keep the best for later sessions."""
    from oarlock_opencl import device as opened

    device = oarlock.open_device(name)
    if not isinstance(device, opened.OpenCLDevice):
        raise OarlockError(f"only OpenCL devices can be tuned, and {name!r} is not one")
    rows = []
    for field, values in device.geometry.choices().items():
        rows += (found := _tune_field(device, field, list(values)))
        for row in () if as_json else found:
            outcome = row.get("error") or f"{row['seconds'] * 1e3:.3f} ms" + " (best)" * ("chosen" in row)
            click.echo(f"{field} = {row['value']}: {outcome}")
    path = device.geometry.tuning_file(device.cache_folder)
    oarlock.write_cached(path, device.geometry.to_json())
    click.echo(json.dumps({"file": str(path), "results": rows}, indent=2) if as_json else f"kept in {path}")
