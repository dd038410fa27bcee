"""pyopencl, imported so that neither it nor PoCL keeps a cache outside Oarlock's."""

from __future__ import annotations

import atexit
import importlib
import os
import shutil
import tempfile
from typing import Any

import oarlock


def _pocl_cache() -> str:
    """Return a folder for this process alone. PoCL crashes on a cut file in its cache, and ours has the binaries."""
    folder, owner = oarlock.cache_dir() / "opencl", os.getpid()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.mkdtemp(prefix="pocl-", dir=folder)
    except OSError:  # PoCL cannot build anything without a folder to write to
        scratch = tempfile.mkdtemp(prefix="oarlock-pocl-")
    atexit.register(lambda: shutil.rmtree(scratch, ignore_errors=True) if os.getpid() == owner else None)
    return scratch


# A folder that a parent process chose in this way may go before this one ends.
if os.environ.get("POCL_CACHE_DIR") == os.environ.get("OARLOCK_POCL_SCRATCH") or "POCL_CACHE_DIR" not in os.environ:
    os.environ["POCL_CACHE_DIR"] = os.environ["OARLOCK_POCL_SCRATCH"] = _pocl_cache()
# Otherwise PoCL compiles a kernel again at its first launch, and once more when the grid grows large.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
cl: Any = importlib.import_module("pyopencl")
