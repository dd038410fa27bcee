"""Writing files whole, and where caches live."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oarlock.errors import OarlockError


def _hidden(folder: Path) -> Path:
    return folder / f".oarlock-{secrets.token_hex(8)}"


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some file systems cannot, and raise `OSError`."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def write_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` if the body ends normally, and otherwise leaves no trace."""
    target = Path(os.path.realpath(path))
    draft = _hidden(target.parent)
    try:
        if target.exists() and not target.is_file():
            raise OarlockError(f"cannot write {os.fspath(path)!r}: it is not a regular file")
        with draft.open("xb") as file:
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(target)
                _attempt(_sync_folder, target.parent)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise OarlockError(f"cannot write {os.fspath(path)!r}: {error.strerror}") from error


def write_together(folder: Path, files: Mapping[str, Iterable[bytes | memoryview] | None]) -> None:
    """Replace some files of a folder, removing those given as None: all of them or, on an error, none.

    No system renames two files at once. So the last file leaves first and arrives last, and a process that is killed
    in between leaves it missing, never beside files of the other set. A link is replaced, not followed.
    """
    drafts = {name: _hidden(folder) for name, pieces in files.items() if pieces is not None}
    previous = {name: _hidden(folder) for name in reversed(list(files)) if os.path.lexists(folder / name)}
    for name in previous:
        if (folder / name).is_dir():
            raise OarlockError(f"{name!r} is a folder")
    try:
        with ExitStack() as undo:
            # Each step's undoing is noted before the step, so that Ctrl-C cannot come between the two.
            for level in reversed([folder, *folder.parents]):
                if not level.exists():
                    undo.callback(_attempt, level.rmdir)
                    level.mkdir(exist_ok=True)
            for name, draft in drafts.items():
                undo.callback(_attempt, draft.unlink)
                with draft.open("xb") as file:
                    file.writelines(files[name] or ())
                    file.flush()
                    os.fsync(file.fileno())
            for name, aside in previous.items():
                undo.callback(_attempt, os.replace, aside, folder / name)
                os.replace(folder / name, aside)
            for name, draft in drafts.items():
                undo.callback(_attempt, (folder / name).unlink)
                os.replace(draft, folder / name)
            undo.pop_all()
    except OSError as error:
        raise OarlockError(error.strerror or str(error)) from error
    for aside in previous.values():
        _attempt(aside.unlink)


def _attempt(action: Callable[..., object], *arguments: object) -> None:
    with suppress(OSError):
        action(*arguments)


def cache_dir() -> Path:
    """Return the folder under which devices keep compiled kernels. It may not exist or be writable."""
    if chosen := os.environ.get("OARLOCK_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "oarlock")
