"""Where devices keep compiled code. What is there gets executed, so only the user and root may be able to write it."""

from __future__ import annotations

import os
import stat
import sys
import tempfile
import time
from pathlib import Path

from oarlock._files import write_whole
from oarlock_core.errors import OarlockError

#: In nanoseconds. A file that has changed since may not be what this process runs.
IMPORTED_AT = time.time_ns()


def cache_dir() -> Path:
    """Return the folder under which devices keep compiled kernels. It may not exist or be writable."""
    if chosen := os.environ.get("OARLOCK_CACHE_DIR"):
        return Path(chosen).absolute()
    for base in os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"):
        if os.path.isabs(base):
            return Path(base, "oarlock")
    return Path(tempfile.gettempdir(), "oarlock" if sys.platform == "win32" else f"oarlock-{os.geteuid()}")


def make_cache_folder(folder: Path) -> None:
    """Make a folder under `cache_dir()`. Raises `OarlockError` if that fails, or if other users can write to it."""
    try:
        for level in _levels(folder):
            level.mkdir(0o755, parents=True, exist_ok=True)
            _require_private(level, level.stat())
    except OSError as error:
        raise OarlockError(f"cannot make the folder {str(folder)!r}: {error.strerror}") from error


def write_cached(path: Path, content: bytes) -> None:
    """Store a file under `cache_dir()`, whole. Raises `OarlockError` with the reason if it cannot be kept safely."""
    make_cache_folder(path.parent)
    with write_whole(path, mode=0o644) as file:
        file.write(content)


def read_cached(path: Path) -> bytes | None:
    """Return a file under `cache_dir()`, or None if it is missing or another user could have written it."""
    try:
        for level in _levels(path.parent):
            _require_private(level, level.stat())
        with path.open("rb") as file:
            _require_private(path, os.fstat(file.fileno()))
            return file.read()
    except (OSError, OarlockError):
        return None


def _levels(folder: Path) -> list[Path]:
    root = cache_dir().parts
    return [level for level in (*reversed(folder.parents), folder) if level.parts[: len(root)] == root] or [folder]


def _require_private(path: Path, status: os.stat_result) -> None:
    if sys.platform == "win32":  # its modes say nothing of who may write
        return
    shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid))
    if shared or status.st_uid not in (0, os.geteuid()):
        raise OarlockError(f"other users can write to {str(path)!r}")


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of the same name, and let it write everything. Root's has other members."""
    import grp
    import pwd

    try:
        group, user = grp.getgrgid(number), pwd.getpwuid(os.geteuid())
    except KeyError:
        return False
    return number != 0 and group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}
