"""The helper with which clients import what is optional."""

from __future__ import annotations

import importlib
from types import ModuleType

from ._missing import other_names


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"cannot import {module_name}; install its package with pip") from error


__path__: list[str] = []
__getattr__ = other_names(__name__)
