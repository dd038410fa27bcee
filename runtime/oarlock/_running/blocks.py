"""A program's blocks, cut down to one list of results, and the segments that have been compiled from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from oarlock._compiler.checking import CheckedOp, CheckedProgram, read_before_written
from oarlock._compiler.pipeline import compile_calls
from oarlock._compiler.segments import SegmentLowering
from oarlock._running.observing import Observer
from oarlock._running.stage import Resources, Stage
from oarlock_core.dtypes import Array
from oarlock_core.locks import Locked
from oarlock_core.maker import GRAD
from oarlock_core.sizes import Basis
from oarlock_core.values import Value

# How many lowerings of one segment are kept. More than one is needed only where a rank or a branch depends on a size.
MAX_VARIANTS = 8

Variables = dict[str, Any]


class Segment(NamedTuple):
    stage: Stage
    end: int
    #: The variables that nothing after it reads.
    spent: list[str]


class BlockCode:
    """The ops of one block that some results need, and the segments made of them so far, by their first op."""

    def __init__(self, ops: list[CheckedOp], wanted: Collection[str], persistables: Collection[str]) -> None:
        self.ops = ops
        self.wanted = {*wanted, *(name for op in ops for name in op.writes if name in persistables)}
        self.segments: dict[int, list[Segment]] = {}
        self._last_reader = {name: position for position, op in enumerate(ops) for name in op.reads}

    def needed_from(self, position: int, name: str) -> bool:
        return name in self.wanted or self._last_reader.get(name, -1) >= position

    def keep(self, start: int, segment: Segment) -> None:
        self.segments[start] = [segment, *self.segments.get(start, [])][:MAX_VARIANTS]


class Code(Locked):
    """What it takes to compute one set of variables."""

    def __init__(
        self,
        program: CheckedProgram,
        fetch: Collection[str],
        resources: Resources,
        constants: Mapping[str, Array],
        observer: Observer | None = None,
    ) -> None:
        super().__init__()
        self.program, self.resources, self.constants = program, resources, constants
        #: For each block that has a gradient block, the variables which that reads.
        self.saved = {forward: program.free[index] for index, forward in program.forward_blocks.items()}
        self.blocks: dict[int, BlockCode] = {}
        for index in program.blocks:
            ops = program.needed(index, wanted := self._outlasting(index) if index else fetch)
            self.blocks[index] = BlockCode(observer.among(ops) if observer else ops, wanted, program.persistables)

        writers = Counter([*program.inputs, *program.persistables])
        writers.update(name for op in program.ops for name in op.writes)
        writers.update(name for parameters, _ in program.signatures for name in parameters)
        # What an op without inputs writes, and no other, stays a constant in later segments if it is one in its own.
        sources = (op for op in program.ops if not op.reads and not op.is_control)
        self._literal_names = {name for op in sources for name in op.writes if writers[name] == 1}
        self._literals: dict[str, Array] = {}

        main = self.blocks[0]
        unwritten = main.wanted.difference(*(op.writes for op in main.ops))
        #: The inputs that a run needs.
        self.inputs = [name for name in (*read_before_written(main.ops), *unwritten) if name in program.inputs]

    def _outlasting(self, block: int) -> set[str]:
        program = self.program
        written = {name for op in program.blocks[block] for name in op.writes}
        if block in program.forward_blocks:
            inner = program.variables[program.forward_blocks[block]]
            return {name for name in written if name.endswith(GRAD) and name.removesuffix(GRAD) not in inner}
        return written - (program.variables[block].keys() - self.saved.get(block, ())) | {*program.signatures[block][1]}

    def lowering(self, variables: Variables, basis: Basis) -> SegmentLowering:
        plugins, persistables = self.resources.target.registry, self.program.persistables
        return SegmentLowering(plugins, variables, basis, self.constants, self._literals, persistables)

    def compile(self, block: BlockCode, start: int, lowering: SegmentLowering) -> tuple[Segment, dict[str, Value]]:
        """Compile the ops from `start` on, and return the segment with its results."""
        end, (target, _, threads) = lowering.lower(block.ops, start), self.resources
        results = {name: value for name, value in lowering.written.items() if block.needed_from(end, name)}
        compiled = compile_calls(target, lowering.graph, lowering.calls, results, threads)
        final = end == len(block.ops) and block is self.blocks[0]
        stage = Stage(self.resources, compiled, results.keys() - self.program.persistables.keys() if final else ())
        for name, value in results.items():
            if name in self._literal_names and value.constant is not None:
                self._literals[name] = value.constant
        return Segment(stage, end, [name for name in stage.inputs if not block.needed_from(end, name)]), results
