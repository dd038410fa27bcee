"""Lets a device ask whether the run that it serves is to end."""

from collections.abc import Callable
from contextvars import ContextVar

#: Raises if it is.
STOP_CHECK: ContextVar[Callable[[], None]] = ContextVar("oarlock_stop_check", default=lambda: None)


def check_stop() -> None:
    """Raise `OarlockError` if this thread's run is past its timeout, or its session has been closed.

    The runtime asks between launches. A device that links many into one calls this now and then.
    """
    STOP_CHECK.get()()
