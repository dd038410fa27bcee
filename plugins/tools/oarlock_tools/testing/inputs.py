"""Inputs for a model that comes with none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock import COMPLEX, FLOATS, Array, OarlockError, Variable, blame
from oarlock.extend import check_shape, typical_shape


def listed(item: Any) -> list[Any]:
    """Return what a slot holds as a list."""
    return list(item) if isinstance(item, list | tuple) else [] if item is None else [item]


def make_up_inputs(inputs: Sequence[Variable]) -> dict[str, Array]:
    """Return a batch of one, with random floats and with ones for integers, which are valid as ids and as sizes."""
    rng, feed = np.random.default_rng(0), {}
    for variable in inputs:
        shape, dtype = typical_shape(variable.shape), variable.dtype
        with blame(f"cannot make up the input {variable.name!r}"):
            if variable.any_rank:
                raise OarlockError("the model does not give its rank")
            check_shape(shape)
            feed[variable.name] = np.asarray(rng.random(shape) if dtype in FLOATS | COMPLEX else np.ones(shape), dtype)
    return feed
