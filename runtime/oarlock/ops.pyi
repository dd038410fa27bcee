# `make docs` generates this file from the ops' declarations.
from collections.abc import Callable, Sequence
from typing import Any

# Gradient ops, and those of other packages.
def __getattr__(name: str) -> Callable[..., Any]: ...
def abs(X: Any) -> Any:
    """|x|, which is real even if x is complex.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def acos(X: Any) -> Any:
    """The inverse cosine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def acosh(X: Any) -> Any:
    """The inverse hyperbolic cosine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def adadelta(
    Param: Any,
    Grad: Any,
    AvgSquaredGrad: Any,
    AvgSquaredUpdate: Any,
    LearningRate: Any,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    rho: float = ...,
    epsilon: float = ...,
) -> Any:
    """One step of Adadelta.

    Args:
        Param: The parameter, float32 or float64.
        Grad: Its gradient.
        AvgSquaredGrad: The running mean of the squared gradients.
        AvgSquaredUpdate: The running mean of the squared updates.
        LearningRate: One number.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        rho: The decay of both means.
        epsilon: Added to both means, under the root.

    Returns:
        ParamOut: Param after the step.
        AvgSquaredGradOut: AvgSquaredGrad after the step.
        AvgSquaredUpdateOut: AvgSquaredUpdate after the step.
    """

def adagrad(
    Param: Any,
    Grad: Any,
    Moment: Any,
    LearningRate: Any,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    epsilon: float = ...,
) -> Any:
    """One step of Adagrad: a = a + g * g, then p - rate * g / (sqrt(a) + epsilon).

    Args:
        Param: The parameter, float32 or float64.
        Grad: Its gradient.
        Moment: The accumulator.
        LearningRate: One number.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        epsilon: Added to the root.

    Returns:
        ParamOut: Param after the step.
        MomentOut: Moment after the step.
    """

def adam(
    Param: Any,
    Grad: Any,
    LearningRate: Any,
    Moment1: Any,
    Moment2: Any,
    Beta1Pow: Any,
    Beta2Pow: Any,
    MasterParam: Any = ...,
    SkipUpdate: Any = ...,
    Beta1Tensor: Any = ...,
    Beta2Tensor: Any = ...,
    EpsilonTensor: Any = ...,
    *,
    multi_precision: bool = ...,
    beta1: float = ...,
    beta2: float = ...,
    epsilon: float = ...,
    lazy_mode: bool = ...,
    min_row_size_to_use_multithread: int = ...,
    use_global_beta_pow: bool = ...,
) -> Any:
    """One step of Adam.

    Args:
        Param: The parameter, float32 or float64.
        Grad: Its gradient.
        LearningRate: One number.
        Moment1: The running mean of the gradients.
        Moment2: The running mean of their squares.
        Beta1Pow: beta1 to the power of the step's number, from 1.
        Beta2Pow: beta2 to the power of the step's number, from 1.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        SkipUpdate: One bool: if true, nothing changes. (dispensable)
        Beta1Tensor: One number, which overrides `beta1`. (dispensable)
        Beta2Tensor: One number, which overrides `beta2`. (dispensable)
        EpsilonTensor: One number, which overrides `epsilon`. (dispensable)
        beta1: The decay of Moment1.
        beta2: The decay of Moment2.
        epsilon: Added to the root of the corrected Moment2.
        use_global_beta_pow: Leave the powers for other ops to advance.

    Returns:
        ParamOut: Param after the step.
        Moment1Out: Moment1 after the step.
        Moment2Out: Moment2 after the step.
        Beta1PowOut: Beta1Pow after the step. (dispensable)
        Beta2PowOut: Beta2Pow after the step. (dispensable)
    """

def adamw(
    Param: Any,
    Grad: Any,
    LearningRate: Any,
    Moment1: Any,
    Moment2: Any,
    Beta1Pow: Any,
    Beta2Pow: Any,
    MasterParam: Any = ...,
    SkipUpdate: Any = ...,
    Beta1Tensor: Any = ...,
    Beta2Tensor: Any = ...,
    EpsilonTensor: Any = ...,
    *,
    multi_precision: bool = ...,
    beta1: float = ...,
    beta2: float = ...,
    epsilon: float = ...,
    lazy_mode: bool = ...,
    min_row_size_to_use_multithread: int = ...,
    use_global_beta_pow: bool = ...,
    lr_ratio: float = ...,
    coeff: float = ...,
    with_decay: bool = ...,
) -> Any:
    """One step of Adam, after weight decay that bypasses the moments.

    Args:
        Param: The parameter, float32 or float64.
        Grad: Its gradient.
        LearningRate: One number.
        Moment1: The running mean of the gradients.
        Moment2: The running mean of their squares.
        Beta1Pow: beta1 to the power of the step's number, from 1.
        Beta2Pow: beta2 to the power of the step's number, from 1.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        SkipUpdate: One bool: if true, nothing changes. (dispensable)
        Beta1Tensor: One number, which overrides `beta1`. (dispensable)
        Beta2Tensor: One number, which overrides `beta2`. (dispensable)
        EpsilonTensor: One number, which overrides `epsilon`. (dispensable)
        beta1: The decay of Moment1.
        beta2: The decay of Moment2.
        epsilon: Added to the root of the corrected Moment2.
        use_global_beta_pow: Leave the powers for other ops to advance.
        lr_ratio: A factor for the rate, in the decay and the step, as on Paddle's GPUs.
        coeff: The decay: p is first multiplied by 1 - rate * coeff.
        with_decay: Apply the decay.

    Returns:
        ParamOut: Param after the step.
        Moment1Out: Moment1 after the step.
        Moment2Out: Moment2 after the step.
        Beta1PowOut: Beta1Pow after the step. (dispensable)
        Beta2PowOut: Beta2Pow after the step. (dispensable)
    """

def addmm(Input: Any, X: Any, Y: Any, *, Beta: float = ..., Alpha: float = ...) -> Any:
    """Alpha times the product of two matrices, plus Beta times a third.

    Args:
        Input: [M, N], or a matrix or vector that broadcasts to it.
        X: [M, K].
        Y: [K, N].
        Beta: The factor of Input. If it is 0, even a NaN there has no effect.
        Alpha: The factor of the product.

    Returns:
        Out: [M, N].
    """

def affine_channel(X: Any, Scale: Any, Bias: Any, *, data_layout: str = ...) -> Any:
    """Scales and shifts each channel.

    Args:
        X: A tensor of rank 2 or more.
        Scale: One factor per channel.
        Bias: One addend per channel.
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Out: A tensor like X.
    """

def affine_grid(
    Theta: Any,
    OutputShape: Any = ...,
    *,
    output_shape: Sequence[int] = ...,
    align_corners: bool = ...,
) -> Any:
    """The grid, for `grid_sampler`, of an affine map.

    Args:
        Theta: [batch, 2, 3] or [batch, 3, 4].
        OutputShape: Overrides `output_shape`. (dispensable)
        output_shape: [batch, channels, *size].
        align_corners: -1 and 1 are the centres of the outer pixels, not their edges.

    Returns:
        Output: [batch, *size, 2 or 3].
    """

def allclose(
    Input: Any,
    Other: Any,
    Rtol: Any = ...,
    Atol: Any = ...,
    *,
    rtol: str = ...,
    atol: str = ...,
    equal_nan: bool = ...,
) -> Any:
    """Whether all elements are close.

    Args:
        Input: A tensor.
        Other: A tensor of the same shape and dtype.
        Rtol: One number, which overrides `rtol`. (dispensable)
        Atol: One number, which overrides `atol`. (dispensable)
        rtol: The difference allowed, as a share of |Other|; the text of a double.
        atol: The difference allowed on top of that; the text of a double.
        equal_nan: Two NaNs are close.

    Returns:
        Out: The answer, as bool.
    """

def anchor_generator(
    Input: Any,
    *,
    anchor_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    stride: Sequence[float] = ...,
    offset: float = ...,
) -> Any:
    """Boxes of each shape and size around each cell of a feature map.

    Args:
        Input: [images, channels, height, width].
        anchor_sizes: The sides of square anchors. (positive numbers)
        aspect_ratios: Heights over widths. (positive numbers)
        variances: The factors of a box's four offsets. (4 numbers)
        stride: The width and height of a cell. (2 numbers, positive numbers)
        offset: Where in its cell an anchor's centre is.

    Returns:
        Anchors: [height, width, ratios * sizes, 4], as (left, top, right, bottom).
        Variances: `variances` for each anchor.
    """

def angle(X: Any, *, op_version: int = ...) -> Any:
    """The argument of a complex number, from -pi to pi.

    Args:
        X: A tensor.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, a real NaN gives NaN
            and not 0.

    Returns:
        Out: A tensor of the same shape.
    """

def arg_max(X: Any, *, axis: Any, keepdims: bool = ..., flatten: bool = ..., dtype: int = ...) -> Any:
    """The position of the first largest element along an axis, NaN aside.

    Args:
        X: A tensor.
        axis: The axis to search along.
        keepdims: Keep that axis, with size 1.
        flatten: Search all elements as one vector, whatever `axis` says.
        dtype: The output's dtype: 2 for int32; 3 or, in early models, -1 for int64. (one of 2, 3, -1)

    Returns:
        Out: The positions.
    """

def arg_min(X: Any, *, axis: Any, keepdims: bool = ..., flatten: bool = ..., dtype: int = ...) -> Any:
    """The position of the first smallest element along an axis, NaN aside.

    Args:
        X: A tensor.
        axis: The axis to search along.
        keepdims: Keep that axis, with size 1.
        flatten: Search all elements as one vector, whatever `axis` says.
        dtype: The output's dtype: 2 for int32; 3 or, in early models, -1 for int64. (one of 2, 3, -1)

    Returns:
        Out: The positions.
    """

def argsort(X: Any, *, axis: int = ..., descending: bool = ...) -> Any:
    """Sorts along an axis.

    Args:
        X: A tensor.
        axis: The axis to sort along.
        descending: Put the largest first.

    Returns:
        Out: The elements in order. Equal ones keep theirs, and NaN counts as the largest.
        Indices: Their positions in X, as int64.
    """

def as_complex(X: Any) -> Any:
    """Each pair of real numbers as a complex one.

    Args:
        X: [..., 2].

    Returns:
        Out: A complex tensor without the last axis.
    """

def as_real(X: Any) -> Any:
    """Each complex number as a pair of real ones.

    Args:
        X: A complex tensor.

    Returns:
        Out: [..., 2].
    """

def asin(X: Any) -> Any:
    """The inverse sine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def asinh(X: Any) -> Any:
    """The inverse hyperbolic sine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def assign(X: Any) -> Any:
    """A copy of a tensor, or of a tensor array.

    Args:
        X: A tensor, or a tensor array.

    Returns:
        Out: Its copy.
    """

def assign_value(
    *,
    shape: Sequence[int],
    dtype: int,
    values: Any = ...,
    bool_values: Sequence[int] = ...,
    fp16_values: Sequence[float] = ...,
    fp32_values: Sequence[float] = ...,
    fp64_values: Sequence[float] = ...,
    int32_values: Sequence[int] = ...,
    int64_values: Sequence[int] = ...,
) -> Any:
    """A tensor whose elements are listed in the attributes.

    Args:
        shape: Its shape.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        values: The elements; overrides the lists by dtype.
        bool_values: The elements, if they are bool.
        fp16_values: The elements, if they are float16.
        fp32_values: The elements, if they are float32.
        fp64_values: The elements, if they are float64.
        int32_values: The elements, if they are int32.
        int64_values: The elements, if they are int64.

    Returns:
        Out: The tensor.
    """

def atan(X: Any) -> Any:
    """The inverse tangent.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def atan2(X1: Any, X2: Any) -> Any:
    """The angle of the point (x2, x1). For integers it is float64.

    Args:
        X1: The second coordinates.
        X2: The first coordinates, of the same dtype.

    Returns:
        Out: The angles, from -pi to pi.
    """

def atanh(X: Any) -> Any:
    """The inverse hyperbolic tangent.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def baddbmm(Input: Any, X: Any, Y: Any, *, Beta: float = ..., Alpha: float = ...) -> Any:
    """Alpha times the products of two batches of matrices, plus Beta times a third.

    Args:
        Input: [B, M, N], or a tensor that broadcasts to it.
        X: [B, M, K].
        Y: [B, K, N].
        Beta: The factor of Input. If it is 0, even a NaN there has no effect.
        Alpha: The factor of the products.

    Returns:
        Out: [B, M, N].
    """

def batch_norm(
    X: Any,
    Scale: Any = ...,
    Bias: Any = ...,
    Mean: Any = ...,
    Variance: Any = ...,
    MomentumTensor: Any = ...,
    *,
    is_test: bool = ...,
    momentum: float = ...,
    epsilon: float = ...,
    data_layout: str = ...,
    use_global_stats: bool = ...,
    trainable_statistics: bool = ...,
) -> Any:
    """Normalises each channel, by stored statistics or, in training, by those of the batch.

    Args:
        X: A tensor of rank 2 to 5.
        Scale: One factor per channel. (dispensable)
        Bias: One addend per channel. (dispensable)
        Mean: The running mean of each channel.
        Variance: The running variance of each channel.
        MomentumTensor: Ignored, as in Paddle. (dispensable)
        is_test: Use the stored statistics.
        momentum: The share of the running statistics that an update keeps.
        epsilon: Added to the variance. (at least 0)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        use_global_stats: Use the stored statistics even in training.
        trainable_statistics: Use the batch's statistics even if `is_test`.

    Returns:
        Y: A tensor like X.
        MeanOut: The updated running mean.
        VarianceOut: The updated running variance.
    """

def bce_loss(X: Any, Label: Any) -> Any:
    """The cross entropy of each probability and its label. No logarithm counts as less than -100.

    Args:
        X: Probabilities. One outside [0, 1] gives NaN.
        Label: A probability for each.

    Returns:
        Out: The losses, like X.
    """

def bicubic_interp_v2(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: Sequence[float] = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by bicubic interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: One factor per axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def bilinear_interp(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: float = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by bilinear interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: If positive, the factor for every axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def bilinear_interp_v2(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: Sequence[float] = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by bilinear interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: One factor per axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def bilinear_tensor_product(X: Any, Y: Any, Weight: Any, Bias: Any = ...) -> Any:
    """x @ weight[k] @ y + bias[k], for each pair of rows and each k.

    Args:
        X: [batch, m].
        Y: [batch, n].
        Weight: [outputs, m, n].
        Bias: [1, outputs]. (dispensable)

    Returns:
        Out: [batch, outputs].
    """

def bincount(X: Any, Weights: Any = ..., *, minlength: Any = ...) -> Any:
    """How often each whole number appears, from 0 up to the largest.

    Args:
        X: A vector of integers, none negative.
        Weights: What each element counts for. (dispensable)
        minlength: The least number of bins.

    Returns:
        Out: The counts: int64, or with weights float64 unless those are float32.
    """

def bitwise_and(X: Any, Y: Any) -> Any:
    """x & y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def bitwise_left_shift(x: Any, y: Any, *, is_arithmetic: bool = ...) -> Any:
    """x << y.

    Args:
        x: Integers.
        y: By how many bits, in the same dtype. A negative count shifts all bits out.
        is_arithmetic: A shift to the right fills in the sign bit, not 0.

    Returns:
        out: The result, in the shape that both broadcast to.
    """

def bitwise_not(X: Any) -> Any:
    """~x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def bitwise_or(X: Any, Y: Any) -> Any:
    """x | y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def bitwise_right_shift(x: Any, y: Any, *, is_arithmetic: bool = ...) -> Any:
    """x >> y.

    Args:
        x: Integers.
        y: By how many bits, in the same dtype. A negative count shifts all bits out.
        is_arithmetic: A shift to the right fills in the sign bit, not 0.

    Returns:
        out: The result, in the shape that both broadcast to.
    """

def bitwise_xor(X: Any, Y: Any) -> Any:
    """x ^ y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def bmm(X: Any, Y: Any) -> Any:
    """The products of two batches of matrices.

    Args:
        X: [B, M, K].
        Y: [B, K, N].

    Returns:
        Out: [B, M, N].
    """

def box_clip(Input: Any, ImInfo: Any, Lengths: Any = ...) -> Any:
    """Keeps boxes inside their images, as those were before they were scaled.

    Args:
        Input: [boxes, ..., 4], as (left, top, right, bottom).
        ImInfo: A height, a width and a scale for each image.
        Lengths: How many boxes each image has: Input's LoD. A single image needs none. (dispensable)

    Returns:
        Output: Of Input's shape.
    """

def box_coder(
    PriorBox: Any,
    PriorBoxVar: Any = ...,
    TargetBox: Any = ...,
    *,
    code_type: str = ...,
    box_normalized: bool = ...,
    axis: int = ...,
    variance: Sequence[float] = ...,
) -> Any:
    """Encodes boxes as offsets from prior boxes, or decodes such offsets.

    Args:
        PriorBox: [priors, 4].
        PriorBoxVar: The unit of each prior's offsets, [priors, 4]. (dispensable)
        TargetBox: Boxes to encode, [boxes, 4], or offsets to decode, [rows, columns, 4].
        code_type: Which way to convert. (one of 'encode_center_size', 'decode_center_size')
        box_normalized: If not, coordinates are pixels, and the far edges count as inside.
        axis: In decoding, there is a prior for each column (0) or row (1). (one of 0, 1)
        variance: The unit of all priors' offsets: four numbers, or none.

    Returns:
        OutputBox: Offsets, [boxes, priors, 4], or boxes, [rows, columns, 4].
    """

def brelu(X: Any, *, t_min: float = ..., t_max: float = ...) -> Any:
    """x clipped to [t_min, t_max].

    Args:
        X: A tensor.
        t_min: The lower bound.
        t_max: The upper bound.

    Returns:
        Out: A tensor of the same shape.
    """

def broadcast_tensors(X: Any) -> Any:
    """Some tensors, each repeated to the shape that all broadcast to.

    Args:
        X: The tensors. (duplicable)

    Returns:
        Out: As many tensors. (duplicable)
    """

def cast(X: Any, *, out_dtype: int, in_dtype: int = ...) -> Any:
    """A tensor in another dtype. Floats round towards zero.

    Args:
        X: A tensor.
        out_dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Out: Its elements, converted.
    """

def ceil(X: Any) -> Any:
    """The smallest whole number that is not below x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def celu(X: Any, *, alpha: float = ...) -> Any:
    """x if it is positive, else alpha * (exp(x / alpha) - 1).

    Args:
        X: A tensor.
        alpha: The scale, not 0.

    Returns:
        Out: A tensor of the same shape.
    """

def channel_shuffle(X: Any, *, groups: int, data_format: str = ...) -> Any:
    """Interleaves groups of channels: the first of each group, then the second of each, and so on.

    Args:
        X: A batch of images.
        groups: The number of groups. (greater than 0)
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Out: The same elements, rearranged.
    """

def cholesky(X: Any, *, upper: bool = ...) -> Any:
    """The triangular factor of a positive definite matrix. Any other matrix is an error.

    Args:
        X: [..., N, N], of which only the triangle that the result fills is read.
        upper: Give the upper factor.

    Returns:
        Out: [..., N, N].
    """

def cholesky_solve(X: Any, Y: Any, *, upper: bool = ...) -> Any:
    """The solution of A @ Out = X, given the Cholesky factor of A. Leading axes broadcast.

    Args:
        X: [..., N, K].
        Y: [..., N, N]: the factor.
        upper: The factor is the upper triangle.

    Returns:
        Out: [..., N, K].
    """

def clip(X: Any, Min: Any = ..., Max: Any = ..., *, min: float = ..., max: float = ..., op_version: int = ...) -> Any:
    """x, held between two bounds. For a tensor of integers, they are first truncated.

    Args:
        X: A tensor.
        Min: One element, which overrides `min`. (dispensable)
        Max: One element, which overrides `max`. (dispensable)
        min: The lower bound.
        max: The upper bound.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, the gradient also
            passes where x is a bound.

    Returns:
        Out: A tensor like X.
    """

def clip_by_norm(X: Any, *, max_norm: float) -> Any:
    """x, scaled down if its L2 norm is above `max_norm`.

    Args:
        X: A floating-point tensor.
        max_norm: The largest norm. (greater than 0)

    Returns:
        Out: A tensor like X.
    """

def collect_fpn_proposals(
    MultiLevelRois: Any,
    MultiLevelScores: Any,
    MultiLevelRoIsNum: Any = ...,
    *,
    post_nms_topN: int,
) -> Any:
    """The best regions of all levels and images, ordered by image and then by score.

    Args:
        MultiLevelRois: Each level's regions, [regions, 4]. (duplicable)
        MultiLevelScores: Their scores, as columns. (duplicable)
        MultiLevelRoIsNum: For each level, how many regions each image has. A single image needs none.
            (dispensable, duplicable)
        post_nms_topN: The most regions of the whole batch. (at least 0)

    Returns:
        FpnRois: [regions, 4].
        RoisNum: How many regions each image has. (dispensable)
    """

def complex(X: Any, Y: Any) -> Any:
    """X + iY. The two broadcast.

    Args:
        X: The real parts.
        Y: The imaginary parts.

    Returns:
        Out: The complex numbers.
    """

def concat(X: Any, AxisTensor: Any = ..., *, axis: int = ...) -> Any:
    """Joins tensors along an axis.

    Args:
        X: Tensors of one dtype, whose shapes agree along the other axes. (duplicable)
        AxisTensor: One integer, which overrides `axis`. (dispensable)
        axis: The axis to join along.

    Returns:
        Out: The joined tensor.
    """

def conditional_block(Cond: Any = ..., Input: Any = ..., *, sub_block: int, is_scalar_condition: bool = ...) -> Any:
    """Runs a block if a condition holds. Otherwise its outputs stay as they were.

    Args:
        Cond: One bool, if `is_scalar_condition`. (dispensable, duplicable)
        Input: The variables that the block reads. (dispensable, duplicable)
        sub_block: The branch.
        is_scalar_condition: If false, the condition is that no input is empty.

    Returns:
        Out: The variables that the block writes. (dispensable, duplicable)
    """

def conditional_block_grad(Input: Any = ..., *_inputs: Any, sub_block: int, **_named: Any) -> Any:
    """The gradient of `conditional_block`.

    Args:
        Input: The variables that the forward block reads. (dispensable, duplicable)
        Out@GRAD: Their gradients. (dispensable, duplicable)
        Scope: What the forward op kept of each pass.
        sub_block: The gradient block.

    Returns:
        Input@GRAD: The gradients of what it reads. (dispensable, duplicable)
    """

def conj(X: Any) -> Any:
    """The complex conjugate; a real number is its own.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def conv2d(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
) -> Any:
    """Two-dimensional convolution.

    Args:
        Input: A batch of images.
        Filter: [output channels, input channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)
        groups: How many independent parts the channels form. (greater than 0)

    Returns:
        Output: A batch of images, in the same layout.
    """

def conv2d_transpose(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
    output_padding: Sequence[int] = ...,
    output_size: Any = ...,
) -> Any:
    """Transposed two-dimensional convolution.

    Args:
        Input: A batch of images.
        Filter: [input channels, output channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)
        groups: How many independent parts the channels form. (greater than 0)
        output_padding: Added to the output's size along each axis. (at least 0 in each element)
        output_size: The output's size; overrides `output_padding`.

    Returns:
        Output: A batch of images, in the same layout.
    """

def conv3d(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
) -> Any:
    """Three-dimensional convolution.

    Args:
        Input: A batch of images.
        Filter: [output channels, input channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 3 numbers)
        paddings: For each axis one amount, or a pair of before and after. (3 or 6 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 3 numbers)
        groups: How many independent parts the channels form. (greater than 0)

    Returns:
        Output: A batch of images, in the same layout.
    """

def conv3d_transpose(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
    output_padding: Sequence[int] = ...,
    output_size: Any = ...,
) -> Any:
    """Transposed three-dimensional convolution.

    Args:
        Input: A batch of images.
        Filter: [input channels, output channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 3 numbers)
        paddings: For each axis one amount, or a pair of before and after. (3 or 6 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 3 numbers)
        groups: How many independent parts the channels form. (greater than 0)
        output_padding: Added to the output's size along each axis. (at least 0 in each element)
        output_size: The output's size; overrides `output_padding`.

    Returns:
        Output: A batch of images, in the same layout.
    """

def copysign(x: Any, y: Any) -> Any:
    """The size of x, with the sign of y.

    Args:
        x: The first operand.
        y: The second operand.

    Returns:
        out: The result, in the shape that both broadcast to.
    """

def cos(X: Any) -> Any:
    """The cosine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def cosh(X: Any) -> Any:
    """The hyperbolic cosine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def crf_decoding(Emission: Any, Transition: Any, Label: Any = ..., Length: Any = ..., Lengths: Any = ...) -> Any:
    """The most likely tags of each sequence under a linear-chain CRF.

    Args:
        Emission: [rows, tags] or, with Length, [sequences, steps, tags].
        Transition: A row for starting with each tag, one for ending with each, and then [from, to].
        Label: Tags to compare with. The result is then 1 where they agree, and 0 elsewhere. (dispensable)
        Length: The length of each padded sequence. (dispensable)
        Lengths: The length of each sequence of Emission: the last level of its LoD. (dispensable)

    Returns:
        ViterbiPath: [rows, 1] or, with Length, [sequences, steps] with 0 for padding.
    """

def crop(X: Any, Y: Any = ..., Offsets: Any = ..., *, offsets: Sequence[int] = ..., shape: Sequence[int] = ...) -> Any:
    """A box of a tensor, as early models ask for it.

    Args:
        X: A tensor.
        Y: A tensor whose shape overrides `shape`. (dispensable)
        Offsets: A vector, which overrides `offsets`. (dispensable)
        offsets: Where the box starts along each axis.
        shape: Its sizes; -1 reaches to the end.

    Returns:
        Out: The box.
    """

def crop_tensor(
    X: Any,
    Shape: Any = ...,
    ShapeTensor: Any = ...,
    Offsets: Any = ...,
    OffsetsTensor: Any = ...,
    *,
    offsets: Sequence[int] = ...,
    shape: Sequence[int] = ...,
) -> Any:
    """A box of a tensor.

    Args:
        X: A tensor.
        Shape: A vector, which overrides `shape`. (dispensable)
        ShapeTensor: A tensor for each size; overrides Shape. (dispensable, duplicable)
        Offsets: A vector, which overrides `offsets`. (dispensable)
        OffsetsTensor: A tensor for each offset; overrides Offsets. (dispensable, duplicable)
        offsets: Where the box starts along each axis.
        shape: Its sizes; -1 reaches to the end.

    Returns:
        Out: The box.
    """

def cross(X: Any, Y: Any, *, dim: int = ...) -> Any:
    """The cross product of vectors of three elements.

    Args:
        X: A tensor.
        Y: A tensor of the same shape.
        dim: The axis of the vectors; 9 stands for the first of size 3.

    Returns:
        Out: A tensor like X.
    """

def cummax(x: Any, *, axis: int = ..., dtype: int = ...) -> Any:
    """The largest element so far along an axis; NaN from the first NaN on.

    Args:
        x: A tensor.
        axis: The axis to search along.
        dtype: The dtype of the indices: 2 for int32, 3 for int64. (one of 2, 3)

    Returns:
        out: A tensor like x.
        indices: Where each last appeared.
    """

def cummin(x: Any, *, axis: int = ..., dtype: int = ...) -> Any:
    """The smallest element so far along an axis; NaN from the first NaN on.

    Args:
        x: A tensor.
        axis: The axis to search along.
        dtype: The dtype of the indices: 2 for int32, 3 for int64. (one of 2, 3)

    Returns:
        out: A tensor like x.
        indices: Where each last appeared.
    """

def cumprod(X: Any, *, dim: int, exclusive: bool = ..., reverse: bool = ...) -> Any:
    """The running product along an axis.

    Args:
        X: A tensor.
        dim: The axis to multiply along.
        exclusive: Leave each element out of its own product.
        reverse: Start from the end.

    Returns:
        Out: A tensor like X.
    """

def cumsum(X: Any, *, axis: Any = ..., flatten: bool = ..., exclusive: bool = ..., reverse: bool = ...) -> Any:
    """The running sum along an axis.

    Args:
        X: A tensor.
        axis: The axis to sum along.
        flatten: Make X a vector first.
        exclusive: Leave each element out of its own sum.
        reverse: Start from the end.

    Returns:
        Out: A tensor like X.
    """

def deformable_conv(
    Input: Any,
    Offset: Any,
    Filter: Any,
    Mask: Any = ...,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    dilations: Sequence[int] = ...,
    deformable_groups: int = ...,
    groups: int = ...,
    im2col_step: int = ...,
) -> Any:
    """A convolution in which each tap of each window is moved by its own offset.

    Args:
        Input: [batch, channels, height, width].
        Offset: [batch, deformable_groups * taps * 2, *size]: down and then right, in pixels.
        Filter: [output channels, input channels / groups, *window].
        Mask: [batch, deformable_groups * taps, *size]: a factor for each tap. (dispensable)
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: The zeros at both ends of each axis. (2 numbers)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)
        deformable_groups: How many parts of the channels have their own offsets. (greater than 0)
        groups: How many independent parts the channels form. (greater than 0)

    Returns:
        Output: [batch, output channels, *size].
    """

def depthwise_conv2d(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
) -> Any:
    """`conv2d`, as it is named when each channel is a group.

    Args:
        Input: A batch of images.
        Filter: [output channels, input channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)
        groups: How many independent parts the channels form. (greater than 0)

    Returns:
        Output: A batch of images, in the same layout.
    """

def depthwise_conv2d_transpose(
    Input: Any,
    Filter: Any,
    *,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    dilations: Sequence[int] = ...,
    groups: int = ...,
    output_padding: Sequence[int] = ...,
    output_size: Any = ...,
) -> Any:
    """`conv2d_transpose`, as it is named when each channel is a group.

    Args:
        Input: A batch of images.
        Filter: [input channels, output channels / groups, *window].
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)
        groups: How many independent parts the channels form. (greater than 0)
        output_padding: Added to the output's size along each axis. (at least 0 in each element)
        output_size: The output's size; overrides `output_padding`.

    Returns:
        Output: A batch of images, in the same layout.
    """

def dequantize_abs_max(X: Any, Scale: Any, *, max_range: float) -> Any:
    """`fake_dequantize_max_abs`, as it is named for int8.

    Args:
        X: A grid's integers, or sums of their products.
        Scale: One scale.
        max_range: The integer that stands for the scale.

    Returns:
        Out: x * scale / max_range, in the scale's dtype.
    """

def dequantize_linear(
    X: Any,
    Scale: Any,
    ZeroPoint: Any,
    InAccum: Any = ...,
    InState: Any = ...,
    *,
    quant_axis: int = ...,
    bit_length: int = ...,
    round_type: int = ...,
    moving_rate: float = ...,
    is_test: bool = ...,
    only_observer: bool = ...,
    qmin: int = ...,
    qmax: int = ...,
) -> Any:
    """The floats that the integers in x stand for.

    Args:
        X: A tensor.
        Scale: One scale, or one for each channel.
        ZeroPoint: Ignored, as in Paddle.
        InAccum: In training, the decayed sum of the largest magnitudes. (dispensable)
        InState: In training, their decayed count. (dispensable)
        quant_axis: The axis of channels, or -1 for a single scale. (one of -1, 0, 1)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)
        moving_rate: The share of the sum and the count that an update keeps.
        is_test: Use the stored scale, and update nothing.
        only_observer: Pass X through unchanged.
        qmax: Unless 0, the top of the grid, which overrides `bit_length`. (at least 0, and not the top of an
            8-bit float)

    Returns:
        Y: A floating-point tensor of the same shape.
        OutScale: The scale that training found. (dispensable)
        OutState: The updated count. (dispensable)
        OutAccum: The updated sum. (dispensable)
    """

def determinant(Input: Any) -> Any:
    """The determinant of each matrix.

    Args:
        Input: [..., N, N].

    Returns:
        Out: [...].
    """

def diag_embed(Input: Any, *, offset: int = ..., dim1: int = ..., dim2: int = ...) -> Any:
    """Square matrices of zeros, with a vector on the diagonal of each.

    Args:
        Input: The vectors, along its last axis.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        dim1: The axis that counts the rows.
        dim2: The axis that counts the columns.

    Returns:
        Out: A tensor with one more axis.
    """

def diag_v2(X: Any, *, offset: int = ..., padding_value: float = ...) -> Any:
    """The diagonal of a matrix, or the square matrix that has a vector on its diagonal.

    Args:
        X: A matrix, a vector, or one element.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        padding_value: The elements off the diagonal.

    Returns:
        Out: A vector or a matrix.
    """

def diagonal(Input: Any, *, offset: int = ..., axis1: int = ..., axis2: int = ...) -> Any:
    """A diagonal of each matrix, along a last axis.

    Args:
        Input: A tensor of rank 2 or more.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        axis1: The axis that counts the rows.
        axis2: The axis that counts the columns.

    Returns:
        Out: The result. The other axes come first, in their order.
    """

def digamma(X: Any, *, op_version: int = ...) -> Any:
    """The slope of log |gamma(x)|.

    Args:
        X: A tensor.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, it is infinite at 0,
            not NaN.

    Returns:
        Out: A tensor of the same shape.
    """

def dist(X: Any, Y: Any, *, p: float = ...) -> Any:
    """The p-norm of x - y.

    Args:
        X: A floating-point tensor.
        Y: Another. The two broadcast.
        p: p, which may be infinite. 0 counts the elements that differ.

    Returns:
        Out: The distance, of rank 0.
    """

def distribute_fpn_proposals(
    FpnRois: Any,
    RoisNum: Any = ...,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = ...,
) -> Any:
    """Gives each region to the level of a feature pyramid that suits its size.

    Args:
        FpnRois: [regions, 4], as (left, top, right, bottom).
        RoisNum: How many regions each image has. A single image needs none. (dispensable)
        min_level: The lowest level.
        max_level: The highest level.
        refer_level: The level of a square whose side is `refer_scale`. Twice that is one higher.
        refer_scale: A side, in pixels. (greater than 0)
        pixel_offset: The far edges of a box count as inside.

    Returns:
        MultiFpnRois: The regions of each level. (duplicable)
        MultiLevelRoIsNum: For each level, how many regions each image has. (dispensable, duplicable)
        RestoreIndex: Each region's position among those of all levels, as a column.
    """

def dot(X: Any, Y: Any) -> Any:
    """The inner product of two vectors, or of each pair of rows.

    Args:
        X: [K] or [B, K].
        Y: A tensor like X.

    Returns:
        Out: [] or [B].
    """

def dropout(
    X: Any,
    Seed: Any = ...,
    *,
    dropout_prob: Any = ...,
    is_test: bool = ...,
    dropout_implementation: str = ...,
    fix_seed: bool = ...,
    seed: int = ...,
) -> Any:
    """In training, zeroes elements at random; which ones differs from Paddle even with the same seed.

    Args:
        X: A floating-point tensor.
        Seed: One integer, which overrides `seed`. (dispensable)
        dropout_prob: The chance of zeroing. (at least 0, at most 1)
        is_test: Zero nothing.
        dropout_implementation: When to make up for the zeroed elements. (one of 'downgrade_in_infer',
            'downscale_in_infer', 'upscale_in_train')
        fix_seed: Use `seed`.
        seed: With `fix_seed`, a seed other than 0 gives the same mask on every run.

    Returns:
        Out: A tensor like X.
    """

def eig(X: Any) -> Any:
    """The eigenvalues and eigenvectors of any square matrices.

    Args:
        X: [..., N, N].

    Returns:
        Eigenvalues: [..., N], complex, in no set order.
        Eigenvectors: [..., N, N], complex: columns of length 1.
    """

def eigh(X: Any, *, UPLO: str = ...) -> Any:
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices.

    Args:
        X: [..., N, N].
        UPLO: Read the lower or the upper triangle. (one of 'L', 'U')

    Returns:
        Eigenvalues: [..., N], real and ascending.
        Eigenvectors: [..., N, N]: orthonormal columns.
    """

def eigvals(X: Any) -> Any:
    """The eigenvalues of any square matrices.

    Args:
        X: [..., N, N].

    Returns:
        Out: [..., N], complex, in no set order.
    """

def eigvalsh(X: Any, *, UPLO: str = ..., is_test: bool = ...) -> Any:
    """The eigenvalues of symmetric or Hermitian matrices.

    Args:
        X: [..., N, N].
        UPLO: Read the lower or the upper triangle. (one of 'L', 'U')

    Returns:
        Eigenvalues: [..., N], real and ascending.
    """

def einsum(Operands: Any, *, equation: str) -> Any:
    """Einstein summation, as NumPy's `einsum`. The operands are multiplied from left to right.

    Args:
        Operands: Tensors of one dtype. (duplicable)
        equation: The labels of the operands' axes and of the result's, as in 'ij,jk->ik'.

    Returns:
        Out: The result.
    """

def einsum_grad(InnerCache: Any, *_inputs: Any, equation: str, **_named: Any) -> Any:
    """The gradient of `einsum`. It is declared by hand, since Paddle gives it a slot that `einsum` lacks.

    Args:
        InnerCache: The operands. (duplicable)
        Out@GRAD: The gradient of the result.
        equation: As for `einsum`.

    Returns:
        Operands@GRAD: The gradient of each operand. (duplicable)
    """

def elementwise_add(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """x + y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_div(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """x / y. Integers round towards zero.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_floordiv(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """floor(x / y).

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_fmax(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """The larger of x and y, NaN aside.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_fmin(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """The smaller of x and y, NaN aside.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_heaviside(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """1 where x is positive, y where it is 0, and 0 elsewhere.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_max(X: Any, Y: Any, *, axis: int = ..., op_version: int = ...) -> Any:
    """The larger of x and y; NaN if either is.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, equal winners get
            equal shares of the gradient.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_min(X: Any, Y: Any, *, axis: int = ..., op_version: int = ...) -> Any:
    """The smaller of x and y; NaN if either is.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, equal winners get
            equal shares of the gradient.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_mod(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """The remainder of x / y, with the sign of y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_mul(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """x * y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_pow(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """x ** y. As in Paddle, integers go through float64.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elementwise_sub(X: Any, Y: Any, *, axis: int = ...) -> Any:
    """x - y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def elu(X: Any, *, alpha: float = ...) -> Any:
    """x if it is positive, else alpha * (exp(x) - 1).

    Args:
        X: A tensor.
        alpha: Minus the value far below 0.

    Returns:
        Out: A tensor of the same shape.
    """

def empty(ShapeTensor: Any = ..., ShapeTensorList: Any = ..., *, shape: Sequence[int] = ..., dtype: int = ...) -> Any:
    """A tensor whose elements may be anything. They are zeros.

    Args:
        ShapeTensor: The shape; overrides all. (dispensable)
        ShapeTensorList: The shape, one tensor per axis; overrides `shape`. (dispensable, duplicable)
        shape: The shape.
        dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Out: The tensor.
    """

def equal(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ..., op_version: int = ...) -> Any:
    """x == y. As in Paddle, floats that are very close are equal.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. Floats are equal within 1e-8
            or, from 3.1, within 1e-15.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def equal_all(X: Any, Y: Any, *, op_version: int = ...) -> Any:
    """Whether two tensors have one shape, and elements that `equal` finds equal.

    Args:
        X: A tensor.
        Y: A tensor of the same dtype.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. Floats are equal within 1e-8
            or, from 3.1, within 1e-15.

    Returns:
        Out: The answer, a bool of rank 0.
    """

def erf(X: Any) -> Any:
    """The error function.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def erfinv(X: Any) -> Any:
    """The inverse of the error function. As in Paddle, it is infinite outside (-1, 1).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def exp(X: Any) -> Any:
    """e ** x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def expand(X: Any, ExpandTimes: Any = ..., expand_times_tensor: Any = ..., *, expand_times: Sequence[int] = ...) -> Any:
    """The early form of `tile`, with one count for each axis.

    Args:
        X: A tensor.
        ExpandTimes: The repeats; overrides all. (dispensable)
        expand_times_tensor: One tensor per axis; overrides `expand_times`. (dispensable, duplicable)
        expand_times: The number of copies along each axis.

    Returns:
        Out: The tiled tensor.
    """

def expand_as_v2(X: Any, Y: Any = ..., *, target_shape: Sequence[int] = ..., op_version: int = ...) -> Any:
    """Broadcasts a tensor to another's shape.

    Args:
        X: A tensor.
        Y: The tensor that has the shape, if `target_shape` is empty or has a -1. (dispensable)
        target_shape: The shape, as far as it was known at export.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, Y overrides
            `target_shape`.

    Returns:
        Out: The broadcast tensor.
    """

def expand_v2(X: Any, Shape: Any = ..., expand_shapes_tensor: Any = ..., *, shape: Sequence[int] = ...) -> Any:
    """Broadcasts a tensor to a shape, in which -1 keeps X's size.

    Args:
        X: A tensor.
        Shape: The shape; overrides all. (dispensable)
        expand_shapes_tensor: The shape, one tensor per axis; overrides `shape`. (dispensable, duplicable)
        shape: The shape.

    Returns:
        Out: The broadcast tensor.
    """

def expm1(X: Any) -> Any:
    """exp(x) - 1, accurate for small x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def eye(*, num_rows: Any, num_columns: Any = ..., dtype: int = ...) -> Any:
    """A matrix with ones on its diagonal, and zeros elsewhere.

    Args:
        num_rows: Its height.
        num_columns: Its width, or -1 for a square.
        dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Out: The matrix.
    """

def fake_channel_wise_dequantize_max_abs(
    X: Any,
    Scales: Any,
    *,
    quant_bits: Sequence[int] = ...,
    quant_axis: int = ...,
    x_num_col_dims: int = ...,
) -> Any:
    """The floats that x stands for, with a scale for each channel.

    Args:
        X: A weight's integers, or the result of a layer that computed with integers.
        Scales: The weight's scales and, for a layer's result, the one scale of its input. (duplicable)
        quant_bits: The width of the integers, for each of Scales. (at least 1 in each element, at most 16 in each
            element)
        quant_axis: The axis of a weight's channels. (one of 0, 1)
        x_num_col_dims: The axis of the channels in a layer's result. (greater than 0)

    Returns:
        Out: A tensor like X.
    """

def fake_channel_wise_quantize_abs_max(
    X: Any,
    InScale: Any = ...,
    *,
    bit_length: int = ...,
    round_type: int = ...,
    quant_axis: int = ...,
    is_test: bool = ...,
) -> Any:
    """The integers of each channel, on a grid that reaches its largest magnitude.

    Args:
        X: A floating-point tensor.
        InScale: If `is_test`, the stored scales. In a file they are OutScale. (dispensable)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)
        quant_axis: The axis of channels. (one of 0, 1)
        is_test: Use the stored scales.

    Returns:
        Out: The integers that stand for X, in its dtype.
        OutScale: The largest magnitude in each channel.
    """

def fake_channel_wise_quantize_dequantize_abs_max(
    X: Any,
    *,
    quant_axis: int = ...,
    bit_length: int = ...,
    round_type: int = ...,
) -> Any:
    """Each channel rounded to a grid that reaches its largest magnitude.

    Args:
        X: A floating-point tensor.
        quant_axis: The axis of channels. (one of 0, 1)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)

    Returns:
        Out: A tensor like X.
        OutScale: The largest magnitude in each channel.
    """

def fake_dequantize_max_abs(X: Any, Scale: Any, *, max_range: float) -> Any:
    """The floats that x stands for.

    Args:
        X: A grid's integers, or sums of their products.
        Scale: One scale.
        max_range: The integer that stands for the scale.

    Returns:
        Out: x * scale / max_range, in the scale's dtype.
    """

def fake_quantize_abs_max(X: Any, *, bit_length: int = ..., round_type: int = ...) -> Any:
    """The integers of x on a grid that reaches its largest magnitude.

    Args:
        X: A floating-point tensor.
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)

    Returns:
        Out: The integers that stand for X, in its dtype.
        OutScale: The largest magnitude.
    """

def fake_quantize_dequantize_abs_max(X: Any, *, bit_length: int = ..., round_type: int = ...) -> Any:
    """x rounded to a grid that reaches its largest magnitude.

    Args:
        X: A floating-point tensor.
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)

    Returns:
        Out: A tensor like X.
        OutScale: The largest magnitude.
    """

def fake_quantize_dequantize_moving_average_abs_max(
    X: Any,
    InScale: Any,
    InAccum: Any = ...,
    InState: Any = ...,
    *,
    moving_rate: float = ...,
    is_test: bool = ...,
    bit_length: int = ...,
    round_type: int = ...,
) -> Any:
    """x rounded to a grid that reaches the running average of its largest magnitude.

    Args:
        X: A floating-point tensor.
        InScale: The stored average.
        InAccum: In training, the decayed sum of the largest magnitudes. (dispensable)
        InState: In training, their decayed count. (dispensable)
        moving_rate: The share of the sum and the count that an update keeps.
        is_test: Use the stored scale, and update nothing.
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)

    Returns:
        Out: A tensor like X.
        OutScale: The updated average.
        OutState: The updated count. (dispensable)
        OutAccum: The updated sum. (dispensable)
    """

def fake_quantize_moving_average_abs_max(
    X: Any,
    InScale: Any,
    InAccum: Any = ...,
    InState: Any = ...,
    *,
    bit_length: int = ...,
    round_type: int = ...,
    moving_rate: float = ...,
    is_test: bool = ...,
) -> Any:
    """The integers of x on a grid that reaches the running average of its largest magnitude.

    Args:
        X: A floating-point tensor.
        InScale: The stored average.
        InAccum: In training, the decayed sum of the largest magnitudes. (dispensable)
        InState: In training, their decayed count. (dispensable)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)
        moving_rate: The share of the sum and the count that an update keeps.
        is_test: Use the stored scale, and update nothing.

    Returns:
        Out: The integers that stand for X, in its dtype.
        OutScale: The updated average.
        OutState: The updated count. (dispensable)
        OutAccum: The updated sum. (dispensable)
    """

def fake_quantize_range_abs_max(
    X: Any,
    InScale: Any,
    Iter: Any = ...,
    *,
    bit_length: int = ...,
    round_type: int = ...,
    window_size: int = ...,
    is_test: bool = ...,
) -> Any:
    """The integers of x on a grid that reaches a stored scale.

    Args:
        X: A floating-point tensor.
        InScale: The largest magnitude in the last steps of training.
        Iter: Unused: the step of training. (dispensable)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)
        is_test: Use the stored scale. Training is not supported.

    Returns:
        Out: The integers that stand for X, in its dtype.
        OutScale: Unused: the scale that training finds.
        OutScales: Unused: the magnitudes that it remembers. (dispensable)
    """

def fc(
    Input: Any,
    W: Any,
    Bias: Any = ...,
    *,
    in_num_col_dims: int = ...,
    activation_type: str = ...,
    padding_weights: bool = ...,
    Scale_in: float = ...,
    Scale_out: float = ...,
    force_fp32_output: bool = ...,
    Scale_weights: Sequence[float] = ...,
) -> Any:
    """A fully connected layer.

    Args:
        Input: A tensor, which is flattened to [..., K].
        W: [K, N].
        Bias: [N] or [1, N]. (dispensable)
        in_num_col_dims: How many leading axes of Input are kept. (greater than 0)
        activation_type: What follows the bias. (one of '', 'relu')
        padding_weights: W has 4 unused rows and columns at its end.

    Returns:
        Out: [..., N].
    """

def fft_c2c(X: Any, *, axes: Sequence[int], normalization: str, forward: bool) -> Any:
    """The discrete Fourier transform of complex numbers.

    Args:
        X: A complex tensor.
        axes: The axes to transform. (one axis or more)
        normalization: The direction that divides by the number of points; with ortho, both by its root. (one of
            'forward', 'backward', 'ortho')
        forward: The direction: whether the exponent is negative.

    Returns:
        Out: A tensor like X.
    """

def fft_c2r(X: Any, *, axes: Sequence[int], normalization: str, forward: bool, last_dim_size: int = ...) -> Any:
    """The discrete Fourier transform of a Hermitian tensor, which is real.

    Args:
        X: A complex tensor: the first n // 2 + 1 elements along the last of the axes.
        axes: The axes to transform. (one axis or more)
        normalization: The direction that divides by the number of points; with ortho, both by its root. (one of
            'forward', 'backward', 'ortho')
        forward: The direction: whether the exponent is negative.
        last_dim_size: That n; 0 takes the even one that fits X. (at least 0)

    Returns:
        Out: A real one.
    """

def fft_c2r_grad(
    *_inputs: Any,
    axes: Sequence[int],
    normalization: str,
    forward: bool,
    last_dim_size: int = ...,
    **_named: Any,
) -> Any:
    """The gradient of `fft_c2r`.

    Args:
        Out@GRAD: The gradient of that output.
        X: For its shape. Without it, as in Paddle's programs, the op must have read all of X. (dispensable)
        axes: The axes to transform. (one axis or more)
        normalization: The direction that divides by the number of points; with ortho, both by its root. (one of
            'forward', 'backward', 'ortho')
        forward: The direction: whether the exponent is negative.
        last_dim_size: That n; 0 takes the even one that fits X. (at least 0)

    Returns:
        X@GRAD: The gradient of that input.
    """

def fft_r2c(X: Any, *, axes: Sequence[int], normalization: str, forward: bool, onesided: bool) -> Any:
    """The discrete Fourier transform of real numbers.

    Args:
        X: A real tensor.
        axes: The axes to transform. (one axis or more)
        normalization: The direction that divides by the number of points; with ortho, both by its root. (one of
            'forward', 'backward', 'ortho')
        forward: The direction: whether the exponent is negative.
        onesided: Keep only n // 2 + 1 frequencies of the last of the axes.

    Returns:
        Out: A complex tensor.
    """

def fill_any_like(X: Any, *, value: Any = ..., dtype: int = ...) -> Any:
    """A tensor of another's shape, with one value throughout.

    Args:
        X: The tensor that has the shape.
        value: Every element.
        dtype: The output's dtype, or -1 for X's; see `oarlock.dtype_code`.

    Returns:
        Out: The filled tensor.
    """

def fill_constant(
    ValueTensor: Any = ...,
    ShapeTensor: Any = ...,
    ShapeTensorList: Any = ...,
    *,
    shape: Sequence[int] = ...,
    dtype: int = ...,
    value: Any = ...,
    str_value: str = ...,
    force_cpu: bool = ...,
    place_type: int = ...,
) -> Any:
    """A tensor with one value throughout.

    Args:
        ValueTensor: One element, which overrides the attributes. (dispensable)
        ShapeTensor: The shape; overrides all. (dispensable)
        ShapeTensorList: The shape, one tensor per axis; overrides `shape`. (dispensable, duplicable)
        shape: The shape.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        value: Every element.
        str_value: Every element, as the text of a double; overrides `value`.

    Returns:
        Out: The filled tensor.
    """

def fill_constant_batch_size_like(
    Input: Any,
    *,
    shape: Sequence[int],
    input_dim_idx: int = ...,
    output_dim_idx: int = ...,
    dtype: int = ...,
    value: Any = ...,
    str_value: str = ...,
    force_cpu: bool = ...,
) -> Any:
    """Like `fill_constant`, with one size taken from a tensor.

    Args:
        Input: The tensor that has the size.
        shape: The shape, but for that size.
        input_dim_idx: The axis of Input that has the size. (at least 0)
        output_dim_idx: The axis of the output that gets it. (at least 0)
        dtype: The output's dtype; see `oarlock.dtype_code`.
        value: Every element.
        str_value: Every element, as the text of a double; overrides `value`.

    Returns:
        Out: The filled tensor.
    """

def fill_diagonal(X: Any, *, value: float = ..., offset: int = ..., wrap: bool = ...) -> Any:
    """A tensor with one number along its diagonal.

    Args:
        X: A matrix, or a tensor whose axes all have one size.
        value: The number.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        wrap: Go on past the first square: in a tall matrix, start again after a gap of one row.

    Returns:
        Out: A tensor like X.
    """

def fill_diagonal_tensor(X: Any, Y: Any, *, offset: int = ..., dim1: int = ..., dim2: int = ...) -> Any:
    """A tensor with a diagonal of each matrix replaced.

    Args:
        X: A tensor of rank 2 or more.
        Y: The new diagonals, as `diagonal` gives them. As in Paddle, they get no gradient.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        dim1: The axis that counts the rows.
        dim2: The axis that counts the columns.

    Returns:
        Out: A tensor like X.
    """

def fill_zeros_like(X: Any) -> Any:
    """Zeros, with another tensor's shape and dtype.

    Args:
        X: A tensor.

    Returns:
        Out: The zeros.
    """

def flatten2(X: Any, *, axis: int = ...) -> Any:
    """Merges the axes into the two of a matrix.

    Args:
        X: A tensor.
        axis: The axes before this one make the rows. (at least 0)

    Returns:
        Out: The matrix.
    """

def flatten_contiguous_range(X: Any, *, start_axis: int = ..., stop_axis: int = ...) -> Any:
    """Merges a range of axes into one.

    Args:
        X: A tensor.
        start_axis: The first axis to merge.
        stop_axis: The last axis to merge.

    Returns:
        Out: The reshaped tensor.
    """

def flip(X: Any, *, axis: Sequence[int]) -> Any:
    """Reverses the order along some axes.

    Args:
        X: A tensor.
        axis: The axes to reverse.

    Returns:
        Out: The flipped tensor.
    """

def floor(X: Any) -> Any:
    """The largest whole number that is not above x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def fold(
    X: Any,
    *,
    output_sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = ...,
    paddings: Sequence[int],
    dilations: Sequence[int] = ...,
) -> Any:
    """Puts each column back as a window of an image, and adds where they overlap: the transpose of `unfold`.

    Args:
        X: [batch, channels * taps, windows].
        output_sizes: The image's height and width. (greater than 0 in each element, 2 numbers)
        kernel_sizes: The window's height and width. (greater than 0 in each element, 2 numbers)
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: What is cut from the top, left, bottom and right. (at least 0 in each element, 4 numbers)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)

    Returns:
        Y: [batch, channels, height, width].
    """

def fractional_max_pool2d(
    x: Any,
    *,
    output_size: Sequence[int],
    kernel_size: Sequence[int] = ...,
    random_u: float = ...,
    return_mask: bool = ...,
) -> Any:
    """The maxima of 2-dimensional windows that lie a fractional step apart.

    Args:
        x: A batch of images, with their channels first.
        output_size: How many windows lie along each axis. (greater than 0 in each element, 2 numbers)
        kernel_size: The window, or zeros for windows that meet without overlap. (at least 0 in each element, 2
            numbers)
        random_u: The windows' offset. 0 draws one on each run. (at least 0, at most 1)

    Returns:
        out: The maxima. NaN is passed over.
        mask: As int32, where each window's first maximum lies in its flattened plane, or -1 if it has none.
    """

def fractional_max_pool3d(
    x: Any,
    *,
    output_size: Sequence[int],
    kernel_size: Sequence[int] = ...,
    random_u: float = ...,
    return_mask: bool = ...,
) -> Any:
    """The maxima of 3-dimensional windows that lie a fractional step apart.

    Args:
        x: A batch of images, with their channels first.
        output_size: How many windows lie along each axis. (greater than 0 in each element, 3 numbers)
        kernel_size: The window, or zeros for windows that meet without overlap. (at least 0 in each element, 3
            numbers)
        random_u: The windows' offset. 0 draws one on each run. (at least 0, at most 1)

    Returns:
        out: The maxima. NaN is passed over.
        mask: As int32, where each window's first maximum lies in its flattened plane, or -1 if it has none.
    """

def frame(X: Any, *, frame_length: int, hop_length: int, axis: int = ...) -> Any:
    """A signal cut into frames, which may overlap.

    Args:
        X: [..., T], or [T, ...].
        frame_length: The elements in a frame. (greater than 0)
        hop_length: How far apart the frames start. (greater than 0)
        axis: Whether time is the first axis or the last. (one of 0, -1)

    Returns:
        Out: [..., frame_length, frames], or [frames, frame_length, ...].
    """

def frobenius_norm(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """The square root of the sum of squares along some axes.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def gammaincc(x: Any, y: Any) -> Any:
    """The upper incomplete gamma function, as a share of gamma(x). It is 1 unless both inputs are positive.

    Args:
        x: The shape parameter. As in Paddle, it gets no gradient.
        y: Where the integral starts. The two broadcast.

    Returns:
        out: The shares.
    """

def gammaln(x: Any) -> Any:
    """log |gamma(x)|.

    Args:
        x: A tensor.

    Returns:
        out: A tensor of the same shape.
    """

def gather(X: Any, Index: Any, Axis: Any = ..., *, axis: int = ..., op_version: int = ...) -> Any:
    """The slices at some positions along an axis.

    Args:
        X: A tensor.
        Index: The positions, of shape [N] or [N, 1]; or one of rank 0, which drops the axis.
        Axis: One integer, which overrides `axis`. (dispensable)
        axis: The axis to index.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: The slices.
    """

def gather_nd(X: Any, Index: Any, *, op_version: int = ...) -> Any:
    """The elements or slices at some coordinates.

    Args:
        X: A tensor.
        Index: Its last axis holds coordinates along the first K axes of X.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: Of shape Index.shape[:-1] + X.shape[K:].
    """

def gather_tree(Ids: Any, Parents: Any) -> Any:
    """The whole sequence that ends in each beam of a beam search.

    Args:
        Ids: [steps, batch, beams]: what each beam chose.
        Parents: Like Ids: the beam of the step before that each continues.

    Returns:
        Out: A tensor like Ids.
    """

def gaussian_random(
    ShapeTensor: Any = ...,
    ShapeTensorList: Any = ...,
    *,
    seed: int = ...,
    dtype: int = ...,
    shape: Sequence[int] = ...,
    mean: float = ...,
    std: float = ...,
) -> Any:
    """Random numbers from a normal distribution.

    Args:
        ShapeTensor: The shape; overrides all. (dispensable)
        ShapeTensorList: The shape, one tensor per axis; overrides `shape`. (dispensable, duplicable)
        seed: Unless 0, every run gives the same numbers.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        shape: The shape.
        mean: Its mean.
        std: Its standard deviation.

    Returns:
        Out: The numbers.
    """

def gelu(X: Any, *, approximate: bool = ...) -> Any:
    """x times the probability that a standard normal number is below x.

    Args:
        X: A floating-point tensor.
        approximate: Use the formula with tanh instead of erf.

    Returns:
        Out: A tensor of the same shape.
    """

def generate_proposals(
    Scores: Any,
    BboxDeltas: Any,
    ImInfo: Any,
    Anchors: Any,
    Variances: Any,
    *,
    pre_nms_topN: int,
    post_nms_topN: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
) -> Any:
    """The best regions of each image, from anchors and their offsets. Sides are measured before the image's scaling.

    Args:
        Scores: [images, anchors of a cell, height, width].
        BboxDeltas: [images, 4 * anchors of a cell, height, width].
        ImInfo: A height, a width and a scale for each image.
        Anchors: [height, width, anchors of a cell, 4], or those boxes in another shape.
        Variances: The factors of BboxDeltas, shaped as Anchors.
        pre_nms_topN: The most candidates per image; if not positive, all.
        post_nms_topN: The most regions per image after suppression; if not positive, all.
        nms_thresh: The largest intersection over union that is kept; if not positive, no suppression.
        min_size: The shortest side that is kept, which is at least 1.
        eta: Each kept box shrinks a threshold above 0.5 by this factor.

    Returns:
        RpnRois: The regions of each image in turn. An image without any has one of zeros.
        RpnRoiProbs: Their scores, as a column.
        RpnRoisNum: How many regions each image has. (dispensable)
    """

def generate_proposals_v2(
    Scores: Any,
    BboxDeltas: Any,
    ImShape: Any,
    Anchors: Any,
    Variances: Any,
    *,
    pre_nms_topN: int,
    post_nms_topN: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool = ...,
) -> Any:
    """The best regions of each image, from anchors and their offsets.

    Args:
        Scores: [images, anchors of a cell, height, width].
        BboxDeltas: [images, 4 * anchors of a cell, height, width].
        ImShape: A height and a width for each image.
        Anchors: [height, width, anchors of a cell, 4], or those boxes in another shape.
        Variances: The factors of BboxDeltas, shaped as Anchors.
        pre_nms_topN: The most candidates per image; if not positive, all.
        post_nms_topN: The most regions per image after suppression; if not positive, all.
        nms_thresh: The largest intersection over union that is kept; if not positive, no suppression.
        min_size: The shortest side that is kept, which is at least 1.
        eta: Each kept box shrinks a threshold above 0.5 by this factor.
        pixel_offset: The far edges of a box count as inside.

    Returns:
        RpnRois: The regions of each image in turn. An image without any has one of zeros.
        RpnRoiProbs: Their scores, as a column.
        RpnRoisNum: How many regions each image has. (dispensable)
    """

def greater_equal(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ...) -> Any:
    """x >= y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def greater_than(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ...) -> Any:
    """x > y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def grid_sampler(
    X: Any,
    Grid: Any,
    *,
    mode: str = ...,
    padding_mode: str = ...,
    align_corners: bool = ...,
    op_version: int = ...,
) -> Any:
    """Reads images at the points of a grid.

    Args:
        X: A batch of images of two or three dimensions, with the channels first.
        Grid: [batch, *size, 2 or 3]: (x, y) or (x, y, z), each -1 and 1 at the image's ends.
        mode: How to interpolate. (one of 'bilinear', 'nearest')
        padding_mode: What lies around the image. (one of 'zeros', 'border', 'reflection')
        align_corners: The ends are the centres of the outer pixels, not their edges.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.2, the even one is taken
            of two pixels that are equally near.

    Returns:
        Output: [batch, channels, *size].
    """

def group_norm(
    X: Any,
    Scale: Any = ...,
    Bias: Any = ...,
    *,
    epsilon: float = ...,
    groups: int,
    data_layout: str = ...,
) -> Any:
    """Normalises each group of channels in each image.

    Args:
        X: A tensor of rank 2 or more.
        Scale: One factor per channel. (dispensable)
        Bias: One addend per channel. (dispensable)
        epsilon: Added to the variance. (at least 0)
        groups: How many groups the channels form. (greater than 0)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Y: A tensor like X.
    """

def gru(
    Input: Any,
    H0: Any = ...,
    Weight: Any = ...,
    Bias: Any = ...,
    Lengths: Any = ...,
    *,
    activation: str = ...,
    gate_activation: str = ...,
    is_reverse: bool = ...,
    is_test: bool = ...,
    origin_mode: bool = ...,
) -> Any:
    """A GRU over each sequence, whose input is projected already.

    Args:
        Input: [rows, 3 * width]: the update gate, the reset gate and the candidate.
        H0: The first state, [sequences, width]; by default zeros. (dispensable)
        Weight: [width, 3 * width], which holds the gates' [width, 2 * width] and then the candidate's.
        Bias: [1, 3 * width]. (dispensable)
        Lengths: The length of each sequence of Input: the last level of its LoD.
        activation: Of the candidate. (one of 'sigmoid', 'tanh', 'relu', 'identity')
        gate_activation: Of the gates. (one of 'sigmoid', 'tanh', 'relu', 'identity')
        is_reverse: Go through each sequence from its end.
        origin_mode: The update gate weighs the old state, and not the candidate.

    Returns:
        Hidden: The state after each row, [rows, width].
    """

def hard_shrink(X: Any, *, threshold: float = ..., op_version: int = ...) -> Any:
    """x if |x| is above a threshold, else 0.

    Args:
        X: A tensor.
        threshold: The threshold.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1.1, x is also kept
            where |x| equals the threshold.

    Returns:
        Out: A tensor of the same shape.
    """

def hard_sigmoid(X: Any, *, slope: float = ..., offset: float = ...) -> Any:
    """slope * x + offset, clipped to [0, 1].

    Args:
        X: A tensor.
        slope: The slope.
        offset: The value at 0.

    Returns:
        Out: A tensor of the same shape.
    """

def hard_swish(X: Any, *, threshold: float = ..., scale: float = ..., offset: float = ...) -> Any:
    """x * clip(x + 3, 0, 6) / 6.

    Args:
        X: A tensor.
        threshold: Ignored, as in Paddle.
        scale: Ignored, as in Paddle.
        offset: Ignored, as in Paddle.

    Returns:
        Out: A tensor of the same shape.
    """

def hierarchical_sigmoid(
    X: Any,
    W: Any,
    Label: Any,
    PathTable: Any = ...,
    PathCode: Any = ...,
    Bias: Any = ...,
    *,
    num_classes: int = ...,
    is_sparse: bool = ...,
    trainer_id: int = ...,
    height_sections: Sequence[int] = ...,
    epmap: Sequence[str] = ...,
    table_names: Sequence[str] = ...,
) -> Any:
    """The cross entropy of the turns on the way down a binary tree to each label.

    Args:
        X: [batch, features].
        W: [nodes, features].
        Label: A class number for each row.
        PathTable: For a tree of one's own, each row's nodes, up to a negative one. (dispensable)
        PathCode: The turn, 0 or 1, at each of those. (dispensable)
        Bias: An addend for each node. (dispensable)
        num_classes: Without PathTable, the leaves of a complete tree.

    Returns:
        Out: [batch, 1]. As in Paddle, each level that a path does not reach adds log(2).
    """

def histogram(
    X: Any,
    Weight: Any = ...,
    *,
    bins: int = ...,
    min: float = ...,
    max: float = ...,
    density: bool = ...,
) -> Any:
    """How many elements fall into each of some equal bins. Those outside the range are left out.

    Args:
        X: A tensor.
        Weight: What each element counts for. (dispensable)
        bins: How many bins. (at least 1, at most 2147483647)
        min: Where the first bin starts.
        max: Where the last one ends. If it equals `min`, the range is that of X.
        density: Scale the counts so that their integral is 1.

    Returns:
        Out: The counts: int64, or float32 with weights or as a density.
    """

def huber_loss(X: Any, Y: Any, *, delta: float) -> Any:
    """Half the square of each error, continued as a straight line beyond `delta`.

    Args:
        X: The predictions.
        Y: A target for each.
        delta: The largest error that is squared.

    Returns:
        Out: The losses, like X.
    """

def i0(x: Any) -> Any:
    """The modified Bessel function of order 0.

    Args:
        x: A tensor.

    Returns:
        out: A tensor of the same shape.
    """

def i0e(x: Any) -> Any:
    """exp(-|x|) * i0(x).

    Args:
        x: A tensor.

    Returns:
        out: A tensor of the same shape.
    """

def i1(x: Any) -> Any:
    """The modified Bessel function of order 1.

    Args:
        x: A tensor.

    Returns:
        out: A tensor of the same shape.
    """

def i1e(x: Any) -> Any:
    """exp(-|x|) * i1(x).

    Args:
        x: A tensor.

    Returns:
        out: A tensor of the same shape.
    """

def imag(X: Any) -> Any:
    """The imaginary part.

    Args:
        X: A complex tensor.

    Returns:
        Out: A real tensor of the same shape.
    """

def increment(X: Any, *, step: float = ...) -> Any:
    """x + step, for a counter.

    Args:
        X: A tensor of one element.
        step: The addend; for integers, it is truncated.

    Returns:
        Out: A tensor like X.
    """

def index_add(X: Any, Index: Any, AddValue: Any, *, axis: int = ..., op_version: int = ...) -> Any:
    """A tensor with values added to some of its slices along an axis.

    Args:
        X: A tensor.
        Index: A vector of positions.
        AddValue: A slice for each position.
        axis: The axis to index.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: A tensor like X.
    """

def index_put(x: Any, indices: Any, value: Any, *, accumulate: bool = ...) -> Any:
    """A tensor with values put where NumPy's `x[indices] = value` puts them.

    Args:
        x: A tensor.
        indices: Positions along its leading axes, which broadcast. A mask covers as many as it has. (duplicable)
        value: The values, which broadcast to what is indexed.
        accumulate: Add the values; otherwise the last for each position replaces it.

    Returns:
        out: A tensor like x.
    """

def index_sample(X: Any, Index: Any) -> Any:
    """Some elements of each row of a matrix.

    Args:
        X: A matrix.
        Index: For each row, the columns to take.

    Returns:
        Out: A matrix of Index's shape.
    """

def index_select(X: Any, Index: Any, *, dim: int = ..., op_version: int = ...) -> Any:
    """The slices at some positions along an axis.

    Args:
        X: A tensor.
        Index: The positions, of shape [N] or [N, 1].
        dim: The axis to index.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: The slices.
    """

def instance_norm(X: Any, Scale: Any = ..., Bias: Any = ..., *, epsilon: float = ...) -> Any:
    """Normalises each channel of each image.

    Args:
        X: A tensor of rank 2 to 5, with its channels first.
        Scale: One factor per channel. (dispensable)
        Bias: One addend per channel. (dispensable)
        epsilon: Added to the variance. (at least 0)

    Returns:
        Y: A tensor like X.
    """

def inverse(Input: Any) -> Any:
    """The inverse of each matrix. A singular one is an error.

    Args:
        Input: [..., N, N].

    Returns:
        Output: [..., N, N].
    """

def is_empty(X: Any) -> Any:
    """Whether a tensor has no elements.

    Args:
        X: A tensor.

    Returns:
        Out: The answer, a bool of rank 0.
    """

def isclose(
    Input: Any,
    Other: Any,
    Rtol: Any = ...,
    Atol: Any = ...,
    *,
    rtol: str = ...,
    atol: str = ...,
    equal_nan: bool = ...,
) -> Any:
    """Which elements are close.

    Args:
        Input: A tensor.
        Other: A tensor of the same shape and dtype.
        Rtol: One number, which overrides `rtol`. (dispensable)
        Atol: One number, which overrides `atol`. (dispensable)
        rtol: The difference allowed, as a share of |Other|; the text of a double.
        atol: The difference allowed on top of that; the text of a double.
        equal_nan: Two NaNs are close.

    Returns:
        Out: The answer, as bool.
    """

def isfinite_v2(X: Any) -> Any:
    """Whether x is neither infinite nor NaN.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def isinf_v2(X: Any) -> Any:
    """Whether x is infinite.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def isnan_v2(X: Any) -> Any:
    """Whether x is NaN.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def kldiv_loss(X: Any, Target: Any, *, reduction: str = ..., log_target: bool = ...) -> Any:
    """The Kullback-Leibler divergence: target * (log(target) - x), or 0 where the target is not positive.

    Args:
        X: Log-probabilities.
        Target: A probability for each.
        reduction: How to combine them; batchmean is the sum over the first axis's size. (one of 'none',
            'batchmean', 'mean', 'sum')
        log_target: Target holds log-probabilities too.

    Returns:
        Loss: A tensor like X, or of rank 0 once it is reduced.
    """

def kron(X: Any, Y: Any) -> Any:
    """The Kronecker product: for each element of X, a block that is Y times it.

    Args:
        X: A tensor.
        Y: A tensor. The one of lower rank gets leading axes of size 1.

    Returns:
        Out: Each of its sizes is the product of theirs.
    """

def kthvalue(X: Any, *, axis: int = ..., keepdim: bool = ..., k: int = ...) -> Any:
    """The k-th smallest element along an axis. Equal ones keep their order, and NaN counts as the largest.

    Args:
        X: A tensor.
        axis: The axis to search along.
        keepdim: Keep that axis, with size 1.
        k: Which one, from 1 on. (at least 1)

    Returns:
        Out: An element of each line.
        Indices: Their positions in X, as int64.
    """

def label_smooth(X: Any, PriorDist: Any = ..., *, epsilon: float = ...) -> Any:
    """(1 - epsilon) * x + epsilon * prior.

    Args:
        X: Probabilities, with the classes along the last axis.
        PriorDist: A probability for each class; by default all are equal. (dispensable)
        epsilon: The prior's share.

    Returns:
        Out: A tensor like X.
    """

def layer_norm(X: Any, Scale: Any = ..., Bias: Any = ..., *, epsilon: float = ..., begin_norm_axis: int = ...) -> Any:
    """Normalises over the trailing axes.

    Args:
        X: A floating-point tensor.
        Scale: A vector with one factor per normalised element. (dispensable)
        Bias: A vector with one addend per normalised element. (dispensable)
        epsilon: Added to the variance. (at least 0)
        begin_norm_axis: The first of the normalised axes. (at least 0)

    Returns:
        Y: A tensor like X.
    """

def leaky_relu(X: Any, *, alpha: float = ...) -> Any:
    """x if it is positive, else alpha * x.

    Args:
        X: A tensor.
        alpha: The slope below 0.

    Returns:
        Out: A tensor of the same shape.
    """

def lerp(X: Any, Y: Any, Weight: Any) -> Any:
    """x + weight * (y - x). The three broadcast.

    Args:
        X: The result at weight 0.
        Y: The result at weight 1.
        Weight: How far to go from X to Y.

    Returns:
        Out: The result.
    """

def less_equal(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ...) -> Any:
    """x <= y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def less_than(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ...) -> Any:
    """x < y.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def lgamma(X: Any) -> Any:
    """log |gamma(x)|.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def linear_interp_v2(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: Sequence[float] = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by linear interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: One factor per axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def linspace(Start: Any, Stop: Any, Num: Any, *, dtype: int) -> Any:
    """Evenly spaced numbers from a start to a stop, both included.

    Args:
        Start: One number.
        Stop: One number.
        Num: One integer: how many.
        dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Out: A vector.
    """

def lod_array_length(X: Any) -> Any:
    """The length of an array.

    Args:
        X: The array.

    Returns:
        Out: A vector of one int64.
    """

def lod_reset(X: Any, Y: Any = ..., Lengths: Any = ..., *, target_lod: Sequence[int] = ..., append: bool = ...) -> Any:
    """X with another LoD: that of Y, else the offsets that Y holds, else `target_lod`.

    Args:
        X: A tensor.
        Y: A tensor with LoD, or offsets. (dispensable)
        Lengths: The length of each sequence of Y: the last level of its LoD. (dispensable)
        target_lod: Offsets, from 0 to the rows of X.

    Returns:
        Out: X.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def log(X: Any) -> Any:
    """The natural logarithm.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def log10(X: Any) -> Any:
    """The logarithm to base 10.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def log1p(X: Any) -> Any:
    """log(1 + x), accurate for small x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def log2(X: Any) -> Any:
    """The logarithm to base 2.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def log_loss(Predicted: Any, Labels: Any, *, epsilon: float) -> Any:
    """The cross entropy of each probability and its label.

    Args:
        Predicted: Probabilities.
        Labels: A probability for each.
        epsilon: Added before taking a logarithm.

    Returns:
        Loss: The losses, like Predicted.
    """

def log_softmax(X: Any, *, axis: int = ...) -> Any:
    """The logarithm of `softmax`. No element counts as more than 64 below the largest.

    Args:
        X: A floating-point tensor.
        axis: The axis of the classes.

    Returns:
        Out: A tensor of the same shape.
    """

def logcumsumexp(X: Any, *, axis: int = ..., flatten: bool = ..., exclusive: bool = ..., reverse: bool = ...) -> Any:
    """The logarithm of the running sum of exp(x). As in Paddle, a sum of 0 gives the lowest finite number.

    Args:
        X: A floating-point tensor.
        axis: The axis to sum along.
        flatten: Make X a vector first.
        exclusive: Leave each element out of its own sum.
        reverse: Start from the end.

    Returns:
        Out: A tensor like X.
    """

def logical_and(X: Any, Y: Any) -> Any:
    """Whether neither x nor y is 0.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def logical_not(X: Any) -> Any:
    """Whether x is 0.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def logical_or(X: Any, Y: Any) -> Any:
    """Whether x or y is not 0.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def logical_xor(X: Any, Y: Any) -> Any:
    """Whether just one of x and y is 0.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def logit(X: Any, *, eps: float = ...) -> Any:
    """log(x / (1 - x)).

    Args:
        X: A tensor.
        eps: Unless it is 0, x is first clipped to [eps, 1 - eps].

    Returns:
        Out: A tensor of the same shape.
    """

def logsigmoid(X: Any) -> Any:
    """log(sigmoid(x)).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def logspace(Start: Any, Stop: Any, Num: Any, Base: Any, *, dtype: int) -> Any:
    """The powers of a base, with evenly spaced exponents. It is worked out with the plan.

    Args:
        Start: One number: the first exponent.
        Stop: One number: the last exponent.
        Num: One integer: how many.
        Base: One number.
        dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Out: A vector.
    """

def logsumexp(X: Any, *, axis: Sequence[int] = ..., keepdim: bool = ..., reduce_all: bool = ...) -> Any:
    """log(sum(exp(x))) along some axes, without overflow.

    Args:
        X: A floating-point tensor.
        axis: The axes to reduce; if empty, all.
        keepdim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `axis` says.

    Returns:
        Out: The result.
    """

def lookup_table(
    W: Any,
    Ids: Any,
    *,
    padding_idx: int = ...,
    is_sparse: bool = ...,
    is_distributed: bool = ...,
    remote_prefetch: bool = ...,
    is_test: bool = ...,
    grad_inplace: bool = ...,
    entry_config: str = ...,
    entry: str = ...,
    table_class: str = ...,
    table_names: Sequence[str] = ...,
    epmap: Sequence[str] = ...,
    trainer_id: int = ...,
    height_sections: Sequence[int] = ...,
) -> Any:
    """An embedding whose ids have a last axis of size 1.

    Args:
        W: The table.
        Ids: Row numbers, of shape [..., 1].
        padding_idx: The id whose row reads as zeros; -1 for none.

    Returns:
        Out: Of Ids' shape, with the table's width for its last axis.
    """

def lookup_table_v2(Ids: Any, W: Any, *, padding_idx: int = ...) -> Any:
    """An embedding: the row of a table for each id.

    Args:
        Ids: Row numbers, of any shape.
        W: The table.
        padding_idx: The id whose row reads as zeros; -1 for none.

    Returns:
        Out: Of Ids' shape followed by the table's width.
    """

def lp_pool2d(
    x: Any,
    *,
    kernel_size: Any,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    norm_type: float = ...,
    ceil_mode: bool = ...,
    global_pooling: bool = ...,
    adaptive: bool = ...,
    pooling_type: str = ...,
    exclusive: bool = ...,
) -> Any:
    """sum(x ** p) ** (1 / p) over each window. As in Paddle, the signs of x count.

    Args:
        x: A batch of images.
        kernel_size: The window.
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        norm_type: p. (other than 0)
        ceil_mode: Keep a last window that overhangs.
        global_pooling: The window is the whole image.

    Returns:
        out: A batch of images, in the same layout.
    """

def lrn(X: Any, *, n: int = ..., k: float = ..., alpha: float = ..., beta: float = ..., data_format: str = ...) -> Any:
    """Local response normalisation: x / (k + alpha * the sum of squares over n channels) ** beta.

    Args:
        X: A batch of images.
        n: How many channels each sum covers. (odd)
        k: The addend. (at least 0)
        alpha: The factor. (at least 0)
        beta: The exponent. (at least 0)
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Out: A tensor like X.
        MidOut: The base of the power.
    """

def lstm(
    Input: Any,
    H0: Any = ...,
    C0: Any = ...,
    Weight: Any = ...,
    Bias: Any = ...,
    Lengths: Any = ...,
    *,
    gate_activation: str = ...,
    cell_activation: str = ...,
    candidate_activation: str = ...,
    is_reverse: bool = ...,
    is_test: bool = ...,
    use_peepholes: bool = ...,
) -> Any:
    """An LSTM over each sequence, whose input is projected already.

    Args:
        Input: [rows, 4 * width]: the candidate, and the input, forget and output gates.
        H0: The first state, [sequences, width]; by default zeros. (dispensable)
        C0: The first cell, likewise. (dispensable)
        Weight: [width, 4 * width].
        Bias: [1, 4 * width]. With peepholes, those of the three gates follow.
        Lengths: The length of each sequence of Input: the last level of its LoD.
        gate_activation: Of the gates. (one of 'sigmoid', 'tanh', 'relu', 'identity')
        cell_activation: From the cell to the state. (one of 'sigmoid', 'tanh', 'relu', 'identity')
        candidate_activation: Of the candidate. (one of 'sigmoid', 'tanh', 'relu', 'identity')
        is_reverse: Go through each sequence from its end.
        use_peepholes: The gates see the cell.

    Returns:
        Hidden: The state after each row, [rows, width].
        Cell: The cell after each row.
    """

def lstsq(X: Any, Y: Any, *, rcond: Any = ..., driver: str = ..., op_version: int = ...) -> Any:
    """The shortest solution that brings X @ Solution nearest to Y.

    Args:
        X: [..., M, N].
        Y: [..., M, K].
        rcond: Singular values up to this part of the largest count as 0. If negative, it is the dtype's
            precision.
        driver: LAPACK's routine. gels takes the rank for full, and ignores rcond. (one of 'gels', 'gelsy',
            'gelsd', 'gelss')
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1.1, Residuals is also
            [0] with gelsy, and with gelsd or gelss if a rank is below N.

    Returns:
        Solution: [..., N, K].
        Residuals: [..., K]: the sums of squares. It is [0] unless M > N. (dispensable)
        Rank: [...], int32.
        SingularValues: [..., min(M, N)].
    """

def lu(X: Any, *, pivots: bool = ..., op_version: int = ...) -> Any:
    """The triangular factors of X with its rows swapped, packed as LAPACK packs them.

    Args:
        X: [..., M, N].
        pivots: Swap rows. As on Paddle's CPU, it must be set. (one of True)
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, Infos of a single
            matrix is [] and not [1].

    Returns:
        Out: [..., M, N]: L below the diagonal, and U.
        Pivots: [..., min(M, N)], int32: the row, from 1, that each step swapped in.
        Infos: [...], int32: the first step, from 1, whose pivot is 0; or 0.
    """

def lu_unpack(X: Any, Pivots: Any, *, unpack_ludata: bool = ..., unpack_pivots: bool = ...) -> Any:
    """The matrices P, L and U whose product `lu` factored.

    Args:
        X: [..., M, N], from `lu`.
        Pivots: [..., K], from `lu`; K is min(M, N).
        unpack_ludata: Without it, L and U are [0].
        unpack_pivots: Without it, Pmat is [0].

    Returns:
        Pmat: [..., M, M].
        L: [..., M, K].
        U: [..., K, N].
    """

def masked_fill(x: Any, mask: Any, value: Any) -> Any:
    """A tensor with a value put wherever a mask holds.

    Args:
        x: A tensor.
        mask: A tensor of bool.
        value: The value. The three broadcast.

    Returns:
        out: The result, in the dtype of x.
    """

def masked_select(X: Any, Mask: Any) -> Any:
    """The elements at which a mask holds.

    Args:
        X: A tensor.
        Mask: A tensor of bool. The two broadcast.

    Returns:
        Y: A vector.
    """

def matmul(
    X: Any,
    Y: Any,
    *,
    transpose_X: bool = ...,
    transpose_Y: bool = ...,
    alpha: float = ...,
    head_number: int = ...,
    op_version: int = ...,
) -> Any:
    """The matrix product of early models, times a factor.

    Args:
        X: [..., M, K], or a vector, which counts as a row even if it is transposed.
        Y: [..., K, N], or a vector, which counts as a column even if it is transposed.
        transpose_X: Swap the last two axes of X first.
        transpose_Y: Swap the last two axes of Y first.
        alpha: The factor.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, vectors and batches
            are treated as in `matmul_v2`.

    Returns:
        Out: [..., M, N].
    """

def matmul_v2(X: Any, Y: Any, *, trans_x: bool = ..., trans_y: bool = ...) -> Any:
    """The matrix product, as NumPy's `matmul`.

    Args:
        X: [..., M, K], or a vector.
        Y: [..., K, N], or a vector.
        trans_x: Swap the last two axes of X first.
        trans_y: Swap the last two axes of Y first.

    Returns:
        Out: [..., M, N].
    """

def matrix_nms(
    BBoxes: Any,
    Scores: Any,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    normalized: bool = ...,
    background_label: int = ...,
    post_threshold: float = ...,
    use_gaussian: bool = ...,
    gaussian_sigma: float = ...,
) -> Any:
    """Lowers the score of each box by its overlap with better ones of its class.

    Args:
        BBoxes: [images, boxes, 4], as (left, top, right, bottom).
        Scores: [images, classes, boxes].
        score_threshold: Only boxes that score higher are candidates.
        nms_top_k: The most candidates per class; -1 for all.
        keep_top_k: The most detections per image; -1 for all.
        normalized: If not, coordinates are pixels, and the far edges count as inside.
        background_label: The class to leave out; -1 for none.
        post_threshold: Only boxes that still score higher are kept.
        use_gaussian: Lower scores by a Gaussian instead of linearly.
        gaussian_sigma: The factor in the Gaussian's exponent.

    Returns:
        Out: The detections of each image in turn, as rows of (class, score, left, top, right, bottom).
        Index: The position of each detection's box among all boxes, [detections, 1].
        RoisNum: How many detections each image has. (dispensable)
    """

def matrix_power(X: Any, *, n: int) -> Any:
    """Each matrix to a whole power.

    Args:
        X: [..., N, N].
        n: The power. If it is negative, a singular matrix is an error.

    Returns:
        Out: [..., N, N].
    """

def matrix_rank(
    X: Any,
    TolTensor: Any = ...,
    *,
    tol: float = ...,
    hermitian: bool = ...,
    use_default_tol: bool = ...,
    op_version: int = ...,
) -> Any:
    """How many singular values of each matrix are above a tolerance.

    Args:
        X: [..., M, N].
        TolTensor: Tolerances that broadcast with the leading axes; it overrides `tol`. (dispensable)
        tol: The tolerance, unless use_default_tol is set.
        hermitian: Read only the lower triangle, as that of a Hermitian matrix.
        use_default_tol: The tolerance is at least the largest singular value times max(M, N) times the dtype's
            precision.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, Out is int64.

    Returns:
        Out: [...], int32.
    """

def matrix_rank_atol_rtol(x: Any, atol: Any, rtol: Any = ..., *, hermitian: bool = ..., op_version: int = ...) -> Any:
    """How many singular values of each matrix are above two tolerances, which broadcast with the leading axes.

    Args:
        x: [..., M, N].
        atol: The absolute tolerances.
        rtol: Those relative to the largest. By default max(M, N) times the dtype's precision where atol is 0,
            else 0. (dispensable)
        hermitian: Read only the lower triangle, as that of a Hermitian matrix.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, out is int64.

    Returns:
        out: [...], int32.
    """

def max_pool2d_with_index(
    X: Any,
    *,
    ksize: Sequence[int],
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    global_pooling: bool = ...,
    adaptive: bool = ...,
    ceil_mode: bool = ...,
) -> Any:
    """The maximum of each window, and where it lies.

    Args:
        X: [batch, channels, height, width].
        ksize: The window or, if adaptive, the output's size. (2 numbers)
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: The padding at both ends of each axis. (at least 0 in each element, 2 numbers)
        global_pooling: The window is the whole image.
        adaptive: Output `ksize` results, from windows that are spread evenly.
        ceil_mode: Keep a last window that overhangs.

    Returns:
        Out: The maxima. NaN is passed over.
        Mask: As int32, `row * width + column` of each window's first maximum, or -1 if it has none.
    """

def max_pool3d_with_index(
    X: Any,
    *,
    ksize: Sequence[int],
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    global_pooling: bool = ...,
    adaptive: bool = ...,
    ceil_mode: bool = ...,
) -> Any:
    """The maximum of each window of a volume, and where it lies.

    Args:
        X: [batch, channels, depth, height, width].
        ksize: The window or, if adaptive, the output's size. (3 numbers)
        strides: The distance between windows along each axis. (greater than 0 in each element, 3 numbers)
        paddings: The padding at both ends of each axis. (at least 0 in each element, 3 numbers)
        global_pooling: The window is the whole volume.
        adaptive: Output `ksize` results, from windows that are spread evenly.
        ceil_mode: Keep a last window that overhangs.

    Returns:
        Out: The maxima. NaN is passed over.
        Mask: As int32, where each window's first maximum lies in its flattened plane, or -1 if it has none.
    """

def maxout(X: Any, *, groups: int, axis: int = ...) -> Any:
    """The largest in each group of neighbouring channels.

    Args:
        X: A batch of images.
        groups: How many channels a group has. (greater than 0)
        axis: The axis of the channels. (one of 1, 3, -1)

    Returns:
        Out: Like X, with a channel for each group.
    """

def mean(X: Any) -> Any:
    """The mean of all elements.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of rank 0.
    """

def median(x: Any, *, axis: Sequence[int] = ..., keepdim: bool = ..., mode: str = ...) -> Any:
    """The middle element along some axes; NaN if any is.

    Args:
        x: A tensor.
        axis: The axes to reduce; if empty, all.
        keepdim: Keep each reduced axis, with size 1.
        mode: Of two middle elements, take the mean or the smaller. (one of 'avg', 'min')

    Returns:
        out: The medians.
        medians: Their flat positions along the axes. For a mean, a last axis holds both.
    """

def memcpy(X: Any, *, dst_place_type: int) -> Any:
    """A copy of a tensor. In Paddle it moves to another device.

    Args:
        X: A tensor.

    Returns:
        Out: Its copy.
    """

def memcpy_d2h(X: Any, *, dst_place_type: int) -> Any:
    """A copy of a tensor. In Paddle it moves to another device.

    Args:
        X: A tensor.

    Returns:
        Out: Its copy.
    """

def memcpy_h2d(X: Any, *, dst_place_type: int) -> Any:
    """A copy of a tensor. In Paddle it moves to another device.

    Args:
        X: A tensor.

    Returns:
        Out: Its copy.
    """

def merged_adam(
    Param: Any,
    Grad: Any,
    LearningRate: Any,
    Moment1: Any,
    Moment2: Any,
    Beta1Pow: Any,
    Beta2Pow: Any,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    beta1: Any = ...,
    beta2: Any = ...,
    epsilon: Any = ...,
    use_global_beta_pow: bool = ...,
) -> Any:
    """`adam` for several parameters.

    Args:
        Param: One for each parameter. (duplicable)
        Grad: One for each parameter. (duplicable)
        LearningRate: One for each parameter, or one for all. (duplicable)
        Moment1: One for each parameter. (duplicable)
        Moment2: One for each parameter. (duplicable)
        Beta1Pow: One for each parameter. (duplicable)
        Beta2Pow: One for each parameter. (duplicable)
        MasterParam: Not implemented. (dispensable, duplicable)
        beta1: As for `adam`.
        beta2: As for `adam`.
        epsilon: As for `adam`.
        use_global_beta_pow: Leave the powers as they are.

    Returns:
        ParamOut: Param after the step. (duplicable)
        Moment1Out: Moment1 after the step. (duplicable)
        Moment2Out: Moment2 after the step. (duplicable)
        Beta1PowOut: Beta1Pow after the step. (duplicable)
        Beta2PowOut: Beta2Pow after the step. (duplicable)
    """

def merged_momentum(
    Param: Any,
    Grad: Any,
    Velocity: Any,
    LearningRate: Any,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    mu: float,
    use_nesterov: bool = ...,
    regularization_method: Sequence[str] = ...,
    regularization_coeff: Sequence[float] = ...,
    rescale_grad: float = ...,
) -> Any:
    """`momentum` for several parameters.

    Args:
        Param: One for each parameter. (duplicable)
        Grad: One for each parameter. (duplicable)
        Velocity: One for each parameter. (duplicable)
        LearningRate: One for each parameter, or one for all. (duplicable)
        MasterParam: Not implemented. (dispensable, duplicable)
        mu: How much of the velocity remains.
        use_nesterov: As for `momentum`.
        regularization_method: One for each parameter, or none.
        regularization_coeff: One for each method.
        rescale_grad: As for `momentum`.

    Returns:
        ParamOut: Param after the step. (duplicable)
        VelocityOut: Velocity after the step. (duplicable)
    """

def meshgrid(X: Any) -> Any:
    """The grids of coordinates that some vectors span, the first of them along the first axis.

    Args:
        X: Vectors, or single numbers, of one dtype. (duplicable)

    Returns:
        Out: One grid per vector. (duplicable)
    """

def meshgrid_grad(X: Any, *_inputs: Any, **_named: Any) -> Any:
    """The gradient of `meshgrid`, in which Paddle has another name for Out.

    Args:
        X: The vectors. (duplicable)
        outputs@GRAD: The gradient of each grid. (duplicable)

    Returns:
        X@GRAD: The gradient of each vector. (duplicable)
    """

def mish(X: Any, *, threshold: float = ...) -> Any:
    """x * tanh(softplus(x)).

    Args:
        X: A tensor.
        threshold: Above it, softplus(x) is taken to be x.

    Returns:
        Out: A tensor of the same shape.
    """

def mode(X: Any, *, axis: int = ..., keepdim: bool = ...) -> Any:
    """The commonest element along an axis, where it last appears. Of several, it is the smallest.

    Args:
        X: A tensor.
        axis: The axis to search along.
        keepdim: Keep that axis, with size 1.

    Returns:
        Out: An element of each line.
        Indices: Their positions in X, as int64.
    """

def momentum(
    Param: Any,
    Grad: Any,
    Velocity: Any,
    LearningRate: Any,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    mu: float,
    use_nesterov: bool = ...,
    regularization_method: str = ...,
    regularization_coeff: float = ...,
    rescale_grad: float = ...,
) -> Any:
    """One step with momentum: v = mu * v + g, then p - rate * v.

    Args:
        Param: The parameter, float32 or float64.
        Grad: Its gradient.
        Velocity: The decaying sum of the gradients.
        LearningRate: One number.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        mu: How much of the velocity remains.
        use_nesterov: Step by g + mu * v instead.
        regularization_method: `l2_decay` adds a multiple of p to g. (one of '', 'l2_decay')
        regularization_coeff: That multiple.

    Returns:
        ParamOut: Param after the step.
        VelocityOut: Velocity after the step.
    """

def moving_average_abs_max_scale(
    X: Any,
    InAccum: Any = ...,
    InState: Any = ...,
    *,
    moving_rate: float = ...,
    is_test: bool = ...,
) -> Any:
    """Passes x on, and in training keeps a running average of its largest magnitude.

    Args:
        X: A floating-point tensor.
        InAccum: In training, the decayed sum of the largest magnitudes. (dispensable)
        InState: In training, their decayed count. (dispensable)
        moving_rate: The share of the sum and the count that an update keeps.
        is_test: Use the stored scale, and update nothing.

    Returns:
        Out: Its copy. (dispensable)
        OutScale: The updated average.
        OutState: The updated count. (dispensable)
        OutAccum: The updated sum. (dispensable)
    """

def mul(X: Any, Y: Any, *, x_num_col_dims: int = ..., y_num_col_dims: int = ...) -> Any:
    """The product of two tensors that are flattened to matrices.

    Args:
        X: A tensor.
        Y: A tensor.
        x_num_col_dims: How many leading axes of X make its rows. (greater than 0)
        y_num_col_dims: How many leading axes of Y make its rows. (greater than 0)

    Returns:
        Out: The leading axes of X, and then the trailing axes of Y.
    """

def multi_dot(X: Any) -> Any:
    """The product of several matrices.

    Args:
        X: Two or more matrices. The first and the last may be vectors. (duplicable)

    Returns:
        Out: Their product.
    """

def multiclass_nms(
    BBoxes: Any,
    Scores: Any,
    Lengths: Any = ...,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    normalized: bool = ...,
    background_label: int = ...,
    nms_threshold: float = ...,
    nms_eta: float = ...,
) -> Any:
    """Greedy suppression within each class; gives [[-1]] if nothing is kept.

    Args:
        BBoxes: [images, boxes, 4], as (left, top, right, bottom). With 8, 16, 24 or 32 numbers, a box is the
            corners of a polygon.
        Scores: [images, classes, boxes].
        Lengths: The LoD of BBoxes [boxes, classes, 4], for Scores [boxes, classes]. (dispensable)
        score_threshold: Only boxes that score higher are candidates.
        nms_top_k: The most candidates per class; -1 for all.
        keep_top_k: The most detections per image; -1 for all.
        normalized: If not, coordinates are pixels, and the far edges count as inside.
        background_label: The class to leave out; -1 for none.
        nms_threshold: The largest intersection over union that is kept.
        nms_eta: Each kept box shrinks a threshold above 0.5 by this factor.

    Returns:
        Out: The detections of each image in turn, as rows of (class, score, left, top, right, bottom).
    """

def multiclass_nms2(
    BBoxes: Any,
    Scores: Any,
    Lengths: Any = ...,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    normalized: bool = ...,
    background_label: int = ...,
    nms_threshold: float = ...,
    nms_eta: float = ...,
) -> Any:
    """Greedy suppression within each class, with the index of the detections.

    Args:
        BBoxes: [images, boxes, 4], as (left, top, right, bottom). With 8, 16, 24 or 32 numbers, a box is the
            corners of a polygon.
        Scores: [images, classes, boxes].
        Lengths: The LoD of BBoxes [boxes, classes, 4], for Scores [boxes, classes]. (dispensable)
        score_threshold: Only boxes that score higher are candidates.
        nms_top_k: The most candidates per class; -1 for all.
        keep_top_k: The most detections per image; -1 for all.
        normalized: If not, coordinates are pixels, and the far edges count as inside.
        background_label: The class to leave out; -1 for none.
        nms_threshold: The largest intersection over union that is kept.
        nms_eta: Each kept box shrinks a threshold above 0.5 by this factor.

    Returns:
        Out: The detections of each image in turn, as rows of (class, score, left, top, right, bottom).
        Index: The position of each detection's box among all boxes, [detections, 1].
    """

def multiclass_nms3(
    BBoxes: Any,
    Scores: Any,
    RoisNum: Any = ...,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    normalized: bool = ...,
    background_label: int = ...,
    nms_threshold: float = ...,
    nms_eta: float = ...,
) -> Any:
    """Greedy suppression within each class, with the index and the number of the detections.

    Args:
        BBoxes: [images, boxes, 4], as (left, top, right, bottom). With 8, 16, 24 or 32 numbers, a box is the
            corners of a polygon.
        Scores: [images, classes, boxes].
        RoisNum: Each image's share of BBoxes [boxes, classes, 4] and Scores [boxes, classes]. (dispensable)
        score_threshold: Only boxes that score higher are candidates.
        nms_top_k: The most candidates per class; -1 for all.
        keep_top_k: The most detections per image; -1 for all.
        normalized: If not, coordinates are pixels, and the far edges count as inside.
        background_label: The class to leave out; -1 for none.
        nms_threshold: The largest intersection over union that is kept.
        nms_eta: Each kept box shrinks a threshold above 0.5 by this factor.

    Returns:
        Out: The detections of each image in turn, as rows of (class, score, left, top, right, bottom).
        Index: The position of each detection's box among all boxes, [detections, 1].
        NmsRoisNum: How many detections each image has. (dispensable)
    """

def multiplex(X: Any, Ids: Any) -> Any:
    """Each row from the tensor that an index names for it.

    Args:
        X: Tensors of one shape. (duplicable)
        Ids: A column: for each row, which tensor to take it from.

    Returns:
        Out: The rows.
    """

def mv(X: Any, Vec: Any) -> Any:
    """A matrix times a vector.

    Args:
        X: A matrix.
        Vec: A vector.

    Returns:
        Out: A vector.
    """

def nanmedian(X: Any, *, axis: Sequence[int] = ..., keepdim: bool = ..., mode: str = ...) -> Any:
    """The middle element along some axes, NaN aside.

    Args:
        X: A tensor.
        axis: The axes to reduce; if empty, all.
        keepdim: Keep each reduced axis, with size 1.
        mode: Of two middle elements, take the mean or the smaller. (one of 'avg', 'min')

    Returns:
        Out: The medians.
    """

def nearest_interp(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: float = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by nearest interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: If positive, the factor for every axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def nearest_interp_v2(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: Sequence[float] = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by nearest interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: One factor per axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def nextafter(x: Any, y: Any) -> Any:
    """The number next to x, towards y.

    Args:
        x: The first operand.
        y: The second operand.

    Returns:
        out: The result, in the shape that both broadcast to.
    """

def nll_loss(X: Any, Label: Any, Weight: Any = ..., *, ignore_index: int = ..., reduction: str = ...) -> Any:
    """Minus the log-probability of each label, times its class's weight.

    Args:
        X: [batch, classes] or [batch, classes, height, width].
        Label: Class numbers, shaped like X without its classes.
        Weight: A factor for each class. (dispensable)
        ignore_index: The class number that counts for nothing.
        reduction: How to combine them; mean divides by Total_weight. (one of 'none', 'mean', 'sum')

    Returns:
        Out: A tensor shaped like Label, or of rank 0 once it is reduced.
        Total_weight: The sum of the labels' weights, or 0 without a reduction.
    """

def nms(Boxes: Any, *, iou_threshold: float = ...) -> Any:
    """Drops each box that overlaps an earlier kept one too much.

    Args:
        Boxes: [boxes, 4], best first, as (left, top, right, bottom).
        iou_threshold: The largest intersection over union that is kept.

    Returns:
        KeepBoxesIdxs: The positions of the kept boxes.
    """

def norm(X: Any, *, axis: int, epsilon: float = ..., is_test: bool = ...) -> Any:
    """x / sqrt(sum(x * x) + epsilon), along an axis.

    Args:
        X: A floating-point tensor.
        axis: The axis to sum over.
        epsilon: Added to the sum.

    Returns:
        Out: A tensor like X.
    """

def not_equal(X: Any, Y: Any, *, axis: int = ..., force_cpu: bool = ..., op_version: int = ...) -> Any:
    """x != y. As in Paddle, floats that are very close are equal.

    Args:
        X: The first operand.
        Y: The second operand, of the same dtype unless either is complex.
        axis: Where the operand of lower rank starts in the other; -1 aligns their ends.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. Floats are equal within 1e-8
            or, from 3.1, within 1e-15.

    Returns:
        Out: The result, in the shape that both broadcast to.
    """

def one_hot_v2(
    X: Any,
    depth_tensor: Any = ...,
    *,
    depth: int = ...,
    dtype: int = ...,
    allow_out_of_range: bool = ...,
) -> Any:
    """For each index, a row of zeros with a 1 at that position.

    Args:
        X: Indices, of any shape.
        depth_tensor: One integer, which overrides `depth`. (dispensable)
        depth: The length of a row.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        allow_out_of_range: Give an index outside the row all zeros, not an error.

    Returns:
        Out: Of X's shape followed by the depth.
    """

def overlap_add(X: Any, *, hop_length: int, axis: int = ...) -> Any:
    """The signal that is the sum of some frames.

    Args:
        X: [..., length, frames], or [frames, length, ...].
        hop_length: How far apart the frames start. (greater than 0)
        axis: Whether time is the first axis or the last. (one of 0, -1)

    Returns:
        Out: [..., T], or [T, ...], where T is (frames - 1) * hop_length + length.
    """

def p_norm(
    X: Any,
    *,
    porder: float = ...,
    axis: int = ...,
    epsilon: float = ...,
    keepdim: bool = ...,
    asvector: bool = ...,
) -> Any:
    """The p-norm along an axis.

    Args:
        X: A floating-point tensor.
        porder: p, which may be infinite. 0 counts the elements that are not zero.
        axis: The axis to reduce.
        keepdim: Keep each reduced axis, with size 1.
        asvector: Reduce all axes.

    Returns:
        Out: The norms.
    """

def pad(X: Any, *, paddings: Sequence[int], pad_value: Any = ...) -> Any:
    """Adds one value before and after a tensor along each axis.

    Args:
        X: A tensor.
        paddings: For each axis, how much to add before and how much after.
        pad_value: The value.

    Returns:
        Out: The padded tensor.
    """

def pad3d(
    X: Any,
    Paddings: Any = ...,
    *,
    paddings: Sequence[int] = ...,
    mode: str = ...,
    value: float = ...,
    data_format: str = ...,
) -> Any:
    """Pads the depth, height and width with a value, or with the tensor's own elements. A negative padding crops.

    Args:
        X: A tensor of rank 5.
        Paddings: Six integers, which override `paddings`. (dispensable)
        paddings: Left, right, top, bottom, front and back.
        mode: What the border holds. (one of 'constant', 'reflect', 'replicate', 'circular')
        value: The value of a constant border.
        data_format: Channels first or last. (one of 'NCDHW', 'NDHWC')

    Returns:
        Out: The padded tensor.
    """

def pixel_shuffle(X: Any, *, upscale_factor: int = ..., data_format: str = ...) -> Any:
    """Turns groups of channels into square blocks of pixels.

    Args:
        X: A batch of images.
        upscale_factor: The side of a block. (greater than 0)
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Out: The same elements, rearranged.
    """

def pixel_unshuffle(X: Any, *, downscale_factor: int = ..., data_format: str = ...) -> Any:
    """Turns square blocks of pixels into groups of channels.

    Args:
        X: A batch of images.
        downscale_factor: The side of a block. (greater than 0)
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)

    Returns:
        Out: The same elements, rearranged.
    """

def polygamma(x: Any, *, n: int) -> Any:
    """A derivative of the digamma function.

    Args:
        x: A tensor.
        n: Which derivative. Its factorial must fit in float64. (at least 1, at most 170)

    Returns:
        out: A tensor of the same shape.
    """

def pool2d(
    X: Any,
    *,
    ksize: Any,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    pooling_type: str,
    ceil_mode: bool = ...,
    exclusive: bool = ...,
    global_pooling: bool = ...,
    adaptive: bool = ...,
) -> Any:
    """The maximum or the average of each 2-dimensional window.

    Args:
        X: A batch of images.
        ksize: The window or, if adaptive, the output's size.
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: For each axis one amount, or a pair of before and after. (2 or 4 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        pooling_type: What to take of each window. (one of 'max', 'avg')
        ceil_mode: Keep a last window that overhangs.
        exclusive: Leave padding out of an average's divisor.
        global_pooling: The window is the whole image.
        adaptive: Output `ksize` results; an average spreads its windows evenly.

    Returns:
        Out: A batch of images, in the same layout.
    """

def pool3d(
    X: Any,
    *,
    ksize: Any,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    padding_algorithm: str = ...,
    data_format: str = ...,
    pooling_type: str,
    ceil_mode: bool = ...,
    exclusive: bool = ...,
    global_pooling: bool = ...,
    adaptive: bool = ...,
) -> Any:
    """The maximum or the average of each 3-dimensional window.

    Args:
        X: A batch of images.
        ksize: The window or, if adaptive, the output's size.
        strides: The distance between windows along each axis. (greater than 0 in each element, 3 numbers)
        paddings: For each axis one amount, or a pair of before and after. (3 or 6 numbers)
        padding_algorithm: SAME or VALID overrides `paddings`. (one of 'EXPLICIT', 'SAME', 'VALID')
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        pooling_type: What to take of each window. (one of 'max', 'avg')
        ceil_mode: Keep a last window that overhangs.
        exclusive: Leave padding out of an average's divisor.
        global_pooling: The window is the whole image.
        adaptive: Output `ksize` results; an average spreads its windows evenly.

    Returns:
        Out: A batch of images, in the same layout.
    """

def pow(X: Any, FactorTensor: Any = ..., *, factor: float = ...) -> Any:
    """x ** factor. For a tensor of integers, the factor is first truncated.

    Args:
        X: A tensor.
        FactorTensor: One element, which overrides `factor`. (dispensable)
        factor: The exponent.

    Returns:
        Out: A tensor like X.
    """

def prelu(X: Any, Alpha: Any, *, data_format: str = ..., mode: str = ...) -> Any:
    """x if it is positive, else x times a learned slope.

    Args:
        X: A floating-point tensor.
        Alpha: The slopes.
        data_format: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        mode: One slope for all, for each channel, or for each element of a sample. (one of 'all', 'channel',
            'element')

    Returns:
        Out: A tensor like X.
    """

def print(
    In: Any,
    *,
    print_tensor_name: bool = ...,
    print_tensor_type: bool = ...,
    print_tensor_shape: bool = ...,
    print_tensor_layout: bool = ...,
    print_tensor_lod: bool = ...,
    is_forward: bool = ...,
    print_phase: str = ...,
    first_n: int,
    message: str,
    summarize: int,
) -> Any:
    """A copy of a tensor. Paddle also prints it; Oarlock prints nothing.

    Args:
        In: A tensor.

    Returns:
        Out: Its copy.
    """

def prior_box(
    Input: Any,
    Image: Any,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float] = ...,
    aspect_ratios: Sequence[float] = ...,
    variances: Sequence[float] = ...,
    flip: bool = ...,
    clip: bool = ...,
    step_w: float = ...,
    step_h: float = ...,
    offset: float = ...,
    min_max_aspect_ratios_order: bool = ...,
) -> Any:
    """SSD's prior boxes for each cell of a feature map, as fractions of the image.

    Args:
        Input: The feature map, [images, channels, height, width]; only its size counts.
        Image: The image, likewise.
        min_sizes: The side of each square box, in pixels.
        max_sizes: If given, each adds a square between it and its minimum.
        aspect_ratios: Ratios of width to height, besides 1.
        variances: Four numbers.
        flip: Also use the inverse of each ratio.
        clip: Keep the boxes inside the image.
        step_w: Pixels per cell across; if either step is 0, the sizes decide.
        step_h: Pixels per cell down.
        offset: Where in its cell a box is centred.
        min_max_aspect_ratios_order: Put the larger square second instead of last.

    Returns:
        Boxes: [height, width, priors, 4].
        Variances: `variances`, repeated for each box.
    """

def psroi_pool(
    X: Any,
    ROIs: Any,
    RoisNum: Any = ...,
    *,
    pooled_height: int = ...,
    pooled_width: int = ...,
    spatial_scale: float = ...,
    output_channels: int = ...,
) -> Any:
    """Averages over a grid of bins in each region, each bin from channels of its own.

    Args:
        X: [images, channels, height, width].
        ROIs: The regions, [regions, 4], as (left, top, right, bottom).
        RoisNum: How many regions each image has. A single image needs none. (dispensable)
        pooled_height: The number of bins down a region. (greater than 0)
        pooled_width: The number of bins across a region. (greater than 0)
        spatial_scale: From the regions' coordinates to X's. (greater than 0)
        output_channels: The channels of Out. X has that many for each bin. (greater than 0)

    Returns:
        Out: [regions, channels, pooled_height, pooled_width].
    """

def put_along_axis(
    Input: Any,
    Index: Any,
    Value: Any,
    *,
    Axis: int,
    Reduce: str = ...,
    Include_self: bool = ...,
    op_version: int = ...,
) -> Any:
    """A tensor with values put at some positions of each line along an axis.

    Args:
        Input: A tensor.
        Index: For each line, the positions to write. Along the other axes, no larger than Input.
        Value: A value for each index.
        Axis: The axis to index.
        Reduce: How the values for one position combine. (one of 'assign', 'add', 'mean', 'mul', 'multiply',
            'amax', 'amin')
        Include_self: The element of Input is one of those values.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end. From 3.3, lines are matched by coordinates, not by flat order, and a mean of
            integers rounds down.

    Returns:
        Result: A tensor like Input.
    """

def qr(X: Any, *, mode: str = ...) -> Any:
    """Orthonormal columns and an upper triangle whose product is X.

    Args:
        X: [..., M, N].
        mode: K is M if complete, else min(M, N). (one of 'reduced', 'complete', 'r')

    Returns:
        Q: [..., M, K], or [0] in mode r.
        R: [..., K, N].
    """

def quantize_linear(
    X: Any,
    Scale: Any,
    ZeroPoint: Any,
    InAccum: Any = ...,
    InState: Any = ...,
    *,
    quant_axis: int = ...,
    bit_length: int = ...,
    round_type: int = ...,
    moving_rate: float = ...,
    is_test: bool = ...,
    only_observer: bool = ...,
    qmin: int = ...,
    qmax: int = ...,
) -> Any:
    """The integers that stand for x, as floats.

    Args:
        X: A tensor.
        Scale: One scale, or one for each channel.
        ZeroPoint: Ignored, as in Paddle.
        InAccum: In training, the decayed sum of the largest magnitudes. (dispensable)
        InState: In training, their decayed count. (dispensable)
        quant_axis: The axis of channels, or -1 for a single scale. (one of -1, 0, 1)
        bit_length: The width of the integers. (at least 1, at most 16)
        round_type: 0: round halves to even, then clip. 1: clip, then round them away from 0. (one of 0, 1)
        moving_rate: The share of the sum and the count that an update keeps.
        is_test: Use the stored scale, and update nothing.
        only_observer: Pass X through unchanged.
        qmax: Unless 0, the top of the grid, which overrides `bit_length`. (at least 0, and not the top of an
            8-bit float)

    Returns:
        Y: A floating-point tensor of the same shape.
        OutScale: The scale that training found. (dispensable)
        OutState: The updated count. (dispensable)
        OutAccum: The updated sum. (dispensable)
    """

def range(Start: Any, End: Any, Step: Any, *, op_version: int = ...) -> Any:
    """Numbers a step apart, from a start up to but not including an end. It is worked out with the plan.

    Args:
        Start: One number, whose dtype is the output's.
        End: One number.
        Step: One number, which must lead towards the end.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, a step away from the
            end gives no numbers, not an error.

    Returns:
        Out: A vector.
    """

def range_v2(Start: Any, End: Any, Step: Any) -> Any:
    """Like `range`, but the end is included if a step reaches it.

    Args:
        Start: One number, whose dtype is the output's.
        End: One number.
        Step: One number, which must lead towards the end.

    Returns:
        Out: A vector.
    """

def read_from_array(X: Any, I: Any, X_W: Any = ...) -> Any:
    """One tensor of an array.

    Args:
        X: The array.
        I: The position, one integer.
        X_W: Must be absent: only Paddle's backward pass gives it. (dispensable)

    Returns:
        Out: The tensor.
    """

def read_from_array_grad(I: Any, *_inputs: Any, **_named: Any) -> Any:
    """The gradient of `read_from_array`.

    Args:
        I: The position.
        Out@GRAD: The gradient of the tensor.

    Returns:
        X@GRAD: An array with nothing else in it.
    """

def real(X: Any) -> Any:
    """The real part.

    Args:
        X: A complex tensor.

    Returns:
        Out: A real tensor of the same shape.
    """

def reciprocal(X: Any) -> Any:
    """1 / x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def reduce_all(
    X: Any,
    *,
    dim: Sequence[int] = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """Whether no element along some axes is zero.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_amax(
    X: Any,
    *,
    dim: Sequence[int] = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """`reduce_max`, but ties share the gradient.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_amin(
    X: Any,
    *,
    dim: Sequence[int] = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """`reduce_min`, but ties share the gradient.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_any(
    X: Any,
    *,
    dim: Sequence[int] = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """Whether some element along some axes is not zero.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_as(x: Any, target: Any) -> Any:
    """Sums a tensor along the axes by which another would broadcast to it.

    Args:
        x: A tensor.
        target: The tensor that has the shape.

    Returns:
        out: The sums; int64 for bool and int32.
    """

def reduce_max(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
    op_version: int = ...,
) -> Any:
    """The largest element along some axes.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, equal winners get
            equal shares of the gradient.

    Returns:
        Out: The result.
    """

def reduce_mean(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """The mean along some axes. That of integers rounds towards zero.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_min(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
    op_version: int = ...,
) -> Any:
    """The smallest element along some axes.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, equal winners get
            equal shares of the gradient.

    Returns:
        Out: The result.
    """

def reduce_prod(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """The product along some axes.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.

    Returns:
        Out: The result.
    """

def reduce_sum(
    X: Any,
    *,
    dim: Any = ...,
    keep_dim: bool = ...,
    reduce_all: bool = ...,
    in_dtype: int = ...,
    out_dtype: int = ...,
) -> Any:
    """The sum along some axes.

    Args:
        X: A tensor.
        dim: The axes to reduce; if empty, all.
        keep_dim: Keep those axes, with size 1.
        reduce_all: Reduce all axes, whatever `dim` says.
        out_dtype: The dtype to sum in; by default X's, but int64 for bool and int32.

    Returns:
        Out: The result.
    """

def relu(X: Any) -> Any:
    """max(x, 0).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def relu6(X: Any) -> Any:
    """x clipped to [0, 6].

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def renorm(X: Any, *, p: float, axis: int, max_norm: float) -> Any:
    """Scales down each slice along an axis whose p-norm is past a limit.

    Args:
        X: A floating-point tensor.
        p: p. (other than 0)
        axis: The axis that counts the slices.
        max_norm: The limit.

    Returns:
        Out: A tensor like X.
    """

def repeat_interleave(X: Any, RepeatsTensor: Any = ..., *, Repeats: int = ..., dim: int = ...) -> Any:
    """Repeats each position along an axis several times in a row.

    Args:
        X: A tensor.
        RepeatsTensor: A count for each position; overrides `Repeats`. (dispensable)
        Repeats: One count for all positions.
        dim: The axis.

    Returns:
        Out: The longer tensor.
    """

def reshape(
    X: Any,
    Shape: Any = ...,
    ShapeTensor: Any = ...,
    *,
    shape: Sequence[int] = ...,
    op_version: int = ...,
) -> Any:
    """The early form of `reshape2`, without XShape.

    Args:
        X: A tensor.
        Shape: The shape; overrides `shape`. (dispensable)
        ShapeTensor: The shape, one tensor per axis; overrides all. (dispensable, duplicable)
        shape: The shape.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, a 0 means 0 if X is
            empty.

    Returns:
        Out: The reshaped tensor.
    """

def reshape2(
    X: Any,
    Shape: Any = ...,
    ShapeTensor: Any = ...,
    *,
    shape: Sequence[int] = ...,
    op_version: int = ...,
) -> Any:
    """The same elements in another shape, in which 0 copies X's size and -1 takes what is left.

    Args:
        X: A tensor.
        Shape: The shape; overrides `shape`. (dispensable)
        ShapeTensor: The shape, one tensor per axis; overrides all. (dispensable, duplicable)
        shape: The shape.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, a 0 means 0 if X is
            empty.

    Returns:
        Out: The reshaped tensor.
    """

def rmsprop(
    Param: Any,
    MeanSquare: Any,
    Grad: Any,
    Moment: Any,
    LearningRate: Any,
    MeanGrad: Any = ...,
    MasterParam: Any = ...,
    *,
    multi_precision: bool = ...,
    epsilon: float = ...,
    decay: float = ...,
    momentum: float = ...,
    centered: bool = ...,
) -> Any:
    """One step of RMSProp: m = momentum * m + rate * g / sqrt(MeanSquare + epsilon), then p - m.

    Args:
        Param: The parameter, float32 or float64.
        MeanSquare: The running mean of the squared gradients.
        Grad: Its gradient.
        Moment: The accumulator.
        LearningRate: One number.
        MeanGrad: The running mean of the gradients, if `centered`. (dispensable)
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)
        epsilon: Added under the root.
        decay: The decay of the means.
        momentum: How much of the last step remains.
        centered: Take the square of MeanGrad from MeanSquare.

    Returns:
        ParamOut: Param after the step.
        MomentOut: Moment after the step.
        MeanSquareOut: MeanSquare after the step.
        MeanGradOut: MeanGrad after the step. (dispensable)
    """

def rnn(
    Input: Any,
    PreState: Any,
    WeightList: Any,
    SequenceLength: Any = ...,
    *,
    dropout_prob: float = ...,
    is_bidirec: bool = ...,
    input_size: int = ...,
    hidden_size: int = ...,
    num_layers: int = ...,
    mode: str = ...,
    seed: int = ...,
    is_test: bool = ...,
) -> Any:
    """Layers of LSTM, GRU or plain recurrent cells, in one direction or both.

    Args:
        Input: [steps, batch, features].
        PreState: h, and an LSTM's c; each is [layers * directions, batch, hidden_size]. (duplicable)
        WeightList: The input and hidden weight of each layer and direction; then their biases. (duplicable)
        SequenceLength: How many steps each sequence has. (dispensable)
        dropout_prob: In training, the dropout between layers. (at least 0, at most 1)
        is_bidirec: Run each layer in both directions.
        hidden_size: The width of a state. (greater than 0)
        num_layers: The number of layers. (greater than 0)
        mode: The kind of cell. (one of 'LSTM', 'GRU', 'RNN_TANH', 'RNN_RELU')
        seed: Other than 0, gives the same dropout on every run.
        is_test: Apply no dropout.

    Returns:
        Out: [steps, batch, directions * hidden_size], with zeros past each sequence's length.
        DropoutState: Unused, and empty. (dispensable)
        State: The last states, like PreState. (duplicable)
    """

def roi_align(
    X: Any,
    ROIs: Any,
    RoisNum: Any = ...,
    *,
    pooled_height: int = ...,
    pooled_width: int = ...,
    spatial_scale: float = ...,
    sampling_ratio: int = ...,
    aligned: bool = ...,
) -> Any:
    """Averages bilinear samples over a grid of bins in each region.

    Args:
        X: [images, channels, height, width].
        ROIs: The regions, [regions, 4], as (left, top, right, bottom).
        RoisNum: How many regions each image has. A single image needs none. (dispensable)
        pooled_height: The number of bins down a region. (greater than 0)
        pooled_width: The number of bins across a region. (greater than 0)
        spatial_scale: From the regions' coordinates to X's. (greater than 0)
        sampling_ratio: Samples along each axis of a bin; if not positive, one per pixel.
        aligned: Move the regions back by half a pixel, and let them be thinner than one.

    Returns:
        Out: [regions, channels, pooled_height, pooled_width].
    """

def roi_pool(
    X: Any,
    ROIs: Any,
    RoisNum: Any = ...,
    *,
    pooled_height: int = ...,
    pooled_width: int = ...,
    spatial_scale: float = ...,
) -> Any:
    """Takes the maximum over a grid of bins in each region.

    Args:
        X: [images, channels, height, width].
        ROIs: The regions, [regions, 4], as (left, top, right, bottom).
        RoisNum: How many regions each image has. A single image needs none. (dispensable)
        pooled_height: The number of bins down a region. (greater than 0)
        pooled_width: The number of bins across a region. (greater than 0)
        spatial_scale: From the regions' coordinates to X's. (greater than 0)

    Returns:
        Out: [regions, channels, pooled_height, pooled_width].
    """

def roll(X: Any, ShiftsTensor: Any = ..., *, shifts: Sequence[int] = ..., axis: Sequence[int] = ...) -> Any:
    """Shifts the elements along some axes; those that leave at one end come back at the other.

    Args:
        X: A tensor.
        ShiftsTensor: Integers, which override `shifts`. (dispensable)
        shifts: How far to shift along each axis.
        axis: The axes; if empty, the tensor is shifted as one vector.

    Returns:
        Out: The shifted tensor.
    """

def round(X: Any, *, op_version: int = ..., decimals: int = ...) -> Any:
    """The nearest whole number. Halves go away from 0.

    Args:
        X: A tensor.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.1, halves go to the even
            neighbour.
        decimals: How many decimal places to keep; if negative, how many to clear before the point.

    Returns:
        Out: A tensor of the same shape.
    """

def rrelu(X: Any, *, is_test: bool = ..., lower: float = ..., upper: float = ...) -> Any:
    """x where it is not negative, else x times a slope. In training each slope is random, and not Paddle's.

    Args:
        X: A floating-point tensor.
        is_test: Use the mean slope throughout.
        lower: The smallest slope. (at least 0)
        upper: The largest slope. (at most 1)

    Returns:
        Out: A tensor like X.
    """

def rsqrt(X: Any) -> Any:
    """1 / sqrt(x).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def scale(
    X: Any,
    ScaleTensor: Any = ...,
    BiasTensor: Any = ...,
    *,
    scale: float = ...,
    bias: Any = ...,
    bias_after_scale: bool = ...,
) -> Any:
    """scale * x + bias. For a tensor of integers, both numbers are first truncated.

    Args:
        X: A tensor.
        ScaleTensor: One element, which overrides `scale`. (dispensable)
        BiasTensor: One element, which overrides `bias`. (dispensable)
        scale: The factor.
        bias: The addend.
        bias_after_scale: If false, the result is scale * (x + bias).

    Returns:
        Out: A tensor of the same shape and dtype.
    """

def scatter(X: Any, Ids: Any, Updates: Any, *, overwrite: bool = ..., op_version: int = ...) -> Any:
    """A tensor with some of its slices along the first axis replaced.

    Args:
        X: A tensor.
        Ids: The positions, of shape [], [N] or [N, 1].
        Updates: A slice for each position.
        overwrite: Of the updates for one position, keep the last; otherwise their sum.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: A tensor like X.
    """

def scatter_nd_add(X: Any, Index: Any, Updates: Any, *, op_version: int = ...) -> Any:
    """A tensor with updates added to the elements or slices at some coordinates.

    Args:
        X: A tensor.
        Index: Its last axis holds coordinates along the first K axes of X.
        Updates: Of shape Index.shape[:-1] + X.shape[K:].
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, negative indices
            count from the end.

    Returns:
        Out: A tensor like X.
    """

def searchsorted(SortedSequence: Any, Values: Any, *, out_int32: bool = ..., right: bool = ...) -> Any:
    """Where values would go in ascending rows. As in Paddle, NaN and both infinities go to the end.

    Args:
        SortedSequence: One row for all values, or one for each of their rows.
        Values: A tensor.
        out_int32: Give int32, not int64.
        right: A value goes after its equals, not before them.

    Returns:
        Out: The positions, in the shape of Values.
    """

def select_input(X: Any, Mask: Any) -> Any:
    """One of its inputs, by number. The others need not have been written.

    Args:
        X: Tensors or tensor arrays. (duplicable)
        Mask: One integer.

    Returns:
        Out: The chosen input.
    """

def select_output(X: Any, Mask: Any, Like: Any = ...) -> Any:
    """Writes its input to one of its outputs, by number, and zeros to the others.

    Args:
        X: A tensor or a tensor array.
        Mask: One integer.
        Like: For each output, what its zeros are to be like if that is written. (dispensable, duplicable)

    Returns:
        Out: The outputs. (duplicable)
    """

def selu(X: Any, *, scale: float = ..., alpha: float = ...) -> Any:
    """scale * elu(x, alpha).

    Args:
        X: A tensor.
        scale: The factor.
        alpha: As for `elu`.

    Returns:
        Out: A tensor of the same shape.
    """

def sequence_concat(X: Any, Lengths: Any) -> Any:
    """Joins the first sequences of all inputs, then the second ones, and so on.

    Args:
        X: Batches of equally many sequences. (duplicable)
        Lengths: The length of each sequence of each X: the last level of its LoD. (duplicable)

    Returns:
        Out: The joined sequences.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def sequence_conv(
    X: Any,
    PaddingData: Any = ...,
    Filter: Any = ...,
    Lengths: Any = ...,
    *,
    paddingTrainable: bool = ...,
    contextLength: int,
    contextStart: int = ...,
    contextStride: int = ...,
) -> Any:
    """A convolution along each sequence.

    Args:
        X: [rows, width].
        PaddingData: The rows that stand before a sequence, and then those after it. (dispensable)
        Filter: [contextLength * width, outputs].
        Lengths: The length of each sequence of X: the last level of its LoD.
        paddingTrainable: Pad with PaddingData, and not with zeros.
        contextLength: The rows in a window. (greater than 0)
        contextStart: Where a window starts, from the row of its result.
        contextStride: The step between windows. (one of 1)

    Returns:
        Out: [rows, outputs].
    """

def sequence_enumerate(X: Any, Lengths: Any, *, win_size: int, pad_value: int = ...) -> Any:
    """Each id, with those that follow it in its sequence.

    Args:
        X: The sequences, with one id in each row.
        Lengths: The length of each sequence of X: the last level of its LoD.
        win_size: The ids in a row of Out. (at least 2)
        pad_value: What stands past the end of a sequence.

    Returns:
        Out: [rows, win_size].
    """

def sequence_erase(X: Any, Lengths: Any, *, tokens: Sequence[int]) -> Any:
    """Drops some ids from each sequence.

    Args:
        X: The sequences, with one id in each row.
        Lengths: The length of each sequence of X: the last level of its LoD.
        tokens: The ids to drop.

    Returns:
        Out: The ids that remain.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def sequence_expand(X: Any, Repeats: Any, Lengths: Any = ..., *, ref_level: int = ...) -> Any:
    """Repeats each sequence of X as often as a level of Y's LoD says.

    Args:
        X: The rows of the sequences. Without Lengths, each row is one.
        Repeats: The lengths at level `ref_level` of Y's LoD.
        Lengths: The length of each sequence of X: the last level of its LoD. (dispensable)

    Returns:
        Out: The repeated sequences.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def sequence_expand_as(X: Any, Y: Any, Lengths: Any) -> Any:
    """Repeats each row of X for each row of a sequence of Y.

    Args:
        X: A row for each sequence.
        Y: The rows of the sequences; their values do not matter.
        Lengths: The length of each sequence of Y: the last level of its LoD.

    Returns:
        Out: As many rows as Y has.
    """

def sequence_mask(X: Any, MaxLenTensor: Any = ..., *, maxlen: int = ..., out_dtype: int) -> Any:
    """For each length, a row that starts with that many ones.

    Args:
        X: Lengths, of any shape.
        MaxLenTensor: One integer, which overrides `maxlen`. (dispensable)
        maxlen: The length of a row; if negative, the largest in X.
        out_dtype: The output's dtype; see `oarlock.dtype_code`.

    Returns:
        Y: Of X's shape followed by the length of a row.
    """

def sequence_pad(X: Any, PadValue: Any, Lengths: Any, *, padded_length: int = ...) -> Any:
    """Pads sequences to one length.

    Args:
        X: The rows of the sequences.
        PadValue: One number, or one row.
        Lengths: The length of each sequence of X: the last level of its LoD.
        padded_length: The number of steps; -1 for the longest sequence's. (at least -1)

    Returns:
        Out: [sequences, steps, ...].
        Length: The length of each sequence.
    """

def sequence_pool(X: Any, Lengths: Any, *, pooltype: str = ..., pad_value: float = ..., is_test: bool = ...) -> Any:
    """Makes one row of each sequence.

    Args:
        X: The rows of the sequences.
        Lengths: The length of each sequence of X: the last level of its LoD.
        pooltype: SQRT is the sum over the root of the length. (one of 'AVERAGE', 'SUM', 'SQRT', 'MAX', 'FIRST',
            'LAST')
        pad_value: The result for an empty sequence.

    Returns:
        Out: A row for each sequence.
    """

def sequence_reshape(X: Any, Lengths: Any, *, new_dim: int) -> Any:
    """Cuts each sequence into rows of another width.

    Args:
        X: [rows, width].
        Lengths: The length of each sequence of X: the last level of its LoD.
        new_dim: The new width, which must divide the size of each sequence. (greater than 0)

    Returns:
        Out: [rows * width / new_dim, new_dim].
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def sequence_reverse(X: Any, Lengths: Any) -> Any:
    """Reverses each sequence.

    Args:
        X: The rows of the sequences.
        Lengths: The length of each sequence of X: the last level of its LoD.

    Returns:
        Y: Of X's shape.
    """

def sequence_scatter(X: Any, Ids: Any, Updates: Any, Lengths: Any) -> Any:
    """Adds each sequence of updates to its own row of X.

    Args:
        X: [sequences, columns].
        Ids: Sequences of column numbers, one in each row.
        Updates: What to add there, of Ids' shape.
        Lengths: The length of each sequence of Ids: the last level of its LoD.

    Returns:
        Out: Of X's shape.
    """

def sequence_slice(X: Any, Offset: Any, Length: Any, Lengths: Any) -> Any:
    """A part of each sequence.

    Args:
        X: The rows of the sequences.
        Offset: Where each part starts in its sequence.
        Length: The length of each part.
        Lengths: The length of each sequence of X: the last level of its LoD.

    Returns:
        Out: The parts.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def sequence_softmax(X: Any, Lengths: Any) -> Any:
    """The softmax of each sequence.

    Args:
        X: The sequences, with one number in each row.
        Lengths: The length of each sequence of X: the last level of its LoD.

    Returns:
        Out: Of X's shape.
    """

def sequence_unpad(X: Any, Length: Any) -> Any:
    """Takes the padding off sequences.

    Args:
        X: [sequences, steps, ...].
        Length: The length of each sequence.

    Returns:
        Out: The rows of the sequences; a column if X is a matrix.
        OutLengths: The length of each sequence of Out: the last level of its LoD. (dispensable)
    """

def set_value(
    Input: Any,
    ValueTensor: Any = ...,
    StartsTensorList: Any = ...,
    EndsTensorList: Any = ...,
    StepsTensorList: Any = ...,
    *,
    dtype: int = ...,
    axes: Sequence[int],
    starts: Sequence[int] = ...,
    ends: Sequence[int] = ...,
    steps: Sequence[int] = ...,
    decrease_axes: Sequence[int] = ...,
    none_axes: Sequence[int] = ...,
    values: Any = ...,
    bool_values: Sequence[int] = ...,
    fp16_values: Sequence[float] = ...,
    fp32_values: Sequence[float] = ...,
    fp64_values: Sequence[float] = ...,
    int32_values: Sequence[int] = ...,
    int64_values: Sequence[int] = ...,
    shape: Sequence[int] = ...,
    op_version: int = ...,
) -> Any:
    """A tensor with a slice replaced by a value, which is broadcast to it. An empty slice changes nothing.

    Args:
        Input: A tensor.
        ValueTensor: The value; overrides the attributes. (dispensable)
        StartsTensorList: One tensor per axis; overrides `starts`. (dispensable, duplicable)
        EndsTensorList: One tensor per axis; overrides `ends`. (dispensable, duplicable)
        StepsTensorList: One tensor per axis; overrides `steps`. (dispensable, duplicable)
        axes: The axes to cut.
        starts: The first index along each.
        ends: The index after the last along each.
        steps: The step along each.
        decrease_axes: Axes cut to size 1, which the value lacks.
        none_axes: Axes before which the value has one more, of size 1.
        values: The elements; overrides the lists by dtype.
        bool_values: The elements, if they are bool.
        fp16_values: The elements, if they are float16.
        fp32_values: The elements, if they are float32.
        fp64_values: The elements, if they are float64.
        int32_values: The elements, if they are int32.
        int64_values: The elements, if they are int64.
        shape: The shape of the listed elements.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, bounds are Python's.
            Before, an end of -1 lets a negative step reach the start.

    Returns:
        Out: The changed tensor, usually Input's variable.
    """

def sgd(Param: Any, LearningRate: Any, Grad: Any, MasterParam: Any = ..., *, multi_precision: bool = ...) -> Any:
    """One step of gradient descent: p - rate * g.

    Args:
        Param: The parameter, float32 or float64.
        LearningRate: One number.
        Grad: Its gradient.
        MasterParam: A float32 copy of a float16 parameter. Not implemented. (dispensable)

    Returns:
        ParamOut: Param after the step.
    """

def shape(Input: Any) -> Any:
    """A tensor's shape. It is worked out with the plan, so it needs no kernel.

    Args:
        Input: A tensor.

    Returns:
        Out: A vector of int32.
    """

def shard_index(X: Any, *, index_num: int, nshards: int, shard_id: int, ignore_value: int = ...) -> Any:
    """Indices as positions within one of some equal shards of their range.

    Args:
        X: Indices, each below `index_num`.
        index_num: The size of the range. (at least 1)
        nshards: How many shards it has. (at least 1)
        shard_id: Which of them this is. (at least 0)
        ignore_value: What an index of another shard becomes.

    Returns:
        Out: A tensor like X.
    """

def share_data(X: Any) -> Any:
    """x, through which no gradient flows back.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def shuffle_channel(X: Any, *, group: int = ...) -> Any:
    """The early form of `channel_shuffle`, with channels first.

    Args:
        X: A batch of images.
        group: The number of groups. (greater than 0)

    Returns:
        Out: The same elements, rearranged.
    """

def sigmoid(X: Any) -> Any:
    """1 / (1 + exp(-x)).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def sigmoid_cross_entropy_with_logits(
    X: Any,
    Label: Any,
    pos_weight: Any = ...,
    *,
    normalize: bool = ...,
    ignore_index: int = ...,
    op_version: int = ...,
) -> Any:
    """The cross entropy of sigmoid(x) and a label, for each element.

    Args:
        X: The logits.
        Label: A probability for each logit.
        pos_weight: For each logit, a factor on the loss's term log(1 + exp(-|x|)). (dispensable)
        normalize: Divide by the number of labels that are not ignored.
        ignore_index: The label whose loss is 0.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, `pos_weight` is a
            factor on -log(sigmoid(x)) instead.

    Returns:
        Out: The losses, like X.
    """

def sign(X: Any) -> Any:
    """-1, 0 or 1, as x is negative, 0 or positive.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def silu(X: Any) -> Any:
    """x * sigmoid(x).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def sin(X: Any) -> Any:
    """The sine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def sinh(X: Any) -> Any:
    """The hyperbolic sine.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def size(Input: Any) -> Any:
    """The number of a tensor's elements. Like `shape`, it needs no kernel.

    Args:
        Input: A tensor.

    Returns:
        Out: One int64, of rank 0.
    """

def slice(
    Input: Any,
    StartsTensor: Any = ...,
    EndsTensor: Any = ...,
    StartsTensorList: Any = ...,
    EndsTensorList: Any = ...,
    *,
    axes: Sequence[int],
    starts: Sequence[int] = ...,
    ends: Sequence[int] = ...,
    infer_flags: Sequence[int] = ...,
    decrease_axis: Sequence[int] = ...,
) -> Any:
    """A range along each of some axes. As in Python, bounds may count from the end, and are clamped.

    Of a tensor array it gives a shorter array or, with `decrease_axis`, one tensor.

    Args:
        Input: A tensor, or a tensor array.
        StartsTensor: The starts; overrides all. (dispensable)
        EndsTensor: The ends; overrides all. (dispensable)
        StartsTensorList: One tensor per axis; overrides `starts`. (dispensable, duplicable)
        EndsTensorList: One tensor per axis; overrides `ends`. (dispensable, duplicable)
        axes: The axes to cut.
        starts: The first index along each.
        ends: The index after the last along each.
        decrease_axis: Axes cut to size 1, to drop.

    Returns:
        Out: The slice.
    """

def slogdeterminant(Input: Any) -> Any:
    """The sign of each determinant, and the logarithm of its absolute value.

    Args:
        Input: [..., N, N].

    Returns:
        Out: [2, ...]: the signs, and then the logarithms.
    """

def softmax(X: Any, *, axis: int = ...) -> Any:
    """exp(x) over its sum along an axis.

    Args:
        X: A floating-point tensor.
        axis: The axis that sums to 1.

    Returns:
        Out: A tensor of the same shape.
    """

def softmax_with_cross_entropy(
    Logits: Any,
    Label: Any,
    *,
    soft_label: bool = ...,
    use_softmax: bool = ...,
    numeric_stable_mode: bool = ...,
    ignore_index: int = ...,
    axis: int = ...,
) -> Any:
    """The softmax along an axis, and its cross entropy with labels.

    Args:
        Logits: A floating-point tensor.
        Label: Class numbers, with size 1 along the axis; or, if soft, a weight for each logit.
        soft_label: Label holds weights.
        use_softmax: If false, Logits holds probabilities already.
        ignore_index: The class number whose loss is 0.
        axis: The axis of the classes.

    Returns:
        Softmax: A tensor like Logits.
        Loss: Like Logits, with size 1 along the axis.
    """

def softplus(X: Any, *, beta: float = ..., threshold: float = ...) -> Any:
    """log(1 + exp(beta * x)) / beta.

    Args:
        X: A tensor.
        beta: The sharpness.
        threshold: Where beta * x is above it, the result is x.

    Returns:
        Out: A tensor of the same shape.
    """

def softshrink(X: Any, **_named: Any) -> Any:
    """x moved towards 0 by at most lambda.

    Args:
        X: A tensor.
        lambda: The largest move.

    Returns:
        Out: A tensor of the same shape.
    """

def softsign(X: Any) -> Any:
    """x / (1 + |x|).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def solve(X: Any, Y: Any) -> Any:
    """The solution of X @ Out = Y. Leading axes broadcast, and a singular matrix is an error.

    Args:
        X: [..., N, N].
        Y: [..., N, K]; or vectors, if it is [N] or has the shape of X less the last axis.

    Returns:
        Out: [..., N, K], or [..., N].
    """

def spectral_norm(Weight: Any, U: Any, V: Any, *, dim: int = ..., power_iters: int = ..., eps: float = ...) -> Any:
    """A weight over its largest singular value, which power iteration estimates.

    Args:
        Weight: A tensor of rank 2 to 5, taken for a matrix whose rows lie along `dim`.
        U: A guess at the left singular vector.
        V: A guess at the right one.
        dim: The axis of the rows. (one of 0, 1)
        power_iters: How often to improve the guesses. (at least 0, at most 1000)
        eps: Added to a vector's length before dividing by it.

    Returns:
        Out: A tensor like Weight.
    """

def split(
    X: Any,
    AxisTensor: Any = ...,
    SectionsTensorList: Any = ...,
    *,
    sections: Sequence[int] = ...,
    num: int = ...,
    axis: int = ...,
) -> Any:
    """Cuts a tensor into parts along an axis.

    Args:
        X: A tensor.
        AxisTensor: One integer, which overrides `axis`. (dispensable)
        SectionsTensorList: One tensor per part; overrides `sections`. (dispensable, duplicable)
        sections: The size of each part; one may be -1, for what is left.
        num: Without sections, this many equal parts. (at most 65536)
        axis: The axis to cut.

    Returns:
        Out: The parts. (duplicable)
    """

def sqrt(X: Any) -> Any:
    """The square root.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def square(X: Any) -> Any:
    """x * x.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def squared_l2_norm(X: Any) -> Any:
    """The sum of the squares of all elements.

    Args:
        X: A floating-point tensor.

    Returns:
        Out: A tensor of shape [1].
    """

def squeeze2(X: Any, *, axes: Any = ...) -> Any:
    """Drops axes of size 1.

    Args:
        X: A tensor.
        axes: The axes to drop if their size is 1; if empty, all.

    Returns:
        Out: The reshaped tensor.
    """

def stack(X: Any, *, axis: int = ...) -> Any:
    """Joins tensors along a new axis.

    Args:
        X: Tensors of one shape and dtype. (duplicable)
        axis: The new axis.

    Returns:
        Y: The joined tensor.
    """

def stanh(X: Any, *, scale_a: float = ..., scale_b: float = ...) -> Any:
    """scale_b * tanh(scale_a * x).

    Args:
        X: A tensor.
        scale_a: The factor of x.
        scale_b: The factor of the result.

    Returns:
        Out: A tensor of the same shape.
    """

def stft(X: Any, Window: Any, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool) -> Any:
    """The short-time Fourier transform: the spectrum of each frame, after a window.

    Args:
        X: [B, T], real.
        Window: [n_fft].
        n_fft: The elements in a frame. (greater than 0)
        hop_length: How far apart the frames start. (greater than 0)
        normalized: Divide by the root of n_fft.
        onesided: Keep only n_fft // 2 + 1 frequencies.

    Returns:
        Out: [B, frequencies, frames], complex.
    """

def strided_slice(
    Input: Any,
    StartsTensor: Any = ...,
    StartsTensorList: Any = ...,
    EndsTensor: Any = ...,
    EndsTensorList: Any = ...,
    StridesTensor: Any = ...,
    StridesTensorList: Any = ...,
    *,
    axes: Sequence[int],
    starts: Sequence[int] = ...,
    ends: Sequence[int] = ...,
    strides: Sequence[int] = ...,
    infer_flags: Sequence[int] = ...,
    decrease_axis: Sequence[int] = ...,
    op_version: int = ...,
) -> Any:
    """Like `slice`, with a stride along each axis, which may be negative. It keeps at least one axis.

    Args:
        Input: A tensor.
        StartsTensor: The starts; overrides all. (dispensable)
        StartsTensorList: One tensor per axis; overrides `starts`. (dispensable, duplicable)
        EndsTensor: The ends; overrides all. (dispensable)
        EndsTensorList: One tensor per axis; overrides `ends`. (dispensable, duplicable)
        StridesTensor: The strides; overrides all. (dispensable)
        StridesTensorList: One tensor per axis; overrides `strides`. (dispensable, duplicable)
        axes: The axes to cut.
        starts: The first index along each.
        ends: The index after the last along each.
        strides: The step along each.
        decrease_axis: Axes cut to size 1, to drop.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.0, bounds are Python's.
            Before, an end of -1 lets a negative step reach the start.

    Returns:
        Out: The slice.
    """

def stright_throuth_estimator_grad(*_inputs: Any, **_named: Any) -> Any:
    """The gradient of the `fake_` ops, as if they did not round. The spelling is Paddle's.

    Args:
        Out@GRAD: The gradient of the rounded tensor.

    Returns:
        X@GRAD: Its copy.
    """

def sum(X: Any) -> Any:
    """The elementwise sum of tensors. Those with no elements are left out.

    Args:
        X: Tensors of one shape and dtype. (duplicable)

    Returns:
        Out: Their sum.
    """

def svd(X: Any, *, full_matrices: bool = ...) -> Any:
    """The singular value decomposition: X is U @ diag(S) @ VH.

    Args:
        X: [..., M, N].
        full_matrices: Complete U and VH to square matrices.

    Returns:
        U: [..., M, K], where K is min(M, N).
        S: [..., K], descending.
        VH: [..., K, N].
    """

def swiglu(x: Any, y: Any = ...) -> Any:
    """silu(x) * y.

    Args:
        x: A floating-point tensor. Without y, its last axis holds x and then y.
        y: A tensor like x. (dispensable)

    Returns:
        out: The product.
    """

def swish(X: Any) -> Any:
    """x * sigmoid(x).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def take_along_axis(Input: Any, Index: Any, *, Axis: int, op_version: int = ...) -> Any:
    """Some elements of each line along an axis.

    Args:
        Input: A tensor.
        Index: For each line, the positions to take. Along the other axes, no larger than Input.
        Axis: The axis to index.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, lines are matched by
            their coordinates, not by their flat order.

    Returns:
        Result: A tensor of Index's shape.
    """

def tan(X: Any) -> Any:
    """The tangent.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def tanh(X: Any) -> Any:
    """The hyperbolic tangent.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def tanh_shrink(X: Any) -> Any:
    """x - tanh(x).

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def temporal_shift(X: Any, *, seg_num: int, shift_ratio: float = ..., data_format: str = ...) -> Any:
    """Gives each frame some channels of the frame before it, and as many of the one after. Zeros fill the ends.

    Args:
        X: A batch of images: the frames of one clip, then those of the next.
        seg_num: How many frames a clip has. (greater than 0)
        shift_ratio: The share of the channels that moves each way. (at least 0, at most 0.5)
        data_format: Channels first or last. (one of 'NCHW', 'NHWC')

    Returns:
        Out: A tensor like X.
    """

def tensor_array_to_tensor(X: Any, *, axis: int = ..., use_stack: bool = ...) -> Any:
    """Joins the tensors of an array.

    Args:
        X: The array.
        axis: The axis to join along.
        use_stack: Join along a new axis.

    Returns:
        Out: The joined tensor.
        OutIndex: The size of each tensor along the axis, as int32.
    """

def tensor_array_to_tensor_grad(X: Any, *_inputs: Any, axis: int = ..., use_stack: bool = ..., **_named: Any) -> Any:
    """The gradient of `tensor_array_to_tensor`.

    Args:
        X: The array.
        Out@GRAD: The gradient of the joined tensor.
        axis: The axis to join along.
        use_stack: Join along a new axis.

    Returns:
        X@GRAD: Its pieces, as an array.
    """

def thresholded_relu(X: Any, *, threshold: float = ..., value: float = ...) -> Any:
    """x if it is above a threshold, else 0.

    Args:
        X: A tensor.
        threshold: The threshold.
        value: The result instead of 0.

    Returns:
        Out: A tensor of the same shape.
    """

def tile(X: Any, RepeatTimes: Any = ..., repeat_times_tensor: Any = ..., *, repeat_times: Any = ...) -> Any:
    """Repeats a whole tensor along each axis. The shorter of its shape and the repeats gets leading ones.

    Args:
        X: A tensor.
        RepeatTimes: The repeats; overrides all. (dispensable)
        repeat_times_tensor: One tensor per axis; overrides `repeat_times`. (dispensable, duplicable)
        repeat_times: The number of copies along each axis.

    Returns:
        Out: The tiled tensor.
    """

def top_k(X: Any, K: Any = ..., *, k: int = ...) -> Any:
    """The k largest elements along the last axis.

    Args:
        X: A tensor.
        K: One integer, which overrides `k`. (dispensable)
        k: How many elements to take.

    Returns:
        Out: The elements in order. Equal ones keep theirs, and NaN counts as the largest.
        Indices: Their positions in X, as int64.
    """

def top_k_v2(X: Any, K: Any = ..., *, k: int = ..., axis: int = ..., largest: bool = ..., sorted: bool = ...) -> Any:
    """The k largest or smallest elements along an axis.

    Args:
        X: A tensor.
        K: One integer, which overrides `k`. (dispensable)
        k: How many elements to take.
        axis: The axis to search along.
        largest: Take the largest, not the smallest.

    Returns:
        Out: The elements in order. Equal ones keep theirs, and NaN counts as the largest.
        Indices: Their positions in X, as int64.
    """

def trace(Input: Any, *, offset: int = ..., axis1: int = ..., axis2: int = ..., op_version: int = ...) -> Any:
    """The sum of a diagonal of each matrix.

    Args:
        Input: A tensor of rank 2 or more.
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        axis1: The axis that counts the rows.
        axis2: The axis that counts the columns.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. Before 3.1, the earlier of the
            two axes counts the rows, whichever is named first.

    Returns:
        Out: The result. The other axes come first, in their order.
    """

def transpose(X: Any, *, axis: Sequence[int]) -> Any:
    """The early form of `transpose2`, without XShape.

    Args:
        X: A tensor.
        axis: For each axis of the output, the axis of X that it is.

    Returns:
        Out: The transposed tensor.
    """

def transpose2(X: Any, *, axis: Sequence[int]) -> Any:
    """Reorders the axes.

    Args:
        X: A tensor.
        axis: For each axis of the output, the axis of X that it is.

    Returns:
        Out: The transposed tensor.
    """

def triangular_solve(X: Any, Y: Any, *, upper: bool = ..., transpose: bool = ..., unitriangular: bool = ...) -> Any:
    """The solution of X @ Out = Y for a triangle of X. Leading axes broadcast, and a singular matrix is an error.

    Args:
        X: [..., N, N].
        Y: [..., N, K].
        upper: Read the upper triangle.
        transpose: Solve for the transpose of that triangle.
        unitriangular: Take the diagonal for ones.

    Returns:
        Out: [..., N, K].
    """

def tril_indices(*, rows: int = ..., cols: int = ..., offset: int = ..., dtype: int = ...) -> Any:
    """The coordinates of a matrix's elements on and below a diagonal, row by row.

    Args:
        rows: The matrix's height. (at least 0)
        cols: Its width. (at least 0)
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        dtype: The output's dtype; see `oarlock.dtype_code`. (one of 2, 3)

    Returns:
        out: Two vectors: the rows, and the columns.
    """

def tril_triu(X: Any, *, diagonal: int = ..., lower: bool = ...) -> Any:
    """The lower or the upper triangle of each matrix, with zeros elsewhere.

    Args:
        X: A tensor whose last two axes are matrices.
        diagonal: The last diagonal to keep: 0 is the main one, and positive ones lie above.
        lower: Keep the lower triangle.

    Returns:
        Out: The triangles.
    """

def trilinear_interp_v2(
    X: Any,
    OutSize: Any = ...,
    SizeTensor: Any = ...,
    Scale: Any = ...,
    *,
    data_layout: str = ...,
    out_d: int = ...,
    out_h: int = ...,
    out_w: int = ...,
    scale: Sequence[float] = ...,
    interp_method: str = ...,
    align_corners: bool = ...,
    align_mode: int = ...,
    op_version: int = ...,
) -> Any:
    """Resizes images, normally by trilinear interpolation.

    Args:
        X: A batch of images.
        OutSize: The output's size; overrides scales and attributes. (dispensable)
        SizeTensor: The output's size, one tensor per axis; overrides all. (dispensable, duplicable)
        Scale: One factor, or one per axis; overrides `scale`. (dispensable)
        data_layout: Channels first (NCHW) or last (NHWC). (one of NCHW, NHWC, NCDHW, NDHWC, AnyLayout)
        out_d: The output's depth.
        out_h: The output's height.
        out_w: The output's width.
        scale: One factor per axis; overrides the sizes.
        interp_method: How to interpolate. (one of 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic')
        align_corners: Keep the corner pixels in place.
        align_mode: For the linear methods, 0 measures between pixel centres.
        op_version: The release of Paddle that defines the op, as 3001000 for 3.1. From 3.3, scales are float64,
            and a linear or trilinear output of size 1 is centred.

    Returns:
        Out: A batch of images, in the same layout.
    """

def triu_indices(*, row: int = ..., col: int = ..., offset: int = ..., dtype: int = ...) -> Any:
    """The coordinates of a matrix's elements on and above a diagonal, row by row.

    Args:
        row: The matrix's height. (at least 0)
        col: Its width. (at least 0)
        offset: Which diagonal: 0 is the main one, and those above it are positive.
        dtype: The output's dtype; see `oarlock.dtype_code`. (one of 2, 3)

    Returns:
        out: Two vectors: the rows, and the columns.
    """

def trunc(X: Any) -> Any:
    """x rounded towards 0.

    Args:
        X: A tensor.

    Returns:
        Out: A tensor of the same shape.
    """

def unbind(X: Any, *, axis: int = ...) -> Any:
    """Like `unstack`, without a stated size.

    Args:
        X: A tensor.
        axis: The axis to cut.

    Returns:
        Out: The parts; none if the axis is empty. (dispensable, duplicable)
    """

def unfold(
    X: Any,
    *,
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = ...,
    paddings: Sequence[int],
    dilations: Sequence[int] = ...,
) -> Any:
    """Makes a column of each window of an image.

    Args:
        X: [batch, channels, height, width].
        kernel_sizes: The window's height and width. (greater than 0 in each element, 2 numbers)
        strides: The distance between windows along each axis. (greater than 0 in each element, 2 numbers)
        paddings: The zeros at the top, left, bottom and right. (4 numbers)
        dilations: The distance between taps along each axis. (greater than 0 in each element, 2 numbers)

    Returns:
        Y: [batch, channels * taps, windows].
    """

def uniform_random(
    ShapeTensor: Any = ...,
    ShapeTensorList: Any = ...,
    *,
    seed: int = ...,
    dtype: int = ...,
    min: Any = ...,
    max: Any = ...,
    diag_num: int = ...,
    diag_step: int = ...,
    diag_val: float = ...,
    shape: Sequence[int] = ...,
) -> Any:
    """Random numbers, spread evenly between two bounds.

    Args:
        ShapeTensor: The shape; overrides all. (dispensable)
        ShapeTensorList: The shape, one tensor per axis; overrides `shape`. (dispensable, duplicable)
        seed: Unless 0, every run gives the same numbers.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        min: The lower bound.
        max: The upper bound.
        diag_num: How many elements to set to `diag_val`. (at least 0)
        diag_step: How many elements lie between two of those. (at least 0)
        diag_val: Their value.
        shape: The shape.

    Returns:
        Out: The numbers.
    """

def uniform_random_batch_size_like(
    Input: Any,
    *,
    seed: int = ...,
    dtype: int = ...,
    min: Any = ...,
    max: Any = ...,
    diag_num: int = ...,
    diag_step: int = ...,
    diag_val: float = ...,
    shape: Sequence[int],
    input_dim_idx: int = ...,
    output_dim_idx: int = ...,
) -> Any:
    """Like `uniform_random`, with one size taken from a tensor.

    Args:
        Input: The tensor that has the size.
        seed: Unless 0, every run gives the same numbers.
        dtype: The output's dtype; see `oarlock.dtype_code`.
        min: The lower bound.
        max: The upper bound.
        diag_num: How many elements to set to `diag_val`. (at least 0)
        diag_step: How many elements lie between two of those. (at least 0)
        diag_val: Their value.
        shape: The shape, but for that size.
        input_dim_idx: The axis of Input that has the size. (at least 0)
        output_dim_idx: The axis of the output that gets it. (at least 0)

    Returns:
        Out: The numbers.
    """

def unique(
    X: Any,
    *,
    return_index: bool = ...,
    return_inverse: bool = ...,
    return_counts: bool = ...,
    axis: Sequence[int] = ...,
    dtype: int = ...,
    is_sorted: bool = ...,
) -> Any:
    """The distinct elements, or the distinct slices along an axis.

    Args:
        X: A tensor.
        axis: The axis to compare slices along; if empty, X is flattened.
        dtype: The dtype of all outputs but Out: 2 for int32, 3 for int64. (one of 2, 3)
        is_sorted: Give them in ascending order, not in order of appearance.

    Returns:
        Out: The distinct ones.
        Indices: Where in X each first appears. (dispensable)
        Index: For each in X, its position in Out.
        Counts: How often each appears. (dispensable)
    """

def unique_consecutive(
    X: Any,
    *,
    return_inverse: bool = ...,
    return_counts: bool = ...,
    axis: Sequence[int] = ...,
    dtype: int = ...,
) -> Any:
    """The first of each run of equal elements, or of equal slices along an axis.

    Args:
        X: A tensor.
        axis: The axis to compare slices along; if empty, X is flattened.
        dtype: The dtype of Index and Counts: 2 for int32, 3 for int64. It must be given.

    Returns:
        Out: The first of each run.
        Index: For each in X, its position in Out. (dispensable)
        Counts: How long each run is. (dispensable)
    """

def unpool(
    X: Any,
    Indices: Any,
    *,
    output_size: Any = ...,
    ksize: Sequence[int] = ...,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    unpooling_type: str = ...,
    data_format: str = ...,
) -> Any:
    """Zeros, with the maxima of 2-dimensional pooling back in their places.

    Args:
        X: The maxima, with their channels first.
        Indices: Where each goes in its flattened plane. Of several for one place, the last wins.
        output_size: The size of the output's planes.

    Returns:
        Out: [batch, channels, *output_size].
    """

def unpool3d(
    X: Any,
    Indices: Any,
    *,
    output_size: Any = ...,
    ksize: Sequence[int] = ...,
    strides: Sequence[int] = ...,
    paddings: Sequence[int] = ...,
    data_format: str = ...,
) -> Any:
    """Zeros, with the maxima of 3-dimensional pooling back in their places.

    Args:
        X: The maxima, with their channels first.
        Indices: Where each goes in its flattened plane. Of several for one place, the last wins.
        output_size: The size of the output's planes.

    Returns:
        Out: [batch, channels, *output_size].
    """

def unsqueeze2(X: Any, AxesTensor: Any = ..., AxesTensorList: Any = ..., *, axes: Sequence[int] = ...) -> Any:
    """Inserts axes of size 1.

    Args:
        X: A tensor.
        AxesTensor: The axes; overrides all. (dispensable)
        AxesTensorList: One tensor per axis; overrides `axes`. (dispensable, duplicable)
        axes: Where to insert, each in the shape that the earlier ones give.

    Returns:
        Out: The reshaped tensor.
    """

def unstack(X: Any, *, axis: int = ..., num: int = ...) -> Any:
    """One tensor for each position along an axis, without that axis.

    Args:
        X: A tensor.
        axis: The axis to cut.
        num: The size of that axis; 0 if it is not stated. (at least 0)

    Returns:
        Y: The parts; none if the axis is empty. (dispensable, duplicable)
    """

def viterbi_decode(Input: Any, Transition: Any, Length: Any, *, include_bos_eos_tag: bool = ...) -> Any:
    """The best sequence of tags under a linear-chain CRF.

    Args:
        Input: The score of each tag, [batch, steps, tags].
        Transition: The score of going from one tag to another, [tags, tags].
        Length: How many steps each sequence has.
        include_bos_eos_tag: Transition's last two rows score the end and the start.

    Returns:
        Scores: The score of each best sequence.
        Path: Its tags, [batch, the longest length], padded with 0.
    """

def warpctc(
    Logits: Any,
    Label: Any,
    LogitsLength: Any = ...,
    LabelLength: Any = ...,
    *,
    blank: int = ...,
    norm_by_times: bool = ...,
) -> Any:
    """The loss of connectionist temporal classification (CTC). It is 0 for labels that do not fit their frames.

    Args:
        Logits: [frames, batch, classes], before a softmax.
        Label: [batch, labels].
        LogitsLength: How many frames each sequence has. LoD in its place is not supported. (dispensable)
        LabelLength: How many labels it has. (dispensable)
        blank: The class that stands for no label. (at least 0)
        norm_by_times: Divide the gradient, but not the loss, by the number of frames.

    Returns:
        Loss: [batch, 1].
    """

def warprnnt(
    input: Any,
    label: Any,
    input_lengths: Any,
    label_lengths: Any,
    *,
    blank: int = ...,
    fastemit_lambda: float = ...,
) -> Any:
    """The loss of an RNN transducer. As in Paddle on a CPU, no softmax is applied.

    Args:
        input: Log-probabilities, as [batch, frames, labels + 1, classes].
        label: [batch, labels].
        input_lengths: How many frames each sequence has.
        label_lengths: How many labels it has.
        blank: The class that moves on to the next frame. (at least 0)
        fastemit_lambda: The share by which the gradient of each label grows.

    Returns:
        loss: [batch].
    """

def where(Condition: Any, X: Any, Y: Any) -> Any:
    """x where a condition holds, else y.

    Args:
        Condition: A tensor of bool.
        X: The values for true.
        Y: The values for false.

    Returns:
        Out: The chosen values, in the shape that all three broadcast to.
    """

def where_index(Condition: Any) -> Any:
    """The coordinates of the elements that are not zero.

    Args:
        Condition: A tensor of rank 1 or more.

    Returns:
        Out: A matrix of int64, with a row for each such element.
    """

def while_grad(
    X: Any = ...,
    *_inputs: Any,
    sub_block: int,
    original_output_grad: Sequence[str] = ...,
    is_test: bool = ...,
    **_named: Any,
) -> Any:
    """The gradient of `while`.

    Args:
        X: The variables that the forward block reads. (dispensable, duplicable)
        Out@GRAD: Their gradients. (dispensable, duplicable)
        StepScopes: What the forward op kept of each pass.
        sub_block: The gradient block.
        original_output_grad: Must be empty: only Paddle's backward pass sets it.

    Returns:
        X@GRAD: The gradients of what it reads. (dispensable, duplicable)
    """

def write_to_array(X: Any, I: Any) -> Any:
    """Stores a tensor in an array, which grows as needed.

    Args:
        X: A tensor.
        I: Its position, one integer.

    Returns:
        Out: The array, which keeps its other tensors.
    """

def write_to_array_grad(X: Any, I: Any, *_inputs: Any, **_named: Any) -> Any:
    """The gradient of `write_to_array`.

    Args:
        X: The tensor that was stored.
        I: Its position.
        Out@GRAD: The gradient of the array.

    Returns:
        X@GRAD: The gradient at that position. (dispensable)
        Rest: The gradient of the array as it was before.
    """

def yolo_box(
    X: Any,
    ImgSize: Any,
    *,
    anchors: Sequence[int] = ...,
    class_num: int = ...,
    conf_thresh: float = ...,
    downsample_ratio: int = ...,
    clip_bbox: bool = ...,
    scale_x_y: float = ...,
    iou_aware: bool = ...,
    iou_aware_factor: float = ...,
) -> Any:
    """Decodes the boxes and class scores of a YOLO head.

    Args:
        X: [images, anchors * (5 + class_num), height, width]; with `iou_aware`, an IoU per anchor comes first.
        ImgSize: The height and width of each image, [images, 2].
        anchors: The width and height of each anchor.
        class_num: The number of classes. (greater than 0)
        conf_thresh: A box of lower confidence gives zeros.
        downsample_ratio: The network's input pixels per cell.
        clip_bbox: Keep the boxes inside the image.
        scale_x_y: How many cells wide the range of a centre is.
        iou_aware: Blend a predicted IoU into the confidence.
        iou_aware_factor: The IoU's exponent in that blend.

    Returns:
        Boxes: [images, anchors * height * width, 4].
        Scores: [images, anchors * height * width, class_num].
    """

def yolov3_loss(
    X: Any,
    GTBox: Any,
    GTLabel: Any,
    GTScore: Any = ...,
    *,
    anchors: Sequence[int] = ...,
    anchor_mask: Sequence[int] = ...,
    class_num: int = ...,
    ignore_thresh: float = ...,
    downsample_ratio: int = ...,
    use_label_smooth: bool = ...,
    scale_x_y: float = ...,
) -> Any:
    """The errors of one YOLOv3 head in place, size, class and objectness, summed for each image.

    Args:
        X: [batch, masked anchors * (5 + classes), side, side].
        GTBox: [batch, boxes, 4]: centre and size, as shares of the image. An empty box is padding.
        GTLabel: [batch, boxes]: their classes.
        GTScore: [batch, boxes]: their weights, by default 1. (dispensable)
        anchors: The width and height of every head's anchors, in pixels. (pairs of numbers)
        anchor_mask: Which anchors this head has. (at least 0 in each element)
        class_num: How many classes there are. (greater than 0)
        ignore_thresh: A prediction that overlaps a box by more is not background.
        downsample_ratio: The side of a cell, in pixels. (greater than 0)
        use_label_smooth: Move the classes' targets up to 1/40 inwards.
        scale_x_y: How far a predicted centre can move, in cells.

    Returns:
        Loss: [batch].
    """
