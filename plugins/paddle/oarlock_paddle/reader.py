"""Reads a Paddle model from a folder, one of its files, or an archive."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import oarlock
from oarlock_paddle import layouts, limits, protobuf_program, weights
from oarlock_paddle.content import Content, identify, refusal
from oarlock_paddle.sources import File, open_folder


def _parse_pir(data: bytes) -> oarlock.Program:
    from oarlock_paddle.pir import translation  # its tables take a while to build

    return translation.parse(data)


_PARSERS: dict[Content, Callable[[bytes], oarlock.Program]] = {
    Content.PROTOBUF_PROGRAM: protobuf_program.parse,
    Content.PIR_PROGRAM: _parse_pir,
}


def read(path: Path) -> oarlock.Program | None:
    """Return the model at `path`, or None if nothing there is recognised. Raises `OarlockError` for a bad one."""
    try:
        if path.is_dir():
            return read_model(layouts.from_folder(open_folder(path)))
        folder = open_folder(path.parent)
        if (file := folder.file(path.name)) is None:
            return None
        content = identify(file)
        if content is Content.ARCHIVE or (content is Content.UNKNOWN and ".tar" in map(str.lower, path.suffixes)):
            from oarlock_paddle.archives import open_archive

            with open_archive(path) as top:
                return read_model(layouts.from_folder(top))
        if content is Content.ZIP and not layouts.is_named_as_a_part(folder, file):
            from oarlock_paddle.archives import open_zip

            with open_zip(path) as top:
                if model := layouts.from_folder(top):
                    return read_model(model)
        return read_model(layouts.from_file(folder, file))
    except OSError as error:
        raise oarlock.OarlockError(f"cannot read {str(error.filename or path)!r}: {error.strerror or error}") from error
    except MemoryError as error:
        raise oarlock.OarlockError("it is too large for this machine's memory") from error


def read_model(model: layouts.ModelFiles | None) -> oarlock.Program | None:
    if model is None:
        return None
    program = _read_program(model.program)
    weights.attach(program, model)
    return program


def _read_program(file: File) -> oarlock.Program:
    if (parse := _PARSERS.get(identify(file))) is None:
        raise refusal(file)
    limits.check_size(str(file), file.size, limits.PROGRAM_BYTES)
    try:
        return parse(file.read(file.size))
    except oarlock.OarlockError as error:
        raise oarlock.OarlockError(f"{file}: {error}") from error
