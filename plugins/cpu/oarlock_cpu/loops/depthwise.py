"""Depthwise convolution; see `oarlock_cpu.kernels.depthwise`."""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.depthwise import MAX_BAND, PIXELS, WIDTH, DepthwiseArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.epilogue import begin, finish
from oarlock_cpu.loops.memory import at, prefetch, stack_ints
from oarlock_cpu.loops.multiplying import add_sliding_products
from oarlock_cpu.loops.tiles import zeros
from oarlock_ops.toolkit.products import Axis

_VECTORS, _BAND_PIXELS = WIDTH // LANES, MAX_BAND * PIXELS


@helper
def _taps_inside(down: Axis, top: int) -> tuple[int, int]:
    first, end = 0, down.taps
    while first < end and top + first * down.dilation < 0:
        first += 1
    while first < end and top + (end - 1) * down.dilation >= down.length:
        end -= 1
    return first, end


@helper
def _fetch(start: Any, lines: int) -> None:
    for line in range(lines):
        prefetch(at(start, line * WIDTH))


def build(taps: int, stride: int, dilation: int) -> Any:
    span = (PIXELS - 1) * stride + (taps - 1) * dilation + 1

    def loop(args: DepthwiseArgs, start: int, stop: int) -> None:
        targets, first_taps, end_taps = stack_ints(_BAND_PIXELS), stack_ints(MAX_BAND), stack_ints(MAX_BAND)
        down, across, channels = args.vertical, args.horizontal, args.channels
        tiles, line = (across.size + PIXELS - 1) // PIXELS, across.length * channels
        for item in range(start, stop):
            rest, x = divmod(item, tiles)
            rest, band = divmod(rest, args.bands)
            block, image = divmod(rest, args.batch)
            x, y = x * PIXELS, band * down.size // args.bands
            height = (band + 1) * down.size // args.bands - y
            top, left, present = y * down.stride - down.before, x * stride - across.before, -1
            if left < 0 or left + span > across.length:
                low, high = min(max(-left, 0), span), min(max(across.length - left, 0), span)
                present = max((1 << high) - (1 << low), 0)
            for row in range(height):
                first_taps[row], end_taps[row] = _taps_inside(down, top + row * down.stride)
                origin = (image * down.size + y + row) * down.out_step
                for pixel in range(PIXELS):
                    targets[row * PIXELS + pixel] = origin + min(x + pixel, across.size - 1) * channels
            corner = at(args.x, (image * down.length + top) * line + left * channels)
            for channel in range(block * args.block_channels, min((block + 1) * args.block_channels, channels), WIDTH):
                if args.is_far:  # each turn fetches its share of the next band along, in the order in which that lies
                    for tap in range((height - 1) * down.stride + down.taps):
                        source = at(corner, tap * down.dilation * line + span * channels + channel * PIXELS * stride)
                        _fetch(source, PIXELS * stride)
                    for row in range(height):
                        _fetch(at(args.out, targets[row * PIXELS] + PIXELS * (channels + channel)), PIXELS)
                for row in range(height):
                    tile = begin(zeros(PIXELS, _VECTORS), args.epilogue, channel)
                    for tap in range(first_taps[row], end_taps[row]):
                        source = at(corner, (row * down.stride + tap * down.dilation) * line + channel)
                        factors = at(args.weight, (channel * down.taps + tap * WIDTH) * taps)
                        tile = add_sliding_products(tile, source, channels, present, factors, taps, stride, dilation)
                    finish(tile, args.epilogue, args.out, at(targets, row * PIXELS), channel, channels - channel)

    return loop
