"""Learning-rate schedules.

A schedule is a function, written in op functions, from the number of steps done to the rate. Both are float32 of shape
[1]. Settings go into attributes, not into persistable constants, so a checkpoint never brings back old ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from oarlock import OarlockError, ops
from oarlock_training.common import check_range

__all__ = ["Schedule", "constant", "cosine", "exponential", "piecewise", "polynomial", "warm_up"]

Schedule = Callable[[Any], Any]


def _number(value: float, like: Any) -> Any:
    return ops.fill_any_like(like, value=float(value))


def _progress(step: Any, steps: float) -> Any:
    return ops.elementwise_min(step, _number(steps, step)) / _number(steps, step)


def constant(rate: float) -> Schedule:
    """Always `rate`."""
    check_range(0, learning_rate=rate)
    return lambda step: _number(rate, step)


def piecewise(boundaries: Sequence[int], rates: Sequence[float]) -> Schedule:
    """`rates[i]` while the step is below `boundaries[i]`, and then the last rate."""
    if len(rates) != len(boundaries) + 1:
        raise OarlockError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} rates, found {len(rates)}")
    for boundary in boundaries:
        check_range(0, boundary=boundary)
    if any(later <= earlier for earlier, later in pairwise(boundaries)):
        raise OarlockError(f"the boundaries must increase, found {list(boundaries)}")
    first, *others = map(constant, rates)
    changes = list(zip(boundaries, others, strict=True))

    def schedule(step: Any) -> Any:
        rate = first(step)
        for boundary, later in changes:
            rate = ops.where(ops.less_than(step, _number(boundary, step)), rate, later(step))
        return rate

    return schedule


def exponential(rate: float, factor: float, steps: int = 1, *, staircase: bool = False) -> Schedule:
    """`rate`, multiplied by `factor` over every `steps` steps: smoothly, or with `staircase` at their end."""
    check_range(0, rate=rate)
    check_range(0, above=True, factor=factor, steps=steps)

    def schedule(step: Any) -> Any:
        periods = step / _number(steps, step)
        # Through the logarithm, since float32 holds a factor near 1 too coarsely for a high power.
        exponent = ops.scale(ops.floor(periods) if staircase else periods, scale=math.log(factor))
        return ops.scale(ops.exp(exponent), scale=rate)

    return schedule


def cosine(rate: float, steps: int, end: float = 0.0) -> Schedule:
    """Half a cosine from `rate` to `end` over `steps` steps, and then `end`."""
    check_range(0, rate=rate, end=end)
    check_range(0, above=True, steps=steps)

    def schedule(step: Any) -> Any:
        wave = ops.cos(ops.scale(_progress(step, steps), scale=math.pi / 2))
        return ops.scale(wave * wave, scale=rate - end, bias=end)

    return schedule


def polynomial(rate: float, steps: int, end: float = 0.0, power: float = 1.0) -> Schedule:
    """`(rate - end) * (1 - step / steps) ** power + end`, and then `end`. By default it is a straight line."""
    check_range(0, rate=rate, end=end)
    check_range(0, above=True, steps=steps, power=power)

    def schedule(step: Any) -> Any:
        # A device's division may be inexact, and a negative number has no root.
        remaining = ops.relu(ops.scale(_progress(step, steps), scale=-1.0, bias=1.0))
        return ops.scale(ops.pow(remaining, factor=power), scale=rate - end, bias=end)

    return schedule


def warm_up(then: Schedule | float, steps: int, start: float = 0.0) -> Schedule:
    """A straight line from `start` to the first rate of `then`, which begins after `steps` steps."""
    check_range(0, start=start)
    check_range(0, above=True, steps=steps)
    later = then if callable(then) else constant(then)

    def schedule(step: Any) -> Any:
        progress = _progress(step, steps)
        rate = later(ops.relu(ops.scale(step, bias=-steps)))
        return rate * progress + ops.scale(progress, scale=-start, bias=start)

    return schedule
