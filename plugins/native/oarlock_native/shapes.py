"""Shape rules for sizes that may be symbols. C sees only numbers, once for each input shape."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import oarlock
from oarlock import OarlockError
from oarlock_native.calls import Port

#: The slot, dtype and rank of each output: what must be known when an op is lowered.
Outline = tuple[tuple[str, str, int], ...]

_SMALL_SIZES = range(1, 17)


def require_alike(found: Port, expected: Port) -> None:
    message = f"expected {found._replace(dtype=expected.dtype, shape=expected.shape)}, found {found}"
    oarlock.require(found.dtype == expected.dtype and len(found.shape) == len(expected.shape), message)
    for size, wanted in zip(found.shape, expected.shape, strict=True):
        oarlock.require(size == wanted, message)


def _outline(outputs: Sequence[Port]) -> Outline:
    return tuple((port.slot, port.dtype, len(port.shape)) for port in outputs)


def _filled(item: Any, size: int) -> Any:
    """Replace every symbol in nested tuples."""
    if oarlock.is_static(item):
        return item
    return tuple(_filled(part, size) for part in item) if isinstance(item, tuple) else size


def _known_sizes(item: Any) -> list[int]:
    if isinstance(item, tuple):
        return [size for part in item for size in _known_sizes(part)]
    return [item] if type(item) is int and item > 0 else []


class SymbolicRule:
    """Lifts `rule(inputs, attrs)` from numbers to symbols. Only a change of outline has the op lowered again."""

    def __init__(self, rule: Callable[[tuple[Port, ...], tuple[Any, ...]], tuple[Port, ...]]) -> None:
        self._rule = rule
        self._outlines: list[Outline] = []
        self._lock = threading.Lock()

    def __call__(self, inputs: Sequence[Port], attrs: tuple[Any, ...]) -> Sequence[Port]:
        request = tuple(map(tuple, inputs)), attrs
        if oarlock.is_static(request):
            return self._ask(request)
        number = oarlock.derive(self._outline_number, request)
        try:
            outline = self._outlines[int(number)]
        except OarlockError:  # C refuses the sample sizes; for real ones, `derive` would have raised
            outline = self._outline_of_other_guess(request)
            oarlock.require(number == self._number_of(outline), "its outputs depend on the sizes")
        return [
            Port(slot, dtype, tuple(oarlock.derive(self._size, request, index, axis) for axis in range(rank)))
            for index, (slot, dtype, rank) in enumerate(outline)
        ]

    def _ask(self, request: Any) -> tuple[Port, ...]:
        inputs, attrs = request
        return self._rule(tuple(map(Port._make, inputs)), attrs)

    def _size(self, request: Any, index: int, axis: int) -> int:
        return self._ask(request)[index].shape[axis]

    def _outline_number(self, request: Any) -> int:
        return self._number_of(_outline(self._ask(request)))

    def _number_of(self, outline: Outline) -> int:
        with self._lock:
            if outline not in self._outlines:
                self._outlines.append(outline)
            return self._outlines.index(outline)

    def _outline_of_other_guess(self, request: Any) -> Outline:
        """An unknown size often has to equal a known one. Real sizes are asked about afresh, so any guess is safe."""
        *sizes, last = dict.fromkeys([*_known_sizes(request), *_SMALL_SIZES])
        for size in sizes:
            with suppress(OarlockError):
                return _outline(self._ask(_filled(request, size)))
        return _outline(self._ask(_filled(request, last)))
