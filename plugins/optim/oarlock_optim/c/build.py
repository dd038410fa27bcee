"""Compiling the C library for the running Python. All that is particular to Linux is here and in `library.c`."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import cffi

from oarlock import OarlockError, write_whole
from oarlock_optim.c.embedded import DECLARATIONS

SOURCES = Path(__file__).parent
HEADER = "optimizer.h"
LIBRARY = "libpaddle_optimizer.so"

_STARTUP = """
from _paddle_optimizer import ffi, lib
from oarlock_optim.c.embedded import attach
attach(ffi, lib)
"""


def build_library(folder: Path) -> tuple[Path, Path]:
    """Write the header and the library, and return their paths. Nothing is written unless the library compiles."""
    if sys.platform != "linux":
        raise OarlockError("the C library can only be built on Linux; the Python API works everywhere")
    folder = Path(os.path.realpath(folder))
    if token := re.search(r"\$\{?(ORIGIN|LIB|PLATFORM)\b", str(folder)):
        raise OarlockError(f"cannot build in {str(folder)!r}: the dynamic loader would expand {token[0]}")
    compiled = _compile(folder / LIBRARY)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OarlockError(f"cannot create the folder {str(folder)!r}: {error.strerror}") from error
    with write_whole(folder / HEADER) as header, write_whole(folder / LIBRARY) as library:
        header.write((SOURCES / HEADER).read_bytes())
        header.flush()  # A full disk must show before the library is replaced.
        library.write(compiled)
    return folder / HEADER, folder / LIBRARY


def _compile(destination: Path) -> bytes:
    compiler, libpython = _compiler(), _libpython()
    # Programs record a library's soname and load it by that. A full path spares them an rpath or LD_LIBRARY_PATH.
    # `nodelete`: Python cannot be unloaded.
    linker = ["-soname", destination, "-rpath", libpython.parent, "-z", "nodelete"]
    with tempfile.TemporaryDirectory(prefix="oarlock-optim-") as scratch:
        source, output = Path(scratch, "module.c"), Path(scratch, LIBRARY)
        _generate(source)
        command = [
            *compiler,
            *("-shared", "-fPIC", "-O1", "-pthread", "-I", SOURCES, *_includes()),
            *(source, "-o", output, libpython, "-ldl"),
            # Not -Wl, which would split a path at its commas.
            *(word for option in linker for word in ("-Xlinker", option)),
        ]
        try:
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise OarlockError(f"cannot run the C compiler {compiler[0]!r}: {error.strerror}") from error
        if done.returncode or not output.exists():
            raise OarlockError(f"the C compiler {compiler[0]!r} failed\n{done.stderr[-2000:]}".strip())
        return output.read_bytes()


def _generate(target: Path) -> None:
    # The first entry is the folder of the script, or the current one, unless Python was told to leave it out.
    entries = sys.path if sys.flags.isolated or getattr(sys.flags, "safe_path", False) else sys.path[1:]
    definitions = (
        f"#define PYTHON_EXECUTABLE {_literal(sys.executable)}\n"
        f"#define PYTHON_PATH {', '.join(_literal(os.path.abspath(entry)) for entry in entries)}\n"
    )
    ffi = cffi.FFI()
    ffi.cdef(DECLARATIONS)
    ffi.embedding_init_code(_STARTUP)
    ffi.set_source("_paddle_optimizer", definitions + (SOURCES / "library.c").read_text(encoding="utf-8"))
    with contextlib.redirect_stdout(io.StringIO()):
        ffi.emit_c_code(str(target))


def _literal(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'


def _compiler() -> list[str]:
    try:
        command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    except ValueError as error:
        raise OarlockError(f"cannot read $CC: {error}") from error
    if not shutil.which(command[0]):
        raise OarlockError(f"no C compiler: {command[0]!r} was not found; install gcc or clang, or name one in $CC")
    return command


def _includes() -> list[str]:
    folders = [sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    if not Path(folders[0], "Python.h").exists():
        raise OarlockError(f"no Python.h in {folders[0]}; install Python's headers (python3-dev on Debian)")
    return [f"-I{folder}" for folder in folders]


def _libpython() -> Path:
    # Debian's and conda's Pythons are linked statically and say so, yet come with a shared library. A Python that was
    # moved after its build has a wrong LIBDIR.
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so"
    folders = [Path(sysconfig.get_config_var("LIBDIR")), Path(sys.base_prefix, "lib")]
    folders.append(folders[0] / (sysconfig.get_config_var("MULTIARCH") or ""))
    for folder in folders:
        for path in (folder / f"{name}.1.0", folder / name):
            if path.exists():
                return path
    raise OarlockError(
        f"no shared {name} in {folders[0]}; install it (python3-dev on Debian, libpython on conda-forge), "
        "or use a Python built with --enable-shared"
    )
