"""Paddle's results on disk: an xz stream of one line of JSON, which lists the arrays, and then their bytes.

A later release has a folder of its own, with only the results that differ from those of the release before it.
"""

from __future__ import annotations

import json
import lzma
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import oarlock
from probes.notation import RELEASES

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "data" / "probes"
MAX_BYTES = 150_000

#: The outputs by variable name, or the reason for a refusal.
Result = dict[str, oarlock.Array] | str


def _path(family: str, release: str) -> Path:
    return FOLDER / ("" if release == RELEASES[0] else release) / f"{family}.xz"


def write(family: str, release: str, results: Mapping[str, Result]) -> int:
    """Store results by their probes' keys, and return the file's size. The wording of a refusal is not kept."""
    index, data = {}, []
    for key, result in results.items():
        arrays = {} if isinstance(result, str) else result
        index[key] = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        data += [array.tobytes() for array in arrays.values()]
    packed = lzma.compress(b"".join([json.dumps(index).encode(), b"\n", *data]))
    if len(packed) > MAX_BYTES:
        raise SystemExit(f"{family} takes {len(packed)} bytes, past {MAX_BYTES}: use smaller tensors, or split it")
    path = _path(family, release)
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    return path.write_bytes(packed) if results else 0


def read(family: str, release: str = RELEASES[0]) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for each in RELEASES[: RELEASES.index(release) + 1]:
        if (path := _path(family, each)).exists():
            results.update(_read_file(path))
    return results


def _read_file(path: Path) -> dict[str, Result]:
    results: dict[str, Result] = {}
    with lzma.open(path) as file:
        for key, entries in json.loads(file.readline()).items():
            arrays = {
                name: np.frombuffer(file.read(math.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)
                for name, dtype, shape in entries
            }
            results[key] = arrays or "as recorded"
    return results
