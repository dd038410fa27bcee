"""Goes through a program's blocks: segments of kernels, with control ops between them.

A run and a survey both do this. They differ in what they do with a segment.
"""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oarlock._compiler.checking import CheckedOp
from oarlock._compiler.pipeline import compile_calls
from oarlock._compiler.placement import Origin
from oarlock._compiler.segments import graph_input
from oarlock._running.blocks import BlockCode, Code, Segment, Variables
from oarlock._running.stage import Stage
from oarlock._stored import read_only, to_host
from oarlock._tracing.graph import Graph
from oarlock._tracing.lowering import lower_arguments, op_dtype, sort_arguments
from oarlock_core.dtypes import Array, to_array
from oarlock_core.errors import OarlockError, blame
from oarlock_core.sizes import Basis
from oarlock_core.stopping import check_stop
from oarlock_core.values import Value


class Walk(abc.ABC):
    #: What the sizes of the variables are.
    basis: Basis

    def __init__(self, code: Code) -> None:
        self.code = code

    @abc.abstractmethod
    def segment(self, block: BlockCode, position: int, variables: Variables) -> tuple[Segment, Variables]:
        """Do the ops from a position on that belong together, and return their results."""

    @abc.abstractmethod
    def single(self, op: CheckedOp, origin: Origin, stage: Stage, result: Value, variables: Variables) -> Any:
        """Do an op that a control op has called, and return its result."""

    def control(self, op: CheckedOp, variables: Variables) -> None:
        assert op.operator.execute is not None
        with blame(str(op)):
            op.operator.execute(
                _Scope(self, op, variables), **{name: op.attrs[name] for name in op.operator.attr_names}
            )

    def block(self, index: int, variables: Variables) -> None:
        """Do a block, updating `variables`."""
        block, position = self.code.blocks[index], 0
        check_stop()  # a loop's body may be empty
        while position < len(block.ops):
            if block.ops[position].is_control:
                self.control(block.ops[position], variables)
                position += 1
            else:
                segment, results = self.segment(block, position, variables)
                for name in segment.spent:
                    variables.pop(name, None)
                variables.update(results)
                position = segment.end


@dataclass
class _Scope:
    _walk: Walk
    _op: CheckedOp
    _variables: Variables

    @property
    def dry(self) -> bool:
        return self._walk.basis is not Basis.REAL

    def inputs(self, slot: str) -> list[str]:
        return list(self._op.inputs.get(slot, ()))

    def outputs(self, slot: str) -> list[str]:
        return list(self._op.outputs.get(slot, ()))

    def get(self, name: str) -> Any:
        return self._variables.get(name, self._walk.code.constants.get(name))

    def set(self, name: str, held: Any) -> None:
        self._variables[name] = _kept(held)

    def read(self, held: Any) -> Array:
        if not hasattr(held, "dtype"):
            raise OarlockError("it reads a variable that nothing has written, or that is not a tensor")
        return read_only(to_host(held))

    def call(self, op_type: str, inputs: Mapping[str, list[Any]], **attrs: Any) -> Any:
        resources, graph, variables = self._walk.code.resources, Graph(), dict[str, Any]()
        operator, origin = resources.target.registry.operator(op_type, attrs), Origin(op_type, op_type)

        def value(held: Any) -> Value:
            variables[name := str(len(variables))] = held
            return graph_input(graph, name, held, self._walk.basis)

        with graph.recording(origin) as calls:
            values = {slot: list(map(value, tensors)) for slot, tensors in inputs.items()}
            named = {slot: x if operator.info.inputs[slot].is_list else x[0] for slot, x in values.items()}
            outputs = lower_arguments(operator, sort_arguments(operator, (), {**named, **attrs}))
        origin.dtype, result = op_dtype(operator, values, outputs), next(iter(outputs.values()))[0]
        compiled = compile_calls(resources.target, graph, calls, {"result": result}, use_engine=False)
        return self._walk.single(self._op, origin, Stage(resources, compiled), result, variables)

    def run_block(self, index: int) -> Variables | None:
        saved = self._walk.code.saved.get(index)
        before, after = self._enter(index, {}, saved or ())
        return None if saved is None else {name: after[name] for name in saved if name in after} | before

    def call_block(self, index: int, arguments: Sequence[Any]) -> list[Any]:
        parameters, results = self._walk.code.program.signatures[index]
        if len(arguments) != len(parameters):
            raise OarlockError(f"block {index} has {len(parameters)} parameters, but is given {len(arguments)}")
        _, after = self._enter(index, dict(zip(parameters, map(_kept, arguments), strict=True)), ())
        return [after.get(name, self.get(name)) for name in results]

    def run_gradient_block(self, index: int, variables: Mapping[str, Any]) -> Variables:
        self._walk.block(index, inner := dict(variables))
        return {name: inner[name] for name in self._walk.code.blocks[index].wanted if name in inner}

    def _enter(self, index: int, arguments: Variables, saved: Sequence[str]) -> tuple[Variables, Variables]:
        """Do a block in a scope of its own. Return the outer `saved` variables as they began, and what outlasts it."""
        code = self._walk.code
        local = code.program.variables[index]
        inner = {name: x for name, x in self._variables.items() if name not in local or local[name].persistable}
        before = {name: inner[name] for name in saved if name in inner}
        inner.update(arguments)
        self._walk.block(index, inner)
        after = {name: inner[name] for name in code.blocks[index].wanted if name in inner}
        self._variables.update({name: x for name, x in after.items() if name not in local or local[name].persistable})
        return before, after


def _kept(held: Any) -> Any:
    return read_only(to_array(held)) if isinstance(held, np.ndarray | np.generic) else held
