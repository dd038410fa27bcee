"""Kernels along one axis: indexing, scans and sorting. Also those that make a tensor from nothing."""

from __future__ import annotations

import math
import os
from functools import cache
from typing import Any

import numpy as np

from oarlock import BoundCall, Kernel, Tensor, Value
from oarlock_opencl.geometry import geometry_of
from oarlock_opencl.kernels.maps import copy_launch
from oarlock_opencl.launches import C_TYPES, HALF_AS_FLOAT, NUMBERS, Launch, bits_dtype, ints, part, source, spread
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import ceil_div

_COMBINED = {"assign": "y", "add": "x + y", "multiply": "x * y", "max": "MAXIMUM(x, y)", "min": "MINIMUM(x, y)"}


@cache
def _program(name: str, dtype: str, mode: str = "assign") -> str:
    combined = f"({_COMBINED[mode]}) != 0" if dtype == "bool" else _COMBINED[mode]
    return source(dtype, 1, part(name), COMBINED=combined)


def _lines(call: BoundCall) -> tuple[Any, int, int, int]:
    """Return the first input, and its sizes before, along and after the axis."""
    x: Any = call.inputs[0]
    axis = call.args["axis"]
    return x, math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])


def _spread(call: BoundCall, program: str, kernel: str, args: list[Any], items: int, **more: Any) -> Launch:
    return spread(program, kernel, args, items, geometry_of(call).group_size, **more)


def _out_of_range(call: BoundCall, length: int) -> str:
    return f"{call.origin}: index {{}} is out of range for an axis of size {length}"


def _bind_take(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), (out,) = _lines(call), call.outputs
    indices: Any = call.inputs[1]
    count, span = out.shape[call.args["axis"]], 1 if geometry_of(call).is_gpu else inner
    lines = ints(length, count, inner, indices.dtype == "int64")
    args = [x, indices, out, lines, ints(call.spec.name == "take_along"), ints(span)]
    program, items = _program("indexing", bits_dtype(x.dtype)), outer * count * ceil_div(inner, span)
    return [_spread(call, program, "take", args, items, fault=_out_of_range(call, length))]


def _prepare_put(x: Value, indices: Value, updates: Value, **args: Any) -> list[Value]:
    return [x, movement.expanded(indices, updates.shape), updates]


def _bind_put(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), (out,) = _lines(call), call.outputs
    indices: Any = call.inputs[1]
    args = [
        indices,
        call.inputs[2],
        out,
        ints(length, indices.shape[call.args["axis"]], inner, indices.dtype == "int64"),
    ]
    program = _program("indexing", x.dtype, call.args["mode"])
    return [
        copy_launch(call, (x.size,), x, (1,), out._replace(shape=(x.size,))),
        _spread(call, program, "put_along", args, outer * inner, fault=_out_of_range(call, length)),
    ]


def _bind_serial(call: BoundCall) -> list[Launch]:
    x, outer, length, inner = _lines(call)
    mode = [ints(call.args["mode"] == "multiply")] if "mode" in call.args else []
    args = [x, *call.outputs, ints(length), ints(inner), *mode]
    return [_spread(call, _program("ordering", x.dtype), call.spec.name, args, outer * inner)]


def _bind_sort(call: BoundCall) -> list[Launch]:
    x, _, length, inner = _lines(call)
    rounds = max(1, (length - 1).bit_length())
    scratch = [call.device.empty(x.shape, "int64") for _ in range(min(2, rounds - 1))]
    launches: list[Launch] = []
    order: Tensor | None = None
    for index in range(rounds):
        out, count = (scratch[index % 2], length) if index < rounds - 1 else (call.outputs[0], call.args["count"])
        args = [x, order, out, *map(ints, (length, inner, 1 << index, count, call.args["descending"]))]
        launches.append(_spread(call, _program("ordering", x.dtype), "merge", args, x.size))
        order = out
    return launches


def _bind_iota(call: BoundCall) -> list[Launch]:
    return [_spread(call, _program("sources", "int32"), "iota", [*call.outputs], call.outputs[0].size)]


def _bind_uniform(call: BoundCall) -> list[Launch]:
    (given,), (out,), program = call.inputs, call.outputs, _program("sources", "int32")
    seed = given or call.device.upload(np.frombuffer(os.urandom(8), np.int64))
    launches = [_spread(call, program, "draw_uniform", [seed, out, ints(seed.nbytes)], out.size)]
    return launches if given else [*launches, Launch(program, "next_seed", [seed], 1, 1)]


KERNELS = [
    *(Kernel(name, _bind_take, {*C_TYPES, "float16"}) for name in ("take", "take_along")),
    Kernel("put_along", _bind_put, C_TYPES, prepare=_prepare_put, converts=HALF_AS_FLOAT),
    *(Kernel(name, _bind_serial, NUMBERS, converts=HALF_AS_FLOAT) for name in ("scan", "arg_max")),
    Kernel("sort_order", _bind_sort, NUMBERS, converts=HALF_AS_FLOAT),
    Kernel("iota", _bind_iota, ["int64"]),
    Kernel("uniform", _bind_uniform, C_TYPES),
]
