"""Times a model on every device and engine, and checks their results against each other."""

from __future__ import annotations

import math
import platform
import statistics
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OarlockError
from oarlock.extend import find_devices, plugin_reports
from oarlock_tools.models import Model, as_program
from oarlock_tools.testing import make_up_inputs

# The error allowed relative to an output's largest element. Whole models gather more than single kernels do.
_TOLERANCES = {"float16": 3e-2, "bfloat16": 6e-2}
_TOLERANCE = 2e-3
# Runners take turns, so that a machine's noise reaches all alike.
_ROUNDS = 3
# One that is this many times slower than the best is not timed again.
_HOPELESS = 10


@dataclass
class Timing:
    """One device, or one engine beside the default device."""

    device: str
    engine: str | None = None
    #: Seconds to make a session and get its first result, and the median of later runs.
    first: float | None = None
    median: float | None = None
    #: The ops that leave the device.
    fallback: list[str] = field(default_factory=list)
    #: Why it should not be used, or "" if nothing speaks against it.
    problem: str = ""

    @property
    def options(self) -> str:
        return f"--device {self.device}" + f" --engine {self.engine}" * bool(self.engine)


@dataclass
class Benchmark:
    #: The fastest first, and those with a problem last.
    timings: list[Timing]
    #: Whether all that ran gave the same results. None if the model's own runs differ, or if only one ran.
    agree: bool | None

    @property
    def best(self) -> Timing | None:
        return next((timing for timing in self.timings if not timing.problem), None)


def _difference(found: Sequence[Array], expected: Sequence[Array]) -> str:
    for index, (x, y) in enumerate(zip(found, expected, strict=True)):
        if x.shape != y.shape:
            return f"out{index} has shape {list(x.shape)}, not {list(y.shape)}"
        close = x == y
        if x.dtype.name in oarlock.FLOATS | oarlock.COMPLEX:
            tolerance, wide = (
                _TOLERANCES.get(x.dtype.name, _TOLERANCE),
                "complex128" if x.dtype.kind == "c" else "float64",
            )
            x, y = x.astype(wide), y.astype(wide)
            close = np.isclose(x, y, 0, tolerance * np.abs(y[np.isfinite(y)]).max(initial=0), equal_nan=True)
        if not np.all(close):
            return f"{np.size(close) - np.count_nonzero(close)} of {x.size} elements of out{index} differ"
    return ""


class _Runner:
    def __init__(
        self, timing: Timing, program: oarlock.Program, feed: Mapping[str, Array], threads: int | None
    ) -> None:
        self.timing, self.feed, self.times = timing, feed, list[float]()
        started = time.perf_counter()
        self.session = oarlock.Session(program, timing.device, threads=threads, engine=timing.engine)
        self.results = self.session.run(feed)
        timing.first = time.perf_counter() - started
        timing.fallback = sorted({op.type for op in self.session.placement if op.fallback_reason})
        self.repeats = not _difference(self.session.run(feed), self.results)

    def take_turn(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while True:
            started = time.perf_counter()
            self.session.run(self.feed)
            self.times.append(time.perf_counter() - started)
            if time.perf_counter() >= end:
                break
        self.timing.median = statistics.median(self.times)


def _compare(runners: Sequence[_Runner]) -> bool | None:
    """Take the `reference` device for right or, without it, the result that most others agree with."""
    if len(runners) < 2 or not any(runner.repeats for runner in runners):
        return None

    def trust(runner: _Runner) -> tuple[bool, int]:
        defines = (runner.timing.device, runner.timing.engine) == ("reference", None)
        return defines, sum(not _difference(other.results, runner.results) for other in runners)

    judge = max(runners, key=trust)
    for runner in runners:
        if difference := _difference(runner.results, judge.results):
            runner.timing.problem = f"against {judge.timing.device}, {difference}; `oarlock diff` finds the op"
        elif judge.repeats and not runner.repeats:
            runner.timing.problem = "its results change from run to run"
    return not any(runner.timing.problem for runner in runners)


def bench(
    model: Model,
    feed: Mapping[str, Array] | None = None,
    devices: Sequence[str] = (),
    engines: Sequence[str] = (),
    *,
    seconds: float = 1.0,
    threads: int | None = None,
) -> Benchmark:
    """Time a model for about `seconds` on each of some devices and engines, or else on all that are installed."""
    if not 0 <= seconds < math.inf:
        raise OarlockError(f"seconds must be finite and not negative, found {seconds}")
    program = as_program(model)
    if not devices and not engines:
        devices, engines = oarlock.available_devices(), oarlock.available_engines()
    for device in devices:
        oarlock.find_device(device)
    host = str(oarlock.find_device())
    timings, runners = [*map(Timing, devices), *(Timing(host, engine) for engine in engines)], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", oarlock.FallbackWarning)  # the table shows it
        if feed is None:
            feed = make_up_inputs(oarlock.Session(program, "reference").inputs)
        for timing in timings:
            try:
                runners.append(_Runner(timing, program, feed, threads))
            except OarlockError as error:
                timing.problem = str(error)
        if not runners:
            raise OarlockError(timings[0].problem)
        agree, timed = _compare(runners), runners
        for _ in range(_ROUNDS):
            for runner in timed:
                runner.take_turn(seconds / _ROUNDS)
            timed = [runner for runner in timed if min(runner.times) < _HOPELESS * min(min(r.times) for r in timed)]
    for runner in runners:
        runner.session.close()
    return Benchmark(sorted(timings, key=lambda timing: (bool(timing.problem), timing.median or 0)), agree)


def machine_report(
    found: Benchmark, program: oarlock.Program, feed: Mapping[str, Array], threads: int | None
) -> dict[str, Any]:
    """Return what tuning for somebody else's machine takes. It holds no path, weight, input or name of a variable."""

    def kernels(timing: Timing) -> list[dict[str, Any]]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", oarlock.FallbackWarning)
            with oarlock.Session(program, timing.device, threads=threads, engine=timing.engine) as session:
                events = [session.profile(feed)[1] for _ in range(2)][-1]  # the first run also builds
        return [{"name": x.name, "op": x.op, "device": x.device, "seconds": x.seconds} for x in events]

    timed = [timing for timing in found.timings if timing.median is not None]
    return {
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "packages": {plugin["package"]: plugin["version"] for plugin in plugin_reports()},
        "devices": {x.name: {"description": x.description, **x.details} for x in find_devices() if x.available},
        "inputs": [f"{x.dtype}{list(x.shape)}" for x in feed.values()],
        "agree": found.agree,
        "timings": [{**asdict(timing), "kernels": kernels(timing)} for timing in timed],
    }
