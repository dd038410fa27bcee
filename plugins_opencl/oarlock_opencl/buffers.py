"""Device memory, with a pool of the buffers that are no longer in use; and pinned memory for transfers."""

from __future__ import annotations

import collections
import os
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from oarlock import Array, OarlockError
from oarlock_opencl.driver import cl

_POOL_VARIABLE = "OARLOCK_OPENCL_POOL_MB"
_LARGE, _MAX_PINNED = 2**22, 2**28


class Memory:
    """A buffer, which goes back to its pool when nothing refers to it. The queue is in order, so that is safe."""

    __slots__ = ("__weakref__", "_pool", "buffer", "derived", "size")

    def __init__(self, buffer: Any, size: int, pool: BufferPool) -> None:
        self.buffer, self.size, self._pool = buffer, size, pool
        #: Tensors that were computed from constant contents, and are to go when those do.
        self.derived: dict[object, Any] = {}

    def __del__(self) -> None:
        self._pool.give_back(self.buffer, self.size)


class BufferPool:
    def __init__(self, queue: Any) -> None:
        self._queue, device = queue, queue.device
        self._largest, self._capacity, self._name = device.max_mem_alloc_size, device.global_mem_size, device.name
        megabytes = os.environ.get(_POOL_VARIABLE)
        if megabytes is not None and not megabytes.isdecimal():
            raise OarlockError(f"{_POOL_VARIABLE} must be a whole number, found {megabytes!r}")
        #: The most bytes to keep for reuse.
        self.cap = min(2**28, self._capacity // 8) if megabytes is None else int(megabytes) << 20
        #: Bytes in use or kept, and those that are kept.
        self.total = self.kept = 0
        self._free: collections.defaultdict[int, list[Any]] = collections.defaultdict(list)
        self._lock = threading.RLock()  # the garbage collector may give back while we take

    def take(self, nbytes: int) -> Memory:
        if nbytes > self._largest:
            raise OarlockError(f"out of memory: {self._name} allocates at most {self._largest:,} bytes at a time")
        # Eight sizes to each power of two, so that buffers fit again and waste little.
        size = min(nbytes + -nbytes % (1 << max(8, nbytes.bit_length() - 4)), self._largest)
        with self._lock:
            if self._free.get(size):
                self.kept -= size
                return Memory(self._free[size].pop(), size, self)
            if size >= _LARGE:  # an arena that has grown would otherwise leave each of its old sizes here
                self.clear()
            buffer = self._create(size)
            if buffer is None:
                self.clear()
                buffer = self._create(size)
            if buffer is None:
                used = f"{self.total:,} of its {self._capacity:,} are in use here"
                raise OarlockError(f"out of memory: {self._name} cannot give {size:,} more bytes; {used}")
            self.total += size
            return Memory(buffer, size, self)

    def _create(self, size: int) -> Any:
        if self.total + size > self._capacity:
            return None
        try:
            buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, size)
            # Drivers allocate at first use, so use it now, while a failure can still be told apart.
            cl.enqueue_fill_buffer(self._queue, buffer, b"\0", 0, 1)
        except cl.Error as error:
            if not error.what.is_out_of_memory():
                raise
            return None
        return buffer

    def give_back(self, buffer: Any, size: int) -> None:
        with self._lock:
            if self.kept + size <= self.cap:
                self._free[size].append(buffer)
                self.kept += size
            else:
                self.total -= size

    def clear(self) -> None:
        with self._lock:
            self._free.clear()
            self.total, self.kept = self.total - self.kept, 0


class Staging:
    """Pinned host memory, which a GPU reads and writes directly. The driver would copy any other through its own."""

    def __init__(self, queue: Any) -> None:
        self._queue, self._total, self._lock = queue, 0, threading.Lock()
        self._free: collections.defaultdict[int, list[Array]] = collections.defaultdict(list)

    def take(self, nbytes: int) -> Array | None:
        """Return at least that many bytes, or None if too much is pinned already."""
        size = max(1 << (nbytes - 1).bit_length(), 4096)
        with self._lock:
            if self._free[size]:
                return self._free[size].pop()
            if self._total + size > _MAX_PINNED:
                return None
            try:
                buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, size)
                access = cl.map_flags.READ | cl.map_flags.WRITE
                block, _ = cl.enqueue_map_buffer(self._queue, buffer, access, 0, (size,), np.uint8)
            except cl.Error:  # the system limits what may be pinned
                return None
            self._total += size
            return block

    def give_back(self, blocks: Iterable[Array]) -> None:
        with self._lock:
            for block in blocks:
                self._free[block.size].append(block)

    def clear(self) -> None:
        with self._lock:
            self._total -= sum(size * len(blocks) for size, blocks in self._free.items())
            self._free.clear()
