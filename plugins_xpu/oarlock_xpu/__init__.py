"""A simulated accelerator for Oarlock, as strict as hardware. The names below are its whole public API."""

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_xpu.cards import inject_fault, open_card, reset, use_cards
    from oarlock_xpu.chips.description import Chip, load_chip
    from oarlock_xpu.device import XpuDevice, kernel
    from oarlock_xpu.hardware.instructions import Core
    from oarlock_xpu.hardware.regions import Region
    from oarlock_xpu.hardware.scratchpad import Tile
    from oarlock_xpu.kernels.tiling import boxes
else:
    __getattr__ = on_first_use(
        __name__,
        cards="inject_fault open_card reset use_cards",
        chips__description="Chip load_chip",
        device="XpuDevice kernel",
        hardware__instructions="Core",
        hardware__regions="Region",
        hardware__scratchpad="Tile",
        kernels__tiling="boxes",
    )

__all__ = [
    "Chip",
    "Core",
    "Region",
    "Tile",
    "XpuDevice",
    "boxes",
    "inject_fault",
    "kernel",
    "load_chip",
    "open_card",
    "reset",
    "use_cards",
]
