"""Chooses the method for each convolution, and packs its weights."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

from oarlock import BoundCall, Call, Kernel, Layout, Value, is_static, likely, usable_cores
from oarlock_cpu.kernels import blocks, dense, depthwise, matmul, pairs, thin, winograd
from oarlock_lang import Launch
from oarlock_lang.epilogues import declines_epilogue, epilogue_of, operands, with_fused
from oarlock_ops.kernels import movement
from oarlock_ops.toolkit import products
from oarlock_ops.toolkit.products import Phase
from oarlock_ops.toolkit.winograd import declines_winograd

# Asking reads the container's quota from files, and the answer only guides how patches are shared.
_cores = cache(usable_cores)
_MIN_GATHERED = 32


def _described(call: BoundCall) -> tuple[Any, Phase]:
    """Return the input, the weights, the output and what is to follow; and the geometry."""
    x, packed, *following = operands(call)
    down, across = products.conv_axes(call, x, packed.shape[2:4], math.prod(packed.shape[4:]))
    return (x, packed, call.outputs[0], *following), Phase(down, across, 0, 0)


def _prepare_plain(x: Value, weight: Value, *extras: Value | None, groups: int, **args: Any) -> list[Value | None]:
    return [x, blocks.pack(products.filter_matrix(weight, groups, transposed=False), depth_axes=3), *extras]


def _with_filter(x: Value, weight: Value, extras: Any, groups: int, size: Any) -> list[Value | None]:
    """An image of one pixel counts as one row, whatever its batch. So do few channels, which are slow to gather."""
    pixels, channels = math.prod(size), weight.shape[3]
    is_few = (is_static(pixels) and pixels == 1) or not is_static(channels) or channels < _MIN_GATHERED
    matrix = products.filter_matrix(weight, groups, transposed=False)
    return matmul.with_weights(matrix, (1,) if is_few else (x.shape[0], *size), extras, depth_axes=3)


def _prepare_dense(x: Value, weight: Value, *extras: Value | None, groups: int, size: Any, **args: Any) -> Any:
    return [x, *_with_filter(x, weight, extras, groups, size)]


def _bind_dense(call: BoundCall) -> list[Launch]:
    parts, phase = _described(call)
    if about := call.inputs[4]:
        x, packed, out, epilogue, activation = parts
        return [pairs.launch([x], packed, about, out, epilogue, activation, phase[:2])]
    if call.args["groups"] == 1 and phase.vertical.is_pointwise and phase.horizontal.is_pointwise:
        return [matmul.product(*parts)]
    return [thin.launch(*parts, phase) or dense.launch(*parts, phase)]  # type: ignore[call-arg]


def _prepare_joined(weight: Value, bias: Value | None, residual: Value | None, *parts: Value, **args: Any) -> Any:
    return [*_with_filter(parts[0], weight, (bias, residual), 1, parts[0].shape[1:3]), *parts]


def _bind_joined(call: BoundCall) -> list[Launch]:
    inputs: Any = call.inputs
    (packed, bias, residual, about, *parts), out = inputs, call.outputs[0]
    epilogue, activation = epilogue_of(call, parts[0], bias, residual)
    if about:
        return [pairs.launch(parts, packed, about, out, epilogue, activation)]
    return [matmul.product(parts[0], packed, out, epilogue, activation, parts=parts)]


def _bind_winograd(call: BoundCall) -> list[Launch]:
    parts, phase = _described(call)
    threads = call.threads or _cores()
    return winograd.launches(dense.launch(*parts, phase), *parts, phase, threads)  # type: ignore[call-arg]


def _declines_transposed(call: Call) -> str | None:
    return products.declines_phases(call.args["strides"])


def _prepare_transposed(x: Value, weight: Value, *extras: Value | None, groups: int, **args: Any) -> list[Value | None]:
    return [x, blocks.pack(products.filter_matrix(weight, groups, transposed=True), depth_axes=3), *extras]


def _bind_transposed(call: BoundCall) -> list[Launch]:
    parts, whole = _described(call)
    return [dense.launch(*parts, phase) for phase in products.phases(*whole[:2])]  # type: ignore[call-arg]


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


def _bind_abutting(call: BoundCall) -> list[Launch]:
    """The pixels of a window's row count as the channels of one pixel, which fills more of a vector."""
    (out,), (down, across) = call.outputs, call.args["strides"]
    batch, height, width, channels = out.shape
    out = out._replace(shape=(batch, height, width // across, across * channels))
    args = {**call.args, "strides": (down, 1), "size": out.shape[1:3]}
    return _bind_transposed(call._replace(outputs=(out,), args=args))


def _kernels(
    name: str, bind: Any, declines: Any, prepare: Any, dtypes: tuple[str, ...] = matmul.DTYPES
) -> list[Kernel]:
    return with_fused(name, bind, dtypes, layout=Layout.NHWC, declines=declines, prepare=prepare, overwrites=3)


KERNELS = [
    Kernel("joined_conv2d", _bind_joined, matmul.DTYPES, Layout.NHWC, declines_epilogue, _prepare_joined, overwrites=2),
    *_kernels("conv2d", depthwise.bind, depthwise.declines, depthwise.prepare),
    *_kernels("conv2d", _bind_winograd, partial(declines_winograd, any_window=True), _prepare_plain, ("float32",)),
    *_kernels("conv2d", _bind_dense, None, _prepare_dense),
    *_kernels("conv2d_transpose", _bind_abutting, _declines_abutting, _prepare_abutting),
    *_kernels("conv2d_transpose", _bind_transposed, _declines_transposed, _prepare_transposed),
]
