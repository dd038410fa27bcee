"""The entry point. Each hook imports only what it returns."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operators() -> list[oarlock.Operator]:
    from oarlock_onnx.operators import OPERATORS

    return OPERATORS


@oarlock.hookimpl
def oarlock_kernel_specs() -> list[oarlock.KernelSpec[Any]]:
    from oarlock_onnx import kernels

    return oarlock.collect(oarlock.KernelSpec, kernels)


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    return importlib.import_module("oarlock_onnx.portable").KERNELS if backend == "portable" else []


def _read(path: Path) -> oarlock.Program | None:
    from oarlock_onnx.files import read

    return read(path)


def _op_types() -> set[str]:
    return {operator.type for operator in oarlock_operators()}


@oarlock.hookimpl
def oarlock_model_readers() -> list[oarlock.ModelReader]:
    return [oarlock.ModelReader("onnx", _read, (".onnx",), _op_types)]
