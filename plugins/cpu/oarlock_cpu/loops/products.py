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
from oarlock_cpu.loops.memory import at, below, distance, is_given, stack_ints
from oarlock_cpu.loops.tiles import add_products, zeros


@helper
def pace_for(width: int, tiles: int) -> int:
    """Return how fast to fetch the next panel, which follows this one in memory, for it to be there in time."""
    return min((width + tiles - 1) // tiles, 8)


def gemm(tile_rows: int, vectors: int) -> Any:
    width = vectors * LANES

    def loop(args: GemmArgs, start: int, stop: int) -> None:
        sources, targets = stack_ints(tile_rows), stack_ints(tile_rows)
        rows, depth, columns = args.rows, args.depth, args.columns
        panels, blocks = (columns + width - 1) // width, (rows + args.block_rows - 1) // args.block_rows
        for item in range(start, stop):
            panel, block, product = item % panels, item // panels % blocks, item // panels // blocks
            a = at(args.a, args.starts[2 * product])
            b = at(args.b, args.starts[2 * product + 1] + panel * depth * width)
            column = panel * width
            ahead, pace = at(b, depth * width), pace_for(width, args.block_rows // tile_rows)
            for top in range(block * args.block_rows, min((block + 1) * args.block_rows, rows), tile_rows):
                for r in range(tile_rows):
                    sources[r] = min(top + r, rows - 1) * depth
                tile = begin(zeros(tile_rows, vectors), args.epilogue, column)
                tile, ahead = add_products(tile, a, sources, b, depth, ahead, pace), at(ahead, pace * depth)
                for r in range(tile_rows):
                    targets[r] = (product * rows + min(top + r, rows - 1)) * columns
                finish(tile, args.epilogue, args.out, targets, column, columns - column)

    return loop


def convolution(tile_rows: int, vectors: int) -> Any:
    width, most_rows = vectors * LANES, MAX_BLOCK_TILES * tile_rows

    def loop(args: ConvArgs, start: int, stop: int) -> None:
        if is_given(args.only_if) and args.only_if[0] == 0:
            return
        # For each pixel of the block: its window's corner as an offset and as coordinates, and its output.
        corners, tops, lefts = stack_ints(most_rows), stack_ints(most_rows), stack_ints(most_rows)
        targets, sources = stack_ints(most_rows), stack_ints(tile_rows)
        down, across, inputs = args.vertical, args.horizontal, args.inputs
        channels, rows = args.groups * inputs, args.batch * down.size * across.size
        panels = (args.outputs + width - 1) // width
        # If a row of the window is contiguous in both the image and the weights, it can be one long product.
        mergeable = args.groups == 1 and across.dilation == 1 and across.weight_step == inputs * width
        last_left = max(across.length - (across.taps - 1) * across.dilation, 0)
        last_top = max(down.length - (down.taps - 1) * down.dilation, 0)
        described = -1
        for item in range(start, stop):
            panel, group, block = item % panels, item // panels % args.groups, item // panels // args.groups
            first = block * args.block_rows
            if block != described:
                described = block
                x, y, image = first % across.size, first // across.size % down.size, first // across.size // down.size
                for r in range(args.block_rows):
                    tops[r], lefts[r] = y * down.stride - down.before, x * across.stride - across.before
                    corners[r] = ((image * down.length + tops[r]) * across.length + lefts[r]) * channels
                    targets[r] = image * args.image_size + y * down.out_step + x * across.out_step
                    if first + r + 1 < rows:
                        x += 1
                        if x == across.size:
                            x, y = 0, y + 1
                            if y == down.size:
                                y, image = 0, image + 1
            source, weight = at(args.x, group * inputs), at(args.weight, (group * panels + panel) * args.panel_size)
            nothing, column = distance(source, args.zeros), group * args.outputs + panel * width
            ahead, pace = at(weight, args.panel_size), pace_for(width, args.block_rows // tile_rows)
            for base in range(0, min(args.block_rows, rows - first), tile_rows):
                wide = tall = True  # whether every window lies within the image, across and down
                for r in range(tile_rows):
                    wide &= below(lefts[base + r], last_left)
                    tall &= below(tops[base + r], last_top)
                merged, within = mergeable & wide, wide & tall
                tile = begin(zeros(tile_rows, vectors), args.epilogue, column)
                for tap_y in range(down.taps):
                    for tap_x in range(1 if merged else across.taps):
                        dy, dx = tap_y * down.dilation, tap_x * across.dilation
                        shift, offsets = (dy * across.length + dx) * channels, at(corners, base)
                        if not within:
                            for r in range(tile_rows):
                                inside = below(tops[base + r] + dy, down.length) & below(
                                    lefts[base + r] + dx, across.length
                                )
                                sources[r] = corners[base + r] if inside else nothing - shift
                            offsets = sources
                        factors = at(weight, tap_y * down.weight_step + tap_x * across.weight_step)
                        depth = inputs * across.taps if merged else inputs
                        tile = add_products(tile, at(source, shift), offsets, factors, depth, ahead, pace)
                        ahead = at(ahead, pace * depth)
                finish(tile, args.epilogue, args.out, at(targets, base), column, args.outputs - panel * width)

    return loop
