"""The device."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Tensor
from oarlock_cpu import bands, borrowing, host, loading
from oarlock_cpu.jobs import Job
from oarlock_cpu.tiles import place_of
from oarlock_cpu.walk import walk
from oarlock_lang import CompilingDevice, Faults, Launch, Source, Step


class Memory(np.ndarray[Any, Any]):
    """Bytes that know their address."""

    address: int

    @classmethod
    def of(cls, block: Array) -> Memory:
        memory = block.view(cls)
        memory.address = host.address_of(block)
        return memory


#: In bytes. Comparing all of a weight at once would take as much memory again.
_WORTH_SHARING, _COMPARED = 2**16, 2**20
# A smaller input or result is copied as quickly.
_WORTH_BORROWING = 2**15
#: By size and a sample of the bytes.
_weights: weakref.WeakValueDictionary[tuple[int, bytes], Memory] = weakref.WeakValueDictionary()
#: What runs other kernels. They are compiled with the first of those, whatever the sizes at hand need.
_DRIVERS = walk(1, 0, *[0] * 7), bands.banded(0, 0, *(np.empty((0,) * rank, np.int64) for rank in (2, 1, 2, 3, 3)))


class CpuDevice(CompilingDevice, oarlock.HostDevice):
    renderer = host.RENDERER
    roomy_bytes = 32 * 2**20
    other_machines = (
        *[{host.PAIRS_VARIABLE: str(int(not host.PAIRS))}] * host.HAS_AVX512,
        *({host.LANES_VARIABLE: str(lanes)} for lanes in (8, 4) if host.IS_X86 and lanes < host.LANES),
    )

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
        return loading.address_of(source, self.cache)

    def compiled(self, launches: Sequence[Launch]) -> list[Source]:
        loading.look_ahead(map(self.source, [*launches, *_DRIVERS]), self.cache)
        return super().compiled(launches)

    def link_steps(self, steps: list[Step], faults: Faults | None, threads: int | None) -> Callable[[], None]:
        (walker,), _ = self.ready(_DRIVERS)
        threads = threads or oarlock.usable_cores()
        joined = [x if isinstance(x, Step) else self.ready([x])[0][0] for x in bands.joined(steps, threads)]
        job = Job(joined, walker.program, threads)
        return job if faults is None else _Checked(job, faults, self.view(faults.tensor), faults.blank.tobytes())

    def borrower(self, runnable: Callable[[], None], tensor: Tensor) -> Callable[[Any], bool] | None:
        return borrowing.borrower(tensor, _uses(runnable, tensor))

    def deliverer(self, runnable: Callable[[], None], tensor: Tensor) -> Callable[[], Array] | None:
        return borrowing.deliverer(tensor, _uses(runnable, tensor))


@dataclass
class _Checked:
    """A job whose kernels may record a fault."""

    job: Job
    faults: Faults
    found: Array
    blank: bytes

    def __call__(self) -> None:
        self.found.fill(0)
        self.job()
        if self.found.tobytes() != self.blank:
            self.faults.check(self.found.copy())


def _uses(runnable: object, tensor: Tensor) -> Sequence[borrowing.Use]:
    job = runnable.job if isinstance(runnable, _Checked) else runnable
    return job.uses.get(place_of(tensor), ()) if isinstance(job, Job) and tensor.nbytes >= _WORTH_BORROWING else ()
