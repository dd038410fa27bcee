"""A card's address space, and the checked access to one tensor in it.

Only allocations have host memory behind them: a byte for each byte, and another that says whether it was written.
"""

from __future__ import annotations

import bisect
import weakref
from collections import deque
from typing import Any, NoReturn

import numpy as np

from oarlock import Array, OarlockError, Tensor
from oarlock_xpu.hardware.regions import Region


class DeviceMemory:
    """An allocation, as the host sees it: an address, which it cannot follow."""

    def __init__(self, space: AddressSpace, address: int, nbytes: int) -> None:
        self.address, self.nbytes = address, nbytes
        self._space = space
        self._cells: tuple[Array, Array] | None = np.empty(nbytes, np.uint8), np.zeros(nbytes, bool)

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise OarlockError(f"host access to {self!r}: only DMA reaches device memory")

    __array__ = __buffer__ = __bytes__ = __getitem__ = __setitem__ = _refuse

    def __repr__(self) -> str:
        return f"<{self.nbytes:,} bytes at {self.address:#x} on {self._space.card}>"


class AddressSpace:
    """Gives each allocation the lowest aligned gap that fits. Memory is freed when nothing refers to it."""

    def __init__(self, card: str, nbytes: int, alignment: int) -> None:
        self.card, self._nbytes, self._alignment = card, nbytes, alignment
        self._gaps = [(0, nbytes)]
        self._finalizers: weakref.WeakKeyDictionary[DeviceMemory, Any] = weakref.WeakKeyDictionary()
        # The garbage collector may free memory in the middle of an allocation, so it only leaves word here.
        self._freed: deque[tuple[int, int]] = deque()

    def _current_gaps(self) -> list[tuple[int, int]]:
        gaps = self._gaps
        while self._freed:
            start, end = self._freed.popleft()
            index = bisect.bisect(gaps, (start, end))
            if index < len(gaps) and gaps[index][0] == end:
                end = gaps.pop(index)[1]
            if index and gaps[index - 1][1] == start:
                index -= 1
                start = gaps.pop(index)[0]
            gaps.insert(index, (start, end))
        return gaps

    def _padded(self, nbytes: int) -> int:
        return max(nbytes + -nbytes % self._alignment, self._alignment)

    @property
    def used(self) -> int:
        return self._nbytes - sum(end - start for start, end in self._current_gaps())

    def has_room(self, nbytes: int) -> bool:
        return any(end - start >= self._padded(nbytes) for start, end in self._current_gaps())

    def allocate(self, nbytes: int) -> DeviceMemory:
        gaps, size = self._current_gaps(), self._padded(nbytes)
        for index, (start, end) in enumerate(gaps):
            if end - start >= size:
                try:
                    memory = DeviceMemory(self, start, nbytes)
                except MemoryError as error:
                    raise OarlockError(f"the host has no memory to simulate {nbytes:,} bytes of {self.card}") from error
                gaps[index : index + 1] = [(start + size, end)] if start + size < end else []
                self._finalizers[memory] = weakref.finalize(memory, self._freed.append, (start, start + size))
                return memory
        largest = max((end - start for start, end in gaps), default=0)
        state = f"{self.used:,} of {self._nbytes:,} are in use, and the largest gap has {largest:,}"
        raise OarlockError(f"{self.card} is out of memory: {nbytes:,} bytes were wanted, {state}")

    def release(self, memory: DeviceMemory) -> None:
        self.cells(memory, "the memory to release")
        memory._cells = None
        self._finalizers.pop(memory)()

    def cells(self, memory: object, role: str) -> tuple[Array, Array]:
        """Return the bytes of a live allocation of this card, and which of them were written."""
        if not isinstance(memory, DeviceMemory):
            raise OarlockError(f"{role} is not in device memory: found a {type(memory).__name__}")
        if memory._space.card != self.card:
            raise OarlockError(f"{role} is in another card's memory, {memory!r}")
        if memory._space is not self:
            raise OarlockError(f"{role} is in memory that was lost when {self.card} was reset; make a new Session")
        if memory._cells is None:
            raise OarlockError(f"use after release: {role} is in {memory!r}")
        return memory._cells


class TensorCells:
    """One tensor's elements. Every access is checked against this tensor, not the allocation that it shares."""

    def __init__(self, space: AddressSpace, tensor: Tensor, role: str) -> None:
        content, flags = space.cells(tensor.memory, role)
        self._tensor, self.role = tensor, role
        start, end, itemsize = tensor.offset, tensor.offset + tensor.nbytes, np.dtype(tensor.dtype).itemsize
        if start < 0 or end > len(content):
            raise OarlockError(f"out of bounds: {role} takes bytes {start:,} to {end:,} of {tensor.memory!r}")
        if start % itemsize:
            raise OarlockError(f"{role} is misaligned: {tensor.dtype} at byte {start:,}")
        self._flags = flags[start:end]
        self._values: Array = content[start:end].view(tensor.dtype)
        # An element's flags as one integer, and its value once they are all set.
        self._marks: Array = self._flags.view(f"u{itemsize}")
        self._written = int.from_bytes(b"\1" * itemsize, "little")
        self._is_complete = bool(self._flags.all())

    def __str__(self) -> str:
        return f"{self.role} ({self._tensor.dtype}{list(self._tensor.shape)})"

    def forget(self) -> None:
        """Count whatever the tensor holds as never written."""
        self._flags[:] = self._is_complete = False

    def require_complete(self) -> None:
        if not self._flags.all():
            missing = np.flatnonzero(self._marks != self._written)
            first = [int(index) for index in np.unravel_index(missing[0], self._tensor.shape)]
            raise OarlockError(f"it left {len(missing):,} elements of {self} unwritten, the first at {first}")

    def require_inside(self, region: Region, verb: str) -> None:
        if 0 not in region.shape:
            low, high = region.reach()
            if low < 0 or high >= len(self._values):
                outside = low if low < 0 else high
                raise OarlockError(f"out of bounds: it {verb} element {outside:,} of {self}")

    def _require_written(self, marks: Array) -> None:
        if missing := np.count_nonzero(marks != self._written):
            raise OarlockError(f"it reads {missing:,} elements of {self} before they are written")

    @staticmethod
    def _strided(flat: Array, region: Region) -> Array:
        if 0 in region.shape:
            return np.empty(region.shape, flat.dtype)
        strides = [stride * flat.itemsize for stride in region.strides]
        return np.ndarray(region.shape, flat.dtype, flat, region.start * flat.itemsize, strides)

    def read(self, region: Region) -> Array:
        self.require_inside(region, "reads")
        if not self._is_complete:
            self._require_written(self._strided(self._marks, region))
        return self._strided(self._values, region).copy()

    def write(self, region: Region, values: Array) -> None:
        self.require_inside(region, "writes")
        self._strided(self._values, region)[...] = values
        self._strided(self._marks, region)[...] = self._written

    def read_whole(self) -> Array:
        return self.read(Region.of(self._tensor))

    def write_whole(self, values: Array) -> None:
        self.write(Region.of(self._tensor), values)

    def read_at(self, offsets: Array) -> Array:
        if not self._is_complete:
            self._require_written(self._marks[offsets])
        return np.asarray(self._values[offsets])

    def write_at(self, offsets: Array, values: Array, combine: np.ufunc | None) -> None:
        """Assign, or combine with what is there, in the order of the offsets."""
        if combine is None:
            self._values[offsets], self._marks[offsets] = values, self._written
        else:
            self._require_written(self._marks[offsets])
            combine.at(self._values, offsets, values)
