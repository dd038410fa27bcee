"""The entry point."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import oarlock
from oarlock_xpu import cards

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    return [
        oarlock.DeviceType(
            "xpu", cards.discover, cards.open_default, layout=oarlock.Layout.NHWC, deny_variable="XPU_BLACK_LIST"
        )
    ]


@oarlock.hookimpl
def oarlock_op_list(place: oarlock.Place) -> Mapping[str, Collection[str]] | None:
    return cards.installed()[place.id].ops if place.type == "xpu" else None


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    if backend != "xpu":
        return []
    from oarlock_xpu.kernels import indexing, lines, maps, pooling, products

    return [kernel for family in (indexing, lines, maps, pooling, products) for kernel in family.KERNELS]
