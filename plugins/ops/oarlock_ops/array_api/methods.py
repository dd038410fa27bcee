"""The methods of a `Value`: the standard's, and the commonest of NumPy's. Most are functions of the namespace."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from oarlock import Value, require
from oarlock_ops import array_api
from oarlock_ops.array_api.indexing import index as index

_VERSIONS = (None, "2021.12", "2022.12", "2023.12", array_api.__array_api_version__)


def namespace(version: str | None) -> ModuleType:
    require(version in _VERSIONS, f"version {version!r} of the array API is not known; the newest is {_VERSIONS[-1]}")
    return array_api


def _one_sequence(items: tuple[Any, ...]) -> Any:
    return items[0] if len(items) == 1 and isinstance(items[0], list | tuple) else items


def reshape(x: Value, *shape: Any) -> Value:
    return array_api.reshape(x, _one_sequence(shape))


def transpose(x: Value, *axes: Any) -> Value:
    return array_api.permute_dims(x, _one_sequence(axes) or range(x.ndim)[::-1])


def __getattr__(name: str) -> Any:
    return getattr(array_api, name)
