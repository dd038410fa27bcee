"""Ops' examples and kernel specs' samples, as calls that can be computed at once or tried on a device.

What a device supports is found with these, and the conformance suite runs them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from oarlock._compiler.engines import RunDeclined
from oarlock._compiler.pipeline import compile_calls
from oarlock._compiler.placement import KernelUse, Origin
from oarlock._compiler.targets import Target
from oarlock._running.memory import Arena
from oarlock._running.opened import device_pool
from oarlock._running.stage import Resources, Stage
from oarlock._stored import dtype_of, read_only, to_host
from oarlock._tracing.evaluation import EVALUATOR
from oarlock._tracing.graph import Graph
from oarlock._tracing.lowering import Slots, lower_arguments, op_dtype, sort_arguments
from oarlock_core.device import Place
from oarlock_core.dtypes import COMPLEX, FLOATS, Array
from oarlock_core.errors import OarlockError
from oarlock_core.maker import GRAD
from oarlock_core.operator import Operator
from oarlock_core.registry import registry
from oarlock_core.sizes import estimate, require
from oarlock_core.spec import Call, KernelSpec, Sample
from oarlock_core.values import TensorType, Value, as_values, constant, current_tracer, tracing

__all__ = [
    "Example",
    "Lowered",
    "NothingToDifferentiate",
    "Placed",
    "RunDeclined",
    "Trial",
    "draw",
    "example_arguments",
    "op_examples",
    "spec_samples",
]

#: By an op, an example's `id` and a dtype: that example, and the types in its slots. They spare `_backwards` a run.
_known_types: WeakKeyDictionary[Operator, dict[tuple[int, str], Any]] = WeakKeyDictionary()


class NothingToDifferentiate(OarlockError):
    """An op's example has no floating-point result, as in a cast to bool, so it is no example of the gradient op."""


def draw(notation: Any, dtype: str, rng: Any) -> Array:
    """Return the array that an input of a sample stands for; see `KernelSpec.sample`."""
    if callable(notation):
        return np.asarray(notation(dtype))
    if isinstance(notation, np.ndarray):
        return notation.astype(dtype) if notation.dtype.kind == "f" and dtype in FLOATS else notation
    signs = rng.integers(0, 2, notation) * 2 - 1
    if dtype == "bool":
        return np.asarray(signs > 0)
    if dtype in FLOATS | COMPLEX:
        real, imaginary = signs * rng.uniform(0.1, 2, notation), rng.uniform(-1, 1, notation)
        return np.asarray(real + 1j * imaginary if dtype in COMPLEX else real, dtype)
    return np.asarray(rng.integers(1, 6, notation) * (1 if dtype.startswith("u") else signs), dtype)


def _resolve(args: Mapping[str, Any], dtype: str) -> dict[str, Any]:
    return {name: arg(dtype) if callable(arg) else arg for name, arg in args.items()}


def example_arguments(operator: Operator, example: Mapping[str, Any], tensor: Callable[[Any], Any], dtype: str) -> Any:
    """Return an example as the arguments of its op function."""
    attrs = _resolve({name: arg for name, arg in example.items() if name not in operator.info.inputs}, dtype)
    return attrs | {
        name: list(map(tensor, example[name])) if slot.is_list else tensor(example[name])
        for name, slot in operator.info.inputs.items()
        if name in example
    }


class _Later(NamedTuple):
    """The notation for an array whose type is known, and whose elements are costly."""

    shape: tuple[int, ...]
    dtype: str
    read: Callable[[], Array]

    def __call__(self, dtype: str) -> Array:
        return self.read()


def _backwards(grad_op: Operator, forward: Operator, example: Mapping[str, Any], dtype: str) -> Any:
    """Turn an op's example into one of its gradient op. The op is run only if some elements are asked for."""

    @cache
    def computed() -> Slots:
        rng = np.random.default_rng(0)
        with tracing(EVALUATOR):
            return _slots(forward, example, lambda notation: constant(draw(notation, dtype, rng)), dtype)

    def read(name: str, index: int) -> Array:
        return computed()[name][index].constant

    _, types = _known_types.get(forward, {}).get((id(example), dtype)) or (example, _types(computed()))
    arguments, slots, is_inexact = dict(example), forward.info.inputs | forward.info.outputs, False
    for name, kinds in types.items():
        arrays = [_Later(x.shape, x.dtype, partial(read, name, index)) for index, x in enumerate(kinds)]
        pick = list if slots[name].is_list else itemgetter(0)
        arguments[name] = pick(arrays)
        if name in forward.info.outputs:
            is_inexact |= slots[name].is_result and any(x.dtype in FLOATS for x in arrays)
            if all(x.dtype in FLOATS for x in arrays):
                arguments[name + GRAD] = pick([x._replace(read=partial(_noise, *x[:2])) for x in arrays])
    if not is_inexact:
        raise NothingToDifferentiate("the example has no floating-point result")
    unread = {name for name, slot in grad_op.info.inputs.items() if slot.is_auxiliary}
    return {name: item for name, item in arguments.items() if name not in unread}


def _noise(shape: tuple[int, ...], dtype: str) -> Array:
    return draw(shape, dtype, np.random.default_rng(1))


def _types(slots: Slots) -> dict[str, list[TensorType]]:
    return {name: [TensorType(tuple(map(estimate, x.shape)), x.dtype) for x in slots[name]] for name in slots}


def _slots(operator: Operator, example: Mapping[str, Any], tensor: Callable[[Any], Value], dtype: str) -> Slots:
    """Lower an example, and return its inputs and outputs. Their types are noted if no element has a say in them."""
    given = sort_arguments(operator, (), example_arguments(operator, example, tensor, dtype))
    slots = given.inputs | lower_arguments(operator, given)
    if operator.grad_rule and isinstance(graph := current_tracer(), Graph) and not any(x.known for x in given.tensors):
        types, reads_elements = _types(slots), any(axis is None for _, axis in graph.folder.sources)
        if not reads_elements and not any(-1 in x.shape for kinds in types.values() for x in kinds):
            _known_types.setdefault(operator, {})[id(example), dtype] = example, types
    return slots


class Lowered(NamedTuple):
    graph: Graph
    calls: list[Call]
    results: list[Value]
    #: What draws each input's elements. Finding where the calls would run seldom needs them.
    feed: dict[str, Callable[[], Array]]
    origin: Origin

    @property
    def dtype(self) -> str | None:
        """The dtype under which op lists know it."""
        return self.origin.dtype

    @property
    def has_side_effects(self) -> bool:
        return any(call.spec.side_effects for call in self.calls)


class Example(NamedTuple):
    """One call of an op or a spec. Its methods raise `OarlockError` if it is not valid in a dtype."""

    #: None for a spec's sample.
    op_type: str | None
    #: Takes a function from an input's notation to a `Value`, and a dtype. Returns the results and the op's dtype.
    make: Callable[[Callable[[Any], Value], str], tuple[list[Value], str | None]]

    def compute(self, dtype: str, seed: int = 0) -> list[Array]:
        """Return the reference kernels' results."""
        rng = np.random.default_rng(seed)
        with tracing(EVALUATOR):
            return [x.constant for x in self.make(lambda notation: constant(draw(notation, dtype, rng)), dtype)[0]]

    def lower(self, dtype: str, seed: int = 0, fed: int | None = None) -> Lowered:
        """Make its kernel calls, with the first `fed` tensors (by default, all) as inputs and the rest as weights."""
        feed: dict[str, Callable[[], Array]] = {}
        graph, notations, arrays, rng = Graph(), list[Any](), list[Array](), cache(partial(np.random.default_rng, seed))

        def drawn(count: int) -> Array:
            arrays.extend([read_only(draw(notation, dtype, rng())) for notation in notations[len(arrays) : count]])
            return arrays[count - 1]

        def tensor(notation: Any) -> Value:
            notations.append(notation)
            read = partial(drawn, len(notations))
            if len(feed) == fed:
                return constant(read())
            if not isinstance(like := notation, _Later):
                is_given = callable(notation) or isinstance(notation, np.ndarray)
                like = draw(notation, dtype, None) if is_given else TensorType(np.empty(notation, bool).shape, dtype)
            feed[name := f"x{len(feed)}"] = read
            return graph.input(name, TensorType(like.shape, dtype_of(like)), read)

        with graph.recording(origin := Origin(self.op_type or "the sample", self.op_type)) as calls:
            results, origin.dtype = self.make(tensor, dtype)
        return Lowered(graph, calls, results, feed, origin)


def op_examples(operator: Operator, examples: Sequence[Mapping[str, Any]] = ()) -> list[Example]:
    """Return an op's own examples, or others in the notation of `OpMaker.example`."""

    def make(example: Mapping[str, Any], tensor: Callable[[Any], Value], dtype: str) -> tuple[list[Value], str | None]:
        if operator.forward:
            require(dtype in FLOATS, "only floating-point tensors have gradients")
            example = _backwards(operator, operator.forward, example, dtype)
        slots = _slots(operator, example, tensor, dtype)
        results = [x for name, slot in operator.info.outputs.items() if slot.is_result for x in slots.get(name, ())]
        return results, op_dtype(operator, slots, slots)

    return [Example(operator.type, partial(make, x)) for x in examples or (operator.forward or operator).info.examples]


def spec_samples(spec: KernelSpec[Any]) -> list[Example]:
    def make(sample: Sample, tensor: Callable[[Any], Value], dtype: str) -> tuple[list[Value], str]:
        inputs = [None if item is None else tensor(item) for item in sample.inputs]
        outputs = list(as_values(spec(*inputs, **_resolve(sample.args, dtype))))
        return outputs, next(value.dtype for value in (*inputs, *outputs) if value is not None)

    return [Example(None, partial(make, sample)) for sample in spec.samples]


class Placed(NamedTuple):
    kernels: tuple[KernelUse, ...]
    #: Why the device does not support the call, or "" if it does.
    refusal: str
    #: How many an engine takes.
    subgraphs: int
    #: Opens the device, and returns the results. Raises `RunDeclined` if the engine turns the values down.
    run: Callable[[], list[Array]]


class Trial:
    """A device on which to try examples, with the code that places a session's ops. An engine takes even one op."""

    def __init__(self, device: str | Place | None, deny: Collection[str] = (), engine: str | None = None) -> None:
        self._target = target = Target.named(registry(), device, deny, engine, min_ops=1, fallback=False)
        self.place, self.dtypes, self.has_host_memory = target.place, target.info.dtypes, target.type.host_memory
        self.has_engine = engine is not None
        #: What placement depends on, besides the installed code; "" if some plugin is registered and not installed.
        self.fingerprint = "" if target.registry.extra else target.fingerprint()

    def try_out(self, lowered: Lowered, runnable: bool = True) -> Placed:
        """Raises `OarlockError` if no device has its kernels. Unless `runnable`, it stops before passes and plans."""
        results, origin = {f"out{index}": value for index, value in enumerate(lowered.results)}, lowered.origin
        compiled = compile_calls(self._target, lowered.graph, lowered.calls, results, runnable=runnable)

        def run() -> list[Array]:
            feed = {name: read() for name, read in lowered.feed.items()}
            found = Stage(Resources(self._target, device_pool()), compiled, results).run_once(Arena(), feed)
            return [to_host(found[name]) for name in results]

        refusal = next((use.fallback_reason for _, use in origin.uses if use.fallback_reason), "")
        return Placed(origin.kernels, refusal, compiled.subgraphs, run)

    def bars(self, op_type: str, dtype: str) -> bool:
        """Return whether a deny list or an op list keeps an op off the device, even if it needs no kernel."""
        return self._target.bars(op_type, dtype) is not None

    def has_kernel(self, name: str) -> bool:
        """Return whether the device has any kernel of its own for a spec."""
        return self._target.kernels.highest_rank(name) is not None
