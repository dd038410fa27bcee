"""The rest of Paddle. Clients import parts that inference never uses, so importing works, and using raises."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, NoReturn

from oarlock_paddle.inference.errors import UnknownModuleError, UnknownNameError, not_provided

# Paddle's own packages, of any release. Another name stays unknown, as it is in Paddle.
_PACKAGES = {
    *("amp", "audio", "autograd", "base", "callbacks", "dataset", "device", "distributed", "distribution", "fft"),
    *("fluid", "framework", "geometric", "hapi", "hub", "incubate", "io", "jit", "linalg", "metric", "nn", "onnx"),
    *("optimizer", "profiler", "quantization", "reader", "regularizer", "signal", "sparse", "static", "sysconfig"),
    *("tensor", "text", "utils", "vision"),
}


def _refuse(cls: Any, *args: object, **named: object) -> NoReturn:
    raise UnknownNameError(not_provided(cls._stands_for))


class _Absent(type):
    """A name that can be imported, inherited from and given to `isinstance`, and nothing else."""

    _stands_for: str
    __call__ = __bool__ = __iter__ = __getitem__ = __int__ = __float__ = __enter__ = __exit__ = _refuse

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise UnknownNameError(not_provided(f"{cls._stands_for}.{name}"))
        return _absent(f"{cls._stands_for}.{name}")

    def __eq__(cls, other: object) -> bool:
        """A constant of Paddle's would silently differ from everything. `typing` compares what an annotation names."""
        is_annotation = isinstance(other, type) or type(other).__module__ in ("typing", "typing_extensions", "types")
        return cls is other if is_annotation else _refuse(cls)

    __hash__ = type.__hash__


def _absent(name: str) -> type:
    return _Absent(name.rpartition(".")[2], (), {"_stands_for": name, "__module__": name.rpartition(".")[0]})


def other_names(module: str) -> Callable[[str], Any]:
    """Return a module's `__getattr__`. Clients test `paddle` itself with `hasattr`, so it has no absent functions."""

    def get(name: str) -> Any:
        if module == "paddle" and name in _PACKAGES:
            return __import__(f"paddle.{name}", fromlist=["*"])
        if name.startswith("_") or module == "paddle.inference" or (module == "paddle" and name[0].islower()):
            raise UnknownNameError(not_provided(f"{module}.{name}"))
        return vars(sys.modules[module]).setdefault(name, _absent(f"{module}.{name}"))

    return get


class _Importer:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("paddle.") or PathFinder.find_spec(name, path):
            return None
        if name.split(".")[1] not in _PACKAGES:
            # With its `name` set, `from paddle import other` would replace the message with Python's own.
            raise UnknownModuleError(not_provided(name))
        return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        vars(module)["__getattr__"] = other_names(module.__name__)


def import_other_modules() -> None:
    # First, since an editable install of Paddle has a finder that would supply its modules.
    sys.meta_path.insert(0, _Importer)
