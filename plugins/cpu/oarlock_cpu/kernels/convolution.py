"""Convolutions on channels-last images. Nothing is unfolded or padded: a tap outside the image reads zeros."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, BoundCall, Call, Layout, Tensor, Value, is_static, likely
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels import depthwise, winograd
from oarlock_cpu.kernels.epilogue import EpilogueArgs, operands, with_fused
from oarlock_cpu.kernels.matmul import Blocking, gemm_task, pack
from oarlock_cpu.tasks import Floats, Task, shifted
from oarlock_ops.kernels import movement
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Axis, conv_axes
from oarlock_ops.toolkit.winograd import SIDES, declines_winograd


class ConvArgs(NamedTuple):
    x: Floats
    weight: Floats
    out: Floats
    #: At least as many zeros as a row of the window has elements, and a vector more.
    zeros: Floats
    batch: int
    vertical: Axis
    horizontal: Axis
    groups: int
    #: Channels per group.
    inputs: int
    outputs: int
    #: Floats in a panel of weights, and in an output image.
    panel_size: int
    image_size: int
    blocks: int
    epilogue: EpilogueArgs


@lru_cache(64)
def _zeros(count: int) -> Array:
    return np.zeros(count, np.float32)


def _dense_task(x: Tensor, packed: Any, out: Any, vertical: Axis, horizontal: Axis, epilogue: EpilogueArgs) -> Task:
    groups, panels, _, _, inputs, _ = packed.shape
    rows = x.shape[0] * vertical.size * horizontal.size
    blocking = Blocking.of(rows, vertical.taps * horizontal.taps * inputs, packed, epilogue)
    zeros = _zeros(horizontal.taps * inputs + LANES)
    channels = groups, inputs, out.shape[-1] // groups
    sizes = math.prod(packed.shape[2:]), math.prod(out.shape[1:]), blocking.blocks
    args = ConvArgs(x, packed, out, zeros, x.shape[0], vertical, horizontal, *channels, *sizes, epilogue)
    return Task(("products", "convolution", *blocking.tile), args, blocking.blocks * groups * panels, blocking.cycles)


def _prepare_dense(x: Value, weight: Value, *extras: Value | None, groups: int, **args: Any) -> list[Value | None]:
    return [x, pack(products.filter_matrix(weight, groups, transposed=False), depth_axes=3), *extras]


def _bind_dense(call: BoundCall) -> list[Task]:
    (x, packed, epilogue), (out,) = operands(call), call.outputs
    groups, _, height, width, inputs, tile_width = packed.shape
    down, across = conv_axes(call, x, (height, width), inputs * tile_width)
    if groups == 1 and down.is_pointwise and across.is_pointwise:
        return [gemm_task(x, packed, out, epilogue)]
    return [_dense_task(x, packed, out, down, across, epilogue)]


def _bind_winograd(call: BoundCall) -> list[Task]:
    (direct,) = _bind_dense(call)
    direct = direct._replace(siblings=tuple(("winograd", "build", *direct.loop[2:], side) for side in SIDES))
    return [winograd.task(direct, operands(call)[1]) or direct]


def _declines_transposed(call: Call) -> str | None:
    return products.declines_phases(call.args["strides"])


def _prepare_transposed(x: Value, weight: Value, *extras: Value | None, groups: int, **args: Any) -> list[Value | None]:
    return [x, pack(products.filter_matrix(weight, groups, transposed=True), depth_axes=3), *extras]


def _declines_abutting(call: Call) -> str | None:
    """It may go by sizes, since the general kernel comes next."""
    (x, weight, *_), args = call.operands, call.args
    across = args["strides"][1], args["dilations"][1], args["before"][1]
    plain = is_static((across, weight.shape)) and across == (weight.shape[3], 1, 0) and args["groups"] == 1
    abut = plain and likely(args["size"][1] == x.shape[3] * weight.shape[3])
    return _declines_transposed(call) if abut else "its windows do not lie side by side"


def _prepare_abutting(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    inputs, height, width, outputs = weight.shape
    weight = movement.reshape(weight, shape=(inputs, height, 1, width * outputs))
    if extras and (bias := extras[0]) is not None:
        extras = movement.concat(*[bias] * width, axis=0), *extras[1:]
    return _prepare_transposed(x, weight, *extras, groups=1)


def _bind_abutting(call: BoundCall) -> list[Task]:
    """The pixels of a window's row count as the channels of one pixel, which fills more of a vector."""
    (out,), (down, across) = call.outputs, call.args["strides"]
    batch, height, width, channels = out.shape
    out = out._replace(shape=(batch, height, width // across, across * channels))
    args = {**call.args, "strides": (down, 1), "size": out.shape[1:3]}
    return _bind_transposed(call._replace(outputs=(out,), args=args))


def _bind_transposed(call: BoundCall) -> list[Task]:
    (x, packed, epilogue), (out,) = operands(call), call.outputs
    axes, tasks = conv_axes(call, x, packed.shape[2:4], math.prod(packed.shape[4:])), []
    for vertical, horizontal, weight_start, out_start in products.phases(*axes):
        following = epilogue._replace(residual=shifted(epilogue.residual, out_start))
        weight, target = shifted(packed, weight_start), shifted(out, out_start)
        tasks.append(_dense_task(x, weight, target, vertical, horizontal, following))
    return tasks


_OPTIONS: dict[str, Any] = {"layout": Layout.NHWC, "converts": {"float16": "float32"}}
KERNELS = [
    *with_fused("conv2d", depthwise.bind, depthwise.declines, prepare=depthwise.prepare, **_OPTIONS),
    *with_fused("conv2d", _bind_winograd, declines_winograd, prepare=_prepare_dense, **_OPTIONS),
    *with_fused("conv2d", _bind_dense, prepare=_prepare_dense, **_OPTIONS),
    *with_fused("conv2d_transpose", _bind_abutting, _declines_abutting, prepare=_prepare_abutting, **_OPTIONS),
    *with_fused("conv2d_transpose", _bind_transposed, _declines_transposed, prepare=_prepare_transposed, **_OPTIONS),
]
