"""pyopencl, imported so that neither it nor PoCL keeps a cache outside Oarlock's."""

from __future__ import annotations

import importlib
import os
from typing import Any

from oarlock_opencl import nvidia, pocl

nvidia.list_if_unlisted()
pocl.use_scratch_folder()
# Otherwise PoCL compiles a kernel again at its first launch, and once more when the grid grows large.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
cl: Any = importlib.import_module("pyopencl")
