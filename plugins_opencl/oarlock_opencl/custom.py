"""Kernels that other packages write in OpenCL C, and return from the hook `oarlock_kernels`."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from oarlock import BoundCall, Call, Kernel, OarlockError, TensorType
from oarlock_lang import DTYPES, Launch, Renderer, Routine, Source, Tracer, cast, flat
from oarlock_lang.fuser import walks
from oarlock_lang.kernels.common import HALF_AS_FLOAT, declines_tensors
from oarlock_lang.renderers.c import OPENCL_TYPES
from oarlock_opencl.geometry import geometry_of
from oarlock_ops.toolkit.strides import strides_of

#: A source whose name starts so is built on its own: it may be wrong, and its names may be another's.
FOREIGN = "foreign_"
_FLOATS = "float32", "float64"
_DOUBLE_LITERAL = re.compile(r"(?<![\w.])((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])")
_PREAMBLE = "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n#define T {}\n#line 1\n{}\n"


class _Foreign(Routine):
    """Calls a function whose source is the constant `source`."""

    def render(self, variant: Any, renderer: Renderer) -> Source:
        made, source = super().render(variant, renderer), dict(variant.constants)["source"]
        name = FOREIGN + hashlib.sha256((source + made.text).encode()).hexdigest()[:20] + self.name[1:]
        return made._replace(name=name, text=source + made.text.replace(made.name, name))


def _each_element(k: Tracer, walk: Any, operands: Any, numbers: Any, *, source: str) -> None:
    for length, rows in walks.each_row(k, walk, operands):
        for j in k.range(length):
            target, *inputs = (row.at(j * x.strides[0]) for row, x in zip(rows, operands, strict=True))
            values = [*(x[0] for x in inputs), *numbers]
            result = k.native(f"compute({', '.join(f'{{{n}}}' for n in range(len(values)))})", values[0].dtype, *values)
            target[0] = result if "float" in target.dtype else cast(result, target.dtype)


def _each_item(k: Tracer, operands: Any, *, source: str) -> None:
    positions = iter(range(len(operands)))
    slots = ["0" if x is None else f"{{{next(positions)}}}" for x in operands]
    k.native(f"compute({', '.join(slots)})", None, *(x for x in operands if x is not None))


@cache
def _routine(function: Callable[..., None], name: str) -> Routine:
    return _Foreign(function, name=name)


def _number(what: str, value: Any, dtype: str) -> Any:
    if not isinstance(value, Real):
        raise OarlockError(f"an OpenCL kernel takes numbers only, and {what} is {value!r}")
    with np.errstate(over="ignore"):
        return np.dtype(dtype).type(value)


def elementwise_kernel(name: str, expression: str) -> Kernel:
    """Return a floating-point kernel for the spec `name`, from an OpenCL C expression for one element.

    The inputs are `x`, `y` and `z`, and broadcast to the one output. Arguments that are numbers go by their names. All
    are of the first input's type, and so are literals such as `0.5`.
    """
    words = dict.fromkeys(re.findall(r"\b[A-Za-z_]\w*", expression))

    def declines(call: Call) -> str | None:
        if None in call.inputs or not 1 <= len(call.inputs) <= 3 or len(call.outputs) != 1:
            return "an expression has one to three inputs, all present, and one output"
        if any(x.dtype != call.dtype for x in call.operands):
            return "the inputs of an expression have one dtype"
        return declines_tensors(call)

    def bind(call: BoundCall) -> list[Launch]:
        (out,), inputs = call.outputs, list(filter(None, call.inputs))
        strides, dtype = [strides_of(out.shape)], "float64" if inputs[0].dtype == "float64" else "float32"
        for x in inputs:
            shape = (1,) * (len(out.shape) - len(x.shape)) + x.shape
            if len(shape) > len(out.shape) or any(a not in (1, b) for a, b in zip(shape, out.shape, strict=True)):
                raise OarlockError(f"{TensorType(x.shape, x.dtype)} does not broadcast to {list(out.shape)}")
            strides.append(strides_of(shape))
        numbers = {word: _number(repr(word), call.args[word], dtype) for word in words if word in call.args}
        text = expression if dtype == "float64" else _DOUBLE_LITERAL.sub(r"\g<0>f", expression)
        parameters = ", ".join(f"T {word}" for word in [*"xyz"[: len(inputs)], *numbers])
        source = _PREAMBLE.format(OPENCL_TYPES[dtype], f"T compute({parameters}) {{ return ({text}); }}")
        rank = walks.traced_rank(len(out.shape))
        walk, found = walks.plan(geometry_of(call).renderer, out.shape, tuple(strides), rank, 4)
        operands = tuple(walks.Operand(flat(x), 0, each) for x, each in zip((out, *inputs), found, strict=True))
        args = walk, operands, tuple(numbers.values())
        return [_routine(_each_element, name)(walk.items, math.inf, *args, source=source)]

    return Kernel(name, bind, {*_FLOATS, "float16"}, declines=declines)


def source_kernel(
    name: str,
    source: str,
    *,
    dtypes: Collection[str] = _FLOATS,
    numbers: Callable[[BoundCall], Sequence[float]] = lambda call: list(call.args.values()),
    items: Callable[[BoundCall], int] = lambda call: call.outputs[0].size,
) -> Kernel:
    """Return a kernel for the spec `name`, from OpenCL C that defines the function `compute`.

    `compute` runs once for each `get_global_id(0)` below `items(call)`, and must not wait at a barrier. It takes a
    global pointer for each input (null if absent) and each output, and then `numbers(call)`: by default, the arguments
    in their declared order. `T` is the type of the first tensor. With float32, float16 is converted to it and back.
    """
    if unknown := sorted(set(dtypes) - (DTYPES - {"bfloat16"})):
        raise OarlockError(f"kernel {name!r}: OpenCL C has no type for {', '.join(unknown)}")

    def declines(call: Call) -> str | None:
        halves = call.dtype != "float16" and any(x.dtype == "float16" for x in (*call.operands, *call.outputs))
        return "it mixes float16 with other dtypes" if halves else None

    def bind(call: BoundCall) -> list[Launch]:
        tensors = [x and flat(x) for x in (*call.inputs, *call.outputs)]
        dtype, values = next(filter(None, tensors)).dtype, []
        for n, number in enumerate(numbers(call)):
            kind = "int64" if isinstance(number, Integral) else "float64" if dtype == "float64" else "float32"
            values.append(_number(f"number {n}", number, kind))
        text = _PREAMBLE.format(OPENCL_TYPES.get(dtype, "uchar"), source)
        return [_routine(_each_item, name)(int(items(call)), math.inf, (*tensors, *values), source=text)]

    converts = HALF_AS_FLOAT if "float32" in dtypes else {}
    return Kernel(name, bind, set(dtypes) - {"float16"}, declines=declines, converts=converts)
