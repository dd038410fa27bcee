"""A card as the runtime sees it: the driver, which turns copies and launches into work on streams."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import oarlock
from oarlock import Array, BoundCall, OarlockError, Tensor
from oarlock_xpu.chips.description import DTYPES, Chip
from oarlock_xpu.hardware.costs import TICKS_PER_SECOND, Meter
from oarlock_xpu.hardware.faults import Faults
from oarlock_xpu.hardware.instructions import Core
from oarlock_xpu.hardware.memory import AddressSpace, DeviceMemory, TensorCells
from oarlock_xpu.hardware.streams import Download, Scheduler, Stream

#: What a kernel is: a function that issues instructions to a core.
Program = Callable[[Core, BoundCall], None]


class XpuDevice(oarlock.Device):
    """One card. The methods of `Device` order their own work; those called `submit_*` leave that to the caller."""

    def __init__(self, place: oarlock.Place, chip: Chip) -> None:
        super().__init__(place)
        self.chip, self.alignment = chip, chip.alignment
        self._name = f"{place.type}:{place.id}"
        self.faults = Faults(self._name)
        self._meter = Meter(chip)
        self._space = AddressSpace(self._name, chip.memory_bytes, chip.alignment)
        self._scheduler = Scheduler(self._meter, self.faults)
        self.dma, self.compute = self._scheduler.stream("dma"), self._scheduler.stream("compute")

    @property
    def counters(self) -> Counter[str]:
        """What the cost model has counted so far."""
        return self._meter.counts.copy()

    def allocate(self, nbytes: int) -> DeviceMemory:
        with self._scheduler.host():
            self.faults.on_allocation(nbytes)
            if not self._space.has_room(nbytes):  # queued work and unreachable sessions may be all that holds it
                self._scheduler.drain()
                gc.collect()
            return self._space.allocate(nbytes)

    def release(self, memory: DeviceMemory) -> None:
        """Free memory now, whatever still refers to it."""
        with self._scheduler.host():
            self._space.release(memory)

    def _require_alike(self, target: Tensor, source: Tensor | Array) -> None:
        """DMA neither converts nor broadcasts."""
        if (source.shape, source.dtype) != (target.shape, target.dtype):
            expected, found = (f"{x.dtype}{list(x.shape)}" for x in (target, source))
            raise OarlockError(f"a copy to {self._name}: expected {expected}, found {found}")

    def _label(self, call: BoundCall) -> str:
        return f"kernel {call.spec.name!r} on {self._name}"

    def bind_kernel(self, kernel: oarlock.Kernel, call: BoundCall) -> Callable[[], None]:
        """Name a kernel that was not made by `kernel`, too, when it fails: it runs on the host, outside any stream."""
        with oarlock.blame(self._label(call)):
            launch: Callable[[], None] = kernel.bind(call)
        if isinstance(launch, partial) and launch.func == self.launch:
            return launch
        return oarlock.blame(f"{call.origin}: {self._label(call)}")(launch)

    def submit_upload(self, stream: Stream, target: Tensor, source: Array) -> None:
        self._require_alike(target, source)
        staged = source.copy() if source.flags.writeable else source

        def work() -> None:
            self._meter.host_copy(target.nbytes)
            TensorCells(self._space, target, "its target").write_whole(staged)

        stream.submit(f"a copy to {self._name}", work, writes=[target])

    def submit_download(self, stream: Stream, source: Tensor) -> Download:
        arrived: list[Array] = []

        def work() -> None:
            self._meter.host_copy(source.nbytes)
            arrived.append(TensorCells(self._space, source, "its source").read_whole())

        label = f"a copy from {self._name}"
        return Download(label, stream, stream.submit(label, work, reads=[source]), arrived)

    def submit_kernel(self, stream: Stream, program: Program, call: BoundCall) -> None:
        def work() -> None:
            self.faults.on_kernel(label)
            Core(self.chip, self._space, self._meter, call).run(program)

        label = f"{call.origin}: {self._label(call)}"
        stream.submit(label, work, reads=[x for x in call.inputs if x is not None], writes=call.outputs)

    def launch(self, program: Program, call: BoundCall) -> None:
        """Queue a kernel, after all the work so far."""
        with self._scheduler.host():
            self.compute.wait_for(self.dma.record())
            self.submit_kernel(self.compute, program, call)

    def write(self, target: Tensor, source: Array) -> None:
        with self._scheduler.host():
            self.dma.wait_for(self.compute.record())
            self.submit_upload(self.dma, target, source)

    def upload(self, array: Array) -> Tensor:
        tensor = super().upload(array)
        self.synchronize()  # so that no run is charged for weights after the first
        return tensor

    def read(self, source: Tensor) -> Array:
        return self.read_all([source])[0]

    def read_all(self, sources: Sequence[Tensor]) -> list[Array]:
        with self._scheduler.host():
            self.dma.wait_for(self.compute.record())
            downloads = [self.submit_download(self.dma, source) for source in sources]
            self.dma.synchronize()
            return [download.result() for download in downloads]

    def copy(self, target: Tensor, source: Tensor) -> None:
        self._require_alike(target, source)

        def work() -> None:
            self._meter.dma(2 * source.nbytes)
            cells = TensorCells(self._space, target, "its target")
            try:
                cells.write_whole(TensorCells(self._space, source, "its source").read_whole())
            except OarlockError:
                cells.forget()
                raise

        with self._scheduler.host():
            self.dma.wait_for(self.compute.record())
            self.dma.submit(f"a copy within {self._name}", work, reads=[source], writes=[target])

    def synchronize(self) -> None:
        with self._scheduler.host():
            self.dma.wait_for(self.compute.record())
            self.dma.synchronize()

    def simulated_seconds(self) -> float:
        return self._scheduler.host_time / TICKS_PER_SECOND

    def reset(self) -> None:
        """Drop all queued work, all memory and all faults. The clock runs on."""
        with self._scheduler.host():
            self._scheduler.discard()
            self._space = AddressSpace(self._name, self.chip.memory_bytes, self.chip.alignment)
            self.faults.clear()


def kernel(name: str, program: Program, dtypes: Collection[str] = DTYPES, **options: Any) -> oarlock.Kernel:
    """Make an XPU kernel for the spec called `name` from `program(core, call)`. The options are `oarlock.Kernel`'s."""

    def bind(call: BoundCall) -> Callable[[], None]:
        device: Any = call.device
        return partial(device.launch, program, call)

    return oarlock.Kernel(name, bind, DTYPES.intersection(dtypes), **options)
