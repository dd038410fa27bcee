"""Convolution of images with few channels, as a network's first layer has. Its sums are too short for `dense`.

An item is one row of the output. The rows that it reads are padded in the scratch memory, so that a tile of pixels
needs one pointer and no tests.
"""

from __future__ import annotations

from typing import Any

from oarlock import Tensor
from oarlock_cpu import reach, tiles
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.jobs import MAX_CHUNK_CYCLES
from oarlock_cpu.kernels import blocks
from oarlock_cpu.tiles import opaque, routine
from oarlock_lang import Launch, Tracer, at_most, below, ceil_div, flat, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms, cost
from oarlock_ops.toolkit.products import Phase

# The loop is unrolled along one row of the window, which has at most so many terms.
_MAX_RUN = 21


def _pad_row(k: Tracer, source: Any, length: Any, before: Any, line: Any, pitch: Any) -> None:
    start = at_most(before, pitch)
    end = at_most(start + length, pitch)
    for first, stop, is_copied in (0, start, False), (start, end, True), (end, pitch, False):
        for n in k.range(first, stop, LANES):  # each part covers what the one before overran
            line.store(n, source.load(n - start, LANES) if is_copied else 0, LANES)


@routine
def thin(
    k: Tracer, tensors: Any, axes: Any, sizes: Any, epilogue: Epilogue, *, form: Any, vectors: int, activation: Terms
) -> None:
    """`form` is the terms in a row of the window, and those from one pixel's window to the next's."""
    (x, weight, out), (down, across), (channels, outputs, pitch), (run, step) = tensors, axes, sizes, form
    height, width, lines, targets = TILES[vectors], vectors * LANES, tiles.scratch(k), k.local("index", TILES[vectors])
    for item in k.items():
        image, y = unravel(item, down.size)
        for tap in k.range(down.taps):
            row = y * down.stride - down.before + tap * down.dilation
            source = x.at((image * down.length + row) * across.length * channels)
            length = where(below(row, down.length), across.length * channels, 0)
            _pad_row(k, source, length, across.before * channels, lines.at(tap * pitch), pitch)
        for column in k.range(0, outputs, width):
            for left in k.range(0, across.size, height):
                first, last = ((item * across.size + n) * outputs for n in (left, across.size - 1))
                for r, target in enumerate(blocks.stepped(first, outputs, last, height)):
                    targets[r] = target
                tile = tiles.begin(k, epilogue, column, height, vectors)
                for tap in k.range(down.taps):
                    line = opaque(k, lines.at(tap * pitch + left * step))
                    factors = opaque(k, weight.at((column * down.taps + tap * width) * run))
                    for n in range(run):
                        tiles.add_outer_product(
                            k, tile, [line.at(r * step) for r in range(height)], factors.at(n * width)
                        )
                        line = opaque(k, line.at(1))  # or LLVM would keep what two windows share, and spill
                tiles.finish(k, tile, epilogue, activation, out, targets, column, outputs - column)


def launch(
    x: Tensor, packed: Tensor, out: Tensor, epilogue: Epilogue, activation: Terms, phase: Phase
) -> Launch | None:
    """Return None if the method does not apply."""
    (groups, panels, _, taps, channels, width), (down, across, *_) = packed.shape, phase
    run, step, vectors = taps * channels, across.stride * channels, width // LANES
    if (
        x.dtype != "float32"
        or groups > 1
        or not 0 < max(run, step) <= _MAX_RUN
        or across.dilation > 1
        or across.before < 0
    ):
        return None
    pixels, rows = ceil_div(across.size, TILES[vectors]) * TILES[vectors], out.shape[0] * down.size
    pitch = ceil_div(pixels * step + run, LANES) * LANES
    cycles = pixels * panels * vectors * (down.taps * run / 2 + 2 + cost(activation) / 2)
    if (down.taps + 1) * pitch > SCRATCH // 4 or cycles > MAX_CHUNK_CYCLES:
        return None
    tensors, sizes = (flat(x), flat(packed), flat(out)), (channels, out.shape[-1], pitch)
    found = thin(
        rows, cycles, tensors, (down, across), sizes, epilogue, form=(run, step), vectors=vectors, activation=activation
    )
    return found.reaching(reach.of_bands, tensors, epilogue, (down, across), rows, 1)
