"""Where tuned kernels read and write, for `bands`. `tensors` begin with the input and end with the output."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from oarlock import Array, Tensor
from oarlock_lang import Reach, ceil_div
from oarlock_lang.epilogues import Epilogue
from oarlock_ops.toolkit.products import Axis


def of_blocks(
    tensors: Sequence[Tensor], epilogue: Epilogue, axes: Sequence[Axis], height: int, blocks: int, items: int
) -> Reach:
    """Each block of tiles, as `blocks.bounds` finds it, has so many items."""
    pixels = tensors[-1].size // axes[1].out_step
    ends = np.minimum(np.arange(blocks + 1) * ceil_div(pixels, height) // blocks * height, pixels)
    return _between(ends, tensors, epilogue, axes, items)


def of_bands(tensors: Sequence[Tensor], epilogue: Epilogue, axes: Sequence[Axis], bands: int, items: int) -> Reach:
    """The rows of all images divide evenly into bands, each with so many items."""
    ends = np.arange(bands + 1) * (tensors[-1].size // axes[0].out_step) // bands * axes[1].size
    return _between(ends, tensors, epilogue, axes, items)


def _between(ends: Array, tensors: Sequence[Tensor], epilogue: Epilogue, axes: Sequence[Axis], items: int) -> Reach:
    """Each group of items makes the pixels between two `ends`."""
    (x, *_, out), (down, across) = tensors, axes
    written, read = ([each * (y.size // ends[-1]) for each in (ends[:-1], ends[1:])] for y in (out, x))
    if not (down.is_pointwise and across.is_pointwise):
        line = x.size // (ends[-1] // (down.size * across.size) * down.length or 1)
        for side, pixels in enumerate([ends[:-1], ends[1:] - 1]):
            image, y = np.divmod(pixels // across.size, down.size)
            row = y * down.stride - down.before + side * ((down.taps - 1) * down.dilation + 1)
            read[side] = (image * down.length + row.clip(0, down.length)) * line
    spans = [(y, *each) for y, each in ((out, written), (x, read), (epilogue.residual, written))]
    return Reach(items, spans[: 2 + epilogue.has_residual])  # type: ignore[arg-type]
