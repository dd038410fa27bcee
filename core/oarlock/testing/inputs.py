"""Inputs for a model that comes with none."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from oarlock.dtypes import COMPLEX, FLOATS, Array
from oarlock.errors import blame
from oarlock.kernels.limits import check_shape, typical_shape
from oarlock.program.model import Variable


def make_up_inputs(inputs: Sequence[Variable]) -> dict[str, Array]:
    """Return a batch of one, with random floats and with ones for integers, which are valid as ids and as sizes."""
    rng, feed = np.random.default_rng(0), {}
    for variable in inputs:
        shape, dtype = typical_shape(variable.shape), variable.dtype
        with blame(f"cannot make up the input {variable.name!r}"):
            check_shape(shape)
            feed[variable.name] = np.asarray(rng.random(shape) if dtype in FLOATS | COMPLEX else np.ones(shape), dtype)
    return feed
