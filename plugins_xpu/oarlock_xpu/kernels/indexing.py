"""Reading and writing at positions that a tensor gives, by indirect DMA."""

from __future__ import annotations

from oarlock import BoundCall
from oarlock_ops.shapes import replaced
from oarlock_xpu.device import kernel
from oarlock_xpu.hardware.instructions import Core
from oarlock_xpu.hardware.regions import Box, Region
from oarlock_xpu.kernels.maps import copy
from oarlock_xpu.kernels.tiling import around, boxes, operands


def _whole_lines(region: Region, box: Box, axis: int) -> Region:
    return region.cut(replaced(box, axis, slice(0, region.shape[axis])))


def _gather(core: Core, x: Region, indices: Region, out: Region, axis: int) -> None:
    for box in boxes(out.shape, core.room(2, x.tensor.dtype, indices.tensor.dtype)):
        with core.frame():
            core.store(out.cut(box), core.gather(_whole_lines(x, box, axis), core.load(indices.cut(box)), axis))


def _take(core: Core, call: BoundCall) -> None:
    (x, indices, out), axis = operands(call), call.args["axis"]
    _gather(core, around(x, axis), around(indices, 0), around(out, axis), 1)


def _take_along(core: Core, call: BoundCall) -> None:
    x, indices, out = map(Region.of, operands(call))
    _gather(core, x, indices, out, call.args["axis"])


def _put_along(core: Core, call: BoundCall) -> None:
    (x, indices, updates, out), axis = map(Region.of, operands(call)), call.args["axis"]
    copy(core, out, x)
    for box in boxes(updates.shape, core.room(2, x.tensor.dtype, indices.tensor.dtype)):
        with core.frame():
            positions, values = core.load(indices.cut(box)), core.load(updates.cut(box))
            core.scatter(_whole_lines(out, box, axis), positions, values, axis, call.args["mode"])


KERNELS = [kernel("take", _take), kernel("take_along", _take_along), kernel("put_along", _put_along)]
