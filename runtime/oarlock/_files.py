"""Writing files whole."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oarlock_core.errors import OarlockError


def _hidden(folder: Path) -> Path:
    return folder / f".oarlock-{os.urandom(8).hex()}"


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some file systems cannot, and raise `OSError`."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _create(draft: Path, predecessors: Iterable[Path], mode: int = 0o666) -> BinaryIO:
    """Open a new file that nobody may use who could not use each of the files that it replaces."""
    earlier = [path.stat() for path in predecessors if path.is_file()]
    file = open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600 if earlier else mode))  # noqa: SIM115
    if earlier and sys.platform != "win32":
        allowed = mode | 0o111
        _attempt(os.fchown, file.fileno(), -1, earlier[0].st_gid)
        _attempt(os.fchown, file.fileno(), earlier[0].st_uid, -1)
        for status in earlier:
            allowed &= status.st_mode & ~(0 if status.st_gid == os.fstat(file.fileno()).st_gid else stat.S_IRWXG)
        _attempt(os.fchmod, file.fileno(), allowed)  # some file systems have no modes
    return file


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other writer of several files to the folder, where the system can lock one."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child shares the descriptor
        yield


@contextmanager
def write_whole(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` if the body ends normally, and otherwise leaves no trace.

    It keeps the permissions of the file that it replaces. It gets none that `mode` lacks.
    """
    target = Path(os.path.realpath(path))
    draft = _hidden(target.parent)
    try:
        if target.exists() and not target.is_file():
            raise OarlockError(f"cannot write {os.fspath(path)!r}: it is not a regular file")
        with _create(draft, [target], mode) as file:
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
    for name in files:
        if (folder / name).is_dir():
            raise OarlockError(f"{name!r} is a folder")
    try:
        with ExitStack() as turn, ExitStack() as undo:
            # Each step's undoing is noted before the step, so that Ctrl-C cannot come between the two.
            for level in reversed([folder, *folder.parents]):
                if not level.exists():
                    undo.callback(_attempt, level.rmdir)
                    level.mkdir(exist_ok=True)
            turn.enter_context(_alone_in(folder))
            previous = {name: _hidden(folder) for name in reversed(list(files)) if os.path.lexists(folder / name)}
            for name, draft in drafts.items():
                undo.callback(_attempt, draft.unlink)
                with _create(draft, [folder / old for old in ([name] if name in previous else previous)]) as file:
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
