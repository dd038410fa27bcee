"""The entry point."""

from __future__ import annotations

from typing import Any

import oarlock

OARLOCK_API = 1


def _discover() -> list[oarlock.DeviceInfo]:
    from oarlock_opencl import discovery

    return [discovery.describe(device) for device in discovery.devices()]


def _open(place: oarlock.Place) -> oarlock.Device:
    from oarlock_opencl import device, discovery

    return device.OpenCLDevice(place, discovery.devices()[place.id])


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    return [oarlock.DeviceType("opencl", _discover, _open, layout=oarlock.Layout.NHWC, inherits="portable")]


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    if backend != "opencl":
        return []
    from oarlock_opencl.kernels import depthwise, products, random, winograd

    families = depthwise, winograd, products, random
    return [kernel for family in families for kernel in family.KERNELS]


@oarlock.hookimpl
def oarlock_commands() -> list[Any]:
    from oarlock_opencl import tuning

    return [tuning.tune]
