"""Ends a run from outside: at its deadline, or when its session is closed."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

from oarlock_core.errors import OarlockError, RunStopped, RunTimeout


class Watch:
    """What may end one run."""

    __slots__ = ("_closed", "_deadline", "_timeout")

    def __init__(self, closed: threading.Event, timeout: float | None = None) -> None:
        if timeout is not None and (not isinstance(timeout, Real) or isinstance(timeout, bool) or not timeout > 0):
            raise OarlockError(f"timeout must be a positive number of seconds, found {timeout!r}")
        self._closed, self._timeout = closed, timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout

    def check(self) -> None:
        if self._closed.is_set():
            raise RunStopped("the session is closed")
        if self._timeout and time.monotonic() > self._deadline:
            raise RunTimeout(f"the run was stopped at its timeout of {self._timeout:g} s")

    @contextmanager
    def holding(self, lock: threading.RLock) -> Iterator[None]:
        """Hold a lock that another run, which may never end, can have."""
        while not lock.acquire(timeout=0.02):
            self.check()
        try:
            yield
        finally:
            lock.release()
