"""The small memory on which the units work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from oarlock import Array, OarlockError
from oarlock_ops.shapes import Shape


@dataclass
class _Frame:
    is_open: bool = True


class Tile:
    """Some elements in the scratchpad. A kernel sees their shape and dtype; only instructions see their values."""

    def __init__(self, values: Array, frame: _Frame) -> None:
        self._values, self._frame = values, frame

    @property
    def shape(self) -> Shape:
        return tuple(self._values.shape)

    @property
    def dtype(self) -> str:
        return str(self._values.dtype.name)

    def __getitem__(self, key: slice | int | tuple[slice | int | None, ...]) -> Tile:
        """A part of the tile, which shares its memory. `None` adds an axis."""
        parts = key if isinstance(key, tuple) else (key,)
        for part, size in zip((part for part in parts if part is not None), self.shape, strict=False):
            # NumPy would cut such a slice short, and would gather by a list into a copy that takes no room.
            if isinstance(part, slice):
                if not all(end is None or -size <= end <= size for end in (part.start, part.stop)):
                    raise OarlockError(f"out of bounds: {part.start}:{part.stop} of a tile's axis of size {size}")
            elif not isinstance(part, int | np.integer):
                raise OarlockError(f"a tile is indexed by slices and integers, found a {type(part).__name__}")
        index: Any = (*parts, ...)
        return Tile(self._values[index], self._frame)

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise OarlockError("host access to a tile: only instructions reach the scratchpad")

    # Or `if tile:` and `tile == 0` would take the same branch whatever the values.
    __bool__ = __eq__ = __array__
    __hash__ = object.__hash__


class Scratchpad:
    """A stack: tiles take room until the frame in which they were made ends."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes, self.used = nbytes, 0
        self._frame = _Frame()

    @contextmanager
    def frame(self) -> Iterator[None]:
        outer, used, self._frame = self._frame, self.used, _Frame()
        try:
            yield
        finally:
            self._frame.is_open = False
            self._frame, self.used = outer, used

    def require_room(self, nbytes: int) -> None:
        if self.used + nbytes > self.nbytes:
            state = f"{self.used:,} of {self.nbytes:,} are in use"
            raise OarlockError(f"scratchpad overflow: a tile needs {nbytes:,} bytes, and {state}")

    def hold(self, values: Array) -> Tile:
        self.require_room(values.nbytes)
        self.used += values.nbytes
        return Tile(values, self._frame)

    @staticmethod
    def values(tile: Tile) -> Array:
        if not isinstance(tile, Tile):
            raise OarlockError(f"the units work on tiles in the scratchpad, found a {type(tile).__name__}")
        if not tile._frame.is_open:
            raise OarlockError("use after release: a tile is used after the end of its frame")
        return tile._values
