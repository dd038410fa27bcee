"""The view of a graph that passes rewrite."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol

from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import Value


class Devices(Protocol):
    """What a rewriter asks of placement."""

    def has_kernel(self, call: Call, spec: KernelSpec[Any]) -> bool: ...

    def accepts(self, new: Call, call: Call) -> bool: ...

    def adopt(self, new: Sequence[Call], chain: Sequence[Call]) -> bool: ...

    def traced(self, function: Callable[[], Value], chain: Sequence[Call]) -> list[Call]: ...


class Rewriter:
    """The calls that a device is about to run, in order. While a pass runs, specs may be called on constants."""

    def __init__(self, calls: Sequence[Call], outputs: Sequence[Value], devices: Devices) -> None:
        #: What stands in the place of each of the first calls.
        self._slots: list[list[Call]] = [[] for _ in calls]
        self._positions: dict[Call, int] = {}
        self._outputs, self._devices = set(outputs), devices
        self._readers: defaultdict[Value, list[Call]] = defaultdict(list)
        self._producers: dict[Value, Call] = {}
        for position, call in enumerate(calls):
            self._insert(call, position, 0)

    def __iter__(self) -> Iterator[Call]:
        """Yield the calls in order. Replacements made on the way are seen."""
        return (call for slot in self._slots for call in [*slot] if call in self._positions)

    def has_kernel(self, call: Call, spec: KernelSpec[Any]) -> bool:
        """Return whether the device of a call has a kernel of its own for a spec, which the call's does not outrank."""
        return self._devices.has_kernel(call, spec)

    def accepts(self, call: Call, spec: KernelSpec[Any], /, *inputs: Value | None, **args: Any) -> bool:
        """Return whether `replace` would succeed for this one call, and change nothing."""
        return self._devices.accepts(Call(spec, inputs, {**spec.defaults, **args}, call.outputs), call)

    def producer(self, value: Value) -> Call | None:
        return self._producers.get(value)

    def readers(self, value: Value) -> list[Call]:
        return list(self._readers[value])

    def is_read_only_by(self, value: Value, calls: Collection[Call]) -> bool:
        """Return whether nothing but these calls needs a value."""
        return value not in self._outputs and all(reader in calls for reader in self._readers[value])

    def only_reader(self, value: Value) -> Call | None:
        """Return the call that reads a value, if nothing else needs the value."""
        return self._readers[value][0] if len(self._readers[value]) == 1 and value not in self._outputs else None

    def replace(self, chain: Sequence[Call], spec: KernelSpec[Any], /, *inputs: Value | None, **args: Any) -> bool:
        """Replace calls by one with the outputs of the last, if their device has a kernel for it that ranks as high."""
        return self._swap(chain, [Call(spec, inputs, {**spec.defaults, **args}, chain[-1].outputs, chain[0].origin)])

    def expand(self, chain: Sequence[Call], function: Callable[[], Value]) -> bool:
        """Likewise, by all the calls that a function makes. Its last gives the result."""
        return self._swap(chain, self._devices.traced(function, chain))

    def _swap(self, chain: Sequence[Call], calls: Sequence[Call]) -> bool:
        if not self._devices.adopt(calls, chain):
            return False
        for call in chain:
            slot = self._slots[position := self._positions.pop(call)]
            del slot[index := slot.index(call)]
            for value in call.operands:
                self._readers[value].remove(call)
        for call in reversed(calls):
            self._insert(call, position, index)
        return True

    def _insert(self, call: Call, position: int, index: int) -> None:
        self._slots[position].insert(index, call)
        self._positions[call] = position
        self._producers.update(dict.fromkeys(call.outputs, call))
        for value in call.operands:
            self._readers[value].append(call)
