"""Gives a program its weights, from one combined file or from one file per variable."""

from __future__ import annotations

import math
from collections.abc import Mapping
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
# Paddle's quantization passes replace the values in these slots, and leave their declarations as they were.
_SCALE_SLOTS = ("Scale", "Scales", "InScale", "OutScale", "ZeroPoint")
_DEQUANTIZERS = ("dequantize_linear", "dequantize_abs_max")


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
    roles = _quantization_roles(program)
    if combined := model.combined_weights():
        limits.check_size(str(combined), combined.size, limits.WEIGHTS_BYTES)
        program.params = _read_file(combined, list(variables.values()), roles)
        return

    files = {name: file for name in filter(_stays_inside, variables) if (file := model.folder.file(name))}
    if files or model.has_old_layout:
        for name in variables:
            if not _stays_inside(name):
                raise oarlock.OarlockError(f"the variable name {name!r} points outside the model's folder")
    limits.check_size("the sum of the weights", sum(file.size for file in files.values()), limits.WEIGHTS_BYTES)
    params = {}
    for name in sorted(files, key=lambda name: files[name].offset):
        params.update(_read_file(files[name], [variables[name]], roles))
    program.params = {name: params[name] for name in files}
    if missing := [name for name in variables if name not in files]:
        program.missing_params = model.folder.full_path(missing[0] if files else model.weights_names[0])


def _quantization_roles(program: oarlock.Program) -> dict[str, str]:
    """Return the variables that hold "integers" to be dequantized, or "scales"."""
    roles = {}
    for op in (op for block in program.blocks for op in block.ops):
        if "quantize" in op.type or op.type == "moving_average_abs_max_scale":
            slots = op.inputs | op.outputs
            roles.update({name: "scales" for slot in _SCALE_SLOTS for name in slots.get(slot, ())})
        if op.type in _DEQUANTIZERS:
            roles.update(dict.fromkeys(op.inputs.get("X", ()), "integers"))
    return roles


def _stays_inside(name: str) -> bool:
    path = PurePath(name)
    return not path.anchor and ".." not in path.parts


def _read_file(file: File, variables: list[oarlock.Variable], roles: Mapping[str, str]) -> dict[str, oarlock.Array]:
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
                params[variable.name] = _read_variable(records, variable, roles.get(variable.name))
            except oarlock.OarlockError as error:
                raise oarlock.OarlockError(f"{file}, variable {variable.name!r}: {error}") from error
    if records.remaining:
        raise oarlock.OarlockError(
            f"{file} has {records.remaining:,} trailing bytes after the {len(variables)} expected tensor(s); "
            f"it is damaged or holds extra tensors, and {_OTHER_MODEL}"
        )
    return params


def _read_variable(records: RecordReader, variable: oarlock.Variable, role: str | None) -> oarlock.Array:
    if variable.kind is not oarlock.VarKind.TENSOR:
        raise oarlock.OarlockError(f"weights of the kind {variable.kind} are not supported, only dense tensors")
    found, declared = records.header(), Header(variable.dtype, variable.shape)
    if role == "scales" and min(declared.shape, default=0) >= 0 and math.prod(declared.shape) == math.prod(found.shape):
        found = found._replace(shape=declared.shape)
    if role == "integers" and declared.dtype in oarlock.FLOATS and found.dtype == "int8":
        variable.dtype = found.dtype
    same_shape = variable.admits(found.shape)
    if same_shape and 0 in declared.shape:  # Paddle 3 saves a recurrent layer's unused state as an empty float32
        found = found._replace(dtype=variable.dtype)
    if not same_shape or found.dtype != variable.dtype:
        raise oarlock.OarlockError(
            f"{'dtype' if same_shape else 'shape'} mismatch: the program declares {declared}, but the file holds "
            f"{found}; {_OTHER_MODEL}"
        )
    return records.elements(found)
