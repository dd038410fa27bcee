"""How a product divides: its right-hand side into panels as wide as a register tile, and its rows into blocks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import oarlock
from oarlock import Tensor, Value
from oarlock.extend import ITEM_SIZE
from oarlock_cpu.host import TILES
from oarlock_cpu.tiles import lanes_of, place_of
from oarlock_lang import Tracer, at_most, ceil_div, unravel, where
from oarlock_lang.epilogues import Terms, cost
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.toolkit.products import Axis

#: An item is one panel, against at most this many tiles of rows.
MAX_TILES = 12
#: So many weights stay in the second-level cache, beside the rows. A longer panel is taken a stretch at a time.
CACHED_BYTES = 2**18
_FAR_BYTES = 2**23


def pack(matrix: Value, depth_axes: int = 1) -> Value:
    """Pack a matrix into the panels that waste the fewest lanes."""
    columns, lanes = matrix.shape[-1], lanes_of(matrix.dtype)
    widths = [vectors * lanes for vectors in TILES]

    def waste(width: int) -> float:
        # A tile one vector wide loads as much as it computes, so it has to save a third to be worth it.
        return float(ceil_div(columns, width) * width * (1.5 if width == lanes else 1))

    width = min(widths, key=waste) if oarlock.is_static(columns) else widths[0]
    return pack_panels(matrix, width=width, depth_axes=depth_axes)


def shared_evenly(blocks: int, tiles: int, panels: int) -> int:
    """Return at least these blocks, so many that two threads get equal shares, of whole rows."""
    return blocks + blocks % 2 if blocks > 1 or (tiles > 1 and panels in (1, 3, 5)) else blocks


class Blocking(NamedTuple):
    """How the rows of a product with one packed weight divide into tiles and blocks."""

    vectors: int
    blocks: int
    cycles: float

    @classmethod
    def of(cls, rows: int, depth: int, packed: Tensor, activation: Terms) -> Blocking:
        vectors = packed.shape[-1] // lanes_of(packed.dtype)
        count = ceil_div(rows, TILES[vectors])
        blocks = shared_evenly(ceil_div(count, MAX_TILES), count, math.prod(packed.shape[:-1]) // max(depth, 1))
        return cls(vectors, blocks, count * TILES[vectors] / blocks * vectors * (depth / 2 + 2 + cost(activation) / 2))


def stretch_depth(rows: int, depth: int, packed: Tensor) -> int:
    """Return the most rows of a panel to take at a time. One tile reads them only once, so it takes them all."""
    width = packed.shape[-1]
    is_reused = rows > TILES[width // lanes_of(packed.dtype)]
    return CACHED_BYTES // width // ITEM_SIZE[packed.dtype] if is_reused else depth


def even_share(size: int, most: int) -> int:
    return max(ceil_div(size, max(ceil_div(size, max(most, 1)), 1)), 1)


def bounds(block: Any, blocks: Any, rows: Any, tile_rows: int) -> tuple[Any, Any]:
    """Return the first row of a block, and how many tiles it has. A tile that overhangs the last row repeats it."""
    first, end = (unravel((block + n) * ceil_div(rows, tile_rows), blocks)[0] for n in (0, 1))
    return first * tile_rows, end - first


def is_far(x: Tensor, out: Tensor) -> bool:
    """Return whether the rows come from main memory, so that each block had better fetch the next."""
    return x.nbytes + out.nbytes > _FAR_BYTES


def in_line(rows: int, columns: int) -> tuple[Axis, Axis]:
    """Return the axes of a matrix product, as a 1x1 convolution of one line of pixels."""
    return Axis(1, 1, 1, 1, 1, 0, 0, rows * columns), Axis(rows, rows, 1, 1, 1, 0, 0, columns)


def step_on(k: Tracer, place: Any, axes: Any) -> None:
    """Move the variables of an output pixel's image, row and column to the next pixel."""
    image, y, column = place
    column += 1
    with k.when(column == axes[1].size):
        image += y + 1 == axes[0].size
        y.set(where(y + 1 == axes[0].size, 0, y + 1))
        column.set(0)


def stepped(first: Any, step: Any, last: Any, count: int) -> list[Any]:
    """Return so many offsets a step apart, which stop at the last. A product for each would take longer."""
    found = [first]
    while len(found) < count:
        found.append(at_most(found[-1] + step, last))
    return found


def offsets_of(parts: Sequence[Tensor]) -> list[int]:
    """Return how many elements each lies after the first. A launch that uses them `is_pinned`."""
    return [(place_of(x) - place_of(parts[0])) // ITEM_SIZE[x.dtype] for x in parts]
