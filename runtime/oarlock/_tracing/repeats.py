"""Finds the calls that an op makes again. A gradient op repeats its forward op's, and should not pay for them twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from oarlock_core.sizes import Symbol
from oarlock_core.spec import Call
from oarlock_core.values import Value


def _same(a: Any, b: Any) -> bool:
    """Compare operands or arguments, without branching on a size."""
    if a is b or type(a) is not type(b) or isinstance(a, Symbol):
        return a is b
    if isinstance(a, Value):
        return a.known and _same((a.type, a.constant, a.planned), (b.type, b.constant, b.planned))
    if isinstance(a, np.ndarray):
        return (a.shape, a.dtype) == (b.shape, b.dtype) and a.tobytes() == b.tobytes()
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    return isinstance(a, int | float | str) and a == b


class Repeats:
    def __init__(self) -> None:
        self._earlier: defaultdict[tuple[Any, ...], list[Call]] = defaultdict(list)

    def note(self, calls: Iterable[Call]) -> None:
        for call in calls:
            self._like(call).append(call)

    def drop(self, calls: Sequence[Call]) -> tuple[list[Call], dict[Value, Value]]:
        """Return the calls that repeat no noted one, and what stands for the outputs of the others."""
        kept, replaced = [], dict[Any, Any]()
        for call in calls:
            call.inputs = tuple(replaced.get(value, value) for value in call.inputs)
            mine = call.inputs, tuple(call.args.items())
            twin = next((x for x in self._like(call) if _same(mine, (x.inputs, tuple(x.args.items())))), None)
            if twin is None or call.spec.side_effects:
                kept.append(call)
            else:
                replaced.update(zip(call.outputs, twin.outputs, strict=True))
        return kept, replaced

    def _like(self, call: Call) -> list[Call]:
        return self._earlier[(call.spec, *(value for value in call.operands if not value.known))]
