"""Elementwise kernels, chains of them, and strided copies: each is `cl/map.cl` with a generated body.

The source depends on dtypes and operations alone. Shapes and strides are arguments.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, Kernel, Tensor
from oarlock_opencl import expressions
from oarlock_opencl.expressions import Formula
from oarlock_opencl.geometry import geometry_of
from oarlock_opencl.launches import C_TYPES, Launch, bits_dtype, ints, part, scalars, shifted, source, spread
from oarlock_ops.kernels.chains import Link
from oarlock_ops.shapes import Shape, ceil_div
from oarlock_ops.toolkit.strides import MOVEMENTS, copies, merged, strides_of

_MAX_RANK = 8
_DTYPES = frozenset({*C_TYPES, "float16"})
# About how many elements one work-item does on a CPU.
_CPU_SPAN = 2048


class _Step(NamedTuple):
    formula: Formula
    operands: tuple[int, ...]
    dtype: str


def _computed(dtype: str) -> str:
    return "float32" if dtype == "float16" else dtype


def _body(dtypes: Sequence[str], steps: Sequence[_Step], vectors: bool) -> str:
    """Return the code for element `i`. `dtypes` are the inputs', and value `n` is the variable `vn`."""
    lines, types = (
        [],
        ["TV" if vectors else C_TYPES[_computed(dtype)] for dtype in (*dtypes, *(s.dtype for s in steps))],
    )
    for n, dtype in enumerate(dtypes):
        scalar = f"vload_half(i * step{n}, in{n})" if dtype == "float16" else f"in{n}[i * step{n}]"
        lines.append(f"const {types[n]} v{n} = {f'LOAD_ROW(in{n}, step{n})' if vectors else scalar};")
    for n, (formula, operands, _) in enumerate(steps, len(dtypes)):
        numbers = {name: f"{name}{n}" for name in formula.numbers}
        values = [(types[operand], f"v{operand}") for operand in operands]
        lines += [f"{types[n]} v{n};", formula.assign(f"v{n}", values, numbers)]
    result, is_half = f"v{len(types) - 1}", (steps[-1].dtype if steps else dtypes[0]) == "float16"
    if vectors:
        lines.append(f"STORE({result}, out + i);")
    else:
        lines.append(f"vstore_half({result}, i * out_step, out);" if is_half else f"out[i * out_step] = {result};")
    return "\n            ".join(lines)


@cache
def _program(dtypes: tuple[str, ...], steps: tuple[_Step, ...], is_gpu: bool, lanes: int) -> tuple[str, int]:
    """Return the source, and its span."""
    every = [*dtypes, *(step.dtype for step in steps)]
    vector_dtype = "float32" if steps else "int32"
    if set(every) != {vector_dtype} or not all(step.formula.takes_vectors for step in steps):
        lanes = 1
    stored = [C_TYPES.get(dtype, "half") for dtype in every]
    parameters = [f"IN(in{n}), const Dimensions strides{n}," for n in range(len(dtypes))]
    for n, step in enumerate(steps, len(dtypes)):
        parameters += [f"{C_TYPES[_computed(every[step.operands[0]])]} {name}{n}," for name in step.formula.numbers]
    operand = "READ({1}, in{0}); in{0} += offset_of(position, strides{0}); const int step{0} = strides{0}.at[0];"
    body = part(
        "map",
        parameters=" ".join(parameters),
        fault=", FAULT" if any(step.formula.fault for step in steps) else "",
        out_type=stored[-1],
        operands="\n    ".join(operand.format(n, stored[n]) for n in range(len(dtypes))),
        next_row=" ".join(f"in{n} += strides{n}.at[1];" for n in range(len(dtypes))),
        rows_are_dense=" && ".join(f"below(step{n}, 2)" for n in range(len(dtypes))),
        vector_body=_body(dtypes, steps, vectors=True) if lanes > 1 else "",
        scalar_body=_body(dtypes, steps, vectors=False),
    )
    span = lanes if is_gpu else _CPU_SPAN
    return source(vector_dtype, lanes, part("functions"), body, SPAN=span), span


def _launch(
    call: BoundCall,
    shape: Shape,
    out: Tensor,
    inputs: Sequence[tuple[Any, Shape]],
    dtypes: Sequence[str],
    steps: Sequence[_Step] = (),
    numbers: Sequence[bytes] = (),
) -> Launch:
    """Walk `shape`, within the output and within each input, which comes with its strides."""
    geometry = geometry_of(call)
    program, span = _program(tuple(dtypes), tuple(steps), geometry.is_gpu, geometry.lanes)
    dimensions = merged(shape, strides_of(out.shape), *(strides for _, strides in inputs))
    if not geometry.is_gpu and dimensions and dimensions[0][0] < geometry.lanes:
        dimensions.sort(key=lambda dimension: -dimension[0])  # finding a row costs more than a few elements do
    dimensions += [(1, *[0] * (1 + len(inputs)))] * (_MAX_RANK - len(dimensions))
    sizes, out_strides, *strides = zip(*dimensions, strict=True)
    operands = [arg for (tensor, _), each in zip(inputs, strides, strict=True) for arg in (tensor, ints(each))]
    block = max(1, span // sizes[0])
    args = [out, ints(out_strides), *operands, *numbers, ints(sizes), ints(block)]
    fault = next((f"{call.origin}: {step.formula.fault}" for step in steps if step.formula.fault), None)
    items = ceil_div(sizes[0], span) * ceil_div(sizes[1], block) * math.prod(sizes[2:])
    return spread(program, "map", args, items, geometry.group_size, fault=fault)


def _links(call: Call | BoundCall) -> tuple[Link, ...]:
    outputs: Any = call.outputs
    return call.args.get("links") or (Link(call.spec, tuple(range(len(call.inputs))), outputs[0].dtype, call.args),)


def _steps(call: Call | BoundCall) -> list[_Step] | str:
    """Return the steps of a call or a chain, or why there are none."""
    dtypes, steps = [x.dtype for x in call.inputs if x is not None], []
    for link in _links(call):
        dtypes.append(link.dtype or dtypes[0])
        formula = expressions.find(link.spec.name, _computed(dtypes[link.operands[0]]), link.args)
        if formula is None:
            return f"{link.spec.name} has no expression for {dtypes[link.operands[0]]}"
        steps.append(_Step(formula, link.operands, dtypes[-1]))
    return "float16 must be rounded after each step" if len(steps) > 1 and "float16" in dtypes else steps


def declines_rank(call: Call) -> str | None:
    return f"its rank is above {_MAX_RANK}" if call.outputs[0].ndim > _MAX_RANK else None


def _declines_elementwise(call: Call) -> str | None:
    steps = _steps(call)
    return steps if isinstance(steps, str) else declines_rank(call)


def _bind_elementwise(call: BoundCall) -> list[Launch]:
    steps: Any = _steps(call)
    tensors, (out,) = list(filter(None, call.inputs)), call.outputs
    every = [*(x.dtype for x in tensors), *(step.dtype for step in steps)]
    numbers = [
        scalars(_computed(every[step.operands[0]]), link.args[name])
        for link, step in zip(_links(call), steps, strict=True)
        for name in step.formula.numbers
    ]
    inputs = [(x, strides_of(x.shape)) for x in tensors]
    return [_launch(call, out.shape, out, inputs, every[: len(tensors)], steps, numbers)]


def formula_launch(call: BoundCall, formula: Formula) -> Launch:
    """Compute a formula of the call's inputs, which have the output's rank and broadcast to it."""
    tensors, (out,) = list(filter(None, call.inputs)), call.outputs
    numbers = [scalars(_computed(tensors[0].dtype), call.args[name]) for name in formula.numbers]
    inputs, step = [(x, strides_of(x.shape)) for x in tensors], _Step(formula, tuple(range(len(tensors))), out.dtype)
    return _launch(call, out.shape, out, inputs, [x.dtype for x in tensors], [step], numbers)


def copy_launch(call: BoundCall, shape: Shape, x: Any, strides: Shape, out: Tensor) -> Launch:
    return _launch(call, shape, out, [(x, strides)], [bits_dtype(out.dtype)])


def _bind_movement(call: BoundCall) -> list[Launch]:
    (out,), launches = call.outputs, []
    for shape, x, strides, x_start, out_start, value in copies(call):
        origin = np.full(1, value, out.dtype) if x is None else shifted(x, x_start)
        launches.append(copy_launch(call, shape, origin, strides, shifted(out, out_start)))
    return launches


KERNELS = [
    *(
        Kernel(name, _bind_elementwise, _DTYPES, declines=_declines_elementwise)
        for name in (*expressions.NAMES, "chain")
    ),
    *(Kernel(name, _bind_movement, _DTYPES, declines=declines_rank) for name in MOVEMENTS),
]
