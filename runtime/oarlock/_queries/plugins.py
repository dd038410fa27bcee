"""What each plugin contributes, and what is wrong with it."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from oarlock_core.catalog import Plugin
from oarlock_core.device import Place
from oarlock_core.errors import OarlockError, suggest
from oarlock_core.registry import Registry, registry


def plugin_reports(reserved: Collection[str] = ()) -> list[dict[str, Any]]:
    """Return each plugin's name, package, version, state, problems and contributions, as plain data.

    A hook's fault shows only once it has been called, so this calls them all. `reserved` are the commands that no
    plugin may replace.
    """
    found = registry()
    catalogs: dict[str, Any] = {
        "devices": found.device_types,
        "ops": found.operators,
        "kernel specs": found.specs,
        "engines": found.engines,
        "formats": found.readers,
        "commands": found.commands(object),
    }
    _ = found.passes, found.writers, found.op_aliases
    kernels: dict[Plugin, set[str]] = {}
    for backend in found.device_types:
        with suppress(OarlockError):  # it is among the plugin's problems
            for kernel, plugin in found.kernels(backend).owners.items():
                kernels.setdefault(plugin, set()).add(f"{backend}:{kernel.name}")
                if kernel.name not in found.specs:
                    plugin.report(f"the {backend} kernel {kernel.name!r} is never used: {_no_spec(found, kernel.name)}")
            found.op_lists(Place(backend))
    for op, owner in found.declarations():
        for backend in (backend for backend, _ in op.kernels if backend not in {*found.device_types, "portable"}):
            problem = f"the {backend} kernel {op.type!r} is never used: no such device is installed"
            owner.report(problem + suggest(backend, found.device_types))
    for name in {*catalogs["commands"]}.intersection(reserved):
        catalogs["commands"].owner(name).report(f"the command {name!r} is Oarlock's own; rename this one")

    def contributions(plugin: Plugin) -> dict[str, list[str]]:
        owned = {kind: [name for name in names if names.owner(name) is plugin] for kind, names in catalogs.items()}
        return {kind: names for kind, names in {**owned, "kernels": sorted(kernels.get(plugin, ()))}.items() if names}

    return [{**vars(plugin), "contributes": contributions(plugin)} for plugin in found.plugins]


def _no_spec(found: Registry, name: str) -> str:
    if name not in found.operators:
        return f"no kernel spec has that name{suggest(name, found.specs)}"
    advice = "call `derive_spec()` on it, or write the kernels that `oarlock describe` lists for it"
    return f"that op has no kernel spec of its own, so {advice}{suggest(name, found.specs)}"
