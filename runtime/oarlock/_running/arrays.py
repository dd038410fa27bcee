"""The arrays that pass between a session and its caller: weights and inputs are checked, and results are copies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock._compiler.checking import CheckedProgram
from oarlock._stored import Stored, read_only, to_host
from oarlock_core.dtypes import Array, to_array
from oarlock_core.errors import OarlockError, blame, listing, suggest
from oarlock_core.program import Program, VarKind


def checked_weights(program: Program, checked: CheckedProgram, given: Mapping[str, npt.ArrayLike]) -> dict[str, Stored]:
    """Return the program's weights, or those given in their place, as arrays that nobody else can change."""
    persistables, stored = checked.persistables, dict[str, Stored]()
    for name, value in {**program.params, **given}.items():
        if name not in persistables:
            raise OarlockError(f"params: {name!r} is not a persistable variable{suggest(name, persistables)}")
        with blame(f"parameter {name!r}"):
            array, declared = to_array(value), persistables[name]
            if not declared.admits(array.shape) or array.dtype != declared.dtype:
                expected = f"{declared.dtype}{list(declared.shape)}"
                raise OarlockError(f"expected {expected}, found {array.dtype}{list(array.shape)}")
        stored[name] = read_only(array.copy()) if array.flags.writeable or name in given else array
    needed = [*checked.free[0], *checked.outputs]
    tensors = {name for name, variable in persistables.items() if variable.kind == VarKind.TENSOR}
    if missing := [name for name in needed if name in tensors and name not in stored and name not in checked.inputs]:
        cause = f"the weights file {program.missing_params!r} is missing, so " if program.missing_params else ""
        raise OarlockError(f"{cause}there are no values for the parameters {listing(missing, 3)}")
    return stored


class Params(Mapping[str, Array]):
    """A live view of a session's weights, which hands out copies."""

    def __init__(self, stored: Mapping[str, Stored]) -> None:
        self._stored = stored

    def __getitem__(self, name: str) -> Array:
        return np.array(to_host(self._stored[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def fetched(names: Sequence[str], variables: Mapping[str, Any], constants: Mapping[str, Array]) -> list[Array]:
    """Return some variables as arrays that belong to the caller."""
    outputs: list[Array] = []
    given: set[int] = set()
    for name in names:
        held: Any = variables.get(name, constants.get(name))
        if not hasattr(held, "dtype"):
            why = "nothing has written it" if held is None else "it is not one tensor; stack or concat it first"
            raise OarlockError(f"cannot fetch {name!r}: {why}")
        array = to_host(held)
        outputs.append(array if array.flags.writeable and id(array) not in given else array.copy())
        given.add(id(outputs[-1]))
    return outputs


def as_state(held: Any, before: Any, outputs: Sequence[Array]) -> Any:
    """Return what to keep of a persistable that was `before` when the run began."""
    if not isinstance(held, np.ndarray) or held is before:
        return held
    # A read-only array may be the caller's feed, and an output is the caller's.
    shared = not held.flags.writeable or any(held is output for output in outputs)
    return read_only(held.copy() if shared else held)
