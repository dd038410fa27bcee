"""Where tensors live while a stage runs: at offsets in an arena."""

from __future__ import annotations

import ctypes
import sys
import weakref
from collections.abc import Mapping
from typing import Any

from oarlock._running.profile import Profiler
from oarlock_core.device import Device
from oarlock_core.errors import OarlockError, blame


def trim_heap() -> None:
    """Return the host's freed memory to the system. glibc otherwise keeps blocks of up to 32 MB for itself."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class OffsetAllocator:
    """Gives each tensor the lowest gap that fits among those alive.

    Until it has `roomy_bytes` it would rather grow than cut up a freed block: see `Device.roomy_bytes`. No tensor lies
    across a multiple of `largest_bytes`, where the arena's next allocation starts.
    """

    def __init__(self, alignment: int, roomy_bytes: int = 0, largest_bytes: int = Device.largest_bytes) -> None:
        self.size = 0
        self._alignment, self._roomy_bytes, self._largest = alignment, roomy_bytes, largest_bytes
        self._gaps: list[tuple[int, int]] = []
        #: The starts of the freed blocks that wait for a tensor of their own size, by that size.
        self._whole: dict[int, list[int]] = {}

    def allocate(self, nbytes: int) -> tuple[int, int]:
        """Return the start and end of a block."""
        if (nbytes := nbytes + -nbytes % self._alignment) > self._largest:
            raise OarlockError(f"out of memory: a tensor of {nbytes:,} bytes is past the device's {self._largest:,}")
        if starts := self._whole.get(nbytes):
            start = starts.pop()
            return start, start + nbytes
        if self.size + nbytes > self._roomy_bytes and all(end - start < nbytes for start, end in self._gaps):
            for size, starts in self._whole.items():
                while starts:
                    self._open_up(start := starts.pop(), start + size)
        for index, (low, end) in enumerate([*self._gaps, (self.size, self.size)]):
            start = low + -low % self._largest if low % self._largest + nbytes > self._largest else low
            if end - start >= nbytes or end == self.size:
                self._gaps[index : index + 1] = [(a, b) for a, b in ((low, start), (start + nbytes, end)) if a < b]
                break
        self.size = max(self.size, start + nbytes)
        return start, start + nbytes

    def free(self, start: int, end: int) -> None:
        if start < end and self._roomy_bytes:
            self._whole.setdefault(end - start, []).append(start)
        elif start < end:
            self._open_up(start, end)

    def _open_up(self, start: int, end: int) -> None:
        apart = []
        for gap in self._gaps:
            if gap[1] == start or gap[0] == end:
                start, end = min(start, gap[0]), max(end, gap[1])
            else:
                apart.append(gap)
        self._gaps = sorted([*apart, (start, end)])


class Arena:
    """Memory on each device, which one run at a time uses for all its plans."""

    def __init__(self, profiler: Profiler | None = None) -> None:
        #: If there is one, each kernel is bound and timed on its own.
        self.profiler = profiler
        self.memory: dict[Device, list[Any]] = {}
        self._sizes: dict[Device, int] = {}
        #: What has been bound to this memory, by plan.
        self.bound: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        #: How to do its last run again, if there is a `Repeat` for that.
        self.repeat: Any = None
        #: By stage, its latest `Binding`.
        self.latest: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def reserve(self, sizes: Mapping[Device, int]) -> None:
        for device, size in sizes.items():
            if size > self._sizes.get(device, -1):
                self.bound.clear()
                self.latest.clear()
                self.memory.pop(device, None)
                self._sizes.pop(device, None)
                with blame(f"cannot allocate {size:,} bytes on {device.place}"):
                    most = device.largest_bytes
                    self.memory[device] = [device.allocate(min(size - n, most) or 1) for n in range(0, size + 1, most)]
                self._sizes[device] = size
