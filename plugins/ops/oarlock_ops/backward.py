"""The ops that `append_backward` puts a backward pass together with."""

from __future__ import annotations

import oarlock
from oarlock import Op, Variable
from oarlock_ops.kernels.movement import zeros_like


def _filled_like(source: str, target: str, value: float = 0.0) -> Op:
    return Op("fill_any_like", {"X": [source]}, {"Out": [target]}, {"value": value})


def _seed(loss: Variable, target: str) -> Op:
    if any(size != 1 for size in loss.shape):
        return _filled_like(loss.name, target, 1.0)
    attrs = {"shape": list(loss.shape), "value": 1.0, "dtype": oarlock.dtype_code(loss.dtype)}
    return Op("fill_constant", {}, {"Out": [target]}, attrs)


GRADIENT_OPS = oarlock.GradientOps(
    seed=_seed,
    zeros=_filled_like,
    sum=lambda parts, target: Op("sum", {"X": parts}, {"Out": [target]}),
    copy=lambda source, target: Op("assign", {"X": [source]}, {"Out": [target]}),
    zeros_like=zeros_like,
)
