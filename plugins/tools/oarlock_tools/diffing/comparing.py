"""Whether two results differ by more than rounding."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import ml_dtypes
import numpy as np

from oarlock import COMPLEX, FLOATS, Array

_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-9}  # by bytes per real number
# A sum's rounding follows the size of its terms, so each element may also be off by this share of `rtol * largest`.
_SHARE_OF_LARGEST = 0.2


class Mismatch(NamedTuple):
    variable: str
    summary: str
    #: The largest error among finite elements, and that over the reference's largest element; None if there is none.
    max_error: float | None = None
    relative_error: float | None = None
    wrong: int | None = None
    size: int | None = None


def is_inexact(array: Array) -> bool:
    return array.dtype.name in FLOATS | COMPLEX


def largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(np.result_type(array, np.float64))).max(initial=0))


def default_rtol(arrays: Iterable[Array]) -> float:
    """Return the tolerance for a computation in the least precise dtype among some arrays."""
    return max((_RTOL[array.real.itemsize] for array in arrays if is_inexact(array)), default=0.0)


def atol_for(expected: Array, rtol: float) -> float:
    if not is_inexact(expected):
        return 0.0
    limits = ml_dtypes.finfo(expected.real.dtype)  # devices may flush subnormal numbers to zero
    return _SHARE_OF_LARGEST * rtol * largest(expected) + float(limits.tiny)


def compare(variable: str, found: Array, expected: Array, rtol: float, slack: float = 0.0) -> Mismatch | None:
    """NaN equals NaN, and integers must be equal. `slack` is added to the absolute tolerance."""
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        types = [f"{array.dtype}{list(array.shape)}" for array in (found, expected)]
        return Mismatch(variable, f"it is {types[0]}, expected {types[1]}")
    with np.errstate(all="ignore"):
        if is_inexact(expected):
            close = np.isclose(found, expected, rtol, atol_for(expected, rtol) + slack, equal_nan=True)
        else:
            close = found == expected
        if close.all():
            return None
        errors = np.abs(np.subtract(found, expected, dtype=np.result_type(expected, np.float64)))
    wrong = np.flatnonzero(~close)
    errors = np.ravel(errors)[wrong]
    worst = wrong[np.argmax(np.nan_to_num(errors, nan=np.inf))]
    summary = f"{wrong.size} of {expected.size} elements are wrong"
    error = largest(errors) if np.isfinite(errors).any() else None
    relative = error / scale if error and (scale := largest(expected)) else None
    if error:
        summary += f", by up to {error:.3g}" + (f" ({relative:.3g} of the largest element)" if relative else "")
    index = [int(axis) for axis in np.unravel_index(worst, expected.shape)]
    summary += f"; at {index} it has {found.flat[worst]!s}, expected {expected.flat[worst]!s}"
    return Mismatch(variable, summary, error, relative, wrong.size, expected.size)
