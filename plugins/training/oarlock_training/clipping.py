"""Clipping: functions, written in op functions, from all of a step's gradients to the ones to apply."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from oarlock import OarlockError, ops
from oarlock_training.common import as_dtype, check_range

__all__ = ["Clip", "by_global_norm", "by_norm", "by_value"]

Clip = Callable[[Sequence[Any]], Sequence[Any]]


def by_value(high: float, low: float | None = None) -> Clip:
    """Keep each element between `low`, by default `-high`, and `high`."""
    check_range(-math.inf, high=high, low=0 if low is None else low)
    bottom = -high if low is None else low
    if bottom > high:
        raise OarlockError(f"the lower limit {bottom} is above the upper one, {high}")
    return lambda grads: [ops.clip(grad, min=bottom, max=high) for grad in grads]


def by_norm(limit: float) -> Clip:
    """Scale down each gradient whose L2 norm is above `limit`."""
    check_range(0, above=True, limit=limit)
    return lambda grads: [ops.clip_by_norm(grad, max_norm=limit) for grad in grads]


def by_global_norm(limit: float) -> Clip:
    """Scale down all gradients alike if the L2 norm of all their elements is above `limit`."""
    check_range(0, above=True, limit=limit)

    def clip(grads: Sequence[Any]) -> list[Any]:
        widest = "float64" if any(grad.dtype == "float64" for grad in grads) else "float32"
        norm = ops.sqrt(ops.reduce_sum(ops.sum([as_dtype(ops.squared_l2_norm(grad), widest) for grad in grads])))
        top = ops.fill_any_like(norm, value=float(limit))
        factor = top / ops.elementwise_max(norm, top)
        return [grad * as_dtype(factor, str(grad.dtype)) for grad in grads]

    return clip
