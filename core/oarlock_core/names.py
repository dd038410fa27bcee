"""Names that packages lend to a module or class that does not define them, such as `oarlock.append_backward`.

Each is an entry point in the group `oarlock.names`, called "SCOPE.NAME". Its module is imported when it is first used.
"""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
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


def lend_to(module: dict[str, Any]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for the module with these globals. They also give it `__all__`."""
    scope = module["__name__"]

    def names() -> list[str]:
        found = (entry.name.rpartition(".") for entry in entry_points().select(group="oarlock.names"))
        own = (name for name, item in module.items() if not name.startswith("_") and not inspect.ismodule(item))
        return sorted({*own, *(name for owner, _, name in found if owner == scope)})

    def get(name: str) -> Any:
        return names() if name == "__all__" else module.setdefault(name, lent(scope, name))

    return get, names


def on_first_use(package: str, **modules: str) -> Callable[[str], Any]:
    """Return a package's `__getattr__`, given the names of each of its modules, with "__" for a dot.

    Every process imports each plugin's package, so what only its users need should wait for them.
    """
    homes = {name: module.replace("__", ".") for module, names in modules.items() for name in names.split()}

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with LOADING:
            module = importlib.import_module(f"{package}.{homes[name]}")
        return module if name == homes[name] else getattr(module, name)

    return get
