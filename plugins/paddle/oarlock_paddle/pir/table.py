"""The PIR ops that are one of Paddle 2's. `Row` explains the notation. An in-place `name_` needs no row of its own."""

from __future__ import annotations

from oarlock import AttrType, OarlockError, Variable
from oarlock_paddle.conventions import INTERPOLATIONS, V3_1
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules

_UNARY = """
    abs acos asin atan bitwise_not ceil celu channel_shuffle cos cosh cumprod elu erf exp expm1 flip floor gelu log
    log10 log1p log2 log_softmax logical_not logsigmoid logsumexp lrn maxout meshgrid norm p_norm pixel_shuffle
    pixel_unshuffle reciprocal relu relu6 rsqrt selu shuffle_channel sigmoid sign silu sin sinh softmax softplus
    softsign sqrt square stack stanh swish tan tanh tanh_shrink trunc unbind unfold unique unstack
"""
_BINARY = """
    bitwise_and bitwise_or bitwise_xor bmm dot equal greater_equal greater_than less_equal less_than logical_and
    logical_or logical_xor not_equal
"""
_ARITHMETIC = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "maximum": "max", "minimum": "min"},
    **{"floor_divide": "floordiv", "remainder": "mod", "elementwise_pow": "pow"},
}
_LAYOUT = {"data_format": "data_layout"}
_WINDOW = {"kernel_size": "ksize"}
_KEEP = {"keepdim": "keep_dim", "axis": "dim"}
_BOUNDS = "@starts[]|StartsTensor @ends[]|EndsTensor"

RULES = Rules()
RULES.update({name: Row(name) for name in _UNARY.split()})
RULES.update({name: Row(name, "X Y") for name in _BINARY.split()})
RULES.update({name: Row(f"elementwise_{old}", "X Y") for name, old in _ARITHMETIC.items()})
RULES.update({name: Row(f"{name}_v2") for name in ("isfinite", "isinf", "isnan")})

# Elementwise
RULES.update(
    add_n=Row("sum"),
    atan2=Row("atan2", "X1 X2"),
    clip=Row("clip", "X @min|Min @max|Max", preset={"min": 0.0, "max": 0.0}),
    hardshrink=Row("hard_shrink"),
    hardsigmoid=Row("hard_sigmoid"),
    hardswish=Row("hard_swish"),
    hardtanh=Row("brelu"),
    increment=Row("increment", renamed={"value": "step"}),
    leaky_relu=Row("leaky_relu", renamed={"negative_slope": "alpha"}),
    lerp=Row("lerp", "X Y Weight"),
    mish=Row("mish", renamed={"lambda": "threshold"}),
    pow=Row("pow", renamed={"y": "factor"}),
    prelu=Row("prelu", "X Alpha"),
    rint=Row("round", preset={"op_version": V3_1}),
    round=Row("round"),
    scale=Row("scale", "X @scale|ScaleTensor"),
    softshrink=Row("softshrink", renamed={"threshold": "lambda"}),
    thresholded_relu=Row("thresholded_relu"),
    where=Row("where", "Condition X Y"),
)

# Layers
RULES.update({name: Row(name, "Input Filter") for name in ("conv2d", "conv3d", "depthwise_conv2d")})
RULES.update(
    addmm=Row("addmm", "Input X Y", {"alpha": "Alpha", "beta": "Beta"}),
    affine_channel=Row("affine_channel", "X Scale Bias"),
    affine_grid=Row("affine_grid", "Theta @output_shape[]|OutputShape"),
    conv2d_transpose=Row("conv2d_transpose", "Input Filter @output_size[]"),
    cross_entropy_with_softmax=Row("softmax_with_cross_entropy", "Logits Label"),
    deformable_conv=Row("deformable_conv", "Input Offset Filter Mask"),
    depthwise_conv2d_transpose=Row("depthwise_conv2d_transpose", "Input Filter @output_size[]"),
    dropout=Row(
        "dropout",
        "X - @dropout_prob",
        renamed={"mode": "dropout_implementation", "p": "dropout_prob"},
        ignored=("seed", "fix_seed"),
    ),
    einsum=Row("einsum", "Operands"),
    embedding=Row("lookup_table_v2", "Ids W", ignored=("sparse",)),
    grid_sample=Row("grid_sampler", "X Grid"),
    group_norm=Row("group_norm", "X Scale Bias", _LAYOUT),
    instance_norm=Row("instance_norm", "X Scale Bias"),
    label_smooth=Row("label_smooth", "X PriorDist"),
    layer_norm=Row("layer_norm", "X Scale Bias"),
    legacy_matmul=Row("matmul", "X Y", {"transpose_x": "transpose_X", "transpose_y": "transpose_Y"}),
    matmul=Row("matmul_v2", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
    matmul_with_flatten=Row("mul", "X Y"),
    max_pool2d_with_index=Row("max_pool2d_with_index", renamed=_WINDOW),
    mv=Row("matmul_v2", "X Y"),
    pool2d=Row("pool2d", "X @ksize[]"),
    pool3d=Row("pool3d", renamed=_WINDOW),
    rnn=Row("rnn", "Input PreState WeightList SequenceLength -"),
    sigmoid_cross_entropy_with_logits=Row("sigmoid_cross_entropy_with_logits", "X Label pos_weight"),
    viterbi_decode=Row("viterbi_decode", "Input Transition Length"),
)

# Reductions, scans and sorting. An empty list of axes means all of them, in both formats.
RULES.update({name: Row(f"reduce_{name}", "X @dim[]", _KEEP) for name in ("max", "mean", "min", "prod")})
RULES.update(
    all=Row("reduce_all", renamed=_KEEP),
    amax=Row("reduce_amax", renamed=_KEEP),
    amin=Row("reduce_amin", renamed=_KEEP),
    any=Row("reduce_any", renamed=_KEEP),
    argmax=Row("arg_max", "X @axis"),
    argmin=Row("arg_min", "X @axis"),
    argsort=Row("argsort", ignored=("stable",)),  # ours always is
    cumsum=Row("cumsum", "X @axis"),
    frobenius_norm=Row("frobenius_norm", "X @dim[]"),
    mean_all=Row("mean"),
    sum=Row("reduce_sum", "X @dim[]", {**_KEEP, "dtype": "out_dtype"}),
    topk=Row("top_k_v2", "X @k|K"),
)

# Shapes
RULES.update(
    concat=Row("concat", "X @axis|AxisTensor"),
    expand=Row("expand_v2", "X @shape[]|Shape"),
    flatten=Row("flatten_contiguous_range"),
    numel=Row("size", "Input"),
    pad=Row("pad", "X @pad_value"),
    pad3d=Row("pad3d", "X @paddings[]|Paddings", {"pad_value": "value"}, preset={"paddings": [0] * 6}),
    # `output_size` only repeats what the other arguments imply.
    repeat_interleave=Row("repeat_interleave", "X", {"repeats": "Repeats", "axis": "dim"}, ignored=("output_size",)),
    repeat_interleave_with_tensor_index=Row(
        "repeat_interleave", "X RepeatsTensor", {"axis": "dim"}, ignored=("output_size",)
    ),
    reshape=Row("reshape2", "X @shape[]|Shape"),
    roll=Row("roll", "X @shifts[]|ShiftsTensor"),
    shape=Row("shape", "Input"),
    split=Row("split", "X @sections[]|*SectionsTensorList @axis|AxisTensor"),
    split_with_num=Row("split", "X @axis|AxisTensor"),
    squeeze=Row("squeeze2", "X @axes[]"),
    tile=Row("tile", "X @repeat_times[]|RepeatTimes"),
    transpose=Row("transpose2", renamed={"perm": "axis"}),
    tril=Row("tril_triu", preset={"lower": True}),
    triu=Row("tril_triu", preset={"lower": False}),
    unsqueeze=Row("unsqueeze2", "X @axes[]|AxesTensor"),
)

# Indexing
RULES.update(
    gather=Row("gather", "X Index @axis|Axis"),
    gather_nd=Row("gather_nd", "X Index"),
    index_sample=Row("index_sample", "X Index"),
    index_select=Row("index_select", "X Index", {"axis": "dim"}),
    masked_select=Row("masked_select", "X Mask"),
    nonzero=Row("where_index", "Condition"),
    one_hot=Row("one_hot_v2", "X @depth|depth_tensor"),
    put_along_axis=Row(
        "put_along_axis", "Input Index Value", {"axis": "Axis", "reduce": "Reduce", "include_self": "Include_self"}
    ),
    scatter=Row("scatter", "X Ids Updates"),
    scatter_nd_add=Row("scatter_nd_add", "X Index Updates"),
    sequence_mask=Row("sequence_mask", "X @maxlen|MaxLenTensor"),
    slice=Row("slice", f"Input {_BOUNDS}"),
    strided_slice=Row("strided_slice", f"Input {_BOUNDS} @strides[]|StridesTensor"),
    take_along_axis=Row("take_along_axis", "Input Index", {"axis": "Axis"}),
)

# Detection
RULES.update(
    box_coder=Row("box_coder", "PriorBox PriorBoxVar TargetBox"),
    matrix_nms=Row("matrix_nms", "BBoxes Scores"),
    multiclass_nms3=Row("multiclass_nms3", "BBoxes Scores RoisNum"),
    nms=Row("nms", "Boxes", {"threshold": "iou_threshold"}),
    prior_box=Row("prior_box", "Input Image"),
    roi_align=Row("roi_align", "X ROIs RoisNum"),
    roi_pool=Row("roi_pool", "X ROIs RoisNum"),
    yolo_box=Row("yolo_box", "X ImgSize"),
)

# Simulated quantization
RULES.update(
    fake_channel_wise_quantize_dequantize_abs_max=Row("fake_channel_wise_quantize_dequantize_abs_max"),
    fake_quantize_dequantize_abs_max=Row("fake_quantize_dequantize_abs_max"),
    fake_quantize_dequantize_moving_average_abs_max=Row(
        "fake_quantize_dequantize_moving_average_abs_max", "X InScale - -"
    ),
)


@RULES("cast")
def _cast(call: PendingOp) -> Variable:
    return call.writer.cast(call.tensors(1)[0], call.take_dtype())


@RULES("batch_norm", "batch_norm_", "sync_batch_norm_")
def _batch_norm(call: PendingOp) -> list[Held]:
    statistics = {"MeanOut": [call.tensor(1)], "VarianceOut": [call.tensor(2)]}
    return Row("batch_norm", "X Mean Variance Scale Bias", _LAYOUT)(call, statistics)


@RULES(*(f"{method}_interp" for method in INTERPOLATIONS))
def _interpolate(call: PendingOp) -> list[Held]:
    if call.operand(2):  # Paddle 2 reads sizes as int32
        call.operands[2] = [call.writer.converted(size, "int32") for size in call.items(2)]
    if call.operand(1):
        call.operands[1] = call.writer.converted(call.tensor(1), "int32")
    return Row(f"{call.node.name}_v2", "X OutSize SizeTensor Scale", _LAYOUT)(call)


@RULES("quantize_linear", "dequantize_linear")
def _quantize(call: PendingOp) -> list[Held]:
    bits = call.take("bit_length", AttrType.INT, 8)
    if not 0 < bits <= 32:
        raise OarlockError(f"attribute 'bit_length' must be from 1 to 32, found {bits}")
    top = call.take("qmax", AttrType.INT, 2 ** (bits - 1) - 1)
    if top < 1:
        raise OarlockError(f"attribute 'qmax' must be at least 1, found {top}")
    return Row(call.node.name, "X Scale ZeroPoint - -")(call, bit_length=bits, qmax=top)


@RULES("set_value")
def _set_value(call: PendingOp) -> list[Held]:
    return _set_slice(call, "Input")


@RULES("set_value_with_tensor")
def _set_value_with_tensor(call: PendingOp) -> list[Held]:
    return _set_slice(call, "Input ValueTensor")


def _set_slice(call: PendingOp, operands: str) -> list[Held]:
    bounds = "@starts[]|*StartsTensorList @ends[]|*EndsTensorList @steps[]|*StepsTensorList"
    return Row("set_value", f"{operands} {bounds}")(call, dtype=dtype_code(call.tensor(0).dtype))
