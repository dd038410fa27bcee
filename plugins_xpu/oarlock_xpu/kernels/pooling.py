"""Pooling of channels-last images."""

from __future__ import annotations

import itertools

from oarlock import FLOATS, BoundCall, Layout
from oarlock_ops.kernels import elementwise
from oarlock_ops.kernels.pooling import lowest
from oarlock_ops.toolkit.images import declines_rank, pooling_tables
from oarlock_ops.toolkit.products import Axis
from oarlock_xpu.device import kernel
from oarlock_xpu.hardware.instructions import Core
from oarlock_xpu.hardware.regions import Region
from oarlock_xpu.kernels.lines import reduce
from oarlock_xpu.kernels.tiling import boxes, extent, operands
from oarlock_xpu.kernels.windows import channels_of, taps


def _pool(core: Core, call: BoundCall) -> None:
    (x, out), averages = operands(call), call.args["kind"] == "avg"
    geometry = zip(x.shape[1:3], *(call.args[name] for name in ("size", "window", "strides", "before")), strict=True)
    axes = [Axis(length, size, window, stride, 1, before, 0, 0) for length, size, window, stride, before in geometry]
    down, across = (table[:, 2].astype("float32") for table in pooling_tables(call))
    for box in boxes(out.shape, core.room(6, x.dtype)):
        _, rows, columns, channels = box
        with core.frame():
            total = core.fill(extent(box), 0 if averages else lowest(x.dtype), "float32")
            for tap in taps(x, axes, box[:3]):
                with core.frame():
                    met = core.load(channels_of(tap.inputs, channels.start, total.shape[3]))
                    core.accumulate("add" if averages else "max", total[tap.outputs], met)
            if averages:
                heights, widths = core.table(down[rows, None, None]), core.table(across[columns, None])
                total = core.apply(elementwise.divide, total, core.apply(elementwise.multiply, heights, widths))
            core.store(Region.of(out).cut(box), core.convert(total, out.dtype))


def _adaptive_pool(core: Core, call: BoundCall) -> None:
    (x, out), averages = map(Region.of, operands(call)), call.args["kind"] == "avg"
    batch, channels = slice(0, x.shape[0]), slice(0, x.shape[3])
    windows = [
        [(slice(index, index + 1), slice(start, end)) for index, (start, end, _) in enumerate(table.tolist())]
        for table in pooling_tables(call)
    ]
    for (row, rows), (column, columns) in itertools.product(*windows):
        source, target = x.cut((batch, rows, columns, channels)), out.cut((batch, row, column, channels))
        reduce(core, source, target, (1, 2), "add" if averages else "max", averages)


KERNELS = [
    kernel(name, program, FLOATS, layout=Layout.NHWC, declines=declines_rank)
    for name, program in [("pool", _pool), ("adaptive_pool", _adaptive_pool)]
]
