"""Shows what ops read and write, as a session runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from oarlock._compiler.checking import CheckedOp
from oarlock_core.dtypes import Array
from oarlock_core.operator import Scope, operator


class Observer(NamedTuple):
    """For `Session(observer=...)`. A watched op is not fused with its neighbours. One thread may run at a time."""

    #: For the block and position of each op to watch, the outputs to show. Only ops that the run needs are run.
    watched: Mapping[tuple[int, int], Sequence[str]]
    #: Called after such an op with its block, its position, and what it read and wrote. What it raises ends the run.
    see: Callable[[int, int, dict[str, Array], dict[str, Array]], None]

    def among(self, ops: Sequence[CheckedOp]) -> list[CheckedOp]:
        """Return the ops, with a control op before and after each watched one."""
        return [each for op in ops for each in (self._tapped(op) if (op.block, op.index) in self.watched else [op])]

    def _tapped(self, op: CheckedOp) -> list[CheckedOp]:
        read: dict[str, Array] = {}

        def report(written: dict[str, Array]) -> None:
            self.see(op.block, op.index, dict(read), written)
            read.clear()

        return [_tap(op, op.reads, read.update), op, _tap(op, self.watched[op.block, op.index], report)]


def _tap(beside: CheckedOp, names: Sequence[str], see: Callable[[dict[str, Array]], Any]) -> CheckedOp:
    tap = operator(lambda op: None, name="watch", doc="Shows some variables.")

    @tap.control
    def _(scope: Scope) -> None:
        if not scope.dry:
            see({name: scope.read(held) for name in names if (held := scope.get(name)) is not None})

    return CheckedOp(tap, beside.block, beside.index, {}, {}, {}, reads=list(names), side_effects=True, is_control=True)
