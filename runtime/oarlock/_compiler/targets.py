"""Devices as placement sees them, without opening them."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from oarlock._compiler.engines import EngineUse
from oarlock_core.device import DeviceType, Place
from oarlock_core.errors import OarlockError, OarlockWarning, blame, listing, suggest
from oarlock_core.factory import Kernel, KernelFactory, Refusal
from oarlock_core.locks import loaded_once
from oarlock_core.registry import Registry
from oarlock_core.spec import Call


class Target:
    """One device, with its kernels and op lists. Raises `OarlockError` if there is no such device."""

    def __init__(self, registry: Registry, place: Place) -> None:
        self.registry, self.place = registry, place
        types = registry.device_types
        if place.type not in types:
            raise OarlockError(
                f"unknown device {place.type!r}; the installed ones are {listing(types)}{types.caveat()}"
            )
        self.type = types[place.type]
        with blame(f"device {str(place)!r} is not available"):
            found = self.type.discover()
            if place.id >= len(found):
                raise OarlockError(f"there are {len(found)} of that type, numbered from 0")
        self.info = found[place.id]
        self._op_lists = registry.op_lists(place)
        self._denied: set[str] = set()
        #: What takes subgraphs before the device gets the rest.
        self.engine: EngineUse | None = None
        self.precision = "float32"

    @classmethod
    def named(
        cls,
        registry: Registry,
        name: str | Place | None,
        deny: Collection[str] = (),
        engine: str | None = None,
        environment: Mapping[str, str] = os.environ,
        **options: Any,
    ) -> Target:
        """Return what `find` does, under `deny` and the environment's deny lists, and with an engine."""
        target = cls.find(registry, name)
        target._deny("deny", [deny] if isinstance(deny, str) else deny or ())
        for variable in filter(None, ("OARLOCK_DENY", target.type.deny_variable)):
            target._deny(variable, [environment.get(variable, "")])
        target.engine = None if engine is None else EngineUse(registry, engine, **options)
        return target

    def fingerprint(self) -> str:
        lists = [sorted((op, sorted(dtypes)) for op, dtypes in each.items()) for each in self._op_lists]
        return repr((self.place, self.info.description, sorted(self.info.dtypes), lists, sorted(self._denied)))

    def denies(self, name: str | None) -> bool:
        return name in self._denied

    def _deny(self, source: str, entries: Collection[str]) -> None:
        registry = self.registry
        for name in filter(None, (name.strip() for entry in entries for name in str(entry).split(","))):
            known = registry.operators, registry.specs, registry.op_aliases
            if not any(name in names for names in known):
                hint = suggest(name.lower(), sorted(itertools.chain(*known)))
                warnings.warn(f"{source}: no op or kernel is called {name!r}{hint}", OarlockWarning, stacklevel=4)
            self._denied |= {name, registry.op_aliases.get(name, name)}

    @classmethod
    def find(cls, registry: Registry, name: str | Place | None) -> Target:
        """Return the device with that name or, for None, the default one."""
        if name is None:
            return cls._best_host(registry, but=None)
        if isinstance(name, Place):
            return cls(registry, name)
        kind, colon, which = str(name).partition(":")
        if not colon or (which.isdecimal() and len(which) < 4):
            return cls(registry, Place(kind, int(which or 0)))
        described = [info.description for info in cls(registry, Place(kind)).type.discover()]
        matches = [number for number, text in enumerate(described) if which.lower() in text.lower()]
        if len(matches) != 1:
            found = "; ".join(f"{kind}:{number} is {text}" for number, text in enumerate(described))
            raise OarlockError(f"{name!r} must name one device, by number or by part of its description: {found}")
        return cls(registry, Place(kind, matches[0]))

    @classmethod
    def _best_host(cls, registry: Registry, but: DeviceType | None) -> Target:
        hosts = [kind for kind in registry.device_types.values() if kind.host_memory and kind is not but]
        error = OarlockError(f"no device with host memory is installed{registry.device_types.caveat()}")
        for kind in sorted(hosts, key=lambda kind: -kind.priority):
            try:
                return cls(registry, Place(kind.name))
            except OarlockError as unavailable:
                error = unavailable
        raise error

    @loaded_once
    def backup(self) -> Target:
        """The device to fall back to."""
        return self._best_host(self.registry, but=self.type)

    @loaded_once
    def kernels(self) -> KernelFactory:
        return self.registry.kernels(self.place.type)

    def bars(self, op_type: str, dtype: str | None) -> Refusal | None:
        """Return why a deny list or an op list keeps an op off the device, if one does."""
        if op_type in self._denied:
            return Refusal("deny list", "on the deny list")
        for op_list in self._op_lists:
            if op_type not in op_list:
                return Refusal("op list", "not on the op list")
            if dtype is not None and dtype not in op_list[op_type]:
                cause = "op list" if dtype in self.info.dtypes else "dtype"
                return Refusal(cause, f"not on the op list for {dtype}")
        return None

    def own_kernel(self, call: Call) -> Kernel | Refusal:
        """Return the device's own kernel for a call, or why it has none."""
        if call.spec.name in self._denied:
            return Refusal("deny list", f"the {call.spec.name} kernel is on the deny list")
        for value in call.inputs + call.outputs:
            if value is not None and value.dtype not in self.info.dtypes:
                return Refusal("dtype", f"no {value.dtype} on this device")
        found = self.kernels.select(call, self.type.layout, self.precision)
        if isinstance(found, Refusal) and found.cause == "no kernel" and call.spec.data_dependent:
            return Refusal("no kernel", f"the output shape of {call.spec.name} depends on the data")
        return found
