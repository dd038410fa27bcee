"""The cost model. Time is counted in whole picoseconds, so equal work costs the same whenever it runs."""

from __future__ import annotations

from collections import Counter

from oarlock_xpu.chips.description import Chip

TICKS_PER_SECOND = 10**12


class Meter:
    """Counts a card's work, and the time for which it kept the card busy."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.ticks = 0
        self.counts: Counter[str] = Counter()

    def _charge(self, counter: str, amount: int, seconds: float) -> None:
        self.counts[counter] += amount
        self.ticks += round(seconds * TICKS_PER_SECOND)

    def launch(self) -> None:
        self._charge("launches", 1, self._chip.launch_seconds)

    def host_copy(self, nbytes: int) -> None:
        self._charge("host_bytes", nbytes, self._chip.launch_seconds + nbytes / self._chip.host_bytes_per_second)

    def dma(self, nbytes: int) -> None:
        self._charge("dma_bytes", nbytes, self._chip.dma_latency_seconds + nbytes / self._chip.dma_bytes_per_second)

    def matrix(self, batch: int, rows: int, depth: int, columns: int) -> None:
        """The unit multiplies square blocks, so a ragged edge costs a whole one."""
        flops, side = 2 * batch, self._chip.matrix_side
        for size in (rows, depth, columns):
            flops *= size + -size % side
        self._charge("matrix_flops", flops, flops / self._chip.matrix_flops_per_second)

    def vector(self, elements: int) -> None:
        self._charge("vector_elements", elements, elements / self._chip.vector_elements_per_second)
