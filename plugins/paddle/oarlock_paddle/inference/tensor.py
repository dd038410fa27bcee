"""`Tensor`: a predictor's input or output."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import numpy as np

import oarlock
from oarlock_paddle.inference.enums import DataType
from oarlock_paddle.inference.errors import ArgumentError, ArgumentTypeError, StateError


class Tensor:
    """A live handle: it is valid before the first run, and always shows its variable's latest value."""

    def __init__(self, variable: oarlock.Variable) -> None:
        self._variable = variable
        self._array: oarlock.Array | None = None
        self._shape: tuple[int, ...] = (0,)
        self._lod: list[list[int]] = []

    def copy_from_cpu(self, data: oarlock.Array) -> None:
        """Take a copy of an array, with its shape and dtype."""
        self._hold(np.array(self._checked(data), order="C"))

    def share_external_data(self, data: oarlock.Array) -> None:
        """Take an array without copying it, so that a run sees later changes to it."""
        self._hold(self._checked(data))

    def copy_to_cpu(self) -> oarlock.Array:
        """Return a copy, which belongs to the caller."""
        return self._value().copy()

    def reshape(self, shape: Sequence[int]) -> None:
        """Set the shape only. `copy_from_cpu` overrides it."""
        try:
            sizes = tuple(map(operator.index, shape))
        except TypeError:
            raise ArgumentTypeError(f"a shape is a list of integers, found {shape!r}") from None
        self._shape = sizes

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        dtype = self._variable.dtype if self._array is None else self._array.dtype.name
        if dtype.upper() not in DataType.__members__:
            raise StateError(f"{self._variable.name!r} is {dtype}, for which there is no DataType")
        return DataType[dtype.upper()]

    def lod(self) -> list[list[int]]:
        """Return one list of offsets a level, or none if its rows are not sequences."""
        return [list(level) for level in self._lod]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """Say where each sequence starts and ends. The next run checks that against the data."""
        try:
            levels = [list(map(operator.index, level)) for level in lod]
        except TypeError:
            raise ArgumentTypeError(f"a LoD is a list of integers for each level, found {lod!r}") from None
        if levels and len(levels) != (count := len(self._variable.lengths)):
            raise ArgumentError(f"{self._variable.name!r} takes {count} levels of LoD, found {len(levels)}")
        self._lod = levels

    def _checked(self, data: object) -> oarlock.Array:
        if not isinstance(data, np.ndarray):
            raise ArgumentTypeError(f"{self._variable.name!r} takes a NumPy array, found a {type(data).__name__}")
        return data

    def _hold(self, array: oarlock.Array | None) -> None:
        self._array, self._shape = array, (0,) if array is None else array.shape

    def _value(self) -> oarlock.Array:
        name = self._variable.name
        if self._array is None:
            raise StateError(f"{name!r} holds no data: an input needs copy_from_cpu, and an output a successful run")
        if math.prod(self._shape) != self._array.size or any(size < 0 for size in self._shape):
            raise StateError(
                f"{name!r} was reshaped to {self.shape()}, but holds data of shape {list(self._array.shape)}; "
                "call copy_from_cpu after reshape"
            )
        return self._array.reshape(self._shape)
