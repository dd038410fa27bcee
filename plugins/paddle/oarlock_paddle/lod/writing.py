"""Makes a program's LoD implicit again, as Paddle's files have it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from oarlock import OarlockError, Op, Program
from oarlock_paddle.lod.reading import make_explicit
from oarlock_paddle.lod.rules import IS_LEVEL


def implicit(program: Program) -> Program:
    """Return a program without what `make_explicit` added. Raises `OarlockError` if reading would not add it again."""
    if not (levels := _levels(program)):
        return program
    for name in levels.intersection(program.outputs):
        raise OarlockError(f"the output {name!r} is a level of LoD, which a file cannot fetch")
    make_explicit(reread := _without(program, levels))
    for block, other in zip(program.blocks, reread.blocks, strict=True):
        for op, again in zip(_own(block.ops, levels), _own(other.ops, _levels(reread)), strict=True):
            if _in_use(op.inputs) != _in_use(again.inputs):
                raise OarlockError(
                    f"the op {op.type!r} takes the lengths of sequences in a way that LoD cannot express"
                )
    return _without(program, levels)


def _levels(program: Program) -> set[str]:
    return {name for block in program.blocks for name, x in block.variables.items() if x.metadata.get(IS_LEVEL)}


def _own(ops: list[Op], levels: set[str]) -> list[Op]:
    return [op for op in ops if not op.output_names or not levels.issuperset(op.output_names)]


def _in_use(slots: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {slot: names for slot, names in slots.items() if names}


def _without(program: Program, levels: set[str]) -> Program:
    def kept(slots: Mapping[str, list[str]]) -> dict[str, list[str]]:
        return {slot: [name for name in names if name not in levels] for slot, names in slots.items()}

    blocks = [
        dataclasses.replace(
            block,
            variables={name: dataclasses.replace(x) for name, x in block.variables.items() if name not in levels},
            ops=[Op(op.type, kept(op.inputs), kept(op.outputs), op.attrs) for op in _own(block.ops, levels)],
        )
        for block in program.blocks
    ]
    inputs = program.inputs and [name for name in program.inputs if name not in levels]
    return dataclasses.replace(program, blocks=blocks, inputs=inputs)
