"""`reduce_sum`, which stands apart from the other reductions because every broadcast's gradient needs it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

import numpy as np

import oarlock
from oarlock import ALL_DTYPES, Array, KernelSpec, TensorType, Value, require
from oarlock_ops.shapes import Shape, reduced_shape


def reduction(
    dtypes: Collection[str], needs_elements: bool = False
) -> Callable[[Callable[..., Array]], KernelSpec[Value]]:
    """Make a spec, with samples, from its reference kernel `function(x, *, axes)`. The axes are in ascending order."""

    def infer(x: Value, *, axes: Shape) -> TensorType:
        require(list(axes) == sorted(set(axes) & set(range(x.ndim))), f"{list(axes)} are not distinct axes of {x}")
        for axis in axes if needs_elements else ():
            require(x.shape[axis] > 0, f"cannot reduce the empty axis {axis} of {x}")
        return TensorType(reduced_shape(x.shape, axes), x.dtype)

    def decorate(function: Callable[..., Array]) -> KernelSpec[Value]:
        spec: KernelSpec[Value] = KernelSpec(function.__name__, infer, dtypes)
        spec.doc = function.__doc__ or ""
        spec.reference(function)
        spec.permuted(lambda order, axes: {"axes": tuple(sorted(map(order.index, axes)))})
        for shape, axes in [((3, 21), (1,)), ((2, 5, 3, 19), (1, 2)), ((2, 3, 4), (0, 2)), ((3, 4), (0, 1))]:
            spec.sample(shape, axes=axes)
        return spec

    return decorate


def wide_sum(x: Array, axes: Shape) -> Array:
    """Sum in double precision: along an outer axis, NumPy adds floats one by one and loses digits."""
    wide = np.result_type(x.dtype, np.float64) if x.dtype.kind in "fc" else x.dtype
    return np.asarray(x.sum(axes, wide, keepdims=True))


@reduction(ALL_DTYPES - {"bool"})
def reduce_sum(x: Array, *, axes: Shape) -> Array:
    return wide_sum(x, axes).astype(x.dtype)


def summed_to(x: Value, shape: Sequence[int]) -> Value:
    """Sum `x` along the axes by which a tensor of `shape`, and of its rank, was broadcast to it."""

    def was_broadcast(size: int, found: int) -> bool:
        if oarlock.is_static(size):
            return size == 1 and not (oarlock.is_static(found) and found == 1)
        return size is not found and not oarlock.likely(size == found)

    axes = tuple(axis for axis, sizes in enumerate(zip(shape, x.shape, strict=True)) if was_broadcast(*sizes))
    return reduce_sum(x, axes=axes) if axes else x
