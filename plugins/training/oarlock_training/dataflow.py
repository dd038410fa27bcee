"""What ops read and write, and programs made of some of another's ops. Unknown ops are taken at their slots' word."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence

import oarlock
from oarlock import EMPTY_NAME, AttrType, Block, Op, OpRole, Program, TypedAttr

_BLOCK_TYPES = AttrType.BLOCK, AttrType.BLOCKS


def role_of(op: Op) -> int:
    return int(op.attr("op_role", OpRole.NOT_SPECIFIED))


class Dataflow:
    """Answers questions about the ops of one program."""

    def __init__(self, program: Program) -> None:
        self._program, self._infos = program, oarlock.op_info_map()
        for index, block in enumerate(program.blocks):
            for op in block.ops:
                for inner in self._indices(op):
                    if not index < inner < len(program.blocks):
                        raise oarlock.OarlockError(f"a {op.type} op of block {index} cannot run block {inner}")

    def reads(self, op: Op) -> list[str]:
        found = op.input_names
        for value in op.attrs.values():
            found += oarlock.attr_variables(value) or ()
        for block in self._blocks(op):
            inner = [*(name for item in block.ops for name in self.reads(item)), *block.results]
            found += [name for name in inner if _is_outer(name, block)]
        return [name for name in found if name != EMPTY_NAME]

    def writes(self, op: Op) -> list[str]:
        slots = dict(op.outputs)
        if (info := self._infos.get(op.type)) is not None:
            for slot in info.outputs.values():
                if slot.condition is not None and not slot.condition(info.check_attrs(op.attrs)):
                    slots.pop(slot.name, None)
        found = [name for names in slots.values() for name in names]
        for block in self._blocks(op):
            inner = (name for item in block.ops for name in self.writes(item))
            found += [name for name in inner if _is_outer(name, block)]
        return [name for name in found if name != EMPTY_NAME]

    def needed(self, ops: Sequence[Op], wanted: Iterable[str]) -> list[Op]:
        """Return the ops that the wanted variables depend on."""
        live, kept = set(wanted), []
        for op in reversed(ops):
            if not live.isdisjoint(written := self.writes(op)):
                if not self._blocks(op):  # a block may not run, and an array is written piece by piece
                    live -= {name for name in written if self._is_tensor(name)}
                live.update(self.reads(op))
                kept.append(op)
        return kept[::-1]

    def free(self, ops: Sequence[Op], outputs: Sequence[str] = ()) -> list[str]:
        """Return the tensors of block 0 that are read, or are outputs, before they are written."""
        found, written = [], set[str]()
        for op in ops:
            found += [name for name in self.reads(op) if name not in written]
            written.update(self.writes(op))
        found += [name for name in outputs if name not in written]
        return list(filter(self._is_tensor, dict.fromkeys(found)))

    def extract(self, ops: Sequence[Op], inputs: Sequence[str], outputs: Sequence[str]) -> Program:
        """Return a program of copies of these ops, with only the blocks, variables and values that they mention."""
        kept = sorted({0, *self._reached(ops)})
        numbers = {old: new for new, old in enumerate(kept)}
        sources = [self._program.blocks[index] for index in kept]
        bodies = [ops, *(block.ops for block in sources[1:])]
        used = {*inputs, *outputs, *(name for block in sources for name in (*block.parameters, *block.results))}
        for op in (op for body in bodies for op in body):
            used.update(self.reads(op), *op.outputs.values())
        blocks = [
            Block(
                numbers.get(block.parent, -1),
                {name: copy.copy(variable) for name, variable in block.variables.items() if name in used},
                [self._renumbered(op, numbers) for op in body],
                numbers.get(block.forward_block, -1),
                list(block.parameters),
                list(block.results),
            )
            for block, body in zip(sources, bodies, strict=True)
        ]
        params = {name: value for name, value in self._program.params.items() if name in used}
        return Program(
            blocks,
            list(inputs),
            list(outputs),
            params,
            self._program.missing_params,
            metadata=dict(self._program.metadata),
        )

    def _is_tensor(self, name: str) -> bool:
        variable = self._program.blocks[0].variables.get(name)
        return variable is not None and variable.kind is oarlock.VarKind.TENSOR

    def _block_attrs(self, op: Op) -> Iterator[tuple[str, AttrType, list[int]]]:
        declared = self._infos[op.type].attrs if op.type in self._infos else {}
        for name, value in op.attrs.items():
            described = value if isinstance(value, TypedAttr) else declared.get(name)
            if described is not None and described.type in _BLOCK_TYPES:
                yield name, described.type, [op.attr(name)] if described.type is AttrType.BLOCK else op.attr(name)

    def _indices(self, op: Op) -> list[int]:
        return [index for _, _, indices in self._block_attrs(op) for index in indices]

    def _blocks(self, op: Op) -> list[Block]:
        return [self._program.blocks[index] for index in self._indices(op)]

    def _reached(self, ops: Sequence[Op]) -> Iterator[int]:
        for index in (index for op in ops for index in self._indices(op)):
            yield index
            yield from self._reached(self._program.blocks[index].ops)

    def _renumbered(self, op: Op, numbers: dict[int, int]) -> Op:
        op = copy.deepcopy(op)
        for name, kind, indices in list(self._block_attrs(op)):
            moved = tuple(numbers[index] for index in indices)
            op.attrs[name] = TypedAttr(kind, moved[0] if kind is AttrType.BLOCK else moved)
        return op


def _is_outer(name: str, block: Block) -> bool:
    return name not in block.variables or block.variables[name].persistable
