"""Comparisons, and operations on bits and truth values."""

from __future__ import annotations

import numpy as np

from oarlock import ALL_DTYPES, INTEGERS, Array, Value, require
from oarlock_ops.kernels.elementwise import elementwise, less

BITS = INTEGERS | {"bool"}


@elementwise(ALL_DTYPES, result="bool")
def equal(x: Array, y: Array) -> Array:
    return np.equal(x, y)


@elementwise(BITS)
def bitwise_and(x: Array, y: Array) -> Array:
    return np.bitwise_and(x, y)


@elementwise(BITS)
def bitwise_or(x: Array, y: Array) -> Array:
    return np.bitwise_or(x, y)


@elementwise(BITS)
def bitwise_xor(x: Array, y: Array) -> Array:
    return np.bitwise_xor(x, y)


def bitwise_not(x: Value) -> Value:
    require(x.dtype in BITS, f"expected integers or truth values, found {x}")
    return bitwise_xor(x, np.invert(np.zeros((), x.dtype)))


def less_equal(x: Value | float, y: Value | float) -> Value:
    return bitwise_or(less(x, y), equal(x, y))
