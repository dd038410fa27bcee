"""Gives a program its weights, from one combined file or from one file per variable."""

from __future__ import annotations

from pathlib import PurePath

import oarlock
from oarlock_paddle import kinds, limits
from oarlock_paddle.content import Content, identify, refusal
from oarlock_paddle.layouts import ModelFiles
from oarlock_paddle.records import Header, RecordReader
from oarlock_paddle.sources import File

_NEVER_STORED = (
    kinds.FEED_MINIBATCH,
    kinds.FETCH_LIST,
    kinds.READER,
    kinds.RAW,
)
_OTHER_MODEL = "the weights may belong to another model"


def stored_variables(program: oarlock.Program) -> list[oarlock.Variable]:
    """Return the variables that own a record, used or not, in the order of a combined file."""
    stored: dict[str, oarlock.Variable] = {}
    for block in program.blocks:
        for name, variable in block.variables.items():
            if variable.persistable and variable.kind not in _NEVER_STORED:
                stored.setdefault(name, variable)
    return [stored[name] for name in sorted(stored)]


def attach(program: oarlock.Program, model: ModelFiles) -> None:
    """Fill `program.params`, and set `program.missing_params` if a file that should hold some is not there."""
    variables = {variable.name: variable for variable in stored_variables(program)}
    if combined := model.combined_weights():
        limits.check_size(str(combined), combined.size, limits.WEIGHTS_BYTES)
        program.params = _read_file(combined, list(variables.values()))
        return

    files = {name: file for name in filter(_stays_inside, variables) if (file := model.folder.file(name))}
    if files or model.has_old_layout:
        for name in variables:
            if not _stays_inside(name):
                raise oarlock.OarlockError(f"the variable name {name!r} points outside the model's folder")
    limits.check_size("the sum of the weights", sum(file.size for file in files.values()), limits.WEIGHTS_BYTES)
    params = {}
    for name in sorted(files, key=lambda name: files[name].offset):
        params.update(_read_file(files[name], [variables[name]]))
    program.params = {name: params[name] for name in files}
    if missing := [name for name in variables if name not in files]:
        program.missing_params = model.folder.full_path(missing[0] if files else model.weights_names[0])


def _stays_inside(name: str) -> bool:
    path = PurePath(name)
    return not path.anchor and ".." not in path.parts


def _read_file(file: File, variables: list[oarlock.Variable]) -> dict[str, oarlock.Array]:
    if (variables or file.size) and identify(file) is not Content.WEIGHTS:
        raise refusal(file)
    params = {}
    with file.open() as stream:
        records = RecordReader(stream, file.size)
        for index, variable in enumerate(variables):
            if not records.remaining:
                raise oarlock.OarlockError(
                    f"{file} ends after {index} of the program's {len(variables)} tensors, so {variable.name!r} is "
                    f"missing; the file is truncated, or {_OTHER_MODEL}"
                )
            try:
                params[variable.name] = _read_variable(records, variable)
            except oarlock.OarlockError as error:
                raise oarlock.OarlockError(f"{file}, variable {variable.name!r}: {error}") from error
    if records.remaining:
        raise oarlock.OarlockError(
            f"{file} has {records.remaining:,} trailing bytes after the {len(variables)} expected tensor(s); "
            f"it is damaged or holds extra tensors, and {_OTHER_MODEL}"
        )
    return params


def _read_variable(records: RecordReader, variable: oarlock.Variable) -> oarlock.Array:
    if variable.kind is not oarlock.VarKind.TENSOR:
        raise oarlock.OarlockError(f"weights of the kind {variable.kind} are not supported, only dense tensors")
    found, declared = records.header(), Header(variable.dtype, variable.shape)
    same_shape = variable.admits(found.shape)
    if same_shape and 0 in declared.shape:  # Paddle 3 saves a recurrent layer's unused state as an empty float32
        found = found._replace(dtype=declared.dtype)
    if not same_shape or found.dtype != declared.dtype:
        raise oarlock.OarlockError(
            f"{'dtype' if same_shape else 'shape'} mismatch: the program declares {declared}, but the file holds "
            f"{found}; {_OTHER_MODEL}"
        )
    return records.elements(found)
