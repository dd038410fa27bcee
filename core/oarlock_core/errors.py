"""What Oarlock raises and warns with, and helpers that make a message name its cause."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class OarlockError(Exception):
    """Base of every error that bad input can cause."""


class FallbackError(OarlockError):
    """An op cannot run on the chosen device, and fallback is forbidden."""


class RunStopped(OarlockError):
    """A run was ended from outside."""


class RunTimeout(RunStopped, TimeoutError):
    """A run took longer than its `timeout`."""


class OarlockWarning(UserWarning):
    """Base of Oarlock's warnings."""


class FallbackWarning(OarlockWarning):
    """Some ops run on another device than the chosen one."""


def explain(error: BaseException) -> str:
    """Return the message of one of our errors, or the type and message of any other."""
    return str(error) if isinstance(error, OarlockError) else f"{type(error).__name__}: {error}"


def located(error: Exception, where: str) -> OarlockError:
    """Return `error` as an `OarlockError` whose message starts with `where`."""
    kind = type(error) if isinstance(error, FallbackError | RunStopped) else OarlockError
    return kind(f"{where}: {explain(error)}")


@contextmanager
def blame(where: str) -> Iterator[None]:
    """Turn whatever the body raises into an `OarlockError` that says where it happened."""
    try:
        yield
    except Exception as error:
        raise located(error, where) from error


def suggest(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" if one of the known names is close, else nothing."""
    matches = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {matches[0]!r}?" if matches else ""


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote some names for a message, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + rest
