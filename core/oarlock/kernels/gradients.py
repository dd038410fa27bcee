"""The signatures of `<type>_grad` ops: from the short form, or derived from the forward op's kernels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from oarlock.dtypes import FLOATS
from oarlock.errors import OarlockError
from oarlock.kernels.pullback import current_graph, pull_back, walk_back
from oarlock.kernels.sizes import require
from oarlock.kernels.values import Value
from oarlock.opmaker.maker import GRAD

if TYPE_CHECKING:
    from oarlock.kernels.operator import Operator

Slots = Mapping[str, Sequence[Any]]


def listed(item: Any) -> list[Any]:
    return list(item) if isinstance(item, list | tuple) else [] if item is None else [item]


def checked_gradients(wrt: Sequence[str], given: Slots, answer: Any) -> tuple[Any, ...]:
    """Return a gradient function's answer with zeros for None, once it is seen to fit the inputs that are given."""
    answer = answer if isinstance(answer, tuple) else (answer,)
    if len(answer) != len(wrt):
        raise OarlockError(f"its gradient returned {len(answer)} values; return one, or None, for each of {list(wrt)}")
    results = []
    for slot, part in zip(wrt, answer, strict=True):
        grads = listed(part) or [None] * len(given.get(slot, ()))
        for index, (value, grad) in enumerate(zip(given.get(slot, ()), grads, strict=False)):
            if grad is None:
                grads[index] = current_graph().library.zeros_like(value)
            elif not isinstance(grad, Value):
                raise OarlockError(f"the gradient of {slot!r} is a {type(grad).__name__}; write it in op functions")
            elif value.dtype in FLOATS:
                message = f"the gradient of {slot!r} must be {value}, like the input, found {grad}"
                require((grad.dtype, grad.ndim) == (value.dtype, value.ndim), message)
                for found, expected in zip(grad.shape, value.shape, strict=True):
                    require(found == expected, message)
        results.append(grads or None)
    return tuple(results)


def derived_gradient(forward: Operator, wrt: Sequence[str], given: Slots, attrs: Mapping[str, Any]) -> tuple[Any, ...]:
    """Differentiate the forward op's calls: those that this graph has made already if it can, or else new ones."""
    graph = current_graph()
    inputs = {slot.name: list(given[slot.name]) for slot in forward.input_slots if given.get(slot.name)}
    varied = [value for slot in wrt for value in inputs.get(slot, ())]
    seeded = [slot for slot in forward.info.outputs if given.get(slot + GRAD)]
    grads = [grad for slot in seeded for grad in given[slot + GRAD]]

    def by_slot(values: Sequence[Any]) -> dict[str, list[Any]]:
        rest = iter(values)
        return {slot: [next(rest) for _ in inputs.get(slot, ())] for slot in wrt}

    def seeds(outputs: Slots) -> list[Value]:
        results = [value for slot in seeded for value in outputs.get(slot, ())]
        require(len(results) == len(grads), f"it is given {len(grads)} gradients for {len(results)} outputs")
        for result, grad in zip(results, grads, strict=True):
            _require_like(grad, result)
        return results

    def run(*values: Value) -> list[Value]:
        return seeds(graph.library.lower(forward, inputs | by_slot(values), attrs))

    every = [value for values in inputs.values() for value in values]
    earlier = graph.lowered.get((forward, *every))
    # An input that comes twice has two gradients, which the earlier calls cannot tell apart.
    if earlier and (earlier.inputs, earlier.attrs) == (inputs, attrs) and len(set(every)) == len(every):
        return tuple(by_slot(walk_back(earlier.links, varied, seeds(earlier.outputs), grads)).values())
    return tuple(by_slot(pull_back(run, varied, grads)).values())


def _require_like(grad: Value | None, result: Value) -> None:
    if grad is not None:
        message = f"the gradient of an output of {result} is {grad}"
        require(grad.ndim == result.ndim, message)
        for found, expected in zip(grad.shape, result.shape, strict=True):
            require((expected < 0) | (found == expected), message)


def signature_of(
    reads: Sequence[str], wrt: Sequence[str], compute: Callable[[Sequence[Any], Slots, dict[str, Any]], Any]
) -> Callable[..., Any]:
    def signature(*tensors: Any, **attrs: Any) -> tuple[Any, ...]:
        given = dict(zip(reads, map(listed, tensors), strict=True))
        return checked_gradients(wrt, given, compute(tensors, given, attrs))

    return signature
