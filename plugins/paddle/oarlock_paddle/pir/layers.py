"""The PIR ops for less common layers, losses, random numbers and quantization in two steps."""

from __future__ import annotations

from oarlock_paddle.pir.rules import Row, Rules

_WINDOW = {"kernel_size": "ksize"}
_SHAPE = "@shape[]|ShapeTensor"

RULES = Rules(
    bilinear=Row("bilinear_tensor_product", "X Y Weight Bias"),
    conv3d_transpose=Row("conv3d_transpose", "Input Filter"),
    fold=Row("fold"),
    fractional_max_pool2d=Row("fractional_max_pool2d", "x"),
    fractional_max_pool3d=Row("fractional_max_pool3d", "x"),
    gather_tree=Row("gather_tree", "Ids Parents"),
    lp_pool2d=Row("lp_pool2d", "x @kernel_size[]"),
    max_pool3d_with_index=Row("max_pool3d_with_index", renamed=_WINDOW),
    spectral_norm=Row("spectral_norm", "Weight U V"),
    swiglu=Row("swiglu", "x y"),
    temporal_shift=Row("temporal_shift"),
    unpool=Row("unpool", "X Indices @output_size[]", {"padding": "paddings"}, {"unpooling_type": "max"}),
    unpool3d=Row("unpool3d", "X Indices"),
)

# Losses
RULES.update(
    bce_loss=Row("bce_loss", "X Label"),
    hsigmoid_loss=Row("hierarchical_sigmoid", "X Label W Bias PathTable PathCode"),
    huber_loss=Row("huber_loss", "X Y"),
    kldiv_loss=Row("kldiv_loss", "X Target"),
    log_loss=Row("log_loss", "Predicted Labels"),
    nll_loss=Row("nll_loss", "X Label Weight"),
    warpctc=Row("warpctc", "Logits Label LogitsLength LabelLength"),
    warprnnt=Row("warprnnt", "input label input_lengths label_lengths"),
    yolo_loss=Row("yolov3_loss", "X GTBox GTLabel GTScore"),
)

# Random numbers
RULES.update(
    gaussian=Row("gaussian_random", _SHAPE),
    uniform=Row("uniform_random", f"{_SHAPE} @min @max"),
    uniform_random_batch_size_like=Row("uniform_random_batch_size_like", "Input"),
)

# Quantization
RULES.update(
    dequantize_abs_max=Row("dequantize_abs_max", "X Scale"),
    fake_channel_wise_dequantize_max_abs=Row("fake_channel_wise_dequantize_max_abs", "X Scales"),
    fake_channel_wise_quantize_abs_max=Row("fake_channel_wise_quantize_abs_max"),
    fake_dequantize_max_abs=Row("fake_dequantize_max_abs", "X Scale"),
    fake_quantize_abs_max=Row("fake_quantize_abs_max"),
    fake_quantize_moving_average_abs_max=Row("fake_quantize_moving_average_abs_max", "X InScale - -"),
    fake_quantize_range_abs_max=Row("fake_quantize_range_abs_max", "X InScale Iter"),
    moving_average_abs_max_scale=Row("moving_average_abs_max_scale", "X - -"),
)
