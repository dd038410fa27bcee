"""The device: one in-order queue, which is waited for only when the host needs a result."""

from __future__ import annotations

import atexit
import contextlib
import struct
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import Array, BoundCall, OarlockError, Tensor
from oarlock_lang import CompilingDevice, CRenderer, Faults, Launch, Source, Step, ceil_div
from oarlock_opencl.buffers import BufferPool, Memory, Staging
from oarlock_opencl.custom import FOREIGN
from oarlock_opencl.discovery import check_process, kind_of
from oarlock_opencl.driver import cl
from oarlock_opencl.geometry import SCRATCH_BYTES, choose_geometry
from oarlock_opencl.programs import Builder, Built, cache_folder

# Copies to the device are staged on the host until the next wait. Past this many bytes, we wait.
_MAX_STAGED = 2**26
_WINDOW_BYTES = 2**25
# On a CPU a work-item does about this many cycles of items, since starting one costs as much as a small item.
_WORK_ITEM_CYCLES = 2000


class _Bound(NamedTuple):
    kernel: Any
    args: list[Any]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]


def _windows(bound: list[_Bound], steps: list[Step]) -> list[list[_Bound]]:
    """Cut launches into runs that each touch about `_WINDOW_BYTES`. Other threads' runs may come between them."""
    windows, nbytes = list[list[_Bound]](), _WINDOW_BYTES
    for item, step in zip(bound, steps, strict=True):
        if nbytes >= _WINDOW_BYTES and not step.launch.follows:
            windows.append([])
            nbytes = 0
        windows[-1].append(item)
        nbytes += sum(x.nbytes for x in step.buffers)
    return windows


class _Pending(threading.local):
    """What this thread has enqueued since it last waited."""

    def __init__(self) -> None:
        self.transfers: list[Any] = []  # dropping the event of a transfer would wait for it
        self.staged = 0
        self.pinned: list[Array] = []
        self.reports: list[tuple[Faults, Array]] = []


class OpenCLDevice(CompilingDevice):
    alignment = 128  # a vector of 16 doubles

    def __init__(self, place: oarlock.Place, device: Any) -> None:
        super().__init__(place)
        check_process()
        self.context = cl.Context([device])  # Intel's runtime ends it with our last reference, despite its queue
        self.queue = cl.CommandQueue(self.context)
        self.buffers, self._builder = BufferPool(self.queue), Builder(self.context, self.cache)
        self.cache_folder = cache_folder(device)
        limits = min(device.max_work_group_size, device.max_work_item_sizes[0]), device.local_mem_size
        is_gpu = kind_of(device) != "CPU"
        self.geometry = choose_geometry(
            is_gpu, device.max_compute_units, *limits, self.cache_folder, device.native_vector_width_float
        )
        self.largest_bytes = device.max_mem_alloc_size & -self.alignment
        self._staging = Staging(self.queue) if self.geometry.is_gpu else None
        self._pending, self._enqueueing = _Pending(), threading.Lock()
        self._parts: dict[int, tuple[Any, Any]] = {}
        self._scratch: Callable[[], Memory | None] = lambda: None
        atexit.register(self._drain)

    @property
    def renderer(self) -> CRenderer:  # type: ignore[override]
        return self.geometry.renderer

    def allocate(self, nbytes: int) -> Any:
        check_process()
        return self.buffers.take(nbytes)

    def scratch(self) -> Memory:
        """Return `SCRATCH_BYTES` of memory that all plans share, while there are any. See `Launch.follows`."""
        memory = self._scratch() or self.allocate(SCRATCH_BYTES)
        self._scratch = weakref.ref(memory)
        return memory

    def _pinned(self, like: Tensor) -> Array | None:
        """Return an array in pinned memory, which is this thread's until it has waited."""
        if self._staging is None or (block := self._staging.take(like.nbytes)) is None:
            return None
        self._pending.pinned.append(block)
        return np.ndarray(like.shape, like.dtype, block)

    def upload(self, array: Array) -> Tensor:
        """What is copied only once does not repay the pinning."""
        tensor = self.empty(array.shape, array.dtype.name)
        if array.size:
            self._send(tensor, array)
        return tensor

    def write(self, target: Tensor, source: Array) -> None:
        check_process()
        if (pinned := self._pinned(target)) is not None:
            np.copyto(pinned, source)
            pinned.setflags(write=False)
        self._send(target, source if pinned is None else pinned)

    def _send(self, target: Tensor, source: Array) -> None:
        staged, pending = (np.array if source.flags.writeable else np.asarray)(source, order="C"), self._pending
        buffer, offset = target.memory.buffer, target.offset
        pending.transfers.append(cl.enqueue_copy(self.queue, buffer, staged, dst_offset=offset, is_blocking=False))
        pending.staged += staged.nbytes + 4096
        if pending.staged > _MAX_STAGED:
            self.synchronize()

    def read(self, source: Tensor) -> Array:
        return self.read_all([source])[0]

    def read_all(self, sources: Sequence[Tensor]) -> list[Array]:
        check_process()
        pinned = list(map(self._pinned, sources))
        arrays = [np.empty(x.shape, x.dtype) if own is None else own for x, own in zip(sources, pinned, strict=True)]
        for array, source in zip(arrays, sources, strict=True):
            options = {"src_offset": source.offset, "is_blocking": array is arrays[-1]}
            self._pending.transfers.append(cl.enqueue_copy(self.queue, array, source.memory.buffer, **options))
        arrays = [array if own is None else own.copy() for array, own in zip(arrays, pinned, strict=True)]
        self._waited()
        return arrays

    def copy(self, target: Tensor, source: Tensor) -> None:
        check_process()
        offsets = {"src_offset": source.offset, "dst_offset": target.offset}
        cl.enqueue_copy(self.queue, target.memory.buffer, source.memory.buffer, byte_count=source.nbytes, **offsets)

    def synchronize(self) -> None:
        if self._pending.transfers:
            check_process()
            self.queue.finish()
            self._waited()

    def _waited(self) -> None:
        reports = self._pending.reports
        if self._staging:
            self._staging.give_back(self._pending.pinned)
        self._pending.__init__()  # type: ignore[misc]
        for faults, found in reports:
            faults.check(found)

    def compile(self, source: Source) -> Built:
        return self._builder.load(source) or self._builder.build([source])[0]

    def compile_all(self, sources: Sequence[Source]) -> None:
        for source in sources:
            if built := self.compile(source) if source.name.startswith(FOREIGN) else self._builder.load(source):
                self.programs[source.name] = built
        if missing := [source for source in sources if source.name not in self.programs]:
            self.programs.update(zip((source.name for source in missing), self._builder.build(missing), strict=True))

    def bind_kernel(self, kernel: oarlock.Kernel, call: BoundCall) -> Any:
        """Bind a call. If a built kernel allows smaller groups than the device does, take smaller ones from now on."""
        while True:
            launches: list[Launch] = super().bind_kernel(kernel, call)
            must_build = self.geometry.is_gpu or any(not x.variant.routine.version for x in launches)
            sources = self.compiled(launches) if must_build else []
            limits = [(self.programs[source.name].group_limit, source.team) for source in sources]
            limit = min((limit for limit, wanted in limits if limit < wanted), default=self.geometry.most_items)
            if limit >= self.geometry.most_items:
                return launches
            self.geometry = self.geometry.within(limit)

    def link_steps(self, steps: list[Step], faults: Faults | None, threads: int | None) -> Callable[[], None]:
        windows, queue = _windows(list(map(self._bind, steps)), steps), self._queue_for(threads)

        def run() -> None:
            check_process()
            if faults:
                cl.enqueue_fill_buffer(self.queue, faults.tensor.memory.buffer, b"\0", 0, faults.tensor.nbytes)
            self._run(windows, steps, queue)
            if faults:
                found = np.empty_like(faults.blank)
                reading = cl.enqueue_copy(self.queue, found, faults.tensor.memory.buffer, is_blocking=False)
                self._pending.transfers.append(reading)
                self._pending.reports.append((faults, found))

        return run

    def _bind(self, step: Step) -> _Bound:
        (kernel, group_limit), source, buffers, words, launch = step
        if max(map(abs, [launch.items, *launch.sizes, *(x.size for x in buffers)])) >= 2**31:
            raise OarlockError(f"{launch.origin}: a size, stride or padding is past the OpenCL device's limit of 2**31")
        team = (launch.renderer or self.renderer).team
        each = 1 if team > 1 else max(1, int(_WORK_ITEM_CYCLES / (launch.cycles + 1)))
        group = source.team or min(team, 1 << group_limit.bit_length() - 1)
        numbers = [*(x.offset for x in buffers), *words, launch.items, each]
        args = [*(x.memory.buffer for x in buffers), struct.pack(f"{len(numbers)}q", *numbers)]
        groups = launch.items if source.team else ceil_div(launch.items, each * group)
        return _Bound(kernel, args, (groups * group,), (group,))

    def _queue_for(self, threads: int | None) -> Any:
        """Return the queue of a part of the device, if that is a CPU with more cores than are wanted."""
        device = self.queue.device
        if threads is None or threads >= device.max_compute_units or kind_of(device) != "CPU":
            return self.queue
        if threads not in self._parts:
            try:
                # The specification promises a queue only for the devices that a context lists. PoCL takes their parts.
                part, *_ = device.create_sub_devices([cl.device_partition_property.EQUALLY, threads])
                # A part must outlive its queue, so one that another thread has stored meanwhile stays.
                self._parts.setdefault(threads, (part, cl.CommandQueue(self.context, part)))
            except cl.Error as error:
                message = f"{self.place} cannot keep to {threads} threads, and uses all its cores: {error}"
                warnings.warn(message, oarlock.OarlockWarning, stacklevel=2)
                self._parts.setdefault(threads, (device, self.queue))
        return self._parts[threads][1]

    def _run(self, windows: list[list[_Bound]], kept: object, queue: Any) -> None:
        """`kept` is the memory that the launches use, which must not go back to the pool before them."""
        ends: list[Any] = []
        for window in windows:
            if len(ends) > 1:  # what is enqueued cannot be taken back, so Ctrl-C needs most of it not to be yet
                ends[-2].wait()
                oarlock.check_stop()
            with self._enqueueing:  # plans share kernel objects, which hold their arguments until they are enqueued
                if queue is self.queue:
                    ends.append(self._enqueue(window, queue))
                    continue
                cl.enqueue_barrier(queue, [cl.enqueue_marker(self.queue)])
                self.queue.flush()
                try:
                    ends.append(self._enqueue(window, queue))
                finally:
                    cl.enqueue_barrier(self.queue, [cl.enqueue_marker(queue)])
                    queue.flush()

    def _enqueue(self, bound: list[_Bound], queue: Any) -> Any:
        for kernel, args, global_size, local_size in bound:
            try:
                kernel.set_args(*args)
                event = cl.enqueue_nd_range_kernel(queue, kernel, global_size, local_size)
            except cl.Error as error:
                cause = "out of memory or resources" if error.what.is_out_of_memory() else "failed"
                raise OarlockError(f"{self.place}: the kernel {kernel.function_name}: {cause}: {error}") from error
        return event

    def trim(self) -> None:
        self._drain()
        self.buffers.clear()
        if self._staging:
            self._staging.clear()

    def _drain(self) -> None:
        """Let work in flight end before the interpreter frees what it uses."""
        with contextlib.suppress(OarlockError):
            check_process()
            self.queue.finish()
