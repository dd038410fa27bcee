"""Op functions. A call on arrays that comes again, with the same shapes, skips everything but its NumPy kernels."""

from __future__ import annotations

import contextvars
import marshal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from oarlock._functions.builder import BUILDER, call_op
from oarlock._tracing.calls import needed_calls
from oarlock._tracing.evaluation import evaluate
from oarlock._tracing.graph import Graph
from oarlock._tracing.lowering import lower_arguments, results_of, sort_arguments
from oarlock_core import registry as registries
from oarlock_core.dtypes import Array, dtype_name
from oarlock_core.names import lent
from oarlock_core.operator import Operator
from oarlock_core.registry import registry
from oarlock_core.sizes import picker
from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import TRACER, TensorType, Value

_MAX_SHORTCUTS = 256
_ABSENT = object()
_TYPE_OF = attrgetter("shape", "dtype")

# NumPy 2 keeps its error settings in a context variable. Entering a context costs a tenth of what `errstate` does.
_QUIET = contextvars.Context()
if not np.__version__.startswith("1."):
    _QUIET.run(np.seterr, all="ignore")


def _is_plain(item: Any) -> bool:
    return all(map(_is_plain, item)) if type(item) in (list, tuple) else type(item) in (bool, int, float, str)


def _are_arrays(*items: object) -> bool:
    return all(type(item) is np.ndarray for item in items)


def _steps(calls: Sequence[Call], places: dict[Value | None, int]) -> Iterator[tuple[Any, ...]]:
    """Yield each call's kernel, what picks its inputs from a list, and the type of its output if that needs a check."""
    for call in calls:
        spec, pick, types = call.spec, picker([places[x] for x in call.inputs]), [x.type for x in call.outputs]
        for output in call.outputs:
            places[output] = len(places)
        if (kernel := spec.reference_kernel) is None or len(types) > 1 or spec.data_dependent:
            yield partial(_evaluated, spec, call.args, types), pick, None, None
        else:
            yield partial(kernel, **call.args) if call.args else kernel, pick, types[0].shape, np.dtype(types[0].dtype)


def _evaluated(spec: KernelSpec[Any], args: Any, types: list[TensorType], *arrays: Array) -> list[Array]:
    return evaluate(spec, arrays, args, types)


def _one_kernel(call: Call, compute: Callable[..., Any]) -> Callable[..., Any]:
    """The same for an op that is one kernel, on one or two inputs as they come."""
    shape, dtype, ndarray = call.outputs[0].shape, np.dtype(call.outputs[0].dtype), np.ndarray

    def run(x: Array, y: Array = None) -> Array:
        result = compute(x) if y is None else compute(x, y)
        if type(result) is not ndarray or result.base is not None or result is x or result is y:
            result = np.array(result, order="C")
        if result.shape != shape or result.dtype is not dtype:
            raise TypeError
        return result

    return run


def _shortcut(operator: Operator, arrays: Sequence[Array], attrs: Mapping[str, Any]) -> Callable[..., Any] | None:
    """Return the op, for these shapes and attributes, as a function of arrays; None if its calls depend on more."""
    graph = Graph()
    graph.folder.reach = 0
    with graph.recording() as calls:
        types = (TensorType(array.shape, dtype_name(array.dtype)) for array in arrays)
        inputs = [graph.input(str(index), kind, fixed=range(len(kind.shape))) for index, kind in enumerate(types)]
        results = results_of(operator, lower_arguments(operator, sort_arguments(operator, inputs, attrs)))
    returned = list(results) if isinstance(results, tuple) else [results]
    is_plain = all(isinstance(value, Value) for value in returned) and not graph.folder.fell_short
    if not is_plain or any(call.spec.side_effects for call in calls):
        return None
    calls = needed_calls(calls, returned)
    is_direct = len(inputs) < 3 and [(call.inputs, call.outputs) for call in calls] == [(tuple(inputs), (results,))]
    if is_direct and (kernel := calls[0].spec.reference_kernel) and not calls[0].spec.data_dependent:
        return _one_kernel(calls[0], partial(kernel, **calls[0].args) if calls[0].args else kernel)
    constants = dict.fromkeys(x for x in (*(x for call in calls for x in call.operands), *returned) if x.known)
    places: dict[Value | None, int] = {value: index for index, value in enumerate([*inputs, None, *constants])}
    rest, steps = (None, *(value.constant for value in constants)), list(_steps(calls, places))
    wanted, ndarray, several = [places[value] for value in returned], np.ndarray, isinstance(results, tuple)

    def run(*arrays: Array) -> Any:
        values: list[Any] = [*(taken := arrays + rest)]
        for compute, pick, shape, dtype in steps:
            result = compute(*pick(values))
            if shape is None:
                values += result
                continue
            values.append(result := result if type(result) is ndarray else np.asarray(result))
            if result.shape != shape or result.dtype is not dtype:
                raise TypeError
        for index in wanted:  # a result belongs to the caller, so it may be no view, input, constant or other result
            result = values[index]
            for other in taken:
                if result is other or result.base is not None:
                    result = np.array(result, order="C")
                    break
            taken += (result,)
        return taken[-len(wanted) :] if several else result

    return run


def _quietly(run: Any, *arrays: Array) -> Any:
    with np.errstate(all="ignore"):
        return run(*arrays)


def op_function(op_type: str) -> Callable[..., Any]:
    """Return an op's function. Each step of its path for a repeated call is a measurable part of that call's time."""
    seen = registry()
    #: None after the first call with a key, and False if it can have no shortcut.
    shortcuts: dict[Any, Any] = {}
    first, second, *_ = [slot.name for slot in seen.operators[op_type].input_slots] + ["", ""]
    tracer, builder, quiet, array, encode = TRACER.get, BUILDER.get, _QUIET.copy, np.ndarray, marshal.dumps

    def function(x: Any = _ABSENT, y: Any = _ABSENT, /, *more: Any, **named: Any) -> Any:
        key: Any = None
        if named and not more:  # inputs by name, from the next position on, go the same way as by position
            if x is _ABSENT:
                x = named.pop(first, _ABSENT)
            if y is _ABSENT and x is not _ABSENT:
                y = named.pop(second, _ABSENT)
        if type(x) is array and tracer() is None and builder() is None:
            try:
                attrs = encode(named, 2) if named else None  # which tells 1 from 1.0 and True, and takes lists
                if y is _ABSENT:
                    key = x.shape, x.dtype, attrs
                    if (shortcut := shortcuts.get(key)) and seen is registries._registry:
                        return quiet().run(shortcut, x)
                elif type(y) is array and not more:
                    key = x.shape, x.dtype, y.shape, y.dtype, attrs
                    if (shortcut := shortcuts.get(key)) and seen is registries._registry:
                        return quiet().run(shortcut, x, y)
                elif _are_arrays(y, *more):
                    key = *map(_TYPE_OF, (x, y, *more)), attrs
                    if (shortcut := shortcuts.get(key)) and seen is registries._registry:
                        return quiet().run(shortcut, x, y, *more)
            except Exception:  # the long way will say what is wrong
                key = None
        return the_long_way(key, (x, y, *more)[: 0 if x is _ABSENT else 1 if y is _ABSENT else None], named)

    def the_long_way(key: Any, inputs: Sequence[Any], named: Mapping[str, Any]) -> Any:
        nonlocal seen
        if seen is not registry() or len(shortcuts) > _MAX_SHORTCUTS:
            seen = registry()
            shortcuts.clear()
        results = call_op(op_type, inputs, named)
        if key and shortcuts.get(key, False) is None:
            shortcuts[key] = False
            if all(map(_is_plain, named.values())) and all(x.dtype.isnative for x in inputs):
                with suppress(Exception):
                    run = _shortcut(seen.operator(op_type, named), inputs, named)
                    shortcuts[key] = bool(run) and (run if len(_QUIET) else partial(_quietly, run))
        elif key:
            shortcuts.setdefault(key)
        return results

    function.__name__ = function.__qualname__ = op_type
    function.__module__ = "oarlock.ops"
    function.__signature__, function.__doc__ = lent("ops", "describe")(seen.operators[op_type])  # type: ignore[attr-defined]
    return function
