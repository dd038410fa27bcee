"""Matrix products and convolutions, channels last. All but the depthwise one are one kernel, over packed weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from oarlock import BoundCall, Call, Kernel, KernelSpec, Layout, Value, require
from oarlock_opencl import expressions
from oarlock_opencl.geometry import PANEL, Geometry, geometry_of
from oarlock_opencl.launches import (
    FLOATS,
    HALF_AS_FLOAT,
    Launch,
    int_table,
    ints,
    part,
    scalars,
    source,
    spread,
)
from oarlock_ops.kernels.fused import Epilogue
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Axis, Phase
from oarlock_ops.toolkit.strides import ceil_div

# On a CPU, a work-item takes this many tiles of rows through one panel.
_BLOCK_TILES = 8
_ACTIVATION_ARGS = 4


def _activation(spec: KernelSpec[Value] | None, args: Mapping[str, Any], dtype: str) -> tuple[str, list[Any]]:
    """Return the statement that activates `sums`, and the numbers that it takes from the epilogue."""
    if spec is None:
        return "", []
    formula: Any = expressions.find(spec.name, dtype, args)
    numbers = {name: f"epilogue.args[{index}]" for index, name in enumerate(formula.numbers)}
    return formula.assign("sums", [("TV", "sums")], numbers), [args[name] for name in formula.numbers]


@cache
def _program(geometry: Geometry, dtype: str, activation: str, depthwise: bool) -> str:
    epilogue = part("functions") + part("epilogue", activation=activation)
    if depthwise:
        return source(dtype, geometry.lanes, epilogue, part("depthwise"), PANEL=PANEL, PIXELS=_pixels(geometry))
    if geometry.is_gpu:
        tiles = (
            part("product_gpu", name=f"{size}_product", **getattr(geometry, size)._asdict())
            for size in ("large", "small")
        )
        return source(dtype, geometry.lanes, epilogue, *tiles, PANEL=PANEL)
    rows = geometry.cpu_rows
    return source(dtype, PANEL, epilogue, part("product_cpu"), ROWS=rows, BLOCK_ROWS=rows * _BLOCK_TILES)


def _pixels(geometry: Geometry) -> int:
    return 2 if geometry.is_gpu else 8


class _Product:
    """What the launches of one call, fused or not, have in common."""

    def __init__(self, call: BoundCall, depthwise: bool = False) -> None:
        inputs: Any = call.inputs
        self.x, self.weight, self.out = inputs[0], inputs[1], call.outputs[0]
        self.tensors = [self.x, self.weight, *(inputs[2:] or (None, None)), self.out]
        self.geometry = geometry_of(call)
        given: Epilogue = call.args.get("epilogue", Epilogue())
        activation, numbers = _activation(given.activation, given.activation_args, self.out.dtype)
        self.program = _program(self.geometry, self.out.dtype, activation, depthwise)
        self.epilogue = scalars(
            self.out.dtype, given.scale, given.shift, *numbers, *[0] * (_ACTIVATION_ARGS - len(numbers))
        )

    def describe(self, down: Axis, across: Axis, *sizes: int) -> bytes:
        """Return a `Geometry`, as cl/epilogue.cl has it."""
        for axis in down, across:
            reach = axis.size * axis.stride + axis.taps * axis.dilation + abs(axis.before)
            require(reach < 2**31, "the strides, dilations and paddings reach past the OpenCL device's limit of 2**31")
        return ints(down, across, *sizes)

    def launch(self, described: bytes, rows: int, outputs: int, starts: Any, zeros: int = 0) -> Launch:
        """`starts` has, for each product, where its x, weights, output and bias start."""
        geometry, count = self.geometry, len(starts)
        if geometry.is_gpu:
            large = geometry.large
            tiles = ceil_div(rows, large.rows) * ceil_div(outputs, large.columns) * count
            is_full = rows * outputs * count >= 0.6 * tiles * large.rows * large.columns
            size = "large" if tiles >= geometry.compute_units and is_full else "small"
            tile, kernel = getattr(geometry, size), f"{size}_product"
            height, width, items, filler = tile.rows, tile.columns, tile.items, None
        else:
            height, width, items, kernel = geometry.cpu_rows * _BLOCK_TILES, PANEL, 1, "product"
            filler = np.zeros(zeros, self.out.dtype) if zeros else None
        panels, blocks = ceil_div(outputs, width), ceil_div(rows, height)
        args = [*self.tensors, int_table(starts), filler, described, self.epilogue, ints(panels), ints(blocks)]
        return Launch(self.program, kernel, args, panels * blocks * count, items)

    def matrices(self, starts: Any) -> Launch:
        depth, columns = self.x.shape[-1], self.out.shape[-1]
        rows = self.out.size // (columns * len(starts))
        down, across = Axis(1, 1, 1, 1, 1, 0, 0, 0), Axis(rows, rows, 1, 1, 1, 0, 0, columns)
        return self.launch(ints(down, across, rows, depth, depth, columns, depth * PANEL, 0), rows, columns, starts)

    def convolution(self, phase: Phase) -> Launch:
        (down, across, weight_start, out_start), shape = phase, self.weight.shape
        groups, inputs, outputs = shape[0], shape[4], self.out.shape[-1] // shape[0]
        rows, sizes = self.x.shape[0] * down.size * across.size, (math.prod(shape[2:]), math.prod(self.out.shape[1:]))
        steps = inputs, math.prod(shape[1:]), outputs, outputs
        starts = np.outer(np.arange(groups), steps) + np.array([0, weight_start, out_start, 0])
        described = self.describe(down, across, rows, self.x.shape[-1], inputs, outputs, *sizes)
        return self.launch(described, rows, outputs, starts, zeros=across.taps * inputs)


def _prepare_matmul(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack_panels(b, width=PANEL), *extras]


def _bind_matmul(call: BoundCall) -> list[Launch]:
    product = _Product(call)
    if len(product.weight.shape) == 3:
        return [product.matrices([[0, 0, 0, 0]])]
    starts = [products.batch_starts(tensor, product.out) for tensor in (product.x, product.weight, product.out)]
    return [product.matrices(np.stack([*starts, 0 * starts[0]], 1))]


def _prepare_dense(transposed: bool, x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    matrix = products.filter_matrix(weight, args["groups"], transposed)
    return [x, pack_panels(matrix, width=PANEL, depth_axes=3), *extras]


def _bind_dense(transposed: bool, call: BoundCall) -> list[Launch]:
    product = _Product(call)
    groups, _, height, width, inputs, _ = product.weight.shape
    down, across = products.conv_axes(call, product.x, (height, width), inputs * PANEL)
    if groups == 1 and down.is_pointwise and across.is_pointwise:
        return [product.matrices([[0, 0, 0, 0]])]
    return list(map(product.convolution, products.phases(down, across) if transposed else [Phase(down, across, 0, 0)]))


def _prepare_depthwise(x: Value, weight: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [x, products.pack_depthwise(weight, PANEL), *extras]


def _bind_depthwise(call: BoundCall) -> list[Launch]:
    product = _Product(call, depthwise=True)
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
    return [spread(product.program, "depthwise", args, items, geometry.group_size)]


def _declines_depthwise(call: Call) -> str | None:
    return None if products.is_depthwise(call.operands[1], call.args["groups"]) else "it is not depthwise"


def _with_fused(
    name: str,
    bind: Callable[[BoundCall], Any],
    prepare: Callable[..., Any],
    layout: Layout = Layout.NHWC,
    declines: Callable[[Call], str | None] = lambda call: None,
    dtypes: frozenset[str] = FLOATS,
) -> list[Kernel]:
    def declines_fused(call: Call) -> str | None:
        given: Epilogue = call.args["epilogue"]
        if given.activation is not None:
            formula = expressions.find(given.activation.name, "float32", given.activation_args)
            if formula is None or not formula.takes_vectors or len(formula.numbers) > _ACTIVATION_ARGS:
                return f"{given.activation.name} cannot be fused"
        return declines(call)

    return [
        Kernel(name, bind, dtypes, layout, declines, prepare, HALF_AS_FLOAT),
        Kernel(f"fused_{name}", bind, FLOATS, layout, declines_fused, prepare, HALF_AS_FLOAT),
    ]


KERNELS = [
    *_with_fused("matmul", _bind_matmul, _prepare_matmul, Layout.ANY, dtypes=FLOATS | {"int32", "int64"}),
    *_with_fused("conv2d", _bind_depthwise, _prepare_depthwise, declines=_declines_depthwise),
    *_with_fused("conv2d", partial(_bind_dense, False), partial(_prepare_dense, False)),
    *_with_fused(
        "conv2d_transpose",
        partial(_bind_dense, True),
        partial(_prepare_dense, True),
        declines=lambda call: products.declines_phases(call.args["strides"]),
    ),
]
