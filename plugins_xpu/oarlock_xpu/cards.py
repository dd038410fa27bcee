"""Which cards the process has, and the faults that are planned for them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

import oarlock
from oarlock import OarlockError, Place
from oarlock_xpu.chips.description import Chip, load_chip
from oarlock_xpu.device import XpuDevice
from oarlock_xpu.hardware.faults import check_fault

CARDS_VARIABLE, FAULTS_VARIABLE = "OARLOCK_XPU_CARDS", "OARLOCK_XPU_FAULTS"

# What the `use_cards` in force chose, or nothing.
_chosen: list[Chip] = []


def _entries(variable: str) -> list[str]:
    return [entry.strip() for entry in os.environ.get(variable, "").split(",") if entry.strip()]


@cache
def _default_chips() -> list[Chip]:
    try:
        return [load_chip(source) for source in _entries(CARDS_VARIABLE) or ("generation1", "generation2")]
    except OarlockError as error:
        raise OarlockError(f"{CARDS_VARIABLE}: {error}") from error


@cache
def _default_faults() -> list[tuple[int, str, int]]:
    faults, count = [], len(_default_chips())
    for entry in _entries(FAULTS_VARIABLE):
        match = re.fullmatch(r"xpu(?::(\d{1,9}))?=([^@]+)(?:@(\d{1,18}))?", entry)
        try:
            if match is None:
                raise OarlockError(f"expected entries like xpu:1=lost_device@3, found {entry!r}")
            number, fault, after = int(match[1] or 0), match[2], int(match[3] or 0)
            check_fault(fault, after)
            if number >= count:
                raise OarlockError(f"expected a card from xpu:0 to xpu:{count - 1}, found {entry!r}")
        except OarlockError as error:
            raise OarlockError(f"{FAULTS_VARIABLE}: {error}") from error
        faults.append((number, fault, after))
    return faults


def installed() -> Sequence[Chip]:
    return _chosen or _default_chips()


def discover() -> list[oarlock.DeviceInfo]:
    if not _chosen:
        _default_faults()  # a mistake in them is reported before anything runs
    return [
        oarlock.DeviceInfo(f"{chip.name}, simulated, {chip.memory_bytes / 2**20:,.6g} MiB", chip.dtypes)
        for chip in installed()
    ]


def open_default(place: Place) -> XpuDevice:
    """Open one of the cards that the environment describes. Those of `use_cards` have a pool of their own."""
    device = XpuDevice(place, _default_chips()[place.id])
    for number, fault, after in _default_faults():
        if number == place.id:
            device.faults.plan(fault, after)
    return device


def use_cards(*chips: Chip | str | os.PathLike[str]) -> ExitStack:
    """Make these chips `xpu:0`, `xpu:1` and so on, as fresh cards. Sessions made earlier keep the cards they had.

    Each is a `Chip` or what `load_chip` takes. In a `with` statement, the previous cards come back at its end.
    """
    if not chips:
        raise OarlockError("use_cards needs at least one chip")
    loaded = [chip if isinstance(chip, Chip) else load_chip(chip) for chip in chips]
    previous_pool, previous_chips = oarlock.device_pool(), list(_chosen)

    def open_place(place: Place) -> oarlock.Device:
        return XpuDevice(place, loaded[place.id]) if place.type == "xpu" else previous_pool.get(place)

    def install(pool: oarlock.DevicePool, cards: list[Chip]) -> None:
        oarlock.set_device_pool(pool)
        _chosen[:] = cards

    install(oarlock.DevicePool(open_place), loaded)
    restore = ExitStack()
    restore.callback(install, previous_pool, previous_chips)
    return restore


def open_card(card: str | Place) -> XpuDevice:
    """Return the card of that name, as new sessions get it."""
    device = oarlock.open_device(card)
    if not isinstance(device, XpuDevice):
        raise OarlockError(f"expected an XPU card such as 'xpu:0', found {str(card)!r}")
    return device


def inject_fault(card: str | Place, fault: str, after: int = 0) -> None:
    """Plan one "out_of_memory" after so many more allocations, or a "lost_device" after so many more kernels."""
    open_card(card).faults.plan(fault, after)


def reset(card: str | Place) -> None:
    """Bring a card back, empty and without planned faults. Sessions that had memory on it must be made anew."""
    open_card(card).reset()
