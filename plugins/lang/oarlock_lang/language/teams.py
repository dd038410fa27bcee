"""Whether a team of work-items can share an item's `k.vectors` loops, and get what one work-item would."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from oarlock_lang.language.trace import Node, Statement


class Sharing:
    """What the tracer has seen. A sweep is a `k.vectors` loop, known by the position of its first statement."""

    def __init__(self) -> None:
        self.has_sweep = self.is_ruled_out = False
        #: For each buffer, the sweeps that write it; None stands for the code outside them.
        self.writers: defaultdict[Any, set[int | None]] = defaultdict(set)
        self.read: set[Any] = set()
        #: The variables that outlive a sweep that changes them, so that each member has only its own part.
        self.partial: set[int] = set()
        #: What each variable is given outside sweeps: constants, or None.
        self.firsts: defaultdict[int, set[Any]] = defaultdict(set)
        #: The kind, the operand and the statements of each `k.reduce`.
        self.reductions: list[tuple[str, Any, range]] = []

    def is_safe(self, statements: Sequence[Statement]) -> bool:
        if self.is_ruled_out or any(len(each) > 1 or x in self.read for x, each in self.writers.items()):
            return False
        for kind, key, _ in self.reductions:  # every member adds in what its variable started from
            if kind in ("sum", "prod") and (key not in self.partial or self.firsts[key] != {kind == "prod"}):
                return False
        # A member's part may go only back into its variable, or into a reduction.
        origins = {key: {key} for key in self.partial}
        for position, (op, result, operands, _) in enumerate(statements):
            found = {key for x in operands if isinstance(x, Node) for key in origins.get(x.key, ())}
            if found and not any(position in span for *_, span in self.reductions):
                if op in ("store", "any", "lanes", "native") or (op == "set" and found != {operands[0].key}):
                    return False
                if result is not None:
                    origins.setdefault(result.key, set()).update(found)
        return True
