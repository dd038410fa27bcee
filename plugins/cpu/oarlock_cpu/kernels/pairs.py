"""Products with a third fewer multiplications, for processors whose adders would otherwise be idle.

By Winograd's identity of 1968, `x * v + y * w` is `(x + w) * (y + v) - x * y - v * w`. The last two are the own
products of a row and of a column, so they are summed only once. Of each three terms two are paired like this, which
keeps multipliers and adders equally busy. Every other pair has its signs turned, so that own products mostly cancel.

The error goes by the norms of the row and the column. A tile for which that is worse than usual is summed directly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import Tensor, Value
from oarlock_cpu import host, reach, tiles
from oarlock_cpu.host import LANES, SCRATCH
from oarlock_cpu.kernels import balance, blocks, gathering
from oarlock_cpu.kernels.gathering import GROUP, IS_PLAIN, NORM, OWN, SLOTS
from oarlock_cpu.tiles import Tile, in_order, load_row, opaque, routine
from oarlock_lang import Launch, Part, Tracer, any_, at_most, ceil_div, flat, fma, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms, cost
from oarlock_ops.toolkit.products import Axis

#: The register tiles, best first: vectors across, and rows.
TILES = {3: 6, 2: 10}
# Gathering a row pays from so many columns on, and a tile's beginning and end from such a depth.
_MIN_ROWS, _MIN_COLUMNS, _MIN_DEPTH, _MAX_DEPTH = 24, 96, 128, 2**13
# The tiles of a block. Few are best only if tensors stream from main memory past weights that stay in the cache.
_FEW_TILES, _MAX_TILES = 3, 18
# The terms that are taken at a time, so that their weights stay in the cache.
_STRETCH = 16 * GROUP


class _Sizes(NamedTuple):
    rows: Any
    depth: Any
    columns: Any
    blocks: Any
    #: The floats that a gathered row takes.
    pitch: Any
    stretch: Any
    #: How much of the next block to fetch with each group of terms.
    share: Any
    streaming: Any = host.STREAMING


def _add_three(k: Tracer, tile: Tile, rows: list[Any], b: Any, is_turned: bool) -> None:
    vectors = [load_row(b.at(n * len(tile[0]) * LANES), len(tile[0])) for n in range(3)]
    for sums, row in zip(tile, rows, strict=True):
        x, y, z = row[0], row[1], row[2]
        for total, v, w, u in zip(sums, *vectors, strict=True):
            factors = (x - w, v - y) if is_turned else (x + w, y + v)
            total.set(in_order(k, fma(*factors, fma(z, u, total))))


def _gather(k: Tracer, x: Any, pieces: Any, axes: Any, profile: Any, sizes: _Sizes, block: Any, height: int) -> None:
    """Fill the scratch memory with one row as it is, and then a block's tiles. Those repeat the last row."""
    line, (first, count) = tiles.scratch(k), block
    place = list(map(k.var, unravel(first, axes[0].size, axes[1].size)))
    for index in k.range(count):
        for row in k.range(height):
            with k.when(first + index * height + row < sizes.rows):
                gathering.read_row(k, x, pieces, axes, place, line)
            tile = line.at(GROUP + (1 + index * height) * sizes.pitch)
            gathering.add_row(k, line, sizes.depth, profile, tile, row, height)
            blocks.step_on(k, place, axes)


@routine
def paired(
    k: Tracer,
    tensors: Any,
    pieces: Any,
    axes: Any,
    sizes: _Sizes,
    epilogue: Epilogue,
    *,
    vectors: int,
    activation: Terms,
) -> None:
    """An item is one panel of a block. `about` has the profile, the signs, and then each panel's `columns`."""
    (x, weight, about, out), (rows, depth, columns, _, pitch, stretch, share, streaming) = tensors, sizes
    height, width, line, held = TILES[vectors], vectors * LANES, tiles.scratch(k), tiles.held(k)
    panels, last_pair = ceil_div(columns, width), unravel(depth, 6)[0] * 6
    targets, kept = k.local("index", height), k.local("float32", _MAX_TILES * height * width)
    for item in k.items():
        block, panel = unravel(item, panels)
        first, count = blocks.bounds(block, sizes.blocks, rows, height)
        with k.when(held[0] != block):
            held[0] = block
            _gather(k, x, pieces, axes, about, sizes, (first, count), height)
        weights, pace = weight.at(panel * width * depth), at_most(ceil_div(width, count), 8)
        scales, own, marks = (opaque(k, about.at(2 * (pitch - SLOTS) + (panel * 3 + n) * width)) for n in range(3))
        may_pair = ~any_(reduce(add, load_row(marks, vectors)) != 0) & (rows > 1)
        fetched = k.var((first + count * height) * depth + unravel(panel * count * height * depth, panels)[0])

        def fetch() -> None:
            for n in k.range(0, share, LANES):
                k.prefetch(x.at(fetched + n))
            fetched.set(fetched + share)

        for turn in k.range(ceil_div(depth, stretch) * count):
            number, index = unravel(turn, count)
            begun, ended = number * stretch, at_most((number + 1) * stretch, depth)
            a = opaque(k, line.at(GROUP + (1 + index * height) * pitch))
            sums = opaque(k, kept.at(index * height * width))
            ahead = weights.at(ended * width + (index * (ended - begun) - begun) * pace)
            with k.when(ended == depth):
                for r in k.range(height):
                    targets[r] = at_most(first + index * height + r, rows - 1) * columns
                tiles.claim(k, out, epilogue, targets, panel * width, height, width)
            is_paired = may_pair & ~any_(a.load(IS_PLAIN, Part(height, SLOTS)) != 0)
            tile, middle = tiles.zeros(k, height, vectors), where(is_paired, at_most(ended, last_pair), begun)
            with k.when(begun > 0):
                tiles.load_dense(sums, tile)
            with k.otherwise(), k.when(is_paired):
                for r, row in enumerate(tile):
                    for total, vector in zip(row, load_row(own, vectors), strict=True):
                        total.set(vector - a[OWN + r])
            for i, lines in gathering.each_term(k, a, height, begun, middle, 6, fetch):
                for n in 0, 2, 4:
                    k.prefetch(ahead.at((i + n) * pace))
                factors = opaque(k, weights.at(i * width))
                for n in 0, 3:
                    _add_three(k, tile, [row.at(n) for row in lines], factors.at(n * width), n > 0)
            with k.when(rows == 1):
                a[NORM] = 1
                tiles.add_one_row(k, tile, line, weights, depth, streaming)
            with k.otherwise():
                for i, lines in gathering.each_term(k, a, height, middle, ended, 1, fetch):
                    k.prefetch(ahead.at(i * pace))
                    tiles.add_outer_product(k, tile, lines, weights.at(i * width))
            with k.when(ended < depth):
                tiles.store_dense(sums, tile)
            with k.otherwise():
                biases = epilogue.begin(k, panel * width, [LANES] * vectors)
                for r, row in enumerate(tile):
                    for total, scale, bias in zip(row, load_row(scales, vectors), biases, strict=True):
                        total.set(fma(total * a[NORM + r], scale, bias))
                tiles.finish(k, tile, epilogue, activation, out, targets, panel * width, columns - panel * width)


def pack(matrix: Value, shape: Sequence[int], depth_axes: int = 1) -> tuple[Value, Value] | None:
    """Return a matrix as `blocks.pack` does, and what `launch` needs to know of it; or None if pairs would not pay.

    `shape` has the sizes whose product is the rows.
    """
    if not host.PAIRS or matrix.constant is None or matrix.dtype != "float32":
        return None
    (*outer, columns), widths = matrix.shape, [vectors * LANES for vectors in TILES]
    depth, rows = matrix.size // max(columns, 1), math.prod(size for size in shape if oarlock.is_static(size))
    has_few = oarlock.is_static(tuple(shape)) and rows < _MIN_ROWS
    if has_few or columns < _MIN_COLUMNS or not _MIN_DEPTH <= depth <= _MAX_DEPTH or {*outer[:-depth_axes]} - {1}:
        return None

    def work(width: int) -> float:
        spare_rows = -rows % TILES[width // LANES] / rows if rows >= _MIN_ROWS else 0
        return float(ceil_div(columns, width) * width * (1 + spare_rows) * (1 if width == widths[0] else 1.03))

    width = min(widths, key=work)
    packed, notes, profile = balance.balanced(matrix.constant.reshape(depth, columns), width)
    if notes[:, 2].any(1).mean() > 0.5:
        return None
    by_term = np.pad(np.array([profile, balance.signs(depth)], np.float32), [(0, 0), (0, -depth % GROUP)])
    packed = packed.reshape(*outer[:-depth_axes], -1, *outer[-depth_axes:], width)
    return oarlock.constant(packed), oarlock.constant(np.concatenate([by_term.ravel(), notes.ravel()]))


def launch(
    parts: Sequence[Tensor],
    packed: Tensor,
    about: Tensor,
    out: Tensor,
    epilogue: Epilogue,
    activation: Terms,
    axes: Sequence[Axis] = (),
) -> Launch:
    """The `parts` side by side are the input. Without `axes`, each of its rows gives one of the output."""
    x, columns, width = parts[0], out.shape[-1], packed.shape[-1]
    rows, panels, vectors, height = out.size // columns, ceil_div(columns, width), width // LANES, TILES[width // LANES]
    depth, count = packed.size // (panels * width), ceil_div(rows, height)
    axes = tuple(axes or blocks.in_line(rows, columns))
    pitch, is_far = depth + -depth % GROUP + SLOTS, blocks.is_far(x, out)
    most = _FEW_TILES if is_far and packed.nbytes <= blocks.CACHED_BYTES else _MAX_TILES
    most = min(most, SCRATCH // (4 * height * pitch) - 1)
    shares = min(count, blocks.shared_evenly(ceil_div(count, most), count, panels))
    stretch = blocks.even_share(ceil_div(depth, GROUP), _STRETCH // GROUP if count > 1 else depth) * GROUP
    share = ceil_div(height * GROUP, panels * LANES) * LANES if is_far and x.size == rows * depth else 0
    cycles = count * height / shares * vectors * (depth / 3 + 3 + cost(activation) / 2)
    tensors = tuple(map(flat, (x, packed, about, out)))
    sizes = _Sizes(rows, depth, columns, shares, pitch, stretch, share)
    args = tensors, gathering.pieces_of(parts, *axes), axes, sizes, epilogue
    found = paired(shares * panels, cycles, *args, vectors=vectors, activation=activation)
    found.is_pinned = len(parts) > 1
    return found if parts[1:] else found.reaching(reach.of_blocks, tensors, epilogue, axes, height, shares, panels)
