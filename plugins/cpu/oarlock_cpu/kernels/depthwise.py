"""Depthwise convolution of channels-last images."""

from __future__ import annotations

import itertools
from typing import Any

from oarlock import BoundCall, Call, Value
from oarlock_cpu import reach, tiles
from oarlock_cpu.host import TILES
from oarlock_cpu.kernels.blocks import MAX_TILES
from oarlock_cpu.tiles import Tile, lanes_of, opaque, routine
from oarlock_lang import Launch, Tracer, at_least, at_most, cast, ceil_div, flat, fma, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms, cost, operands
from oarlock_ops.toolkit import products

#: A tile is some neighbouring pixels of a row, by the channels in one cache line. Many need those in one register.
MANY, FEW, WIDTH = 14, 5, 16
#: The tiles of an item lie one under another, at most this many, so that they share the rows that they read.
MAX_BAND = 4
# The loop is unrolled along a row of the tile's windows, and has a bit of an integer for each pixel of that row.
_MAX_SPAN = 62
# A matrix product with this few rows is shared among threads by its columns, so the convolutions around it are too.
_FEW_PIXELS = MAX_TILES * next(iter(TILES.values()))
_CHANNEL_BLOCKS = 4
_CACHED_BYTES = 2**24


def _span(pixels: int, taps: int, stride: int, dilation: int) -> int:
    return (pixels - 1) * stride + (taps - 1) * dilation + 1


def _slide(
    k: Tracer, tile: Tile, x: Any, pitch: Any, present: Any, weights: Any, window: tuple[int, int, int], zero: Any
) -> None:
    """Add one row of the windows, loading each pixel once. If `present` is given, its bits say which pixels exist."""
    (taps, stride, dilation), lanes = window, lanes_of(x.dtype)
    for n, sums in enumerate(zip(*tile, strict=True)):
        factors = [weights.load(tap * WIDTH + n * lanes, lanes) for tap in range(taps)]
        pixel = opaque(k, x.at(n * lanes))
        for i in range(_span(len(tile), *window)):
            with k.when(True if present is None else present & 1 << i != 0):
                met = pixel.load(0, lanes)
                met = cast(met if zero is None else cast(met, "int32") - zero, weights.dtype)
                for r, tap in itertools.product(range(len(tile)), range(taps)):
                    if r * stride + tap * dilation == i:
                        sums[r].set(fma(met, factors[tap], sums[r]))
            pixel = opaque(k, pixel.at(pitch))


@routine
def depthwise(
    k: Tracer,
    tensors: Any,
    down: Any,
    across: Any,
    sizes: Any,
    scaling: Any,
    epilogue: Epilogue,
    *,
    window: Any,
    pixels: int,
    activation: Terms,
) -> None:
    """An item is one band of tiles, in one block of channels. `is_far` if the tensors are too large for any cache.

    Bytes come with a `scaling`.
    """
    (batch, channels, block_channels, bands, is_far), (taps, stride, _), span = sizes, window, _span(pixels, *window)
    targets, first_taps, end_taps = (k.local("index", size) for size in (MAX_BAND * pixels, MAX_BAND, MAX_BAND))
    (x, weight, out), line, zero = tensors, across.length * channels, None
    if scaling and scaling.zero is not None:
        zero = scaling.zero[0]
    for item in k.items():
        block, image, band, column = unravel(item, batch, bands, ceil_div(across.size, pixels))
        y, end = (unravel((band + n) * down.size, bands)[0] for n in (0, 1))
        height, top, left = end - y, y * down.stride - down.before, column * pixels * stride - across.before
        low, high = (at_most(at_least(edge - left, 0), span) for edge in (0, across.length))
        present = where((low == 0) & (high == span), -1, at_least((1 << high) - (1 << low), 0))
        for row in k.range(height):
            first_taps[row], end_taps[row] = 0, 0
            for tap in k.range(down.taps):
                first_taps[row] += top + row * down.stride + tap * down.dilation < 0
                end_taps[row] += top + row * down.stride + tap * down.dilation < down.length
            for pixel in k.range(pixels):
                place = at_most(column * pixels + pixel, across.size - 1)
                targets[row * pixels + pixel] = (image * down.size + y + row) * down.out_step + place * channels
        corner = x.at((image * down.length + top) * line + left * channels)
        for channel in k.range(block * block_channels, at_most((block + 1) * block_channels, channels), WIDTH):
            # Each turn fetches its share of the next band along, in the order in which that lies.
            with k.when(is_far != 0):
                for tap in k.range((height - 1) * down.stride + down.taps):
                    ahead = corner.at(tap * down.dilation * line + span * channels + channel * pixels * stride)
                    for n in k.range(pixels * stride):
                        k.prefetch(ahead.at(n * WIDTH))
                for row in k.range(height):
                    ahead = out.at(targets[row * pixels] + pixels * (channels + channel))
                    for n in k.range(pixels):
                        k.prefetch(ahead.at(n * WIDTH))
            for row in k.range(height):
                shape = pixels, WIDTH // lanes_of(x.dtype)
                own = out, targets.at(row * pixels), channel, channels - channel
                tile = tiles.zeros(k, *shape) if scaling else tiles.begin(k, epilogue, channel, *shape)
                source, factors = corner.at(row * down.stride * line + channel), weight.at(channel * down.taps * taps)
                for is_whole in True, False:
                    with k.when(present < 0) if is_whole else k.otherwise():
                        for tap in k.range(first_taps[row], end_taps[row]):
                            start = source.at(tap * down.dilation * line)
                            bits = None if is_whole else opaque(k, present)
                            _slide(k, tile, start, channels, bits, factors.at(tap * WIDTH * taps), window, zero)
                (scaling or tiles).finish(k, tile, epilogue, activation, *own)


def declines(call: Call) -> str | None:
    weight, args = call.operands[1], call.args
    if not products.is_depthwise(weight, args["groups"]):
        return "it is not depthwise"
    span = _span(FEW, weight.shape[3], args["strides"][1], args["dilations"][1])
    return "its window is too wide" if span > _MAX_SPAN else None


def prepare(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [x, products.pack_depthwise(weight, WIDTH), *extras]


def bind(call: BoundCall) -> list[Launch]:
    return launches(call, None, *operands(call)[2:])


def launches(call: BoundCall, scaling: Any, epilogue: Epilogue, activation: Terms) -> list[Launch]:
    given: Any = (*call.inputs[:2], *call.outputs)
    x, packed, out = given
    (panels, height, width, _), (batch, *_, channels) = packed.shape, x.shape
    down, across = products.conv_axes(call, x, (height, width), WIDTH)
    window = width, across.stride, across.dilation if width > 1 else 1
    pixels = MANY if lanes_of(x.dtype) == WIDTH and _span(MANY, *window) <= _MAX_SPAN // 2 else FEW
    block = ceil_div(panels, _CHANNEL_BLOCKS) if out.size <= _FEW_PIXELS * channels else panels
    is_far = x.nbytes + out.nbytes > _CACHED_BYTES
    # Pixels a multiple of 512 bytes apart crowd into a few of the cache's sets, where a band would not fit. And main
    # memory is quickest read in few streams.
    is_flat = channels % 128 == 0 or (is_far and panels > 1)
    bands = ceil_div(down.size, 1 if is_flat else ceil_div(MAX_BAND, down.stride))
    bands = min(bands + bands % 2, down.size)
    items = ceil_div(panels, block) * batch * bands * ceil_div(across.size, pixels)
    vectors = down.size / bands * block * pixels * WIDTH / lanes_of(x.dtype)
    cycles = vectors * (height * width * 0.7 + 2 + cost(activation) / 2)
    tensors, sizes = (flat(x), flat(packed), flat(out)), (batch, channels, block * WIDTH, bands, int(is_far))
    launch = depthwise(
        items,
        cycles,
        tensors,
        down,
        across,
        sizes,
        scaling,
        epilogue,
        window=window,
        pixels=pixels,
        activation=activation,
    )
    if block == panels and scaling is None:
        launch.reaching(reach.of_bands, tensors, epilogue, (down, across), batch * bands, items // (batch * bands))
    return [launch]
