"""The product kernels of the GPU shape.

A product too small to fill the device is *split*: several teams each take a stretch of its depth, and leave their sums
in the scratch memory. A second launch adds those up, always in the same order.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from oarlock import Tensor
from oarlock.extend import ITEM_SIZE
from oarlock_lang import Launch, Part, Tracer, at_most, below, cast, ceil_div, fma, unravel, where
from oarlock_lang.epilogues import Terms
from oarlock_lang.language.halves import computed_as
from oarlock_opencl.geometry import ITEMS_A_UNIT, PANEL, SCRATCH_BYTES, Geometry, Tile
from oarlock_opencl.kernels.tiles import Problem, finish, routine

#: Up to this many rows, a product reads each weight once, straight into a register.
FEW_ROWS = 4
# A tile that is not the thinnest must have this much depth to repay the storing of its sums.
_WORTHWHILE_DEPTH = 128


class Split(NamedTuple):
    """`sums` is [products, count, rows, outputs padded to whole panels]. With a `count` of 1 it is not used."""

    count: Any
    stretch: Any
    sums: Any

    def at(self, g: Problem, product: Any, part: Any, row: Any, column: Any) -> Any:
        padded = ceil_div(g.outputs, PANEL) * PANEL
        return self.sums.aligned().at(((product * self.count + part) * g.rows + row) * padded + column)


def _finish(k: Tracer, g: Problem, activation: Terms, product: Any, target: Any, column: Any, total: Any) -> None:
    (added,) = g.epilogue.begin(k, g.starts[product, 3] + column, [count := Part(g.outputs - column, k.lanes)])
    finish(k, g.epilogue, activation, g.out, total + added, g.starts[product, 2] + target + column, count)


@routine
def product_on_gpu(k: Tracer, g: Problem, split: Split, *, tile: Tile, activation: Terms) -> None:
    """A team walks the taps and channels `PANEL` at a time through local memory, fetching ahead as it multiplies."""
    down, across, lanes, me, dtype = g.down, g.across, k.lanes, k.team(tile.items), computed_as(g.x.dtype)
    pitch, team_columns = tile.rows + 4, tile.columns // tile.item_columns  # the padding spreads columns over the banks
    x_slice, w_slice = (k.local(dtype, PANEL * size, "local").aligned() for size in (pitch, tile.columns))
    pixels, blocks = (
        k.local("index", 4 * tile.rows, "local"),
        (ceil_div(g.rows, tile.rows), ceil_div(g.outputs, tile.columns)),
    )
    product, part, block, panel = unravel(k.span()[0], split.count, *blocks)
    depth, x_start, weight_start = down.taps * across.taps * g.inputs, g.starts[product, 0], g.starts[product, 1]
    first, end = part * split.stretch, at_most((part + 1) * split.stretch, depth)
    for r in k.range(me, tile.rows, tile.items):
        place = unravel(at_most(block * tile.rows + r, g.rows - 1), down.size, across.size)
        for n, value in enumerate(g.pixel(*place)):
            pixels[4 * r + n] = value
    k.barrier()
    my_rows, my_vector = unravel(me, team_columns)
    my_columns = [(my_vector + n * team_columns) * lanes for n in range(tile.item_columns // lanes)]
    sums = [[k.var(k.zeros(dtype)) for _ in my_columns] for _ in range(tile.item_rows)]
    # Work-items fetch weights in their packed order: along a panel's row, down the panel, then to the next panel.
    (x_row, x_depth), vectors = unravel(me, PANEL), PANEL * tile.columns // lanes
    x_next = [(x_row + r, k.var(cast(0, dtype))) for r in range(0, tile.rows, tile.items // PANEL)]
    w_next = [
        (me + n < vectors, unravel(me + n, PANEL, PANEL // lanes), k.var(k.zeros(dtype)))
        for n in range(0, vectors, tile.items)
    ]

    def tap_of(index: Any) -> list[Any]:
        found = [k.var(0), k.var(0), k.var(index)]
        with k.when(depth != g.inputs):
            for variable, value in zip(found, unravel(index, across.taps, g.inputs), strict=True):
                variable.set(value)
        return found

    for base in k.range(first, end + PANEL, PANEL):
        with k.when(base < end):
            ty, tx, channel = tap_of(base + x_depth)
            for r, value in x_next:
                y, left = pixels[4 * r + 1] + ty * down.dilation, pixels[4 * r + 2] + tx * across.dilation
                value.set(0)
                with k.when((base + x_depth < end) & below(y, down.length) & below(left, across.length)):
                    value.set(g.x[x_start + ((pixels[4 * r] + y) * across.length + left) * g.channels + channel])
            for is_mine, (number, row, vector), value in w_next:
                column = panel * tile.columns + number * PANEL
                value.set(0)
                with k.when(is_mine & (base + row < end) & (column < g.outputs)):
                    ty, tx, channel = tap_of(base + row)
                    offset = ty * down.weight_step + tx * across.weight_step + channel * PANEL + vector * lanes
                    start = weight_start + (column >> PANEL.bit_length() - 1) * g.panel_size
                    value.set(g.weight.aligned().load(start + offset, lanes))
        with k.when(base > first):
            for i in range(PANEL):
                weights = [w_slice.at(column).load(i * tile.columns, lanes) for column in my_columns]
                for r, totals in enumerate(sums):
                    factor = x_slice.at(my_rows * tile.item_rows)[i * pitch + r]
                    for total, weight in zip(totals, weights, strict=True):
                        total.set(fma(factor, weight, total))
        k.barrier()
        for r, value in x_next:
            x_slice[x_depth * pitch + r] = value
        for is_mine, (number, row, vector), value in w_next:
            with k.when(is_mine):
                w_slice.store(row * tile.columns + number * PANEL + vector * lanes, value, lanes)
        k.barrier()
    for r in k.range(tile.item_rows):  # a loop, so that the epilogue is compiled once
        for column, *totals in zip((panel * tile.columns + column for column in my_columns), *sums, strict=True):
            row, total = block * tile.rows + (mine := my_rows * tile.item_rows + r), totals[0]
            for n, other in enumerate(totals[1:], 1):
                total = where(r == n, other, total)
            with k.when((row < g.rows) & (column < g.outputs)):
                with k.when(split.count > 1):
                    split.at(g, product, part, row, column).store(0, total, lanes)
                with k.otherwise():
                    _finish(k, g, activation, product, pixels[4 * mine + 3], column, total)


@routine
def product_of_few_rows(k: Tracer, g: Problem, split: Split, *, activation: Terms) -> None:
    """A team has one panel. Its members take the panel's rows in turn, and add up through local memory."""
    me, lanes, dtype, across = k.team(), k.lanes, computed_as(g.x.dtype), PANEL // k.lanes
    product, part, panel = unravel(k.span()[0], split.count, ceil_div(g.outputs, PANEL))
    (turn, vector), turns = unravel(me, across), k.renderer.team // across
    x, weights = g.x.at(g.starts[product, 0]), g.weight.aligned().at(g.starts[product, 1] + panel * g.panel_size)
    sums = [k.var(k.zeros(dtype)) for _ in range(FEW_ROWS)]
    for i in k.range(part * split.stretch + turn, at_most((part + 1) * split.stretch, g.inputs), turns):
        factors = weights.load(i * PANEL + vector * lanes, lanes)
        for r, total in enumerate(sums):
            total.set(fma(x[at_most(r, g.rows - 1) * g.channels + i], factors, total))
    shared, column = k.local(dtype, FEW_ROWS * turns * PANEL, "local").aligned(), panel * PANEL + vector * lanes
    for r, total in enumerate(sums):
        shared.store((r * turns + turn) * PANEL + vector * lanes, total, lanes)
    k.barrier()
    for row in k.range(turn, at_most(g.rows, FEW_ROWS), turns):
        total = k.var(k.zeros(dtype))
        for other in k.range(turns):
            total += shared.load((row * turns + other) * PANEL + vector * lanes, lanes)
        with k.when(split.count > 1):
            split.at(g, product, part, row, column).store(0, total, lanes)
        with k.otherwise(), k.when(column < g.outputs):
            _finish(k, g, activation, product, row * g.across.out_step, column, total)


@routine
def add_up(k: Tracer, g: Problem, split: Split, *, activation: Terms) -> None:
    for item in k.items():
        product, row, vector = unravel(item, g.rows, ceil_div(g.outputs, k.lanes))
        total, target = k.var(k.zeros(split.sums.dtype)), g.pixel(*unravel(row, g.down.size, g.across.size))[3]
        for part in k.range(split.count):
            total += split.at(g, product, part, row, vector * k.lanes).load(0, k.lanes)
        _finish(k, g, activation, product, target, vector * k.lanes, total)


class _Way(NamedTuple):
    """A kernel, with the rows and columns that each team of so many work-items takes."""

    launch: Callable[..., Launch]
    rows: int
    columns: int
    team: int


def _choose(ways: list[_Way], g: Problem, depth: int, wanted: int, most_parts: int) -> tuple[_Way, int, int]:
    """Return the first way that has the `wanted` work-items and wastes little, its teams, and the parts of its sums."""
    products = g.starts.shape[0]
    for way in ways:
        teams = products * ceil_div(g.rows, way.rows) * ceil_div(g.outputs, way.columns)
        worthwhile = depth if way is ways[-1] else depth // _WORTHWHILE_DEPTH
        parts = max(1, min(ceil_div(wanted, teams * way.team), most_parts, worthwhile))
        is_full = products * g.rows * g.outputs >= 0.6 * teams * way.rows * way.columns
        if is_full and teams * way.team * parts >= wanted:
            break
    return way, teams, parts


def launches(device: Any, g: Problem, activation: Terms, is_matrix: bool, may_split: bool) -> list[Launch]:
    """Only one way has items. The others are built, so that no later size has to wait."""
    geometry: Geometry = device.geometry
    products, depth, dtype = g.starts.shape[0], g.down.taps * g.across.taps * g.inputs, computed_as(g.x.dtype)
    wanted, size = geometry.compute_units * ITEMS_A_UNIT, products * g.rows * ceil_div(g.outputs, PANEL) * PANEL
    most_parts = SCRATCH_BYTES // ITEM_SIZE[dtype] // size if may_split else 1
    tiled = [_Way(partial(product_on_gpu, tile=x), x.rows, x.columns, x.items) for x in dict.fromkeys(geometry.tiles)]
    thin = [_Way(product_of_few_rows, FEW_ROWS, PANEL, geometry.group_size)] if is_matrix else []
    chosen, teams, parts = _choose(thin if thin and g.rows <= FEW_ROWS else tiled, g, depth, wanted, most_parts)
    stretch = max(depth // parts // PANEL, 1) * PANEL if parts > 1 else depth
    stretch = max(stretch, ceil_div(depth, max(most_parts, 1) * PANEL) * PANEL)
    parts = ceil_div(depth, stretch) if parts > 1 else 1
    split = Split(parts, stretch, Tensor(device, device.scratch(), 0, (size * parts * (parts > 1),), dtype))
    cycles = math.prod((products, g.rows, g.outputs, depth)) / (teams * parts)
    found = [x.launch(teams * parts * (x is chosen), cycles, g, split, activation=activation) for x in tiled + thin]
    vectors = products * g.rows * ceil_div(g.outputs, geometry.renderer.lanes)
    found.append(add_up(vectors * (parts > 1), parts, g, split, activation=activation))
    found[-1].follows = True
    return found
