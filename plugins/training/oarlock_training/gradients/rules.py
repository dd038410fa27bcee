"""Calls the gradient functions that ops and specs declare, and checks their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock import FLOATS, GRAD, KernelSpec, OarlockError, Value, require
from oarlock_ops.kernels.movement import zeros_like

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
                grads[index] = zeros_like(value)
            elif not isinstance(grad, Value):
                raise OarlockError(f"the gradient of {slot!r} is a {type(grad).__name__}; write it in op functions")
            elif value.dtype in FLOATS:
                message = f"the gradient of {slot!r} must be {value}, like the input, found {grad}"
                require((grad.dtype, grad.ndim) == (value.dtype, value.ndim), message)
                for found, expected in zip(grad.shape, value.shape, strict=True):
                    require(found == expected, message)
        results.append(grads or None)
    return tuple(results)


def kernel_gradient(spec: KernelSpec[Any]) -> Callable[..., Any] | None:
    """Return a spec's gradient. One that is derived from an op has the op's, so that other ops can be written in it."""
    op = spec.operator
    if op is None or op.grad_rule is None or op.grad_rule.function is None:
        return spec.differentiate
    rule, input_names = op.grad_rule, [slot.name for slot in op.input_slots]
    outputs = [name for name, slot in op.info.outputs.items() if not slot.is_auxiliary]

    def differentiate(grad: Any, out: Any, *inputs: Any, **attrs: Any) -> Any:
        given = dict(zip([*input_names, *outputs], [*inputs, *listed(out)], strict=True))
        for name, part in zip(outputs, listed(grad), strict=True):
            given[name + GRAD] = zeros_like(given[name]) if part is None else part
        answer = rule.function(*map(given.get, rule.reads), **{name: attrs[name] for name in rule.attrs})
        found = checked_gradients(rule.wrt, {name: listed(item) for name, item in given.items()}, answer)
        grads = {name: part[0] for name, part in zip(rule.wrt, found, strict=True) if part}
        return tuple(map(grads.get, input_names))

    return differentiate
