"""Finds a model among files. Names say which part a file plays; its content says what format it has."""

from __future__ import annotations

from typing import NamedTuple

import oarlock
from oarlock.extend import OtherFormat
from oarlock_paddle import limits
from oarlock_paddle.content import PROGRAMS, Content, identify, refusal
from oarlock_paddle.sources import File, Folder

_OLD_PROGRAM_NAMES = ("__model__", "model")
_OLD_WEIGHTS_NAMES = ("__params__", "params")
# What users take for a model. In a folder with no program, such a file explains why.
_LOOKALIKE_SUFFIXES = (".pdparams", ".pdopt", ".onnx", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_MOST_LISTED = 20


class ModelFiles(NamedTuple):
    folder: Folder
    program: File
    #: The names that its combined weights file may have, the usual one first.
    weights_names: tuple[str, ...]

    @property
    def has_old_layout(self) -> bool:
        return self.program.name in _OLD_PROGRAM_NAMES

    def combined_weights(self) -> File | None:
        return next(filter(None, map(self.folder.file_like, self.weights_names)), None)


def from_folder(folder: Folder) -> ModelFiles | None:
    """Return the one model in a folder or below it, or None if nothing there hints at a model."""
    if not folder.names():
        raise oarlock.OarlockError("it is empty: there are no files in it")
    level, others, entries = [folder], list[File](), 0
    found: dict[File, Folder] = {}
    for _ in range(limits.FOLDER_DEPTH):
        searched, level = level, []
        for each in searched:
            if (entries := entries + len(each.names())) > limits.FOLDER_ENTRIES:
                raise oarlock.OarlockError(f"it has over {limits.FOLDER_ENTRIES:,} files; name the model's own folder")
            programs = _programs(each)
            found.update(dict.fromkeys(programs, each))
            if not programs:
                others += (files := each.files())
                # Weights with no program are a broken model, and one further down may be another.
                for file in filter(_named_as_weights, files if each is folder else ()):
                    raise _no_program_for(file)
                level += each.subfolders()
    if found:
        program = _only(list(found))
        return _model(found[program], program)
    for file in filter(_named_as_weights, others):
        raise _no_program_for(file)
    for file in others:
        if file.suffix in _LOOKALIKE_SUFFIXES and identify(file) is not Content.UNKNOWN:
            raise OtherFormat(f"it holds no Paddle program, and {refusal(file)}")
    return None


def from_file(folder: Folder, file: File) -> ModelFiles | None:
    """Return the model that a program or weights file belongs to, or None if the file is of no known kind."""
    content = identify(file)
    if file.name.lower().endswith(".pdiparams.info"):
        raise oarlock.OarlockError(f"{file} only describes a model's parameters; name its folder or its program file")
    if _named_as_program(folder, file):
        return _model(folder, file)
    if _named_as_weights(file) or content is Content.WEIGHTS:
        owners = [
            program
            for program in _programs(folder)
            if program.name != file.name
            and (file.name in _model(folder, program).weights_names or program.path.stem == file.path.stem)
        ]
        if not owners:
            raise _no_program_for(file)
        return ModelFiles(folder, _only(owners), (file.name,))
    if content in PROGRAMS:
        return _model(folder, file)
    if content is not Content.UNKNOWN:
        raise OtherFormat(str(refusal(file)))
    return None


def is_named_as_a_part(folder: Folder, file: File) -> bool:
    return _named_as_program(folder, file) or _named_as_weights(file)


def _model(folder: Folder, program: File) -> ModelFiles:
    prefix = program.path.stem
    old_names = _OLD_WEIGHTS_NAMES if program.name in _OLD_PROGRAM_NAMES else ()
    if program.name == "model":
        old_names = old_names[::-1]
    return ModelFiles(folder, program, (*old_names, f"{prefix}.pdiparams"))


def _programs(folder: Folder) -> list[File]:
    """Return a program file, sound or not, for each model in the folder."""
    files = folder.files()
    found = [file for file in files if _named_as_program(folder, file)]
    # Exporting again with Paddle 3 leaves the old .pdmodel beside the new weights, so a JSON program comes first.
    newer = {file.path.stem for file in found if file.suffix == ".json" and identify(file) is not Content.UNKNOWN}
    found = [file for file in found if file.suffix != ".pdmodel" or file.path.stem not in newer]
    older = {file.path.stem for file in found if file.suffix == ".pdmodel"}
    found = [file for file in found if file.suffix != ".json" or file.path.stem not in older]
    return found or [file for file in files if not _named_as_weights(file) and identify(file) in PROGRAMS]


def _named_as_program(folder: Folder, file: File) -> bool:
    if file.suffix == ".json":
        return folder.file_like(f"{file.path.stem}.pdiparams") is not None or identify(file) in PROGRAMS
    if file.name == "model":  # too common a name to count by itself
        beside = filter(None, map(folder.file, _OLD_WEIGHTS_NAMES))
        return any(map(_named_as_weights, beside)) or identify(file) in PROGRAMS
    return file.suffix == ".pdmodel" or file.name == "__model__"


def _named_as_weights(file: File) -> bool:
    if file.name == "params":  # likewise
        return identify(file) is not Content.UNKNOWN
    return file.suffix == ".pdiparams" or file.name == "__params__"


def _only(programs: list[File]) -> File:
    if len(programs) > 1:
        raise oarlock.OarlockError(
            f"it holds several models: {_listing(programs)}; name one of them (in an archive, unpack it first)"
        )
    return programs[0]


def _no_program_for(weights: File) -> oarlock.OarlockError:
    if weights.suffix == ".pdiparams":
        expected = " or ".join(repr(weights.path.stem + suffix) for suffix in (".pdmodel", ".json"))
    else:
        expected = " or ".join(map(repr, _OLD_PROGRAM_NAMES))
    if identify(weights) is not Content.WEIGHTS:
        return oarlock.OarlockError(f"the program file {expected} is missing, and {refusal(weights)}")
    if not _named_as_weights(weights):
        return oarlock.OarlockError(f"{weights} holds only weights; name the model's folder or its program file")
    return oarlock.OarlockError(f"{weights} holds only weights, and the program file {expected} is missing beside it")


def _listing(files: list[File]) -> str:
    names = sorted(map(str, files))
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest
