"""Op functions. A call on arrays that comes again, with the same shapes, skips everything but its NumPy kernels."""

from __future__ import annotations

import contextvars
import marshal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from oarlock.compiler.lowering import Lowering, results_of, sort_arguments
from oarlock.dtypes import Array, dtype_name
from oarlock.kernels.graph import Graph, NeedsRun, evaluate, needed_calls
from oarlock.kernels.operator import Operator
from oarlock.kernels.values import TRACER, TensorType, Value
from oarlock.plugins import registry as plugins
from oarlock.tracing.builder import BUILDER, call_op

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


def _shortcut(operator: Operator, arrays: Sequence[Array], attrs: Mapping[str, Any]) -> Callable[..., Any] | None:
    """Return the op, for these shapes and attributes, as straight-line Python; None if its calls depend on more."""
    lowering = Lowering(plugins.registry())
    graph, names, lines = Graph(lowering), dict[Value, str](), list[str]()
    scope: dict[str, Any] = {"np": np, "ndarray": np.ndarray}

    def name(item: Any) -> str:
        """Only names that are made here go into the source."""
        if isinstance(item, Value):
            return names.get(item) or names.setdefault(item, name(item.constant))
        scope[f"g{len(scope)}"] = item
        return f"g{len(scope) - 1}"

    graph.may_key_on_elements = False
    with graph.recording() as calls:
        for index, array in enumerate(arrays):
            kind = TensorType(array.shape, dtype_name(array.dtype))
            names[graph.input(str(index), kind, fixed=range(array.ndim))] = f"x{index}"
        parameters = ", ".join(names.values())
        results = results_of(operator, lowering.call(operator, sort_arguments(operator, list(names), attrs)))
    returned = results if isinstance(results, tuple) else [results]
    if not all(isinstance(value, Value) for value in returned) or any(call.spec.side_effects for call in calls):
        return None
    for call in needed_calls(calls, returned):
        operands, kernel = ", ".join(map(name, call.inputs)), call.spec.reference_kernel
        outputs = [names.setdefault(value, f"v{len(names)}") for value in call.outputs]
        if kernel is None or len(outputs) > 1 or call.spec.data_dependent:
            compute = partial(evaluate, lowering, call.spec, args=call.args, expected=[x.type for x in call.outputs])
            lines.append(f"[{', '.join(outputs)}] = {name(compute)}([{operands}])")
            continue
        (result,), (shape, dtype) = outputs, call.outputs[0].type
        computed = f"{name(partial(kernel, **call.args) if call.args else kernel)}({operands})"
        lines.append(f"{result} = {computed}" if shape else f"{result} = np.asarray({computed})")
        lines.append(
            f"if {result}.shape != {name(shape)} or {result}.dtype != {name(np.dtype(dtype))}: raise TypeError"
        )
    taken = [names[x] for x in graph.inputs.values()] + [
        name(x) for x in (*list(names), *returned) if x.constant is not None
    ]
    for index, value in enumerate(returned):
        # A result belongs to the caller, so it may be no view, input, constant or other result.
        result = name(value)
        own = " and ".join(
            [f"type({result}) is ndarray", f"{result}.base is None", *(f"{result} is not {x}" for x in taken)]
        )
        lines.append(f"r{index} = {result} if {own} else np.array({result}, order='C')")
        taken.append(f"r{index}")
    lines.append(f"return {', '.join(f'r{index}' for index in range(len(returned)))}")
    exec("\n ".join([f"def run({parameters}):", *lines]), scope)
    run: Callable[..., Any] = scope["run"]
    return run if len(_QUIET) else partial(_quietly, run)


def _quietly(run: Callable[..., Any], *arrays: Array) -> Any:
    with np.errstate(all="ignore"):
        return run(*arrays)


def op_function(op_type: str) -> Callable[..., Any]:
    """Return an op's function. Each step of its path for a repeated call is a measurable part of that call's time."""
    seen = plugins.registry()
    operator = seen.operators[op_type]
    #: None after the first call with a key, and False if it can have no shortcut.
    shortcuts: dict[Any, Any] = {}
    tracer, builder, quiet, array, encode = TRACER.get, BUILDER.get, _QUIET.copy, np.ndarray, marshal.dumps

    def function(x: Any = _ABSENT, y: Any = _ABSENT, /, *more: Any, **named: Any) -> Any:
        key: Any = None
        if type(x) is array and tracer() is None and builder() is None:
            try:
                attrs = encode(named, 2) if named else None  # which tells 1 from 1.0 and True, and takes lists
                if y is _ABSENT:
                    key = x.shape, x.dtype, attrs
                    if (shortcut := shortcuts.get(key)) and seen is plugins._registry:
                        return quiet().run(shortcut, x)
                elif type(y) is array and not more:
                    key = x.shape, x.dtype, y.shape, y.dtype, attrs
                    if (shortcut := shortcuts.get(key)) and seen is plugins._registry:
                        return quiet().run(shortcut, x, y)
                elif _are_arrays(y, *more):
                    key = *map(_TYPE_OF, (x, y, *more)), attrs
                    if (shortcut := shortcuts.get(key)) and seen is plugins._registry:
                        return quiet().run(shortcut, x, y, *more)
            except Exception:  # the long way will say what is wrong
                key = None
        return the_long_way(key, (x, y, *more)[: 0 if x is _ABSENT else 1 if y is _ABSENT else None], named)

    def the_long_way(key: Any, inputs: Sequence[Any], named: Mapping[str, Any]) -> Any:
        nonlocal seen, operator
        if seen is not plugins.registry() or len(shortcuts) > _MAX_SHORTCUTS:
            operator, seen = plugins.registry().operators[op_type], plugins.registry()
            shortcuts.clear()
        results = call_op(operator, inputs, named)
        if key and shortcuts.get(key, False) is None:
            shortcuts[key] = False
            if all(map(_is_plain, named.values())) and all(x.dtype.isnative for x in inputs):
                with suppress(NeedsRun, Exception):
                    shortcuts[key] = _shortcut(operator, inputs, named) or False
        elif key:
            shortcuts.setdefault(key)
        return results

    function.__name__ = function.__qualname__ = op_type
    function.__doc__ = operator.info.comment
    return function
