"""Matrix products and dense convolution, on one register tile.

A tile that overhangs the last row repeats that row.
"""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.convolution import ConvArgs
from oarlock_cpu.kernels.matmul import MAX_BLOCK_TILES, GemmArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.epilogue import begin, finish
from oarlock_cpu.loops.memory import at, below, distance, stack_ints
from oarlock_cpu.loops.multiplying import ONCE, add_products
from oarlock_cpu.loops.tiles import zeros


@helper
def pace_for(width: int, tiles: int) -> int:
    """Return how fast to fetch the next panel, which follows this one in memory, for it to be there in time."""
    return min((width + tiles - 1) // tiles, 8)


@helper
def _block_bounds(block: int, blocks: int, rows: int, tile_rows: int) -> tuple[int, int]:
    """Return the first row of a block, and how many tiles it has."""
    tiles = (rows + tile_rows - 1) // tile_rows
    first = block * tiles // blocks
    return first * tile_rows, (block + 1) * tiles // blocks - first


def gemm(tile_rows: int, vectors: int) -> Any:
    width, most_rows = vectors * LANES, MAX_BLOCK_TILES * tile_rows

    def loop(args: GemmArgs, start: int, stop: int) -> None:
        sources, targets = stack_ints(most_rows), stack_ints(most_rows)
        rows, depth, columns = args.rows, args.depth, args.columns
        panels, item = (columns + width - 1) // width, start
        while item < stop:
            rest, first_panel = divmod(item, panels)
            product, block = divmod(rest, args.blocks)
            first, tiles = _block_bounds(block, args.blocks, rows, tile_rows)
            for r in range(tiles * tile_rows):
                row = min(first + r, rows - 1)
                sources[r], targets[r] = args.starts[2 * product] + row * depth, (product * rows + row) * columns
            pace, last_panel = pace_for(width, tiles), min(panels, first_panel + stop - item)
            for panel in range(first_panel, last_panel):
                b, column = at(args.b, args.starts[2 * product + 1] + panel * depth * width), panel * width
                ahead = at(b, depth * width)
                for base in range(0, tiles * tile_rows, tile_rows):
                    tile = begin(zeros(tile_rows, vectors), args.epilogue, column)
                    tile = add_products(tile, args.a, at(sources, base), b, depth, ONCE, (ahead, pace))
                    ahead = at(ahead, pace * depth)
                    finish(tile, args.epilogue, args.out, at(targets, base), column, columns - column)
            item += last_panel - first_panel

    return loop


@helper
def _describe(args: ConvArgs, first: int, count: int, corners: Any, tops: Any, lefts: Any, targets: Any) -> None:
    """Give, for some pixels from `first` on, the window's corner as an offset and as coordinates, and the output."""
    down, across, channels = args.vertical, args.horizontal, args.groups * args.inputs
    (line, x), done = divmod(first, across.size), 0
    image, y = divmod(line, down.size)
    while done < count and image < args.batch:
        top, left, end = y * down.stride - down.before, x * across.stride - across.before, done + across.size - x
        corner = ((image * down.length + top) * across.length + left) * channels
        target = image * args.image_size + y * down.out_step + x * across.out_step
        while done < min(end, count):
            corners[done], tops[done], lefts[done], targets[done] = corner, top, left, target
            corner, left, target = corner + across.stride * channels, left + across.stride, target + across.out_step
            done += 1
        x, y, image = (0, y + 1, image) if y + 1 < down.size else (0, 0, image + 1)
    for r in range(done, count):
        corners[r], tops[r], lefts[r], targets[r] = corners[r - 1], tops[r - 1], lefts[r - 1], targets[r - 1]


def convolution(tile_rows: int, vectors: int) -> Any:
    width, most_rows = vectors * LANES, MAX_BLOCK_TILES * tile_rows

    def loop(args: ConvArgs, start: int, stop: int) -> None:
        corners, tops, lefts = stack_ints(most_rows), stack_ints(most_rows), stack_ints(most_rows)
        targets, sources = stack_ints(most_rows), stack_ints(tile_rows)
        # For each tile: whether all its windows lie within the image across, and also down.
        wide, within = stack_ints(MAX_BLOCK_TILES), stack_ints(MAX_BLOCK_TILES)
        down, across, inputs = args.vertical, args.horizontal, args.inputs
        channels, rows = args.groups * inputs, args.batch * down.size * across.size
        panels, row_step = (args.outputs + width - 1) // width, down.dilation * across.length * channels
        # If a row of the window is contiguous in both the image and the weights, it can be one long product.
        mergeable = args.groups == 1 and across.dilation == 1 and across.weight_step == inputs * width
        last_left = max(across.length - (across.taps - 1) * across.dilation, 0)
        last_top = max(down.length - (down.taps - 1) * down.dilation, 0)
        described, tiles, pace = -1, 0, 0
        for item in range(start, stop):
            panel, group, block = item % panels, item // panels % args.groups, item // panels // args.groups
            if block != described:
                first, tiles = _block_bounds(block, args.blocks, rows, tile_rows)
                described, pace = block, pace_for(width, tiles)
                _describe(args, first, tiles * tile_rows, corners, tops, lefts, targets)
                for index in range(tiles):
                    is_wide = is_tall = True
                    for r in range(tile_rows):
                        is_wide &= below(lefts[index * tile_rows + r], last_left)
                        is_tall &= below(tops[index * tile_rows + r], last_top)
                    wide[index], within[index] = is_wide, is_wide & is_tall
            source, weight = at(args.x, group * inputs), at(args.weight, (group * panels + panel) * args.panel_size)
            nothing, column = distance(source, args.zeros), group * args.outputs + panel * width
            ahead = at(weight, args.panel_size)
            for index in range(tiles):
                base, merged = index * tile_rows, mergeable and wide[index] != 0
                depth, taps_across = (inputs * across.taps, 1) if merged else (inputs, across.taps)
                # With no edge to mind, one call goes down the whole window.
                runs, taps_down = (down.taps, min(down.taps, 1)) if within[index] else (1, down.taps)
                tile = begin(zeros(tile_rows, vectors), args.epilogue, column)
                for tap_x in range(taps_across):
                    for tap_y in range(taps_down):
                        dy, dx = tap_y * down.dilation, tap_x * across.dilation
                        shift, offsets = tap_y * row_step + dx * channels, at(corners, base)
                        if not within[index]:
                            for r in range(tile_rows):
                                top, left = tops[base + r] + dy, lefts[base + r] + dx
                                inside = below(top, down.length) & below(left, across.length)
                                sources[r] = corners[base + r] if inside else nothing - shift
                            offsets = sources
                        factors = at(weight, tap_y * down.weight_step + tap_x * across.weight_step)
                        steps = runs, row_step, down.weight_step
                        tile = add_products(tile, at(source, shift), offsets, factors, depth, steps, (ahead, pace))
                        ahead = at(ahead, pace * depth * runs)
                finish(tile, args.epilogue, args.out, at(targets, base), column, args.outputs - panel * width)

    return loop
