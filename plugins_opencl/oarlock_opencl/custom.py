"""Kernels that other packages write for this device, and return from the hook `oarlock_kernels`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from numbers import Integral, Real

from oarlock import BoundCall, Call, Kernel, OarlockError, TensorType
from oarlock_opencl.expressions import Formula, literals_as
from oarlock_opencl.geometry import geometry_of
from oarlock_opencl.kernels.maps import declines_rank, formula_launch
from oarlock_opencl.launches import C_TYPES, FLOATS, HALF_AS_FLOAT, Launch, part, scalars, spread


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
        return declines_rank(call)

    def bind(call: BoundCall) -> list[Launch]:
        (out,), inputs = call.outputs, []
        for x in filter(None, call.inputs):
            shape = (1,) * (len(out.shape) - len(x.shape)) + x.shape
            if len(shape) > len(out.shape) or any(a not in (1, b) for a, b in zip(shape, out.shape, strict=True)):
                raise OarlockError(f"{TensorType(x.shape, x.dtype)} does not broadcast to {list(out.shape)}")
            inputs.append(x._replace(shape=shape))
        numbers = tuple(word for word in words if word in call.args)
        for word in numbers:
            _require_number(repr(word), call.args[word])
        text = literals_as(inputs[0].dtype, expression)
        return [formula_launch(call._replace(inputs=tuple(inputs)), Formula(f"({text})", numbers, takes_vectors=False))]

    return Kernel(name, bind, {*FLOATS, "float16"}, declines=declines)


def source_kernel(
    name: str,
    source: str,
    *,
    dtypes: Collection[str] = FLOATS,
    numbers: Callable[[BoundCall], Sequence[float]] = lambda call: list(call.args.values()),
    items: Callable[[BoundCall], int] = lambda call: call.outputs[0].size,
) -> Kernel:
    """Return a kernel for the spec `name`, from OpenCL C that defines the function `compute`.

    `compute` runs once for each `get_global_id(0)` below `items(call)`, and must not wait at a barrier. It takes a
    global pointer for each input (null if absent) and each output, and then `numbers(call)`: by default, the arguments
    in their declared order. `T` is the type of the first tensor. With float32, float16 is converted to it and back.
    """
    if unknown := sorted(set(dtypes) - {*C_TYPES, "float16"}):
        raise OarlockError(f"kernel {name!r}: OpenCL C has no type for {', '.join(unknown)}")

    def declines(call: Call) -> str | None:
        halves = call.dtype != "float16" and any(x.dtype == "float16" for x in (*call.operands, *call.outputs))
        return "it mixes float16 with other dtypes" if halves else None

    def bind(call: BoundCall) -> list[Launch]:
        tensors = [*call.inputs, *call.outputs]
        dtype = next(filter(None, tensors)).dtype
        parameters, operands, values = [], [], []
        for n, x in enumerate(tensors):
            parameters.append(f"global char *memory{n}, ulong offset{n}")
            operands.append(f"(global {C_TYPES[x.dtype]} *)(memory{n} + offset{n})" if x else "0")
        for n, number in enumerate(numbers(call)):
            _require_number(f"number {n}", number)
            kind = "int64" if isinstance(number, Integral) else "float64" if dtype == "float64" else "float32"
            parameters.append(f"{C_TYPES[kind]} number{n}")
            operands.append(f"number{n}")
            values.append(scalars(kind, number))
        pieces = {"type": C_TYPES[dtype], "parameters": ", ".join(parameters), "operands": ", ".join(operands)}
        program = part("custom", source=source, **pieces)
        # An empty tensor has no memory to point into.
        args = [*(x if x and x.size else None for x in tensors), *values]
        return [spread(program, "call_compute", args, items(call), geometry_of(call).group_size)]

    converts = HALF_AS_FLOAT if "float32" in dtypes else {}
    return Kernel(name, bind, set(dtypes) - {"float16"}, declines=declines, converts=converts)


def _require_number(what: str, value: object) -> None:
    if not isinstance(value, Real):
        raise OarlockError(f"an OpenCL kernel takes numbers only, and {what} is {value!r}")
