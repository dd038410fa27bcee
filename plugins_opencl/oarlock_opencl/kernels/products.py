"""The product kernel, over packed weights, which does matrix products and dense convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cache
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
)
from oarlock_ops.kernels.fused import Epilogue
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Axis, Phase, and_fused

# On a CPU, a work-item takes this many tiles of rows through one panel.
_BLOCK_TILES = 8
_ACTIVATION_ARGS = 4
_ONE_PRODUCT = int_table([[0, 0, 0, 0]])


def _activation(spec: KernelSpec[Value] | None, args: Mapping[str, Any], dtype: str) -> tuple[str, list[Any]]:
    """Return the statement that activates `sums`, and the numbers that it takes from the epilogue."""
    if spec is None:
        return "", []
    formula: Any = expressions.find(spec.name, dtype, args)
    numbers = {name: f"epilogue.args[{index}]" for index, name in enumerate(formula.numbers)}
    return formula.assign("sums", [("TV", "sums")], numbers), [args[name] for name in formula.numbers]


def epilogue_source(activation: str) -> str:
    return part("functions") + part("epilogue", activation=activation)


@cache
def product_program(geometry: Geometry, dtype: str, activation: str = "") -> str:
    epilogue = epilogue_source(activation)
    if geometry.is_gpu:
        tiles = (
            part("product_gpu", name=f"{size}_product", **getattr(geometry, size)._asdict())
            for size in ("large", "small")
        )
        return source(dtype, geometry.lanes, epilogue, *tiles, PANEL=PANEL)
    rows = geometry.cpu_rows
    return source(dtype, PANEL, epilogue, part("product_cpu"), ROWS=rows, BLOCK_ROWS=rows * _BLOCK_TILES)


class Product:
    """What the launches of one call, fused or not, have in common."""

    def __init__(self, call: BoundCall) -> None:
        inputs: Any = call.inputs
        self.x, self.weight, self.out = inputs[0], inputs[1], call.outputs[0]
        self.tensors = [self.x, self.weight, *(inputs[2:] or (None, None)), self.out]
        self.geometry = geometry_of(call)
        given: Epilogue = call.args.get("epilogue", Epilogue())
        self.activation, numbers = _activation(given.activation, given.activation_args, self.out.dtype)
        self.epilogue = scalars(
            self.out.dtype, given.scale, given.shift, *numbers, *[0] * (_ACTIVATION_ARGS - len(numbers))
        )

    @property
    def program(self) -> str:
        return product_program(self.geometry, self.out.dtype, self.activation)

    def describe(self, down: Axis, across: Axis, *sizes: int) -> bytes:
        """Return a `Geometry`, as cl/epilogue.cl has it."""
        for axis in down, across:
            reach = axis.size * axis.stride + axis.taps * axis.dilation + abs(axis.before)
            require(reach < 2**31, "the strides, dilations and paddings reach past the OpenCL device's limit of 2**31")
        return ints(down, across, *sizes)

    def launch(self, described: bytes, rows: int, outputs: int, starts: Any, zeros: int = 0) -> Launch:
        """`starts` is a table, or a tensor of one, of where each product's x, weights, output and bias start."""
        geometry, count = self.geometry, starts.shape[0]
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
        args = [*self.tensors, starts, filler, described, self.epilogue, ints(panels), ints(blocks)]
        return Launch(self.program, kernel, args, panels * blocks * count, items)

    def matrices(self, starts: Any = _ONE_PRODUCT) -> Launch:
        row_step, depth, columns = self.x.shape[-1], self.weight.shape[-2], self.out.shape[-1]
        rows = self.out.size // (columns * starts.shape[0])
        down, across = Axis(1, 1, 1, 1, 1, 0, 0, 0), Axis(rows, rows, 1, 1, 1, 0, 0, columns)
        return self.launch(ints(down, across, rows, row_step, depth, columns, depth * PANEL, 0), rows, columns, starts)

    def convolution(self, phase: Phase) -> Launch:
        (down, across, weight_start, out_start), shape = phase, self.weight.shape
        groups, inputs, outputs = shape[0], shape[4], self.out.shape[-1] // shape[0]
        rows, sizes = self.x.shape[0] * down.size * across.size, (math.prod(shape[2:]), math.prod(self.out.shape[1:]))
        steps = inputs, math.prod(shape[1:]), outputs, outputs
        starts = np.outer(np.arange(groups), steps) + np.array([0, weight_start, out_start, 0])
        described = self.describe(down, across, rows, self.x.shape[-1], inputs, outputs, *sizes)
        return self.launch(described, rows, outputs, int_table(starts), zeros=across.taps * inputs)


def _prepare_matmul(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack_panels(b, width=PANEL), *extras]


def _bind_matmul(call: BoundCall) -> list[Launch]:
    product = Product(call)
    if len(product.weight.shape) == 3:
        return [product.matrices()]
    starts = [products.batch_starts(tensor, product.out) for tensor in (product.x, product.weight, product.out)]
    return [product.matrices(int_table(np.stack([*starts, 0 * starts[0]], 1)))]


def _can_fuse(activation: str, args: Mapping[str, Any]) -> bool:
    formula = expressions.find(activation, "float32", args)
    return formula is not None and formula.takes_vectors and len(formula.numbers) <= _ACTIVATION_ARGS


def with_fused(
    name: str,
    bind: Callable[[BoundCall], Any],
    prepare: Callable[..., Any],
    layout: Layout = Layout.NHWC,
    declines: Callable[[Call], str | None] = lambda call: None,
    dtypes: frozenset[str] = FLOATS,
) -> list[Kernel]:
    return and_fused(Kernel(name, bind, dtypes, layout, declines, prepare, HALF_AS_FLOAT), _can_fuse)


KERNELS = with_fused("matmul", _bind_matmul, _prepare_matmul, Layout.ANY, dtypes=FLOATS | {"int32", "int64"})
