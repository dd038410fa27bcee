"""Holds back Python's garbage collector, which would scan a growing graph again and again and find nothing."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_is_paused = False


def _resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Of pauses that overlap, the first to end ends them all, so that threads cannot keep the collector off."""
    global _is_paused
    was_on = gc.isenabled()
    try:
        if was_on:
            _is_paused = True
            gc.disable()
        yield
    finally:
        _is_paused |= was_on  # another thread may have ended the pause just before it began
        _resume()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume)
