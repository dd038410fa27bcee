"""Pooling and resizing of channels-last images."""

from __future__ import annotations

from functools import cache
from typing import Any

from oarlock import BoundCall, Kernel, Layout
from oarlock_opencl.geometry import geometry_of
from oarlock_opencl.launches import FLOATS, HALF_AS_FLOAT, Launch, int_table, ints, part, source, spread
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import images


@cache
def _program(dtype: str, lanes: int) -> str:
    return source(dtype, lanes, part("images"))


def _launch(kernel: str, call: BoundCall, tables: list[Any], option: int) -> list[Launch]:
    x: Any = call.inputs[0]
    (out,), geometry, channels = call.outputs, geometry_of(call), x.shape[-1]
    span = geometry.channel_span(channels)
    args = [x, out, *tables, ints(x.shape[1:], out.shape[1:3], span), ints(option)]
    items = out.size // channels * ceil_div(channels, span)
    return [spread(_program(x.dtype, geometry.lanes), kernel, args, items, geometry.group_size)]


def _bind_pool(call: BoundCall) -> list[Launch]:
    return _launch("pool", call, list(map(int_table, images.pooling_tables(call))), call.args["kind"] == "max")


def _bind_resize(call: BoundCall) -> list[Launch]:
    indices, weights = images.resizing_tables(call)
    return _launch("resize", call, [*map(int_table, indices), *weights], indices[0].shape[1])


KERNELS = [
    Kernel(name, bind, FLOATS, Layout.NHWC, images.declines_rank, converts=HALF_AS_FLOAT)
    for name, bind in {"pool": _bind_pool, "adaptive_pool": _bind_pool, "resize": _bind_resize}.items()
]
