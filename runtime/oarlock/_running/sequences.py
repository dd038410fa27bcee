"""The offsets that a caller gives for a batch of sequences, as the vectors of lengths that a program reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock._stored import read_only
from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError, blame
from oarlock_core.program import Variable

#: By input: one list of offsets a level, outermost first.
Offsets = Mapping[str, Sequence[npt.ArrayLike]]


def fed_lengths(lod: Offsets, inputs: Mapping[str, Variable], fed: Mapping[str, Any]) -> dict[str, Array]:
    """Return the values of the `lengths` of the inputs."""
    if not isinstance(lod, Mapping):
        raise OarlockError(f"lod must map the names of inputs to lists of offsets, found a {type(lod).__name__}")
    found = {}
    for name, levels in lod.items():
        with blame(f"the lod of {name!r}"):
            if name not in fed:
                raise OarlockError("no input of that name is given")
            names, given = inputs[name].lengths, _as_levels(levels)
            if given and (len(given) != len(names) or not fed[name].ndim):
                raise OarlockError(f"the model takes {len(names)} levels of offsets there, found {len(given)}")
            ends = [len(offsets) - 1 for offsets in given[1:]] + list(fed[name].shape[:1])
            for level, (offsets, end) in enumerate(zip(given, ends, strict=False)):
                if offsets[0] != 0 or offsets[-1] != end or (offsets[1:] < offsets[:-1]).any():
                    what = "rows" if level == len(given) - 1 else "sequences of the next level"
                    raise OarlockError(f"level {level} must rise from 0 to the {end} {what}, found {offsets}")
                found[names[level]] = read_only(np.diff(offsets).astype(inputs[names[level]].dtype))
    return found


def _as_levels(levels: Any) -> list[Array]:
    try:
        arrays = [np.asarray(level) for level in levels]
    except (TypeError, ValueError):
        arrays = [np.empty(0)]
    if any(array.ndim != 1 or array.dtype.kind not in "iu" or not array.size for array in arrays):
        raise OarlockError("expected a list of whole numbers for each level, such as [[0, 2, 5]]")
    return arrays
