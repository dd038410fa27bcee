"""Makes the op `<type>_grad` from an op's `GradRule`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import oarlock
from oarlock import GRAD, Operator, OpMaker, Value, require
from oarlock.extend import GradRule, lower_op
from oarlock_ops.kernels.complex_numbers import conjugated
from oarlock_training.gradients.pullback import pull_back
from oarlock_training.gradients.rules import Slots, checked_gradients, listed


def gradient_op(forward: Operator, rule: GradRule) -> Operator:
    def signature(*tensors: Any, **attrs: Any) -> tuple[Any, ...]:
        tensors = tuple(
            _conjugated(x) if slot.endswith(GRAD) else x for slot, x in zip(rule.reads, tensors, strict=True)
        )
        given = dict(zip(rule.reads, map(listed, tensors), strict=True))
        answer = rule.function(*tensors, **attrs) if rule.function else _derived(forward, rule.wrt, given, attrs)
        return tuple(map(_conjugated, checked_gradients(rule.wrt, given, answer)))

    name, doc = f"{forward.type}_grad", f"The gradient of `{forward.type}`."
    made = oarlock.operator(partial(_declare, forward.info, rule), name=name, doc=doc, since=forward.since)
    made.forward, made.attr_names, made.lower = forward, list(rule.attrs), signature
    return made


def _conjugated(grad: Any) -> Any:
    """A complex gradient variable is as in Paddle. Gradient functions work on its conjugate."""
    if isinstance(grad, list | tuple):
        return list(map(_conjugated, grad))
    return conjugated(grad) if isinstance(grad, Value) else grad


def _declare(info: oarlock.OpInfo, rule: GradRule, op: OpMaker) -> None:
    """The slots that the rule does not use are `extra`, since a file's gradient op may fill them."""
    slots = {**info.inputs, **info.outputs, **{name + GRAD: slot for name, slot in info.outputs.items()}}
    optional_grads = rule.takes_none and sum(name.endswith(GRAD) for name in rule.reads) > 1
    for name in dict.fromkeys([*rule.reads, *slots]):
        is_grad = name.endswith(GRAD)
        slot = op.input(name, "The gradient of that output." if is_grad else slots[name].comment)
        slot.flags, slot.decides_dtype = slots[name].flags & {"duplicable"}, is_grad
        if name not in rule.reads:
            slot.extra()
        elif slots[name].is_optional or (is_grad and optional_grads):
            slot.dispensable()
    for name in dict.fromkeys([*rule.wrt, *info.inputs]):
        slot = op.output(name + GRAD, "The gradient of that input.")
        slot.flags = info.inputs[name].flags & {"duplicable"} | {"dispensable" if name in rule.wrt else "extra"}
    op.attrs_of(info)


def _derived(forward: Operator, wrt: Sequence[str], given: Slots, attrs: Mapping[str, Any]) -> tuple[Any, ...]:
    """Differentiate the forward op's calls. The compiler drops those that the forward op has made already."""
    inputs = {slot.name: list(given[slot.name]) for slot in forward.input_slots if given.get(slot.name)}
    seeded = [slot for slot in forward.info.outputs if given.get(slot + GRAD)]
    grads = [grad for slot in seeded for grad in given[slot + GRAD]]

    def by_slot(values: Sequence[Any]) -> dict[str, list[Any]]:
        rest = iter(values)
        return {slot: [next(rest) for _ in inputs.get(slot, ())] for slot in wrt}

    def run(*values: Value) -> list[Value]:
        outputs = lower_op(forward, inputs | by_slot(values), attrs)
        results = [value for slot in seeded for value in outputs.get(slot, ())]
        require(len(results) == len(grads), f"it is given {len(grads)} gradients for {len(results)} outputs")
        for result, grad in zip(results, grads, strict=True):
            _require_like(grad, result)
        return results

    return tuple(by_slot(pull_back(run, [value for slot in wrt for value in inputs.get(slot, ())], grads)).values())


def _require_like(grad: Value | None, result: Value) -> None:
    if grad is not None:
        message = f"the gradient of an output of {result} is {grad}"
        require(grad.ndim == result.ndim, message)
        for found, expected in zip(grad.shape, result.shape, strict=True):
            require((expected < 0) | (found == expected), message)
