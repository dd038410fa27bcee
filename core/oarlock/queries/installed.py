"""The installed devices, engines and declarations, and the packages that they come from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from oarlock.compiler.placement import KernelUse
from oarlock.compiler.targets import Target
from oarlock.devices.device import DeviceInfo, Place
from oarlock.errors import explain
from oarlock.kernels.spec import KernelSpec
from oarlock.opmaker.maker import OpInfo
from oarlock.plugins.registry import registry


class FoundDevice(NamedTuple):
    name: str
    available: bool
    #: If it is not available, why.
    description: str
    package: str
    details: Mapping[str, Any]


def find_devices() -> list[FoundDevice]:
    types, rows = registry().device_types, []
    for kind in types.values():
        try:
            found = [(True, info) for info in kind.discover()] or [(False, DeviceInfo("none was found"))]
        except Exception as error:
            found = [(False, DeviceInfo(explain(error)))]
        for number, (available, info) in enumerate(found):
            name = f"{kind.name}:{number}" if len(found) > 1 else kind.name
            rows.append(FoundDevice(name, available, info.description, types.owner(kind.name).package, info.details))
    return rows


def available_engines() -> list[str]:
    """Return the names of the installed graph engines."""
    return list(registry().engines)


def unavailable_devices() -> dict[str, str]:
    """Return the devices that are installed but cannot be used, each with the reason."""
    return {device.name: device.description for device in find_devices() if not device.available}


def available_devices() -> list[str]:
    """Return the names of the devices that sessions can use. None is opened."""
    return [device.name for device in find_devices() if device.available]


def op_info_map() -> dict[str, OpInfo]:
    """Return the declaration of every installed op, by type."""
    return {op.type: op.info for op in registry().operators.values()}


def find_device(name: str | Place | None = None) -> Place:
    """Return the device that a session would take for a name, without opening it."""
    return Target.find(registry(), name).place


def device_info(name: str | Place | None = None) -> DeviceInfo:
    """Return what is known of that device without opening it."""
    return Target.find(registry(), name).info


def kernel_spec_map() -> dict[str, KernelSpec[Any]]:
    """Return every installed kernel spec, by name."""
    return {spec.name: spec for spec in registry().specs.values()}


def provider(item: str | KernelUse) -> str:
    """Return the package that an op type, or a kernel in use, comes from."""
    found = registry()
    if isinstance(item, str):
        return found.operators.owner(found.operators[item].type).package
    if item.how == "engine":
        return found.engines.owner(item.device).package
    if item.how == "own":
        owners = found.kernels(find_device(item.device).type).owners
        return next(owner for kernel, owner in owners.items() if kernel.name == item.name)
    return str(found.specs.owner(item.name)) if item.name in found.specs else ""
