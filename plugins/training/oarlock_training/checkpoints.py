"""Checkpoints: a session's persistables in one file.

The file is `_PREFIX`, a JSON header, the arrays' little-endian bytes in the header's order, and a CRC-32 of all that.
"""

from __future__ import annotations

import itertools
import json
import math
import os
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import Array, OarlockError, Program, Session
from oarlock_training.dataflow import Dataflow

_FORMAT = b"oarlock-checkpoint\n"
_VERSION = 1
#: The format's name, its version, the size of the file and the size of the header.
_PREFIX = struct.Struct(f"<{len(_FORMAT)}sIQQ")
_CHECKSUM = struct.Struct("<I")


class Checkpoint(NamedTuple):
    #: For `Session(program, params=...)`.
    params: dict[str, Array]
    extras: dict[str, Any]


def save_checkpoint(
    path: str | os.PathLike[str], session: Session | Mapping[str, Array], extras: Mapping[str, Any] | None = None
) -> None:
    """Write all persistables, as they are between two steps, and `extras`, which must be fit for JSON.

    A snapshot may stand in for the session. Raises `OarlockError`. Until the new file is whole and on disk, the one
    at `path` stays as it was.
    """
    state = session if isinstance(session, Mapping) else session.snapshot()
    tensors = [{"name": name, "dtype": array.dtype.name, "shape": array.shape} for name, array in state.items()]
    try:
        header = json.dumps({"tensors": tensors, "extras": dict(extras or {})}, default=_as_json).encode()
    except (TypeError, ValueError) as error:
        raise OarlockError(f"the checkpoint's extras cannot be stored as JSON: {error}") from error
    size = _PREFIX.size + len(header) + sum(array.nbytes for array in state.values()) + _CHECKSUM.size
    checksum = 0
    with oarlock.write_whole(path) as file:
        data = (array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes() for array in state.values())
        for piece in itertools.chain([_PREFIX.pack(_FORMAT, _VERSION, size, len(header)), header], data):
            checksum = zlib.crc32(piece, checksum)
            file.write(piece)
        file.write(_CHECKSUM.pack(checksum))


def _as_json(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):  # such as a fetched loss
        return value.tolist()
    raise TypeError(f"found a {type(value).__name__}")


def load_checkpoint(path: str | os.PathLike[str], program: Program) -> Checkpoint:
    """Read a checkpoint of `program`. Raises `OarlockError` if it is cut, damaged, foreign or of another program."""
    try:
        checkpoint = _read(Path(path))
        _check_fit(checkpoint.params, program)
    except (OSError, OarlockError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OarlockError(f"cannot load the checkpoint {os.fspath(path)!r}: {cause}") from error
    return checkpoint


def _read(path: Path) -> Checkpoint:
    if path.exists() and not path.is_file():
        raise OarlockError("it is not a regular file")
    with path.open("rb") as file:
        prefix = file.read(_PREFIX.size)
        if not _FORMAT.startswith(prefix[: len(_FORMAT)]):
            raise OarlockError(f"it is not an Oarlock checkpoint: it begins with {prefix[:8]!r}")
        if len(prefix) < _PREFIX.size:
            raise OarlockError(f"it is truncated: it has only {len(prefix)} bytes")
        _, version, size, header_size = _PREFIX.unpack(prefix)
        if version != _VERSION:
            raise OarlockError(f"it has format version {version}, and this release reads version {_VERSION}")
        found = os.fstat(file.fileno()).st_size
        if found != size:
            raise OarlockError(f"it is {'truncated' if found < size else 'damaged'}: {found} bytes, expected {size}")
        rest = memoryview(file.read())
    body = rest[: -_CHECKSUM.size]
    if _CHECKSUM.pack(zlib.crc32(body, zlib.crc32(prefix))) != rest[-_CHECKSUM.size :]:
        raise OarlockError("it is damaged: its checksum does not match")
    try:
        header = json.loads(bytes(body[:header_size]))
        return Checkpoint(_arrays(header["tensors"], body[header_size:]), dict(header["extras"]))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise OarlockError(f"it is damaged: its header does not describe its data ({error})") from error


def _arrays(tensors: list[dict[str, Any]], data: memoryview) -> dict[str, Array]:
    arrays, start = {}, 0
    for tensor in tensors:
        if tensor["dtype"] not in oarlock.ALL_DTYPES or not all(isinstance(n, int) and n >= 0 for n in tensor["shape"]):
            raise ValueError(f"no tensor is {tensor['dtype']}{tensor['shape']}")
        stored = np.frombuffer(data, np.dtype(tensor["dtype"]).newbyteorder("<"), math.prod(tensor["shape"]), start)
        arrays[str(tensor["name"])] = stored.reshape(tensor["shape"]).astype(tensor["dtype"])
        start += stored.nbytes
    if start != len(data):
        raise ValueError(f"{len(data) - start} bytes are left over")
    return arrays


def _check_fit(params: Mapping[str, Array], program: Program) -> None:
    declared = {name: item for block in program.blocks for name, item in block.variables.items() if item.persistable}
    needed = {*program.params, *Dataflow(program).free(program.blocks[0].ops)} - {*(program.inputs or ())}
    faults = [f"it lacks {name!r}" for name in declared if name in needed and name not in params]
    for name, array in params.items():
        if (variable := declared.get(name)) is None:
            faults.append(f"the program has no persistable {name!r}")
        elif not variable.admits(array.shape) or array.dtype != variable.dtype:
            expected = f"{variable.dtype}{list(variable.shape)}"
            faults.append(f"{name!r} is {array.dtype.name}{list(array.shape)}, expected {expected}")
    if faults:
        more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise OarlockError(f"it belongs to another model or optimizer: {'; '.join(faults[:3])}{more}")
