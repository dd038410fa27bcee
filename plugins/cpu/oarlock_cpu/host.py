"""What this processor and operating system offer. Whatever differs between platforms is here."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys

from oarlock import Array, OarlockError
from oarlock_lang import LlvmRenderer

#: Whether `elf` loads its code, so that a process with a warm cache needs no LLVM.
LOADS_ITSELF = sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 2**32
# LLVM's names for features that Linux calls otherwise, but for underscores.
_NAMES = {"abm": "lzcnt", "bmi1": "bmi", "lahf_lm": "sahf", "sse4_2": "sse4.2"}


def _processor() -> tuple[str, set[str]]:
    """Return LLVM's name for this platform, and the processor's features if it is an x86-64."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        for line in lines if LOADS_ITSELF else ():
            if line.startswith("flags"):
                return "x86_64-unknown-linux-gnu", {_NAMES.get(x, x.replace("_", "")) for x in line.split()}
    from llvmlite import binding as llvm

    triple = llvm.get_process_triple()
    features = llvm.get_host_cpu_features() if triple.startswith("x86_64") else {}
    return triple, {name for name, has in features.items() if has}


TRIPLE, _features = _processor()
IS_X86, IS_ARM = TRIPLE.startswith("x86_64"), TRIPLE.startswith(("aarch64", "arm64"))
LANES_VARIABLE, PAIRS_VARIABLE = "OARLOCK_CPU_LANES", "OARLOCK_CPU_PAIRS"
# Code is compiled for a level of x86-64, not for one model, so that a cache serves many machines. By their lanes:
_LEVELS = {
    1: ("x86-64", ""),
    4: ("x86-64-v2", "cx16 popcnt sahf sse4.2 ssse3"),
    8: ("x86-64-v3", "avx2 bmi bmi2 f16c fma lzcnt movbe"),
    16: ("x86-64-v4", "avx512bw avx512cd avx512dq avx512f avx512vl"),
}
_levels = [lanes for lanes, (_, needed) in _LEVELS.items() if _features.issuperset(needed.split())]
_lanes = os.environ.get(LANES_VARIABLE) or str(max(4, *_levels))
if _lanes not in ("4", "8", "16"):
    raise OarlockError(f"{LANES_VARIABLE} must be 4, 8 or 16, found {_lanes!r}")

#: Floats in a vector.
LANES = int(_lanes)
CPU = _LEVELS[max(lanes for lanes in _levels if lanes <= LANES)][0] if IS_X86 else "generic"
HAS_AVX512 = _LEVELS[16][0] == CPU

#: The register tiles of a matrix product, best first: vectors across, and rows. A tile, one row of weights and one
#: broadcast input must fit in the 16 registers of AVX2, or in the 32 of AVX-512 and NEON.
TILES_BY_REGISTERS = {16: {2: 6, 3: 4, 1: 8}, 32: {4: 6, 3: 8, 2: 8, 1: 8}}
REGISTERS = 16 if IS_X86 and LANES < 16 else 32
TILES = TILES_BY_REGISTERS[REGISTERS]

#: Inline assembly's name for a vector register, where there are 32.
VECTOR_REGISTER = "v" if HAS_AVX512 else "w" if IS_ARM and LANES == 4 else ""


def _dot_instruction() -> str:
    if HAS_AVX512 or (LANES == 8 and "avx512f" not in _features):
        has = ("avx512vnni" if HAS_AVX512 else "avxvnni") in _features
        return ("" if HAS_AVX512 else "$(vex$) ") + "vpdpbusd $3, $2, $0" if has else ""
    # Linux tells of it in a bit of AT_HWCAP, and all of Apple's processors have it.
    has = IS_ARM and (
        sys.platform == "darwin" or (sys.platform == "linux" and ctypes.CDLL(None).getauxval(16) >> 20 & 1)
    )
    return ".arch_extension dotprod\\0Asdot $0.4s, $2.16b, $3.16b" if has and LANES == 4 else ""


#: The instruction that adds four products of bytes to each int32, if there is one. Else two of int16 are added.
DOT = _dot_instruction()
DOT_TERMS = 4 if DOT else 2
_IS_AMD = "sse4a" in _features  # no other maker has that extension
# AMD's cores add floats beside their multiply-adds, and with AVX-512 have the registers to keep both busy.
_pairs = os.environ.get(PAIRS_VARIABLE) or str(int(HAS_AVX512 and _IS_AMD))
if _pairs not in ("0", "1"):
    raise OarlockError(f"{PAIRS_VARIABLE} must be 0 or 1, found {_pairs!r}")
#: Whether large products take the method of `kernels/pairs.py`.
PAIRS = _pairs == "1"
#: Main memory is read quickest in so many streams, each fetched so many rows of a panel ahead.
STREAMING = (1, 24) if _IS_AMD else (6, 3)
#: Bytes after each allocation that may be read: four vectors of doubles.
SLACK = 4 * 8 * LANES
_HAS_HALVES = CPU in ("x86-64-v3", "x86-64-v4") or IS_ARM
RENDERER = LlvmRenderer(LANES, widest=4 * LANES, masks=HAS_AVX512, overreads=True, has_halves=_HAS_HALVES)
#: Bytes that each thread has for a loop to work in. After them come those for the windows of `bands`.
SCRATCH, WINDOWS = 4_000_000, 2**22


def yield_address() -> int:
    """Return the address of the C function by which a thread gives up its core."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def address_of(array: Array) -> int:
    """Return `array.ctypes.data`, which is slow, from the first field of the array's C structure."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value
