"""The product kernel in its two shapes. It does matrix products and dense convolutions, over packed weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import oarlock_lang as lang
from oarlock_lang import Part, Tracer, at_most, below, ceil_div, fma, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms
from oarlock_opencl.geometry import PANEL, Tile

routine = lang.routines_of("oarlock_opencl")

#: On a CPU, an item takes this many tiles of rows through one panel.
BLOCK_TILES = 8


class Problem(NamedTuple):
    x: Any
    weight: Any
    out: Any
    epilogue: Epilogue
    #: For each product of a batch or group of a convolution: where its x, weights, output and bias start.
    starts: Any
    down: Any
    across: Any
    #: Output pixels in all; elements in an input pixel; inputs and outputs of one product.
    rows: Any
    channels: Any
    inputs: Any
    outputs: Any
    #: Elements in a panel of weights, and in an output image.
    panel_size: Any
    image_size: Any

    def pixel(self, image: Any, y: Any, x: Any) -> list[Any]:
        """Return the first row of an output pixel's image, its window's top and left, and its own offset."""
        down, across = self.down, self.across
        target = image * self.image_size + y * down.out_step + x * across.out_step
        return [image * down.length, y * down.stride - down.before, x * across.stride - across.before, target]


def finish(k: Tracer, epilogue: Epilogue, activation: Terms, out: Any, sums: Any, offset: Any, count: Part) -> None:
    """`sums` has the bias already."""
    total = k.var(sums)
    epilogue.add_residual(k, [total], [offset], [count])
    epilogue.activate(k, activation, [total])
    out.store(offset, total, count)


@routine
def product_on_cpu(k: Tracer, g: Problem, zeros: Any, *, height: int, activation: Terms) -> None:
    """The register tile is `height` rows of one panel. Without `zeros` to read outside the image, x is a matrix."""
    down, across, block_rows = g.down, g.across, BLOCK_TILES * height
    spilt, targets = k.local(g.x.dtype, height * PANEL), k.local("index", height)
    images, tops, lefts, _ = tables = [*(k.local("index", height) for _ in range(3)), targets]
    for item in k.items():
        product, block, panel = unravel(item, ceil_div(g.rows, block_rows), ceil_div(g.outputs, PANEL))
        x_start, weight_start, out_start, bias_start = (g.starts[product, n] for n in range(4))
        x, weights = g.x.at(x_start), g.weight.at(weight_start + panel * g.panel_size)
        count = Part(g.outputs - panel * PANEL, PANEL)
        first, end = block * block_rows, at_most((block + 1) * block_rows, g.rows)
        (initial,) = g.epilogue.begin(k, bias_start + panel * PANEL, [count])
        # The tiles share the fetching of the next panel, which would otherwise stall its first tile.
        pace, fetched = ceil_div(PANEL, ceil_div(end - first, height)), k.var(g.panel_size)
        image, py, px = map(k.var, unravel(first, down.size, across.size))
        for top in k.range(first, end, height):
            sums = [k.var(initial) for _ in range(height)]

            def add_products(sources: list[Any], factors: Any, depth: Any) -> None:
                for i in k.range(depth):
                    k.prefetch(weights.at(fetched).at(i * pace))
                    for total, source in zip(sums, sources, strict=True):
                        total.set(fma(source[i], factors.load(i * PANEL, PANEL), total))
                fetched.set(fetched + depth * pace)

            if zeros is None:
                add_products([x.at(at_most(top + r, end - 1) * g.channels) for r in range(height)], weights, g.inputs)
            else:
                # If a row of the window is contiguous in both the image and the weights, it can be one long product.
                is_dense = (g.channels == g.inputs) & (across.dilation == 1)
                merged = k.var(is_dense & (across.weight_step == g.inputs * PANEL))
                for r in k.range(height):
                    for table, value in zip(tables, g.pixel(image, py, px), strict=True):
                        table[r] = value
                    merged &= (lefts[r] >= 0) & (lefts[r] + across.taps <= across.length)
                    px += top + r + 1 < end
                    for inner, size, outer in (px, across.size, py), (py, down.size, image):
                        outer += inner == size
                        inner.set(where(inner == size, 0, inner))
                for ty in k.range(down.taps):
                    for tx in k.range(where(merged, 1, across.taps)):
                        sources = []
                        for r in range(height):
                            y, left = tops[r] + ty * down.dilation, lefts[r] + tx * across.dilation
                            inside = below(y, down.length) & below(left, across.length)
                            source = x.at(((images[r] + y) * across.length + left) * g.channels)
                            sources.append(zeros.unless(inside, source))
                        factors = weights.at(ty * down.weight_step + tx * across.weight_step)
                        add_products(sources, factors, where(merged, across.taps, 1) * g.inputs)
            for r, total in enumerate(sums):
                spilt.store(r * PANEL, total, PANEL)
            for r in k.range(at_most(end - top, height)):
                target = (top + r) * across.out_step if zeros is None else targets[r]
                total = spilt.load(r * PANEL, PANEL)
                finish(k, g.epilogue, activation, g.out, total, out_start + target + panel * PANEL, count)


@routine
def product_on_gpu(k: Tracer, g: Problem, *, tile: Tile, activation: Terms) -> None:
    """A team walks the taps and channels `PANEL` at a time through local memory, fetching ahead as it multiplies."""
    down, across, lanes, me = g.down, g.across, k.lanes, k.team(tile.items)
    depth = down.taps * across.taps * g.inputs
    pitch, team_columns = tile.rows + 4, tile.columns // tile.item_columns  # the padding spreads columns over the banks
    x_slice, w_slice = (k.local(g.x.dtype, PANEL * size, "local") for size in (pitch, tile.columns))
    pixels, item = k.local("index", 4 * tile.rows, "local"), k.span()[0]
    product, block, panel = unravel(item, ceil_div(g.rows, tile.rows), ceil_div(g.outputs, tile.columns))
    x_start, weight_start, out_start, bias_start = (g.starts[product, n] for n in range(4))
    for r in k.range(me, tile.rows, tile.items):
        place = unravel(at_most(block * tile.rows + r, g.rows - 1), down.size, across.size)
        for n, value in enumerate(g.pixel(*place)):
            pixels[4 * r + n] = value
    k.barrier()
    my_rows, my_vector = unravel(me, team_columns)
    my_columns = [(my_vector + n * team_columns) * lanes for n in range(tile.item_columns // lanes)]
    sums = [[k.var(k.zeros(g.x.dtype)) for _ in my_columns] for _ in range(tile.item_rows)]
    # Work-items fetch weights in their packed order: along a panel's row, down the panel, then to the next panel.
    (x_row, x_depth), vectors = unravel(me, PANEL), PANEL * tile.columns // lanes
    x_next = [(x_row + r, k.var(lang.cast(0, g.x.dtype))) for r in range(0, tile.rows, tile.items // PANEL)]
    w_next = [
        (me + n < vectors, unravel(me + n, PANEL, PANEL // lanes), k.var(k.zeros(g.x.dtype)))
        for n in range(0, vectors, tile.items)
    ]

    def tap_of(index: Any) -> list[Any]:
        found = [k.var(0), k.var(0), k.var(index)]
        with k.when(depth != g.inputs):
            for variable, value in zip(found, unravel(index, across.taps, g.inputs), strict=True):
                variable.set(value)
        return found

    for base in k.range(0, depth + PANEL, PANEL):
        with k.when(base < depth):
            ty, tx, channel = tap_of(base + x_depth)
            for r, value in x_next:
                y, left = pixels[4 * r + 1] + ty * down.dilation, pixels[4 * r + 2] + tx * across.dilation
                value.set(0)
                with k.when((base + x_depth < depth) & below(y, down.length) & below(left, across.length)):
                    value.set(g.x[x_start + ((pixels[4 * r] + y) * across.length + left) * g.channels + channel])
            for is_mine, (number, row, vector), value in w_next:
                column = panel * tile.columns + number * PANEL
                value.set(0)
                with k.when(is_mine & (base + row < depth) & (column < g.outputs)):
                    ty, tx, channel = tap_of(base + row)
                    offset = ty * down.weight_step + tx * across.weight_step + channel * PANEL + vector * lanes
                    start = weight_start + (column >> PANEL.bit_length() - 1) * g.panel_size
                    value.set(g.weight.load(start + offset, lanes))
        with k.when(base > 0):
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
    for column, *totals in zip(my_columns, *sums, strict=True):
        with k.when((at := panel * tile.columns + column) < g.outputs):
            (added,) = g.epilogue.begin(k, bias_start + at, [count := Part(g.outputs - at, lanes)])
            for r, total in enumerate(totals):
                with k.when(block * tile.rows + (row := my_rows * tile.item_rows + r) < g.rows):
                    finish(k, g.epilogue, activation, g.out, total + added, out_start + pixels[4 * row + 3] + at, count)
