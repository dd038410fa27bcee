"""Validates a program against its ops' declarations, and works out what each op reads and writes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from oarlock.errors import OarlockError, listing, located, suggest
from oarlock.kernels.operator import Operator
from oarlock.opmaker.attributes import AttrType, attr_variables
from oarlock.opmaker.maker import Slot
from oarlock.plugins.provenance import check_providers
from oarlock.plugins.registry import Registry
from oarlock.program.model import EMPTY_NAME, Op, Program, Variable, VarKind

MAX_NESTING = 64


def describe_op(op_type: str, block: int, index: int) -> str:
    return f"op {index} ({op_type})" + (f" of block {block}" if block else "")


@dataclass(eq=False)
class Node:
    """A checked op. Its slots are the declared ones that are in use, and its attributes are complete."""

    operator: Operator
    block: int
    index: int
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict[str, Any]
    #: These three include what happens in the blocks that it runs.
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    side_effects: bool = False
    is_control: bool = False
    #: The blocks that it runs.
    blocks: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        return describe_op(self.operator.type, self.block, self.index)


def check_slots(given: Mapping[str, Collection[Any]], declared: Mapping[str, Slot], kind: str) -> None:
    for name, slot in declared.items():
        count = len(given.get(name, ()))
        if count == 0 and not slot.is_optional:
            raise OarlockError(f"{kind} {name!r} is missing")
        if count > 1 and not slot.is_list:
            raise OarlockError(f"{kind} {name!r} takes one variable, found {count}")


class CheckedProgram:
    """A valid program, as it was when this was made. Raises `OarlockError` on the first fault."""

    def __init__(self, program: Program, registry: Registry) -> None:
        self._registry = registry
        if not isinstance(program, Program):
            raise OarlockError(f"expected a Program, such as oarlock.load returns, found a {type(program).__name__}")
        if not program.blocks:
            raise OarlockError("the program is empty: it has no block")
        self._parents = [-1, *(block.parent for block in program.blocks[1:])]
        self.variables = [dict(block.variables) for block in program.blocks]
        self.persistables = {name: var for block in self.variables for name, var in block.items() if var.persistable}
        self._check_structure(program)
        #: The ops of block 0, and of each block that some op runs.
        self.blocks: dict[int, list[Node]] = {}
        #: For each of those that is a gradient block, the block that it is the gradient of.
        self.forward_blocks: dict[int, int] = {}
        self._check_block(program, 0)
        #: The persistables that a run changes.
        self.state = {name for node in self.nodes() for name in node.writes if name in self.persistables}
        self.outputs = list(program.outputs)
        free = read_before_written(self.blocks[0])
        names = [name for name in free if name not in self.persistables] if program.inputs is None else program.inputs
        self.inputs = {name: self.declared(name, "input") for name in names}
        for name in self.outputs:
            self.declared(name, "output")

    def declared(self, name: str, role: str) -> Variable:
        if not isinstance(name, str):
            raise OarlockError(f"{role} {name!r} is not a string")
        if name not in self.variables[0]:
            raise OarlockError(f"{role} {name!r} is not a variable of the program{suggest(name, self.variables[0])}")
        return self.variables[0][name]

    def nodes(self) -> Iterator[Node]:
        return (node for block in self.blocks.values() for node in block)

    def _check_structure(self, program: Program) -> None:
        depths = [0]
        for index, parent in enumerate(self._parents[1:], 1):
            if not 0 <= parent < index:
                raise OarlockError(f"block {index} has parent {parent}, but a parent must be an earlier block")
            depths.append(depths[parent] + 1)
        if max(depths) > MAX_NESTING:
            raise OarlockError(f"blocks are nested {max(depths)} deep, past the limit of {MAX_NESTING}")
        for index, variables in enumerate(self.variables):
            for name in variables.keys() & self.persistables.keys():
                if not variables[name].persistable:
                    raise OarlockError(f"the variable {name!r} of block {index} has the name of a persistable one")
        check_providers(program, self._registry)

    def _check_block(self, program: Program, block: int) -> None:
        nodes = self.blocks[block] = []
        for index, op in enumerate(program.blocks[block].ops):
            try:
                nodes.append(self._check_op(op, block, index))
                nodes[-1].blocks = self._inner_blocks(nodes[-1])
            except Exception as error:
                raise located(error, describe_op(op.type, block, index)) from error
            for inner in nodes[-1].blocks:
                if (forward := program.blocks[inner].forward_block) > 0:
                    if forward not in self.blocks or forward in self.forward_blocks.values():
                        raise OarlockError(
                            f"block {inner} is the gradient of block {forward}, which runs later or has another"
                        )
                    self.forward_blocks[inner] = forward
                self._check_block(program, inner)
                if forward > 0:  # it sees only what its op hands it
                    continue
                local = self.variables[inner].keys() - self.persistables.keys()
                for node in self.blocks[inner]:
                    nodes[-1].reads += [name for name in node.reads if name not in local]
                    nodes[-1].writes += [name for name in node.writes if name not in local]
                    nodes[-1].side_effects |= node.side_effects

    def _check_op(self, op: Op, block: int, index: int) -> Node:
        operator = self._registry.operators[op.type]
        info = operator.info
        attrs = info.check_attrs(op.attrs)
        inputs = {slot: list(names) for slot, names in op.inputs.items() if set(names) - {EMPTY_NAME}}
        for slot in inputs.keys() - info.inputs.keys():
            raise OarlockError(f"it has no input {slot!r}, but is given {listing(inputs[slot])} there")
        check_slots(inputs, info.inputs, "input")
        outputs = {
            name: list(op.outputs[name])
            for name, slot in info.outputs.items()
            if op.outputs.get(name) and (slot.condition is None or slot.condition(attrs))
        }
        check_slots(outputs, {name: slot for name, slot in info.outputs.items() if slot.condition is None}, "output")

        node = Node(operator, block, index, inputs, outputs, attrs, side_effects=info.side_effects)
        node.reads = [name for slot in operator.input_slots for name in inputs.get(slot.name, ()) if name != EMPTY_NAME]
        node.reads += [name for attr in operator.attr_names for name in attr_variables(attrs[attr]) or ()]
        node.writes = [name for names in outputs.values() for name in names if name != EMPTY_NAME]
        kinds = {self._lookup(name, block).kind for name in node.reads}
        node.is_control = operator.execute is not None and (operator.lower is None or not kinds <= {VarKind.TENSOR})
        return node

    def _inner_blocks(self, node: Node) -> list[int]:
        found = []
        for name, attr in node.operator.info.explicit_attrs.items():
            if attr.type in (AttrType.BLOCK, AttrType.BLOCKS):
                for inner in node.attrs[name] if attr.type == AttrType.BLOCKS else [node.attrs[name]]:
                    if not 0 < inner < len(self._parents):
                        raise OarlockError(f"{name} {inner} is out of range: there are {len(self._parents)} blocks")
                    if self._parents[inner] != node.block or inner in self.blocks or inner in found:
                        raise OarlockError(f"{name} {inner} has another parent, or belongs to another op")
                    found.append(inner)
        return found

    def _lookup(self, name: str, block: int) -> Variable:
        while block >= 0:
            for variables in self.variables[block], self.variables[self.forward_blocks.get(block, block)]:
                if name in variables:
                    return variables[name]
            block = self._parents[block]
        raise OarlockError(f"it reads the variable {name!r}, which is declared nowhere")


def read_before_written(nodes: list[Node]) -> list[str]:
    free: dict[str, None] = {}
    written: set[str] = set()
    for node in nodes:
        free.update((name, None) for name in node.reads if name not in written)
        written.update(node.writes)
    return list(free)


def needed_nodes(nodes: list[Node], wanted: Collection[str], persistables: Collection[str]) -> list[Node]:
    """Return the ops that the wanted variables need, every op that writes a persistable, and every side effect."""
    live, kept = set(wanted), []
    for node in reversed(nodes):
        if node.side_effects or any(name in live or name in persistables for name in node.writes):
            if not node.is_control:  # a control op may leave its outputs as they were
                live.difference_update(node.writes)
            live.update(node.reads)
            kept.append(node)
    return kept[::-1]
