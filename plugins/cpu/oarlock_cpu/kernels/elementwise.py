"""Elementwise kernels and chains of them, all through one loop that takes its steps as data.

The loop works a block at a time, so that the tensors between the steps never leave the first-level cache.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, Kernel
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.epilogue import ACTIVATIONS, FLOAT32, SIGMOID, TANH, Activation
from oarlock_cpu.tasks import Floats, Ints, Task, address
from oarlock_ops.kernels.chains import Link
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.strides import merged, strides_of

_OPERATIONS = "add", "subtract", "multiply", "divide", "maximum", "minimum", "prelu", "less", "equal", "where"
ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, PRELU, LESS, EQUAL, WHERE, ACTIVATE = range(11)

ABS, FLOOR, EXP, LOG, LOG1P, ERF, ELU, MISH = range(TANH + 1, TANH + 9)
#: Like the activations, but too rare to be compiled into every epilogue.
FUNCTIONS: Mapping[str, Callable[..., Activation]] = {
    "abs": lambda: Activation(ABS),
    "floor": lambda: Activation(FLOOR),
    "exp": lambda: Activation(EXP),
    "log": lambda: Activation(LOG),
    "log1p": lambda: Activation(LOG1P),
    "erf": lambda: Activation(ERF),
    "elu": lambda alpha: Activation(ELU, slope=float(alpha)),
    "mish": lambda threshold: Activation(MISH, high=float(threshold)),
}
_UNARY = {**ACTIVATIONS, **FUNCTIONS}

#: Elements in a block, and the floats of a buffer that holds one; a bool is held as 0 or 1.
BLOCK = 512
BUFFER = BLOCK + 4 * LANES
MAX_BUFFERS = 24
#: A step is its operation, the buffers of three operands and of its result, and its activation's form.
STEP = 6
#: An input is its address, and whether it is of bools.
INPUT = 2


class ChainArgs(NamedTuple):
    out: Floats
    gives_bools: bool
    inputs: Ints
    input_count: int
    #: Columns, rows, and then planes. Each is a size and every input's stride.
    dimensions: Ints
    rank: int
    block_rows: int
    block_columns: int
    steps: Ints
    #: The four numbers of each step's activation.
    numbers: Floats
    length: int


def _links(call: Call | BoundCall) -> Sequence[Link]:
    if call.spec.name == "chain":
        return list(call.args["links"])
    return [Link(call.spec, tuple(range(len(call.inputs))), call.outputs[0].dtype, call.args)]


def _buffers(links: Sequence[Link], count: int) -> list[int]:
    """Return the buffer of each input and each link's result. Inputs keep theirs, since they may serve many blocks."""
    last_use = {operand: index for index, link in enumerate(links) for operand in link.operands}
    buffers, free = list(range(count)), list[int]()
    for index, link in enumerate(links):
        free += [buffers[operand] for operand in set(link.operands) if operand >= count and last_use[operand] == index]
        buffers.append(free.pop() if free else max(buffers) + 1)
    return buffers


def _declines(call: Call) -> str | None:
    links = _links(call)
    dtypes = [*(value.dtype for value in call.operands), *(link.dtype or call.dtype for link in links)]
    for link in links:
        if link.spec.name not in (*_OPERATIONS, *_UNARY) or dtypes[link.operands[0]] != "float32":
            return f"it has no {link.spec.name} for {dtypes[link.operands[0]]}"
        if link.spec.name == "mish" and not link.args["threshold"] >= 1:
            return "its mish would lose digits below a threshold of 1"
    return "it is too long" if max(_buffers(links, len(call.inputs))) >= MAX_BUFFERS else None


def _bind(call: BoundCall) -> list[Task]:
    inputs: Any = call.inputs
    (out,), links = call.outputs, _links(call)
    buffers, cycles = _buffers(links, len(inputs)), len(inputs) / 2
    steps, numbers = list[Any](), list[Any]()
    for result, link in enumerate(links, len(inputs)):
        name, operands = link.spec.name, link.operands
        form, *values = _UNARY[name](**link.args) if name in _UNARY else Activation()
        operation = ACTIVATE if name in _UNARY else _OPERATIONS.index(name)
        steps.append((operation, *(buffers[operand] for operand in (operands * 3)[:3]), buffers[result], form))
        numbers.append(values)
        cycles += 12 if form >= SIGMOID else 1.5
    dimensions = merged(out.shape, *(strides_of(x.shape) for x in inputs))
    dimensions += [(1,) + (0,) * len(inputs)] * (2 - len(dimensions))
    columns, rows, *planes = (dimension[0] for dimension in dimensions)
    block_columns = min(columns, BLOCK)
    block_rows = min(rows, BLOCK // block_columns)
    table = np.array([(address(x), x.dtype == "bool") for x in inputs], np.int64)
    walk = np.array(dimensions, np.int64), len(dimensions), block_rows, block_columns
    program = np.array(steps, np.int64), np.array(numbers, np.float32), len(steps)
    args = ChainArgs(out, out.dtype == "bool", table, len(inputs), *walk, *program)
    items = ceil_div(rows, block_rows) * ceil_div(columns, block_columns) * math.prod(planes)
    loop = "chains", "build", any(link.spec.name in FUNCTIONS for link in links)
    return [Task(loop, args, items, 40 + cycles * block_rows * block_columns / LANES)]


KERNELS = [
    *(Kernel(name, _bind, FLOAT32, declines=_declines) for name in (*_OPERATIONS, *_UNARY)),
    Kernel("chain", _bind, ("float32", "bool"), declines=_declines),
]
