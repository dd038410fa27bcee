"""Checks an op's gradient against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Builder, OarlockError, Op, Operator, Session, Traced, blame
from oarlock.examples import draw, example_arguments
from oarlock_tools.testing.inputs import listed

# The step of the differences and the error allowed. float32 is for ops that lack float64.
_PRECISION = {"float64": (1e-6, 1e-5), "float32": (2e-3, 1e-2)}
# An input with more elements has this many checked one by one, and all of them along one random direction.
_PROBES = 24


def check_gradient(op_type: str, /, **example: Any) -> None:
    """Raise `OarlockError` unless an op's gradient agrees with central differences, in float64.

    `example` is a call in the notation of `OpMaker.example`; by default each of the op's own is checked.
    """
    operator = oarlock.find_operator(op_type, example)
    checked = False
    with blame(f"the gradient of {op_type!r}"):
        for each in [example] if example else operator.info.examples:
            with suppress(NoGradient):
                check_call(operator, each, "float64")
                checked = True
        if not checked:
            raise OarlockError("no floating-point input of this example has one")


class NoGradient(Exception):
    """An example has no gradient, as when `cast` makes integers."""


class NotFinite(OarlockError):
    """An example is outside its op's domain."""


def check_call(operator: Operator, example: Mapping[str, Any], dtype: str) -> None:
    # Values between 0 and 1 are for functions that are not defined everywhere, such as `log`.
    if not any(_check(operator, example, dtype, squeezed) for squeezed in (False, True)):
        raise NotFinite("its outputs are not finite; give it an example with arrays in its domain")


def _check(operator: Operator, example: Mapping[str, Any], dtype: str, squeezed: bool) -> bool:
    rng = np.random.default_rng(0)

    def tensor(notation: Any) -> Array:
        array = draw(notation, dtype, rng)
        return np.asarray(np.abs(array) / 2.2) if squeezed and isinstance(notation, tuple) else array

    arguments = example_arguments(operator, example, tensor, dtype)
    slots = {slot: listed(arguments[slot]) for slot in operator.info.inputs if slot in arguments}
    feed = {f"{slot}[{index}]": array for slot, arrays in slots.items() for index, array in enumerate(arrays)}

    def declared(x: Array) -> list[int]:
        """Sizes stay known where they may decide the rank of an output, or how many there are."""
        known = x.dtype != dtype or any(slot.is_list for slot in operator.info.outputs.values())
        return list(x.shape) if known else [-1] * x.ndim

    # Once with inputs of unknown sizes, and once with weights, which are folded.
    for fed in (True, False):
        with Builder() as builder:
            traced = {
                name: builder.input(name, declared(x), x.dtype) if fed else builder.parameter(name, x)
                for name, x in feed.items()
            }
            named = {slot: [traced[f"{slot}[{index}]"] for index in range(len(slots[slot]))] for slot in slots}
            given = {slot: items if operator.info.inputs[slot].is_list else items[0] for slot, items in named.items()}
            results = _floats(builder.append(operator.type, **(arguments | given)), dtype)
            involved = _with_gradients(builder.program.blocks[0].ops[-1])
            results = [result for result in results if result.name in involved]
            varied = [name for name, array in feed.items() if name in involved and array.dtype == dtype]
            if fed:
                builder.output(*results)
                forward = Session(builder.program, "reference")
                outputs = forward.run(feed)
                if not all(np.isfinite(output).all() for output in outputs):
                    return False
                weights = [draw(x.shape, dtype, rng) for x in outputs]
            if not varied or not results:
                raise NoGradient
        found: dict[str, Any] = dict.fromkeys(varied, 0)
        for result, weight in zip(results, weights, strict=True):
            for name, part in _pulled(builder, result, weight, varied, feed if fed else {}).items():
                found[name] = found[name] + part

        def loss(changed: Mapping[str, Array]) -> float:
            return float(sum((x * w).sum() for x, w in zip(forward.run({**feed, **changed}), weights, strict=True)))  # noqa: B023

        for name in varied:
            _compare(name, feed[name], found[name] + np.zeros(feed[name].shape), loss, rng)
    return True


def _floats(results: Any, dtype: str) -> list[Traced]:
    every = [item for result in listed(results) for item in listed(result)]
    return [item for item in every if item.dtype == dtype]


def _with_gradients(op: Op) -> set[str]:
    """Return the variables whose gradients the op's gradient reads or writes."""
    return set(oarlock.make_grad_ops(op).grad_to_var.values())


def _pulled(builder: Builder, result: Traced, weight: Array, varied: list[str], feed: Any) -> dict[str, Array]:
    """Return the gradients of `sum(result * weight)`, and leave the program as it was."""
    block = builder.program.blocks[0]
    ops, variables = list(block.ops), dict(block.variables)
    for name in varied:
        variables[name].stop_gradient = False
    with builder:
        pairs = oarlock.append_backward(builder.program, result * weight, varied)
    grads = Session(builder.program, "reference").run(feed, [grad for _, grad in pairs])
    block.ops, block.variables = ops, variables
    builder.program.params = {name: x for name, x in builder.program.params.items() if name in variables}
    return {name: grad for (name, _), grad in zip(pairs, grads, strict=True)}


def _compare(name: str, x: Array, found: Array, loss: Callable[[Any], float], rng: np.random.Generator) -> None:
    step, tolerance = _PRECISION[x.dtype.name]

    def slope(direction: Array) -> float:
        ahead, behind = (loss({name: np.asarray(x + move * direction, x.dtype)}) for move in (step, -step))
        return (ahead - behind) / (2 * step)

    probes = {}
    for index in np.sort(rng.permutation(x.size)[:_PROBES]):
        where = f"at {[int(place) for place in np.unravel_index(index, x.shape)]}"
        probes[where] = np.eye(1, x.size, index).reshape(x.shape)
    probes["along a random direction"] = rng.standard_normal(x.shape) / max(x.size, 1) ** 0.5
    for where, direction in probes.items():
        expected, given = slope(direction), float((found * direction).sum())
        if not abs(given - expected) <= tolerance * max(1, abs(expected)):
            raise OarlockError(
                f"for input {name.removesuffix('[0]')} {where} it is {given:.6g}, but finite differences give "
                f"{expected:.6g}; correct the gradient, or if the op has a kink there, give it another example"
            )
