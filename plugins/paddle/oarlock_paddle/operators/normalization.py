"""Normalisation layers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import elementwise, movement, normalization
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import require_floats, require_rank, require_shape
from oarlock_paddle.operators.common import channel_axis, channels_first, declare_layout, in_layout


def _declare_epsilon(op: OpMaker) -> None:
    op.attr("epsilon", float, "Added to the variance.").default(1e-5).at_least(0)


def _uses_batch_statistics(attrs: Mapping[str, Any]) -> bool:
    return not (attrs["use_global_stats"] or (attrs["is_test"] and not attrs["trainable_statistics"]))


@oarlock.operator
def batch_norm(op: OpMaker) -> None:
    """Normalises each channel, by stored statistics or, in training, by those of the batch."""
    op.input("X", "A tensor of rank 2 to 5.")
    op.input("Scale", "One factor per channel.").dispensable()
    op.input("Bias", "One addend per channel.").dispensable()
    op.input("Mean", "The running mean of each channel.")
    op.input("Variance", "The running variance of each channel.")
    op.input("MomentumTensor", "Ignored, as in Paddle.").dispensable()
    op.output("Y", "A tensor like X.")
    op.output("MeanOut", "The updated running mean.").written_when(_uses_batch_statistics)
    op.output("VarianceOut", "The updated running variance.").written_when(_uses_batch_statistics)
    op.output("SavedMean", "The batch's mean.").intermediate()
    op.output("SavedVariance", "One over the batch's standard deviation.").intermediate()
    op.output("ReserveSpace", "Unused.").dispensable().extra()
    op.attr("is_test", bool, "Use the stored statistics.").default(False)
    op.attr("momentum", float, "The share of the running statistics that an update keeps.").default(0.9)
    _declare_epsilon(op)
    declare_layout(op, "data_layout")
    op.attr("use_global_stats", bool, "Use the stored statistics even in training.").default(False)
    op.attr("trainable_statistics", bool, "Use the batch's statistics even if `is_test`.").default(False)
    for is_test in (True, False):
        op.example(X=(2, 3, 4, 5), Scale=(3,), Bias=(3,), Mean=(3,), Variance=(3,), epsilon=3.0, is_test=is_test)


@batch_norm.signature
def _(
    x: Value,
    scale: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum_tensor: Value | None,
    *,
    momentum: float,
    epsilon: float,
    data_layout: str,
    **mode: bool,
) -> tuple[Value | None, ...]:
    require_rank(x, "X", 2, 3, 4, 5)
    require_floats(x)
    axis = channel_axis(x, data_layout)
    for name, vector in {"Scale": scale, "Bias": bias, "Mean": mean, "Variance": variance}.items():
        if vector is not None:
            require_shape(vector, f"for the channels of {x}, {name}", (x.shape[axis],))
    updated: tuple[Value | None, ...] = None, None
    if _uses_batch_statistics(mode):
        running = mean, variance
        others = tuple(other for other in range(x.ndim) if other != axis)
        if not oarlock.likely(math.prod(x.shape[other] for other in others) != 1):
            zeros = movement.full(mean.shape, 0, mean.dtype)
            return x, *running, zeros, zeros  # with one element per channel, Paddle changes nothing
        moments = normalization.moments(as_dtype(x, mean.dtype), others)
        mean, variance = (movement.reshape(moment, shape=mean.shape) for moment in moments)
        updated = running[0] * momentum + mean * (1 - momentum), running[1] * momentum + variance * (1 - momentum)
    # One factor and one addend per channel: constants, if the statistics are, which a pass folds into a convolution.
    inverse = 1 / elementwise.sqrt(variance + epsilon)
    factor = inverse if scale is None else inverse * scale
    addend = -(mean * factor) if bias is None else bias - mean * factor
    factor, addend = (movement.along(as_dtype(vector, x.dtype), axis, x.ndim) for vector in (factor, addend))
    return x * factor + addend, *updated, mean, inverse


@batch_norm.gradient(reads="X Scale Bias SavedMean SavedVariance Y@GRAD", wrt="X Scale Bias")
def _(
    x: Value, scale: Value | None, bias: Value | None, mean: Value, inverse: Value, grad: Value, **attrs: Any
) -> tuple[Value | None, ...]:
    axis = channel_axis(x, attrs["data_layout"])
    others = tuple(other for other in range(x.ndim) if other != axis)
    count, dtype = math.prod(x.shape[other] for other in others), x.dtype
    if _uses_batch_statistics(attrs) and not oarlock.likely(count != 1):
        return grad, None, None
    x, grad = as_dtype(x, mean.dtype), as_dtype(grad, mean.dtype)
    factor = inverse if scale is None else inverse * scale
    mean, inverse, factor = (movement.along(vector, axis, x.ndim) for vector in (mean, inverse, factor))
    by_bias, by_scale = reduce_sum(grad, axes=others), reduce_sum(grad * (x - mean), axes=others) * inverse
    if _uses_batch_statistics(attrs):
        share = 1 / oarlock.constant(count, x.dtype)
        grad = grad - by_bias * share - (x - mean) * (inverse * by_scale * share)
    vectors = zip((by_scale, by_bias), (scale, bias), strict=True)
    return as_dtype(grad * factor, dtype), *(
        None if y is None else movement.reshaped(part, y.shape) for part, y in vectors
    )


@oarlock.operator
def layer_norm(op: OpMaker) -> None:
    """Normalises over the trailing axes."""
    op.input("X", "A floating-point tensor.")
    op.input("Scale", "A vector with one factor per normalised element.").dispensable()
    op.input("Bias", "A vector with one addend per normalised element.").dispensable()
    op.output("Y", "A tensor like X.")
    op.output("Mean", "The mean at each position of the leading axes.").intermediate()
    op.output("Variance", "The variance at each position of the leading axes.").intermediate()
    _declare_epsilon(op)
    op.attr("begin_norm_axis", int, "The first of the normalised axes.").default(1).at_least(0)
    op.example(X=(2, 3, 4), Scale=(12,), Bias=(12,))


@layer_norm.signature
def _(x: Value, scale: Value | None, bias: Value | None, *, epsilon: float, begin_norm_axis: int) -> tuple[Value, ...]:
    require(begin_norm_axis < x.ndim, f"begin_norm_axis {begin_norm_axis} is out of range for {x}")
    leading, width = x.shape[:begin_norm_axis], math.prod(x.shape[begin_norm_axis:])
    rows = movement.reshaped(x, (*leading, width))
    scale = movement.full((width,), 1, x.dtype) if scale is None else as_dtype(scale, x.dtype)
    bias = movement.full((width,), 0, x.dtype) if bias is None else as_dtype(bias, x.dtype)
    y = movement.reshaped(normalization.layer_norm(rows, scale, bias, epsilon=epsilon), x.shape)
    return y, *(movement.reshape(moment, shape=leading) for moment in normalization.moments(rows, (len(leading),)))


layer_norm.derive_gradient()


def _per_channel(x: Value, scale: Value | None, bias: Value | None, axis: int) -> Value:
    """Return `x * scale + bias`, with vectors that lie along an axis."""
    for name, vector, combine in ("Scale", scale, elementwise.multiply), ("Bias", bias, elementwise.add):
        if vector is not None:
            require_shape(vector, f"for the channels of {x}, {name}", (x.shape[axis],))
            x = combine(x, movement.along(as_dtype(vector, x.dtype), axis, x.ndim))
    return x


def _last_unless_first(layout: str) -> str:
    """Unlike other ops, `group_norm` and `affine_channel` take "AnyLayout" for channels last."""
    return "NHWC" if layout.upper() == "ANYLAYOUT" else layout


def _declare_affine(op: OpMaker, comment: str) -> None:
    op.input("X", comment)
    op.input("Scale", "One factor per channel.").dispensable()
    op.input("Bias", "One addend per channel.").dispensable()
    op.output("Y", "A tensor like X.")
    _declare_epsilon(op)


def _normalised_groups(x: Value, groups: int, channels: int, epsilon: float) -> tuple[Value, Value, Value]:
    """Normalise groups of so many channels in each image. Their means and variances follow, as [batch, groups]."""
    width = channels * math.prod(x.shape[2:])
    rows = movement.reshape(x, shape=(x.shape[0], groups, width))
    ones, zeros = (movement.full((width,), number, x.dtype) for number in (1, 0))
    y = movement.reshape(normalization.layer_norm(rows, ones, zeros, epsilon=epsilon), shape=x.shape)
    mean, variance = (movement.reshape(moment, shape=rows.shape[:2]) for moment in normalization.moments(rows, (2,)))
    return y, mean, variance


@oarlock.operator
def group_norm(op: OpMaker) -> None:
    """Normalises each group of channels in each image."""
    _declare_affine(op, "A tensor of rank 2 or more.")
    op.output("Mean", "[batch, groups].").intermediate()
    op.output("Variance", "[batch, groups].").intermediate()
    op.attr("groups", int, "How many groups the channels form.").greater_than(0)
    declare_layout(op, "data_layout")
    op.example(X=(2, 4, 3, 2), Scale=(4,), Bias=(4,), groups=2)


@group_norm.signature
def _(
    x: Value, scale: Value | None, bias: Value | None, *, epsilon: float, groups: int, data_layout: str
) -> tuple[Value, ...]:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    data_layout = _last_unless_first(data_layout)
    x = channels_first(x, data_layout)
    require(x.shape[1] % groups == 0, f"{x.shape[1]} channels do not divide into {groups} groups")
    y, mean, variance = _normalised_groups(x, groups, x.shape[1] // groups, epsilon)
    return in_layout(_per_channel(y, scale, bias, 1), data_layout), mean, variance


group_norm.derive_gradient()


@oarlock.operator
def instance_norm(op: OpMaker) -> None:
    """Normalises each channel of each image."""
    _declare_affine(op, "A tensor of rank 2 to 5, with its channels first.")
    op.output("SavedMean", "[batch * channels].").intermediate().extra()
    op.output("SavedVariance", "One over each standard deviation, as [batch * channels].").intermediate().extra()
    op.example(X=(2, 3, 4, 2), Scale=(3,), Bias=(3,))


@instance_norm.signature
def _(x: Value, scale: Value | None, bias: Value | None, *, epsilon: float) -> tuple[Value, ...]:
    require_rank(x, "X", 2, 3, 4, 5)
    y, mean, variance = _normalised_groups(x, x.shape[1], 1, epsilon)
    saved = mean, 1 / elementwise.sqrt(variance + epsilon)
    return _per_channel(y, scale, bias, 1), *(movement.reshape(moment, shape=(mean.size,)) for moment in saved)


def _gradient_without_bias(name: str, x: Value, scale: Value | None, grad: Value, axis: int, **attrs: Any) -> Any:
    """Paddle's gradient op is not given the bias, whose value has no bearing on it."""
    bias = movement.full((x.shape[axis],), 0, x.dtype if scale is None else scale.dtype)
    return tuple(oarlock.pull_back(partial(getattr(oarlock.ops, name), **attrs), [x, scale, bias], [grad]))


@instance_norm.gradient(reads="X Scale Y@GRAD")
def _(x: Value, scale: Value | None, grad: Value, *, epsilon: float) -> Any:
    return _gradient_without_bias("instance_norm", x, scale, grad, 1, epsilon=epsilon)


@oarlock.operator
def affine_channel(op: OpMaker) -> None:
    """Scales and shifts each channel."""
    op.input("X", "A tensor of rank 2 or more.")
    op.input("Scale", "One factor per channel.")
    op.input("Bias", "One addend per channel.")
    op.output("Out", "A tensor like X.")
    declare_layout(op, "data_layout", "AnyLayout")
    op.example(X=(2, 3, 4, 2), Scale=(3,), Bias=(3,), data_layout="NCHW")


@affine_channel.signature
def _(x: Value, scale: Value, bias: Value, *, data_layout: str) -> Value:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    return _per_channel(x, scale, bias, channel_axis(x, _last_unless_first(data_layout)))


@affine_channel.gradient(reads="X Scale Out@GRAD")
def _(x: Value, scale: Value, grad: Value, *, data_layout: str) -> Any:
    axis = channel_axis(x, _last_unless_first(data_layout))
    return _gradient_without_bias("affine_channel", x, scale, grad, axis, data_layout=data_layout)
