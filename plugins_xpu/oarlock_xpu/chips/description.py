"""Reads and validates the JSON file that describes a chip."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import oarlock
from oarlock import OarlockError, suggest

#: The dtypes that the instruction set has. A chip has some of them.
DTYPES = frozenset({"float16", "float32", "bool", *oarlock.INTEGERS & oarlock.USUAL_DTYPES})
BUILT_IN = {path.stem: path for path in Path(__file__).parent.glob("*.json")}
_MAX_FILE_BYTES = 2**24

# The range of each number.
_WHOLE = {
    "memory_bytes": (1, 2**50),
    "alignment": (8, 2**20),
    "scratchpad_bytes": (2**12, 2**30),
    "matrix_side": (1, 2**12),
}
_REAL = {
    "launch_seconds": (0, 1),
    "dma_latency_seconds": (0, 1),
    "host_bytes_per_second": (1, 1e21),
    "dma_bytes_per_second": (1, 1e21),
    "matrix_flops_per_second": (1, 1e21),
    "vector_elements_per_second": (1, 1e21),
}


@dataclass(frozen=True)
class Chip:
    """A validated description. The plugin's README explains the fields."""

    name: str
    dtypes: frozenset[str]
    memory_bytes: int
    alignment: int
    scratchpad_bytes: int
    matrix_side: int
    launch_seconds: float
    dma_latency_seconds: float
    host_bytes_per_second: float
    dma_bytes_per_second: float
    matrix_flops_per_second: float
    vector_elements_per_second: float
    #: None lets the chip run whatever it has the kernels for.
    ops: Mapping[str, frozenset[str]] | None


def load_chip(source: str | os.PathLike[str]) -> Chip:
    """Return a built-in chip by its name, or the one that a file describes. Raises `OarlockError`."""
    if not isinstance(source, str | os.PathLike) or "\0" in str(source):
        raise OarlockError(f"expected a built-in chip's name or the path of a chip file, found {source!r}")
    path = BUILT_IN.get(str(source), Path(source))
    try:
        return _validated(_read(path))
    except OSError as error:
        names = " and ".join(sorted(BUILT_IN))
        hint = f"the built-in chips are {names}{suggest(str(source), BUILT_IN)}"
        raise OarlockError(f"cannot read the chip file {str(path)!r} ({error.strerror}); {hint}") from error
    except OarlockError as error:
        raise OarlockError(f"chip file {str(path)!r}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise OarlockError(f"expected {name!r} once, found it {count} times")
    return dict(pairs)


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise OarlockError(f"it is larger than the limit of {_MAX_FILE_BYTES:,} bytes")
    try:
        found = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise OarlockError(f"it is not valid JSON: {error}") from error
    if not isinstance(found, dict):
        raise OarlockError(f"expected a JSON object, found {_shown(found)}")
    if "base" not in found:
        return found
    base = found.pop("base")
    if not isinstance(base, str) or base not in BUILT_IN:
        raise _wrong("base", " or ".join(sorted(BUILT_IN)), base, BUILT_IN)
    inherited = _read(BUILT_IN[base])
    inherited["name"] = path.stem
    if isinstance(dtypes := found.get("dtypes"), list):  # an inherited op list narrows to the chip's own dtypes
        inherited["ops"] = {op: [x for x in listed if x in dtypes] for op, listed in inherited["ops"].items()}
    return inherited | found


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _wrong(field: str, expected: str, found: object, known: Collection[str] = ()) -> OarlockError:
    return OarlockError(f"field {field!r}: expected {expected}, found {_shown(found)}{suggest(str(found), known)}")


def _dtypes(field: str, found: object, allowed: frozenset[str]) -> frozenset[str]:
    if not isinstance(found, list):
        raise _wrong(field, "a list of dtypes", found)
    for name in found:
        if not isinstance(name, str) or name not in allowed:
            misspelt = str(name) not in oarlock.ALL_DTYPES
            raise _wrong(field, f"dtypes among {', '.join(sorted(allowed))}", name, allowed if misspelt else ())
    return frozenset(found)


def _op_list(found: object, dtypes: frozenset[str]) -> dict[str, frozenset[str]] | None:
    if found is None:
        return None
    if not isinstance(found, dict):
        raise _wrong("ops", "an object from ops to lists of dtypes, or null", found)
    known = oarlock.op_info_map()
    for op in found:
        if op not in known:
            raise _wrong("ops", "the name of an installed op", op, known)
    return {op: _dtypes(f"ops.{op}", listed, dtypes) for op, listed in found.items() if listed != []}


def _validated(found: dict[str, Any]) -> Chip:
    names = [field.name for field in fields(Chip)]
    for name in found:
        if name not in names:
            raise OarlockError(f"unknown field {name!r}{suggest(str(name), [*names, 'base'])}")
    if missing := [name for name in names if name not in found]:
        raise OarlockError(f"expected the fields {', '.join(missing)}, or a 'base' to take them from; found neither")
    if not isinstance(found["name"], str) or not found["name"].isprintable() or not found["name"]:
        raise _wrong("name", "one line of text", found["name"])
    for name, (low, high) in (_WHOLE | _REAL).items():
        value, whole = found[name], name in _WHOLE
        if type(value) not in (int, float) or not low <= value <= high or (whole and value % 1):
            raise _wrong(name, f"a {'whole ' * whole}number from {low:,} to {high:,}", value)
        found[name] = int(value) if whole else float(value)
    if found["alignment"].bit_count() != 1:
        raise _wrong("alignment", "a power of two", found["alignment"])
    dtypes = _dtypes("dtypes", found["dtypes"], DTYPES)
    if "float32" not in dtypes:
        raise _wrong("dtypes", "a list with float32, in which the units accumulate", found["dtypes"])
    found.update(dtypes=dtypes, ops=_op_list(found["ops"], dtypes))
    return Chip(**found)
