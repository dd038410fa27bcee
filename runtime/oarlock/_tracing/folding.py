"""Finds the tensors that need no run: constants, and small ones that a plan can compute from the input's shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from oarlock._tracing.evaluation import EVALUATOR, evaluate
from oarlock._tracing.limits import check_argument, check_shape, guess_shape, placeholder
from oarlock_core.dtypes import Array, to_array
from oarlock_core.errors import OarlockError
from oarlock_core.sizes import Basis, Symbol, Tape, estimate, is_static, settled
from oarlock_core.spec import Call
from oarlock_core.values import TensorType, Value

#: A tensor of up to this many elements may be shape arithmetic.
SMALL = 64
# Constants are folded unless the result has more elements than this, and far more than its operands.
_FOLDED = 2**20
_MAX_DEPTH = 32


class OutOfReach(OarlockError):
    """An op wants the elements of a tensor that only a run should compute, so its graph must end before it."""


def _element(array: Array, index: int) -> Any:
    return array.item(index)


class Folder:
    """Keeps a graph's tape, on which sizes and folded tensors follow from the graph's inputs."""

    def __init__(self, producers: Mapping[Value, Call]) -> None:
        self.tape = Tape()
        #: For each input of the tape: the name of a graph input, and an axis, or None for all its elements.
        self.sources: list[tuple[str, int | None]] = []
        #: The most elements of a computed tensor that `numbers` may have a plan compute, and be keyed by.
        self.reach: float = math.inf
        #: Whether `numbers` has raised `OutOfReach`, which a signature may have caught.
        self.fell_short = False
        self._producers = producers
        self._readers: dict[Value, tuple[str, Callable[[], Array], Basis]] = {}
        self._pulled: dict[Value, Symbol] = {}

    def input(self, name: str, kind: TensorType, read: Any, fixed: Sequence[int], basis: Basis) -> Value:
        shape: list[Any] = list(guess_shape(kind.shape))
        for axis, size in enumerate(kind.shape):
            if axis not in fixed:
                shape[axis] = self.tape.input(shape[axis], Basis.OPEN if size < 0 else basis)
                self.sources.append((name, axis))
        value = Value(TensorType(tuple(shape), kind.dtype))
        self._readers[value] = name, read or partial(placeholder, *kind), basis
        return value

    def constant(self, data: object, dtype: str | None) -> Value:
        if is_static(data):
            return EVALUATOR.constant(data, dtype)
        kind = TensorType(np.shape(settled(data, exactly=False)), dtype or "int64")
        return Value(kind, planned=self.tape.apply(to_array, data, dtype))

    def table(self, function: Callable[..., Array], kind: TensorType, sizes: tuple[Any, ...]) -> Value:
        if is_static(sizes):
            return EVALUATOR.table(function, kind, sizes)
        check_shape(kind.shape)
        array = self.tape.apply(function, *sizes, sampled=math.prod(map(estimate, kind.shape)) <= _FOLDED)
        return Value(kind, planned=self.tape.apply(to_array, array, kind.dtype))

    def fold(self, call: Call) -> tuple[Value, ...] | None:
        """Return the outputs as constants, or as arrays that each plan computes; None if a kernel has to run."""
        for value in call.inputs:
            if value is not None and value.constant is None and value.planned is None:
                return None
        operands, shapes = call.operands, [value.shape for value in call.outputs]
        if call.spec.side_effects or not is_static(shapes):
            return None
        largest = max(map(math.prod, shapes), default=0)
        if all(value.constant is not None for value in operands) and is_static(tuple(call.args.values())):
            swells = largest > _FOLDED + 64 * sum(value.size for value in operands)
            return None if swells else EVALUATOR.outputs_of(call)
        if largest > SMALL or call.spec.data_dependent:
            return None
        symbols = self._plan(call, depth=0)
        return tuple(Value(value.type, planned=array) for value, array in zip(call.outputs, symbols, strict=True))

    def numbers(self, value: Value) -> tuple[Any, ...]:
        check_argument(value)
        array = self._pull(value, depth=0)
        if isinstance(array, Symbol):
            return tuple(self.tape.apply(_element, array, index) for index in range(value.size))
        return tuple(array.ravel().tolist())

    def _plan(self, call: Call, depth: int) -> list[Any]:
        """Put a call on the tape, and return the symbols of its output arrays."""
        spec, names = call.spec, tuple(call.args)

        def run(values: tuple[Any, ...], types: Any, *arrays: Array | None) -> list[Array]:
            return evaluate(spec, arrays, dict(zip(names, values, strict=True)), types)

        operands = [None if value is None else self._pull(value, depth + 1) for value in call.inputs]
        results = self.tape.apply(run, tuple(call.args.values()), [value.type for value in call.outputs], *operands)
        return [self.tape.apply(list.__getitem__, results, index) for index in range(len(call.outputs))]

    def _pull(self, value: Value, depth: int) -> Symbol | Array:
        """Return a value's elements as the tape knows them, making the inputs that they need part of a plan's key."""
        if value.known:
            return value.planned if value.constant is None else value.constant
        if value not in self._pulled:
            call = self._producers.get(value)
            costly = depth > _MAX_DEPTH or (call is not None and call.spec.side_effects)
            if (math.inf if costly else max(math.prod(map(estimate, value.shape)), 1)) > self.reach:
                self.fell_short = True
                raise OutOfReach(f"the elements of {value} are not known until earlier ops have run")
            if call is None:
                name, read, basis = self._readers[value]
                self._pulled[value] = self.tape.input(read(), basis if basis is Basis.REAL else Basis.OPEN)
                self.sources.append((name, None))
            elif call.spec.side_effects or call.spec.data_dependent:
                raise OarlockError(f"the result of {call.spec.name!r} cannot be an argument of the same op")
            else:
                self._pulled.update(zip(call.outputs, self._plan(call, depth), strict=True))
        return self._pulled[value]
