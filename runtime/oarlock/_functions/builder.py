"""`Builder`, and the call of an op that records into one, lowers, or runs at once."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from contextvars import ContextVar, Token
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock._tracing.evaluation import EVALUATOR
from oarlock._tracing.graph import Graph
from oarlock._tracing.lowering import Arguments, literal_dtype, lower_arguments, lower_op, results_of, sort_arguments
from oarlock_core.attributes import AttrType, TypedAttr
from oarlock_core.dtypes import dtype_name, to_array
from oarlock_core.errors import OarlockError, blame, suggest
from oarlock_core.names import lent
from oarlock_core.operator import Operator
from oarlock_core.program import Op, Program, Variable
from oarlock_core.registry import registry
from oarlock_core.sizes import Basis, is_static
from oarlock_core.values import TRACER, Arithmetic, TensorType, Value, tracing

BUILDER: ContextVar[Builder | None] = ContextVar("oarlock_builder", default=None)


class Traced(Arithmetic):
    """A variable of a program that is being built. Sizes that are not known are -1."""

    def __init__(self, builder: Builder, variable: Variable) -> None:
        if variable.any_rank:
            raise OarlockError(f"ops cannot be added on {variable.name!r}, whose rank is not known")
        self._builder = builder
        self.name, self.dtype, self.shape = variable.name, variable.dtype, variable.shape

    def _apply(self, name: str, *operands: object) -> Traced:
        result: Traced = call_op(lent("Traced", name).type, operands, {})
        return result

    def __bool__(self) -> bool:
        raise OarlockError(f"{self} has no value until the program runs")

    def __repr__(self) -> str:
        return f"<{self.name}: {self.dtype}{list(self.shape)}>"


class Builder:
    """Builds `program`, or continues the one given. Inside `with builder:`, op functions add ops instead of running."""

    def __init__(self, program: Program | None = None) -> None:
        self.program = Program(inputs=[]) if program is None else program
        self._inputs = [] if self.program.inputs is None else self.program.inputs
        self._block = self.program.blocks[0]
        self._numbers = itertools.count()
        self._tokens: list[Token[Builder | None]] = []

    def __enter__(self) -> Builder:
        self._tokens.append(BUILDER.set(self))
        return self

    def __exit__(self, *error: object) -> None:
        BUILDER.reset(self._tokens.pop())

    def input(self, name: str, shape: Sequence[int], dtype: npt.DTypeLike = "float32") -> Traced:
        """Declare an input; -1 is any size."""
        traced = self._declare(Variable(name, dtype_name(dtype), tuple(shape), stop_gradient=True))
        self._inputs.append(name)
        return traced

    def parameter(self, name: str, value: npt.ArrayLike, stop_gradient: bool = False) -> Traced:
        """Declare a persistable variable, with a copy of its initial value."""
        array = to_array(value).copy()
        traced = self._declare(Variable(name, array.dtype.name, array.shape, True, stop_gradient))
        self.program.params[name] = array
        return traced

    def variable(self, name: str) -> Traced:
        """Return a variable that the program has already."""
        if name not in self._block.variables:
            raise OarlockError(f"{name!r} is not a variable of the program{suggest(name, self._block.variables)}")
        return Traced(self, self._block.variables[name])

    def output(self, *results: Traced) -> None:
        """Add to what a run returns."""
        self.program.outputs += [self._own(result).name for result in results]

    def append(self, op_type: str, /, outputs: Mapping[str, Any] | None = None, **arguments: Any) -> Any:
        """Add an op, like its op function. `outputs` maps slots to the variables to write, or to names for new ones."""
        operator = registry().operator(op_type, arguments)
        with blame(op_type):
            return self._record(operator, sort_arguments(operator, (), arguments), outputs or {})

    def _declare(self, variable: Variable) -> Traced:
        if variable.name in self._block.variables:
            raise OarlockError(f"the program has a variable {variable.name!r} already")
        self._block.variables[variable.name] = variable
        return Traced(self, variable)

    def _fresh_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._block.variables)

    def _own(self, item: object, dtype: str | None = None) -> Traced:
        if not isinstance(item, Traced):
            return self.parameter(self._fresh_name("constant"), to_array(item, dtype), stop_gradient=True)
        if item._builder is not self:
            raise OarlockError(f"{item} belongs to another program")
        return item

    def _record(self, operator: Operator, call: Arguments, targets: Mapping[str, Any]) -> Any:
        for slot in targets.keys() - operator.info.outputs.keys():
            raise OarlockError(f"it has no output {slot!r}{suggest(slot, operator.info.outputs)}")
        inputs = {
            slot: [self._own(item, literal_dtype(item, call.tensors)) for item in items]
            for slot, items in call.inputs.items()
        }
        defaults = operator.info.defaults
        op = Op(operator.type, {slot: [item.name for item in items] for slot, items in inputs.items()})
        op.attrs = {name: value for name, value in call.attrs.items() if name in operator.info.explicit_attrs}
        op.attrs.update({name: x for name, x in call.attrs.items() if name not in op.attrs and x != defaults[name]})
        graph = Graph()
        with graph.recording():
            attrs = dict(call.attrs)
            for name, given in call.tensor_attrs.items():
                if isinstance(given, Traced):
                    op.attrs[name] = TypedAttr(AttrType.VAR, given.name)
                    attrs[name] = self._value(graph, self._own(given))
                else:
                    items = list(map(self._own, given))
                    op.attrs[name] = TypedAttr(AttrType.VARS, tuple(item.name for item in items))
                    attrs[name] = [self._value(graph, item) for item in items]
            values = {slot: [self._value(graph, item) for item in items] for slot, items in inputs.items()}
            if operator.is_control and operator.shape_rule:
                tensors = (values.get(slot.name, [None])[0] for slot in operator.input_slots)
                result = operator.shape_rule(*tensors, **{name: attrs[name] for name in operator.attr_names})
                lowered = {slot: [result] for slot in operator.info.outputs}
            else:
                lowered = lower_op(operator, values, attrs)
        outputs = {slot: self._results(operator, slot, values, targets.get(slot)) for slot, values in lowered.items()}
        op.outputs = {slot: [item.name for item in items] for slot, items in outputs.items()}
        self._block.ops.append(op)
        return results_of(operator, outputs)

    def _value(self, graph: Graph, item: Traced) -> Value:
        array = self.program.params.get(item.name)
        fixed = [axis for axis, size in enumerate(item.shape) if size >= 0]
        read = None if array is None else lambda: array
        return graph.input(item.name, TensorType(item.shape, item.dtype), read, fixed, Basis.DECLARED)

    def _results(self, operator: Operator, slot: str, values: list[Value], target: Any) -> list[Traced]:
        if target is None:
            target = [self._fresh_name(f"{operator.type}.{slot}") for _ in values]
        targets = target if isinstance(target, list | tuple) else [target]
        if len(targets) != len(values):
            raise OarlockError(f"output {slot!r} has {len(values)} variables, but {len(targets)} are given")
        return [
            self._own(item)
            if isinstance(item, Traced)
            else self._declare(Variable(item, value.dtype, tuple(n if is_static(n) else -1 for n in value.shape)))
            for item, value in zip(targets, values, strict=True)
        ]


def call_op(op_type: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """Lower the op if a signature is calling, record it if a program is being built, and otherwise run it."""
    operator = registry().operator(op_type, named)
    with blame(op_type):
        call = sort_arguments(operator, positional, named)
        if TRACER.get() is not None:
            return results_of(operator, lower_arguments(operator, call))
        if (builder := BUILDER.get()) is not None:
            return builder._record(operator, call, {})
        if any(isinstance(item, Traced) for item in call.tensors):
            raise OarlockError("a traced variable can be used only inside `with builder:`")
        with tracing(EVALUATOR):
            outputs = lower_arguments(operator, call)
        # Copies, since a reference kernel may return a view of its input.
        arrays = {slot: [np.array(value.constant, order="C") for value in values] for slot, values in outputs.items()}
        return results_of(operator, arrays)
