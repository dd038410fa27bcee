"""Dense convolution of channels-last images. Nothing is unfolded or padded: a tap outside the image reads zeros."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from oarlock import Tensor
from oarlock_cpu import reach, tiles
from oarlock_cpu.host import TILES
from oarlock_cpu.kernels.blocks import MAX_TILES, Blocking, bounds, even_share, stretch_depth
from oarlock_cpu.tiles import lanes_of, opaque, routine
from oarlock_lang import Launch, Part, Tracer, any_, at_least, at_most, below, ceil_div, flat, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms
from oarlock_ops.toolkit.products import Phase

_LEAST_STRETCH = 64


class _Sizes(NamedTuple):
    batch: Any
    groups: Any
    #: Channels per group.
    inputs: Any
    outputs: Any
    #: Elements in a panel of weights, and in an output image.
    panel_size: Any
    image_size: Any
    blocks: Any
    #: The input channels that are taken at a time.
    stretch: Any


def _describe(k: Tracer, phase: Any, sizes: _Sizes, first: Any, count: Any, tables: list[Any]) -> None:
    """Give, for some pixels from `first` on, the window's corner as an offset and as coordinates, and the output."""
    (down, across, _, out_start), channels, done = phase, sizes.groups * sizes.inputs, k.var(0)
    image, y, x = map(k.var, unravel(first, down.size, across.size))
    with k.loop():
        k.stop((done >= count) | (image >= sizes.batch))
        top, end = y * down.stride - down.before, at_most(done + across.size - x, count)
        line = (image * down.length + top) * across.length
        target = out_start + image * sizes.image_size + y * down.out_step
        left, steps = x * across.stride - across.before, (across.stride * channels, 0, across.stride, across.out_step)
        entries = list(map(k.var, ((line + left) * channels, top, left, target + x * across.out_step)))
        for r in k.range(done, end):
            for table, entry, step in zip(tables, entries, steps, strict=True):
                table[r] = entry
                entry += step
        image += y + 1 == down.size
        y.set(where(y + 1 == down.size, 0, y + 1))
        x.set(0)
        done.set(end)
    for r in k.range(done, count):
        for table in tables:
            table[r] = table[r - 1]


@routine
def convolution(
    k: Tracer, tensors: Any, phase: Any, sizes: _Sizes, epilogue: Epilogue, *, vectors: int, activation: Terms
) -> None:
    x, weight, out, zeros = tensors
    (down, across, weight_start, _), (batch, groups, inputs, outputs, panel_size, _, blocks, stretch) = phase, sizes
    height, width, channels = TILES[vectors], vectors * lanes_of(x.dtype), groups * inputs
    corners, tops, lefts, targets = tables = [k.local("index", MAX_TILES * height) for _ in range(4)]
    # For each tile: whether all its windows lie within the image across, and also down.
    wide, within, sources = k.local("bool", MAX_TILES), k.local("bool", MAX_TILES), k.local("index", height)
    panels, row_step = ceil_div(outputs, width), down.dilation * across.length * channels
    # If a row of the window is contiguous in both the image and the weights, it can be one long product.
    mergeable = (groups == 1) & (across.dilation == 1) & (across.weight_step == inputs * width) & (stretch >= inputs)
    last_top, last_left = (at_least(axis.length - (axis.taps - 1) * axis.dilation, 0) for axis in (down, across))
    described, count, pace = k.var(-1), k.var(0), k.var(0)
    kept = k.local(x.dtype, MAX_TILES * height * width)
    for item in k.items():
        block, group, panel = unravel(item, groups, panels)
        with k.when(block != described):
            first, found = bounds(block, blocks, batch * down.size * across.size, height)
            for variable, value in (described, block), (count, found), (pace, tiles.pace_for(width, found)):
                variable.set(value)
            _describe(k, phase, sizes, first, found * height, tables)
            for index in k.range(found):
                is_wide, is_tall = (
                    ~any_(~below(table.load(index * height, Part(height, 8)), last))
                    for table, last in ((lefts, last_left), (tops, last_top))
                )
                wide[index], within[index] = is_wide, is_wide & is_tall
        column = group * outputs + panel * width
        for turn in k.range(count * at_least(ceil_div(inputs, stretch), 1)):
            number, index = unravel(turn, count)
            begun, base, merged, is_inside = number * stretch, index * height, mergeable & wide[index], within[index]
            source, is_last = x.at(group * inputs + begun), begun + stretch >= inputs
            weights = weight.at(weight_start + (group * panels + panel) * panel_size + begun * width)
            nothing, jump = (
                tiles.distance(k, source, zeros),
                where(is_last, panel_size - begun * width, stretch * width),
            )
            depth = where(merged, inputs * across.taps, at_most(stretch, inputs - begun))
            lead, tile = opaque(k, jump + index * pace * depth), tiles.begin(k, epilogue, column, height, vectors)
            with k.when(number > 0):
                tiles.load_dense(opaque(k, kept.at(base * width)), tile)
            tiles.claim(k, out, epilogue, targets.at(base), column, height, width)
            for tap_x in k.range(where(merged, 1, across.taps)):
                # With no edge to mind, the same rows serve all the way down the window.
                runs, dx = where(is_inside, down.taps, 1), tap_x * across.dilation
                for tap_y in k.range(0, down.taps, at_least(runs, 1)):
                    shift = tap_y * row_step + dx * channels
                    with k.when(~is_inside):
                        for r in range(height):
                            inside = below(tops[base + r] + tap_y * down.dilation, down.length)
                            inside &= below(lefts[base + r] + dx, across.length)
                            sources[r] = where(inside, corners[base + r], nothing - shift)
                    offsets = sources.unless(is_inside, corners.at(base))
                    lines = [opaque(k, source.at(shift).at(offsets[r])) for r in range(height)]
                    place, start = k.var(tap_y * down.weight_step + tap_x * across.weight_step), k.var(0)
                    for _ in k.range(runs):
                        factors = weights.at(place)
                        tiles.add_products(k, tile, lines, factors, depth, (factors.at(lead), pace.get()), start.get())
                        place.set(opaque(k, place + down.weight_step))
                        start.set(opaque(k, start + row_step))
            with k.when(is_last):
                tiles.finish(k, tile, epilogue, activation, out, targets.at(base), column, outputs - panel * width)
            with k.otherwise():
                tiles.store_dense(opaque(k, kept.at(base * width)), tile)


def launch(x: Tensor, packed: Tensor, out: Tensor, epilogue: Epilogue, activation: Terms, phase: Phase) -> Launch:
    (groups, panels, _, _, inputs, _), (down, across, *_) = packed.shape, phase
    rows, depth = x.shape[0] * down.size * across.size, down.taps * across.taps * inputs
    vectors, blocks, cycles = Blocking.of(rows, depth, packed, activation)
    panel_size, image_size = math.prod(packed.shape[2:]), math.prod(out.shape[1:])
    stretch = even_share(
        inputs, max(stretch_depth(rows, depth, packed) // max(down.taps * across.taps, 1), _LEAST_STRETCH)
    )
    sizes = _Sizes(x.shape[0], groups, inputs, out.shape[-1] // groups, panel_size, image_size, blocks, stretch)
    args = (flat(x), flat(packed), flat(out), np.zeros(across.taps * inputs, x.dtype)), phase, sizes, epilogue
    found = convolution(blocks * groups * panels, cycles, *args, vectors=vectors, activation=activation)
    if rows * across.out_step == out.size == rows * out.shape[-1]:  # else it is a phase of a transposed convolution
        found.reaching(reach.of_blocks, args[0][:3], epilogue, phase[:2], TILES[vectors], blocks, groups * panels)
    return found
