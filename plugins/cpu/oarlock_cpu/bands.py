"""Runs consecutive steps together, a band of rows at a time, so that large tensors between them stay in the cache.

The steps keep their code and their items, and so their results. Only the address of each tensor between them changes:
it is shifted for each band, so that the part in use falls in a window of the thread's own memory. What the next band
needs too is moved to the window's front. A thread that begins elsewhere computes that anew.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, Tensor
from oarlock.extend import ITEM_SIZE
from oarlock_cpu import host, tiles
from oarlock_cpu.jobs import MAX_CHUNK_CYCLES, words_of
from oarlock_cpu.tiles import place_of, routine
from oarlock_lang import Launch, Step, Tracer, at_least, where

# A tensor is worth keeping out of memory from this many bytes a thread on.
_LARGE_BYTES = 500_000
# The windows aim at this size together, and share the second-level cache with at most so many bytes of weights.
_WINDOW_BYTES, _WEIGHT_BYTES = 700_000, 450_000
# Whole items may make the windows so many times larger.
_MAX_GROWTH = 2
_MAX_CALLS, _MAX_WORDS = 8, 256
# The share of the work that may be done twice, where threads begin.
_MAX_REPEATED = 0.1


@routine
def banded(k: Tracer, steps: Any, words: Any, patches: Any, items: Any, windows: Any) -> None:
    """`steps` has each one's code, and where its `words` and `patches` begin. A patch is a word and a window.

    By band, `items` has each step's first and end, and `windows` each one's place and its tensor's first byte and end.
    """
    memory, held, args = tiles.scratch(k).at(host.SCRATCH // 4), tiles.held(k), k.local("index", _MAX_WORDS)
    for band in k.items():
        follows = (held[1] == band - 1) & (band > 0)
        held[1] = band
        for n in k.range(where(follows, windows.shape[1], 0)):
            front, first = memory.at(windows[band, n, 0] >> 2), windows[band, n, 1]
            kept = front.at(first - windows[band - 1, n, 1] >> 2)
            for j in k.range(0, windows[band - 1, n, 2] - first + 3 >> 2, host.LANES):
                front.store(j, kept.load(j, host.LANES), host.LANES)
        for n in k.range(items.shape[1]):
            for word in k.range(steps[n, 1], steps[n + 1, 1]):
                args[word - steps[n, 1]] = words[word]
            for patch in k.range(steps[n, 2], steps[n + 1, 2]):
                place, first = (windows[band, patches[patch, 1], column] for column in (0, 1))
                args[patches[patch, 0]] = tiles.address(k, memory) + place - first
            start = k.var(items[band, n, 0])
            with k.when(follows):
                start.set(at_least(start, items[band - 1, n, 1]))
            held[0] = -1
            with k.when(start < items[band, n, 1]):
                code = tiles.memory_at(k, steps[n, 0])
                k.native("call void {0.name}({1}, {2}, {3}, ptr %scratch)", None, code, args, start, items[band, n, 1])


def _call_of(steps: list[Step]) -> Any:
    return steps[0].launch.call


class _Span(NamedTuple):
    #: Which buffer of its step it is, and which window it lies in, if any.
    position: int
    window: int | None
    #: In bytes: where each group of items begins and ends, widened so that neither ever goes back.
    firsts: Array
    ends: Array


class _Member(NamedTuple):
    step: Step
    items: int
    #: The output's is first.
    spans: list[_Span]


def _members(calls: Sequence[list[Step]]) -> list[_Member] | None:
    """Return None if a step does not say where it reads a window, or if the result would overwrite an input."""
    members, windows, read = [], dict[int, int](), list[Tensor]()
    for number, steps in enumerate(calls):
        call = _call_of(steps)
        inputs, (out,), is_last = [x for x in call.inputs if x and x.nbytes], call.outputs, steps is calls[-1]
        if is_last and any(
            place_of(x) < place_of(out) + out.nbytes and place_of(out) < place_of(x) + x.nbytes for x in read
        ):
            return None
        unseen = windows.keys() & map(place_of, inputs)
        read += [x for x in inputs if place_of(x) not in windows]
        for step in steps:
            reach, spans = step.launch.reach(), list[_Span]()  # type: ignore[misc]
            for x, firsts, ends in reach.spans:
                window = windows.get(place_of(x)) if spans else None if is_last else number
                position, size = [each is x for each in step.buffers].index(True), ITEM_SIZE[x.dtype]
                firsts, ends = np.minimum.accumulate(firsts[::-1])[::-1], np.maximum.accumulate(ends)
                spans.append(_Span(position, window, firsts * size, ends * size))
            if place_of(reach.spans[0][0]) != place_of(out):
                return None
            unseen -= {place_of(x) for x, _, _ in reach.spans[1:]}
            members.append(_Member(step, reach.items, spans))
        if unseen:
            return None
        windows[place_of(out)] = number
    return members


def _cut(members: list[_Member], count: int, bands: int) -> tuple[Array, Array]:
    """Return, by band, each member's first group and end, and the first byte and end of `count` windows' tensors."""
    needed, held = np.tile([2**62, 0], (2, count, bands, 1))
    groups = []
    for _, _, (out, *inputs) in reversed(members):
        if out.window is None:
            ends = np.arange(bands + 1) * len(out.firsts) // bands
            first, end = ends[:-1], ends[1:]
        else:
            first = out.ends.searchsorted(needed[out.window, :, 0], "right")
            end = out.firsts.searchsorted(needed[out.window, :, 1])
        groups.append(np.stack([first, end], 1))
        for span, table in [(out, held), *((x, table) for x in inputs for table in (needed, held))]:
            if span.window is not None:
                low, high = table[span.window].T
                np.minimum(low, span.firsts.take(first, mode="clip"), out=low)
                np.maximum(high, span.ends.take(end - 1, mode="clip"), out=high)
    held[..., 0] &= -64
    return np.stack(groups[::-1], 1), held.swapaxes(0, 1)


def _launch(calls: Sequence[list[Step]], threads: int) -> Launch | None:
    if (members := _members(calls)) is None:
        return None
    total = sum(_call_of(steps).outputs[0].nbytes for steps in calls[:-1])
    bands = min(-(-total * 3 // 2 // _WINDOW_BYTES // threads) * threads, len(members[-1].spans[0].firsts))
    groups, held = _cut(members, len(calls) - 1, bands)
    sizes = (held[..., 1] - held[..., 0]).max(0) + 2 * host.SLACK & -64
    items = groups * np.array([[member.items] for member in members])
    cycles = np.array([member.step.launch.cycles for member in members])
    work, repeated = cycles @ [member.step.launch.items for member in members], (items[:-1, :, 1] - items[1:, :, 0])
    is_wasteful = bands < 2 * threads or (threads - 1) * (repeated @ cycles).max() > _MAX_REPEATED * work
    is_slow_to_stop = work / bands > MAX_CHUNK_CYCLES
    if is_wasteful or is_slow_to_stop or sizes.sum() > min(host.WINDOWS, _MAX_GROWTH * _WINDOW_BYTES):
        return None
    table, words, patches = [], list[int](), list[tuple[int, int]]()
    for step, _, spans in members:
        table.append((step.program, len(words), len(patches)))
        words += words_of(step)
        patches += [(span.position, span.window) for span in spans if span.window is not None]
    windows = np.dstack([np.broadcast_to(sizes.cumsum() - sizes, held.shape[:2]), held])
    tables = [*table, (0, len(words), len(patches))], words, patches, items, windows
    launch = banded(bands, work / bands, *(np.array(x, np.int64) for x in tables))
    launch.origin, launch.members = members[0].step.launch.origin, [member.step for member in members]
    return launch


def _can_join(steps: list[Step]) -> bool:
    call = _call_of(steps)
    fits = (x.launch.reach and len(x.buffers) + len(x.words) <= _MAX_WORDS for x in steps)
    are_apart = len(steps) == 1 or all(x.launch.is_apart for x in steps)
    return call is not None and len(call.outputs) == 1 and all(fits) and are_apart


def _starts(calls: Sequence[list[Step]], large: int) -> list[int]:
    """Return where a run that ends with the last call may begin, earliest first."""
    starts, spent, weights = list[int](), dict[int, int](), 0
    if not (last := _call_of(calls[-1])) or all(x.nbytes < large for x in last.spent):
        return starts
    for index in range(len(calls) - 1, max(len(calls) - 1 - _MAX_CALLS, -1), -1):
        call = _call_of(calls[index])
        if not _can_join(calls[index]):
            break
        weights += sum(x.nbytes for x in call.inputs if x is not None and x.memory is not call.outputs[0].memory)
        if index < len(calls) - 1:
            if weights > _WEIGHT_BYTES or (nbytes := spent.pop(place_of(call.outputs[0]), None)) is None:
                break
            if nbytes >= large:
                starts.insert(0, index)
        # An empty tensor shares its address with another.
        spent |= {place_of(x): x.nbytes for x in call.spent if x.nbytes}
        if max(spent.values(), default=0) < large:
            break
    return starts


def joined(steps: Sequence[Step], threads: int) -> list[Step | Launch]:
    """Return the steps, with a launch in the place of each run that gains by bands."""
    calls = [list(group) for _, group in itertools.groupby(steps, lambda step: id(step.launch.call))]
    found: list[Step | Launch] = []
    while calls:
        for start in _starts(calls, _LARGE_BYTES * threads):
            if launch := _launch(calls[start:], threads):
                found.append(launch)
                del calls[start:]
                break
        else:
            found += reversed(calls.pop())
    return found[::-1]
