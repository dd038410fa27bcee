"""Writes a program of Paddle 2's ops, declaring each variable as it goes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import oarlock
from oarlock import AttrType, OarlockError, TypedAttr, Variable, VarKind
from oarlock_paddle.conventions import VALUE_LISTS
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.releases import stamp

Slots = Mapping[str, Sequence[Variable]]

# A larger constant is data, never an attribute in disguise.
_MOST_FOLDED = 1024


@dataclass
class Body:
    """A block, and the variables of outer blocks that its ops read and write."""

    index: int
    block: oarlock.Block
    reads: dict[str, Variable] = field(default_factory=dict)
    writes: dict[str, Variable] = field(default_factory=dict)


class Writer:
    def __init__(self, reserved: Collection[str], release: int) -> None:
        self._release = release
        self.program = oarlock.Program(inputs=[])
        #: The elements of the small variables that never change.
        self.constants: dict[str, list[Any]] = {}
        #: The variables that are declared but do not stand for one of the file's values yet.
        self.unbound: set[str] = set()
        self._reserved, self._numbers = reserved, itertools.count()
        self._infos = oarlock.op_info_map()
        self._open = [Body(0, self.program.blocks[0])]
        self._read: set[str] = set()

    def has(self, op_type: str) -> bool:
        return op_type in self._infos

    def info(self, op_type: str) -> oarlock.OpInfo:
        if op_type not in self._infos:
            raise OarlockError(f"no installed plugin has the op {op_type!r}")
        return self._infos[op_type]

    def variable(self, stem: str, dtype: str, shape: tuple[int, ...] = (), kind: str = VarKind.TENSOR) -> Variable:
        """Declare a variable in the current block, under a name that the file does not use."""
        while (name := f"{stem}.tmp_{next(self._numbers)}") in self._reserved:
            pass
        variable = self._open[-1].block.variables[name] = Variable(name, dtype, shape, kind=kind)
        self.unbound.add(name)
        return variable

    def emit(self, op_type: str, inputs: Slots, outputs: Slots, attrs: Mapping[str, Any]) -> None:
        """Append an op. An attribute whose value is a variable is read when the op runs."""
        body = self._open[-1]
        late = {name: value for name, value in attrs.items() if isinstance(value, Variable)}
        reads = [*itertools.chain(*inputs.values()), *late.values()]
        self._read.update(variable.name for variable in reads)
        for variables, outer in (reads, body.reads), (itertools.chain(*outputs.values()), body.writes):
            outer.update(
                (variable.name, variable) for variable in variables if variable.name not in body.block.variables
            )
        names = [{slot: [item.name for item in items] for slot, items in side.items()} for side in (inputs, outputs)]
        stored = {**attrs, **{name: TypedAttr(AttrType.VAR, variable.name) for name, variable in late.items()}}
        body.block.ops.append(oarlock.Op(op_type, names[0], names[1], stored))
        if self.has(op_type):
            stamp(body.block.ops[-1], self.info(op_type), self._release)

    def sees(self, variable: Variable) -> bool:
        return any(variable.name in body.block.variables for body in self._open)

    def op(self, op_type: str, gives: str | None = None, /, **arguments: Any) -> Variable:
        """Append an op and return its first output, of the dtype `gives` or else like its first input.

        Arguments go by the names of its slots and attributes. One that is None is left out.
        """
        info = self.info(op_type)
        given = {name: value for name, value in arguments.items() if value is not None}
        inputs = {slot: as_list(given.pop(slot)) for slot in list(given) if slot in info.inputs}
        like = next(itertools.chain(*inputs.values()), Variable(""))
        outputs = {slot: [self.variable(op_type, gives or like.dtype, like.shape)] for slot in info.outputs}
        self.emit(op_type, inputs, outputs, given)
        return next(iter(outputs.values()))[0]

    def assign(self, source: Variable, target: Variable) -> None:
        if source is not target:
            self.emit("assign", {"X": [source]}, {"Out": [target]}, {})

    def copy(self, source: Variable) -> Variable:
        target = self.variable("assign", source.dtype, source.shape, source.kind)
        self.assign(source, target)
        return target

    def cast(self, x: Variable, dtype: str) -> Variable:
        return self.op("cast", dtype, X=x, in_dtype=dtype_code(x.dtype), out_dtype=dtype_code(dtype))

    def converted(self, x: Variable, dtype: str) -> Variable:
        return x if x.dtype == dtype else self.cast(x, dtype)

    def reshape(self, x: Variable, *shape: int) -> Variable:
        reshaped = self.op("reshape2", X=x, shape=shape)
        reshaped.shape = tuple(size or -1 for size in shape)
        return reshaped

    def full(self, shape: Sequence[int], value: Any, dtype: str) -> Variable:
        attrs = fill_attrs(value, dtype)
        variable = self.op("fill_constant", dtype, shape=list(shape), **attrs)
        variable.shape = tuple(shape)
        if all(0 <= size <= _MOST_FOLDED for size in shape) and math.prod(shape[:_MOST_FOLDED]) <= _MOST_FOLDED:
            self.constants[variable.name] = [attrs["value"]] * math.prod(shape)
        return variable

    def full_like(self, x: Variable, value: float, dtype: str | None = None) -> Variable:
        return self.op("fill_any_like", dtype, X=x, value=value, dtype=dtype_code(dtype) if dtype else -1)

    def literal(self, shape: Sequence[int], values: Sequence[Any], dtype: str) -> Variable:
        if dtype in oarlock.COMPLEX:  # Paddle 2 lists only real numbers
            parts = np.array(values, dtype)
            x, y = (self.literal(shape, part.tolist(), part.dtype.name) for part in (parts.real, parts.imag))
            return self.op("complex", dtype, X=x, Y=y)
        if dtype not in VALUE_LISTS:
            return self.cast(self.literal(shape, values, "int64" if dtype in oarlock.INTEGERS else "float64"), dtype)
        elements = [_element(value, dtype) for value in values]
        attrs = {VALUE_LISTS[dtype]: list(map(int, elements)) if dtype == "bool" else elements}
        variable = self.op("assign_value", dtype, shape=list(shape), dtype=dtype_code(dtype), **attrs)
        variable.shape = tuple(shape)
        if len(elements) <= _MOST_FOLDED:
            self.constants[variable.name] = elements
        return variable

    @contextmanager
    def block(self) -> Iterator[Body]:
        """Write into a new block, inside the current one."""
        body = Body(len(self.program.blocks), oarlock.Block(parent=self._open[-1].index))
        self.program.blocks.append(body.block)
        self._open.append(body)
        yield body
        self._open.pop()

    def finish(self) -> oarlock.Program:
        """Return the program, less the constants that were only ever folded into attributes."""
        unread = self.constants.keys() - self._read
        for block in self.program.blocks:
            block.ops = [op for op in block.ops if op.inputs or unread.isdisjoint(op.outputs.get("Out", ()))]
            block.variables = {name: variable for name, variable in block.variables.items() if name not in unread}
        return self.program


def as_list(value: Variable | Sequence[Variable]) -> list[Variable]:
    return [value] if isinstance(value, Variable) else list(value)


def fill_attrs(value: Any, dtype: str) -> dict[str, Any]:
    """Return the attributes of `fill_constant` for an element. Only `str_value` is saved at full width."""
    code, element = dtype_code(dtype), _element(value, dtype)
    return {"dtype": code, "value": element, "str_value": "" if isinstance(element, bool | complex) else repr(element)}


def _element(value: Any, dtype: str) -> Any:
    """Return a number, which the file holds as a double whatever its dtype, as a tensor of that dtype holds it."""
    if dtype == "bool":
        return bool(value)
    if dtype in oarlock.COMPLEX:
        return value
    if isinstance(value, complex) or (dtype in oarlock.INTEGERS and not math.isfinite(value)):
        raise OarlockError(f"the value {value} cannot be stored as {dtype}")
    if dtype in oarlock.INTEGERS:
        return max(-(2**63), min(int(value), 2**63 - 1))
    with np.errstate(over="ignore"):
        return np.dtype(dtype).type(value).item()
