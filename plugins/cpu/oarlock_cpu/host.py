"""What this processor and operating system offer. Whatever differs between platforms is here."""

from __future__ import annotations

import ctypes
import os
import sys

from llvmlite import binding as llvm

from oarlock import OarlockError

TRIPLE: str = llvm.get_process_triple()
CPU: str = llvm.get_host_cpu_name()
try:
    FEATURES: str = llvm.get_host_cpu_features().flatten()
except RuntimeError:  # LLVM cannot tell on this system, and goes by the processor's name
    FEATURES = ""
IS_X86 = TRIPLE.startswith("x86_64")

_has = set(FEATURES.split(","))
_lanes = os.environ.get("OARLOCK_CPU_LANES") or ("16" if "+avx512f" in _has else "8" if "+avx" in _has else "4")
if _lanes not in ("4", "8", "16"):
    raise OarlockError(f"OARLOCK_CPU_LANES must be 4, 8 or 16, found {_lanes!r}")
#: Floats in a vector.
LANES = int(_lanes)

#: The register tiles of a matrix product, best first: vectors across, and rows. A tile, one row of weights and one
#: broadcast input must fit in the 16 registers of AVX2, or in the 32 of AVX-512 and NEON.
TILES_BY_REGISTERS = {16: {2: 6, 3: 4, 1: 8}, 32: {4: 6, 3: 8, 2: 8, 1: 8}}
REGISTERS = 16 if IS_X86 and LANES < 16 else 32
TILES = TILES_BY_REGISTERS[REGISTERS]

#: Inline assembly's name for a register of AVX-512, if vectors are in those.
VECTOR_REGISTER = "v" if LANES == 16 and "+avx512f" in _has else ""

#: Bytes after each allocation that may be read.
SLACK = 4 * 4 * LANES
#: Bytes that each thread has for a loop to work in.
SCRATCH = 2**21


def yield_address() -> int:
    """Return the address of the C function by which a thread gives up its core."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0
