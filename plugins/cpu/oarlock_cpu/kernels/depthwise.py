"""Depthwise convolution of channels-last images."""

from __future__ import annotations

from typing import Any, NamedTuple

from oarlock import BoundCall, Call, Value
from oarlock_cpu.host import LANES, TILES
from oarlock_cpu.kernels.epilogue import EpilogueArgs, operands
from oarlock_cpu.kernels.matmul import MAX_BLOCK_TILES
from oarlock_cpu.tasks import Floats, Task
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Axis, conv_axes

#: A tile is this many neighbouring pixels of a row, by the channels in one cache line.
PIXELS, WIDTH = 5, 16
#: The tiles of a work item lie one under another, at most this many, so that they share the rows that they read.
MAX_BAND = 4
# The loop is unrolled along a row of the tile's windows, and has a bit of an integer for each pixel of that row.
_MAX_SPAN = 62
# A matrix product with this few rows is shared among threads by its columns, so the convolutions around it are too.
_FEW_PIXELS = MAX_BLOCK_TILES * next(iter(TILES.values()))
_CHANNEL_BLOCKS = 4
_CACHED_BYTES = 2**24


class DepthwiseArgs(NamedTuple):
    """A work item is one band of tiles, in one block of channels."""

    x: Floats
    weight: Floats
    out: Floats
    batch: int
    vertical: Axis
    horizontal: Axis
    channels: int
    block_channels: int
    #: In an image.
    bands: int
    #: Whether the tensors are too large for any cache.
    is_far: bool
    epilogue: EpilogueArgs


def declines(call: Call) -> str | None:
    shape, args = call.operands[1].shape, call.args
    if not products.is_depthwise(call.operands[1], args["groups"]):
        return "it is not depthwise"
    span = (PIXELS - 1) * args["strides"][1] + (shape[3] - 1) * args["dilations"][1] + 1
    return "its window is too wide" if span > _MAX_SPAN else None


def prepare(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [x, products.pack_depthwise(weight, WIDTH), *extras]


def bind(call: BoundCall) -> list[Task]:
    (x, packed, epilogue), (out,) = operands(call), call.outputs
    (panels, height, width, _), (batch, *_, channels) = packed.shape, x.shape
    vertical, horizontal = conv_axes(call, x, (height, width), WIDTH)
    block = ceil_div(panels, _CHANNEL_BLOCKS) if out.size <= _FEW_PIXELS * channels else panels
    is_far = x.nbytes + out.nbytes > _CACHED_BYTES
    # Pixels a multiple of 512 bytes apart crowd into a few of the cache's sets, where a band would not fit. And main
    # memory is quickest read in few streams.
    is_flat = channels % 128 == 0 or (is_far and panels > 1)
    bands = ceil_div(vertical.size, 1 if is_flat else ceil_div(MAX_BAND, vertical.stride))
    bands = min(bands + bands % 2, vertical.size)
    args = DepthwiseArgs(x, packed, out, batch, vertical, horizontal, channels, block * WIDTH, bands, is_far, epilogue)
    items = ceil_div(panels, block) * batch * bands * ceil_div(horizontal.size, PIXELS)
    cycles = vertical.size / bands * block * PIXELS * WIDTH / LANES * (height * width * 0.7 + epilogue.cycles)
    variant = int(width), int(horizontal.stride), int(horizontal.dilation) if width > 1 else 1
    return [Task(("depthwise", "build", *variant), args, items, cycles)]
