"""The device."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Tensor
from oarlock_cpu import compiler, host
from oarlock_cpu.jobs import Job
from oarlock_cpu.walk import walk
from oarlock_lang import CompilingDevice, Faults, Source, Step


class Memory(np.ndarray[Any, Any]):
    """Bytes that know their address, for which NumPy takes a microsecond."""

    address: int

    @classmethod
    def of(cls, block: Array) -> Memory:
        memory = block.view(cls)
        memory.address = block.ctypes.data
        return memory


#: In bytes. Comparing all of a weight at once would take as much memory again.
_WORTH_SHARING, _COMPARED = 2**16, 2**20
#: By size and a sample of the bytes.
_weights: weakref.WeakValueDictionary[tuple[int, bytes], Memory] = weakref.WeakValueDictionary()


class CpuDevice(CompilingDevice, oarlock.HostDevice):
    renderer = host.RENDERER
    roomy_bytes = 32 * 2**20
    other_machines = tuple({host.LANES_VARIABLE: str(lanes)} for lanes in (8, 4) if host.IS_X86 and lanes < host.LANES)

    def allocate(self, nbytes: int) -> Array:
        block = super().allocate(nbytes + host.SLACK)
        block[nbytes:] = 0  # unused lanes would be a hundred times slower on denormal numbers
        return Memory.of(block)

    def upload(self, array: Array) -> Tensor:
        """Sessions, and a session's lowerings, share one copy of each large weight."""
        tensor = super().upload(array)
        if array.nbytes < _WORTH_SHARING or array.flags.writeable:
            return tensor
        content = np.asarray(tensor.memory)
        known = _weights.setdefault((content.size, content[:: content.size // 251].tobytes()), tensor.memory)
        parts = (slice(start, start + _COMPARED) for start in range(0, content.size, _COMPARED))
        is_known = known is not tensor.memory and all(np.array_equal(known[x], content[x]) for x in parts)
        return tensor._replace(memory=known) if is_known else tensor

    def compile(self, source: Source) -> int:
        return compiler.address_of(source, self.cache)

    def link_steps(self, steps: list[Step], faults: Faults | None, threads: int | None) -> Callable[[], None]:
        (walker,), _ = self.ready([walk(1, 0, *[0] * 7)])
        job = Job(steps, walker.program, threads or oarlock.usable_cores())
        if faults is None:
            return job
        found, blank = self.view(faults.tensor), faults.blank.tobytes()

        def run() -> None:
            found.fill(0)
            job()
            if found.tobytes() != blank:
                faults.check(found.copy())

        return run
