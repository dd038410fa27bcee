"""Where each op of a program runs, and why."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from oarlock._compiler.checking import CheckedOp
from oarlock._compiler.placement import KernelUse, Origin
from oarlock._compiler.targets import Target
from oarlock_core.errors import FallbackError, FallbackWarning


class OpPlacement(NamedTuple):
    """One op. It uses no kernel if it is folded into the plan, is a view or a control op, or is not needed."""

    block: int
    position: int
    type: str
    dtype: str | None
    kernels: tuple[KernelUse, ...]
    #: The positions of the other ops that share a kernel with it.
    fused_with: tuple[int, ...] = ()

    @property
    def fallback_reason(self) -> str:
        """Why some of it left the session's device, or "" if none did."""
        return next((use.fallback_reason for use in self.kernels if use.fallback_reason), "")


def placements(origins: Mapping[CheckedOp, Origin]) -> list[OpPlacement]:
    positions, found = {origin: op.index for op, origin in origins.items()}, []
    for op, origin in origins.items():
        fused = tuple(sorted(positions[other] for other in origin.fused if other is not origin))
        found.append(OpPlacement(op.block, op.index, op.operator.type, origin.dtype, origin.kernels, fused))
    return found


class Transfer(NamedTuple):
    """A copy that each run makes between two memories, each a device's or "host"."""

    source: str
    target: str
    nbytes: int
    #: The variable or op that it is for.
    what: str


class Survey(NamedTuple):
    ops: list[OpPlacement]
    #: Those in a loop count once.
    transfers: list[Transfer]
    #: How many an engine takes.
    subgraphs: int = 0


def summarize_fallback(ops: Iterable[OpPlacement]) -> str:
    """Return the ops that fall back, grouped, or "" if none does."""
    counts = Counter((op.type, op.fallback_reason) for op in ops if op.fallback_reason)
    return "; ".join(f"{op_type} x{count} ({reason})" for (op_type, reason), count in counts.items())


def in_program_order(ops: Iterable[OpPlacement]) -> list[OpPlacement]:
    """Sort placements, keeping the last for each op."""
    return [op for _, op in sorted({op[:2]: op for op in ops}.items())]


class FallbackReport:
    """Keeps where a session's ops run as they are lowered. It warns of each op's fallback once, or forbids it."""

    def __init__(self, target: Target, allowed: bool) -> None:
        self._target, self._allowed = target, allowed
        self._ops: dict[tuple[int, int], OpPlacement] = {}
        self._reported: set[tuple[int, int]] = set()

    @property
    def placement(self) -> list[OpPlacement]:
        return in_program_order(list(self._ops.values()))

    def add(self, ops: Sequence[OpPlacement]) -> None:
        fallen = [op for op in in_program_order(ops) if op.fallback_reason and op[:2] not in self._reported]
        place, summary = self._target.place, summarize_fallback(fallen)
        if fallen and not self._allowed:
            raise FallbackError(f"fallback is forbidden, and these ops cannot run on {place}: {summary}")
        self._ops.update({op[:2]: op for op in ops})
        self._reported.update(op[:2] for op in fallen)
        if fallen:
            message = f"these ops fall back from {place} to {self._target.backup.place}: {summary}"
            warnings.warn(message, FallbackWarning, stacklevel=5)
