"""Which variables each op reads and writes, and a reference run that shows their values op by op."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from oarlock import Array, Observer, Program, Session
from oarlock.extend import CheckedProgram


class OpFlow(NamedTuple):
    """One op's place in the flow of data. A control op's includes what happens in its blocks."""

    block: int
    position: int
    type: str
    is_control: bool
    #: For each variable that it reads, the position of the op of its block that wrote it; None if none has.
    sources: dict[str, int | None]
    writes: list[str]
    #: Those of `writes` whose values outlast the block.
    kept: list[str]


def dataflow(program: Program) -> list[OpFlow]:
    """Return the ops that a run needs, in the order of their blocks and positions."""
    checked, flows = CheckedProgram(program), []
    for block, ops in sorted(checked.blocks.items()):
        written = {name for op in ops for name in op.writes}
        wanted = (
            written - checked.variables[block].keys() | {*program.blocks[block].results}
            if block
            else set(checked.outputs or written)
        )
        writers: dict[str, OpFlow] = {}
        for op in checked.needed(block, wanted):
            reads = op.reads + op.writes * op.is_control  # a control op may leave its outputs as they were
            sources = {name: writers[name].position if name in writers else None for name in reads}
            flows.append(OpFlow(block, op.index, op.operator.type, op.is_control, sources, op.writes, []))
            writers.update(dict.fromkeys(op.writes, flows[-1]))
        for name, flow in writers.items():
            if name in wanted or name in checked.persistables:
                flow.kept.append(name)
    return flows


#: Called after an op with its block, its position, and the values that it read and wrote, by name.
Watcher = Callable[[int, int, dict[str, Array], dict[str, Array]], None]


class ReferenceSession(Session):
    """A session on the reference kernels, whatever deny lists the environment holds, for one thread at a time.

    `watcher` is called each time that an op in `watched` has run. That maps an op's block and position to the
    outputs to show. What the watcher raises ends the run.
    """

    def __init__(
        self,
        program: Program,
        watched: Mapping[tuple[int, int], Sequence[str]] | None = None,
        watcher: Watcher = lambda *seen: None,
    ) -> None:
        super().__init__(program, "reference", environment={}, observer=Observer(watched or {}, watcher))
