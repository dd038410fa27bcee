"""Activation functions. One without a signature calls the kernel of its name."""

from __future__ import annotations

import math

import oarlock
from oarlock import COMPLEX, OpMaker, Value, require
from oarlock_ops.kernels import activations, functions, logic, movement, normalization
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, where
from oarlock_ops.kernels.reductions import arg_max, reduce_max
from oarlock_ops.kernels.scans import positions_along
from oarlock_ops.shapes import axis_of, reduced_shape, require_floats, require_rank, require_same_dtype
from oarlock_paddle.operators.common import (
    FROM_RESULT,
    at_least_vector,
    channel_axis,
    declare_layout,
    mapping,
    unary,
)
from oarlock_paddle.operators.releases import V3_1_1, version_attr

relu = unary("relu", "max(x, 0).")
relu.gradient(activations.relu_gradient, reads=FROM_RESULT)
sigmoid = unary("sigmoid", "1 / (1 + exp(-x)).")
sigmoid.gradient(activations.sigmoid_gradient, reads=FROM_RESULT)
swish = unary("swish", "x * sigmoid(x).").derive_gradient()
hard_sigmoid = unary(
    "hard_sigmoid", "slope * x + offset, clipped to [0, 1].", slope=(0.2, "The slope."), offset=(0.5, "The value at 0.")
)
hard_sigmoid.gradient(activations.hard_sigmoid_gradient, reads=FROM_RESULT)
hard_swish = unary(
    "hard_swish",
    "x * clip(x + 3, 0, 6) / 6.",
    threshold=(6.0, "Ignored, as in Paddle."),
    scale=(6.0, "Ignored, as in Paddle."),
    offset=(3.0, "Ignored, as in Paddle."),
)


@hard_swish.signature
def _(x: Value, **ignored: float) -> Value:
    if x.dtype not in COMPLEX:
        return activations.hard_swish(x)
    real = as_dtype(x, "float64")  # Paddle orders complex numbers by their real parts
    return where(0, where(x, x * (x + 3) / 6, less(3, real)), less(real, -3))


hard_swish.derive_gradient()


leaky_relu = unary(
    "leaky_relu", "x if it is positive, else alpha * x.", alpha=(0.02, "The slope below 0.")
).derive_gradient()
elu = unary(
    "elu", "x if it is positive, else alpha * (exp(x) - 1).", alpha=(1.0, "Minus the value far below 0.")
).derive_gradient()
celu = unary("celu", "x if it is positive, else alpha * (exp(x / alpha) - 1).", alpha=(1.0, "The scale, not 0."))
stanh = mapping(
    "stanh",
    "scale_b * tanh(scale_a * x).",
    lambda x, scale_a, scale_b: functions.tanh(_floating(x) * scale_a) * scale_b,
    scale_a=(0.67, "The factor of x."),
    scale_b=(1.7159, "The factor of the result."),
).derive_gradient()
mish = unary(
    "mish", "x * tanh(softplus(x)).", threshold=(20.0, "Above it, softplus(x) is taken to be x.")
).derive_gradient()
relu6 = mapping("relu6", "x clipped to [0, 6].", lambda x: activations.clip(x, low=0, high=6))
relu6.gradient(lambda out, grad: activations.clip_gradient(out, grad, 0, 6), reads=FROM_RESULT)
brelu = mapping(
    "brelu",
    "x clipped to [t_min, t_max].",
    lambda x, t_min, t_max: activations.clip(_floating(x), low=t_min, high=t_max),
    t_min=(0.0, "The lower bound."),
    t_max=(24.0, "The upper bound."),
).derive_gradient()
selu = mapping(
    "selu",
    "scale * elu(x, alpha).",
    lambda x, scale, alpha: activations.elu(x, alpha=alpha) * scale,
    scale=(1.0507009873554805, "The factor."),
    alpha=(1.6732632423543772, "As for `elu`."),
)
silu = mapping(
    "silu", "x * sigmoid(x).", lambda x: x * activations.sigmoid(x) if x.dtype in COMPLEX else activations.swish(x)
).derive_gradient()
tanh_shrink = mapping("tanh_shrink", "x - tanh(x).", lambda x: x - functions.tanh(x)).derive_gradient()
softsign = mapping("softsign", "x / (1 + |x|).", lambda x: _floating(x) / (functions.magnitude(x) + 1))
softsign.gradient(lambda x, grad: grad / (functions.abs_(x) + 1) / (functions.abs_(x) + 1), reads="X Out@GRAD")
logsigmoid = unary("logsigmoid", "log(sigmoid(x)).")
softplus = unary(
    "softplus",
    "log(1 + exp(beta * x)) / beta.",
    beta=(1.0, "The sharpness."),
    threshold=(20.0, "Where beta * x is above it, the result is x."),
)
softshrink = unary("softshrink", "x moved towards 0 by at most lambda.", **{"lambda": (0.5, "The largest move.")})
hard_shrink = unary(
    "hard_shrink",
    "x if |x| is above a threshold, else 0.",
    threshold=(0.5, "The threshold."),
    op_version=version_attr("From 3.1.1, x is also kept where |x| equals the threshold."),
)
thresholded_relu = mapping(
    "thresholded_relu",
    "x if it is above a threshold, else 0.",
    lambda x, threshold, value: where(value, _floating(x), logic.less_equal(x, threshold)),
    threshold=(1.0, "The threshold."),
    value=(0.0, "The result instead of 0."),
).derive_gradient()


def _floating(x: Value) -> Value:
    """Refuse integers, for which an activation's numbers would be truncated."""
    require_floats(x, complex_too=True)
    return x


@selu.gradient(reads=FROM_RESULT)
def _(out: Value, grad: Value, *, scale: float, alpha: float) -> Value:
    require(scale > 0 and alpha >= 0, f"scale must be positive and alpha not negative, found {scale} and {alpha}")
    return activations.elu_gradient(out, out / scale, grad * scale, alpha)


@celu.signature
def _(x: Value, *, alpha: float) -> Value:
    require_floats(x)
    require(alpha != 0, "alpha must not be 0")
    is_negative = less(x, 0)
    curve = exp(where(x, 0, is_negative) / alpha) - 1  # an overflow, though unused, would make the gradient NaN
    return where(curve * alpha, x, is_negative)


celu.derive_gradient()


@logsigmoid.signature
def _(x: Value) -> Value:
    is_negative = less(functions.real_part(_floating(x)), 0)
    return where(x, 0, is_negative) - functions.log1p(exp(where(x, -x, is_negative)))


logsigmoid.derive_gradient()


@softplus.signature
def _(x: Value, *, beta: float, threshold: float) -> Value:
    return activations.softplus(x, threshold, beta)


softplus.derive_gradient()


@softshrink.signature
def _(x: Value, **attrs: float) -> Value:
    limit = attrs["lambda"]
    require(limit >= 0, f"lambda must not be negative, found {limit}")
    return x - activations.clip(_floating(x), low=-limit, high=limit)


@softshrink.gradient(reads="X Out@GRAD")
def _(x: Value, grad: Value, **attrs: float) -> Value:
    return where(grad, 0, less(attrs["lambda"], functions.abs_(x)))


@hard_shrink.signature
def _(x: Value, *, threshold: float, op_version: int) -> Value:
    is_small = less if op_version >= V3_1_1 else logic.less_equal
    return where(0, x, is_small(functions.abs_(_floating(x)), threshold))


hard_shrink.derive_gradient()


@oarlock.operator
def gelu(op: OpMaker) -> None:
    """x times the probability that a standard normal number is below x."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor of the same shape.")
    op.attr("approximate", bool, "Use the formula with tanh instead of erf.").default(False)
    for approximate in (False, True):
        op.example(X=(2, 3), approximate=approximate)


@gelu.signature
def _(x: Value, *, approximate: bool) -> Value:
    return activations.gelu_tanh(x) if approximate else activations.gelu(x)


gelu.derive_gradient()


@oarlock.operator
def prelu(op: OpMaker) -> None:
    """x if it is positive, else x times a learned slope."""
    op.input("X", "A floating-point tensor.")
    op.input("Alpha", "The slopes.")
    op.output("Out", "A tensor like X.")
    declare_layout(op)
    op.attr("mode", str, "One slope for all, for each channel, or for each element of a sample.").default("all").one_of(
        "all", "channel", "element"
    )
    op.example(X=(2, 3, 4), Alpha=(1,))
    op.example(X=(2, 3, 4), Alpha=(3,), mode="channel")


def _slopes(x: Value, alpha: Value, data_format: str, mode: str) -> Value:
    """Return Alpha so that it broadcasts to X."""
    require_same_dtype(x, alpha)
    require(x.ndim >= {"all": 0, "element": 1, "channel": 2}[mode], f"X has too few axes for mode {mode!r}: {x}")
    varying = {"all": [], "channel": [channel_axis(x, data_format)], "element": list(range(1, x.ndim))}[mode]
    shape = tuple(size if axis in varying else 1 for axis, size in enumerate(x.shape))
    require(alpha.size == math.prod(shape), f"in mode {mode!r}, Alpha must fill the shape {list(shape)}, found {alpha}")
    return movement.reshaped(alpha, shape)


@prelu.signature
def _(x: Value, alpha: Value, *, data_format: str, mode: str) -> Value:
    slopes = _slopes(x, alpha, data_format, mode)
    if mode == "all" and alpha.constant is not None:
        return activations.leaky_relu(x, alpha=alpha.constant.item())
    return activations.prelu(x, slopes)


@prelu.gradient(reads="X Alpha Out@GRAD")
def _(x: Value, alpha: Value, grad: Value, *, data_format: str, mode: str) -> tuple[Value | None, ...]:
    """Not derived, since the signature turns a single stored slope into a plain number."""
    return tuple(
        oarlock.pull_back(
            lambda x, alpha: activations.prelu(x, _slopes(x, alpha, data_format, mode)), [x, alpha], [grad]
        )
    )


@oarlock.operator
def maxout(op: OpMaker) -> None:
    """The largest in each group of neighbouring channels."""
    op.input("X", "A batch of images.")
    op.output("Out", "Like X, with a channel for each group.")
    op.attr("groups", int, "How many channels a group has.").greater_than(0)
    op.attr("axis", int, "The axis of the channels.").default(1).one_of(1, 3, -1)
    op.example(X=(2, 6, 1, 2), groups=3)
    op.example(X=(1, 2, 1, 4), groups=2, axis=-1)


def _grouped(x: Value, groups: int, axis: int) -> tuple[Value, int]:
    """Return `x` with a new axis, after the channels', that runs through each group; and that axis."""
    require_floats(x)
    require_rank(x, "X", 4)
    axis = axis_of(axis, 4)
    require(x.shape[axis] % groups == 0, f"axis {axis} of {x} cannot be cut into groups of {groups}")
    return movement.reshaped(x, (*x.shape[:axis], x.shape[axis] // groups, groups, *x.shape[axis + 1 :])), axis + 1


@maxout.signature
def _(x: Value, *, groups: int, axis: int) -> Value:
    grouped, within = _grouped(x, groups, axis)
    return movement.reshaped(reduce_max(grouped, axes=(within,)), reduced_shape(grouped.shape, (within,), False))


@maxout.gradient(reads="X Out@GRAD")
def _(x: Value, grad: Value, *, groups: int, axis: int) -> Value:
    """Not derived, since only the first of several equal winners gets it."""
    grouped, within = _grouped(x, groups, axis)
    first = arg_max(grouped, axis=within)
    wins = logic.equal(positions_along(grouped, within), first)
    return movement.reshaped(where(movement.reshaped(grad, first.shape), 0, wins), x.shape)


@oarlock.operator
def softmax(op: OpMaker) -> None:
    """exp(x) over its sum along an axis."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor of the same shape.")
    op.attr("axis", int, "The axis that sums to 1.").default(-1)
    op.example(X=(2, 3, 4), axis=1)


@softmax.signature
def _(x: Value, *, axis: int) -> Value:
    rows = at_least_vector(x)
    axis = axis_of(axis, rows.ndim)
    result = normalization.softmax(movement.moved_axis(rows, axis, -1))
    return movement.reshaped(movement.moved_axis(result, rows.ndim - 1, axis), x.shape)


@softmax.gradient(reads=FROM_RESULT)
def _(out: Value, grad: Value, *, axis: int) -> Value:
    if out.ndim == 0:
        return movement.zeros_like(out)
    return normalization.softmax_gradient(out, grad, axis_of(axis, out.ndim))
