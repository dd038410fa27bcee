"""The ops that `append_backward` joins gradient ops with."""

from __future__ import annotations

import oarlock
from oarlock import Op, Variable


def filled_like(source: str, target: str, value: float = 0.0) -> Op:
    return Op("fill_any_like", {"X": [source]}, {"Out": [target]}, {"value": value})


def seed(loss: Variable, target: str) -> Op:
    if loss.any_rank or any(size != 1 for size in loss.shape):
        return filled_like(loss.name, target, 1.0)
    attrs = {"shape": list(loss.shape), "value": 1.0, "dtype": oarlock.dtype_code(loss.dtype)}
    return Op("fill_constant", {}, {"Out": [target]}, attrs)


def total(parts: list[str], target: str) -> Op:
    return Op("sum", {"X": parts}, {"Out": [target]})


def copy(source: str, target: str) -> Op:
    return Op("assign", {"X": [source]}, {"Out": [target]})
