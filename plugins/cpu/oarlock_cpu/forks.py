"""Locks that a fork waits for, so that a child never inherits another thread's work half done."""

from __future__ import annotations

# Hooks run before a fork in the reverse of their registration. That of `logging` takes a lock which Numba needs, so it
# must be registered first, or the fork and a compilation would wait for each other.
import logging  # noqa: F401
import os
import threading

#: Held while this package's heavy modules are imported, and while machine code is compiled or loaded.
IMPORTING, BUILDING = threading.Lock(), threading.Lock()

if hasattr(os, "register_at_fork"):
    for _lock in IMPORTING, BUILDING:
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
