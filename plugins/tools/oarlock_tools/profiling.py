"""Where one run's time went."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy.typing as npt

import oarlock
from oarlock_tools.testing import make_up_inputs


class Cost(NamedTuple):
    #: "kernel", "transfer" or "build".
    kind: str
    #: For kernels, the op's type, or its label; otherwise the step.
    name: str
    device: str
    calls: int
    #: Measured.
    seconds: float
    #: By a simulated device's own clock, or None. It is no part of `seconds`.
    simulated: float | None
    nbytes: int
    #: The kernels that ran, each with its package.
    kernels: tuple[str, ...] = ()


def _cost(kind: str, name: str, device: str, events: Sequence[oarlock.Event]) -> Cost:
    simulated = [event.simulated for event in events if event.simulated is not None]
    seconds, nbytes = sum(event.seconds for event in events), sum(event.nbytes for event in events)
    kernels = dict.fromkeys(f"{event.name} ({event.package})" for event in events if name and event.package)
    return Cost(kind, name, device, len(events), seconds, sum(simulated) if simulated else None, nbytes, (*kernels,))


@dataclass
class Profile:
    outputs: list[oarlock.Array]
    events: list[oarlock.Event]

    def totals(self) -> list[Cost]:
        """Return the cost of all kernels, of all transfers and of all building."""
        kinds = "kernel", "transfer", "build"
        return [_cost(kind, "", "", [event for event in self.events if event.kind == kind]) for kind in kinds]

    def costs(self, each_op: bool = False) -> list[Cost]:
        """Return the costs by op type, or by op, dearest first within each kind. A fused kernel is its first op's."""
        groups = defaultdict(list)
        for event in self.events:
            op = (event.op if each_op else event.op_type) if event.kind == "kernel" else ""
            groups[event.kind, op or event.name, event.device].append(event)
        order = {total.kind: index for index, total in enumerate(self.totals())}
        costs = [_cost(*key, events) for key, events in groups.items()]
        return sorted(costs, key=lambda cost: (order[cost.kind], -cost.seconds))

    def trace(self) -> dict[str, Any]:
        """Return the run in Chrome's trace format. Simulated time is a process of its own, with its own clock."""
        records: list[dict[str, Any]] = []
        tracks: dict[tuple[int, str], int] = {}
        clock = 0.0
        for event in sorted(self.events, key=lambda event: event.start):
            spans = [(1, event.start, event.seconds)]
            if event.simulated:
                spans.append((2, clock, event.simulated))
                clock += event.simulated
            for pid, start, seconds in spans:
                tid = tracks.setdefault((pid, f"{event.device} {event.kind}"), len(tracks) + 10)
                about = {"op": event.op, "step": event.name, "package": event.package, "bytes": event.nbytes}
                name = f"{event.op_type}: {event.name}" if event.op_type not in ("", event.name) else event.name
                # Whole nanoseconds, as Perfetto keeps them, or rounding could make neighbours overlap.
                begin, end = round(start * 1e9), round((start + seconds) * 1e9)
                times = {"ts": begin / 1e3, "dur": (end - begin) / 1e3}
                records.append(
                    {"ph": "X", "name": name, "cat": event.kind, "pid": pid, "tid": tid, "args": about} | times
                )
        for (pid, name), tid in tracks.items():
            records.append({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}})
        for pid in sorted({pid for pid, _ in tracks}):
            name = "measured time" if pid == 1 else "simulated time"
            records.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
        return {"traceEvents": records, "displayTimeUnit": "ms"}

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a file that Perfetto opens."""
        with oarlock.write_whole(path) as file:
            file.write(json.dumps(self.trace()).encode())


def profile(session: oarlock.Session, feed: Mapping[str, npt.ArrayLike] | None = None) -> Profile:
    """Run once, waiting for each kernel, on `feed` or on made-up inputs."""
    return Profile(*session.profile(make_up_inputs(session.inputs) if feed is None else feed))
