"""3x3 convolution by Winograd's method.

A block of patches is transformed into the thread's scratch memory. Then, for each panel of weights, one small matrix
product per point gives what the output transform needs. Whether that beats the direct method, and with which patch,
depends on the image's size, so weights are transformed when first needed.
"""

from __future__ import annotations

import weakref
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from oarlock import HostDevice, Tensor
from oarlock_cpu import tiles
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.tiles import load_row, opaque, routine, store_dense
from oarlock_lang import Launch, Tracer, any_, at_least, at_most, below, ceil_div, flat, fma, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms
from oarlock_lang.winograd import from_points, to_points
from oarlock_ops.toolkit.products import Phase
from oarlock_ops.toolkit.winograd import MAX_CONTRAST, SIDES, transform_filter

#: An item has at most this many register tiles of patches.
MAX_TILES = 4
# Weights beyond the second-level cache arrive at about this many bytes a cycle.
_CACHED_BYTES, _BYTES_A_CYCLE = 400_000, 7


class _Patches:
    """Traces what is done to one patch."""

    def __init__(self, k: Tracer, x: Any, zeros: Any, phase: Any, inputs: Any, side: int, vectors: int) -> None:
        self._k, self._x, self._axes, self._inputs, self._side, self._vectors = k, x, phase[:2], inputs, side, vectors
        self._nothing, self._offsets = tiles.distance(k, x, zeros), k.local("index", (side + 2) ** 2)

    def corner(self, patch: Any) -> tuple[Any, Any, Any]:
        image, y, x = unravel(patch, *(ceil_div(axis.size, self._side) for axis in self._axes))
        return image, y * self._side, x * self._side

    def _locate(self, patch: Any) -> None:
        """Note where each pixel of a patch's inputs lies, or zeros if it is outside the image."""
        (image, top, left), (down, across), span = self.corner(patch), self._axes, self._side + 2
        for i in self._k.range(span):
            for j in range(span):
                y, x = top + i - down.before, left + j - across.before
                offset = ((image * down.length + y) * across.length + x) * self._inputs
                is_inside = below(y, down.length) & below(x, across.length)
                self._offsets[i * span + j] = where(is_inside, offset, self._nothing)

    def enter(self, patch: Any, target: Any, step: Any) -> None:
        k, span = self._k, self._side + 2
        half = k.local("float32", span * span * LANES)
        self._locate(patch)
        for channel in k.range(0, self._inputs, LANES):
            for j in k.range(span):
                line = to_points([self._x.at(channel).load(self._offsets.at(j)[i * span], LANES) for i in range(span)])
                for i, point in enumerate(line):
                    half.at(j * LANES).store(i * span * LANES, point, LANES)
            for i in k.range(span):
                for j, point in enumerate(to_points(load_row(half.at(i * span * LANES), span))):
                    target.at(i * span * step + channel).store(j * step, point, LANES)

    def leave(self, patch: Any, source: Any, step: Any, taps: Any) -> Any:
        """Return the patch's outputs, in local memory."""
        k, side, vectors, (_, top, left) = self._k, self._side, self._vectors, self.corner(patch)
        span, width = side + 2, vectors * LANES
        half, done = (k.local("float32", side * size * width) for size in (span, side))
        probe, most = k.var(k.zeros()), k.var(k.zeros())
        for j in k.range(span):
            for n in range(0, width, LANES):
                line = from_points([source.at((j + i * span) * step).load(n, LANES) for i in range(span)])
                for i, part in enumerate(line):
                    half.at(j * width).store(i * span * width + n, part, LANES)
        for i in k.range(side):
            for n in range(0, width, LANES):
                line = from_points([half.at(i * span * width).load(j * width + n, LANES) for j in range(span)])
                for j, value in enumerate(line):
                    done.at(i * side * width).store(j * width + n, value, LANES)
                probe += line[0] + line[-1]  # finite only if the whole line is
                most.set(at_least(reduce(at_least, map(abs, line)), most))
        # The probe makes the bound NaN, which nothing reaches, unless all are finite.
        least, is_sound = k.max(fma(probe, 0, most)) * (1 / MAX_CONTRAST), k.var(True)
        for i in k.range(at_most(self._axes[0].size - top, side)):
            for j in k.range(at_most(self._axes[1].size - left, side)):
                pixel = load_row(done.at((i * side + j) * width), vectors)
                is_sound &= any_(reduce(at_least, map(abs, pixel)) >= least)
        with k.when(~is_sound):
            self._locate(patch)
            for i in k.range(side):
                tile = tiles.zeros(k, side, vectors)
                for tap in k.range(9):
                    down, across = unravel(tap, 3)
                    lines = [self._x.at(self._offsets[(i + down) * span + across + j]) for j in range(side)]
                    tiles.add_strided_products(k, tile, lines, 1, taps.at(tap * self._inputs * width), self._inputs)
                store_dense(done.at(i * side * width), tile)
        return done


@routine
def winograd(
    k: Tracer, tensors: Any, phase: Any, sizes: Any, epilogue: Epilogue, *, side: int, vectors: int, activation: Terms
) -> None:
    (x, weight, taps, out, zeros), (down, across, *_) = tensors, phase
    patches, inputs, outputs, block_patches, block_panels = sizes
    height, width, points, entered = TILES[vectors], vectors * LANES, (side + 2) ** 2, k.var(-1)
    panels, depth = ceil_div(outputs, width), inputs + LANES - 1 & -LANES
    each = _Patches(k, x, zeros, phase, inputs, side, vectors)
    # The odd vectors between points keep them out of each other's cache sets.
    in_step, out_step = (block_patches * size + 2 * LANES for size in (depth, width))
    products, targets = (scratch := tiles.scratch(k)).at(points * in_step), k.local("index", side)
    for item in k.items():
        block, share = unravel(item, ceil_div(panels, block_panels))
        first = block * block_patches
        count = at_most(block_patches, patches - first)
        pace = tiles.pace_for(width, ceil_div(count, height))
        for patch in k.range(where(block != entered, count, 0)):
            each.enter(first + patch, scratch.at(patch * depth), in_step)
        entered.set(block)
        for panel in k.range(share * block_panels, at_most((share + 1) * block_panels, panels)):
            for point in k.range(points):
                weights = weight.at((panel * points + point) * inputs * width)
                for index in k.range(ceil_div(count, height)):
                    tile, ahead = tiles.zeros(k, height, vectors), weights.at((width + index * pace) * inputs)
                    rows = (at_most(index * height + r, count - 1) for r in range(height))
                    lines = [opaque(k, scratch.at(point * in_step + row * depth)) for row in rows]
                    tiles.add_products(k, tile, lines, weights, inputs, (ahead, pace))
                    store_dense(products.at(point * out_step + index * height * width), tile)
            for patch in k.range(count):
                column, (image, top, left) = panel * width, each.corner(first + patch)
                done = each.leave(first + patch, products.at(patch * width), out_step, taps.at(column * 9 * inputs))
                for i in k.range(at_most(down.size - top, side)):
                    tile = tiles.begin(k, epilogue, column, side, vectors)
                    for j, row in enumerate(tile):
                        place = at_most(left + j, across.size - 1)
                        targets[j] = ((image * down.size + top + i) * across.size + place) * outputs
                        for total, value in zip(row, load_row(done.at((i * side + j) * width), vectors), strict=True):
                            total += value
                    tiles.finish(k, tile, epilogue, activation, out, targets, column, outputs - column)


_transformed: dict[tuple[Any, ...], Tensor] = {}


def _weights(packed: Tensor, side: int) -> Tensor:
    key = id(packed.memory), packed.offset, packed.shape, side
    if key not in _transformed:
        _, panels, _, _, inputs, width = packed.shape
        result = packed.device.empty((panels, (side + 2) ** 2, inputs * width), "float32")
        transform_filter(HostDevice.view(packed), side, out=HostDevice.view(result))
        _transformed[key] = result
        weakref.finalize(packed.memory, _transformed.pop, key, None)
    return _transformed[key]


class _Choice(NamedTuple):
    cycles: float
    side: int
    patches: int
    block_patches: int
    block_panels: int
    items: int


def _choice(side: int, batch: int, phase: Phase, packed: Tensor) -> _Choice:
    _, panels, _, _, inputs, width = packed.shape
    points, rows = (side + 2) ** 2, TILES[width // LANES]
    patches = batch * ceil_div(phase.vertical.size, side) * ceil_div(phase.horizontal.size, side)
    count, nbytes = ceil_div(patches, rows), 4 * points * inputs * width * panels
    room = (SCRATCH // 4 // points - 2 * LANES) // (inputs + LANES + width) // rows
    # Small weights stay in the cache, and small blocks then keep the patches there too.
    blocks = ceil_div(count, min(room, MAX_TILES if nbytes > _CACHED_BYTES else 2))
    block_patches = ceil_div(count, blocks) * rows
    blocks = ceil_div(patches, block_patches)
    # Few blocks are shared out by panels, and each share transforms the input again.
    block_panels = ceil_div(panels, 1 if blocks > 5 or blocks % 2 == 0 else 2)
    shares = ceil_div(panels, block_panels)
    products = count * rows * points * inputs * panels * width / LANES * 0.55
    transforms = patches * points * (shares * inputs + panels * width) / LANES * 3.5
    waiting = nbytes * (1 + blocks / 4) / _BYTES_A_CYCLE if nbytes > _CACHED_BYTES else 0
    return _Choice(max(products, waiting) + transforms, side, patches, block_patches, block_panels, blocks * shares)


def launches(
    direct: Launch, x: Tensor, packed: Tensor, out: Tensor, epilogue: Epilogue, activation: Terms, phase: Phase
) -> list[Launch]:
    """Return a launch for each method. Only the fastest has items; the others are compiled for later sizes."""
    choices, found = [_choice(side, x.shape[0], phase, packed) for side in SIDES], [direct]
    best, zeros = min(choices), np.zeros(x.shape[-1], np.float32)
    if wins := best.cycles <= 0.95 * direct.items * direct.cycles:
        direct.items = 0
    for choice in choices:
        is_used = wins and choice is best
        tensors = flat(x), flat(_weights(packed, choice.side) if is_used else packed), flat(packed), flat(out), zeros
        sizes = choice.patches, x.shape[-1], out.shape[-1], choice.block_patches, choice.block_panels
        constants = {"side": choice.side, "vectors": packed.shape[-1] // LANES, "activation": activation}
        work = choice.items * is_used, choice.cycles / choice.items
        found.append(winograd(*work, tensors, phase, sizes, epilogue, **constants))
    return found
