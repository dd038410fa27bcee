"""Finds the subgraphs that an engine takes, and replaces each with one call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from oarlock._compiler.engine_interface import Resolve, Runner, Subgraph
from oarlock._compiler.engines import EngineUse
from oarlock._compiler.placement import Choice, Origin, Placer, kernel_use
from oarlock._tracing.evaluation import evaluate
from oarlock_core.device import HostDevice
from oarlock_core.dtypes import Array
from oarlock_core.errors import blame, located
from oarlock_core.factory import BoundCall, Kernel
from oarlock_core.sizes import Symbol
from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import TensorType, Value


class SubgraphSpec(KernelSpec[Any]):
    """Stands for one subgraph. Its argument `sizes` has every size in it that a plan decides."""

    def __init__(self, engine: EngineUse, subgraph: Subgraph, threads: int | None) -> None:
        super().__init__(engine.name, lambda *inputs, sizes: [value.type for value in subgraph.outputs])
        values = [*subgraph.inputs, *(value for call in subgraph.calls for value in (*call.operands, *call.outputs))]
        parts = [*(value.shape for value in values), *(tuple(call.args.values()) for call in subgraph.calls)]
        self.sizes = {size.index: size for size in _symbols(parts)}
        self._engine, self._subgraph, self._threads = engine, subgraph, threads
        self._loaded: Callable[[Resolve], Runner] | None = None

    def prepare(self, sizes: Sequence[Any]) -> Runner:
        resolve = partial(_resolved, dict(zip(self.sizes, sizes, strict=True)))
        with self._engine.compiling(dict.fromkeys(str(call.origin) for call in self._subgraph.calls)):
            self._loaded = self._loaded or self._engine.engine.load(self._subgraph, self._threads)
            runner = self._loaded(resolve)

        def run(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            if reason := runner(inputs, outputs):
                self._evaluate(resolve, inputs, outputs)  # first, so that bad input gets its own error
                if any(x.size for x in outputs) and (not inputs or any(x.size for x in inputs)):
                    self._engine.report_declined(reason)

        return run

    def _evaluate(self, resolve: Resolve, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Compute the subgraph with reference kernels."""
        calls, results = self._subgraph.calls, self._subgraph.outputs
        held: dict[Any, Any] = dict(zip(self._subgraph.inputs, inputs, strict=True))
        last_reader = {x: call for call in calls for x in call.operands if x not in results}
        for call in calls:
            arrays = [None if x is None else held.get(x, x.constant) for x in call.inputs]
            args = {name: resolve(arg) for name, arg in call.args.items()}
            types = [TensorType(resolve(x.shape), x.dtype) for x in call.outputs]
            with blame(str(call.origin)):
                held.update(zip(call.outputs, evaluate(call.spec, arrays, args, types), strict=True))
            for x in call.operands:
                if last_reader.get(x) is call:
                    held.pop(x, None)
        for x, output in zip(results, outputs, strict=True):
            output[...] = held.get(x, x.constant)

    def bind(self, call: BoundCall) -> Callable[[], None]:
        runner = self.prepare(call.args["sizes"])
        inputs, outputs = ([HostDevice.view(x) for x in tensors if x] for tensors in (call.inputs, call.outputs))

        def launch() -> None:
            with blame(call.origin):
                runner(inputs, outputs)

        return launch


def _symbols(item: Any) -> list[Symbol]:
    if isinstance(item, tuple | list):
        return [symbol for part in item for symbol in _symbols(part)]
    return [item] if isinstance(item, Symbol) else []


def _resolved(sizes: Mapping[int, Any], item: Any) -> Any:
    if isinstance(item, tuple | list):
        return tuple(_resolved(sizes, part) for part in item)
    return sizes[item.index] if isinstance(item, Symbol) else item


class _Taken(NamedTuple):
    """A call as the engine would get it: itself or its decomposition, and what stands for the outputs of those."""

    calls: list[Call]
    replaced: dict[Value, Value]


def _take(placer: Placer, engine: EngineUse, call: Call, enclosing: tuple[KernelSpec[Any], ...] = ()) -> _Taken | None:
    spec = call.spec
    if spec.side_effects or spec.data_dependent or placer.target.denies(spec.name):
        return None
    if engine.engine.declines(call) is None:
        return _Taken([call], {})
    if spec.decompose is None or spec in enclosing:
        return None
    parts, replaced = placer.graph.decompose(call)
    taken = _Taken([], replaced)
    for part in parts:
        if (inner := _take(placer, engine, part, (*enclosing, spec))) is None:
            return None
        taken.calls.extend(inner.calls)
        taken.replaced.update(inner.replaced)
    return taken


def partition(
    placer: Placer, engine: EngineUse, calls: Sequence[Call], results: Sequence[Value], threads: int | None
) -> list[Call]:
    """Return the calls, in a valid order, with one placed call for each subgraph.

    A call's *round* is how often, at most, a path to it leaves the engine. What the engine takes of one round forms no
    cycle with the rest, and no partition has fewer subgraphs.
    """
    inside: defaultdict[int, dict[Call, _Taken]] = defaultdict(dict)
    outside: defaultdict[int, list[Call]] = defaultdict(list)
    made: dict[Value, tuple[int, bool]] = {}
    effects = 0
    for call in calls:
        try:
            barred = str(call.origin) in engine.failed or placer.target.denies(call.origin.op_type)
            taken = None if barred else _take(placer, engine, call)
        except Exception as error:
            raise located(error, str(call.origin)) from error
        sources = [made[value] for value in call.operands if value in made]
        round_ = max((number + (by_engine and taken is None) for number, by_engine in sources), default=0)
        if call.spec.side_effects:
            round_ = effects = max(round_, effects)
        made.update(dict.fromkeys(call.outputs, (round_, taken is not None)))
        if taken is None:
            outside[round_].append(call)
        else:
            inside[round_][call] = taken

    ordered: list[Call] = []
    for round_ in sorted({*inside, *outside}):
        group = inside[round_]
        ordered += outside[round_]
        if len({call.origin for call in group if not call.spec.view}) < engine.min_ops:
            ordered += group
        else:
            read = {*results, *(value for call in calls if call not in group for value in call.operands)}
            ordered.append(_replace(placer, engine, group, read, threads))
    return ordered


def _replace(
    placer: Placer, engine: EngineUse, group: Mapping[Call, _Taken], read: set[Value], threads: int | None
) -> Call:
    replaced = {old: new for taken in group.values() for old, new in taken.replaced.items()}

    def final(value: Any) -> Any:
        return final(replaced[value]) if value in replaced else value

    parts = [part for taken in group.values() for part in taken.calls]
    calls = [Call(part.spec, tuple(map(final, part.inputs)), part.args, part.outputs, part.origin) for part in parts]
    outputs = tuple(value for call in group for value in call.outputs if value in read)
    computed, results = {value for call in calls for value in call.outputs}, list(map(final, outputs))
    used = dict.fromkeys([*(value for call in calls for value in call.operands), *results])
    inputs = tuple(value for value in used if value not in computed and value.constant is None)
    spec = SubgraphSpec(engine, Subgraph(calls, inputs, results), threads)

    origins = list(dict.fromkeys(call.origin for call in group))
    label = f"the {engine.name} subgraph of {origins[0]}" + (f" to {origins[-1]}" if len(origins) > 1 else "")
    whole = Call(spec, inputs, {"sizes": tuple(spec.sizes.values())}, outputs, Origin(label, None))
    host = placer.target if placer.target.type.host_memory else placer.target.backup
    plugin = host.registry.engines.owner(engine.name)
    placer.choices[whole] = Choice(host, Kernel(spec.name, spec.bind, spec.dtypes), plugin)
    for part in parts:
        part.origin.uses.append((part, kernel_use(part, engine.name, "engine", plugin)))
    placer.fuse(origins)
    return whole
