"""A copy of a program, being rewritten."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import oarlock
from oarlock import Op, Variable
from oarlock_paddle.dtypes import dtype_code


class Draft:
    """`program` starts with the variables but no ops. Those added go to the end of the block numbered `block`."""

    def __init__(self, original: oarlock.Program, release: int) -> None:
        #: The release of Paddle that is to run it.
        self.release = release
        blocks = [dataclasses.replace(block, variables=dict(block.variables), ops=[]) for block in original.blocks]
        blocks[0].parent = -1
        self.program = oarlock.Program(blocks)
        self.block = 0
        #: The ops that stand for the one being rewritten, and run before and after it.
        self.before: list[Op] = []
        self.after: list[Op] = []
        self._taken = {name for block in blocks for name in block.variables}
        self._numbers = itertools.count()

    def variable(self, name: str) -> Variable | None:
        block = self.block
        while block >= 0 and name not in self.program.blocks[block].variables:
            block = self.program.blocks[block].parent
        return self.program.blocks[block].variables[name] if block >= 0 else None

    def dtype(self, name: str) -> str:
        """Return a variable's declared dtype, which for most is only a hint."""
        return (self.variable(name) or Variable(name)).dtype

    def shape(self, name: str) -> tuple[int, ...]:
        return (self.variable(name) or Variable(name)).shape

    def declare(self, variable: Variable) -> str:
        self._taken.add(variable.name)
        self.program.blocks[self.block].variables[variable.name] = variable
        return variable.name

    def fresh(self, stem: str, **about: Any) -> str:
        names = (f"{stem}.saved_{number}" for number in self._numbers)
        return self.declare(Variable(next(name for name in names if name not in self._taken), **about))

    def compute(self, op_type: str, inputs: Mapping[str, str | list[str]], out_dtype: str, /, **attrs: Any) -> str:
        """Add an op before the one being rewritten, and return the new variable that is its `Out`."""
        out = self.fresh(op_type, dtype=out_dtype)
        self.before.append(Op(op_type, _slots(inputs), {"Out": [out]}, attrs))
        return out

    def apply(self, op_type: str, /, *operands: str, **attrs: Any) -> str:
        """Like `compute`, for an op from X, or X and Y, to a result of the same dtype."""
        return self.compute(op_type, dict(zip("XY", operands, strict=False)), self.dtype(operands[0]), **attrs)

    def finish(self, op: Op, slot: str, op_type: str, target: str, /, **attrs: Any) -> Op:
        """Add an op after the one being rewritten, which takes its output `slot` as the input `target`."""
        partial = self.fresh(op.type, dtype=self.dtype(op.outputs[slot][0]))
        self.after.insert(0, Op(op_type, {target: [partial]}, {"Out": op.outputs[slot]}, attrs))
        op.outputs[slot] = [partial]
        return self.after[0]

    def cast(self, x: str, dtype: str) -> str:
        codes = {"in_dtype": dtype_code(self.dtype(x)), "out_dtype": dtype_code(dtype)}
        return self.compute("cast", {"X": x}, dtype, **codes)

    def number(self, value: Any, dtype: str) -> str:
        """Return a variable of rank 0 that holds a number exactly."""
        code = dtype_code(dtype)
        if dtype == "int64":
            return self.compute("assign_value", {}, dtype, shape=[], dtype=code, int64_values=[int(value)])
        return self.compute("fill_constant", {}, dtype, shape=[], dtype=code, str_value=repr(float(value)))

    def sizes(self, x: str) -> str:
        """Return a vector that holds the shape of `x`."""
        return self.compute("shape", {"Input": x}, "int32")

    def part(self, vector: str, start: int, end: int) -> str:
        return self.compute("slice", {"Input": vector}, self.dtype(vector), axes=[0], starts=[start], ends=[end])

    def size(self, x: str, axis: int) -> str:
        """Return a vector of one element, the size of `x` along an axis."""
        return self.part(self.sizes(x), axis, axis + 1 or 2**31 - 1)


def become(op: Op, op_type: str, inputs: Mapping[str, str | list[str]], /, **attrs: Any) -> None:
    """Make an op another with the same `Out`."""
    op.type, op.inputs, op.attrs = op_type, _slots(inputs), attrs


def _slots(inputs: Mapping[str, str | list[str]]) -> dict[str, list[str]]:
    return {slot: [names] if isinstance(names, str) else names for slot, names in inputs.items()}


def take_version(op: Op, since: int) -> bool:
    """Make an op Paddle 2's, and return whether it had the meaning that began with a release."""
    version, op.attrs["op_version"] = op.attrs["op_version"], 0
    return bool(version >= since)
