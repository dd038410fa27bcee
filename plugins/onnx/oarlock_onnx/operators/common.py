"""What the families share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Value


def ints(*numbers: Any) -> Array:
    """Return an int64 vector, for an example."""
    return np.array(numbers, np.int64)


def listed(*sources: Value | Sequence[int] | None) -> tuple[int, ...] | None:
    """Return the integers that an input gives or, in older versions, an attribute; None if neither does."""
    return None if all(source is None for source in sources) else oarlock.int_array(*sources)


def wide(x: Value) -> Value:
    """Return half-precision numbers as float32, in which squares and sums do not overflow."""
    result: Value = x.astype("float32") if x.dtype in ("float16", "bfloat16") else x
    return result
