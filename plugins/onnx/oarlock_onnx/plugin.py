"""The entry point. Each hook imports only what it returns."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

import oarlock

OARLOCK_API = 1


def _operators() -> list[oarlock.Operator]:
    from oarlock_onnx.operators import OPERATORS

    return OPERATORS


@oarlock.hookimpl
def oarlock_operator_families() -> list[oarlock.OperatorFamily]:
    """After any domain, each of ONNX's op types begins with a capital."""
    return [oarlock.OperatorFamily(lambda op_type: op_type.rpartition(".")[2][:1].isupper(), _operators)]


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
    return {operator.type for operator in _operators()}


@oarlock.hookimpl
def oarlock_model_readers() -> list[oarlock.ModelReader]:
    return [oarlock.ModelReader("onnx", _read, (".onnx",), _op_types)]
