"""Writes a model as Paddle 2.6.2 does: `model.pdmodel` and `model.pdiparams`."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import oarlock
from oarlock_paddle import proto
from oarlock_paddle.content import PROGRAMS, Content, identify
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.lod.writing import implicit
from oarlock_paddle.sources import open_folder
from oarlock_paddle.weights import stored_variables
from oarlock_paddle.writer.translation import serialize

_PROGRAM, _WEIGHTS = "model.pdmodel", "model.pdiparams"


def files(program: oarlock.Program, folder: Path) -> dict[str, Iterable[bytes | memoryview] | None]:
    weights = [_value(program, variable) for variable in stored_variables(program)]
    return {
        **dict.fromkeys(_superseded(folder)),
        _WEIGHTS: itertools.chain.from_iterable(map(_record, weights)),
        _PROGRAM: [serialize(implicit(program))],
    }


def _superseded(folder: Path) -> Iterator[str]:
    """Yield the other files of the model that is being replaced. Clients would pair them with the new weights."""
    place = open_folder(folder)
    for name in place.names() if folder.is_dir() else ():
        try:
            if name in (_PROGRAM, _WEIGHTS) or (file := place.file(name)) is None:
                continue
            content = identify(file)
        except FileNotFoundError:  # another writer has just removed it
            continue
        if name == f"{_WEIGHTS}.info" or (name, content) == ("model.json", Content.PIR_PROGRAM):
            yield name
        elif content in PROGRAMS:
            raise oarlock.OarlockError(
                f"it holds another model, {file}, and loading the folder would not tell them apart; choose another"
            )


def _value(program: oarlock.Program, variable: oarlock.Variable) -> oarlock.Array:
    where = f"the persistable variable {variable.name!r}"
    if variable.kind is not oarlock.VarKind.TENSOR:
        raise oarlock.OarlockError(f"{where} is of the kind {variable.kind}; only dense tensors can be stored")
    if variable.name not in program.params:
        cause = f", since {program.missing_params!r} was missing" if program.missing_params else ""
        raise oarlock.OarlockError(f"{where} has no value in program.params{cause}")
    array = np.asarray(program.params[variable.name])
    if not variable.admits(array.shape) or array.dtype.name != variable.dtype:
        raise oarlock.OarlockError(
            f"{where} is declared {variable.dtype}{list(variable.shape)}, "
            f"but its value is {array.dtype.name}{list(array.shape)}"
        )
    return array


def _record(array: oarlock.Array) -> Iterator[bytes | memoryview]:
    """Yield a tensor record; see `oarlock_paddle.records`."""
    desc = proto.VarType.TensorDesc(data_type=dtype_code(array.dtype.name), dims=array.shape)
    yield struct.pack("<IQIi", 0, 0, 0, desc.ByteSize()) + desc.SerializeToString()
    yield np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
