"""How kernels divide their work on one device: the GPU shape or the CPU shape, and the sizes of tiles."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from oarlock import BoundCall, OarlockError
from oarlock_lang import CRenderer

_SHAPE_VARIABLE, _UNITS_VARIABLE = "OARLOCK_OPENCL_SHAPE", "OARLOCK_OPENCL_UNITS"
#: Columns in a panel of packed weights, and the depth of a GPU tile.
PANEL = 16
#: The size of the device's scratch memory.
SCRATCH_BYTES = 2**24
#: A compute unit hides the wait for memory once it has about eight warps.
ITEMS_A_UNIT = 8 * 32


class Tile(NamedTuple):
    """The outputs of a matrix product that one work-group computes, and those that each of its work-items does."""

    rows: int
    columns: int
    item_rows: int
    item_columns: int

    @property
    def items(self) -> int:
        return (self.rows // self.item_rows) * (self.columns // self.item_columns)

    def local_bytes(self, item_size: int) -> int:
        return PANEL * (self.rows + 4 + self.columns) * item_size + 16 * self.rows


#: Best guess first. A product takes the largest tile with which it can fill the device.
LARGE_TILES = [Tile(128, 64, 8, 4), Tile(128, 128, 8, 8), Tile(64, 64, 4, 4), Tile(64, 64, 8, 4), Tile(64, 64, 8, 8)]
SMALL_TILES = [Tile(32, 32, 2, 4), Tile(32, 32, 1, 4), Tile(32, 32, 4, 4), Tile(64, 32, 4, 4), Tile(16, 16, 1, 4)]
_THIN_TILES = [Tile(32, 32, 1, 4), Tile(16, 16, 1, 4)]
_LAST_RESORT = Tile(16, 16, 4, 4)
CPU_ROWS = [6, 4, 8, 12]


@dataclass(frozen=True)
class Geometry:
    #: The GPU shape has tiles in local memory, and neighbouring work-items on neighbouring addresses. The CPU shape has
    #: one work-item to a group, with register tiles of wide vectors.
    is_gpu: bool
    compute_units: int
    #: The limits of a work-group.
    most_items: int
    local_bytes: int
    large: Tile = _LAST_RESORT
    small: Tile = _LAST_RESORT
    cpu_rows: int = CPU_ROWS[0]
    #: Whether 3x3 convolutions may take Winograd's method.
    winograd: bool = False
    #: The floats in a register. Where a whole panel fits one, a tile needs more rows to keep the multipliers busy.
    native_lanes: int = 8

    @cached_property
    def renderer(self) -> CRenderer:
        return CRenderer(
            4 if self.is_gpu else 8,
            16,
            self.group_size,
            "int32" if self.is_gpu else "int64",
            has_halves=True,
            dialect="opencl",
        )

    @property
    def tiles(self) -> list[Tile]:
        """Largest first. The last gives each work-item as little as it can."""
        return [self.large, self.small, self.fitting(_THIN_TILES)[0]]

    @property
    def group_size(self) -> int:
        """For kernels whose work-items are independent, or share one row. It is a power of two."""
        return min(128, 1 << self.most_items.bit_length() - 1) if self.is_gpu else 1

    @property
    def tile_rows(self) -> int:
        """A product takes as long as if its rows were a multiple of this."""
        return self.small.rows if self.is_gpu else self.cpu_rows

    def fitting(self, tiles: list[Tile]) -> list[Tile]:
        found = [tile for tile in tiles if tile.items <= self.most_items and tile.local_bytes(8) <= self.local_bytes]
        return found or [_LAST_RESORT]

    def within(self, most_items: int) -> Geometry:
        """Return the geometry for smaller work-groups."""
        smaller = replace(self, most_items=most_items, is_gpu=self.is_gpu and most_items >= _LAST_RESORT.items)
        large, small = smaller.fitting([self.large, *LARGE_TILES])[0], smaller.fitting([self.small, *SMALL_TILES])[0]
        return replace(smaller, large=large, small=small)

    def choices(self) -> dict[str, Sequence[object]]:
        """Return the values that tuning may give to each field, the default first."""
        if self.is_gpu:  # no GPU has been measured, so Winograd's method has to show its gain on each
            return {"large": self.fitting(LARGE_TILES), "small": self.fitting(SMALL_TILES), "winograd": [False, True]}
        rows = sorted(CPU_ROWS, key=lambda rows: rows != (8 if self.native_lanes >= PANEL else 6))
        return {"cpu_rows": rows, "winograd": [True, False]}

    def tuning_file(self, folder: Path) -> Path:
        return folder / f"tiles-{'gpu' if self.is_gpu else 'cpu'}.json"

    def to_json(self) -> bytes:
        return json.dumps({name: asdict(self)[name] for name in self.choices()}).encode()


def geometry_of(call: BoundCall) -> Geometry:
    geometry: Geometry = cast(Any, call.device).geometry
    return geometry


def choose_geometry(
    is_gpu: bool, compute_units: int, most_items: int, local_bytes: int, folder: Path, native_lanes: int = 8
) -> Geometry:
    """Return the geometry for a device, with the tiles that `oarlock tune` has stored in `folder`, if any."""
    shape = os.environ.get(_SHAPE_VARIABLE) or ("gpu" if is_gpu and most_items >= _LAST_RESORT.items else "cpu")
    if shape not in ("gpu", "cpu"):
        raise OarlockError(f"{_SHAPE_VARIABLE} must be gpu or cpu, found {shape!r}")
    units = os.environ.get(_UNITS_VARIABLE) or str(compute_units)
    if not units.isdecimal() or not int(units):
        raise OarlockError(f"{_UNITS_VARIABLE} must be a whole number from 1, found {units!r}")
    geometry = Geometry(shape == "gpu", int(units), most_items, local_bytes, native_lanes=native_lanes)
    try:
        stored = dict(json.loads(geometry.tuning_file(folder).read_bytes()))
    except (OSError, ValueError, TypeError):
        stored = {}
    for name, values in geometry.choices().items():  # only a known value reaches the source of a program
        chosen = next((value for value in values if json.dumps(value) == json.dumps(stored.get(name))), values[0])
        geometry = replace(geometry, **{name: chosen})  # type: ignore[arg-type]
    return geometry
