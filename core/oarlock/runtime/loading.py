"""Programs from and to files, by the plugins' readers and writers, and to `ProgramDesc` messages."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from oarlock import proto
from oarlock.compiler.checking import CheckedProgram
from oarlock.errors import OarlockError, blame, explain, listing
from oarlock.files import write_together
from oarlock.opmaker.attributes import TypedAttr
from oarlock.plugins.provenance import installed_providers
from oarlock.plugins.registry import registry
from oarlock.program.model import Op, Program
from oarlock.program.protobuf import read_op, write_op, write_program


def load(path: str | os.PathLike[str], *, any_provider: bool = False) -> Program:
    """Read a model from a folder or a file, whose format is found from its content, and validate it.

    A program without its weights is accepted. Raises `OarlockError` for anything else that is wrong, such as an op
    that is installed from another package than the model was saved with, unless `any_provider` allows that.
    """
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
                if any_provider:
                    program.providers = {}
                CheckedProgram(program, registry())
                return program
        if complaints:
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


def save(program: Program, folder: str | os.PathLike[str], format: str = "paddle") -> None:
    """Write a program and its `params` to a folder, which is made if need be.

    Raises `OarlockError` if the format cannot express the program or the files cannot be written. The folder is then
    as it was.
    """
    with blame(f"cannot save to {str(folder)!r}"):
        writer, checked = registry().writers[format], CheckedProgram(program, registry())
        if program.startup:
            types = listing(dict.fromkeys(op.type for op in program.startup))
            raise OarlockError(f"a file cannot hold start-up ops ({types}); save the program before they are added")
        providers = installed_providers(program, registry())
        files = writer.files(
            dataclasses.replace(program, inputs=list(checked.inputs), providers=providers), Path(folder)
        )
        write_together(Path(folder), files)


def to_desc(program: Program, typed_attrs: Callable[[Op], dict[str, TypedAttr]] | None = None) -> Any:
    """Return a program's blocks as a `ProgramDesc` message.

    Attributes are stored as their ops declare them, unless `typed_attrs(op)` gives those to store.
    """
    return write_program(program, typed_attrs or _as_declared)


def _as_declared(op: Op) -> dict[str, TypedAttr]:
    with blame(op.type):
        return registry().operators[op.type].info.typed_attrs(op.attrs)


def serialize_op(op: Op) -> bytes:
    """Return an op as a serialized `OpDesc`, with its attributes stored as declared."""
    return bytes(write_op(op, _as_declared(op)).SerializeToString())


def parse_op(data: bytes) -> Op:
    """Return the op in a serialized `OpDesc`."""
    with blame("not a serialized OpDesc"):
        desc = proto.OpDesc.FromString(data)
        if not desc.IsInitialized():
            raise OarlockError(f"{desc.FindInitializationErrors()[0]} is missing")
        return read_op(desc)
