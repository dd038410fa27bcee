"""The logistic loss."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels import functions, logic, reductions
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, where
from oarlock_ops.shapes import require_shape


@oarlock.operator
def sigmoid_cross_entropy_with_logits(op: OpMaker) -> None:
    """The cross entropy of sigmoid(x) and a label, for each element."""
    op.input("X", "The logits.")
    op.input("Label", "A probability for each logit.")
    op.input("pos_weight", "For each logit, a factor on the loss's term log(1 + exp(-|x|)).").dispensable()
    op.output("Out", "The losses, like X.")
    op.attr("normalize", bool, "Divide by the number of labels that are not ignored.").default(False)
    op.attr("ignore_index", int, "The label whose loss is 0.").default(-100)
    op.attr("paddle3_weights_log_sigmoid", bool, "`pos_weight` is a factor on -log(sigmoid(x)) instead.").default(False)
    op.example(X=(2, 3), Label=(2, 3), pos_weight=(2, 3), normalize=True)


@sigmoid_cross_entropy_with_logits.signature
def _(
    x: Value,
    label: Value,
    pos_weight: Value | None,
    *,
    normalize: bool,
    ignore_index: int,
    paddle3_weights_log_sigmoid: bool,
) -> Value:
    require_shape(label, "Label", x.shape)
    # One test chooses the side for every term, so that their kinks at 0 cancel in the gradient.
    is_positive = less(0, x)
    linear, curved = where(x, 0, is_positive) - x * label, functions.log1p(exp(where(-x, x, is_positive)))
    if pos_weight is not None:
        require_shape(pos_weight, "pos_weight", x.shape)
        if paddle3_weights_log_sigmoid:
            linear, curved = (1 - label) * x, curved + where(0, -x, is_positive)
        curved = curved * pos_weight
    # Paddle truncates the labels to find the ignored ones, but not to count the others.
    loss = where(0, linear + curved, logic.equal(as_dtype(label, "int32"), ignore_index))
    if not normalize:
        return loss
    counted = as_dtype(less(1e-6, functions.abs_(label - ignore_index)), x.dtype)
    return loss / reductions.reduce_sum(counted, axes=tuple(range(x.ndim)))


sigmoid_cross_entropy_with_logits.derive_gradient(wrt="X")
