"""What a run takes. A conversion that cannot change the meaning is made, and any other is refused."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from oarlock._stored import read_only
from oarlock._tracing.limits import check_shape
from oarlock_core.dtypes import FLOATS, INTEGERS, Array, name_of
from oarlock_core.errors import OarlockError, blame, listing
from oarlock_core.program import Variable

#: Arrays by name, or in the order of the inputs, or the only input's. An array is whatever NumPy can make one of.
Feed = Any


class FeedChecker:
    def __init__(self, inputs: Mapping[str, Variable]) -> None:
        self._inputs = inputs
        #: Each input's latest shape and dtype, which need no second check.
        self._accepted: dict[str, tuple[Any, ...]] = {}

    def check(self, feed: Feed) -> dict[str, Any]:
        """Return the feed as read-only arrays of the declared ranks and dtypes."""
        inputs, variables = self._inputs, {}
        for name, array in (feed if type(feed) is dict else self.by_name(feed)).items():
            if name not in inputs:
                raise OarlockError(f"the model has no input {name!r}; its inputs are {listing(inputs)}")
            if type(array) is not np.ndarray or self._accepted.get(name) != (array.shape, array.dtype):
                with blame(f"input {name!r}"):
                    array = _as_input(array, inputs[name])
                self._accepted[name] = array.shape, array.dtype
            variables[name] = read_only(array)
        return variables

    def by_name(self, feed: Feed) -> Mapping[str, Any]:
        inputs, listed = self._inputs, isinstance(feed, list | tuple)
        if feed is None or isinstance(feed, Mapping):
            return feed or {}
        if len(inputs) == 1:  # a list is the input itself, unless its only item has the input's rank
            (declared,) = inputs.values()
            with blame(f"input {declared.name!r}"):
                rank = _as_array(feed[0]).ndim if listed and len(feed) == 1 else None
            # Where any rank will do, only an array can be told from the input's first row.
            wrapped = rank is not None and (
                not _has_no_dtype(feed) if declared.any_rank else rank == len(declared.shape)
            )
            return {declared.name: feed[0] if wrapped else feed}
        if not listed or len(feed) != len(inputs):
            found = f"{len(feed)} arrays" if listed else f"one {type(feed).__name__}"
            raise OarlockError(
                f"expected the {len(inputs)} inputs {listing(inputs)}, by name or in order, found {found}"
            )
        return dict(zip(inputs, feed, strict=True))


def _as_array(given: Any) -> Array:
    return (
        np.from_dlpack(given) if hasattr(given, "__dlpack__") and not hasattr(given, "__array__") else np.asarray(given)
    )


def _has_no_dtype(given: Any) -> bool:
    return all(map(_has_no_dtype, given)) if isinstance(given, list | tuple) else isinstance(given, int | float)


def _as_input(given: Any, declared: Variable) -> Array:
    array, dtype = _as_array(given), declared.dtype
    found = name_of(array.dtype)
    if found != dtype and not ({found, dtype} <= FLOATS or {found, dtype} <= INTEGERS):
        # Python writes 1 for 1.0, but an array of integers may be pixels that were never scaled.
        numbers = not array.size or (found in INTEGERS and dtype in FLOATS)
        if not (numbers and _has_no_dtype(given)):
            first = "scale it as the model was trained" if dtype in FLOATS else "round it" * (found in FLOATS)
            fix = f"{first}{', then ' * bool(first)}use `.astype({dtype!r})`"
            raise OarlockError(f"expected dtype {dtype}, found {found}; if it is the right data, {fix}")
    if array.ndim != len(declared.shape) and not declared.any_rank:
        expected = f"rank {len(declared.shape)} (shape {list(declared.shape)})"
        raise OarlockError(f"expected {expected}, found rank {array.ndim} (shape {list(array.shape)})")
    check_shape(array.shape)
    with np.errstate(over="ignore"):
        converted = np.asarray(array, dtype)
    if found != dtype:
        lost = np.isinf(converted) & np.isfinite(array) if found in FLOATS else converted != array
        if lost.any():
            raise OarlockError(f"the {found} value {array[lost].flat[0]} does not fit {dtype}, the input's dtype")
    return converted
