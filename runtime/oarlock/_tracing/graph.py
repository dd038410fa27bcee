"""Records the kernel calls that a stretch of ops lowers to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from oarlock._tracing.calls import CallTracer, needed_calls
from oarlock._tracing.folding import Folder
from oarlock_core.errors import OarlockError
from oarlock_core.sizes import Basis
from oarlock_core.spec import Call
from oarlock_core.values import TensorType, Tracer, Value, as_values, tracing


class Graph(CallTracer):
    """The tracer that keeps each call which its `folder` cannot do away with."""

    def __init__(self) -> None:
        self.inputs: dict[str, Value] = {}
        #: Whether passes are at work on its calls.
        self.rewriting = False
        self._calls: list[Call] = []
        self._origin: Any = None
        self._producers: dict[Value, Call] = {}
        self.folder = folder = Folder(self._producers)
        self.tape = folder.tape
        self.constant, self.table, self.numbers = folder.constant, folder.table, folder.numbers

    @contextmanager
    def recording(self, origin: Any = None) -> Iterator[list[Call]]:
        """Collect the calls that the body makes, each with this origin."""
        saved = self._calls, self._origin
        self._calls, self._origin = [], origin
        try:
            with tracing(cast(Tracer, self)):
                yield self._calls
        finally:
            self._calls, self._origin = saved

    def input(
        self, name: str, kind: TensorType, read: Any = None, fixed: Sequence[int] = (), basis: Basis = Basis.REAL
    ) -> Value:
        """Add an input of any sizes, but for the `fixed` axes. `read()` gives its elements, if there are any yet."""
        value = self.inputs[name] = self.folder.input(name, kind, read, fixed, basis)
        return value

    def outputs_of(self, call: Call) -> tuple[Value, ...]:
        for value in call.inputs:
            if value in self._producers and self._producers[value].spec.data_dependent:
                raise OarlockError(f"{self._producers[value].spec.name!r} is data dependent, so it must come last")
        if call.spec.operator and call.spec.operator.lower:
            with self.recording(self._origin):  # the calls are dropped; the checks hold whichever kernel runs
                call.spec.operator.lower(*call.inputs, **call.args)
        if (folded := self.folder.fold(call)) is not None:
            return folded
        call.origin = self._origin
        self._calls.append(call)
        self._producers.update(dict.fromkeys(call.outputs, call))
        return call.outputs

    def decompose(self, call: Call) -> tuple[list[Call], dict[Value, Value]]:
        """Return the calls of a call's decomposition, and what stands for each of its outputs."""
        assert call.spec.decompose is not None
        with self.recording(call.origin) as parts:
            results = as_values(call.spec.decompose(*call.inputs, **call.args))
        if [(x.ndim, x.dtype) for x in results] != [(x.ndim, x.dtype) for x in call.outputs]:
            raise OarlockError(f"the decomposition of {call.spec.name} gives {results}, expected {call.outputs}")
        return needed_calls(parts, results), dict(zip(call.outputs, results, strict=True))
