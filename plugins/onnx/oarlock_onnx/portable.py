"""Kernels for this plugin's own specs, on every device that compiles."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import Array, BoundCall, Kernel
from oarlock_lang import DTYPES, flat
from oarlock_lang.kernels.common import declines_tensors
from oarlock_lang.kernels.selection import nonzero_of, taken


def _nonzero_columns(call: BoundCall) -> list[Array]:
    x: Any = call.inputs[0]
    return [np.ascontiguousarray(nonzero_of(call, x if x.shape else flat(x)).numpy().T[: len(x.shape)])]


def _compress(call: BoundCall) -> list[Array]:
    inputs: Any = call.inputs
    return [taken(call, inputs[0], nonzero_of(call, inputs[1]), call.args["axis"])]


_RUNS = {"nonzero_columns": _nonzero_columns, "compress": _compress}
KERNELS = [Kernel(name, run, DTYPES, declines=declines_tensors, eager=True) for name, run in _RUNS.items()]
