"""Where files come from: a folder on disk or, behind the same interface, one inside an archive."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class File:
    #: Its path below the folder or archive that the user named.
    path: PurePosixPath
    size: int
    open: Callable[[], io.BufferedIOBase]
    #: Where it lies in its archive. Going back in a compressed one means decompressing it again.
    offset: int = 0

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        """In lower case: some disks and tools give names in capitals."""
        return self.path.suffix.lower()

    def __str__(self) -> str:
        return repr(str(self.path))

    def read(self, count: int) -> bytes:
        with self.open() as stream:
            return stream.read(count)


@dataclass(frozen=True)
class Folder(ABC):
    #: A folder on disk, or an archive.
    root: Path
    path: PurePosixPath

    @abstractmethod
    def file(self, name: str) -> File | None:
        """Return the regular file at a relative path, if there is one."""

    @abstractmethod
    def subfolder(self, name: str) -> Folder | None:
        """Return the folder of that name, if there is one."""

    @abstractmethod
    def _entries(self) -> list[str]: ...

    def names(self) -> list[str]:
        """Return the entries, without hidden ones and those that macOS leaves behind."""
        return sorted(name for name in self._entries() if not name.startswith(".") and name != "__MACOSX")

    def file_like(self, name: str) -> File | None:
        """Return the file of that name or, failing that, the only one whose name differs from it in case alone."""
        if file := self.file(name):
            return file
        alike = [entry for entry in self._entries() if entry.lower() == name.lower()]
        return self.file(alike[0]) if len(alike) == 1 else None

    def files(self) -> list[File]:
        return sorted(filter(None, map(self.file, self.names())), key=lambda file: file.offset)

    def subfolders(self) -> list[Folder]:
        return list(filter(None, map(self.subfolder, self.names())))

    def full_path(self, name: str) -> str:
        return str(self.root / self.path / name)


@dataclass(frozen=True)
class DiskFolder(Folder):
    def file(self, name: str) -> File | None:
        path = self.full_path(name)
        if not os.path.isfile(path):
            return None
        return File(self.path / name, os.path.getsize(path), lambda: Path(path).open("rb"))

    def subfolder(self, name: str) -> Folder | None:
        return DiskFolder(self.root, self.path / name) if os.path.isdir(self.full_path(name)) else None

    def _entries(self) -> list[str]:
        return os.listdir(self.root / self.path)


def open_folder(path: Path) -> Folder:
    return DiskFolder(path, PurePosixPath())
