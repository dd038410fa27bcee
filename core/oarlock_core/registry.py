"""Finds plugins, and keeps what they contribute. A plugin's failure is recorded against it and stops nothing else."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import pluggy

from oarlock_core import hooks
from oarlock_core.catalog import DISABLE, Catalog, Plugin
from oarlock_core.device import DeviceInfo, DeviceType, Place
from oarlock_core.errors import OarlockError, OarlockWarning, explain, suggest
from oarlock_core.factory import Kernel, KernelFactory
from oarlock_core.hooks import API_VERSION, EngineType, ModelReader, ModelWriter, OperatorFamily, Pass, hookimpl
from oarlock_core.locks import LOADING, loaded_once
from oarlock_core.names import entry_points
from oarlock_core.operator import Operator
from oarlock_core.operator_catalog import Declared, OperatorCatalog
from oarlock_core.spec import KernelSpec

T = TypeVar("T")


def canonical(name: str) -> str:
    """Return a package's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def _expect(item: Any, kind: type[T]) -> T:
    if not isinstance(item, kind):
        raise OarlockError(f"expected {kind.__name__} objects, found a {type(item).__name__}")
    return item


def _table_of(kind: type[T]) -> Callable[[Any], dict[str, T]]:
    return lambda answer: {_expect(name, str): _expect(item, kind) for name, item in dict(answer).items()}


def _guarded(kind: DeviceType) -> DeviceType:
    """Every listing of devices calls `discover`, so make its faults errors that concern this type alone."""

    def discover() -> list[DeviceInfo]:
        try:
            with LOADING:
                return [_expect(info, DeviceInfo) for info in kind.discover()]
        except SystemExit as error:
            raise OarlockError(explain(error)) from error

    return replace(kind, discover=discover)


class Registry:
    """What the `installed` plugins, and any `extra` ones, contribute. Each hook is called on first need."""

    def __init__(self, extra: Iterable[tuple[str, object]] = (), installed: bool = True) -> None:
        self.extra = list(extra)
        self.plugins: list[Plugin] = []
        self._manager = pluggy.PluginManager("oarlock")
        self._manager.add_hookspecs(hooks)
        self._factories: dict[str, KernelFactory] = {}
        self._indivisible: set[Plugin] = set()
        off = set(filter(None, map(canonical, os.environ.get(DISABLE, "").split(",")))) if installed else set()
        entry_points.cache_clear()  # a package may have been installed since
        # pluggy's own loader raises on a broken plugin, and skips a repeated name without a word.
        for entry in sorted(entry_points().select(group="oarlock") if installed else (), key=lambda entry: entry.name):
            about = entry.dist.metadata if entry.dist else {"Name": entry.name, "Version": ""}
            plugin = Plugin(entry.name, about["Name"], about["Version"])
            plugin.disabled = not off.isdisjoint(map(canonical, (plugin.name, plugin.package)))
            self._add(plugin, entry.load)
        known = [canonical(name) for plugin in self.plugins for name in (plugin.name, plugin.package)]
        for name in sorted(off.difference(known)):
            warnings.warn(
                f"{DISABLE}: no plugin is called {name!r}{suggest(name, known)}", OarlockWarning, stacklevel=2
            )
        self._installed = set(self.plugins)
        for name, module in self.extra:
            self._add(Plugin(name, name), lambda module=module: module)  # type: ignore[misc]

    def _add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        key = str(len(self.plugins))
        self.plugins.append(plugin)
        if plugin.disabled:
            return
        try:
            module = load()
            wanted = getattr(module, "OARLOCK_API", None)
            if wanted != API_VERSION:
                raise OarlockError(f"its OARLOCK_API is {wanted!r}, and this Oarlock offers {API_VERSION}")
            self._manager.register(module, key)
            for caller in self._manager.get_hookcallers(module) or ():
                own = [each for each in caller.get_hookimpls() if each.plugin is module]
                if not caller.has_spec() and not all(each.optionalhook for each in own):
                    plugin.report(f"unknown hook {caller.name!r}{suggest(caller.name, vars(hooks))}")
                if any(each.wrapper or each.hookwrapper for each in own):
                    raise OarlockError(f"its {caller.name} is a wrapper, but each plugin's hooks are called apart")
            if getattr(module, "OARLOCK_ALL_OR_NOTHING", False):
                self._indivisible.add(plugin)
            plugin.loaded = True
        except (Exception, SystemExit) as error:
            plugin.report(f"not loaded: {explain(error)}")

    def answers(self, hook: str, check: Callable[[Any], T], **arguments: object) -> list[tuple[T, Plugin]]:
        """Call a hook on each plugin apart, and return the answers that pass `check`.

        A plugin's failure to answer about a device of its own is an error, since the device would not be as it meant.
        """
        about = arguments.get("backend") or getattr(arguments.get("place"), "type", None)
        essential = self.device_types.owner(about) if isinstance(about, str) and about in self.device_types else None
        found = []
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            plugin = self.plugins[int(implementation.plugin_name)]
            if not plugin.loaded:
                continue
            try:
                with LOADING:
                    answer = implementation.function(*(arguments[name] for name in implementation.argnames))
                    if answer is not None:
                        found.append((check(answer), plugin))
            except (Exception, SystemExit) as error:
                plugin.report(f"{hook} failed: {explain(error)}")
                if plugin is essential:
                    raise OarlockError(f"{hook} of {plugin} failed: {explain(error)}") from error
        return found

    def contributions(self, hook: str, kind: type[T], **arguments: object) -> list[tuple[T, Plugin]]:
        def check(answer: Iterable[Any]) -> list[T]:
            items = [_expect(item, kind) for item in answer]
            for item in items:
                if not isinstance(name := getattr(item, "name", ""), str):
                    raise OarlockError(f"the name of a {kind.__name__} must be a string, found {name!r}")
                if isinstance(item, Kernel) and not isinstance(item.dtypes, Collection):
                    raise OarlockError(f"the dtypes of the kernel {name!r} must be a collection, found {item.dtypes!r}")
                if isinstance(item, Kernel) and type(item.priority) is not int:
                    raise OarlockError(f"the priority of the kernel {name!r} must be an int, found {item.priority!r}")
            return items

        return [(item, plugin) for items, plugin in self.answers(hook, check, **arguments) for item in items]

    def _catalog(self, kind: str, found: Iterable[tuple[Any, Plugin]], key: str = "name") -> Catalog[Any]:
        return Catalog(kind, ((getattr(item, key), item, plugin) for item, plugin in found), self.plugins)

    def _with_derived(self, found: Declared) -> Declared:
        owners = dict(found)
        derived = self.contributions("oarlock_derived_operators", Operator, operators=list(owners))
        return found + [(op, owners.get(op.forward or op, plugin)) for op, plugin in derived]

    def _declare(self, family: OperatorFamily, owner: Plugin, needed: str | None = None) -> Declared | None:
        """Return a family's ops, or None if it does not cover the one that is needed. A faulty one has none."""
        try:
            if needed is not None and not family.covers(needed):
                return None
            found = [(_expect(op, Operator), owner) for op in family.declare()]
            for op, _ in found:
                if op.spec or not family.covers(op.type):
                    raise OarlockError(f"{op.type!r} {'has a kernel spec of its own' if op.spec else 'is not covered'}")
        except (Exception, SystemExit) as error:
            owner.report(f"a family of operators failed: {explain(error)}")
            return []
        return self._with_derived(found)

    @loaded_once
    def operators(self) -> OperatorCatalog:
        found = self._with_derived(self.contributions("oarlock_operators", Operator))
        families = self.contributions("oarlock_operator_families", OperatorFamily)
        if self._indivisible & self._installed:  # every name must be known to tell whether one gives way
            found, families = found + [pair for family in families for pair in self._declare(*family) or ()], []
            specs = self.contributions("oarlock_kernel_specs", KernelSpec)
            self._unload_rivals("op", [(f"{op.type}@{op.since}" if op.since else op.type, by) for op, by in found])
            self._unload_rivals("kernel spec", [(spec.name, owner) for spec, owner in specs])
        return OperatorCatalog([(op, by) for op, by in found if by.loaded], families, self._declare, self.plugins)

    def operator(self, op_type: str, attrs: Mapping[str, Any]) -> Operator:
        """Return the declaration that an op with these attributes has."""
        return self.operators.select(op_type, attrs)

    def declarations(self) -> Declared:
        """Return every version of every op that is not disputed."""
        return [pair for op_type in self.operators for pair in self.operators.versions[op_type]]

    def _unload_rivals(self, kind: str, claims: list[tuple[str, Plugin]]) -> None:
        """An installed all-or-nothing plugin gives way as a whole. `register` refuses its own clashes."""
        owners: dict[str, list[Plugin]] = {}
        for name, plugin in claims:
            if plugin.loaded and plugin in self._installed:
                owners.setdefault(name, []).append(plugin)
        for name, rivals in owners.items():
            for plugin in self._indivisible.intersection(rivals) if len(rivals) > 1 else ():
                plugin.loaded = False
                plugin.report(f"not loaded: the {kind} {name!r} is claimed by {' and '.join(map(str, rivals))}")

    @loaded_once
    def specs(self) -> Catalog[KernelSpec[Any]]:
        derived = [(op.spec, owner) for op, owner in self.operators.with_specs]
        return self._catalog("kernel spec", [*self.contributions("oarlock_kernel_specs", KernelSpec), *derived])

    @loaded_once
    def device_types(self) -> Catalog[DeviceType]:
        found = self.contributions("oarlock_device_types", DeviceType)
        return self._catalog("device", [(_guarded(kind), plugin) for kind, plugin in found])

    @loaded_once
    def engines(self) -> Catalog[EngineType]:
        return self._catalog("engine", self.contributions("oarlock_engines", EngineType))

    @loaded_once
    def readers(self) -> Catalog[ModelReader]:
        return self._catalog("model format", self.contributions("oarlock_model_readers", ModelReader))

    @loaded_once
    def writers(self) -> Catalog[ModelWriter]:
        return self._catalog("model format", self.contributions("oarlock_model_writers", ModelWriter))

    @loaded_once
    def passes(self) -> list[Pass]:
        found = self._catalog("pass", self.contributions("oarlock_passes", Pass))
        return sorted(found.values(), key=lambda item: item.order)

    @loaded_once
    def op_aliases(self) -> dict[str, str]:
        return {
            name: op for table, _ in self.answers("oarlock_op_aliases", _table_of(str)) for name, op in table.items()
        }

    def kernels(self, backend: str) -> KernelFactory:
        if backend not in self._factories:
            factory = KernelFactory(backend)
            parent = self.device_types[backend].inherits if backend in self.device_types else ""
            for name in filter(None, (backend, parent)):
                declared = [(x, owner) for op, owner in self.operators.with_specs for to, x in op.kernels if to == name]
                for kernel, owner in [*self.contributions("oarlock_kernels", Kernel, backend=name), *declared]:
                    factory.add(kernel, owner, inherited=name != backend)
            self._factories[backend] = factory
        return self._factories[backend]

    def commands(self, kind: type[T]) -> Catalog[T]:
        return self._catalog("command", self.contributions("oarlock_commands", kind))

    def op_lists(self, place: Place) -> list[Mapping[str, Collection[str]]]:
        check = _table_of(Collection)  # type: ignore[type-abstract]
        return [op_list for op_list, _ in self.answers("oarlock_op_list", check, place=place)]


_registry: Registry | None = None


def registry() -> Registry:
    """Return the process's registry, finding the plugins on the first call."""
    global _registry
    if _registry is None:
        with LOADING:
            _registry = _registry or Registry()
    return _registry


class _OneOperator:
    OARLOCK_API = API_VERSION

    def __init__(self, op: Operator) -> None:
        self._op = op

    @hookimpl
    def oarlock_operators(self) -> list[Operator]:
        return [self._op]


def register(item: object, name: str | None = None) -> None:
    """Add an operator or a plugin that is not installed as a package, for sessions created from now on.

    Registering under the same name again replaces it, as when a notebook's cell is rerun; but a device that is
    already open stays as it is.
    """
    global _registry
    if isinstance(item, Operator):
        name, item = name or (f"{item.type}@{item.since}" if item.since else item.type), _OneOperator(item)
    name = name or str(getattr(item, "__name__", type(item).__name__))
    with LOADING:
        updated = Registry([*(pair for pair in registry().extra if pair[0] != name), (name, item)])
        # A clash of names shows once they are asked for.
        _ = updated.declarations(), updated.specs, updated.device_types
        if updated.plugins[-1].problems:
            raise OarlockError(f"plugin {name!r}: {'; '.join(updated.plugins[-1].problems)}")
        _registry = updated


@contextmanager
def registered(op: Operator) -> Iterator[None]:
    """Have an operator registered for a while, unless it is already."""
    global _registry
    before = registry()
    if op in dict(before.declarations()):
        yield
        return
    register(op)
    try:
        yield
    finally:
        _registry = before
