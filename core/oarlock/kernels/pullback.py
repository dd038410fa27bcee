"""Reverse-mode differentiation of kernel calls, from which most ops get their gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from oarlock.dtypes import COMPLEX, FLOATS
from oarlock.errors import OarlockError
from oarlock.kernels.graph import Graph, Link, as_values
from oarlock.kernels.values import Value, current_tracer


def current_graph() -> Graph:
    return cast(Graph, current_tracer())


def pull_back(
    function: Callable[..., Any], inputs: Sequence[Value | None], grads: Sequence[Value | None]
) -> list[Value | None]:
    """Return the gradient of each input of `function(*inputs)`, given those of its results; None stands for zero.

    It works inside a signature or a gradient. Only the forward calls that the gradients need are run.
    """
    graph = current_graph()
    with graph.trailing() as trail:
        start = len(trail)
        aliases = [None if value is None else graph.alias(value) for value in inputs]
        outputs = as_values(function(*aliases))
        return walk_back(trail[start:], aliases, outputs, grads)


def walk_back(
    links: Sequence[Link], inputs: Sequence[Value | None], outputs: Sequence[Value], grads: Sequence[Value | None]
) -> list[Value | None]:
    graph = current_graph()
    active = {value for value in inputs if value is not None and value.dtype in FLOATS | COMPLEX}
    for link in links:
        if link.call and link.call.spec.side_effects:
            raise OarlockError(f"no gradient can be derived through {link.call.spec.name}, which has side effects")
        if not active.isdisjoint(link.inputs):
            if not link.outputs:
                raise OarlockError("an input that is used as a plain number has no gradient; leave it out of `wrt`")
            active.update(value for value in link.outputs if value.dtype in FLOATS | COMPLEX)
    if any(value.dtype in COMPLEX for value in active):
        raise OarlockError("there are no gradients of complex numbers")

    found: dict[Value, Value] = {}

    def add(values: Sequence[Value | None], parts: Sequence[Value | None]) -> None:
        for value, part in zip(values, parts, strict=False):
            if value in active and part is not None:
                found[value] = found[value] + part if value in found else part

    add(outputs, grads)
    for call, seen, results in reversed(links):
        parts = [found.get(value) for value in results]
        if all(part is None for part in parts):
            continue
        if call is None:
            add(seen, parts)
        elif call.spec.differentiate is not None:
            grad, out = (parts[0], results[0]) if len(results) == 1 else (tuple(parts), results)
            answer = call.spec.differentiate(grad, out, *call.inputs, **call.args)
            add(seen, () if answer is None else as_values(answer))
        elif call.spec.decompose is not None:
            varied = [value if value in active else None for value in seen]
            add(seen, pull_back(partial(_decomposed, call), varied, parts))
        else:
            raise OarlockError(f"the kernel {call.spec.name!r} has neither a gradient nor a decomposition")
    return [graph.unaliased(found[value]) if value in found else None for value in inputs]


def _decomposed(call: Any, *varied: Value | None) -> Any:
    inputs = (held if value is None else value for value, held in zip(varied, call.inputs, strict=True))
    return call.spec.decompose(*inputs, **call.args)
