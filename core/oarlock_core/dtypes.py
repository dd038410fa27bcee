"""Element types. Throughout Oarlock a dtype is its NumPy name, such as "float32"."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from oarlock_core.errors import OarlockError

# NumPy's stubs lose track of an array whose dtype is only known at run time, hence the `Any`.
Array: TypeAlias = np.ndarray[Any, Any] | Any

#: bfloat16 is only stored: kernels get it as float32.
FLOATS = frozenset({ml_dtypes.bfloat16.__name__, "float16", "float32", "float64"})
INTEGERS = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
COMPLEX = frozenset({"complex64", "complex128"})
ALL_DTYPES = FLOATS | INTEGERS | COMPLEX | {"bool"}
#: What a device holds unless it says otherwise.
USUAL_DTYPES = ALL_DTYPES - {"bfloat16", "uint16", "uint32", "uint64"}
ITEM_SIZE = {name: np.dtype(name).itemsize for name in ALL_DTYPES}


def dtype_name(dtype: npt.DTypeLike) -> str:
    """Return the name of anything that NumPy takes as a dtype. Raises `OarlockError` if Oarlock lacks it.

    >>> oarlock.dtype_name(np.int8)
    'int8'
    """
    try:
        name = name_of(np.dtype(dtype))
    except (TypeError, ValueError, SyntaxError):
        name = str(dtype)
    if name not in ALL_DTYPES:
        raise OarlockError(f"dtype {name!r} is not supported; the dtypes are {', '.join(sorted(ALL_DTYPES))}")
    return name


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    """Return `dtype.name`, which NumPy takes microseconds to work out."""
    return dtype.name


def to_array(data: object, dtype: str | None = None) -> Array:
    """Return `data` as an array of a supported dtype in the host's byte order, copying only if it must."""
    if type(data) is np.ndarray and dtype is None:
        return np.asarray(data, dtype_name(data.dtype))
    try:
        with np.errstate(over="ignore"):  # a float too large for its dtype is infinite
            array = np.asarray(data, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise OarlockError(f"not an array of numbers: {error}") from error
    return np.asarray(array, dtype_name(array.dtype))
