"""Faults that happen on request."""

from __future__ import annotations

from oarlock import OarlockError, suggest

FAULTS = "out_of_memory", "lost_device"


def check_fault(fault: str, after: int) -> None:
    if fault not in FAULTS:
        raise OarlockError(f"expected the fault {' or '.join(FAULTS)}, found {fault!r}{suggest(str(fault), FAULTS)}")
    if not isinstance(after, int) or after < 0:
        raise OarlockError(f"expected `after` to be a whole number from 0, found {after!r}")


class Faults:
    """One card's planned faults, and whether it is lost."""

    def __init__(self, card: str) -> None:
        self._card = card
        self.clear()

    def clear(self) -> None:
        self._countdowns: dict[str, list[int]] = {fault: [] for fault in FAULTS}
        self._lost_in: str | None = None

    def plan(self, fault: str, after: int) -> None:
        check_fault(fault, after)
        self._countdowns[fault].append(after)

    def _is_due(self, fault: str) -> bool:
        countdowns = self._countdowns[fault]
        self._countdowns[fault] = [left - 1 for left in countdowns if left]
        return 0 in countdowns

    @property
    def _remedy(self) -> str:
        return f"call oarlock_xpu.reset({self._card!r}), then make a new Session"

    def require_card(self) -> None:
        if self._lost_in is not None:
            raise OarlockError(f"{self._card} was lost (an injected fault, in {self._lost_in}); {self._remedy}")

    def on_allocation(self, nbytes: int) -> None:
        self.require_card()
        if self._is_due("out_of_memory"):
            raise OarlockError(f"{self._card} is out of memory (an injected fault): {nbytes:,} bytes were wanted")

    def on_kernel(self, label: str) -> None:
        if self._is_due("lost_device"):
            self._lost_in = label
            raise OarlockError(f"the device was lost (an injected fault); {self._remedy}")
