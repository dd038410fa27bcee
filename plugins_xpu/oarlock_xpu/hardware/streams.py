"""Streams and events. Work runs only when something waits for it.

Each stream, and the host, knows how far along every stream is sure to be (a vector clock). Work that touches the
memory of work which it does not know to be over is refused, so a missing wait is caught on every run, not by luck.
"""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from oarlock import Array, OarlockError, Tensor, blame
from oarlock_xpu.hardware.costs import Meter
from oarlock_xpu.hardware.faults import Faults

# Past this many queued tasks a stream gets on with the oldest, as hardware would have long ago.
_QUEUE_DEPTH = 4096


@dataclass(eq=False)
class _Ticket:
    """A task's place in its stream, and the simulated time at which it ended."""

    number: int
    end: int = 0


class Event(NamedTuple):
    """A point in a stream: the last task of each stream that is sure to be over by then."""

    clock: dict[Stream, _Ticket]


class _Task(NamedTuple):
    ticket: _Ticket
    label: str
    work: Callable[[], None]
    after: dict[Stream, _Ticket]
    submitted_at: int
    thread: threading.Thread


class _Access(NamedTuple):
    number: int
    label: str
    #: Weak, so that the record keeps no memory in use.
    memory: weakref.ref[object]
    start: int
    end: int
    writes: bool


def _merge(clock: dict[Stream, _Ticket], other: dict[Stream, _Ticket]) -> None:
    for stream, ticket in other.items():
        if stream not in clock or clock[stream].number < ticket.number:
            clock[stream] = ticket


class Stream:
    """A queue of tasks that run in order."""

    def __init__(self, name: str, scheduler: Scheduler) -> None:
        self.name, self._scheduler = name, scheduler
        self._clock = {self: _Ticket(0)}
        self._queue: deque[_Task] = deque()
        #: Those of the tasks that the host has not waited for.
        self._accesses: deque[_Access] = deque()

    @property
    def pending(self) -> int:
        """How many tasks have yet to run."""
        return len(self._queue)

    def record(self) -> Event:
        """Return the point after all that was submitted so far."""
        with self._scheduler.host():
            return Event(dict(self._clock))

    def wait_for(self, event: Event) -> None:
        """Hold later tasks of this stream back until the event. The host does not wait."""
        with self._scheduler.host():
            if any(stream._scheduler is not self._scheduler for stream in event.clock):
                raise OarlockError(f"the {self.name} stream cannot wait for an event of another card")
            _merge(self._clock, event.clock)

    def synchronize(self) -> None:
        """Make the host wait for this stream. Raises the first failure of the calling thread's tasks."""
        self._scheduler.wait(self.record())

    def submit(
        self, label: str, work: Callable[[], None], reads: Sequence[Tensor] = (), writes: Sequence[Tensor] = ()
    ) -> Event:
        scheduler = self._scheduler
        with scheduler.host():
            scheduler.require_card()
            _merge(self._clock, scheduler.host_clock)
            ticket = _Ticket(self._clock[self].number + 1)
            accesses = [
                _Access(ticket.number, label, weakref.ref(x.memory), x.offset, x.offset + x.nbytes, is_write)
                for tensors, is_write in ((reads, False), (writes, True))
                for x in tensors
            ]
            for other in scheduler.streams:
                self._require_order(accesses, other)
            after, thread = dict(self._clock), threading.current_thread()
            self._queue.append(_Task(ticket, label, work, after, scheduler.host_time, thread))
            self._accesses += accesses
            self._clock[self] = ticket
            self._run_until(ticket.number - _QUEUE_DEPTH)
            return Event(dict(self._clock))

    def _require_order(self, accesses: Sequence[_Access], other: Stream) -> None:
        known = self._clock[other].number if other in self._clock else 0
        for earlier in reversed(other._accesses):
            if earlier.number <= known:
                return
            for later in accesses:
                overlap = max(later.start, earlier.start) < min(later.end, earlier.end)
                if overlap and later.memory() is earlier.memory() and (later.writes or earlier.writes):
                    does, did = ("writes" if access.writes else "reads" for access in (later, earlier))
                    raise OarlockError(
                        f"{later.label}: missing wait: the {self.name} stream {does} memory that the {other.name} "
                        f"stream still {did}, in {earlier.label}"
                    )

    def _run_until(self, number: int) -> None:
        while self._queue and self._queue[0].ticket.number <= number:
            for stream, ticket in self._queue[0].after.items():
                stream._run_until(ticket.number)
            self._scheduler.execute(self._queue.popleft())


class Scheduler:
    """One card's streams, and the host's view of them."""

    def __init__(self, meter: Meter, faults: Faults) -> None:
        self._meter, self._faults = meter, faults
        self.streams: list[Stream] = []
        self.host_clock: dict[Stream, _Ticket] = {}
        self.host_time = 0
        self._lock = threading.RLock()
        self._is_executing = False
        # Threads share the streams, but each is told only of its own failures.
        self._failures: dict[threading.Thread, OarlockError] = {}

    def stream(self, name: str) -> Stream:
        self.streams.append(Stream(name, self))
        return self.streams[-1]

    @contextmanager
    def host(self) -> Iterator[None]:
        """Act as the host, which one thread at a time may do, and no kernel."""
        with self._lock:
            if self._is_executing:
                raise OarlockError("host access: a kernel cannot call the driver, only issue instructions")
            yield

    def require_card(self) -> None:
        """Raise this thread's first failure if the card is lost, so that it is not left over for after a reset."""
        try:
            self._faults.require_card()
        except OarlockError as lost:
            raise self._failures.pop(threading.current_thread(), lost) from None

    def execute(self, task: _Task) -> None:
        """Run a task. If it fails its outputs count as unwritten, so whatever depends on them fails too."""
        start, ticks = max(task.submitted_at, *(ticket.end for ticket in task.after.values())), self._meter.ticks
        self._is_executing = True
        try:
            with blame(task.label):
                self._faults.require_card()
                task.work()
        except OarlockError as error:
            self._failures.setdefault(task.thread, error)
        finally:
            self._is_executing = False
            task.ticket.end = start + self._meter.ticks - ticks

    def wait(self, event: Event) -> None:
        with self.host():
            for stream, ticket in event.clock.items():
                stream._run_until(ticket.number)
                while stream._accesses and stream._accesses[0].number <= ticket.number:
                    stream._accesses.popleft()
                self.host_time = max(self.host_time, ticket.end)
            _merge(self.host_clock, event.clock)
            if threading.current_thread() in self._failures:
                raise self._failures.pop(threading.current_thread())
            self._faults.require_card()

    def drain(self) -> None:
        """Run all that is queued. This is no wait: the host learns nothing."""
        for stream in self.streams:
            stream._run_until(stream._clock[stream].number)

    def discard(self) -> None:
        for stream in self.streams:
            stream._queue.clear()
            stream._accesses.clear()
        self._failures.clear()


class Download:
    """An array on its way to the host."""

    def __init__(self, label: str, stream: Stream, event: Event, arrived: list[Array]) -> None:
        self._label, self._stream, self._number, self._arrived = label, stream, event.clock[stream].number, arrived

    def result(self) -> Array:
        """Return the array. The host must have waited for it."""
        known = self._stream._scheduler.host_clock.get(self._stream)
        if known is None or known.number < self._number:
            unawaited = f"the host reads its result, but has not waited for the {self._stream.name} stream"
            raise OarlockError(f"{self._label}: missing wait: {unawaited}")
        if not self._arrived:
            raise OarlockError(f"{self._label} failed, so it has no result")
        return self._arrived[0]
