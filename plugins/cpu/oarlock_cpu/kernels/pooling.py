"""Pooling and resizing of channels-last images, by tables of which inputs make each output row and column."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from oarlock import BoundCall, Call, Kernel, Layout, Value, likely
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.epilogue import FLOAT32
from oarlock_cpu.tasks import Floats, Ints, Task
from oarlock_ops.kernels.movement import reshaped
from oarlock_ops.kernels.pooling import pool
from oarlock_ops.shapes import Shape, ceil_div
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


def _declines_volume(call: Call) -> str | None:
    return None if call.operands[0].ndim == 5 else "it is not three-dimensional"


def _prepare_volume(x: Value, *, kind: str, exclusive: bool, **axes: Shape) -> list[Value]:
    """Pool each plane of a volume as an image, which leaves its depth."""
    across = {name: values[1:] for name, values in axes.items()}
    unchanged = {"window": (1, 1), "strides": (1, 1), "before": (0, 0), "size": x.shape[3:]}
    if all(likely(across[name][axis] == values[axis]) for name, values in unchanged.items() for axis in (0, 1)):
        return [x]
    batch, channels, depth, *plane = x.shape
    planes = pool(reshaped(x, (batch, channels * depth, *plane)), kind=kind, exclusive=exclusive, **across)
    return [reshaped(planes, (batch, channels, depth, *across["size"]))]


def _bind_volume(call: BoundCall) -> list[Task]:
    """Pool along the depth, as down an image one pixel wide whose channels are a whole plane."""
    tensors: Any = (*call.inputs, *call.outputs)
    x, out = (t._replace(shape=(math.prod(t.shape[:2]), t.shape[2], 1, math.prod(t.shape[3:]))) for t in tensors)
    down = {name: (call.args[name][0], int(name != "before")) for name in ("window", "strides", "before", "size")}
    return _bind_pool(call._replace(inputs=(x,), outputs=(out,), args={**call.args, **down}))


def _bind_resize(call: BoundCall) -> list[Task]:
    indices, weights = images.resizing_tables(call)
    taps = indices[0].shape[1]
    return [_task(("resize", taps), call, [*indices, *weights], taps**2)]


KERNELS = [
    Kernel(name, bind, FLOAT32, Layout.NHWC, images.declines_rank)
    for name, bind in {"pool": _bind_pool, "adaptive_pool": _bind_pool, "resize": _bind_resize}.items()
] + [Kernel("pool", _bind_volume, FLOAT32, declines=_declines_volume, prepare=_prepare_volume)]
