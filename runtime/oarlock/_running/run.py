"""One run of a program, which compiles whatever it meets for the first time."""

from __future__ import annotations

from typing import Any

from oarlock._compiler.checking import CheckedOp
from oarlock._compiler.engines import NotCompiled
from oarlock._compiler.placement import Origin
from oarlock._compiler.report import FallbackReport, placements
from oarlock._running.blocks import BlockCode, Code, Segment, Variables
from oarlock._running.memory import Arena
from oarlock._running.planning import Plan
from oarlock._running.stage import Stage
from oarlock._running.walk import Walk
from oarlock_core.errors import OarlockError
from oarlock_core.sizes import Basis
from oarlock_core.values import Value


class Run(Walk):
    basis = Basis.REAL

    def __init__(self, code: Code, arena: Arena, report: FallbackReport) -> None:
        self.code, self.arena, self._report = code, arena, report
        #: The stage and the plan, if one stage has been the whole program.
        self.whole: tuple[Stage, Plan] | None = None

    def segment(self, block: BlockCode, position: int, variables: Variables) -> tuple[Segment, Variables]:
        profiler = self.arena.profiler
        planned = profiler.timed(self._plan, "build", "lower and plan") if profiler else self._plan
        while True:
            segment, plan = planned(block, position, variables)
            if block is self.code.blocks[0] and (position, segment.end) == (0, len(block.ops)):
                self.whole = segment.stage, plan
            try:
                return segment, segment.stage.run(plan, self.arena, variables)
            except NotCompiled:
                block.segments.pop(position, None)

    def single(self, op: CheckedOp, origin: Origin, stage: Stage, result: Value, variables: Variables) -> Any:
        self._report.add(placements({op: origin}))
        return stage.run_once(self.arena, variables)["result"]

    def _plan(self, block: BlockCode, position: int, variables: Variables) -> tuple[Segment, Plan]:
        if found := _find(block, position, variables):
            return found
        with self.code._lock:
            if not _find(block, position, variables):  # another thread may have been first
                lowering = self.code.lowering(variables, self.basis)
                segment, _ = self.code.compile(block, position, lowering)
                self._report.add(placements(lowering.origins))  # which may forbid it
                block.keep(position, segment)
            if found := _find(block, position, variables):
                return found
        raise OarlockError(f"from {block.ops[position]} on, some shape rule gives different answers for the same input")


def _find(block: BlockCode, position: int, variables: Variables) -> tuple[Segment, Plan] | None:
    for segment in block.segments.get(position, ()):
        if plan := segment.stage.plan(variables):
            return segment, plan
    return None
