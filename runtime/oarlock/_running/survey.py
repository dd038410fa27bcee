"""What would run where, found before there is any input. A survey compiles each block once, and runs nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from oarlock._compiler.checking import CheckedOp
from oarlock._compiler.placement import Origin
from oarlock._compiler.report import OpPlacement, Transfer, placements
from oarlock._running.blocks import BlockCode, Code, Segment, Variables
from oarlock._running.stage import Stage
from oarlock._running.walk import Walk
from oarlock._stored import Stored
from oarlock_core.dtypes import ITEM_SIZE
from oarlock_core.errors import OarlockError, listing
from oarlock_core.program import VarKind
from oarlock_core.sizes import Basis, estimate
from oarlock_core.values import TensorType, Value


def _sketch(value: Value) -> Stored:
    """Return what is known of a value, with -1 for the sizes that rest on open ones."""
    if value.constant is not None:
        return value.constant
    sizes: tuple[Any, ...] = value.shape
    return TensorType(tuple(-1 if getattr(n, "basis", None) is Basis.OPEN else estimate(n) for n in sizes), value.dtype)


class Surveyor(Walk):
    """Variables hold `TensorType`s. The segments that it compiles serve later runs, if the real sizes fit them."""

    basis = Basis.DECLARED

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self.ops: list[OpPlacement] = []
        self.transfers: list[Transfer] = []
        self.subgraphs = 0
        #: Whether it has had to suppose a size, or which way a branch goes. A fault after that may not be real.
        self.has_supposed = False
        target = code.resources.target
        #: The memory that each variable is in, if not the host's.
        self._homes = {name: str(target.place) for name in code.program.state if not target.type.host_memory}

    def survey(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Go through the program, with these shapes for some inputs and the declared ones for the rest."""
        program = self.code.program
        state = [program.persistables[name] for name in program.state]
        declared = [*program.inputs.values(), *(item for item in state if item.kind == VarKind.TENSOR)]
        if unranked := [name for name in self.code.inputs if program.inputs[name].any_rank and name not in shapes]:
            self.has_supposed = True
            raise OarlockError(f"the model does not give the rank of the input {listing(unranked)}; give its shape")
        self.block(0, {x.name: TensorType(shapes.get(x.name, x.shape), x.dtype) for x in declared})

    def control(self, op: CheckedOp, variables: Variables) -> None:
        self.ops += placements({op: Origin(str(op), None)})
        self.has_supposed = True
        super().control(op, variables)

    def segment(self, block: BlockCode, position: int, variables: Variables) -> tuple[Segment, Variables]:
        lowering = self.code.lowering(variables, self.basis)
        try:
            segment, results = self.code.compile(block, position, lowering)
        finally:
            self.has_supposed |= lowering.graph.tape.assumed
        block.keep(position, segment)
        self.ops += placements(lowering.origins)
        self.subgraphs += segment.stage.compiled.subgraphs
        self._note_transfers(segment.stage)
        return segment, {name: _sketch(value) for name, value in results.items()}

    def single(self, op: CheckedOp, origin: Origin, stage: Stage, result: Value, variables: Variables) -> Any:
        self.ops += placements({op: origin})
        return _sketch(result)

    def _note_transfers(self, stage: Stage) -> None:
        schedule, tape, types = stage.schedule, stage.compiled.tape, self.code.resources.target.registry.device_types
        where = ["host" if types[x.place.type].host_memory else str(x.place) for x in schedule.buffers]
        found, readers = [], {name: call.origin for call in stage.compiled.host_calls for name in call.reads}
        for index, source in schedule.loads.items():
            name = source if isinstance(source, str) else "a table of sizes"
            found.append((self._homes.get(name, "host"), where[index], index, name))
        for step in schedule.steps:
            if step.kernel is None and (origin := step.inputs[0]) is not None:
                found.append((where[origin], where[step.outputs[0]], origin, step.origin))
        for name, index in schedule.results.items():
            self._homes[name] = "host" if name in stage.for_host else where[index]
            found.append((where[index], self._homes[name], index, readers.get(name, name)))
        for source, target, index, what in found:
            buffer = schedule.buffers[index]
            if source != target and (count := abs(math.prod(tape.estimate(buffer.shape) or (1,)))):
                self.transfers.append(Transfer(source, target, count * ITEM_SIZE[buffer.dtype], what))
