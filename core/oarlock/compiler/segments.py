"""Lowers as many consecutive ops as can be planned together.

A segment ends before a control op, before an op that needs the elements of a large computed tensor, and after an op
whose output shapes depend on the data.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from oarlock.compiler.checking import Node
from oarlock.compiler.lowering import Lowering, op_dtype
from oarlock.compiler.placement import Origin
from oarlock.dtypes import Array
from oarlock.errors import OarlockError, located
from oarlock.kernels.graph import Call, Graph, LoweredOp, NeedsRun
from oarlock.kernels.sizes import estimate
from oarlock.kernels.stored import Stored, dtype_of, to_host
from oarlock.kernels.values import TensorType, Value
from oarlock.opmaker.attributes import AttrType, attr_variables
from oarlock.opmaker.maker import Slot
from oarlock.program.model import EMPTY_NAME, Variable


def sketch(value: Value) -> Stored:
    """Return what a dry run knows of a value, with -1 for the sizes that rest on made-up ones."""
    if value.constant is not None:
        return value.constant
    sizes: tuple[Any, ...] = value.shape
    return TensorType(tuple(-1 if getattr(n, "made_up", False) else estimate(n) for n in sizes), value.dtype)


def graph_input(graph: Graph, name: str, held: Any, declared: Sequence[int] = ()) -> Value:
    if not hasattr(held, "dtype"):
        raise OarlockError(f"it reads the variable {name!r}, which is not a tensor")
    fixed = [axis for axis, sizes in enumerate(zip(declared, held.shape, strict=False)) if sizes[0] == sizes[1] >= 0]
    return graph.input(name, TensorType(held.shape, dtype_of(held)), partial(to_host, held), fixed)


class SegmentLowering:
    """Lowers ops into one graph, whose inputs are the `variables` that they read."""

    def __init__(
        self,
        lowering: Lowering,
        variables: Mapping[str, Any],
        constants: Mapping[str, Array],
        literals: Mapping[str, Array],
        persistables: Mapping[str, Variable],
        guessing: bool,
    ) -> None:
        self.graph = Graph(lowering, guessing=guessing)
        self.calls: list[Call] = []
        self.origins: dict[Node, Origin] = {}
        self.written: dict[str, Value] = {}
        self._lowering, self._variables, self._constants, self._literals = lowering, variables, constants, literals
        self._persistables = persistables
        self._read: dict[str, Value] = {}

    def lower(self, nodes: Sequence[Node], start: int) -> int:
        """Lower ops from `start` on, and return the position of the first that is left."""
        with self.graph.trailing() if any(node.operator.forward for node in nodes[start:]) else nullcontext():
            return self._lower(nodes, start)

    def _lower(self, nodes: Sequence[Node], start: int) -> int:
        for position in range(start, len(nodes)):
            node, first_new = nodes[position], len(self.calls)
            if node.is_control:
                return position
            self.graph.may_end = position > start
            # In a loop such elements change on every pass. On its own, the op is all that is planned again.
            self.graph.may_key_on_elements = position == start or node.block == 0
            try:
                self.written.update(self._lower_node(node))
            except NeedsRun:
                return position
            except Exception as error:
                raise located(error, str(node)) from error
            finally:
                self.graph.may_end, self.graph.may_key_on_elements = False, True
            keyed = node.block > 0 and any(axis is None for _, axis in self.graph.tape_sources)
            if keyed or any(call.spec.data_dependent for call in self.calls[first_new:]):
                return position + 1
        return len(nodes)

    def _lower_node(self, node: Node) -> dict[str, Value]:
        operator, origin = node.operator, Origin(str(node), node.operator.type)
        with self.graph.recording(origin) as calls:
            inputs = {
                slot.name: [None if name == EMPTY_NAME else self._value(name) for name in node.inputs[slot.name]]
                for slot in operator.input_slots
                if slot.name in node.inputs and not self._was_left_out(node, slot)
            }
            attrs = {name: node.attrs[name] for name in operator.attr_names}
            for name, stored in attrs.items():
                if (names := attr_variables(stored)) is not None:
                    values = [self._value(variable) for variable in names]
                    attrs[name] = values[0] if stored.type == AttrType.VAR else values
            trail = self.graph.trail
            first_link = len(trail or ())
            outputs = self._lowering.lower(operator, inputs, attrs)
        if trail is not None:
            key = operator, *(value for values in inputs.values() for value in values)
            self.graph.lowered[key] = LoweredOp(inputs, attrs, outputs, trail[first_link:])
        origin.dtype = op_dtype(operator, inputs, outputs)
        self.calls += calls
        self.origins[node] = origin

        written: dict[str, Value] = {}
        for slot, names in node.outputs.items():
            if slot not in outputs and operator.info.outputs[slot].is_optional:
                continue
            if len(names) != len(outputs.get(slot, ())):
                if operator.info.outputs[slot].is_auxiliary:  # a list of caches, which Paddle does not count either
                    continue
                raise OarlockError(
                    f"output {slot!r} names {len(names)} variables, expected {len(outputs.get(slot, ()))}"
                )
            written.update(zip(names, outputs[slot], strict=True))
        return written

    def _was_left_out(self, node: Node, slot: Slot) -> bool:
        """Return whether a gradient op's slot names an optional output that the forward op did not give."""
        forward, known = node.operator.forward, (self.written, self._variables, self._constants)
        optional = forward is not None and slot.is_optional and slot.name in forward.info.outputs
        return optional and not any(name in names for name in node.inputs[slot.name] for names in known)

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
        return graph_input(self.graph, name, held, self._persistables[name].shape if name in self._persistables else ())
