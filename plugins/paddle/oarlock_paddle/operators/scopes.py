"""What control ops share: reading a `Scope`, whose variables hold tensors or tensor arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from oarlock import OarlockError, Scope


class TensorArray(tuple[Any, ...]):
    """Its tensors, with None where none has been written or, in a gradient, for zeros. It never changes."""


def only(scope: Scope, slot: str) -> Any:
    """Return what the one variable in an input slot holds."""
    names = scope.inputs(slot)
    if len(names) != 1:
        raise OarlockError(f"input {slot!r} takes one variable, found {len(names)}")
    held = scope.get(names[0])
    if held is None:
        raise OarlockError(f"it reads the variable {names[0]!r} before anything has written it")
    return held


def array_in(scope: Scope, name: str) -> TensorArray:
    """Return the array that a variable holds, which is empty until it is written."""
    held = scope.get(name)
    if held is not None and not isinstance(held, TensorArray):
        raise OarlockError(f"the variable {name!r} is not a tensor array")
    return held or TensorArray()


def one_element(scope: Scope, slot: str, kinds: str) -> Any:
    """Return the element of the tensor in an input slot, whose dtype is of one of NumPy's `kinds`."""
    array = scope.read(only(scope, slot))
    if array.dtype.kind not in kinds or (array.size != 1 and not scope.dry):
        wanted = "bool" if kinds == "b" else "integer"
        raise OarlockError(f"input {slot!r} must be one {wanted}, found {array.dtype}{list(array.shape)}")
    return 0 if scope.dry else array.item()


def zeros(scope: Scope, like: Any) -> Any:
    return scope.call("fill_zeros_like", {"X": [like]}) if hasattr(like, "dtype") else TensorArray()


def total(scope: Scope, parts: Sequence[Any]) -> Any:
    """Return the sum of tensors, or of tensor arrays."""
    if len(parts) < 2:
        return parts[0] if parts else None
    if hasattr(parts[0], "dtype"):
        return scope.call("sum", {"X": list(parts)})
    columns = ([array[index] for array in parts if index < len(array)] for index in range(max(map(len, parts))))
    return TensorArray(total(scope, [x for x in column if x is not None]) for column in columns)
