"""Convolution by Winograd's method. A filter too large for one patch goes in pieces, whose products add up.

A block of patches is transformed into the thread's scratch memory. Then, for each panel of weights, one small matrix
product per point gives what the output transform needs. Whether that beats the direct method, and with which patch,
depends on the image's size, so weights are transformed when first needed. A large 3x3 filter for few patches is
transformed anew in each run: that takes about as long as to fetch a stored one, which is up to four times its size.
"""

from __future__ import annotations

import math
import weakref
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oarlock import HostDevice, Tensor
from oarlock_cpu import tiles
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.kernels.blocks import stepped
from oarlock_cpu.kernels.patches import Patches, can_be_fresh, filter_to_points, patches_along
from oarlock_cpu.tiles import load_row, opaque, routine, store_dense
from oarlock_lang import Launch, Tracer, at_most, ceil_div, flat, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms
from oarlock_ops.toolkit.products import Phase
from oarlock_ops.toolkit.winograd import Cut, cuts_for, transform_filter

#: An item has at most this many register tiles of patches.
MAX_TILES = 12
# Weights beyond the second-level cache arrive at about this many bytes a cycle.
_CACHED_BYTES, _BYTES_A_CYCLE = 400_000, 7
# A filter of more bytes, for at most these tiles of patches, is transformed in each run, some channels at a time.
_LARGE_BYTES, _FEW_TILES, _STRETCH = 2**20, 4, 32


@routine
def winograd(
    k: Tracer,
    tensors: Any,
    phase: Any,
    sizes: Any,
    epilogue: Epilogue,
    *,
    cuts: Any,
    vectors: int,
    activation: Terms,
    is_large: bool,
) -> None:
    """Only a 3x3 filter that `is_large` may have a `stretch`. Then `weight` is not used, and that many input
    channels of `taps` are transformed at a time.
    """
    (x, weight, taps, out, zeros), (down, across, *_) = tensors, phase
    counts, patches, inputs, outputs, block_patches, block_panels, stretch = sizes
    height, width, points, entered = TILES[vectors], vectors * LANES, cuts[0].span * cuts[1].span, k.var(-1)
    panels, depth, pieces = ceil_div(outputs, width), inputs + LANES - 1 & -LANES, cuts[0].pieces * cuts[1].pieces
    each, tables = Patches(k, x, zeros, (down, across), counts, inputs, cuts), k.local("index", 5 * MAX_TILES * height)
    short = 4 if is_large else 0  # the rows of a last tile that has few patches; large filters have few tiles
    # The odd vectors between points keep them out of each other's cache sets.
    in_step, out_step = (block_patches * size + 2 * LANES for size in (depth, width))
    scratch, side, targets = tiles.scratch(k), cuts[1].side, k.local("index", cuts[0].side * cuts[1].side)
    for item in k.items():
        block, share = unravel(item, ceil_div(panels, block_panels))
        count, first_panel = at_most(block_patches, patches - block * block_patches), share * block_panels
        passes = ceil_div(count, height)
        pace = where(stretch > 0, ceil_div(9 * width // points, passes), tiles.pace_for(width, passes))
        for patch in k.range(count):
            each.describe(block * block_patches + patch, tables.at(5 * patch))
        for piece in k.range(pieces) if pieces > 1 else [0]:
            top, left = (n * cut.taps for n, cut in zip(unravel(piece, cuts[1].pieces), cuts, strict=True))
            for patch in k.range(count if pieces > 1 else where(block != entered, count, 0)):
                each.enter(tables.at(5 * patch), top, left, scratch.at(patch * depth), in_step)
            entered.set(block)
            for panel in k.range(first_panel, at_most(first_panel + block_panels, panels)):
                products = scratch.at(points * (in_step + (panel - first_panel) * out_step * (pieces > 1)))
                own = taps.at(panel * width * down.taps * across.taps * inputs)
                fresh, most = products.at(points * out_step), where(stretch > 0, stretch, inputs)
                for begun in k.range(0, inputs, most) if is_large else [0]:
                    length = at_most(most, inputs - begun)
                    if is_large:
                        with k.when(stretch > 0):
                            filter_to_points(k, own.at(begun * width), inputs, fresh, length, cuts, width)
                    for point in k.range(points):
                        weights = weight.at(((piece * panels + panel) * points + point) * inputs * width)
                        ahead = weights.at(width * inputs)
                        if is_large:  # the points share out the fetching of the next stretch's nine taps
                            tap, part = unravel(point, points // 9)
                            row = tap * inputs + where(begun + most < inputs, begun + most, 9 * inputs)
                            ahead = ahead.unless(
                                stretch > 0, own.at(row * width + part * most * width // (points // 9))
                            )
                            weights = weights.unless(stretch > 0, fresh.at(point * (length * width + LANES)))
                        for index in k.range(passes):
                            tile = tiles.zeros(k, height, vectors)
                            sums = opaque(k, products.at(point * out_step + index * height * width))
                            if is_large or pieces > 1:
                                with k.when(begun + piece > 0):
                                    tiles.load_dense(sums, tile)
                            offsets = stepped(index * height * depth, depth, (count - 1) * depth, height)
                            lines = [opaque(k, scratch.at(point * in_step + begun).at(offset)) for offset in offsets]
                            fetched = ahead.at(index * pace * most), pace
                            with k.when(count - index * height > short):
                                tiles.add_products(k, tile, lines, weights, length, fetched)
                            if short:
                                with k.otherwise():
                                    tiles.add_products(k, tile[:short], lines[:short], weights, length, fetched)
                            store_dense(sums, tile)
                for patch in k.range(where(piece == pieces - 1, count, 0)):
                    column, table = panel * width, tables.at(5 * patch)
                    for i in k.range(table[3]):
                        line = (table[0] * down.size + table[1] + i * down.dilation) * across.size + table[2]
                        for j in range(side):
                            targets[i * side + j] = (line + at_most(j, table[4] - 1) * across.dilation) * outputs
                    tiles.claim(k, out, epilogue, targets, column, table[3] * side, width)
                    done = each.leave(table, products.at(patch * width), out_step, own, vectors)
                    for i in k.range(table[3]):
                        tile = tiles.begin(k, epilogue, column, side, vectors)
                        for j, row in enumerate(tile):
                            for total, value in zip(
                                row, load_row(done.at((i * len(tile) + j) * width), vectors), strict=True
                            ):
                                total += value
                        tiles.finish(k, tile, epilogue, activation, out, targets.at(i * side), column, outputs - column)


_transformed: dict[tuple[Any, ...], Tensor] = {}


def _weights(packed: Tensor, cuts: tuple[Cut, ...]) -> Tensor:
    key = id(packed.memory), packed.offset, packed.shape, cuts
    if key not in _transformed:
        (_, panels, _, _, inputs, width), (down, across) = packed.shape, cuts
        shape = down.pieces * across.pieces, panels, down.span * across.span, inputs * width
        transform_filter(
            HostDevice.view(packed), cuts, HostDevice.view(result := packed.device.empty(shape, "float32"))
        )
        _transformed[key] = result
        weakref.finalize(packed.memory, _transformed.pop, key, None)
    return _transformed[key]


class _Choice(NamedTuple):
    cycles: float
    cuts: tuple[Cut, ...]
    items: int
    sizes: tuple[Any, ...]


def _choice(cuts: tuple[Cut, ...], batch: int, phase: Phase, packed: Tensor, outputs: int, threads: int) -> _Choice:
    (_, panels, _, _, inputs, width), counts = packed.shape, tuple(map(patches_along, phase[:2], cuts))
    points, pieces, rows = cuts[0].span * cuts[1].span, cuts[0].pieces * cuts[1].pieces, TILES[width // LANES]
    count, nbytes = ceil_div(patches := batch * math.prod(counts), rows), 4 * pieces * points * inputs * width * panels
    kept = min(panels, 4) if pieces > 1 else 1  # the panels whose sums wait for the next piece
    room = (
        (SCRATCH // 4 // points - 2 * LANES * (2 + kept) - _STRETCH * width) // (inputs + LANES + kept * width) // rows
    )
    # Small weights stay in the cache, and small blocks then keep the patches there too. Large ones are fetched again
    # for each block.
    most = 2 if nbytes <= _CACHED_BYTES and points >= 16 else _FEW_TILES
    most = min(max(most, ceil_div(count, threads)), MAX_TILES) if nbytes > 3 * _LARGE_BYTES else most
    if (blocks := ceil_div(count, min(room, most))) > threads and blocks < 3 * threads:
        blocks += -blocks % threads
    block_patches = ceil_div(count, blocks) * rows
    blocks = ceil_div(patches, block_patches)
    # Few blocks are shared out by panels, and each share transforms the input again.
    parts = 1 if blocks >= 3 * threads else threads // math.gcd(blocks, threads)
    block_panels = min(ceil_div(panels, parts), kept if pieces > 1 else panels)
    shares = ceil_div(panels, block_panels)
    products = count * rows * pieces * points * (inputs + 4 * (pieces > 1)) * panels * width / LANES * 0.55
    transforms = patches * points * (pieces * shares * inputs + panels * width) / LANES * (3.5 if points > 6 else 5)
    waiting = nbytes * (1 + blocks / 4) / _BYTES_A_CYCLE if nbytes > _CACHED_BYTES else 0
    cycles, is_large = max(products, waiting), packed.nbytes > _LARGE_BYTES
    if is_fresh := is_large and count <= min(room, _FEW_TILES) and can_be_fresh(cuts):
        cycles = products + nbytes / LANES
    elif is_large:
        cycles += nbytes / _BYTES_A_CYCLE / 2  # the first block waits for main memory
    sizes = counts, patches, inputs, outputs, block_patches, block_panels, _STRETCH * is_fresh
    return _Choice(cycles + transforms, cuts, blocks * shares, sizes)


def launches(
    direct: Launch,
    x: Tensor,
    packed: Tensor,
    out: Tensor,
    epilogue: Epilogue,
    activation: Terms,
    phase: Phase,
    threads: int,
) -> list[Launch]:
    """Return a launch for each method. Only the fastest has items; the others are compiled for later sizes."""
    choose = partial(_choice, batch=x.shape[0], phase=phase, packed=packed, outputs=out.shape[-1])
    # The method decides the result's last bits, so it is the same for any number of threads.
    candidates, zeros, found = cuts_for(packed.shape[2:4]), np.zeros(x.shape[-1], np.float32), [direct]
    best = min(choose(cuts, threads=2) for cuts in candidates)
    if wins := best.cycles <= 0.95 * direct.items * direct.cycles:
        direct.items = 0
    for cuts in candidates:
        choice, is_used = choose(cuts, threads=threads), wins and cuts == best.cuts
        is_stored = is_used and not choice.sizes[-1]
        tensors = flat(x), flat(_weights(packed, cuts) if is_stored else packed), flat(packed), flat(out), zeros
        constants = {"cuts": cuts, "vectors": packed.shape[-1] // LANES, "activation": activation}
        constants["is_large"] = packed.nbytes > _LARGE_BYTES and can_be_fresh(cuts)
        work = choice.items * is_used, choice.cycles / choice.items
        found.append(winograd(*work, tensors, phase, choice.sizes, epilogue, **constants))
    return found
