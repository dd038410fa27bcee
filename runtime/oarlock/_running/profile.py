"""What a profiled run spent its time on."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from oarlock_core.device import Device

T = TypeVar("T")


class Event(NamedTuple):
    #: "build", "kernel" or "transfer".
    kind: str
    name: str
    #: The label of the op that it was for, or "".
    op: str
    device: str
    #: Measured seconds: since the run began, and taken.
    start: float
    seconds: float
    #: What a simulated device's own clock says that it took. It has no bearing on `seconds`.
    simulated: float | None = None
    nbytes: int = 0
    op_type: str = ""
    #: The one that a kernel comes from.
    package: str = ""


class Profiler:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self._began = time.perf_counter()

    def restart(self) -> None:
        self.events, self._began = [], time.perf_counter()

    @contextmanager
    def span(self, kind: str, name: str, *devices: Device, op: str = "", **about: Any) -> Iterator[None]:
        """Record the body, with the work that it leaves queued on some devices. The first names the event's."""
        clocks = {device: now for device in devices if (now := device.simulated_seconds()) is not None}
        start = time.perf_counter()
        yield
        for device in devices:
            device.synchronize()
        seconds, place = time.perf_counter() - start, str(devices[0].place) if devices else "host"
        simulated = sum((device.simulated_seconds() or 0) - then for device, then in clocks.items()) if clocks else None
        self.events.append(Event(kind, name, op, place, start - self._began, seconds, simulated, **about))

    def timed(self, function: Callable[..., T], *about: Any, **more: Any) -> Callable[..., T]:
        """Return a function that records each of its calls as `span` does."""

        def run(*args: Any) -> T:
            with self.span(*about, **more):
                return function(*args)

        return run
