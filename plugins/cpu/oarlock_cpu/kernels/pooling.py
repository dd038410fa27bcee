"""Pooling and resizing of channels-last images, by tables of which inputs make each output row and column."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from oarlock import BoundCall, Kernel, Layout
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.epilogue import FLOAT32
from oarlock_cpu.tasks import Floats, Ints, Task
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import images


class ImageArgs(NamedTuple):
    """A work item is a row of the output."""

    x: Floats
    out: Floats
    height: int
    width: int
    channels: int
    out_height: int
    out_width: int
    #: For each output row and column: in pooling its `Windows`, in resizing its taps' indices.
    rows: Ints
    columns: Ints
    #: In resizing, the taps' weights.
    row_weights: Floats = None
    column_weights: Floats = None


def _task(loop: tuple[Any, ...], call: BoundCall, tables: Sequence[Any], taps: float) -> Task:
    x: Any = call.inputs[0]
    batch, height, width, channels = call.outputs[0].shape
    args = ImageArgs(x, call.outputs[0], x.shape[1], x.shape[2], channels, height, width, *tables)
    return Task(("images", *loop), args, batch * height, width * ceil_div(channels, LANES) * (2 + taps))


def _bind_pool(call: BoundCall) -> list[Task]:
    tables = images.pooling_tables(call)
    taps = math.prod(int((table[:, 1] - table[:, 0]).max()) for table in tables)
    return [_task(("pool", call.args["kind"]), call, tables, max(taps, 1))]


def _bind_resize(call: BoundCall) -> list[Task]:
    indices, weights = images.resizing_tables(call)
    taps = indices[0].shape[1]
    return [_task(("resize", taps), call, [*indices, *weights], taps**2)]


KERNELS = [
    Kernel(name, bind, FLOAT32, Layout.NHWC, images.declines_rank)
    for name, bind in {"pool": _bind_pool, "adaptive_pool": _bind_pool, "resize": _bind_resize}.items()
]
