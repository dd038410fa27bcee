"""Pooling and resizing of channels-last images, by tables of which inputs make each output row and column."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from oarlock import Array, BoundCall, Call, Kernel, Layout, Value, likely
from oarlock_lang.cache import routine
from oarlock_lang.devices import renderer_of
from oarlock_lang.kernels.common import HALF_AS_FLOAT, PRECISE_FLOATS, each_line, line_items
from oarlock_lang.language.buffers import Part
from oarlock_lang.language.functions import below, floor, fma, maximum, unravel
from oarlock_lang.language.halves import computed_as
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import cast, where
from oarlock_lang.routines import Launch, Reach
from oarlock_ops.kernels import pooling
from oarlock_ops.kernels.movement import reshaped
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit import images


def _each_pixel(k: Tracer, out: Any) -> Iterator[tuple[list[Any], Iterable[tuple[Any, Part]]]]:
    """Loop over the image, row and column of output pixels, each with its vectors. On a CPU an item is a row."""
    _, height, width, channels = out.shape
    if k.renderer.is_gpu:
        for pixel, pieces in each_line(k, channels):
            yield unravel(pixel, height, width), pieces
        return
    lanes = k.renderer.wide(2)
    for line in k.items():
        image, row = unravel(line, height)
        for column in k.range(width):
            yield [image, row, column], ((n, Part(channels - n, lanes)) for n in k.range(0, channels, lanes))


def _work(call: BoundCall, taps: int) -> tuple[int, float]:
    (batch, height, width, channels), renderer = call.outputs[0].shape, renderer_of(call)
    items = line_items(call, batch * height * width, channels) if renderer.is_gpu else batch * height
    return items, width * math.ceil(channels / renderer.lanes) * (2 + taps)


def _reach(x: Any, out: Any, tops: Array, bottoms: Array) -> Reach:
    """Each row of the output reads those from a top to a bottom."""
    lines, images = np.arange(math.prod(out.shape[:2])), np.arange(x.shape[0])[:, None] * x.shape[1]
    read = ((images + rows).ravel() * math.prod(x.shape[2:]) for rows in (tops, bottoms))
    return Reach(1, [(out, *((lines + n) * math.prod(out.shape[2:]) for n in (0, 1))), (x, *read)])


@routine
def pool(k: Tracer, x: Any, out: Any, rows: Any, columns: Any, *, is_max: bool) -> None:
    for (image, y, across), pieces in _each_pixel(k, out):
        top, bottom, height = (rows[y, n] for n in range(3))
        left, right, width = (columns[across, n] for n in range(3))
        share = 1 / (cast(height, computed_as(x.dtype)) * width)
        for channel, count in pieces:
            result = k.var(k.zeros(x.dtype, count.lanes) + (pooling.lowest(np.dtype(x.dtype)) if is_max else 0))
            for row in k.range(top, bottom):
                for column in k.range(left, right):
                    met = x.load((image, row, column, channel), count, None)
                    result.set(maximum(result, met) if is_max else result + met)
            out.store((image, y, across, channel), result if is_max else result * share, count)


def _bind_pool(call: BoundCall) -> list[Launch]:
    tables = images.pooling_tables(call)
    taps = math.prod(int((table[:, 1] - table[:, 0]).max()) for table in tables)
    launch = pool(*_work(call, taps), *call.inputs, *call.outputs, *tables, is_max=call.args["kind"] == "max")
    return [launch.reaching(_reach, *call.inputs, *call.outputs, *tables[0].T[:2])]


def _declines_volume(call: Call) -> str | None:
    return None if call.operands[0].ndim == 5 else "it is not three-dimensional"


def _prepare_volume(x: Value, *, kind: str, exclusive: bool, **axes: Shape) -> list[Value]:
    """Pool each plane of a volume as an image, which leaves its depth."""
    across = {name: values[1:] for name, values in axes.items()}
    unchanged = {"window": (1, 1), "strides": (1, 1), "before": (0, 0), "size": x.shape[3:]}
    if all(likely(across[name][axis] == values[axis]) for name, values in unchanged.items() for axis in (0, 1)):
        return [x]
    batch, channels, depth, *plane = x.shape
    planes = pooling.pool(reshaped(x, (batch, channels * depth, *plane)), kind=kind, exclusive=exclusive, **across)
    return [reshaped(planes, (batch, channels, depth, *across["size"]))]


def _bind_volume(call: BoundCall) -> list[Launch]:
    """Pool along the depth, as down an image one pixel wide whose channels are a whole plane."""
    tensors: Any = (*call.inputs, *call.outputs)
    x, out = (t._replace(shape=(math.prod(t.shape[:2]), t.shape[2], 1, math.prod(t.shape[3:]))) for t in tensors)
    down = {name: (call.args[name][0], int(name != "before")) for name in ("window", "strides", "before", "size")}
    return _bind_pool(call._replace(inputs=(x,), outputs=(out,), args={**call.args, **down}))


@routine
def resize(
    k: Tracer, x: Any, out: Any, rows: Any, columns: Any, row_weights: Any, column_weights: Any, *, taps: int
) -> None:
    for (image, y, across), pieces in _each_pixel(k, out):
        sources = [
            (x.at((image, rows[y, i], columns[across, j], 0)), row_weights[y, i] * column_weights[across, j])
            for i, j in np.ndindex(taps, taps)
        ]
        target = out.at((image, y, across, 0))
        for channel, count in pieces:
            result: Any = 0
            for source, weight in sources:
                met = source.load(channel, count, None)
                result = met if taps == 1 else fma(met, weight, result)
            target.store(channel, result, count)


def _bind_resize(call: BoundCall) -> list[Launch]:
    indices, weights = images.resizing_tables(call)
    taps = indices[0].shape[1]
    launch = resize(*_work(call, taps**2), *call.inputs, *call.outputs, *indices, *weights, taps=taps)
    return [launch.reaching(_reach, *call.inputs, *call.outputs, indices[0].min(1), indices[0].max(1) + 1)]


@routine
def read_bilinear(k: Tracer, x: Any, rows: Any, columns: Any, out: Any) -> None:
    for point, pieces in each_line(k, x.shape[3]):
        image, axes = unravel(point, rows.shape[1])[0], []
        for position, length in (rows[point], x.shape[1]), (columns[point], x.shape[2]):
            base, is_near = floor(position), (position >= -1) & (position < length)
            index = where(is_near, cast(where(is_near, base, 0), "index"), -2)
            axes.append([(index + n, length, part) for n, part in enumerate([1 - (position - base), position - base])])
        for channel, count in pieces:
            total = k.var(k.zeros(x.dtype, count.lanes))
            for (y, height, down), (column, width, across) in itertools.product(*axes):
                with k.when(below(y, height) & below(column, width)):
                    total += x.load((image, y, column, channel), count, None) * (down * across)
            out.store(point * x.shape[3] + channel, total, count)


def _bind_reading(call: BoundCall) -> list[Launch]:
    (out,), channels = call.outputs, call.outputs[0].shape[3]
    return [read_bilinear(line_items(call, out.size // channels, channels), 40 + channels, *call.inputs, out)]


KERNELS = [
    Kernel("read_bilinear", _bind_reading, PRECISE_FLOATS, Layout.NHWC, converts=HALF_AS_FLOAT),
    *(
        Kernel(name, _bind_pool, ("float16", *PRECISE_FLOATS), Layout.NHWC, images.declines_rank)
        for name in ("pool", "adaptive_pool")
    ),
    Kernel(
        "pool", _bind_volume, PRECISE_FLOATS, declines=_declines_volume, prepare=_prepare_volume, converts=HALF_AS_FLOAT
    ),
    Kernel("resize", _bind_resize, PRECISE_FLOATS, Layout.NHWC, images.declines_rank, converts=HALF_AS_FLOAT),
]
