"""Ops' examples and kernel specs' samples, as calls on arrays that can be computed at once or lowered."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from oarlock.compiler.lowering import Lowering, op_dtype, sort_arguments
from oarlock.compiler.placement import Origin
from oarlock.dtypes import COMPLEX, FLOATS, Array
from oarlock.errors import OarlockError
from oarlock.kernels.graph import Call, Graph, as_values
from oarlock.kernels.operator import Operator
from oarlock.kernels.sizes import require
from oarlock.kernels.spec import KernelSpec, Sample
from oarlock.kernels.values import TensorType, Value
from oarlock.opmaker.maker import GRAD

#: Makes the calls of an example, turning each of its inputs into a `Value` with the function that it is given.
Example = Callable[[Callable[[Any], Any], Origin, str], list[Value]]


class NothingToDifferentiate(OarlockError):
    """An op's example has no floating-point result, as in a cast to bool, so it is no example of the gradient op."""


def draw(notation: Any, dtype: str, rng: np.random.Generator) -> Array:
    """Return the array that an input of a sample stands for; see `KernelSpec.sample`."""
    if callable(notation):
        return np.asarray(notation(dtype))
    if isinstance(notation, np.ndarray):
        return notation.astype(dtype) if notation.dtype.kind == "f" and dtype in FLOATS else notation
    signs = rng.choice([-1, 1], notation)
    if dtype == "bool":
        return np.asarray(signs > 0)
    if dtype in FLOATS | COMPLEX:
        real, imaginary = signs * rng.uniform(0.1, 2, notation), rng.uniform(-1, 1, notation)
        return np.asarray(real + 1j * imaginary if dtype in COMPLEX else real, dtype)
    return np.asarray(rng.integers(1, 6, notation) * (1 if dtype == "uint8" else signs), dtype)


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


def _backwards(lowering: Lowering, grad_op: Operator, forward: Operator, example: Mapping[str, Any], dtype: str) -> Any:
    """Turn an op's example into one of its gradient op, by running it."""
    arguments = example_arguments(forward, example, partial(draw, dtype=dtype, rng=np.random.default_rng(0)), dtype)
    with Graph(lowering, eager=True).recording():
        outputs = lowering.call(forward, sort_arguments(forward, (), arguments))
    results = [value for name, values in outputs.items() if forward.info.outputs[name].is_result for value in values]
    if not any(value.dtype in FLOATS for value in results):
        raise NothingToDifferentiate("the example has no floating-point result")
    for name, values in outputs.items():
        pick = list if forward.info.outputs[name].is_list else itemgetter(0)
        arguments[name] = pick([value.constant for value in values])
        if all(value.dtype in FLOATS for value in values):
            arguments[name + GRAD] = pick([partial(_noise, value.type) for value in values])
    unread = {name for name, slot in grad_op.info.inputs.items() if slot.is_auxiliary}
    return {name: item for name, item in arguments.items() if name not in unread}


def _noise(kind: TensorType, dtype: str) -> Array:
    return draw(kind.shape, kind.dtype, np.random.default_rng(1))


def op_examples(
    lowering: Lowering, operator: Operator, examples: Sequence[Mapping[str, Any]] = ()
) -> Iterator[Example]:
    def make(example: Mapping[str, Any], tensor: Callable[[Any], Any], origin: Origin, dtype: str) -> list[Value]:
        if operator.forward:
            require(dtype in FLOATS, "only floating-point tensors have gradients")
            example = _backwards(lowering, operator, operator.forward, example, dtype)
        call = sort_arguments(operator, (), example_arguments(operator, example, tensor, dtype))
        outputs = lowering.call(operator, call)
        origin.dtype = op_dtype(operator, call.inputs, outputs)
        return [value for name, values in outputs.items() if operator.info.outputs[name].is_result for value in values]

    return (partial(make, example) for example in examples or (operator.forward or operator).info.examples)


def spec_samples(spec: KernelSpec[Any]) -> Iterator[Example]:
    def make(sample: Sample, tensor: Callable[[Any], Any], origin: Origin, dtype: str) -> list[Value]:
        inputs = [None if item is None else tensor(item) for item in sample.inputs]
        outputs = list(as_values(spec(*inputs, **_resolve(sample.args, dtype))))
        origin.dtype = next(value.dtype for value in (*inputs, *outputs) if value is not None)
        return outputs

    return (partial(make, sample) for sample in spec.samples)


class TracedExample(NamedTuple):
    graph: Graph
    calls: list[Call]
    results: dict[str, Value]
    feed: dict[str, Array]
    origin: Origin


def trace(
    lowering: Lowering, example: Example, origin: Origin, dtype: str, fed: int | None, seed: int = 0
) -> TracedExample:
    """Lower an example whose first `fed` tensors (if None, all) are inputs and the rest constants.

    With `fed=0` the results are constants. Raises `OarlockError` if the example is not valid for this dtype.
    """
    graph, feed, rng = Graph(lowering, eager=fed == 0), dict[str, Array](), np.random.default_rng(seed)

    def tensor(notation: Any) -> Value:
        array = draw(notation, dtype, rng)
        if len(feed) == fed:
            return graph.constant(array, None)
        name = f"x{len(feed)}"
        feed[name] = array
        return graph.input(name, TensorType(array.shape, array.dtype.name), lambda: array)

    with graph.recording(origin) as calls:
        results = example(tensor, origin, dtype)
    return TracedExample(graph, calls, {f"out{index}": value for index, value in enumerate(results)}, feed, origin)
