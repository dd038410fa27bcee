"""Depthwise convolution of channels-last images. A line is some neighbouring pixels of a row."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Call, Layout, Value
from oarlock_lang import Launch, Tracer, at_most, below, ceil_div, flat, fma, unravel
from oarlock_lang.epilogues import Epilogue, Terms, operands, with_fused
from oarlock_lang.kernels.common import each_line, line_items
from oarlock_lang.language.halves import computed_as
from oarlock_opencl.geometry import PANEL, geometry_of
from oarlock_opencl.kernels.products import FLOATS, checked_axes
from oarlock_opencl.kernels.tiles import finish, routine
from oarlock_ops.toolkit import products


@routine
def depthwise_on_gpu(k: Tracer, tensors: Any, sizes: Any, epilogue: Epilogue, *, activation: Terms) -> None:
    """A line is one pixel, and the cache serves its neighbours' taps."""
    (x, weight, out), (down, across, channels) = tensors, sizes
    for line, pieces in each_line(k, channels):
        image, y, column = unravel(line, down.size, across.size)
        for channel, count in pieces:
            (panel, lane), total = unravel(channel, PANEL), k.var(*epilogue.begin(k, channel, [count]))
            for ty in k.range(down.taps):
                for tx in k.range(across.taps):
                    row, at = (
                        n * axis.stride + t * axis.dilation - axis.before
                        for n, t, axis in [(y, ty, down), (column, tx, across)]
                    )
                    with k.when(below(row, down.length) & below(at, across.length)):
                        met = x.load(
                            ((image * down.length + row) * across.length + at) * channels + channel, count, None
                        )
                        tap = ((panel * down.taps + ty) * across.taps + tx) * PANEL + lane
                        total.set(fma(met, weight.aligned().load(tap, count.lanes), total))
            finish(k, epilogue, activation, out, total, line * channels + channel, count)


@routine
def depthwise(k: Tracer, tensors: Any, sizes: Any, epilogue: Epilogue, *, pixels: int, activation: Terms) -> None:
    (x, weight, out), (down, across, channels) = tensors, sizes
    spilt = k.local(computed_as(x.dtype), pixels * PANEL)
    for line, pieces in each_line(k, channels, 2):
        image, y, tile = unravel(line, down.size, ceil_div(across.size, pixels))
        top, left = y * down.stride - down.before, tile * pixels * across.stride - across.before
        right = left + (pixels - 1) * across.stride + (across.taps - 1) * across.dilation
        is_inside = (left >= 0) & (right < across.length)
        for channel, count in pieces:
            (panel, lane), lanes = unravel(channel, PANEL), count.lanes
            sums = [k.var(initial) for initial in epilogue.begin(k, channel, [count]) * pixels]
            for ty in k.range(down.taps):
                with k.when(below(row := top + ty * down.dilation, down.length)):
                    source = x.at((image * down.length + row) * across.length * channels + channel)
                    factors = weight.at((panel * down.taps + ty) * down.weight_step + lane)
                    # Lanes past the channels may read the next pixel's, if there is one.
                    last = (image * down.length + row) * across.length + at_most(right, across.length - 1)
                    with k.when(last * channels + channel + lanes <= x.size):
                        for is_whole in True, False:
                            with k.when(is_inside) if is_whole else k.otherwise():
                                for tx in k.range(across.taps):
                                    factor = factors.load(tx * PANEL, lanes)
                                    for n, total in enumerate(sums):
                                        at = left + tx * across.dilation + n * across.stride
                                        with k.when(is_whole or below(at, across.length)):
                                            total.set(fma(source.load(at * channels, lanes), factor, total))
                    with k.otherwise():  # one pixel at a time, to keep the code short
                        for n in k.range(pixels):
                            some = k.var(k.zeros(x.dtype, lanes))
                            for tx in k.range(across.taps):
                                at = left + n * across.stride + tx * across.dilation
                                with k.when(below(at, across.length)):
                                    met = source.load(at * channels, count, None)
                                    some.set(fma(met, factors.load(tx * PANEL, lanes), some))
                            spilt.store(n * lanes, some, lanes)
                        for n, total in enumerate(sums):
                            total += spilt.load(n * lanes, lanes)
            for n, total in enumerate(sums):
                spilt.store(n * lanes, total, lanes)
            for n in k.range(at_most(across.size - tile * pixels, pixels)):
                target = (image * down.size + y) * down.out_step + (tile * pixels + n) * channels + channel
                finish(k, epilogue, activation, out, spilt.load(n * lanes, lanes), target, count)


def _prepare(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [x, products.pack_depthwise(weight, PANEL), *extras]


def _bind(call: BoundCall) -> list[Launch]:
    (x, weight, epilogue, activation), pixels = operands(call), 1 if geometry_of(call).is_gpu else 6
    (down, across), channels = checked_axes(call, weight.shape[1:3], PANEL), x.shape[-1]
    items = line_items(call, x.shape[0] * down.size * ceil_div(across.size, pixels), channels)
    args = (flat(x), flat(weight), flat(call.outputs[0])), (down, across, channels), epilogue
    if geometry_of(call).is_gpu:
        return [depthwise_on_gpu(items, 0, *args, activation=activation)]
    return [depthwise(items, pixels * weight.size / 8, *args, pixels=pixels, activation=activation)]


def _declines(call: Call) -> str | None:
    return None if products.is_depthwise(call.operands[1], call.args["groups"]) else "it is not depthwise"


KERNELS = with_fused("conv2d", _bind, FLOATS, layout=Layout.NHWC, declines=_declines, prepare=_prepare)
