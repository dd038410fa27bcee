"""Folders inside tar and zip archives."""

from __future__ import annotations

import bz2
import copy
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import cast

import oarlock
from oarlock_paddle import limits
from oarlock_paddle.sources import File, Folder


@dataclass(frozen=True)
class ArchiveFolder(Folder):
    #: The regular files at any depth below this folder, by the first part of their path from here.
    contents: dict[str, dict[PurePosixPath, File]]

    @classmethod
    def of(cls, root: Path, path: PurePosixPath, files: dict[PurePosixPath, File]) -> ArchiveFolder:
        contents: dict[str, dict[PurePosixPath, File]] = {}
        depth = len(path.parts)
        for file in files.values():
            if len(file.path.parts) > depth:
                contents.setdefault(file.path.parts[depth], {})[file.path] = file
        return cls(root, path, contents)

    def file(self, name: str) -> File | None:
        return self.contents.get(name.partition("/")[0], {}).get(self.path / name)

    def subfolder(self, name: str) -> Folder | None:
        folder = ArchiveFolder.of(self.root, self.path / name, self.contents.get(name, {}))
        return folder if folder.contents else None

    def _entries(self) -> list[str]:
        return list(self.contents)


@contextmanager
def open_archive(path: Path) -> Iterator[Folder]:
    """Yield the top of a tar archive, compressed or not. Members are read in place and never written out."""
    try:
        with tarfile.open(path) as archive:
            yield ArchiveFolder.of(path, PurePosixPath(), _list_members(archive))
    except (tarfile.TarError, EOFError, OSError, ValueError, OverflowError, zlib.error, lzma.LZMAError) as error:
        # When no decompressor fits, tarfile adds a line for each that it tried.
        cause = str(error).partition("\n")[0].rstrip(":")
        raise oarlock.OarlockError(f"the archive is truncated or damaged, or is not a tar file ({cause})") from error


def _list_members(archive: tarfile.TarFile) -> dict[PurePosixPath, File]:
    files, total = {}, 0
    for count, member in enumerate(archive, 1):
        if count > limits.ARCHIVE_MEMBERS:
            raise oarlock.OarlockError(f"the archive has too many members: the limit is {limits.ARCHIVE_MEMBERS:,}")
        if member.size < 0:
            raise tarfile.ReadError("a member has a negative size")
        total += member.size
        limits.check_size("the archive's content", total, limits.ARCHIVE_BYTES)
        if member.isfile():
            path = PurePosixPath(member.name.lstrip("/"))
            open_member = cast("Callable[[], io.BufferedIOBase]", partial(archive.extractfile, member))
            files[path] = File(path, member.size, open_member, member.offset)
    _check_ending(archive)
    return files


def _check_ending(archive: tarfile.TarFile) -> None:
    """Read to the end: tarfile takes a bad header for the last one, and stops short of a compressor's checksum."""
    stream = cast(io.BufferedIOBase, archive.fileobj)
    # tarfile has just read the block after the last member, and one more zero block must follow it.
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("its end marker is missing")
    while chunk := stream.read(1 << 20):
        limits.check_size("the archive's content", stream.tell(), limits.ARCHIVE_BYTES)
        if chunk.count(0) != len(chunk):
            raise tarfile.ReadError("data follows its end marker")


def _check_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Check the size and the checksum. zipfile expands all the bzip2 or LZMA data that it reads, whatever the size."""
    probe = copy.copy(member)
    probe.file_size += 1
    if is_bzip2 := member.compress_type == zipfile.ZIP_BZIP2:  # even one read of that can fill the memory
        probe.compress_type, probe.file_size = zipfile.ZIP_STORED, member.compress_size
        del probe.CRC
    step, size, checksum = 1 << (12 if member.compress_type == zipfile.ZIP_LZMA else 20), 0, 0
    with archive.open(probe) as raw, bz2.open(raw) if is_bzip2 else raw as stream:
        while size <= member.file_size and (chunk := stream.read(step)):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    if (size, checksum) != (member.file_size, member.CRC):
        raise zipfile.BadZipFile(f"{member.filename!r} fails its checksum, or is not of its stated size")


@contextmanager
def open_zip(path: Path) -> Iterator[Folder]:
    """Yield the top of a zip archive. Each member is read to its end once, since only that checks its checksum."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > limits.ARCHIVE_MEMBERS:
                raise oarlock.OarlockError(f"the archive has too many members: the limit is {limits.ARCHIVE_MEMBERS:,}")
            limits.check_size("the archive's content", sum(x.file_size for x in members), limits.ARCHIVE_BYTES)
            if any(member.flag_bits & 1 for member in members):
                raise oarlock.OarlockError("the zip archive is encrypted; unzip it and name the folder")
            for member in members:
                _check_member(archive, member)
            files = {}
            for member in (x for x in members if not x.is_dir() and not stat.S_ISLNK(x.external_attr >> 16)):
                name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))  # some tools write Windows' paths
                open_member = cast("Callable[[], io.BufferedIOBase]", partial(archive.open, member))
                files[name] = File(name, member.file_size, open_member, member.header_offset)
            yield ArchiveFolder.of(path, PurePosixPath(), files)
    except NotImplementedError as error:
        raise oarlock.OarlockError(f"cannot read the zip archive ({error}); unzip it and name the folder") from error
    except (zipfile.BadZipFile, EOFError, OSError, ValueError, OverflowError, zlib.error, lzma.LZMAError) as error:
        raise oarlock.OarlockError(f"the zip archive is truncated or damaged ({error})") from error
