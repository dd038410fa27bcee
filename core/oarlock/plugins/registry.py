"""Finds plugins, and keeps what they contribute. A plugin's failure is recorded against it and stops nothing else."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from typing import Any, TypeVar

import pluggy

from oarlock.devices.device import DeviceInfo, DeviceType, Place
from oarlock.errors import OarlockError, explain, suggest
from oarlock.kernels.engine import EngineType
from oarlock.kernels.factory import Kernel, KernelFactory
from oarlock.kernels.operator import Operator
from oarlock.kernels.rewriting import Pass
from oarlock.kernels.spec import KernelSpec, Transforms
from oarlock.locks import LOADING, loaded_once
from oarlock.plugins import hooks
from oarlock.plugins.catalog import Catalog, Plugin

T = TypeVar("T")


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
    """What the installed plugins, and any `extra` ones, contribute. Each hook is called on first need."""

    def __init__(self, extra: Iterable[tuple[str, object]] = ()) -> None:
        self.extra = list(extra)
        self.plugins: list[Plugin] = []
        self._manager = pluggy.PluginManager("oarlock")
        self._manager.add_hookspecs(hooks)
        self._factories: dict[str, KernelFactory] = {}
        self._indivisible: set[Plugin] = set()
        # pluggy's own loader raises on a broken plugin, and skips a repeated name without a word.
        for entry in sorted(metadata.entry_points(group="oarlock"), key=lambda entry: entry.name):
            about = entry.dist.metadata if entry.dist else {"Name": entry.name, "Version": ""}
            self._add(Plugin(entry.name, about["Name"], about["Version"]), entry.load)
        self._installed = set(self.plugins)
        for name, module in self.extra:
            self._add(Plugin(name, name), lambda module=module: module)  # type: ignore[misc]

    def _add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        key = str(len(self.plugins))
        self.plugins.append(plugin)
        try:
            module = load()
            wanted = getattr(module, "OARLOCK_API", None)
            if wanted != hooks.API_VERSION:
                raise OarlockError(f"its OARLOCK_API is {wanted!r}, and this Oarlock offers {hooks.API_VERSION}")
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
            return items

        return [(item, plugin) for items, plugin in self.answers(hook, check, **arguments) for item in items]

    def _catalog(self, kind: str, found: Iterable[tuple[Any, Plugin]], key: str = "name") -> Catalog[Any]:
        return Catalog(kind, ((getattr(item, key), item, plugin) for item, plugin in found), self.plugins)

    @loaded_once
    def operators(self) -> Catalog[Operator]:
        found = self.contributions("oarlock_operators", Operator)
        found += [(op.grad_op, owner) for op, owner in found if op.grad_op]
        if self._indivisible & self._installed:
            specs = self.contributions("oarlock_kernel_specs", KernelSpec)
            self._unload_rivals("op", [(op.type, owner) for op, owner in found])
            self._unload_rivals("kernel spec", [(spec.name, owner) for spec, owner in specs])
        return self._catalog("op", [(op, owner) for op, owner in found if owner.loaded], key="type")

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
        derived = [(op.spec, self.operators.owner(op.type)) for op in self.operators.values() if op.spec]
        return self._catalog("kernel spec", [*self.contributions("oarlock_kernel_specs", KernelSpec), *derived])

    @loaded_once
    def device_types(self) -> Catalog[DeviceType]:
        found = self.contributions("oarlock_device_types", DeviceType)
        return self._catalog("device", [(_guarded(kind), plugin) for kind, plugin in found])

    @loaded_once
    def engines(self) -> Catalog[EngineType]:
        return self._catalog("engine", self.contributions("oarlock_engines", EngineType))

    @loaded_once
    def readers(self) -> Catalog[hooks.ModelReader]:
        return self._catalog("model format", self.contributions("oarlock_model_readers", hooks.ModelReader))

    @loaded_once
    def writers(self) -> Catalog[hooks.ModelWriter]:
        return self._catalog("model format", self.contributions("oarlock_model_writers", hooks.ModelWriter))

    @loaded_once
    def passes(self) -> list[Pass]:
        found = self._catalog("pass", self.contributions("oarlock_passes", Pass))
        return sorted(found.values(), key=lambda item: item.order)

    @loaded_once
    def arithmetic(self) -> Catalog[str]:
        answers = self.answers("oarlock_arithmetic", _table_of(str))
        claims = ((name, op_type, plugin) for table, plugin in answers for name, op_type in table.items())
        return Catalog("arithmetic operator", claims, self.plugins)

    @loaded_once
    def op_aliases(self) -> dict[str, str]:
        return {
            name: op for table, _ in self.answers("oarlock_op_aliases", _table_of(str)) for name, op in table.items()
        }

    @loaded_once
    def transforms(self) -> Transforms:
        return self._only_answer("oarlock_transforms", Transforms)

    @loaded_once
    def gradient_ops(self) -> hooks.GradientOps:
        return self._only_answer("oarlock_gradient_ops", hooks.GradientOps)

    def _only_answer(self, hook: str, kind: type[T]) -> T:
        answers = self.answers(hook, lambda answer: _expect(answer, kind))
        return Catalog("hook", ((hook, *answer) for answer in answers), self.plugins)[hook]

    def kernels(self, backend: str) -> KernelFactory:
        if backend not in self._factories:
            factory = KernelFactory(backend)
            claims: dict[tuple[Any, ...], Plugin] = {}
            for kernel, plugin in self.contributions("oarlock_kernels", Kernel, backend=backend):
                factory.add(kernel, str(plugin))
                first = {claims.setdefault((kernel.name, kernel.layout, dtype), plugin) for dtype in kernel.dtypes}
                for rival in first - {plugin}:
                    clash = f"the {backend} kernel {kernel.name!r} is claimed by {rival} and {plugin}; remove one"
                    rival.report(clash)
                    plugin.report(clash)
            for op in self.operators.values():
                for kernel in (kernel for target, kernel in op.kernels if target == backend):
                    factory.add(kernel, str(self.operators.owner(op.type)))
            self._factories[backend] = factory
        return self._factories[backend]

    def report_unused_kernels(self) -> None:
        """Report kernels that nothing can call. Only on request: their spec's package may just not be installed."""
        for backend in self.device_types:
            with suppress(OarlockError):  # it is among the plugin's problems
                for kernel, plugin in self.contributions("oarlock_kernels", Kernel, backend=backend):
                    if kernel.name not in self.specs:
                        reason = self._no_spec(kernel.name)
                        plugin.report(f"the {backend} kernel {kernel.name!r} is never used: {reason}")
        for op in self.operators.values():
            for backend, _ in op.kernels:
                if backend not in self.device_types:
                    problem = f"the {backend} kernel {op.type!r} is never used: no such device is installed"
                    self.operators.owner(op.type).report(problem + suggest(backend, self.device_types))

    def _no_spec(self, name: str) -> str:
        if name not in self.operators:
            return f"no kernel spec has that name{suggest(name, self.specs)}"
        advice = "call `derive_spec()` on it, or write the kernels that `oarlock describe` lists for it"
        return f"that op has no kernel spec of its own, so {advice}{suggest(name, self.specs)}"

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
    OARLOCK_API = hooks.API_VERSION

    def __init__(self, op: Operator) -> None:
        self._op = op

    @hooks.hookimpl
    def oarlock_operators(self) -> list[Operator]:
        return [self._op]


def register(item: object, name: str | None = None) -> None:
    """Add an operator or a plugin that is not installed as a package, for sessions created from now on.

    Registering under the same name again replaces it, as when a notebook's cell is rerun; but a device that is
    already open stays as it is.
    """
    global _registry
    if isinstance(item, Operator):
        name, item = name or item.type, _OneOperator(item)
    name = name or str(getattr(item, "__name__", type(item).__name__))
    with LOADING:
        updated = Registry([*(pair for pair in registry().extra if pair[0] != name), (name, item)])
        _ = updated.specs, updated.device_types  # a clash of names shows once they are asked for
        if updated.plugins[-1].problems:
            raise OarlockError(f"plugin {name!r}: {'; '.join(updated.plugins[-1].problems)}")
        _registry = updated


@contextmanager
def registered(op: Operator) -> Iterator[None]:
    """Have an operator registered for a while, unless it is already."""
    global _registry
    before = registry()
    if op in before.operators.values():
        yield
        return
    register(op)
    try:
        yield
    finally:
        _registry = before
