"""Which variables each op reads and writes, and a reference run that shows their values op by op."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from oarlock.compiler.checking import CheckedProgram, Node, needed_nodes
from oarlock.compiler.targets import Target
from oarlock.devices.device import Place
from oarlock.dtypes import Array
from oarlock.kernels.operator import REFERENCE, Scope, operator
from oarlock.plugins.registry import registry
from oarlock.program.model import Program
from oarlock.runtime.executor import Executor
from oarlock.runtime.session import Session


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
    checked, flows = CheckedProgram(program, registry()), []
    for block, nodes in sorted(checked.blocks.items()):
        written = {name for node in nodes for name in node.writes}
        wanted = written - checked.variables[block].keys() if block else set(checked.outputs or written)
        writers: dict[str, OpFlow] = {}
        for node in needed_nodes(nodes, wanted, checked.persistables):
            reads = node.reads + node.writes * node.is_control  # a control op may leave its outputs as they were
            sources = {name: writers[name].position if name in writers else None for name in reads}
            flows.append(OpFlow(block, node.index, node.operator.type, node.is_control, sources, node.writes, []))
            writers.update(dict.fromkeys(node.writes, flows[-1]))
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
        self._watched, self._watcher = watched or {}, watcher
        super().__init__(program, REFERENCE)

    def _executor(self, fetch: Sequence[str]) -> Executor:
        if not self._executors:
            self._resources = self._resources._replace(target=Target(registry(), Place(REFERENCE)))
            for nodes in self._program.blocks.values():
                nodes[:] = [each for node in nodes for each in self._with_taps(node)]
        return super()._executor(fetch)

    def _with_taps(self, node: Node) -> list[Node]:
        if (node.block, node.index) not in self._watched:
            return [node]
        read: dict[str, Array] = {}

        def report(written: dict[str, Array]) -> None:
            self._watcher(node.block, node.index, dict(read), written)
            read.clear()

        return [_tap(node, node.reads, read.update), node, _tap(node, self._watched[node.block, node.index], report)]


def _tap(beside: Node, names: Sequence[str], see: Callable[[dict[str, Array]], Any]) -> Node:
    tap = operator(lambda op: None, name="watch", doc="Shows some variables.")

    @tap.control
    def _(scope: Scope) -> None:
        if not scope.dry:
            see({name: scope.read(held) for name in names if (held := scope.get(name)) is not None})

    return Node(tap, beside.block, beside.index, {}, {}, {}, reads=list(names), side_effects=True, is_control=True)
