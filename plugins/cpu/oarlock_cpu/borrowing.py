"""Points a job at the caller's own arrays: inputs that it only moves, and results."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, BoundCall, HostDevice, Tensor
from oarlock_cpu import host
from oarlock_cpu.tiles import place_of
from oarlock_lang import Step


class Use(NamedTuple):
    """A call's steps, each with the words that the job gives it. Those begin with the addresses of its buffers."""

    call: BoundCall
    steps: list[tuple[Step, memoryview]]

    def can_move(self, tensor: Tensor) -> bool:
        """Return whether the steps find the tensors in its memory only by their own addresses."""
        operands, given = (
            {x.offset for x in tensors if x and x.memory is tensor.memory and x.size}
            for tensors in (
                (*self.call.inputs, *self.call.outputs),
                [x for step, _ in self.steps for x in step.buffers],
            )
        )
        return given == operands and not any(step.launch.is_pinned for step, _ in self.steps)

    def words_at(self, place: int) -> list[memoryview]:
        return [own[n : n + 1] for step, own in self.steps for n, x in enumerate(step.buffers) if _is_among([x], place)]


def _with_words(steps: Sequence[Step], words: memoryview) -> Iterator[tuple[Step, memoryview]]:
    for step in steps:
        if step.launch.members:
            yield from _with_words(step.launch.members, HostDevice.view(step.buffers[1]).data)
        else:
            yield step, words
        words = words[len(step.buffers) + len(step.words) :]


def uses_of(steps: Sequence[Step], words: memoryview) -> dict[int, list[Use]]:
    """Return, by address, the calls that have a tensor there."""
    found = defaultdict(list)
    for _, group in itertools.groupby(_with_words(steps, words), lambda x: id(x[0].launch.call)):
        own = list(group)
        if (call := own[0][0].launch.call) is None:
            return {}
        for place in {place_of(x) for x in (*call.inputs, *call.outputs) if x}:
            found[place].append(Use(call, own))
    return found


def _is_among(tensors: Sequence[Tensor | None], place: int) -> bool:
    """An empty tensor shares its address with another."""
    return any(x and place_of(x) == place and x.size for x in tensors)


def _point(words: Sequence[memoryview], address: int) -> None:
    for word in words:
        word[0] = address


def borrower(tensor: Tensor, uses: Sequence[Use]) -> Callable[[Any], bool] | None:
    """The caller's array has no slack after it, so only exact launches may read it."""
    place, words = place_of(tensor), list[memoryview]()

    def borrow(array: Any) -> bool:
        can = isinstance(array, np.ndarray) and (flags := array.flags).c_contiguous and flags.aligned
        _point(words, host.address_of(array) if can else place)
        return can

    for use in uses:
        if _is_among(use.call.outputs, place):  # the input's last reader had nothing to do, and is not in the job
            break
        if _is_among(use.call.inputs, place):
            if not (use.can_move(tensor) and all(step.launch.is_exact for step, _ in use.steps)):
                break
            words += use.words_at(place)
            if _is_among(use.call.spent, place):
                return borrow
    return None


def deliverer(tensor: Tensor, uses: Sequence[Use]) -> Callable[[], Array] | None:
    """A tensor that the result has overwritten moves with it."""
    place, words = place_of(tensor), list[memoryview]()
    dtype, alignment = np.dtype(tensor.dtype), tensor.device.alignment
    room = tensor.size + (alignment + host.SLACK) // dtype.itemsize

    def deliver() -> Array:
        start = host.address_of(memory := np.empty(room, dtype))
        _point(words, start + -start % alignment)
        return np.ndarray(tensor.shape, dtype, memory, -start % alignment)

    for use in reversed(uses):
        reads, writes = _is_among(use.call.inputs, place), _is_among(use.call.outputs, place)
        if reads or writes:
            if not use.can_move(tensor):
                break
            words += use.words_at(place)
            if not reads:
                return deliver
    return None
