"""How much polygons overlap. A polygon is (x, y, x, y, ...) along the first axis; it need not be convex."""

from __future__ import annotations

import numpy as np

from oarlock import Array

# How many places at which an edge meets a strip are held at a time.
_BLOCK = 2**20


def _areas(polygons: Array) -> Array:
    x, y = polygons[0::2], polygons[1::2]
    return np.asarray(np.abs((x * np.roll(y, -1, 0) - y * np.roll(x, -1, 0)).sum(0)) / 2)


def _shared_areas(a: Array, b: Array) -> Array:
    """Cut the plane into upright strips in which no edges end or cross. In each, the shared height is linear."""
    x, y = (np.concatenate([a[axis::2], b[axis::2]]).T for axis in (0, 1))
    corners = len(a) // 2
    following = np.concatenate([np.roll(np.arange(corners), -1), np.roll(np.arange(corners), -1) + corners])
    dx, dy = x[:, following] - x, y[:, following] - y
    i, j = np.triu_indices(2 * corners, 1)
    turn = dx[:, i] * dy[:, j] - dy[:, i] * dx[:, j]
    reach = ((x[:, j] - x[:, i]) * dy[:, j] - (y[:, j] - y[:, i]) * dx[:, j]) / np.where(turn == 0, np.inf, turn)
    cuts = np.sort(np.concatenate([x, x[:, i] + reach.clip(0, 1) * dx[:, i]], 1))
    middles = (cuts[:, 1:, None] + cuts[:, :-1, None]) / 2
    meets = (x[:, None] <= middles) != (x[:, None, following] <= middles)
    heights = np.where(meets, y[:, None] + (middles - x[:, None]) * (dy / np.where(dx == 0, 1, dx))[:, None], 0)
    order = heights.argsort(2)
    meets, heights = np.take_along_axis(meets, order, 2), np.take_along_axis(heights, order, 2)
    # A point is inside a polygon if an odd number of its edges pass below.
    inside = (meets & (order < corners)).cumsum(2) & (meets & (order >= corners)).cumsum(2) & 1
    return np.asarray(((np.diff(heights) * inside[..., :-1]).sum(2) * np.diff(cuts)).sum(1))


def polygon_overlaps(a: Array, b: Array) -> Array:
    """Return the intersection over union of pairs of polygons, [numbers, pairs]. It is 0 if either has no area."""
    dtype = a.dtype
    a, b = np.broadcast_arrays(a.astype(np.float64), b.astype(np.float64))
    near = np.ones(a.shape[1], bool)
    for axis in 0, 1:
        near &= (a[axis::2].max(0) > b[axis::2].min(0)) & (b[axis::2].max(0) > a[axis::2].min(0))
    overlaps, pairs, step = np.zeros(len(near), dtype), np.flatnonzero(near), max(_BLOCK // len(a) ** 3, 1)
    for start in range(0, len(pairs), step):
        chosen = pairs[start : start + step]
        first, second, shared = _areas(a[:, chosen]), _areas(b[:, chosen]), _shared_areas(a[:, chosen], b[:, chosen])
        overlaps[chosen] = np.where(first * second * shared == 0, 0, shared / (first + second - shared))
    return overlaps
