"""Reverse-mode differentiation of kernel calls, from which most ops get their gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from oarlock import COMPLEX, FLOATS, KernelSpec, OarlockError, Value
from oarlock.extend import Tracer, as_values, current_tracer, tracing
from oarlock_training.gradients.rules import kernel_gradient


class _Step(NamedTuple):
    """How some values came from others. Without a spec, the input was read as plain numbers."""

    spec: KernelSpec[Any] | None
    inputs: tuple[Value | None, ...]
    args: Mapping[str, Any]
    outputs: tuple[Value, ...]


class _Trail:
    """Stands in front of a tracer and notes every call, whether that tracer records or folds it."""

    def __init__(self, tracer: Tracer) -> None:
        self.steps: list[_Step] = []
        self._tracer = tracer
        self._originals: dict[Value, Value] = {}
        self.constant, self.table = tracer.constant, tracer.table

    def alias(self, value: Value) -> Value:
        """Return a value that only the trail tells from this one, so that an input can come twice."""
        self._originals[alias := Value(value.type, value.constant, value.planned)] = value
        return alias

    def original(self, value: Any) -> Any:
        return self._originals.get(value, value) if isinstance(value, Value) else value

    def emit(self, spec: KernelSpec[Any], inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any:
        results = self._tracer.emit(spec, tuple(map(self.original, inputs)), args)
        self.steps.append(_Step(spec, inputs, args, as_values(results)))
        return results

    def numbers(self, value: Value) -> tuple[Any, ...]:
        self.steps.append(_Step(None, (value,), {}, ()))
        return self._tracer.numbers(self.original(value))


def pull_back(
    function: Callable[..., Any], inputs: Sequence[Value | None], grads: Sequence[Value | None]
) -> list[Value | None]:
    """Return the gradient of each input of `function(*inputs)`, given those of its results; None stands for zero.

    It works inside a signature or a gradient. Only the forward calls that the gradients need are run.
    """
    trail: Any = _Trail(current_tracer())
    aliases = [None if value is None else trail.alias(value) for value in inputs]
    with tracing(trail):
        outputs = as_values(function(*aliases))
    active, found = _active(trail.steps, aliases), dict[Any, Value]()

    def add(values: Sequence[Value | None], parts: Sequence[Value | None]) -> None:
        for value, part in zip(values, parts, strict=False):
            if value in active and part is not None:
                found[value] = found[value] + part if value in found else part

    add(outputs, grads)
    for spec, seen, args, results in reversed(trail.steps):
        parts, operands = [found.get(value) for value in results], list(map(trail.original, seen))
        if all(part is None for part in parts):
            continue
        if (differentiate := kernel_gradient(spec)) is not None:
            grad, out = (parts[0], results[0]) if len(results) == 1 else (tuple(parts), results)
            answer = differentiate(grad, out, *operands, **args)
            add(seen, () if answer is None else as_values(answer))
        elif spec.decompose is not None:
            varied = [operand if value in active else None for value, operand in zip(seen, operands, strict=True)]
            add(seen, pull_back(partial(_decomposed, spec, operands, args), varied, parts))
        else:
            raise OarlockError(f"the kernel {spec.name!r} has neither a gradient nor a decomposition")
    return [found.get(value) for value in aliases]


def _active(steps: Sequence[_Step], inputs: Sequence[Value | None]) -> set[Value]:
    """Return the values that vary with the inputs."""
    active = {value for value in inputs if value is not None and value.dtype in FLOATS | COMPLEX}
    for spec, seen, _, results in steps:
        if spec and spec.side_effects:
            raise OarlockError(f"no gradient can be derived through {spec.name}, which has side effects")
        if not active.isdisjoint(seen):
            if spec is None:
                raise OarlockError("an input that is used as a plain number has no gradient; leave it out of `wrt`")
            active.update(value for value in results if value.dtype in FLOATS | COMPLEX)
    return active


def _decomposed(spec: Any, operands: Sequence[Value | None], args: Mapping[str, Any], *varied: Value | None) -> Any:
    return spec.decompose(*(held if x is None else x for x, held in zip(varied, operands, strict=True)), **args)
