"""Locks that a fork does not leave held for ever."""

from __future__ import annotations

# Hooks run before a fork in the reverse of their registration. That of `logging` takes a lock which a plugin may need
# while it holds `LOADING` or a `fork_lock`, so it must be registered first.
import logging  # noqa: F401
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

#: Held wherever a plugin may import something. A fork waits for it, since a child cannot finish an import.
LOADING = threading.RLock()
_awaited: list[threading.Lock] = []
_held_for_fork: list[threading.Lock] = []


def fork_lock() -> threading.Lock:
    """Return a new lock that every fork waits for, to guard work that a child could not finish, such as compiling.

    It lasts as long as the process. Whoever holds it must not fork, open a session or ask about plugins. A plugin
    cannot use `os.register_at_fork` for this: a fork that is waiting for its import would skip only the `before` hook.
    """
    _awaited.append(lock := threading.Lock())
    return lock


class loaded_once(Generic[T]):
    """`functools.cached_property`, under `LOADING`. Before Python 3.12 that has a lock which a fork ignores."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self._function = function

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return cast(T, self)
        known: dict[str, T] = vars(instance)
        with LOADING:
            if (name := self._function.__name__) not in known:
                known[name] = self._function(instance)
        return known[name]


class Locked:
    """Owns a lock. The thread that held it at a fork is gone in the child, which therefore gets a new one.

    So what the lock guards must be sound at every point, not only when the lock is free.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _owners.add(self)


_owners: weakref.WeakSet[Locked] = weakref.WeakSet()


def _hold() -> None:
    LOADING.acquire()
    for lock in _awaited:
        lock.acquire()
        _held_for_fork.append(lock)


def _let_go() -> None:
    while _held_for_fork:
        _held_for_fork.pop().release()
    LOADING.release()


def _renew() -> None:
    for owner in _owners:
        owner._lock = threading.RLock()
    _let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_let_go, after_in_child=_renew)
