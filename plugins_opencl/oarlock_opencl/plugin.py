"""The entry point."""

from __future__ import annotations

import dataclasses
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
    from oarlock_lang.kernels import images
    from oarlock_opencl.kernels import depthwise, products, random, recurrence, winograd

    # For a session that asks, these keep float32 tensors as float16. They still compute in float32.
    halving: dict[str, Any] = {"dtypes": (), "converts": {"float32": "float16"}, "precision": "float16"}
    heavy = [*depthwise.KERNELS, *products.KERNELS, *images.KERNELS]
    halved = [dataclasses.replace(kernel, **halving) for kernel in heavy if "float16" in kernel.dtypes]
    return halved + [x for family in (depthwise, winograd, products, random, recurrence) for x in family.KERNELS]


@oarlock.hookimpl
def oarlock_commands() -> list[Any]:
    from oarlock_opencl import tuning

    return [tuning.tune]
