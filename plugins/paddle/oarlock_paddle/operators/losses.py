"""Log-probabilities, and the losses that are made of them."""

from __future__ import annotations

import ml_dtypes
import numpy as np

import oarlock
from oarlock import INTEGERS, OpMaker, Value, require
from oarlock_ops.kernels import movement, normalization
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, minimum, where
from oarlock_ops.kernels.functions import abs_, log, log1p
from oarlock_ops.kernels.indexing import take_along
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import axis_of, replaced, require_floats, require_same_dtype, require_shape
from oarlock_paddle.operators.common import FROM_RESULT, at_least_vector
from oarlock_paddle.operators.releases import V3_0, declare_version


@oarlock.operator
def log_softmax(op: OpMaker) -> None:
    """The logarithm of `softmax`. No element counts as more than 64 below the largest."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor of the same shape.")
    op.attr("axis", int, "The axis of the classes.").default(-1)


@log_softmax.signature
def _(x: Value, *, axis: int) -> Value:
    require_floats(x)
    rows = at_least_vector(x)
    axis = axis_of(axis, rows.ndim)
    return movement.reshaped(normalization.log_softmax(rows, axis), x.shape) if oarlock.likely(x.size > 0) else x


@log_softmax.gradient(reads=FROM_RESULT)
def _(out: Value, grad: Value, *, axis: int) -> Value:
    if out.ndim == 0:
        return movement.zeros_like(out)
    return grad - exp(out) * reduce_sum(grad, axes=(axis_of(axis, out.ndim),))


@oarlock.operator
def label_smooth(op: OpMaker) -> None:
    """(1 - epsilon) * x + epsilon * prior."""
    op.input("X", "Probabilities, with the classes along the last axis.")
    op.input("PriorDist", "A probability for each class; by default all are equal.").dispensable()
    op.output("Out", "A tensor like X.")
    op.attr("epsilon", float, "The prior's share.").default(0.0)
    op.example(X=(2, 3), epsilon=0.1)
    op.example(X=(2, 3), PriorDist=(1, 3), epsilon=0.25)


@label_smooth.signature
def _(x: Value, prior: Value | None, *, epsilon: float) -> Value:
    require_floats(x)
    require(x.ndim > 0, f"X needs an axis for the classes, found {x}")
    if prior is None:
        return x * (1 - epsilon) + epsilon / oarlock.constant(x.shape[-1], x.dtype)
    require_same_dtype(x, prior)
    require(prior.size == x.shape[-1], f"PriorDist must have an element for each class of {x}, found {prior}")
    return x * (1 - epsilon) + movement.reshaped(prior, x.shape[-1:]) * epsilon


@label_smooth.gradient(reads="Out@GRAD", wrt="X")
def _(grad: Value, *, epsilon: float) -> Value:
    return grad * (1 - epsilon)


@oarlock.operator
def softmax_with_cross_entropy(op: OpMaker) -> None:
    """The softmax along an axis, and its cross entropy with labels."""
    op.input("Logits", "A floating-point tensor.")
    op.input("Label", "Class numbers, with size 1 along the axis; or, if soft, a weight for each logit.")
    op.output("Softmax", "A tensor like Logits.")
    op.output("Loss", "Like Logits, with size 1 along the axis.")
    op.attr("soft_label", bool, "Label holds weights.").default(False)
    op.attr("use_softmax", bool, "If false, Logits holds probabilities already.").default(True)
    op.attr("numeric_stable_mode", bool, "The result is stable either way.").default(True).extra()
    op.attr("ignore_index", int, "The class number whose loss is 0.").default(-100)
    op.attr("axis", int, "The axis of the classes.").default(-1)
    op.example(Logits=(2, 3), Label=np.array([[2], [-100]], "int64"))
    op.example(Logits=np.array([[0.25, 0.75]]), Label=(1, 2), soft_label=True, use_softmax=False)


def _class_numbers(label: Value) -> Value:
    require(label.dtype in INTEGERS, f"unless soft_label is set, Label must hold integers, found {label}")
    return label if label.dtype == "int64" else as_dtype(label, "int32")


@softmax_with_cross_entropy.signature
def _(
    x: Value, label: Value, *, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> tuple[Value, Value]:
    require_floats(x, "Logits")
    axis = axis_of(axis, x.ndim)
    require_shape(label, "Label", x.shape if soft_label else replaced(x.shape, axis, 1))
    if use_softmax:
        logs = normalization.log_softmax(x, axis)
        x = exp(logs)
    else:
        limit = min(1e20, float(ml_dtypes.finfo(x.dtype).max))  # Paddle's stand-in for infinity
        logs = minimum(maximum(log(x), -limit), limit)
    if soft_label:
        return x, -reduce_sum(label * logs, axes=(axis,))
    label = _class_numbers(label)
    ignored = equal(label, ignore_index)
    return x, where(0, -take_along(logs, where(0, label, ignored), axis=axis), ignored)


@softmax_with_cross_entropy.gradient(reads="Label Softmax Loss@GRAD Softmax@GRAD", wrt="Logits")
def _(
    label: Value,
    softmax: Value,
    loss_grad: Value | None,
    softmax_grad: Value | None,
    *,
    soft_label: bool,
    use_softmax: bool,
    ignore_index: int,
    axis: int,
) -> Value:
    axis = axis_of(axis, softmax.ndim)
    if softmax_grad is not None and use_softmax:
        softmax_grad = normalization.softmax_gradient(softmax, softmax_grad, axis)
    if loss_grad is None:
        return movement.zeros_like(softmax) if softmax_grad is None else softmax_grad
    if soft_label:
        weights = label
    else:
        label = _class_numbers(label)
        classes = movement.along(movement.position_table(softmax.shape[axis], label.dtype), axis, softmax.ndim)
        weights = as_dtype(equal(classes, label), softmax.dtype)
    if not use_softmax:
        slopes = -weights / where(1, softmax, equal(weights, 0))
    else:
        slopes = (softmax * reduce_sum(weights, axes=(axis,)) if soft_label else softmax) - weights
    grad = slopes * loss_grad if soft_label else where(0, slopes * loss_grad, equal(label, ignore_index))
    return grad if softmax_grad is None else grad + softmax_grad


@oarlock.operator
def sigmoid_cross_entropy_with_logits(op: OpMaker) -> None:
    """The cross entropy of sigmoid(x) and a label, for each element."""
    op.input("X", "The logits.")
    op.input("Label", "A probability for each logit.")
    op.input("pos_weight", "For each logit, a factor on the loss's term log(1 + exp(-|x|)).").dispensable()
    op.output("Out", "The losses, like X.")
    op.attr("normalize", bool, "Divide by the number of labels that are not ignored.").default(False)
    op.attr("ignore_index", int, "The label whose loss is 0.").default(-100)
    declare_version(op, "From 3.0, `pos_weight` is a factor on -log(sigmoid(x)) instead.")
    op.example(X=(2, 3), Label=(2, 3), pos_weight=(2, 3), normalize=True)


@sigmoid_cross_entropy_with_logits.signature
def _(
    x: Value,
    label: Value,
    pos_weight: Value | None,
    *,
    normalize: bool,
    ignore_index: int,
    op_version: int,
) -> Value:
    require_floats(x)
    require_shape(label, "Label", x.shape)
    # One test chooses the side for every term, so that their kinks at 0 cancel in the gradient.
    is_positive = less(0, x)
    linear, curved = where(x, 0, is_positive) - x * label, log1p(exp(where(-x, x, is_positive)))
    if pos_weight is not None:
        require_shape(pos_weight, "pos_weight", x.shape)
        if op_version >= V3_0:
            linear, curved = (1 - label) * x, curved + where(0, -x, is_positive)
        curved = curved * pos_weight
    # Paddle truncates the labels to find the ignored ones, but not to count the others.
    loss = where(0, linear + curved, equal(as_dtype(label, "int32"), ignore_index))
    if not normalize:
        return loss
    counted = as_dtype(less(1e-6, abs_(label - ignore_index)), x.dtype)
    return loss / reduce_sum(counted, axes=tuple(range(x.ndim)))


sigmoid_cross_entropy_with_logits.derive_gradient(wrt="X")
