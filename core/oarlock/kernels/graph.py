"""The graph of kernel calls that a stretch of ops lowers to. Whatever needs no run is computed as it is built."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from oarlock.dtypes import Array, name_of, to_array
from oarlock.errors import OarlockError
from oarlock.kernels.limits import check_shape, guess_shape, placeholder
from oarlock.kernels.sizes import Symbol, Tape, estimate, is_static
from oarlock.kernels.spec import KernelSpec
from oarlock.kernels.values import TRACER, TensorType, Value

# A tensor of up to this many elements may be shape arithmetic.
_SMALL = 64
# Constants are folded unless the result has more elements than this, and far more than its operands.
_FOLDED = 2**20
_MAX_PLANNED_DEPTH = 32
_MAX_NUMBERS = 2**16


@dataclass(eq=False)
class Call:
    """One call of a kernel. Arguments are plain values, or sizes that a plan will resolve."""

    spec: KernelSpec[Any]
    inputs: tuple[Value | None, ...]
    args: dict[str, Any]
    outputs: tuple[Value, ...]
    #: The op that it came from; its `str` names that op in messages.
    origin: Any = None

    @property
    def operands(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    @property
    def dtype(self) -> str:
        """The dtype that selects the kernel."""
        return (self.operands or self.outputs)[0].dtype


class Link(NamedTuple):
    """How some values came from others, folded or not: by a call, as an alias, or with no outputs as plain numbers."""

    call: Call | None
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]


class LoweredOp(NamedTuple):
    inputs: Mapping[str, Sequence[Any]]
    attrs: Mapping[str, Any]
    outputs: Mapping[str, Sequence[Value]]
    links: Sequence[Link]


class OpLibrary(Protocol):
    """Lets code that is being lowered use ops as well as kernels."""

    def arithmetic(self, name: str, left: object, right: object) -> Any: ...

    def lower(self, operator: Any, inputs: Mapping[str, Sequence[Any]], attrs: Mapping[str, Any]) -> Any: ...

    def zeros_like(self, value: Value) -> Value: ...


class NeedsRun(BaseException):
    """An op needs the elements of a tensor that earlier ops of this graph compute, so the graph must end before it.

    It is no `Exception`, so that it passes through whatever a signature catches.
    """


def _element(array: Array, index: int) -> Any:
    return array.item(index)


def _constant(array: Array) -> Value:
    return Value(TensorType(array.shape, name_of(array.dtype)), constant=array)


class Graph:
    """Records kernel calls. An `eager` graph has constants only, and so computes everything at once."""

    def __init__(self, library: OpLibrary, *, guessing: bool = False, eager: bool = False) -> None:
        self.library = library
        self.tape = Tape(guessing)
        self.eager = eager
        self.calls: list[Call] = []
        self.inputs: dict[str, Value] = {}
        #: For each input of the tape: the name of a graph input, and an axis, or None for all its elements.
        self.tape_sources: list[tuple[str, int | None]] = []
        #: Stamped on new calls.
        self.origin: Any = None
        #: Whether `numbers` may raise `NeedsRun`. If not, the plan computes what is asked for, whatever its size.
        self.may_end = False
        #: Whether `numbers` may make an input's elements part of the plan's key. If not, it raises `NeedsRun`.
        self.may_key_on_elements = True
        #: Kept only while a gradient may need them: every link, and each op by its operator and inputs.
        self.trail: list[Link] | None = None
        self.lowered: dict[tuple[Any, ...], LoweredOp] = {}
        self._aliases: dict[Value, Value] = {}
        self._readers: dict[Value, tuple[str, Any]] = {}
        self._producers: dict[Value, Call] = {}
        self._pulled: dict[Value, Symbol] = {}

    @contextmanager
    def recording(self, origin: Any = None) -> Iterator[list[Call]]:
        """Make this the graph that specs record into, and collect the new calls in a list apart from `calls`."""
        saved = self.calls, self.origin
        self.calls, self.origin = [], origin
        token = TRACER.set(self)
        try:
            yield self.calls
        finally:
            TRACER.reset(token)
            self.calls, self.origin = saved

    @contextmanager
    def trailing(self) -> Iterator[list[Link]]:
        saved = self.trail
        self.trail = [] if saved is None else saved
        try:
            yield self.trail
        finally:
            self.trail = saved

    def alias(self, value: Value) -> Value:
        """Return a value that only the trail tells from this one."""
        alias = Value(value.type, value.constant, value._planned)
        self._aliases[alias] = self.unaliased(value)
        self._link(None, (value,), (alias,))
        return alias

    def unaliased(self, value: Value) -> Value:
        return self._aliases.get(value, value)

    def _link(self, call: Call | None, inputs: tuple[Value | None, ...], outputs: tuple[Value, ...]) -> None:
        if self.trail is not None:
            self.trail.append(Link(call, inputs, outputs))

    def input(self, name: str, hint: TensorType, read: Any = None, fixed: Sequence[int] = ()) -> Value:
        """Add an input of any sizes, but for the `fixed` axes. `read()` gives its elements, if there are any yet."""
        shape: list[Any] = list(guess_shape(hint.shape))
        for axis, size in enumerate(hint.shape):
            if axis not in fixed:
                shape[axis] = self.tape.input(shape[axis], made_up=size < 0)
                self.tape_sources.append((name, axis))
        value = self.inputs[name] = Value(TensorType(tuple(shape), hint.dtype))
        self._readers[value] = name, read or partial(placeholder, *hint)
        return value

    def constant(self, data: object, dtype: str | None) -> Value:
        if is_static(data):
            return _constant(to_array(data, dtype))
        planned = self.tape.apply(to_array, data, dtype)
        return Value(TensorType(np.shape(planned.hint), dtype or "int64"), planned=planned)

    def table(self, function: Callable[..., Array], kind: TensorType, sizes: tuple[Any, ...]) -> Value:
        check_shape(kind.shape)
        if is_static(sizes):
            return _constant(to_array(function(*sizes), kind.dtype))
        if self.tape.guessing and math.prod(map(estimate, kind.shape)) > _FOLDED:
            self.tape.branched = True
            raise OarlockError(f"a table of {kind} is too large to make up")
        return Value(kind, planned=self.tape.apply(to_array, self.tape.apply(function, *sizes), kind.dtype))

    def arithmetic(self, name: str, left: object, right: object) -> Value:
        value: Value = self.library.arithmetic(name, left, right)
        return value

    def emit(self, spec: KernelSpec[Any], inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any:
        for value in (seen := inputs):
            if value is not None and not isinstance(value, Value):
                raise OarlockError(f"kernel {spec.name!r} takes tensors by position, found a {type(value).__name__}")
            if value in self._producers and self._producers[value].spec.data_dependent:
                raise OarlockError(f"{self._producers[value].spec.name!r} is data dependent, so it must come last")
        if self._aliases:
            inputs = tuple(None if value is None else self.unaliased(value) for value in inputs)
        inferred = spec.infer(*inputs, **args)
        single = isinstance(inferred, TensorType)
        types = [TensorType(tuple(shape), dtype) for shape, dtype in ([inferred] if single else inferred)]
        call = Call(spec, inputs, args, tuple(map(Value, types)), self.origin)
        if (call.operands or call.outputs) and call.dtype not in spec.dtypes:
            raise OarlockError(
                f"dtype {call.dtype} is not supported; {spec.name} takes {', '.join(sorted(spec.dtypes))}"
            )
        if not spec.data_dependent:
            for kind in types:
                check_shape(kind.shape)
        outputs = self._fold(call)
        if outputs is None:
            outputs = call.outputs
            self.calls.append(call)
            self._producers.update(dict.fromkeys(outputs, call))
        self._link(call, seen, outputs)
        return outputs[0] if single else outputs

    def decompose(self, call: Call) -> tuple[list[Call], dict[Value, Value]]:
        """Return the calls of a call's decomposition, and what stands for each of its outputs."""
        assert call.spec.decompose is not None
        with self.recording(call.origin) as parts:
            results = as_values(call.spec.decompose(*call.inputs, **call.args))
        if [(x.ndim, x.dtype) for x in results] != [(x.ndim, x.dtype) for x in call.outputs]:
            raise OarlockError(f"the decomposition of {call.spec.name} gives {results}, expected {call.outputs}")
        return needed_calls(parts, results), dict(zip(call.outputs, results, strict=True))

    def _fold(self, call: Call) -> tuple[Value, ...] | None:
        """Return the outputs as constants, or as arrays that each plan computes; None if a kernel has to run."""
        operands, shapes = call.operands, [value.shape for value in call.outputs]
        if not self.eager and (
            call.spec.side_effects or not all(value.known for value in operands) or not is_static(shapes)
        ):
            return None
        largest = max(map(math.prod, shapes), default=0)
        if all(value.constant is not None for value in operands) and is_static(tuple(call.args.values())):
            if not self.eager and largest > _FOLDED + 64 * sum(value.size for value in operands):
                return None
            arrays = [None if value is None else value.constant for value in call.inputs]
            types = [value.type for value in call.outputs]
            return tuple(map(_constant, evaluate(self.library, call.spec, arrays, call.args, types)))
        if largest > _SMALL or call.spec.data_dependent:
            return None
        symbols = self._plan(call, depth=0)
        return tuple(Value(value.type, planned=array) for value, array in zip(call.outputs, symbols, strict=True))

    def _plan(self, call: Call, depth: int) -> list[Any]:
        """Put a call on the tape, and return the symbols of its output arrays."""
        library, spec, names = self.library, call.spec, tuple(call.args)

        def run(values: tuple[Any, ...], types: Any, *arrays: Array | None) -> list[Array]:
            return evaluate(library, spec, arrays, dict(zip(names, values, strict=True)), types)

        operands = [None if value is None else self._pull(value, depth + 1) for value in call.inputs]
        results = self.tape.apply(run, tuple(call.args.values()), [value.type for value in call.outputs], *operands)
        return [self.tape.apply(list.__getitem__, results, index) for index in range(len(call.outputs))]

    def _pull(self, value: Value, depth: int) -> Symbol | Array:
        """Return a value's elements as the tape knows them, making the inputs that they need part of a plan's key."""
        if value.constant is not None:
            return value.constant
        if value._planned is not None:
            return value._planned
        if value not in self._pulled:
            call = self._producers.get(value)
            costly = depth > _MAX_PLANNED_DEPTH or math.prod(map(estimate, value.shape)) > _SMALL
            if not self.may_key_on_elements or (self.may_end and (costly or (call and call.spec.side_effects))):
                raise NeedsRun
            if call is None:
                name, read = self._readers[value]
                self._pulled[value] = self.tape.input(read(), made_up=self.tape.guessing)
                self.tape_sources.append((name, None))
            elif call.spec.side_effects or call.spec.data_dependent:
                raise OarlockError(f"the result of {call.spec.name!r} cannot be an argument of the same op")
            else:
                self._pulled.update(zip(call.outputs, self._plan(call, depth), strict=True))
        return self._pulled[value]

    def numbers(self, value: Value) -> tuple[Any, ...]:
        if estimate(value.size) > _MAX_NUMBERS:
            raise OarlockError(f"{value} is too large to be an argument: the limit is {_MAX_NUMBERS} elements")
        self._link(None, (value,), ())
        array = self._pull(self.unaliased(value), depth=0)
        if isinstance(array, Symbol):
            return tuple(self.tape.apply(_element, array, index) for index in range(value.size))
        return tuple(array.ravel().tolist())


def evaluate(
    library: OpLibrary,
    spec: KernelSpec[Any],
    arrays: Sequence[Array | None],
    args: Mapping[str, Any],
    expected: Sequence[TensorType],
) -> list[Array]:
    """Compute a call on the host, by its reference kernel or else by its decomposition."""
    if spec.reference_kernel is not None:
        token = TRACER.set(None)  # op functions that the kernel calls run at once
        try:
            with np.errstate(all="ignore"):
                return spec.check_results(spec.reference_kernel(*arrays, **args), expected)
        finally:
            TRACER.reset(token)
    if spec.decompose is None:
        raise OarlockError(f"kernel {spec.name!r} has neither a reference kernel nor a decomposition")
    with Graph(library, eager=True).recording():
        results = spec.decompose(*(None if array is None else _constant(array) for array in arrays), **args)
    return spec.check_results([value.constant for value in as_values(results)], expected)


def as_values(results: Value | Sequence[Value]) -> tuple[Value, ...]:
    return (results,) if isinstance(results, Value) else tuple(results)


def needed_calls(calls: Sequence[Call], outputs: Sequence[Value]) -> list[Call]:
    """Drop the calls that neither the outputs nor a side effect depend on."""
    needed, kept = set(outputs), []
    for call in reversed(calls):
        if call.spec.side_effects or not needed.isdisjoint(call.outputs):
            needed.update(call.operands)
            kept.append(call)
    return kept[::-1]
