"""PoCL builds through files and a linker, and aborts the process if either fails. So both are tried first."""

from __future__ import annotations

import atexit
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import oarlock

_LOCK = "in-use"
# Several times what one program's files take.
_ROOM = 2**22
# A folder with no lock is being made, or is of a release that took none.
_UNLOCKED_SECONDS = 24 * 3600

#: Where PoCL keeps its files, if that is known.
scratch = os.environ.get("POCL_CACHE_DIR")

_BUILD = """
import sys, pyopencl as cl
device = next(d for p in cl.get_platforms() if p.version == sys.argv[1] for d in p.get_devices())
sys.stdout.buffer.write(cl.Program(cl.Context([device]), sys.stdin.read()).build(sys.argv[2:]).binaries[0])
"""


def is_pocl(device: Any) -> bool:
    return bool(device.platform.name == "Portable Computing Language")


def knows_processor(device: Any) -> bool:
    """Its LLVM calls a processor that is newer than itself "generic", and on x86 cannot compile for that."""
    return not (is_pocl(device) and "x86_64" in device.version and device.version.endswith("-generic"))


def use_scratch_folder() -> None:
    """Give PoCL a folder for this process alone. It crashes on a cut file in its cache, and ours has the binaries."""
    global scratch
    # A folder that a parent process chose in this way may go before this one ends.
    if os.environ.get("POCL_CACHE_DIR") not in (None, os.environ.get("OARLOCK_POCL_SCRATCH")):
        return
    parents = []
    with contextlib.suppress(oarlock.OarlockError):
        oarlock.make_cache_folder(oarlock.cache_dir() / "opencl")
        parents.append(oarlock.cache_dir() / "opencl")
    with contextlib.suppress(OSError):
        parents.append(Path(tempfile.gettempdir()))
    parents.append(Path("/dev/shm"))
    for parent in parents:
        _remove_abandoned(parent)
    # If none has room, one that can be made at least lets PoCL start, and `check_ready` names the cause.
    for parent in sorted(parents, key=lambda parent: _fault(parent) is not None):
        with contextlib.suppress(OSError):
            scratch = _claim(parent)
            # Not in `os.environ`, under which `oarlock ops` remembers its answer.
            os.putenv("POCL_CACHE_DIR", scratch)
            os.putenv("OARLOCK_POCL_SCRATCH", scratch)
            return


def check_ready(device: Any, links: bool) -> None:
    """Raise `OarlockError` if PoCL would abort on loading a program or, with `links`, on building one."""
    if not is_pocl(device):
        return
    if scratch and (fault := _fault(Path(scratch))):
        raise oarlock.OarlockError(
            f"PoCL cannot keep its files in {scratch!r}: {fault}; free some space, or set OARLOCK_CACHE_DIR"
        )
    if links and not shutil.which("ld") and not _links_without_path(device.platform.version):
        raise oarlock.OarlockError("PoCL needs the linker `ld`, which is not on PATH; install binutils")


@cache
def _links_without_path(platform: str) -> bool:
    """Some builds of PoCL know where their linker is."""
    return build_apart(platform, "kernel void trial(global int *x) { *x = 1; }", []) is not None


def build_apart(platform: str, text: str, options: list[str]) -> bytes | None:
    """Return a program's binary from another process, or None if that fails. In one, PoCL builds on one core."""
    with contextlib.suppress(OSError):
        command = [sys.executable, "-c", _BUILD, platform, *options]
        done = subprocess.run(command, input=text.encode(), capture_output=True, cwd=scratch)
        return None if done.returncode else done.stdout
    return None


def _fault(folder: Path) -> str | None:
    """Return why code cannot be written to a folder and loaded from there. Only writing shows a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            if sys.platform == "linux":
                os.posix_fallocate(trial.fileno(), 0, _ROOM)
                if os.fstatvfs(trial.fileno()).f_flag & os.ST_NOEXEC:
                    return "it is mounted noexec"
    except OSError as error:
        return error.strerror
    return None


def _prefix(parent: Path) -> str:
    return "pocl-" if parent.is_relative_to(oarlock.cache_dir()) else "oarlock-pocl-"


def _claim(parent: Path) -> str:
    """Make a folder that is removed at exit, and is locked until this process ends in any way."""
    folder, owner = tempfile.mkdtemp(prefix=_prefix(parent), dir=parent), os.getpid()
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == owner else None)
    with contextlib.suppress(OSError):
        descriptor, draft = tempfile.mkstemp(dir=folder)
        _lock(descriptor)
        os.rename(draft, Path(folder, _LOCK))
    return folder


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_prefix(parent)}*"):
        with contextlib.suppress(OSError):
            if (folder / _LOCK).exists():
                with (folder / _LOCK).open("rb+") as lock:
                    _lock(lock.fileno())
                    shutil.rmtree(folder)
            elif time.time() - folder.stat().st_mtime > _UNLOCKED_SECONDS:
                shutil.rmtree(folder)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        raise OSError("no locks")
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
