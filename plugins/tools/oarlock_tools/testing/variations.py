"""Calls near an op's example, which expose what is right only for its sizes or its attribute values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oarlock import FLOATS, Attribute, Operator

Arguments = Mapping[str, Any]
#: Shapes by slot and position in the slot.
Shapes = dict[tuple[str, int], tuple[int, ...]]


def other_attributes(operator: Operator, example: Arguments) -> Iterator[Arguments]:
    """Change one attribute at a time. The op may refuse the new value."""
    for name in operator.attr_names:
        if name == "op_version" and operator.since:  # that would be another declaration
            continue
        for value in _others(operator.info.attrs[name], example.get(name, operator.info.defaults.get(name))):
            yield {**example, name: value}


def _others(attr: Attribute, value: Any) -> list[Any]:
    if attr.choices:
        return [choice for choice in attr.choices if choice != value]
    if isinstance(value, list | tuple):
        return [list(items) for items in zip(*(_others(attr, item) for item in value), strict=False)]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        whole = isinstance(value, int) and "FLOAT" not in attr.type.name
        return [value + 1, value - 1] if whole else [1.5 * value + 0.375, 0.625 * value - 0.03125 * (not value)]
    return []


def other_sizes(operator: Operator, example: Arguments) -> Iterator[Arguments]:
    """Change equal sizes together, which keeps most calls valid; then each axis apart, in case they are unrelated."""
    shapes = _shapes(operator, example)
    for size, axis in sorted({(n, k) for shape in shapes.values() for k, n in enumerate(reversed(shape))}):
        yield _reshaped(operator, example, _replaced(shapes, size, 2 * size))
        yield _reshaped(operator, example, _replaced(shapes, size, 2 * size + 1, axis))


def degenerate(operator: Operator, example: Arguments) -> Iterator[Arguments]:
    """Make the tensors empty along each size in turn, and then 0-d."""
    shapes = _shapes(operator, example)
    for size in sorted({n for shape in shapes.values() for n in shape if n > 1}):
        yield _reshaped(operator, example, _replaced(shapes, size, 0))
    yield _reshaped(operator, example, dict.fromkeys(shapes, ()))


def _shapes(operator: Operator, example: Arguments) -> Shapes:
    """Arrays of integers are left out, since they may be indices or sizes."""
    return {
        (name, index): item if isinstance(item, tuple) else item.shape
        for name, slot in operator.info.inputs.items()
        if name in example
        for index, item in enumerate(example[name] if slot.is_list else [example[name]])
        if isinstance(item, tuple) or (isinstance(item, np.ndarray) and item.dtype.name in FLOATS and item.size)
    }


def _replaced(shapes: Shapes, old: int, new: int, from_end: int | None = None) -> Shapes:
    return {
        key: tuple(new if n == old and from_end in (None, len(shape) - 1 - k) else n for k, n in enumerate(shape))
        for key, shape in shapes.items()
    }


def _reshaped(operator: Operator, example: Arguments, shapes: Shapes) -> Arguments:
    changed, rng = dict(example), np.random.default_rng(0)

    def resized(item: Any, shape: tuple[int, ...]) -> Any:
        if isinstance(item, tuple):
            return shape
        # An array was chosen for the range of its values, so stay within that.
        low, high = np.nan_to_num(item, posinf=0, neginf=0).min(), np.nan_to_num(item, posinf=0, neginf=0).max()
        share = rng.random(shape)
        return item if shape == item.shape else np.asarray(low * (1 - share) + high * share, item.dtype)

    for (name, index), shape in shapes.items():
        if operator.info.inputs[name].is_list:
            changed[name] = [resized(item, shape) if k == index else item for k, item in enumerate(changed[name])]
        else:
            changed[name] = resized(changed[name], shape)
    return changed
