"""What optimizers, schedules and clipping share."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

from oarlock import OarlockError, Traced, dtype_code, ops


def check_range(low: float, high: float = math.inf, /, *, above: bool = False, **settings: object) -> None:
    """Require finite numbers from `low`, or `above` it, and below `high`."""
    for name, value in settings.items():
        number = float(value) if isinstance(value, Real) else math.nan
        if not (math.isfinite(number) and (low < number if above else low <= number) and number < high):
            limits = [f"{'above' if above else 'at least'} {low}"] * (low > -math.inf)
            limits += [f"below {high}"] * (high < math.inf)
            raise OarlockError(f"{name} must be {' and '.join(['a finite number', *limits])}, found {value!r}")


def name_of(variable: str | Traced) -> str:
    return variable.name if isinstance(variable, Traced) else variable


def as_dtype(x: Any, dtype: str) -> Any:
    return x if x.dtype == dtype else ops.cast(x, in_dtype=dtype_code(str(x.dtype)), out_dtype=dtype_code(dtype))
