"""The entry point."""

from __future__ import annotations

import importlib
import importlib.util
import platform

import oarlock

OARLOCK_API = 1

_FAMILIES = "attention", "convolution", "elementwise", "matmul", "movement", "pooling", "recurrence", "rows"


def _discover() -> list[oarlock.DeviceInfo]:
    if importlib.util.find_spec("numba") is None:
        raise oarlock.OarlockError("numba is not installed; install oarlock-cpu again, with its dependencies")
    from oarlock_cpu import host

    description = f"{platform.machine()}, {oarlock.usable_cores()} cores, {host.LANES * 32}-bit vectors"
    return [oarlock.DeviceInfo(description, oarlock.ALL_DTYPES)]


def _open(place: oarlock.Place) -> oarlock.Device:
    from oarlock_cpu.device import CpuDevice

    return CpuDevice(place)


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    layout = oarlock.Layout.NHWC
    return [oarlock.DeviceType("cpu", _discover, _open, layout, host_memory=True, priority=10, deny_variable="")]


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    families = _FAMILIES if backend == "cpu" else ()
    return [kernel for name in families for kernel in importlib.import_module(f"oarlock_cpu.kernels.{name}").KERNELS]
