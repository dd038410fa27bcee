"""The entry point. Each hook imports only what it returns."""

from __future__ import annotations

import importlib
import pkgutil
from types import ModuleType
from typing import Any

import oarlock

OARLOCK_API = 1


def _families(package: str) -> list[ModuleType]:
    parent = importlib.import_module(f"oarlock_ops.{package}")
    found = pkgutil.walk_packages(parent.__path__, f"{parent.__name__}.")
    return [importlib.import_module(module.name) for module in found]


@oarlock.hookimpl
def oarlock_kernel_specs() -> list[oarlock.KernelSpec[Any]]:
    return oarlock.collect(oarlock.KernelSpec, *_families("kernels"))


@oarlock.hookimpl
def oarlock_passes() -> list[oarlock.Pass]:
    return oarlock.collect(oarlock.Pass, *_families("passes"))


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    reference = oarlock.DeviceType(
        "reference",
        discover=lambda: [
            oarlock.DeviceInfo("Plain NumPy kernels, which define the right results", oarlock.ALL_DTYPES)
        ],
        open=oarlock.HostDevice,
        host_memory=True,
        priority=0,
        deny_variable="",
        advice="running on the slow reference device; for the fast one, install oarlock-cpu: "
        "`pip install . ./plugins/cpu` in a clone of Oarlock",
    )
    return [reference]
