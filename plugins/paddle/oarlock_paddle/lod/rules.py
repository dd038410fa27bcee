"""What each of Paddle's ops does with LoD."""

from __future__ import annotations

from typing import NamedTuple

#: The key in `Variable.metadata` that marks a vector of lengths which the file does not have.
IS_LEVEL = "is_lod_level"


class Use(NamedTuple):
    """An op takes the last level of the LoD of the input `source` in the slot `target`."""

    source: str
    target: str = "Lengths"
    is_required: bool = True
    #: Whether Paddle allows more levels than one.
    is_nested: bool = False


_REGIONS = Use("ROIs", "RoisNum", is_required=False, is_nested=True)
_BOXES = Use("BBoxes", is_required=False, is_nested=True)
_ONE_LEVEL = "concat", "conv", "enumerate", "pad", "reshape", "reverse", "slice"
USES = {
    **{f"sequence_{name}": Use("X") for name in _ONE_LEVEL},
    **{f"sequence_{name}": Use("X", is_nested=True) for name in ("erase", "pool", "softmax")},
    **dict.fromkeys(("roi_align", "roi_pool", "psroi_pool"), _REGIONS),
    **dict.fromkeys(("multiclass_nms", "multiclass_nms2"), _BOXES),
    **dict.fromkeys(("gru", "lstm"), Use("Input")),
    "box_clip": Use("Input", is_required=False),
    "collect_fpn_proposals": Use("MultiLevelScores", "MultiLevelRoIsNum", is_required=False, is_nested=True),
    "crf_decoding": Use("Emission", is_required=False),
    "distribute_fpn_proposals": _REGIONS._replace(source="FpnRois"),
    "lod_reset": Use("Y", is_required=False, is_nested=True),
    "multiclass_nms3": _BOXES._replace(target="RoisNum"),
    "sequence_expand": Use("X", is_required=False),
    "sequence_expand_as": Use("Y"),
    "sequence_scatter": Use("Ids"),
}

#: The ops that make a level: the output that holds it, and then those whose LoD it ends.
MAKES = {
    **{
        f"sequence_{name}": ("OutLengths", "Out") for name in ("concat", "erase", "expand", "reshape", "slice", "unpad")
    },
    "collect_fpn_proposals": ("RoisNum", "FpnRois"),
    "distribute_fpn_proposals": ("MultiLevelRoIsNum", "MultiFpnRois"),
    "generate_proposals": ("RpnRoisNum", "RpnRois", "RpnRoiProbs"),
    "lod_reset": ("OutLengths", "Out"),
    "multiclass_nms": ("OutLengths", "Out"),
    "multiclass_nms2": ("OutLengths", "Out", "Index"),
}

_BY_SLOT = {
    "X": """
    acos acosh affine_channel argsort asin asinh assign atan atanh batch_norm bitwise_and bitwise_not bitwise_or
    bitwise_xor bmm brelu cast ceil celu clip clip_by_norm concat cos cosh cumprod cumsum dequantize_linear dropout
    elementwise_add elementwise_div elementwise_floordiv elementwise_max elementwise_min elementwise_mod elementwise_mul
    elementwise_pow elementwise_sub elu equal erf exp expand expand_v2 expm1
    fake_channel_wise_quantize_dequantize_abs_max fake_quantize_dequantize_abs_max
    fake_quantize_dequantize_moving_average_abs_max fill_any_like fill_zeros_like flatten2 flatten_contiguous_range flip
    floor gather gather_nd gelu greater_equal greater_than grid_sampler group_norm hard_shrink hard_sigmoid hard_swish
    increment index_select instance_norm label_smooth layer_norm leaky_relu lerp less_equal less_than log log10 log1p
    log2 log_softmax logical_and logical_not logical_or logical_xor logsigmoid lrn matmul mish mul not_equal one_hot_v2
    pad pad3d pool2d pool3d pow prelu quantize_linear reciprocal relu relu6 repeat_interleave reshape reshape2 roll
    round rsqrt scale scatter scatter_nd_add selu sequence_conv sequence_enumerate sequence_reverse sequence_softmax
    sigmoid sigmoid_cross_entropy_with_logits sign silu sin sinh softmax softplus softshrink softsign split sqrt square
    squeeze2 stack stanh sum swish tan tanh tanh_shrink thresholded_relu tile top_k top_k_v2 tril_triu trunc unbind
    unsqueeze2 where
    """,
    "Input": "addmm box_clip fc gru lstm put_along_axis slice strided_slice",
    "Ids": "lookup_table lookup_table_v2",
    "Emission": "crf_decoding",
    "Index": "index_sample",
    "Logits": "softmax_with_cross_entropy",
    "TargetBox": "box_coder",
    "Theta": "affine_grid",
    "X1": "atan2",
    "Y": "sequence_expand_as",
}
#: The ops whose results have the LoD of the first variable in an input. Whoever uses it checks that it still fits.
SHARES = {op_type: slot for slot, op_types in _BY_SLOT.items() for op_type in op_types.split()}
