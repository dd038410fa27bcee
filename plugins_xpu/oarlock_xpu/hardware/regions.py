"""What a DMA instruction addresses."""

from __future__ import annotations

from typing import NamedTuple

from oarlock import Tensor
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.strides import strides_of

#: A range along each axis, with a start and a stop.
Box = tuple[slice, ...]


class Region(NamedTuple):
    """A strided part of a tensor, counted in elements. Making one checks nothing; an instruction that uses it does."""

    tensor: Tensor
    shape: Shape
    strides: Shape
    start: int = 0

    @classmethod
    def of(cls, tensor: Tensor, shape: Shape | None = None) -> Region:
        """The whole tensor, in its own shape or another."""
        shape = tensor.shape if shape is None else shape
        return cls(tensor, shape, strides_of(shape))

    def cut(self, box: Box) -> Region:
        """The part in a box, except that an axis of size 1 broadcasts: it stays as it is."""
        shape, start = [], self.start
        for size, stride, part in zip(self.shape, self.strides, box, strict=True):
            shape.append(1 if size == 1 else part.stop - part.start)
            start += 0 if size == 1 else part.start * stride
        return Region(self.tensor, tuple(shape), self.strides, start)

    def reach(self) -> tuple[int, int]:
        """Return the lowest and the highest element of a region that is not empty."""
        low = high = self.start
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (size - 1) * stride
            else:
                high += (size - 1) * stride
        return low, high
