"""The limits on shapes, and what stands in for sizes and elements that are not at hand."""

from __future__ import annotations

import math

import numpy as np

from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError
from oarlock_core.sizes import derive, estimate, require
from oarlock_core.values import Value

MAX_ELEMENTS = 2**31 - 1
MAX_RANK = 32
_MAX_NUMBERS = 2**16
# Stands in for unknown sizes until real ones come. It survives the five halvings of a typical network.
_GUESSED_SIZE = 64


def _fits(*shape: int) -> bool:
    return not shape or (min(shape) >= 0 and math.prod(filter(None, shape)) <= MAX_ELEMENTS)


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse negative sizes, and tensors past the limits."""
    if len(shape) > MAX_RANK:
        raise OarlockError(f"a tensor of rank {len(shape)} is past the limit of {MAX_RANK}")
    fits = derive(_fits, *shape)
    fault = "" if estimate(fits) else f"shape {list(shape)} is negative, or too large"
    require(fits, fault and f"{fault}: the limit is {MAX_ELEMENTS} elements")


def check_argument(value: Value) -> None:
    if estimate(value.size) > _MAX_NUMBERS:
        raise OarlockError(f"{value} is too large to be an argument: the limit is {_MAX_NUMBERS} elements")


def guess_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size if size >= 0 else _GUESSED_SIZE for size in shape)


def typical_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a guess whose batch, if unknown, is one."""
    return guess_shape((1, *shape[1:]) if shape and shape[0] < 0 else shape)


def placeholder(shape: tuple[int, ...], dtype: str) -> Array:
    """Return made-up elements, which take no memory, for a tensor whose real ones are not at hand."""
    check_shape(guess_shape(shape))
    return np.broadcast_to(np.ones((), dtype), guess_shape(shape))
