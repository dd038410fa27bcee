"""The entry point."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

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


def _halved(kernel: oarlock.Kernel) -> oarlock.Kernel:
    """Return the form that keeps float32 tensors as float16, for a session that asks. It still computes in float32."""

    def declines(call: oarlock.Call) -> str | None:
        largest = (np.abs(x.constant).max(initial=0) for x in call.operands if x.constant is not None)
        if any(size and not 2**-12 < size < 2**15 for size in largest):
            return "float16 cannot hold its weights"
        return kernel.declines(call) if kernel.declines else None

    return dataclasses.replace(
        kernel, dtypes=(), declines=declines, converts={"float32": "float16"}, precision="float16"
    )


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    if backend != "opencl":
        return []
    from oarlock_lang.kernels import images
    from oarlock_opencl.kernels import depthwise, products, random, recurrence, winograd

    halved = [_halved(x) for family in (depthwise, products, images) for x in family.KERNELS if "float16" in x.dtypes]
    return halved + [x for family in (depthwise, winograd, products, random, recurrence) for x in family.KERNELS]


@oarlock.hookimpl
def oarlock_commands() -> list[Any]:
    from oarlock_opencl import tuning

    return [tuning.tune]
