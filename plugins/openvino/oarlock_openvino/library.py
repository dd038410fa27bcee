"""Loads OpenVINO, without its telemetry."""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
import threading
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from oarlock import Array, OarlockError

# `import openvino` imports this if it can, and importing it sends a usage event.
_CONVERTER = "openvino.tools.ovc"
_IMPORTING = threading.Lock()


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
def core() -> Any:
    return openvino().Core()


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
