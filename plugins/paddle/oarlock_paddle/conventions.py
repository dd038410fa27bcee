"""What reading and writing agree on."""

from __future__ import annotations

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
