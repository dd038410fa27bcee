"""Loads OpenVINO, without its telemetry, and keeps forked children out of it."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from oarlock import Array, OarlockError

# `import openvino` imports this if it can, and importing it sends a usage event.
_CONVERTER = "openvino.tools.ovc"
_IMPORTING = threading.Lock()

FORKED = "OpenVINO does not survive a fork; start worker processes with the `spawn` method"
#: What owns OpenVINO's threads or locks. A forked child that destroyed one would wait for threads that it lacks.
owners: weakref.WeakSet[Any] = weakref.WeakSet()


@functools.cache
def openvino() -> Any:
    with _IMPORTING:
        if "openvino" in sys.modules:
            return importlib.import_module("openvino")
        sys.modules[_CONVERTER] = cast(Any, None)
        try:
            module = importlib.import_module("openvino")
        finally:
            del sys.modules[_CONVERTER]
        vars(module).setdefault("__getattr__", _left_out)
        return module


def _left_out(name: str) -> Any:
    """Load the converter after all, for a user who asks the `openvino` module for it."""
    if name not in ("convert_model", "tools"):
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    converter = importlib.import_module(_CONVERTER)
    return sys.modules["openvino.tools"] if name == "tools" else converter.convert_model


@functools.cache
def _first_process() -> int:
    return os.getpid()


def is_forked() -> bool:
    """Whether another process began to use OpenVINO, so that its locks may be held for ever. Ask before each use."""
    return os.getpid() != _first_process()


def _never_destroy_owners() -> None:
    for owner in owners:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))  # a global would be dropped at exit


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_destroy_owners)


@functools.cache
def core() -> Any:
    owners.add(made := openvino().Core())
    return made


def compile_model(model: Any, device: str, settings: Mapping[str, object]) -> Any:
    try:
        return core().compile_model(model, device, dict(settings))
    except RuntimeError as error:  # whose message starts with a trail of C++ source locations
        lines = [line for line in str(error).splitlines() if line and not line.startswith("Exception from ")]
        raise OarlockError(f"{' '.join(lines)} (OpenVINO's devices: {', '.join(core().available_devices)})") from error


def borrowed(array: Array) -> Array:
    """Return a view of a dense array that OpenVINO will share: it is marked writable, and keeps nothing alive."""
    memory = (ctypes.c_char * array.nbytes).from_address(array.ctypes.data)
    return np.ndarray(array.shape, array.dtype, cast(Any, memory))
