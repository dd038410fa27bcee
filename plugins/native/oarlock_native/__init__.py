"""Loads operator libraries written in C into Oarlock."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import oarlock
from oarlock_native.header import include_dir

__all__ = ["OpLibrary", "include_dir", "load_op_library"]


class OpLibrary:
    """A library as a plugin, for a package's entry point to name. It is opened when its ops are first needed."""

    OARLOCK_API = 1
    OARLOCK_ALL_OR_NOTHING = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))

    @oarlock.hookimpl
    def oarlock_operators(self) -> list[oarlock.Operator]:
        from oarlock_native.library import open_library

        return [op.operator for op in open_library(self.path).ops]

    @oarlock.hookimpl
    def oarlock_kernel_specs(self) -> list[oarlock.KernelSpec[Any]]:
        from oarlock_native.library import open_library

        return [op.spec for op in open_library(self.path).ops]


def load_op_library(path: str | os.PathLike[str]) -> list[str]:
    """Add a library's ops for sessions created from now on, and return their types. This runs the library's code.

    Loading it again changes nothing. Raises `OarlockError` if the library is refused, and then adds none of its ops.
    """
    from oarlock_native.library import on_trial

    plugin = OpLibrary(path)
    with on_trial(plugin.path) as library:
        oarlock.register(plugin, str(plugin.path))
    return [op.operator.type for op in library.ops]
