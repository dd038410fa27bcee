"""Turns matrix products and dense convolutions into launches of the product kernel."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from oarlock import BoundCall, Call, Layout, Value, require
from oarlock_lang import Launch, flat
from oarlock_lang.epilogues import operands, with_fused
from oarlock_opencl.geometry import PANEL, geometry_of
from oarlock_opencl.kernels import gpu_tiles, tiles
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Axis, Phase

FLOATS = "float16", "float32", "float64"
# An epilogue works on whole vectors of channels, which a mask or a heat map leaves nearly empty.
_NARROW = 2


def checked_axes(call: BoundCall, window: tuple[int, ...], tap_size: int) -> list[Axis]:
    x: Any = call.inputs[0]
    for axis in (axes := products.conv_axes(call, x, window, tap_size)):
        reach = (axis.size + PANEL) * axis.stride + axis.taps * axis.dilation + abs(axis.before)
        require(reach < 2**31, "the strides, dilations and paddings reach past the OpenCL device's limit of 2**31")
    return axes


def _launches(
    call: BoundCall,
    starts: Any,
    down: Axis,
    across: Axis,
    sizes: tuple[int, ...],
    is_matrix: bool,
    may_split: bool = True,
) -> list[Launch]:
    (x, weight, epilogue, activation), geometry = operands(call), geometry_of(call)
    g = tiles.Problem(flat(x), flat(weight), flat(call.outputs[0]), epilogue, starts, down, across, *sizes)
    if geometry.is_gpu:
        return gpu_tiles.launches(call.device, g, activation, is_matrix, may_split)
    zeros, height = None if is_matrix else np.zeros(across.taps * g.inputs, x.dtype), geometry.cpu_rows
    items = starts.shape[0] * ceil_div(g.rows, tiles.BLOCK_TILES * height) * ceil_div(g.outputs, PANEL)
    return [tiles.product_on_cpu(items, math.inf, g, zeros, height=height, activation=activation)]


def matrices(call: BoundCall, starts: Any = None, may_split: bool = True) -> list[Launch]:
    """`starts` is a table, or a tensor of one, as `Problem` has it. Splitting takes the scratch memory."""
    tensors: Any = call.inputs
    starts, (out,) = np.zeros((1, 4), np.int32) if starts is None else starts, call.outputs
    row_step, depth, columns = tensors[0].shape[-1], tensors[1].shape[-2], out.shape[-1]
    rows = out.size // (columns * starts.shape[0])
    down, across = Axis(1, 1, 1, 1, 1, 0, 0, 0), Axis(rows, rows, 1, 1, 1, 0, 0, columns)
    return _launches(call, starts, down, across, (rows, row_step, depth, columns, depth * PANEL, 0), True, may_split)


def _prepare_matmul(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack_panels(b, width=PANEL), *extras]


def _bind_matmul(call: BoundCall) -> list[Launch]:
    tensors: Any = (*call.inputs[:2], *call.outputs)
    if len(tensors[1].shape) == 3:
        return matrices(call)
    starts = [products.batch_starts(tensor, call.outputs[0]) for tensor in tensors]
    return matrices(call, np.stack([*starts, 0 * starts[0]], 1).astype(np.int32))


def prepare_dense(transposed: bool, x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    matrix = products.filter_matrix(weight, args["groups"], transposed)
    return [x, pack_panels(matrix, width=PANEL, depth_axes=3), *extras]


def bind_dense(transposed: bool, call: BoundCall) -> list[Launch]:
    tensors: Any = (*call.inputs[:2], *call.outputs)
    (x, weight, out), launches = tensors, []
    groups, _, height, width, inputs, _ = weight.shape
    axes, outputs = checked_axes(call, (height, width), inputs * PANEL), out.shape[-1] // groups
    if groups == 1 and all(axis.is_pointwise for axis in axes):
        return matrices(call)
    firsts = np.outer(range(groups), [inputs, math.prod(weight.shape[1:]), outputs, outputs])
    sizes = x.shape[-1], inputs, outputs, math.prod(weight.shape[2:]), math.prod(out.shape[1:])
    for down, across, *shifts in products.phases(*axes) if transposed else [Phase(axes[0], axes[1], 0, 0)]:
        starts, rows = (firsts + np.array([0, *shifts, 0])).astype(np.int32), x.shape[0] * down.size * across.size
        launches += _launches(call, starts, down, across, (rows, *sizes), is_matrix=False)
    return launches


def _declines_dense(transposed: bool, call: Call) -> str | None:
    weight, epilogue = call.operands[1], call.args.get("epilogue")
    if epilogue and epilogue.activation and weight.constant is not None:
        outputs = weight.shape[1] * call.args["groups"] if transposed else weight.shape[0]
        if outputs <= _NARROW:
            return "so few channels are activated faster in a pass of their own"
    return products.declines_phases(call.args["strides"]) if transposed else None


KERNELS = with_fused("matmul", _bind_matmul, (*FLOATS, "int32", "int64"), prepare=_prepare_matmul)
for _name, _transposed in ("conv2d", False), ("conv2d_transpose", True):
    _bind, _declines, _prepare = (partial(f, _transposed) for f in (bind_dense, _declines_dense, prepare_dense))
    KERNELS += with_fused(_name, _bind, FLOATS, layout=Layout.NHWC, declines=_declines, prepare=_prepare)
