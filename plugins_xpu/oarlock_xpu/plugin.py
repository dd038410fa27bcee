"""The entry point."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Mapping
from types import ModuleType

import oarlock

OARLOCK_API = 1


def _cards() -> ModuleType:
    """Every process loads this module, and few of them want the simulator."""
    return importlib.import_module("oarlock_xpu.cards")


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    return [
        oarlock.DeviceType(
            "xpu",
            lambda: _cards().discover(),
            lambda place: _cards().open_default(place),
            layout=oarlock.Layout.NHWC,
            deny_variable="XPU_BLACK_LIST",
        )
    ]


@oarlock.hookimpl
def oarlock_op_list(place: oarlock.Place) -> Mapping[str, Collection[str]] | None:
    return _cards().installed()[place.id].ops if place.type == "xpu" else None


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    if backend != "xpu":
        return []
    from oarlock_xpu.kernels import indexing, lines, maps, pooling, products

    return [kernel for family in (indexing, lines, maps, pooling, products) for kernel in family.KERNELS]
