"""Programs from and to files, by the plugins' readers and writers."""

from __future__ import annotations

import dataclasses
import os
from contextlib import suppress
from pathlib import Path

from oarlock._collector import collector_paused
from oarlock._compiler.checking import CheckedProgram
from oarlock._compiler.provenance import installed_providers
from oarlock._files import write_together
from oarlock_core.errors import OarlockError, blame, explain, listing
from oarlock_core.hooks import ModelWriter
from oarlock_core.program import Program
from oarlock_core.registry import registry


class OtherFormat(OarlockError):
    """A reader's hint about a file that is not in its format. It is shown only if no reader has more to say."""


@collector_paused()
def load(path: str | os.PathLike[str], *, any_provider: bool = False) -> Program:
    """Read a model from a folder or a file, whose format is found from its content, and validate it.

    A program without its weights is accepted. Raises `OarlockError` for anything else that is wrong, such as an op
    that is installed from another package than the model was saved with, unless `any_provider` allows that.

    >>> len(oarlock.load("examples/digits/model").outputs)
    1
    """
    program = read_program(path)
    if any_provider:
        program.providers = {}
    with blame(f"cannot load {str(path)!r}"):
        CheckedProgram(program)
    return program


def read_program(path: str | os.PathLike[str]) -> Program:
    """Return a model as its reader gives it, unchecked."""
    readers = registry().readers
    with blame(f"cannot load {str(path)!r}"):
        if not os.path.exists(path):
            path = _completed(Path(path), [suffix for reader in readers.values() for suffix in reader.suffixes])
        complaints = []
        for reader in readers.values():
            try:
                program = reader.read(Path(path))
                if not isinstance(program, Program | None):
                    raise TypeError(f"it returned a {type(program).__name__}")
            except OarlockError as error:  # it may have recognised a format that another plugin reads
                complaints.append(error)
                continue
            except (Exception, SystemExit) as error:
                complaints.append(OarlockError(f"the reader of {readers.owner(reader.name)} failed: {explain(error)}"))
                complaints[-1].__cause__ = error
                continue
            if program is not None:
                return program
        if complaints := [error for error in complaints if not isinstance(error, OtherFormat)] or complaints:
            raise OarlockError("; ".join(map(str, complaints))) from complaints[0]
        raise OarlockError(f"it is not a model in any installed format ({listing(readers)}){readers.caveat()}")


def _completed(prefix: Path, suffixes: list[str]) -> Path:
    with suppress(OSError, ValueError):
        names = [name for name in sorted(os.listdir(prefix.parent)) if name.startswith(prefix.name)]
        for suffix in suffixes:
            for name in names:
                if name.removeprefix(prefix.name).lower() == suffix:
                    return prefix.with_name(name)
    raise OarlockError("no such file or folder")


def _writer(format: str | None) -> ModelWriter:
    writers = registry().writers
    defaults = [writer for writer in writers.values() if writer.is_default]
    if format is None and len(defaults) != 1:
        raise OarlockError(f"name a format; the installed ones are {listing(writers)}{writers.caveat()}")
    return defaults[0] if format is None else writers[format]


def save(program: Program, folder: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a program and its `params` to a folder, which is made if need be.

    Raises `OarlockError` if the format cannot express the program or the files cannot be written. The folder is then
    as it was.

    >>> oarlock.save(oarlock.load("examples/digits/model"), "copy")
    """
    with blame(f"cannot save to {str(folder)!r}"):
        writer, checked = _writer(format), CheckedProgram(program)
        if program.startup:
            types = listing(dict.fromkeys(op.type for op in program.startup))
            raise OarlockError(f"a file cannot hold start-up ops ({types}); save the program before they are added")
        providers = installed_providers(program, registry())
        files = writer.files(
            dataclasses.replace(program, inputs=list(checked.inputs), providers=providers), Path(folder)
        )
        write_together(Path(folder), files)
