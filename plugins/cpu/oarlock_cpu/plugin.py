"""The entry point."""

from __future__ import annotations

import importlib
import platform
from typing import Any

import oarlock

OARLOCK_API = 1

_FAMILIES = "attention", "convolution", "integers", "matmul", "recurrence", "softmax", "transposing"


def _discover() -> list[oarlock.DeviceInfo]:
    from oarlock_cpu import host

    description = f"{platform.machine()}, {oarlock.usable_cores()} cores, {host.LANES * 32}-bit vectors"
    return [oarlock.DeviceInfo(description, oarlock.ALL_DTYPES)]


def _open(place: oarlock.Place) -> oarlock.Device:
    from oarlock_cpu.device import CpuDevice

    return CpuDevice(place)


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    compiling: dict[str, Any] = {"inherits": "portable", "prefers_decompositions": True}
    return [oarlock.DeviceType("cpu", _discover, _open, oarlock.Layout.NHWC, True, 10, deny_variable="", **compiling)]


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    families = _FAMILIES if backend == "cpu" else ()
    return [kernel for name in families for kernel in importlib.import_module(f"oarlock_cpu.kernels.{name}").KERNELS]
