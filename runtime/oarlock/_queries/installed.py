"""The installed devices, engines and declarations, and the packages that they come from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from oarlock._compiler.placement import KernelUse
from oarlock._compiler.targets import Target
from oarlock_core.catalog import Catalog, Plugin
from oarlock_core.device import DeviceInfo, Place
from oarlock_core.errors import explain
from oarlock_core.maker import OpInfo
from oarlock_core.operator import Operator
from oarlock_core.registry import registry
from oarlock_core.spec import KernelSpec

T = TypeVar("T")


class FoundDevice(NamedTuple):
    name: str
    available: bool
    #: If it is not available, why.
    description: str
    package: str
    details: Mapping[str, Any]


def find_devices() -> list[FoundDevice]:
    """Return every installed device, usable or not."""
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
    """Return the names of the installed graph engines.

    >>> "openvino" in oarlock.available_engines()  # with its plugin installed
    True
    """
    return list(registry().engines)


def unavailable_devices() -> dict[str, str]:
    """Return the devices that are installed but cannot be used, each with the reason.

    >>> oarlock.unavailable_devices().get("reference", "it is fine")
    'it is fine'
    """
    return {device.name: device.description for device in find_devices() if not device.available}


def available_devices() -> list[str]:
    """Return the names of the devices that sessions can use. None is opened.

    >>> "reference" in oarlock.available_devices()
    True
    """
    return [device.name for device in find_devices() if device.available]


def op_info_map() -> dict[str, OpInfo]:
    """Return the declaration of every installed op, by type.

    >>> oarlock.op_info_map()["softmax"].defaults["axis"]
    -1
    """
    return {op.type: op.info for op in registry().operators.values()}


def find_op_info(op_type: str) -> OpInfo | None:
    """Return what `op_info_map` has for one type, without having all the other ops declared."""
    found = registry().operators.get(op_type)
    return found.info if found else None


def find_operator(op_type: str, attrs: Mapping[str, Any] | None = None) -> Operator:
    """Return an installed op. Of several versions it is the one that `attrs` select, or else the newest.

    >>> oarlock.find_operator("relu")
    <Operator relu>
    """
    return registry().operator(op_type, attrs or {})


def find_device(name: str | Place | None = None) -> Place:
    """Return the device that a session would take for a name, without opening it.

    >>> oarlock.find_device("reference").type
    'reference'
    """
    return Target.find(registry(), name).place


def device_info(name: str | Place | None = None) -> DeviceInfo:
    """Return what is known of that device without opening it.

    >>> "float64" in oarlock.device_info("reference").dtypes
    True
    """
    return Target.find(registry(), name).info


def kernel_spec_map() -> dict[str, KernelSpec[Any]]:
    """Return every installed kernel spec, by name.

    >>> oarlock.kernel_spec_map()["matmul"]
    <KernelSpec matmul>
    """
    return {spec.name: spec for spec in registry().specs.values()}


def provider(item: str | KernelUse) -> str:
    """Return the package that an op type, or a kernel in use, comes from.

    >>> oarlock.provider("relu")
    'oarlock'
    """
    if isinstance(item, str):
        return registry().operators.owner(find_operator(item).type).package
    return item.package if item.how == "engine" else str(Plugin(item.plugin, item.package))


def plugin_commands(kind: type[T]) -> Catalog[T]:
    """Return the plugins' commands by name. A plugin that gives anything but a `kind` has a problem."""
    return registry().commands(kind)


def format_ops() -> dict[str, set[str]]:
    """Return, for each model format, the ops that are its alone."""
    return {reader.name: set(reader.op_types()) for reader in registry().readers.values()}
