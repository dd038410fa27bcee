"""`grad` and `value_and_grad`: gradients of plain functions that are written in op functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock import FLOATS, Builder, OarlockError, Session, Traced
from oarlock.extend import to_array
from oarlock_training.gradients.backward import append_backward


def _map(function: Callable[[Any], Any], item: Any) -> Any:
    """Apply a function to an array, or to each in lists, tuples and mappings of them."""
    if isinstance(item, Mapping):
        return {key: _map(function, part) for key, part in item.items()}
    if isinstance(item, list | tuple):
        return (list if isinstance(item, list) else tuple)(_map(function, part) for part in item)
    return function(item)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, device: str = "reference"
) -> Callable[..., tuple[Any, Any]]:
    """Return a function that gives `function`'s result, one number, and its gradient by the arguments at `argnums`.

    Such an argument is an array, or lists and mappings of arrays. Each call traces `function` anew; to train, use
    `append_backward`.

    >>> oarlock.value_and_grad(lambda x: x * x)(np.array(3.0))
    (array(9.), array(6.))
    """
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def evaluate(*args: Any, **named: Any) -> tuple[Any, Any]:
        builder, leaves = Builder(), list[Traced]()

        def declare(item: Any) -> Traced:
            if isinstance(item, Traced):
                raise OarlockError("grad works on arrays; in a program that is being built, use append_backward")
            if (array := to_array(item)).dtype.name not in FLOATS:
                raise OarlockError(f"only floating-point arguments have gradients, found {array.dtype.name}")
            leaves.append(builder.parameter(f"argument_{len(leaves)}", array))
            return leaves[-1]

        if not all(0 <= position < len(args) for position in positions):
            raise OarlockError(f"argnums is {argnums}, but there are {len(args)} arguments")
        traced = [_map(declare, item) if position in positions else item for position, item in enumerate(args)]
        with builder:
            builder.output(function(*traced, **named))
        result = builder.program.outputs[0]
        names = dict(append_backward(builder.program, result, leaves))
        value, *grads = Session(builder.program, device).run(fetch=[result, *names.values()])
        if value.size != 1:
            raise OarlockError(f"the function must return one number, found shape {list(value.shape)}")
        found = {leaf.name: np.zeros(leaf.shape, leaf.dtype) for leaf in leaves} | dict(zip(names, grads, strict=True))
        gradients = tuple(_map(lambda leaf: found[leaf.name], traced[position]) for position in positions)
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return evaluate


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, device: str = "reference"
) -> Callable[..., Any]:
    """Like `value_and_grad`, for the gradient alone.

    >>> oarlock.grad(lambda x: oarlock.ops.mean(x * x))(np.array([1.0, 3.0])).tolist()
    [1.0, 3.0]
    """
    both = value_and_grad(function, argnums, device)
    return functools.wraps(function)(lambda *args, **named: both(*args, **named)[1])
