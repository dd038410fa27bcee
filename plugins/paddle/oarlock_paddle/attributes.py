"""What becomes of an attribute that a file has and our operator does not declare.

Paddle's files are full of them. Most are hints or notes, but its kernels read a few. Whatever this module leaves on an
op, the runtime refuses by name.
"""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

from oarlock import OarlockError, Op, OpInfo, Variable
from oarlock_paddle import declarations
from oarlock_paddle.conventions import NEWEST, V2_6

#: These choose among kernels, or describe the op to tools. On no op do they change a result.
HINTS = frozenset(
    """
    use_cudnn use_mkldnn use_onednn use_quantizer mkldnn_data_type onednn_data_type exhaustive_search workspace_size_MB
    x_data_format y_data_format skip_eager_deletion_vars support_int8 out_threshold struct_name
    @ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@
    """.split()  # noqa: SIM905
)

# More hints, on those of Paddle's own ops that lack them in their definition.
_EXTRA_HINTS = frozenset(
    """
    is_test data_format force_fp32_output fuse_alpha fuse_beta is_sparse is_distributed remote_prefetch epmap
    height_sections table_names trainer_id slot
    """.split()  # noqa: SIM905
)

# In these ops' definitions, but of no effect: our sort is always stable, and a size only repeats other arguments.
_IDLE = {
    ("argsort", "stable"),
    ("lookup_table", "slot"),
    ("matmul", "force_fp32_output"),
    ("repeat_interleave", "output_size"),
    ("transpose", "data_format"),
}

# The attributes that some release's kernels read, each with the value at which it does nothing.
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(("amsgrad", "use_addto", "fuse_relu", "fuse_brelu", "fuse_with_relu"), False),
    **dict.fromkeys(("fuse_relu_before_depthwise_conv", "fuse_residual_connection"), False),
    **dict.fromkeys(("fuse_activation", "fuse_activation_type"), ""),
    **{f"fused_{change}_{slot}": () for change in ("reshape", "transpose") for slot in ("X", "Y", "Out")},
    **dict.fromkeys(("fused_reshape2_shape", "fused_squeeze2_axes", "fused_unsqueeze2_axes"), ()),
    **dict.fromkeys(("fused_output_scale", "fuse_activation_scale"), 1),
}

# Numbers that were part of an activation's definition before Paddle 2.6, which has them fixed.
_FIXED = {"swish": {"beta": 1}, "relu6": {"threshold": 6}, "hard_swish": {"threshold": 6, "scale": 6, "offset": 3}}

#: Which of `_NEUTRAL` the releases from 2.6 on still read, as running each op with each of them shows.
READ = {
    "adam": {"amsgrad"},
    "adamw": {"amsgrad"},
    "merged_adam": {"amsgrad"},
    "batch_norm": {"fuse_with_relu"},
    "conv2d": {"fuse_activation", "fuse_residual_connection", "use_addto"},
    "conv3d": {"fuse_activation", "fuse_residual_connection", "use_addto"},
    "depthwise_conv2d": {"fuse_activation", "fuse_residual_connection", "use_addto", "fuse_relu_before_depthwise_conv"},
    "fc": {"fuse_activation", "fused_output_scale", "fused_reshape2_shape"},
    "softplus": {"fuse_activation"},
}

# oneDNN's kernels multiply by these when they are given 8-bit integers. The first `matmul` does so for floats too.
_INT8_SCALES = frozenset(
    {
        "Scale_in",
        "Scale_in_eltwise",
        "Scale_out",
        "Scale_weights",
        "Scale_x",
        "Scale_y",
        "scale_out",
        "scale_x",
        "scale_y",
    }
)


def is_harmless(op_type: str, name: str, value: Any) -> bool:
    """Return whether an attribute of Paddle's own op, at this value, is known to change nothing."""
    declared = declarations.declaration(op_type)
    if name in _EXTRA_HINTS and not (declared and name in declared.attrs):
        return True
    neutral = _neutral_values(op_type)
    if name in neutral:
        return bool(_plain(value) == neutral[name])
    return name in HINTS or (op_type, name) in _IDLE or (name in _INT8_SCALES and _plain(value) in (1, (1,)))


def may_matter(name: str) -> bool:
    return name in _NEUTRAL


def vet(op: Op, info: OpInfo, release: int, variables: Mapping[str, Variable]) -> None:
    """Take from an op the attributes that mean nothing in the release that wrote it, and refuse those that matter."""
    op_type, uses_onednn = op.type.removesuffix("_grad"), is_for_onednn(op)
    op.attrs = {name: value for name, value in op.attrs.items() if name in info.attrs or name not in HINTS}
    if not declarations.is_known(op_type):
        return
    measured, declared = V2_6 <= release <= NEWEST, declarations.declaration(op_type)
    for name in list(op.attrs):
        if name in info.attrs and name not in _INT8_SCALES and name not in _FIXED.get(op_type, ()):
            continue
        if is_harmless(op_type, name, op.attr(name)):
            matters = False
        elif name in _INT8_SCALES:
            matters = uses_onednn and _is_scaled(op, variables)
        elif name in _neutral_values(op_type):
            matters = not measured or name in READ.get(op_type, ())
        elif release > NEWEST or (declared and name in {*declared.attrs, *declared.extra_attrs, *declared.later_attrs}):
            continue
        else:
            matters = False  # Paddle keeps what it does not declare, and never looks at it
        if matters:
            value = reprlib.repr(_plain(op.attr(name)))
            raise OarlockError(f"attribute {name!r} is {value}, which changes Paddle's result and is not supported")
        if name not in info.attrs:
            del op.attrs[name]


def is_for_onednn(op: Op) -> bool:
    return bool(op.attr("use_mkldnn") or op.attr("use_onednn"))


def _neutral_values(op_type: str) -> dict[str, Any]:
    return _NEUTRAL | _FIXED[op_type] if op_type in _FIXED else _NEUTRAL


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | bytes) or not hasattr(value, "__len__") else tuple(value)


def _is_scaled(op: Op, variables: Mapping[str, Variable]) -> bool:
    dtypes = {variables[name].dtype for name in op.input_names if name in variables}
    return op.type == "matmul" or not dtypes.isdisjoint(("int8", "uint8"))
