"""Oarlock's OpenCL device. The public names are for writing kernels of your own.

`kernels` turns a call into launches, in plain Python, and `cl` has the OpenCL C that they run. Only `driver` imports
pyopencl.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["elementwise_kernel", "source_kernel"]

if TYPE_CHECKING:
    from oarlock_opencl.custom import elementwise_kernel, source_kernel
else:

    def __getattr__(name: str) -> Any:  # every process that uses Oarlock imports this package
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("oarlock_opencl.custom"), name)
