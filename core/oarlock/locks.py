"""Locks that a forked child can still take."""

from __future__ import annotations

import os
import threading
import weakref

_owners: weakref.WeakSet[Locked] = weakref.WeakSet()


class Locked:
    """Owns a lock. The thread that held it at a fork is gone in the child, which therefore gets a new one.

    So what the lock guards must be sound at every point, not only when the lock is free.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _owners.add(self)


def _renew() -> None:
    for owner in _owners:
        owner._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
