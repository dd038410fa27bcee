"""The entry point. Each hook imports only what it returns."""

from __future__ import annotations

import importlib
from typing import Any

import oarlock

OARLOCK_API = 1

_FAMILIES = "elementwise images indexing products reductions regions searching selection sequences sorting suppression"


@oarlock.hookimpl
def oarlock_kernel_specs() -> list[oarlock.KernelSpec[Any]]:
    from oarlock_lang.fuser.fused import fused

    return [fused]


@oarlock.hookimpl
def oarlock_passes() -> list[oarlock.Pass]:
    from oarlock_lang.fuser.grouping import fuse_loops

    return [fuse_loops]


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    modules = ["fuser.fused", *(f"kernels.{name}" for name in _FAMILIES.split())] if backend == "portable" else []
    return [kernel for name in modules for kernel in importlib.import_module(f"oarlock_lang.{name}").KERNELS]
