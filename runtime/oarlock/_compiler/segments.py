"""Lowers as many consecutive ops as can be planned together.

A segment ends before a control op, before an op that needs the elements of a large computed tensor, and after an op
whose output shapes depend on the data.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from oarlock._compiler.checking import CheckedOp
from oarlock._compiler.placement import Origin
from oarlock._stored import dtype_of, to_host
from oarlock._tracing.folding import SMALL, OutOfReach
from oarlock._tracing.graph import Graph
from oarlock._tracing.lowering import lower_op, op_dtype
from oarlock._tracing.repeats import Repeats
from oarlock_core.attributes import AttrType, attr_variables
from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError, located
from oarlock_core.maker import Slot
from oarlock_core.program import EMPTY_NAME, Variable
from oarlock_core.registry import Registry
from oarlock_core.sizes import Basis
from oarlock_core.spec import Call
from oarlock_core.values import TensorType, Value


def graph_input(graph: Graph, name: str, held: Any, basis: Basis, declared: Sequence[int] = ()) -> Value:
    if not hasattr(held, "dtype"):
        raise OarlockError(f"it reads the variable {name!r}, which is not a tensor")
    fixed = [axis for axis, sizes in enumerate(zip(declared, held.shape, strict=False)) if sizes[0] == sizes[1] >= 0]
    return graph.input(name, TensorType(held.shape, dtype_of(held)), partial(to_host, held), fixed, basis)


class SegmentLowering:
    """Lowers ops into one graph, whose inputs are the `variables` that they read."""

    def __init__(
        self,
        plugins: Registry,
        variables: Mapping[str, Any],
        basis: Basis,
        constants: Mapping[str, Array],
        literals: Mapping[str, Array],
        persistables: Mapping[str, Variable],
    ) -> None:
        self.graph = Graph()
        self.calls: list[Call] = []
        self.origins: dict[CheckedOp, Origin] = {}
        self.written: dict[str, Value] = {}
        self._plugins, self._variables, self._basis = plugins, variables, basis
        self._constants, self._literals, self._persistables = constants, literals, persistables
        self._read: dict[str, Value] = {}
        self._repeats, self._noted = Repeats(), 0

    def lower(self, ops: Sequence[CheckedOp], start: int) -> int:
        """Lower ops from `start` on, and return the position of the first that is left."""
        folder = self.graph.folder
        for position in range(start, len(ops)):
            op, first_new = ops[position], len(self.calls)
            if op.is_control:
                return position
            # In a loop such elements change on every pass. On its own, the op is all that is planned again.
            folder.reach = math.inf if position == start else 0 if op.block else SMALL
            try:
                self._lower_op(op)
            except Exception as error:
                if folder.fell_short:
                    return position
                raise located(error, str(op)) from error
            finally:
                folder.reach = math.inf
            keyed = op.block > 0 and any(axis is None for _, axis in folder.sources)
            if keyed or any(call.spec.data_dependent for call in self.calls[first_new:]):
                return position + 1
        return len(ops)

    def _lower_op(self, op: CheckedOp) -> None:
        operator, origin = op.operator, Origin(str(op), op.operator.type)
        with self.graph.recording(origin) as calls:
            inputs = {
                slot.name: [None if name == EMPTY_NAME else self._value(name) for name in op.inputs[slot.name]]
                for slot in operator.input_slots
                if slot.name in op.inputs and not self._was_left_out(op, slot)
            }
            attrs = {name: op.attrs[name] for name in operator.attr_names}
            for name, stored in attrs.items():
                if (names := attr_variables(stored)) is not None:
                    values = [self._value(variable) for variable in names]
                    attrs[name] = values[0] if stored.type == AttrType.VAR else values
            outputs = lower_op(operator, inputs, attrs, self._plugins)
        if self.graph.folder.fell_short:
            raise OutOfReach
        if operator.forward:
            self._repeats.note(self.calls[self._noted :])
            self._noted, (calls, replaced) = len(self.calls), self._repeats.drop(calls)
            outputs = {slot: [replaced.get(value, value) for value in values] for slot, values in outputs.items()}
        origin.dtype = op_dtype(operator, inputs, outputs)
        self.calls += calls
        self.origins[op] = origin

        for slot, names in op.outputs.items():
            if slot not in outputs and operator.info.outputs[slot].is_optional:
                continue
            if len(names) != len(outputs.get(slot, ())):
                if operator.info.outputs[slot].is_auxiliary:  # a list of caches, whose length nothing relies on
                    continue
                raise OarlockError(
                    f"output {slot!r} names {len(names)} variables, expected {len(outputs.get(slot, ()))}"
                )
            self.written.update(zip(names, outputs[slot], strict=True))

    def _was_left_out(self, op: CheckedOp, slot: Slot) -> bool:
        """Return whether a gradient op's slot names an optional output that the forward op did not give."""
        forward, known = op.operator.forward, (self.written, self._variables, self._constants)
        optional = forward is not None and slot.is_optional and slot.name in forward.info.outputs
        return optional and not any(name in names for name in op.inputs[slot.name] for names in known)

    def _value(self, name: str) -> Value:
        if name in self.written:
            return self.written[name]
        if name not in self._read:
            self._read[name] = self._bring_in(name)
        return self._read[name]

    def _bring_in(self, name: str) -> Value:
        if name in self._constants:
            return self.graph.constant(self._constants[name], None)
        held = self._variables.get(name)
        if held is None:
            raise OarlockError(f"it reads the variable {name!r} before anything has written it")
        if name in self._literals:
            return self.graph.constant(self._literals[name], None)
        # A parameter's sizes are plain numbers even while it is trained, so that kernels can be chosen for them.
        return graph_input(
            self.graph, name, held, self._basis, self._persistables[name].shape if name in self._persistables else ()
        )
