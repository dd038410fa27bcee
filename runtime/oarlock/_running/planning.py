"""Plans: where a stage's tensors lie, for one input shape."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from oarlock._compiler.schedule import Schedule
from oarlock._running.memory import OffsetAllocator
from oarlock_core.device import Device, HostDevice, Place
from oarlock_core.dtypes import ITEM_SIZE

# A tensor that has grown by less than this factor, as a decoder's cache does at each token, gets that factor
# more room. That is only in host memory: other devices have less to spare.
_CREEPING = 1.25


class Offsets(NamedTuple):
    starts: dict[int, int]
    sizes: dict[Device, int]
    #: The most bytes that each buffer has room for.
    rooms: list[int]
    #: Each output that takes the memory of an input, with that input.
    overwrites: dict[int, int]


@dataclass(frozen=True, eq=False)
class Plan:
    """It holds no memory, so threads share it."""

    #: The value of everything on the tape.
    values: list[Any]
    offsets: Offsets


def make_plan(schedule: Schedule, devices: Mapping[Place, Device], values: list[Any], latest: Plan | None) -> Plan:
    """Keep the latest plan's offsets if they fit well, since a kernel whose tensors stay put is not bound again."""
    nbytes = [math.prod(values[shape]) * ITEM_SIZE[dtype] for _, shape, dtype, _ in schedule.buffers]
    pairs = ((step.outputs[0], step.reuses) for step in schedule.steps if step.reuses is not None)
    overwrites = {output: reused for output, reused in pairs if nbytes[output] == nbytes[reused]}
    if latest is not None:
        rooms = latest.offsets.rooms
        fits = all(size <= room <= size * _CREEPING for size, room in zip(nbytes, rooms, strict=True))
        if fits and overwrites == latest.offsets.overwrites:
            return Plan(values, latest.offsets)
        for index, (place, shape, dtype, _) in enumerate(schedule.buffers):
            before, device = math.prod(latest.values[shape]) * ITEM_SIZE[dtype], devices[place]
            if before < nbytes[index] < before * _CREEPING and isinstance(device, HostDevice):
                nbytes[index] = max(min(int(nbytes[index] * _CREEPING), device.largest_bytes), nbytes[index])
        for output, reused in overwrites.items():
            nbytes[output] = nbytes[reused]
    return Plan(values, _lay_out(schedule, devices, nbytes, overwrites))


def _lay_out(
    schedule: Schedule, devices: Mapping[Place, Device], rooms: list[int], overwrites: dict[int, int]
) -> Offsets:
    allocators = {place: OffsetAllocator(x.alignment, x.roomy_bytes, x.largest_bytes) for place, x in devices.items()}
    blocks = {index: allocators[schedule.buffers[index].place].allocate(rooms[index]) for index in schedule.loads}
    for step in schedule.steps:
        reused = overwrites.get(step.outputs[0]) if step.outputs else None
        for index in step.outputs:
            blocks[index] = (
                blocks[overwrites[index]] if index in overwrites else allocators[step.place].allocate(rooms[index])
            )
        for index in step.frees:
            if index != reused:
                allocators[schedule.buffers[index].place].free(*blocks[index])
    sizes = {devices[place]: allocator.size for place, allocator in allocators.items()}
    return Offsets({index: start for index, (start, _) in blocks.items()}, sizes, rooms, overwrites)
