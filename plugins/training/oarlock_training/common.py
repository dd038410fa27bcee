"""What gradients, optimizers, schedules and clipping share."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

from oarlock import OarlockError, Program, dtype_code, ops


def check_range(low: float, high: float = math.inf, /, *, above: bool = False, **settings: object) -> None:
    """Require finite numbers from `low`, or `above` it, and below `high`."""
    for name, value in settings.items():
        number = float(value) if isinstance(value, Real) else math.nan
        if not (math.isfinite(number) and (low < number if above else low <= number) and number < high):
            limits = [f"{'above' if above else 'at least'} {low}"] * (low > -math.inf)
            limits += [f"below {high}"] * (high < math.inf)
            raise OarlockError(f"{name} must be {' and '.join(['a finite number', *limits])}, found {value!r}")


def name_of(variable: Any) -> str:
    return variable if isinstance(variable, str) else str(getattr(variable, "name", variable))


@contextmanager
def extending(program: Program) -> Iterator[Program]:
    """Give a copy to add to, whose additions reach `program` only if all goes well."""
    draft = dataclasses.replace(program, blocks=copy.deepcopy(program.blocks), params=dict(program.params))
    yield draft
    for block, drafted in zip(program.blocks, draft.blocks, strict=False):  # a builder holds on to its block
        block.ops[:] = drafted.ops
        block.variables.update(drafted.variables)
    program.blocks += draft.blocks[len(program.blocks) :]
    program.params.update(draft.params)


def as_dtype(x: Any, dtype: str) -> Any:
    return x if x.dtype == dtype else ops.cast(x, in_dtype=dtype_code(str(x.dtype)), out_dtype=dtype_code(dtype))
