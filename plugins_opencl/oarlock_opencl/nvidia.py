"""NVIDIA's containers often have its OpenCL library, but not the `.icd` file that tells the loader of it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from functools import cache
from pathlib import Path

import oarlock

LIBRARY = "libnvidia-opencl.so.1"
_VENDORS_VARIABLE, _SYSTEM_VENDORS = "OCL_ICD_VENDORS", Path("/etc/OpenCL/vendors")
ADVICE = (
    f"NVIDIA's {LIBRARY} is installed, but gave no device. Check that `nvidia-smi` lists a GPU, and that the loader "
    f"knows of the library: `mkdir -p {_SYSTEM_VENDORS} && echo {LIBRARY} > {_SYSTEM_VENDORS}/nvidia.icd`"
)


@cache
def is_installed() -> bool:
    with contextlib.suppress(OSError):
        return sys.platform == "linux" and bool(ctypes.CDLL(LIBRARY))
    return False


def list_if_unlisted() -> None:
    """Give the loader a folder with the system's drivers and NVIDIA's, unless the user has chosen its drivers."""
    if _VENDORS_VARIABLE in os.environ or "OPENCL_VENDOR_PATH" in os.environ or not is_installed():
        return
    with contextlib.suppress(OSError, oarlock.OarlockError):  # then `ADVICE` says what to do
        listed = {path.name: path.read_bytes() for path in _SYSTEM_VENDORS.glob("*.icd")}
        if not any(b"nvidia" in content for content in listed.values()):
            folder, wanted = (
                oarlock.cache_dir() / "opencl" / "vendors",
                listed | {"nvidia.icd": f"{LIBRARY}\n".encode()},
            )
            for name, content in wanted.items():
                oarlock.write_cached(folder / name, content)
            for path in folder.glob("*.icd"):
                if path.name not in wanted:
                    path.unlink()
            os.environ[_VENDORS_VARIABLE] = str(folder)
