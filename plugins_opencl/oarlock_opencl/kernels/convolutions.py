"""Convolutions, channels last."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

from oarlock import BoundCall, Call, Value
from oarlock_opencl.geometry import PANEL, Geometry
from oarlock_opencl.kernels import winograd
from oarlock_opencl.kernels.products import Product, epilogue_source, with_fused
from oarlock_opencl.launches import Launch, ints, part, source, spread
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Phase
from oarlock_ops.toolkit.winograd import declines_winograd

# An epilogue works on whole vectors of channels, which a mask or a heat map leaves nearly empty.
_NARROW = 2


def _prepare_dense(transposed: bool, x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    matrix = products.filter_matrix(weight, args["groups"], transposed)
    return [x, pack_panels(matrix, width=PANEL, depth_axes=3), *extras]


def _bind_dense(transposed: bool, call: BoundCall) -> list[Launch]:
    product = Product(call)
    groups, _, height, width, inputs, _ = product.weight.shape
    down, across = products.conv_axes(call, product.x, (height, width), inputs * PANEL)
    if groups == 1 and down.is_pointwise and across.is_pointwise:
        return [product.matrices()]
    return list(map(product.convolution, products.phases(down, across) if transposed else [Phase(down, across, 0, 0)]))


def _declines_dense(transposed: bool, call: Call) -> str | None:
    weight, epilogue = call.operands[1], call.args.get("epilogue")
    if epilogue and epilogue.activation and weight.constant is not None:
        outputs = weight.shape[1] * call.args["groups"] if transposed else weight.shape[0]
        if outputs <= _NARROW:
            return "so few channels are activated faster in a pass of their own"
    return products.declines_phases(call.args["strides"]) if transposed else None


def _bind_winograd(call: BoundCall) -> list[Launch]:
    product = Product(call)
    down, across = products.conv_axes(call, product.x, (3, 3), product.x.shape[-1] * PANEL)
    return winograd.launches(call, product, down, across) or _bind_dense(False, call)


def _pixels(geometry: Geometry) -> int:
    return 2 if geometry.is_gpu else 8


@cache
def _depthwise_program(geometry: Geometry, dtype: str, activation: str) -> str:
    defines = {"PANEL": PANEL, "PIXELS": _pixels(geometry)}
    return source(dtype, geometry.lanes, epilogue_source(activation), part("depthwise"), **defines)


def _prepare_depthwise(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [x, products.pack_depthwise(weight, PANEL), *extras]


def _bind_depthwise(call: BoundCall) -> list[Launch]:
    product = Product(call)
    geometry, x, weight = product.geometry, product.x, product.weight
    down, across = products.conv_axes(call, x, weight.shape[1:3], PANEL)
    sizes = math.prod(weight.shape[1:]), math.prod(product.out.shape[1:])
    span = geometry.channel_span(x.shape[-1])
    args = [
        *product.tensors,
        product.describe(down, across, 0, x.shape[-1], 1, 1, *sizes),
        product.epilogue,
        ints(span),
    ]
    items = x.shape[0] * down.size * ceil_div(across.size, _pixels(geometry)) * ceil_div(x.shape[-1], span)
    program = _depthwise_program(geometry, x.dtype, product.activation)
    return [spread(program, "depthwise", args, items, geometry.group_size)]


def _declines_depthwise(call: Call) -> str | None:
    return None if products.is_depthwise(call.operands[1], call.args["groups"]) else "it is not depthwise"


KERNELS = [
    *with_fused("conv2d", _bind_depthwise, _prepare_depthwise, declines=_declines_depthwise),
    *with_fused(
        "conv2d",
        _bind_winograd,
        partial(_prepare_dense, False),
        declines=declines_winograd,
        dtypes=frozenset({"float32"}),
    ),
    *with_fused(
        "conv2d", partial(_bind_dense, False), partial(_prepare_dense, False), declines=partial(_declines_dense, False)
    ),
    *with_fused(
        "conv2d_transpose",
        partial(_bind_dense, True),
        partial(_prepare_dense, True),
        declines=partial(_declines_dense, True),
    ),
]
