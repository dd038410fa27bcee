"""Convolution by Winograd's method; see `oarlock_cpu.kernels.winograd`.

A block of patches is transformed into the thread's scratch memory. Then, for each panel of weights, one small matrix
product per point gives what the output transform needs.
"""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.winograd import WinogradArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.epilogue import begin, finish
from oarlock_cpu.loops.memory import at, below, distance, stack_floats, stack_ints
from oarlock_cpu.loops.multiplying import ONCE, add_products, add_strided_products
from oarlock_cpu.loops.products import pace_for
from oarlock_cpu.loops.tiles import absolute, at_least, fma, largest, load_dense, load_row, reaches, store_dense, zeros
from oarlock_ops.toolkit.winograd import FAR, MAX_CONTRAST, NEAR

_NEAR2, _FAR2 = NEAR**2, FAR**2


@helper
def _enter(side: int, source: Any, offsets: Any, gap: int, target: Any, step: int) -> None:
    """Transform a line of a patch: the vectors at `offsets`, of which every `gap`th counts."""
    like = zeros(1, 1)
    d0, d1 = load_row(like, at(source, offsets[0])), load_row(like, at(source, offsets[gap]))
    d2, d3 = load_row(like, at(source, offsets[2 * gap])), load_row(like, at(source, offsets[3 * gap]))
    if side == 2:
        store_dense(d2 - d0, target)
        store_dense(d2 + d1, at(target, step))
        store_dense(d2 - d1, at(target, 2 * step))
        store_dense(d3 - d1, at(target, 3 * step))
        return
    d4, d5 = load_row(like, at(source, offsets[4 * gap])), load_row(like, at(source, offsets[5 * gap]))
    store_dense(fma(d0, _NEAR2 * _FAR2, fma(d2, -_NEAR2 - _FAR2, d4)), target)
    even, odd = fma(d2, -_FAR2, d4), fma(d1, -_FAR2, d3)
    store_dense(fma(odd, NEAR, even), at(target, step))
    store_dense(fma(odd, -NEAR, even), at(target, 2 * step))
    even, odd = fma(d2, -_NEAR2, d4), fma(d1, -_NEAR2, d3)
    store_dense(fma(odd, FAR, even), at(target, 3 * step))
    store_dense(fma(odd, -FAR, even), at(target, 4 * step))
    store_dense(fma(d1, _NEAR2 * _FAR2, fma(d3, -_NEAR2 - _FAR2, d5)), at(target, 5 * step))


@helper
def _leave(side: int, like: Any, source: Any, gap: int, target: Any, step: int) -> Any:
    """Transform a line of products back, and return a sum that is finite only if all the results are."""
    m0, m1 = load_row(like, source), load_row(like, at(source, gap))
    m2, m3 = load_row(like, at(source, 2 * gap)), load_row(like, at(source, 3 * gap))
    even, odd = m1 + m2, m1 - m2
    if side == 2:
        first, last = m0 + even, odd + m3
        store_dense(last, at(target, step))
    else:
        m4, m5 = load_row(like, at(source, 4 * gap)), load_row(like, at(source, 5 * gap))
        far_even, far_odd = m3 + m4, m3 - m4
        first, last = m0 + even + far_even, fma(odd, NEAR**3, fma(far_odd, FAR**3, m5))
        store_dense(fma(odd, NEAR, far_odd * FAR), at(target, step))
        store_dense(fma(even, _NEAR2, far_even * _FAR2), at(target, 2 * step))
        store_dense(last, at(target, 3 * step))
    store_dense(first, target)
    return first + last


def build(tile_rows: int, vectors: int, side: int) -> Any:
    width, span = vectors * LANES, side + 2
    points = span * span
    half_done, half_left, one_row = points * LANES, side * span * width, side * width
    all_rows = side * one_row

    @helper
    def corner(args: WinogradArgs, patch: int) -> tuple[int, int, int]:
        rest, x = divmod(patch, (args.horizontal.size + side - 1) // side)
        image, y = divmod(rest, (args.vertical.size + side - 1) // side)
        return image, y * side, x * side

    @helper
    def locate(args: WinogradArgs, patch: int, offsets: Any) -> None:
        """Give where each pixel of a patch's inputs lies, or zeros if it is outside the image."""
        (image, top, left), down, across = corner(args, patch), args.vertical, args.horizontal
        nothing = distance(args.x, args.zeros)
        for i in range(span):
            y = top + i - down.before
            for j in range(span):
                x = left + j - across.before
                inside = below(y, down.length) & below(x, across.length)
                offsets[i * span + j] = (
                    ((image * down.length + y) * across.length + x) * args.inputs if inside else nothing
                )

    @helper
    def enter(args: WinogradArgs, patch: int, target: Any, step: int) -> None:
        offsets, in_line, half = stack_ints(points), stack_ints(span), stack_floats(half_done)
        locate(args, patch, offsets)
        for i in range(span):
            in_line[i] = i * LANES
        for channel in range(0, args.inputs, LANES):
            for j in range(span):
                _enter(side, at(args.x, channel), at(offsets, j), span, at(half, j * LANES), span * LANES)
            for i in range(span):
                _enter(side, at(half, i * span * LANES), in_line, 1, at(target, i * span * step + channel), step)

    @helper
    def is_sound(args: WinogradArgs, done: Any, probe: Any, top: int, left: int) -> bool:
        """Return whether a patch's outputs have kept their digits; see `MAX_CONTRAST`."""
        like, most = zeros(1, 1), zeros(1, vectors)
        for pixel in range(0, side * side, 2):  # in pairs, so that each maximum need not wait for the last
            first, second = load_row(most, at(done, pixel * width)), load_row(most, at(done, (pixel + 1) * width))
            most = at_least(at_least(absolute(first), absolute(second)), most)
        # The probe makes the bound NaN, which nothing reaches, unless all are finite.
        least = largest(fma(probe, 0.0, most)) / MAX_CONTRAST
        for i in range(min(side, args.vertical.size - top)):
            for j in range(min(side, args.horizontal.size - left)):
                pixel, vector = at(done, (i * side + j) * width), 0
                while not reaches(absolute(load_row(like, at(pixel, vector * LANES))), least):
                    vector += 1
                    if vector == vectors:
                        return False
        return True

    @helper
    def directly(args: WinogradArgs, patch: int, taps: Any, done: Any) -> None:
        offsets, sources = stack_ints(points), stack_ints(side)
        locate(args, patch, offsets)
        for i in range(side):
            tile = zeros(side, vectors)
            for tap in range(9):
                for j in range(side):
                    sources[j] = offsets[(i + tap // 3) * span + j + tap % 3]
                tile = add_strided_products(tile, args.x, sources, 1, at(taps, tap * args.inputs * width), args.inputs)
            store_dense(tile, at(done, i * one_row))

    @helper
    def leave(args: WinogradArgs, patch: int, source: Any, step: int, column: int) -> None:
        half, done, targets = stack_floats(half_left), stack_floats(all_rows), stack_ints(side)
        (image, top, left), height, length = corner(args, patch), args.vertical.size, args.horizontal.size
        probe = like = zeros(1, vectors)
        for j in range(span):
            _leave(side, like, at(source, j * step), span * step, at(half, j * width), span * width)
        for i in range(side):
            probe += _leave(side, like, at(half, i * span * width), width, at(done, i * one_row), width)
        if not is_sound(args, done, probe, top, left):
            directly(args, patch, at(args.taps, column * 9 * args.inputs), done)
        for i in range(min(side, height - top)):
            for j in range(side):
                targets[j] = ((image * height + top + i) * length + min(left + j, length - 1)) * args.outputs
            tile = load_dense(zeros(side, vectors), at(done, i * one_row)) + begin(like, args.epilogue, column)
            finish(tile, args.epilogue, args.out, targets, column, args.outputs - column)

    def loop(args: WinogradArgs, start: int, stop: int, scratch: Any) -> None:
        rows, inputs = stack_ints(tile_rows), args.inputs
        patches = args.batch * ((args.vertical.size + side - 1) // side) * ((args.horizontal.size + side - 1) // side)
        panels, depth = (args.outputs + width - 1) // width, (inputs + LANES - 1) // LANES * LANES
        shares = (panels + args.block_panels - 1) // args.block_panels
        # The odd vectors between points keep them out of each other's cache sets.
        in_step, out_step = args.block_patches * depth + 2 * LANES, args.block_patches * width + 2 * LANES
        products, entered = at(scratch, points * in_step), -1
        for item in range(start, stop):
            block, share = divmod(item, shares)
            first = block * args.block_patches
            count = min(args.block_patches, patches - first)
            pace = pace_for(width, (count + tile_rows - 1) // tile_rows)
            if block != entered:
                entered = block
                for patch in range(count):
                    enter(args, first + patch, at(scratch, patch * depth), in_step)
            for panel in range(share * args.block_panels, min((share + 1) * args.block_panels, panels)):
                for point in range(points):
                    weight = at(args.weight, (panel * points + point) * inputs * width)
                    ahead = at(weight, inputs * width)
                    for top in range(0, count, tile_rows):
                        for r in range(tile_rows):
                            rows[r] = point * in_step + min(top + r, count - 1) * depth
                        tile = zeros(tile_rows, vectors)
                        tile = add_products(tile, scratch, rows, weight, inputs, ONCE, (ahead, pace))
                        ahead = at(ahead, pace * inputs)
                        store_dense(tile, at(products, point * out_step + top * width))
                for patch in range(count):
                    leave(args, first + patch, at(products, patch * width), out_step, panel * width)

    return loop
