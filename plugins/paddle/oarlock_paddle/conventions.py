"""What reading and writing agree on."""

from __future__ import annotations

#: Releases of Paddle, as `ProgramDesc.version` and the attribute `op_version` give them.
V2_6, V2_6_2, V3_0, V3_1, V3_1_1, V3_2, V3_3 = (
    2_006_000,
    2_006_002,
    3_000_000,
    3_001_000,
    3_001_001,
    3_002_000,
    3_003_000,
)
#: The last release whose ops we have compared with ours.
NEWEST = 3_003_001
#: The key in `Program.metadata` for the release that wrote a `.pdmodel`.
WRITTEN_BY = "paddle_version"
#: By dtype: the attribute in which Paddle 2.6.2 lists the elements of a tensor.
VALUE_LISTS = {
    "bool": "bool_values",
    "int32": "int32_values",
    "int64": "int64_values",
    "float32": "fp32_values",
    "float64": "fp64_values",
}
INTERPOLATIONS = "nearest", "linear", "bilinear", "trilinear", "bicubic"
