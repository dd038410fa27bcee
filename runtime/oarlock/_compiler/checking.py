"""Validates a program against its ops' declarations, and works out what each op reads and writes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from oarlock._compiler.provenance import check_providers
from oarlock._tracing.lowering import check_slots
from oarlock_core.attributes import AttrType, attr_variables
from oarlock_core.errors import OarlockError, blame, listing, located, suggest
from oarlock_core.operator import Operator
from oarlock_core.program import EMPTY_NAME, Op, Program, Variable, VarKind
from oarlock_core.registry import Registry, registry

MAX_NESTING = 64


def describe_op(op_type: str, block: int, index: int) -> str:
    return f"op {index} ({op_type})" + (f" of block {block}" if block else "")


@dataclass(eq=False)
class CheckedOp:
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


class CheckedProgram:
    """A valid program, as it was when this was made. Raises `OarlockError` on the first fault."""

    def __init__(self, program: Program, plugins: Registry | None = None) -> None:
        self._registry = plugins or registry()
        if not isinstance(program, Program):
            raise OarlockError(f"expected a Program, such as oarlock.load returns, found a {type(program).__name__}")
        if not program.blocks:
            raise OarlockError("the program is empty: it has no block")
        self._parents = [-1, *(block.parent for block in program.blocks[1:])]
        self.variables = [dict(block.variables) for block in program.blocks]
        self.persistables = {name: var for block in self.variables for name, var in block.items() if var.persistable}
        self._check_structure(program)
        #: The ops of block 0, and of each block that some op runs.
        self.blocks: dict[int, list[CheckedOp]] = {}
        #: For each of those that is a gradient block, the block that it is the gradient of.
        self.forward_blocks: dict[int, int] = {}
        #: For each block, the variables that its ops read before they write them.
        self.free: dict[int, list[str]] = {}
        #: And the `parameters` and `results` that it has.
        self.signatures = [(list(block.parameters), list(block.results)) for block in program.blocks]
        self._check_block(program, 0)
        self.ops = [op for block in self.blocks.values() for op in block]
        #: The persistables that a run changes.
        self.state = {name for checked in self.ops for name in checked.writes if name in self.persistables}
        self.outputs = list(program.outputs)
        names = (
            [name for name in self.free[0] if name not in self.persistables]
            if program.inputs is None
            else program.inputs
        )
        self.inputs = {name: self.declared(name, "input") for name in names}
        #: The inputs that are the `lengths` of others, each with the name of that other.
        self.lengths = {level: name for name, variable in self.inputs.items() for level in variable.lengths}
        self.inputs |= {name: self.declared(name, "input") for name in self.lengths}
        for name in self.outputs:
            self.declared(name, "output")

    def declared(self, name: str, role: str) -> Variable:
        if not isinstance(name, str):
            raise OarlockError(f"{role} {name!r} is not a string")
        if name not in self.variables[0]:
            raise OarlockError(f"{role} {name!r} is not a variable of the program{suggest(name, self.variables[0])}")
        return self.variables[0][name]

    def needed(self, block: int, wanted: Collection[str]) -> list[CheckedOp]:
        """Return the ops that the wanted variables need, every op that writes a persistable, and every side effect."""
        live, kept = set(wanted), []
        for op in reversed(self.blocks[block]):
            if op.side_effects or any(name in live or name in self.persistables for name in op.writes):
                if not op.is_control:  # a control op may leave its outputs as they were
                    live.difference_update(op.writes)
                live.update(op.reads)
                kept.append(op)
        return kept[::-1]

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
        ops = self.blocks[block] = []
        for index, op in enumerate(program.blocks[block].ops):
            try:
                ops.append(self._check_op(op, block, index))
                ops[-1].blocks = self._inner_blocks(ops[-1])
            except Exception as error:
                raise located(error, describe_op(op.type, block, index)) from error
            for inner in ops[-1].blocks:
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
                ops[-1].reads += [name for name in self.signatures[inner][1] if name not in local]
                for checked in self.blocks[inner]:
                    ops[-1].reads += [name for name in checked.reads if name not in local]
                    ops[-1].writes += [name for name in checked.writes if name not in local]
                    ops[-1].side_effects |= checked.side_effects
        self.free[block] = read_before_written(ops)
        parameters, results = self.signatures[block]
        for name in [name for name in parameters if name not in self.variables[block]]:
            raise OarlockError(f"the parameter {name!r} of block {block} is not one of its variables")
        with blame(f"the results of block {block}"):
            for name in results:
                self._lookup(name, block)

    def _check_op(self, op: Op, block: int, index: int) -> CheckedOp:
        operator = self._registry.operator(op.type, op.attrs)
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

        checked = CheckedOp(operator, block, index, inputs, outputs, attrs, side_effects=info.side_effects)
        checked.reads = [
            name for slot in operator.input_slots for name in inputs.get(slot.name, ()) if name != EMPTY_NAME
        ]
        checked.reads += [name for attr in operator.attr_names for name in attr_variables(attrs[attr]) or ()]
        checked.writes = [name for names in outputs.values() for name in names if name != EMPTY_NAME]
        kinds = {self._lookup(name, block).kind for name in checked.reads}
        checked.is_control = operator.execute is not None and (operator.is_control or not kinds <= {VarKind.TENSOR})
        return checked

    def _inner_blocks(self, checked: CheckedOp) -> list[int]:
        found = []
        for name, attr in checked.operator.info.explicit_attrs.items():
            if attr.type in (AttrType.BLOCK, AttrType.BLOCKS):
                for inner in checked.attrs[name] if attr.type == AttrType.BLOCKS else [checked.attrs[name]]:
                    if not 0 < inner < len(self._parents):
                        raise OarlockError(f"{name} {inner} is out of range: there are {len(self._parents)} blocks")
                    if self._parents[inner] != checked.block or inner in self.blocks or inner in found:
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


def read_before_written(ops: list[CheckedOp]) -> list[str]:
    free: dict[str, None] = {}
    written: set[str] = set()
    for checked in ops:
        free.update((name, None) for name in checked.reads if name not in written)
        written.update(checked.writes)
    return list(free)
