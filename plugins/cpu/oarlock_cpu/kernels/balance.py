"""Packs weights for the products of `pairs`, which add inputs to weights, and so need them to be of one size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oarlock import Array
from oarlock_ops.shapes import ceil_div

#: A norm beyond 2 to the power of plus or minus this is left alone.
MAX_EXPONENT = 40
#: A column pairs if at most this share of its weights are under a 64th of their rows' usual size.
MAX_SMALL, _SMALL = 1 / 16, 1 / 64
# The weights that are taken at a time, so that they stay in the cache.
_AT_ONCE = 2**16


class Balanced(NamedTuple):
    #: [panels, depth, width]. Each column has a norm near 1.
    packed: Array
    #: [panels, 3, width]: what each column was divided by, minus its own products, and whether it may not pair.
    columns: Array
    #: The usual size of each row's weights, for a column of norm 1.
    profile: Array


def signs(depth: int) -> Array:
    """Return the sign with which the product of each term and the next enters a paired sum."""
    return np.resize(np.array([1, 0, 0, -1, 0, 0], np.float32), depth) * (np.arange(depth) < depth // 6 * 6)


def _are_round(panels: Array) -> Array:
    found: Array = (np.rint(panels * 256) == panels * 256).all(1)
    return found


def balanced(matrix: Array, width: int) -> Balanced:
    """A column may not pair if its weights are uneven, or round numbers, whose sums a user expects to be exact."""
    (depth, length), count = matrix.shape, ceil_div(matrix.shape[1], width)
    packed, columns = np.zeros((count, depth, width), np.float32), np.zeros((count, 3, width), np.float32)
    energy, step = np.zeros(depth), ceil_div(_AT_ONCE, depth * width)
    with np.errstate(all="ignore"):
        for first in range(0, count, step):
            panels, (scales, own, is_plain) = packed[first : first + step], columns[first : first + step].swapaxes(0, 1)
            for panel, start in zip(panels, range(first * width, length, width), strict=False):
                panel[:, : length - start] = matrix[:, start : start + width]
            log_norms = np.log2(np.einsum("pij,pij->pj", panels, panels)) / 2
            is_moderate = np.abs(log_norms) <= MAX_EXPONENT
            is_zero = ~is_moderate if is_moderate.all() else ~panels.any(1)
            is_round = _are_round(panels) if (_are_round(panels[:, :8]) & ~is_zero).any() else False
            is_plain[:], scales[:] = (is_round | ~is_moderate) & ~is_zero, np.exp2(np.rint(log_norms))
            panels *= np.where(is_moderate, 1 / scales, 1)[:, None]
            scales[~is_moderate & ~is_zero] = 1
            usual = panels if (is_moderate | is_zero).all() else np.where(is_moderate[:, None], panels, 0)
            energy += np.einsum("pij,pij->i", usual, usual)
            for start, sign in (0, -1), (3, 1):
                own += sign * np.einsum("pij,pij->pj", *(panels[:, n : depth // 6 * 6 : 6] for n in (start, start + 1)))
    profile = np.sqrt(energy / (energy.sum() or 1)).astype(np.float32)
    for first in range(0, count, step):
        small = (np.abs(packed[first : first + step]) < profile[:, None] * _SMALL).sum(1, dtype=np.int16)
        columns[first : first + step, 2] += (small > depth * MAX_SMALL) & (columns[first : first + step, 0] != 0)
    return Balanced(packed, columns, profile)
