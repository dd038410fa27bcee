"""The devices of every platform, best first."""

from __future__ import annotations

import contextlib
import os
from functools import cache
from typing import Any

import oarlock
from oarlock_opencl import nvidia, pocl
from oarlock_opencl.driver import cl

_NO_DRIVER = (
    "no OpenCL driver was found, of version 1.2 or later. Install your GPU vendor's or, to run on the CPU, PoCL: "
    "`pip install pocl-binary-distribution` on x86-64 Linux, else the system's package, such as pocl-opencl-icd"
)
_OLD_POCL = (
    "this PoCL is older than the processor, and cannot compile for it. Install the system's package, such as "
    "pocl-opencl-icd, or conda-forge's pocl"
)
_LIMITS = "max_compute_units", "max_work_group_size", "local_mem_size", "max_mem_alloc_size"


def kind_of(device: Any) -> str:
    types = cl.device_type
    return "GPU" if device.type & types.GPU else "CPU" if device.type & types.CPU else "accelerator"


def _rank(device: Any) -> tuple[int, bool]:
    """GPUs come first, and among them those with memory of their own."""
    try:
        shares_memory = bool(device.host_unified_memory)
    except cl.Error:  # OpenCL 2 deprecated the question
        shares_memory = False
    return ["GPU", "accelerator", "CPU"].index(kind_of(device)), shares_memory


def _is_usable(device: Any) -> bool:
    has_int64 = device.profile == "FULL_PROFILE" or "cles_khr_int64" in device.extensions
    is_too_old = device.version.startswith(("OpenCL 1.0", "OpenCL 1.1"))
    return bool(device.available and device.compiler_available and has_int64 and not is_too_old)


@cache
def _driver_process() -> int:
    return os.getpid()


def check_process() -> None:
    """Raise in a child that was forked after the driver started. It would hang, without the driver's threads."""
    if os.getpid() != _driver_process():
        raise oarlock.OarlockError("OpenCL does not survive a fork; start worker processes with the `spawn` method")


@cache
def devices() -> list[Any]:
    check_process()
    found: list[Any] = []
    with contextlib.suppress(cl.Error):  # how the loader says that there is no platform
        for platform in cl.get_platforms():
            with contextlib.suppress(cl.Error):  # and a platform, that it has no device
                found += filter(_is_usable, platform.get_devices())
    if not found:
        raise oarlock.OarlockError(nvidia.ADVICE if nvidia.is_installed() else _NO_DRIVER)
    if not (found := list(filter(pocl.knows_processor, found))):
        raise oarlock.OarlockError(_OLD_POCL)
    return sorted(found, key=_rank)


@cache
def describe(device: Any) -> oarlock.DeviceInfo:
    extensions = device.extensions.split()
    dtypes = oarlock.ALL_DTYPES - oarlock.COMPLEX - (set() if "cl_khr_fp64" in extensions else {"float64"})
    about = [device.name, device.vendor, kind_of(device), f"{device.global_mem_size / 2**30:.1f} GiB"]
    description = ", ".join(part.strip() for part in (*about, device.platform.name))
    limits = [f"{name}={getattr(device, name)}" for name in _LIMITS]
    details = {"driver": [device.driver_version], "limits": limits, "extensions": extensions}
    return oarlock.DeviceInfo(description, frozenset(dtypes), details, kind_of(device) == "GPU")
