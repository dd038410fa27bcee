"""Modules whose names are imported when they are first used."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from oarlock_core.locks import LOADING
from oarlock_core.names import entry_points, lent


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
