"""Products and convolutions of bytes, summed exactly in int32.

Rows that are not in the form that the processor's instruction takes are first gathered into the scratch memory. An
int32 of them and of the weights holds `DOT_TERMS` neighbours along the depth, so the tiles of floats serve as they are.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import oarlock
from oarlock import BoundCall, Call, Kernel, Layout, Tensor, Value
from oarlock_cpu import host, tiles
from oarlock_cpu.host import DOT_TERMS, LANES, SCRATCH, TILES
from oarlock_cpu.kernels import blocks, depthwise
from oarlock_cpu.kernels.requantization import Scaling, following
from oarlock_cpu.tiles import opaque, routine, store_dense
from oarlock_lang import Buffer, Launch, Tracer, at_most, below, cast, ceil_div, flat, pointer_to, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms, cost, declines_epilogue
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.quantization import BYTES, FLOAT_TERMS
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.toolkit import products

#: What rows are gathered as.
_GATHERED = "int16" if DOT_TERMS == 2 else "uint8" if host.IS_X86 else "int8"


def _copy(k: Tracer, source: Any, target: Any, length: Any, shift: int, lanes: int) -> None:
    for n in k.range(0, length, lanes):
        found = source.load(n, lanes)
        target.store(n, cast(found, "uint8") ^ 128 if shift else found, lanes)


def _gather(k: Tracer, x: Any, axes: Any, channels: Any, place: Any, target: Any, zero: Any, shift: int) -> None:
    """Copy one pixel's window. Whole vectors overrun what they should fill, and the next copy covers that."""
    (down, across), (image, y, column), lanes = axes, place, LANES * DOT_TERMS
    left = column * across.stride - across.before
    is_whole = (across.dilation == 1) & (left >= 0) & (left + across.taps <= across.length)
    run = where(is_whole, across.taps, 1)
    for ty in k.range(down.taps):
        row = y * down.stride - down.before + ty * down.dilation
        for tx in k.range(0, across.taps, run):
            at, start = left + tx * across.dilation, target.at((ty * across.taps + tx) * channels)
            source = x.at(((image * down.length + row) * across.length + at) * channels)
            with k.when(below(row, down.length) & below(at, across.length)):
                _copy(k, source, start, run * channels, shift, lanes)
            with k.otherwise():
                for n in k.range(0, run * channels, lanes):
                    start.store(n, zero, lanes)


@routine
def integer_product(
    k: Tracer,
    tensors: Any,
    axes: Any,
    sizes: Any,
    scaling: Scaling,
    epilogue: Epilogue,
    *,
    vectors: int,
    activation: Terms,
) -> None:
    """`totals` are the sums of each column's weights, which take the zero point out of the products.

    If `is_dense`, the rows of `x` lie as the instruction takes them. They are then converted as a whole, if at all.
    """
    (x, weight, totals, out), (rows, channels, depth, outputs, shares, is_dense) = tensors, sizes
    height, width, scratch = TILES[vectors], vectors * LANES, tiles.scratch(k)
    gathered = Buffer(k.native("bitcast {0} to ptr", pointer_to(_GATHERED), scratch), _GATHERED)
    words, own_words = (Buffer(k.native("bitcast {0} to ptr", pointer_to("int32"), y), "int32") for y in (scratch, x))
    shift = 0 if _GATHERED in ("int16", x.dtype) else 128 if x.dtype == "int8" else -128
    zero, panels, pitch = scaling.zero[0] + shift, ceil_div(outputs, width), depth + LANES - 1 & -LANES | LANES
    targets, sources = (k.local("index", blocks.MAX_TILES * height) for _ in range(2))
    described, count, held, initial = k.var(-1), k.var(0), tiles.held(k), k.local("int32", width)
    is_ready = (is_dense != 0) & (x.dtype == _GATHERED)
    words, pitch = words.unless(is_ready, own_words), where(is_dense != 0, depth, pitch)
    for item in k.items():
        block, panel = unravel(item, panels)
        with k.when(block != described):
            first, found = blocks.bounds(block, shares, rows, height)
            described.set(block)
            count.set(found)
            place = list(map(k.var, unravel(first, axes[0].size, axes[1].size)))
            for r in k.range(found * height):
                row = at_most(first + r, rows - 1)
                targets[r], sources[r] = row * outputs, (row - where(is_ready, 0, first)) * pitch
            missing = where(is_ready | (held[0] == block), 0, at_most(found * height, rows - first))
            held[0] = block
            with k.when(is_dense != 0):
                _copy(k, x.at(first * channels), gathered, missing * channels, shift, 4 * LANES)
            with k.otherwise():
                for r in k.range(missing):
                    _gather(k, x, axes, channels, place, gathered.at(r * pitch * DOT_TERMS), zero, shift)
                    blocks.step_on(k, place, axes)
        weights, pace = weight.at(panel * width * depth), tiles.pace_for(width, count)
        store_dense(initial, [[-zero * total for total in tiles.load_row(totals.at(panel * width), vectors)]])
        for index in k.range(count):
            own = out, targets.at(index * height), panel * width
            tiles.claim(k, out, epilogue, *own[1:], height, width)
            tile = [list(map(k.var, tiles.load_row(initial, vectors))) for _ in range(height)]
            lines = [opaque(k, words.at(sources[index * height + r])) for r in range(height)]
            with k.when(targets[index * height] == (rows - 1) * outputs):
                tiles.add_strided_products(k, tile[:1], lines[:1], 1, weights, depth)
            with k.otherwise():
                tiles.add_products(k, tile, lines, weights, depth, (weights.at((width + index * pace) * depth), pace))
            scaling.finish(k, tile, epilogue, activation, *own, outputs - panel * width)


def _prepared(x: Value, matrix: Value, others: Any) -> list[Value | None]:
    """Pack weights of [depth, outputs] as [panels, depth / DOT_TERMS, width, DOT_TERMS]."""
    depth, outputs = matrix.shape
    padded = movement.pad(matrix, before=(0, 0), after=(-depth % DOT_TERMS, 0))
    packed = blocks.pack(movement.reshape(padded, shape=(ceil_div(depth, DOT_TERMS), DOT_TERMS, outputs)), depth_axes=2)
    packed = as_dtype(movement.moved_axis(packed, 2, 3), "int8" if DOT_TERMS == 4 else "int16")
    return [x, packed, *others, reduce_sum(as_dtype(matrix, "int32"), axes=(0,))]


def _prepare_matmul(x: Value, weight: Value, *others: Value | None, **args: Any) -> list[Value | None]:
    return _prepared(x, weight, others)


def _prepare_dense(x: Value, weight: Value, *others: Value | None, **args: Any) -> list[Value | None]:
    matrix = movement.reshape(weight, shape=(weight.shape[0], math.prod(weight.shape[1:])))
    window = oarlock.constant(np.empty((*weight.shape[1:3], 0), "int8"))  # its shape, which packing loses
    return [*_prepared(x, movement.moved_axis(matrix, 0, 1), others), window]


def _bind(call: BoundCall) -> list[Launch]:
    inputs: Any = call.inputs
    (x, packed, _, _, _, _, totals, *window), (out,) = inputs, call.outputs
    (panels, depth, width, _), outputs = packed.shape, out.shape[-1]
    rows, vectors, (scaling, epilogue, activation) = out.size // outputs, width // LANES, following(call)
    axes = products.conv_axes(call, x, window[0].shape[:2], 0) if window else blocks.in_line(rows, outputs)
    count = ceil_div(rows, TILES[vectors])
    most = min(blocks.MAX_TILES, SCRATCH // 4 // (depth + 3 * LANES) // TILES[vectors])
    shares = min(count, blocks.shared_evenly(ceil_div(count, most), count, panels))
    row_cycles = vectors * (depth * 2 / DOT_TERMS + 4 + cost(activation) / 2) + 20 / panels
    words = Tensor(packed.device, packed.memory, packed.offset, (packed.nbytes // 4,), "int32")
    is_dense = x.shape[-1] == depth * DOT_TERMS and all(axis.is_pointwise for axis in axes)
    sizes = rows, x.shape[-1], depth, outputs, shares, int(is_dense)
    args = (flat(x), words, flat(totals), flat(out)), tuple(axes), sizes
    work = shares * panels, count * TILES[vectors] / shares * row_cycles
    return [integer_product(*work, *args, scaling, epilogue, vectors=vectors, activation=activation)]


def _declines(call: Call) -> str | None:
    if call.args.get("groups", 1) != 1 or not oarlock.is_static(call.operands[1].shape):
        return "it has groups, or weights of unknown size"
    return declines_epilogue(call)


def _prepare_depthwise(x: Value, weight: Value, zero: Value, *others: Value | None, **args: Any) -> list[Value | None]:
    """Its sums are short enough to be exact in float32. After a ReLU the zero point is 0, and can be left out."""
    return depthwise.prepare(x, as_dtype(weight, "float32"), None if zero.constant == 0 else zero, *others)


def _declines_depthwise(call: Call) -> str | None:
    is_long = oarlock.is_static(shape := call.operands[1].shape) and math.prod(shape[1:]) > FLOAT_TERMS
    return "its window is too large" if is_long else depthwise.declines(call) or declines_epilogue(call)


KERNELS = [
    Kernel("integer_matmul", _bind, BYTES, declines=_declines, prepare=_prepare_matmul, overwrites=5),
    Kernel(
        "integer_conv2d",
        lambda call: depthwise.launches(call, *following(call)),
        BYTES,
        Layout.NHWC,
        _declines_depthwise,
        _prepare_depthwise,
    ),
    Kernel("integer_conv2d", _bind, BYTES, Layout.NHWC, _declines, _prepare_dense, overwrites=5),
]
