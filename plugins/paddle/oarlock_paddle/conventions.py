"""What reading and writing agree on."""

from __future__ import annotations

from collections.abc import Sequence

#: Starts the name of an attribute that only Paddle 3 has. Its default is Paddle 2.6.2's behaviour.
PADDLE3_PREFIX = "paddle3_"
#: By dtype: the attribute in which Paddle 2.6.2 lists the elements of a tensor.
VALUE_LISTS = {
    "bool": "bool_values",
    "int32": "int32_values",
    "int64": "int64_values",
    "float32": "fp32_values",
    "float64": "fp64_values",
}
INTERPOLATIONS = "nearest", "linear", "bilinear", "trilinear", "bicubic"


def fits_declared(shape: Sequence[int], declared: Sequence[int]) -> bool:
    """Return whether a weight's shape is its variable's, in which -1 is any size."""
    return len(shape) == len(declared) and all(size in (-1, found) for found, size in zip(shape, declared, strict=True))
