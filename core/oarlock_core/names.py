"""Names that packages lend to a module or class that does not define them, such as `oarlock.append_backward`.

Each is an entry point in the group `oarlock.names`, called "SCOPE.NAME". Its module is imported when it is first used.
"""

from __future__ import annotations

from functools import cache
from importlib import metadata
from typing import Any

from oarlock_core.errors import OarlockError
from oarlock_core.locks import LOADING


class NotLent(OarlockError, AttributeError):
    """No installed package gives a name."""


@cache
def entry_points() -> Any:
    """Return those of every installed package. Finding them takes a while, so the registry shares the answer."""
    return metadata.entry_points()


@cache
def lent(scope: str, name: str) -> Any:
    """Return what is installed as `scope.name`."""
    found = {entry.value: entry for entry in entry_points().select(group="oarlock.names", name=f"{scope}.{name}")}
    if not found:
        raise NotLent(f"{scope!r} has no attribute {name!r}")
    if len(found) > 1:
        raise OarlockError(f"the name {scope}.{name} is claimed by {' and '.join(sorted(found))}; remove one")
    with LOADING:
        return found.popitem()[1].load()
