"""Decides which shapes of a subgraph get a static model, and which share a dynamic one."""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock import Array, OarlockError, Subgraph
from oarlock_openvino.library import FORKED, is_forked
from oarlock_openvino.model import Model
from oarlock_openvino.network import Resolve, Unfit, unknown_sizes

#: How many shapes get a static model at first sight.
FIRST_SHAPES = 2
#: How many models of each kind a subgraph keeps.
CAPACITY = 4
#: A later shape gets a static model once it has run for this many times as long as compiling takes.
PAYBACK = 10


class ModelCache:
    """The models of one subgraph, whose dtypes never change. A static model's key is every size in the subgraph."""

    def __init__(self, subgraph: Subgraph, device: str, settings: Mapping[str, object]) -> None:
        self._subgraph, self._device, self._settings = subgraph, device, settings
        values = [*subgraph.inputs, *(x for call in subgraph.calls for x in (*call.operands, *call.outputs))]
        self._shapes = [x.shape for x in values]
        found = unknown_sizes([self._shapes, [tuple(call.args.values()) for call in subgraph.calls]])
        self._sizes = tuple({id(size): size for size in found}.values())
        self._first: tuple[Any, ...] | None = None
        self._varying: set[int] = set()
        self._static: dict[str, Model] = {}
        self._dynamic: list[Model] = []
        self._lock = threading.Lock()
        self.compile_seconds = 0.0

    def runner(self, resolve: Resolve) -> Runner:
        if is_forked():
            raise OarlockError(FORKED)
        return Runner(self, resolve)

    def find(self, resolve: Resolve, recurring: bool = False) -> tuple[Model | None, bool]:
        """Return a model for some shapes, or None if OpenVINO cannot take them, and whether it is dynamic."""
        sizes = resolve(self._sizes)
        if 0 in sizes and any(0 in shape for shape in resolve(self._shapes)):
            return None, False
        with self._lock, contextlib.suppress(Unfit):
            self._first = self._first or sizes
            self._varying.update(id(size) for size, a, b in zip(self._sizes, sizes, self._first, strict=True) if a != b)
            key = repr(sizes)
            if key not in self._static and not recurring and len(self._static) >= FIRST_SHAPES:
                return self._dynamic_model(resolve), True
            self._static[key] = model = self._static.pop(key, None) or self._compile(resolve, set())
            if len(self._static) > CAPACITY:
                del self._static[next(iter(self._static))]
            return model, False
        return None, False

    def _dynamic_model(self, resolve: Resolve) -> Model:
        """Only the sizes that have been seen to vary are left open: OpenVINO needs to know channels, at least."""
        model = next((model for model in self._dynamic if model.fits(resolve)), None)
        model = model or self._compile(resolve, self._varying)
        self._dynamic = [model, *(other for other in self._dynamic if other is not model)][:CAPACITY]
        return model

    def _compile(self, resolve: Resolve, varying: set[int]) -> Model:
        start = time.perf_counter()
        model = Model(self._subgraph, resolve, varying, self._device, self._settings)
        self.compile_seconds = time.perf_counter() - start
        return model


class Runner:
    """Runs a subgraph for one set of shapes. It holds its model weakly, so that the cache alone bounds them."""

    def __init__(self, cache: ModelCache, resolve: Resolve) -> None:
        self._cache, self._resolve = cache, resolve
        self._choose()

    def _choose(self, recurring: bool = False) -> Model | None:
        model, self._dynamic = self._cache.find(self._resolve, recurring)
        self._model = weakref.ref(model) if model else None
        self._tables = model.tables(self._resolve) if model else []
        self._seconds = 0.0
        return model

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> str | None:
        if is_forked():
            return FORKED
        model = (self._model() or self._choose()) if self._model else None
        if self._dynamic and self._seconds > PAYBACK * self._cache.compile_seconds:
            model = self._choose(recurring=True)
        if model is None:
            return "a tensor is empty or too long, or a window does not fit its image"
        start = time.perf_counter()
        reason = model.run([*inputs, *self._tables], outputs)
        self._seconds += time.perf_counter() - start
        return reason
