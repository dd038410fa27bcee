"""Makes a program's LoD explicit."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping

import oarlock
from oarlock import AttrType, OarlockError, Op, Program, Variable
from oarlock.extend import find_op_info
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.kinds import LOD_LEVEL
from oarlock_paddle.lod.rules import IS_LEVEL, MAKES, SHARES, USES

#: The variables that hold the levels, outermost first. None for a LoD that cannot be followed.
Levels = tuple[str, ...] | None

_MAX_LEVELS = 16
_MAX_NESTING = 64
_BY_CONTROL = "read_from_array", "write_to_array", "select_input", "select_output"
_TO_INT64 = dict.fromkeys(("in_dtype", "out_dtype"), dtype_code("int64"))


def make_explicit(program: Program) -> None:
    """Give each level of LoD a variable, and each op those that it needs, in place."""
    main, taken = program.blocks[0], {name for block in program.blocks for name in block.variables}
    reader = _BlockReader(program, taken, set(), ChainMap(main.variables), {})
    inputs = _inputs(program)
    for variable in inputs:
        count = variable.metadata.get(LOD_LEVEL, 0)
        if count > _MAX_LEVELS:
            raise OarlockError(f"input {variable.name!r} has {count} levels of LoD: the limit is {_MAX_LEVELS}")
        variable.lengths = reader.known[variable.name] = tuple(reader.new_level(variable.name) for _ in range(count))
    reader.read(0)
    for name in main.variables.keys() - {variable.name for variable in inputs}:
        main.variables[name].lengths = reader.known.get(name) or ()


def _inputs(program: Program) -> list[Variable]:
    main, names = program.blocks[0], program.inputs
    if names is None:
        written = {name for op in main.ops for name in op.output_names}
        names = list(dict.fromkeys(name for op in main.ops for name in op.input_names if name not in written))
    return [variable for name in names if (variable := main.variables.get(name)) and not variable.persistable]


class _BlockReader:
    """Follows LoD through the ops of one block."""

    def __init__(
        self,
        program: Program,
        taken: set[str],
        visited: set[int],
        variables: ChainMap[str, Variable],
        known: dict[str, Levels],
    ) -> None:
        self._program, self._taken, self._visited, self._variables, self.known = (
            program,
            taken,
            visited,
            variables,
            known,
        )
        self._ops: list[Op] = []

    def new_level(self, owner: str, dtype: str = "int64") -> str:
        number = 0
        while (name := f"{owner}@LENGTHS{number}") in self._taken:
            number += 1
        self._taken.add(name)
        self._variables[name] = Variable(name, dtype, (-1,), stop_gradient=True, metadata={IS_LEVEL: True})
        return name

    def read(self, number: int) -> None:
        block = self._program.blocks[number]
        self._visited.add(number)
        for index, op in enumerate(block.ops):
            self._ops.append(op)
            if inner := list(self._inner_blocks(op, number)):
                self._enter(op, inner)
            elif find_op_info(op.type):  # all others are listed later
                with oarlock.blame(f"op {index} ({op.type})" + (f" of block {number}" if number else "")):
                    self._give(op)
                    self.known.update({**dict.fromkeys(op.output_names, ()), **self._results(op)})
        block.ops = self._ops

    def _inner_blocks(self, op: Op, parent: int) -> Iterator[int]:
        """Yield those that are sound. The runtime refuses the rest."""
        blocks = self._program.blocks
        for value in op.attrs.values():
            if isinstance(value, oarlock.TypedAttr) and value.type is AttrType.BLOCK:
                number = value.value
                is_new = parent < number < len(blocks) and number not in self._visited
                if is_new and len(self._variables.maps) <= _MAX_NESTING:
                    yield number

    def _enter(self, op: Op, inner: list[int]) -> None:
        """What a branch or a loop writes has a LoD that depends on the way taken, which is not followed."""
        written = {name for n in inner for item in self._program.blocks[n].ops for name in item.output_names}
        written.update(op.output_names)
        self.known.update({name: None for name in written if self.known.get(name) or self._declared_levels(name)})
        for number in inner:
            own = self._program.blocks[number].variables
            known = {name: levels for name, levels in self.known.items() if levels != () and name not in own}
            _BlockReader(self._program, self._taken, self._visited, self._variables.new_child(own), known).read(number)
            self.known.update({name: None for name in written - own.keys() if known.get(name, ()) != ()})

    def _declared_levels(self, name: str) -> int:
        return int(self._variables[name].metadata.get(LOD_LEVEL, 0)) if name in self._variables else 0

    def _levels(self, name: str) -> tuple[str, ...]:
        if (levels := self.known.get(name, ())) is None:
            raise OarlockError(
                f"the LoD of {name!r} comes through a branch, a loop or an array, which is not supported"
            )
        return levels

    def _first(self, op: Op, slot: str) -> tuple[str, ...]:
        return self._levels(op.inputs[slot][0]) if op.inputs.get(slot) else ()

    def _give(self, op: Op) -> None:
        """Fill the slots in which an op takes lengths."""
        if op.type == "sequence_expand" and not op.inputs.get("Repeats"):
            levels, level = self._first(op, "Y"), op.attr("ref_level", -1)
            if not isinstance(level, int) or not -1 <= level < len(levels) or not levels:
                raise OarlockError(f"ref_level is {level}, but Y has {len(levels)} levels of LoD")
            op.inputs["Repeats"] = [levels[level]]
        if (use := USES.get(op.type)) is None or op.inputs.get(use.target):
            return
        names = op.inputs.get(use.source, [])
        found = [self._levels(name) for name in names]
        for name, levels in zip(names, found, strict=True):
            if not levels and (use.is_required or any(found)):
                raise OarlockError(f"{use.source} must be LoD sequences, but {name!r} has no LoD; declare a lod_level")
            if len(levels) > 1 and not use.is_nested:
                raise OarlockError(f"{use.source} must have one level of LoD, but {name!r} has {len(levels)}")
        if any(found):
            op.inputs[use.target] = [levels[-1] for levels in found]

    def _results(self, op: Op) -> Mapping[str, Levels]:
        """Return the LoD of an op's outputs."""
        if op.type in MAKES:
            return self._made(op)
        slots = oarlock.find_operator(op.type).info.outputs
        names = [name for slot in op.outputs if slot in slots and slots[slot].is_result for name in op.outputs[slot]]
        if op.type == "sequence_pool":
            return dict.fromkeys(names, self._first(op, "X")[:-1])
        if op.type == "concat" and names and (joined := self._joined(op, names[0])):
            return dict.fromkeys(names, joined)
        if op.type in SHARES:
            return dict.fromkeys(names, self.known.get(next(iter(op.inputs.get(_shared_slot(op), ())), ""), ()))
        # Of any other op, the file tells whether a result has LoD.
        offered = [levels for name in op.input_names if (levels := self.known.get(name, ())) != ()]
        if not offered or op.type in USES or op.type == "generate_proposals_v2":
            return {}
        if op.type in _BY_CONTROL:
            return dict.fromkeys(names)
        shared = offered[0] if len(set(offered)) == 1 else None
        return {name: shared for name in names if self._declared_levels(name)}

    def _made(self, op: Op) -> Mapping[str, Levels]:
        holder, *slots = MAKES[op.type]
        outer, owners = self._outer_levels(op), op.outputs.get(slots[0], [])
        if op.type == "sequence_expand" and not op.inputs.get("Lengths"):
            return {}
        made = [self.new_level(owner, "int64" if holder == "OutLengths" else "int32") for owner in owners]
        if given := op.outputs.get(holder):  # which the file may overwrite
            self._ops += [Op("assign", {"X": [old]}, {"Out": [new]}) for old, new in zip(given, made, strict=False)]
        else:
            op.outputs[holder] = made
        pairs = (pair for slot in slots for pair in zip(op.outputs.get(slot, ()), made, strict=False))
        return {name: (*outer, level) for name, level in pairs}

    def _outer_levels(self, op: Op) -> tuple[str, ...]:
        """Return the levels that stay above the one that an op makes."""
        if op.type == "lod_reset":
            if levels := self._first(op, "Y"):
                return levels[:-1]
            if op.attr("append"):
                return self._first(op, "X")
        return self._first(op, "X")[:-1] if op.type == "sequence_erase" else ()

    def _joined(self, op: Op, result: str) -> Levels:
        """Return the LoD of a `concat` of rows, whose sequences follow each other."""
        parts, axis = [self.known.get(name) or () for name in op.inputs.get("X", ())], op.attr("axis", 0)
        rank = len(self._variables[result].shape) if result in self._variables else 0
        if axis not in (0, -rank) or op.inputs.get("AxisTensor") or len(set(map(len, parts))) != 1:
            return ()
        levels = []
        for each in zip(*parts, strict=True):
            wide = [self.new_level(result) for _ in each]
            for old, new in zip(each, wide, strict=True):
                self._ops.append(Op("cast", {"X": [old]}, {"Out": [new]}, dict(_TO_INT64)))
            levels.append(self.new_level(result))
            self._ops.append(Op("concat", {"X": wide}, {"Out": levels[-1:]}))
        return tuple(levels)


def _shared_slot(op: Op) -> str:
    decodes_rows = op.type == "box_coder" and op.attr("code_type") == "decode_center_size" and op.attr("axis") == 1
    return "PriorBox" if decodes_rows else SHARES[op.type]
