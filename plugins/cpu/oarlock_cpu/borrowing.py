"""Lets a job read an input where its owner has it, if the job would only copy or transpose it anyway."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock import Array, HostDevice, Tensor
from oarlock_cpu.tiles import place_of
from oarlock_lang import Step

# Only these read nothing past a tensor's end, and each element once, so that its alignment does not matter.
_MOVERS = "k_copy", "k_interleaving", "k_transposing"
# A smaller input is copied as quickly.
_MIN_BYTES = 2**15


def _words_at(tensor: Tensor, steps: Sequence[Step], words: Array) -> list[Array] | None:
    """Return the words that hold an input's address, or None unless movers alone read it, and then it is spent."""
    found, place, start, last = [], place_of(tensor), 0, None
    for step in steps:
        is_banded = step.launch.kept_alive is not None
        members: Any = step.launch.kept_alive if is_banded else [step]
        own, at = (HostDevice.view(step.buffers[1]), 0) if is_banded else (words, start)
        start += len(step.buffers) + len(step.words)
        for member in members:
            if (call := member.launch.call) is None:
                return None
            if last is not None and call is not last:
                return found
            if any(x and x.nbytes and place_of(x) == place for x in call.inputs):
                if member.launch.variant.routine.name not in _MOVERS:
                    return None
                found += [own[at + n : at + n + 1] for n, x in enumerate(member.buffers) if place_of(x) == place]
                last = call if any(x.nbytes and place_of(x) == place for x in call.spent) else None
            at += len(member.buffers) + len(member.words)
    return None if last is None else found


def lender(tensor: Tensor, steps: Sequence[Step], words: Array) -> Callable[[Any], bool] | None:
    if tensor.nbytes < _MIN_BYTES or (places := _words_at(tensor, steps, words)) is None:
        return None

    def lend(array: Any) -> bool:
        can = isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.aligned
        address = array.ctypes.data if can else place_of(tensor)
        for word in places:
            word[0] = address
        return can

    return lend
