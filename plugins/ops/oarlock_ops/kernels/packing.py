"""The layout that devices give to the right-hand side of a product. Signatures never call it."""

from __future__ import annotations

from oarlock import TensorType, Value, is_static, kernel_spec, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import ceil_div


@kernel_spec()
def pack_panels(matrix: Value, *, width: int, depth_axes: int = 1) -> TensorType:
    """Turn [..., *depth, columns] into [..., panels, *depth, width], padded with zeros."""
    require(width > 0 and 0 <= depth_axes < matrix.ndim, f"cannot pack {matrix} into panels")
    *outer, columns = matrix.shape
    outer.insert(len(outer) - depth_axes, ceil_div(columns, width))
    return TensorType((*outer, width), matrix.dtype)


@pack_panels.decomposition
def _(matrix: Value, *, width: int, depth_axes: int) -> Value:
    *outer, columns = matrix.shape
    panels, none = ceil_div(columns, width), (0,) * len(outer)
    # Without padding, packed constants stay views until the device copies them.
    fits = is_static(columns) and columns % width == 0
    padded = matrix if fits else movement.pad(matrix, before=(*none, 0), after=(*none, panels * width - columns))
    split = movement.reshape(padded, shape=(*outer, panels, width))
    return movement.moved_axis(split, len(outer), len(outer) - depth_axes)


pack_panels.sample((5, 32), width=16)
pack_panels.sample((2, 3, 4, 19), width=8, depth_axes=2)
pack_panels.sample((2, 3, 5), width=8)
