"""Branches, loops, sequences and optionals. A sequence is a tuple of tensors, and an optional is what it holds."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock import OarlockError, Scope, require
from oarlock_onnx.schemas import controls

_NOTHING = frozenset[None]()


def _number(scope: Scope, held: Any) -> Any:
    require((array := scope.read(held)).size == 1, f"expected one element, found shape {list(array.shape)}")
    return array.item()


def _stacked(scope: Scope, items: Sequence[Any], axis: int) -> Any:
    require(len(items) > 0, "there is nothing to stack, so the shape of the result is unknown")
    return np.stack([scope.read(item) for item in items], axis)


@controls("If")
def _(scope: Scope, condition: Any, *, then_branch: int, else_branch: int) -> list[Any]:
    if scope.dry:
        scope.call_block(else_branch, [])
    return scope.call_block(then_branch if scope.dry or _number(scope, condition) else else_branch, [])


@controls("Loop")
def _(scope: Scope, count: Any, condition: Any, carried: list[Any], *, body: int, num_results: int) -> list[Any]:
    require(count is not None or condition is not None, "with no trip count and no condition it would never end")
    steps = range(1) if scope.dry else itertools.count() if count is None else range(_number(scope, count))
    going, kept = np.array(True) if condition is None else condition, len(carried)
    collected: list[list[Any]] = [[] for _ in range(num_results - kept)]
    for step in steps:
        if not scope.dry and condition is not None and not _number(scope, going):
            break
        going, *results = scope.call_block(body, [np.array(step, np.int64), going, *carried])
        carried = results[:kept]
        for items, item in zip(collected, results[kept:], strict=False):
            items.append(item)
    return [*carried, *(_stacked(scope, items, 0) for items in collected)]


def _scanned(scope: Scope, given: list[Any], body: int, count: int, attrs: dict[str, Any]) -> list[Any]:
    def setting(name: str, index: int) -> int:
        return int(attrs[name][index]) if attrs.get(name) else 0

    require(0 < count <= len(given), f"num_scan_inputs is {count}, but it has {len(given)} inputs")
    carried, kept, collected = given[:-count], len(given) - count, []
    lines = [
        np.moveaxis(scope.read(held), setting("scan_input_axes", at), 0)[
            :: 1 - 2 * setting("scan_input_directions", at)
        ]
        for at, held in enumerate(given[-count:])
    ]
    require(len(set(map(len, lines))) == 1, "the scanned inputs differ in length")
    for step in range(len(lines[0]))[: 1 if scope.dry else None]:
        results = scope.call_block(body, [*carried, *(np.array(line[step]) for line in lines)])
        carried = results[:kept]
        collected.append(results[kept:])
    if scope.dry:
        collected *= len(lines[0])
    ordered = (
        items[:: 1 - 2 * setting("scan_output_directions", at)] for at, items in enumerate(zip(*collected, strict=True))
    )
    return [*carried, *(_stacked(scope, items, setting("scan_output_axes", at)) for at, items in enumerate(ordered))]


@controls("Scan")
def _(scope: Scope, *inputs: Any, body: int, num_scan_inputs: int, op_version: int, **attrs: Any) -> list[Any]:
    if op_version > 8:
        return _scanned(scope, inputs[0], body, num_scan_inputs, attrs)
    require(inputs[0] is None, "sequence_lens is not supported")
    batch = zip(*map(scope.read, inputs[1]), strict=True)
    attrs = {"scan_input_directions": attrs["directions"]}
    found = [_scanned(scope, list(map(np.array, given)), body, num_scan_inputs, attrs) for given in batch]
    return [_stacked(scope, items, 0) for items in zip(*found, strict=True)]


def _items(sequence: Any) -> tuple[Any, ...]:
    if not isinstance(sequence, tuple):
        raise OarlockError("expected a sequence")
    return sequence


def _position(scope: Scope, held: Any, count: int, last: int) -> int:
    position = last if held is None or scope.dry else _number(scope, held)
    require(-count <= position <= last, f"position {position} is out of range for a sequence of {count}")
    return int(position + count if position < 0 else position)


controls("SequenceEmpty")(lambda scope, *, dtype: [()])
controls("SequenceConstruct")(lambda scope, items: [tuple(items)])
controls("SequenceLength")(lambda scope, sequence: [np.array(len(_items(sequence)), np.int64)])
controls("Optional")(lambda scope, held: [_NOTHING if held is None else held])
controls("OptionalHasElement")(lambda scope, held: [np.array(held is not None and held is not _NOTHING)])


@controls("OptionalGetElement")
def _(scope: Scope, held: Any) -> list[Any]:
    require(held is not _NOTHING, "the optional holds nothing")
    return [held]


@controls("SequenceAt")
def _(scope: Scope, sequence: Any, position: Any) -> list[Any]:
    return [_items(sequence)[_position(scope, position, len(sequence), len(sequence) - 1)]]


@controls("SequenceInsert")
def _(scope: Scope, sequence: Any, item: Any, position: Any) -> list[Any]:
    at = _position(scope, position, len(_items(sequence)), len(sequence))
    return [(*sequence[:at], item, *sequence[at:])]


@controls("SequenceErase")
def _(scope: Scope, sequence: Any, position: Any) -> list[Any]:
    at = _position(scope, position, len(_items(sequence)), len(sequence) - 1)
    return [(*sequence[:at], *sequence[at + 1 :])]


@controls("ConcatFromSequence")
def _(scope: Scope, sequence: Any, *, axis: int, new_axis: int) -> list[Any]:
    if new_axis:
        return [_stacked(scope, _items(sequence), axis)]
    return [np.concatenate([scope.read(item) for item in _items(sequence)], axis)]


@controls("SplitToSequence")
def _(scope: Scope, held: Any, split: Any, *, axis: int, keepdims: int) -> list[Any]:
    x, sizes = scope.read(held), np.array(1) if split is None else scope.read(split)
    fits = sizes.min(initial=0) >= 0 and sizes.sum() == x.shape[axis] if sizes.ndim else sizes > 0
    require(fits, f"cannot split axis {axis} of {list(x.shape)} into {sizes.tolist()}")
    parts = np.split(x, sizes.cumsum()[:-1] if sizes.ndim else range(int(sizes), x.shape[axis], int(sizes)), axis)
    return [tuple(part if keepdims or split is not None else part.squeeze(axis) for part in parts)]
