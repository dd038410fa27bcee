"""Gathers the rows of a paired product in the scratch memory, each scaled by a power of two to a norm near 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from oarlock import Array, Tensor
from oarlock_cpu import tiles
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels import balance, blocks
from oarlock_cpu.tiles import load_row
from oarlock_lang import Tracer, at_least, at_most, below, bitcast, cast, ceil_div, fma, splat, unravel, where
from oarlock_ops.toolkit.products import Axis

#: A gathered tile has `SLOTS` each for its rows' norms, their own products, and whether they may not pair. Then comes
#: a `GROUP` of each row's terms in turn, so that one pointer serves all rows.
SLOTS, GROUP = 16, 48
NORM, OWN, IS_PLAIN, TERMS = range(0, 4 * SLOTS, SLOTS)
# A row pairs if the sizes of its products with a usual column sum to this share of its norm. Normal inputs give 0.8.
_MIN_SPREAD = 1 / 12
# Also, twice `balance.MAX_SMALL` of those products must reach this share of the size that even terms would give. So a
# column that pairs cannot be small at all the terms that matter.
_MIN_TERM = 1 / 16


def pieces_of(parts: Sequence[Tensor], down: Axis, across: Axis) -> Array:
    """Return, for each piece of a row: its offset from the first part, its length, its start, and its place."""
    pieces, begun, offsets = [], 0, blocks.offsets_of(parts)
    for dy, dx in np.ndindex(down.taps, across.taps):
        for offset, part in zip(offsets, parts, strict=True):
            place = dy * down.dilation - down.before, dx * across.dilation - across.before
            pieces.append((offset, part.shape[-1], begun, *place))
            begun += part.shape[-1]
    return np.array(pieces, np.int64)


def read_row(k: Tracer, x: Any, pieces: Any, axes: Any, place: Any, line: Any) -> None:
    """Copy what one output pixel reads. Whole vectors overrun what they should fill, and the next copy covers that."""
    (down, across), (image, y, column) = axes, place
    for piece in k.range(pieces.shape[0]):
        offset, length, begun, dy, dx = (pieces[piece, n] for n in range(5))
        top, left = y * down.stride + dy, column * across.stride + dx
        source = x.at(offset + ((image * down.length + top) * across.length + left) * length)
        with k.when(below(top, down.length) & below(left, across.length)):
            for n in k.range(0, length, LANES):
                line.store(begun + n, source.load(n, LANES), LANES)
        with k.otherwise():
            for n in k.range(0, length, LANES):
                line.store(begun + n, 0, LANES)


def add_row(k: Tracer, line: Any, depth: Any, profile: Any, tile: Any, row: Any, height: int) -> None:
    """Put a row in its tile, scaled if it is moderate. The `signs` follow the `profile`, both in whole groups."""
    for n in range(0, GROUP + LANES, LANES):
        line.store(depth + n, 0, LANES)
    (squares, sizes, own, bulk), length = tiles.zeros(k, 4, GROUP // LANES), ceil_div(depth, GROUP) * GROUP
    for j in k.range(0, length, GROUP):
        for total, x in zip(squares, load_row(line.at(j), len(own)), strict=True):
            total.set(fma(x, x, total))
    square = k.sum(reduce(add, squares))
    exponent = (bitcast(square, "int32") >> 23) - 126 >> 1
    is_moderate = abs(exponent) <= balance.MAX_EXPONENT
    factor, norm = (where(is_moderate, bitcast(127 + n << 23, "float32"), 1) for n in (-exponent, exponent))
    factors, least = splat(factor, LANES), splat(norm * (_MIN_TERM / cast(depth, "float32")), LANES)
    for j in k.range(0, length, GROUP):
        for n, x in enumerate(load_row(line.at(j), len(own))):
            at = j + n * LANES
            sizes[n] += (size := abs(x) * profile.load(at, LANES))
            bulk[n].set(where(size >= least, bulk[n] + 1, bulk[n]))
            own[n].set(fma(x * profile.load(length + at, LANES), line.load(at + 1, LANES), own[n]))
            tile.store(TERMS + row * GROUP + j * height + n * LANES, x * factors, LANES)
    size, count, product = (k.sum(reduce(add, each)) for each in (sizes, bulk, own))
    may_pair = is_moderate & (size * size >= square * _MIN_SPREAD**2) & (count >= depth * (2 * balance.MAX_SMALL))
    tile[NORM + row], tile[OWN + row], tile[IS_PLAIN + row] = norm, product * factor * factor, ~may_pair


def each_term(
    k: Tracer, tile: Any, height: int, start: Any, stop: Any, step: int, between: Callable[[], None]
) -> Iterator[tuple[Any, list[Any]]]:
    """Loop along a tile's depth, giving the position and where each row has its term. `between` runs once a group."""
    for begun in k.range(unravel(start, GROUP)[0] * GROUP, stop, GROUP):
        group = tile.at(TERMS + begun * (height - 1))
        between()
        for i in k.range(at_least(begun, start), at_most(begun + GROUP, stop), step):
            terms = tiles.opaque(k, group.at(i))
            yield i, [terms.at(r * GROUP) for r in range(height)]
