"""Losses that compare a prediction with its target, one element or one class at a time."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import AttrType, OarlockError, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.activations import clip, softplus
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, where
from oarlock_ops.kernels.functions import abs_, log
from oarlock_ops.kernels.indexing import checked_indices, looked_up, require_indices, take_along
from oarlock_ops.kernels.logic import bitwise_and, equal, less_equal
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.kernels.scans import scan
from oarlock_ops.shapes import replaced, require_floats, require_rank, require_same_dtype, require_shape

_PROBABILITIES = np.array([[0.25], [0.875]])


def _require_pair(x: Value, target: Value, name: str) -> None:
    require_floats(x, "the prediction")
    require_same_dtype(x, target)
    require_shape(target, name, x.shape)


def _total(x: Value) -> Value:
    return movement.reshaped(reduce_sum(x, axes=tuple(range(x.ndim))), ()) if x.ndim else x


@oarlock.operator
def bce_loss(op: OpMaker) -> None:
    """The cross entropy of each probability and its label. No logarithm counts as less than -100."""
    op.input("X", "Probabilities. One outside [0, 1] gives NaN.")
    op.input("Label", "A probability for each.")
    op.output("Out", "The losses, like X.")
    op.example(X=_PROBABILITIES, Label=(2, 1))


@bce_loss.signature
def _(x: Value, label: Value) -> Value:
    _require_pair(x, label, "Label")
    return (label - 1) * maximum(log(1 - x), -100) - label * maximum(log(x), -100)


@bce_loss.gradient(reads="X Label Out@GRAD", wrt="X")
def _(x: Value, label: Value, grad: Value) -> Value:
    return grad * (x - label) / maximum((1 - x) * x, 1e-12)


@oarlock.operator
def log_loss(op: OpMaker) -> None:
    """The cross entropy of each probability and its label."""
    op.input("Predicted", "Probabilities.")
    op.input("Labels", "A probability for each.")
    op.output("Loss", "The losses, like Predicted.")
    op.attr("epsilon", float, "Added before taking a logarithm.")
    op.example(Predicted=_PROBABILITIES, Labels=(2, 1), epsilon=1e-4)


@log_loss.signature
def _(x: Value, label: Value, *, epsilon: float) -> Value:
    _require_pair(x, label, "Labels")
    return -(label * log(x + epsilon)) - (1 - label) * log(1 - x + epsilon)


log_loss.derive_gradient(wrt="Predicted")


@oarlock.operator
def huber_loss(op: OpMaker) -> None:
    """Half the square of each error, continued as a straight line beyond `delta`."""
    op.input("X", "The predictions.")
    op.input("Y", "A target for each.")
    op.output("Out", "The losses, like X.")
    op.output("Residual", "y - x.").intermediate()
    op.attr("delta", float, "The largest error that is squared.")
    op.example(X=(2, 3), Y=(2, 3), delta=0.8)


@huber_loss.signature
def _(x: Value, y: Value, *, delta: float) -> tuple[Value, Value]:
    _require_pair(x, y, "Y")
    error = y - x
    return where((abs_(error) - delta / 2) * delta, error * 0.5 * error, less(delta, abs_(error))), error


@huber_loss.gradient(reads="Residual Out@GRAD")
def _(error: Value, grad: Value, *, delta: float) -> tuple[Value, Value]:
    bound = oarlock.constant(delta, error.dtype)
    by_y = grad * where(where(bound, -bound, less(0, error)), error, less(delta, abs_(error)))
    return -by_y, by_y


@oarlock.operator
def kldiv_loss(op: OpMaker) -> None:
    """The Kullback-Leibler divergence: target * (log(target) - x), or 0 where the target is not positive."""
    op.input("X", "Log-probabilities.")
    op.input("Target", "A probability for each.")
    op.output("Loss", "A tensor like X, or of rank 0 once it is reduced.")
    reduction = op.attr("reduction", str, "How to combine them; batchmean is the sum over the first axis's size.")
    reduction.default("mean").one_of("none", "batchmean", "mean", "sum")
    op.attr("log_target", bool, "Target holds log-probabilities too.").default(False)
    op.example(X=(2, 3), Target=(2, 3))
    op.example(X=(2, 3), Target=(2, 3), reduction="none", log_target=True)


@kldiv_loss.signature
def _(x: Value, target: Value, *, reduction: str, log_target: bool) -> Value:
    _require_pair(x, target, "Target")
    loss = exp(target) * (target - x) if log_target else where(0, target * (log(target) - x), less_equal(target, 0))
    if reduction == "none":
        return loss
    count = {"sum": 1, "mean": x.size, "batchmean": derive(max, x.shape[0], 1) if x.ndim else 1}[reduction]
    return _total(loss) / oarlock.constant(count, x.dtype)


kldiv_loss.derive_gradient(wrt="X")


@oarlock.operator
def nll_loss(op: OpMaker) -> None:
    """Minus the log-probability of each label, times its class's weight."""
    op.input("X", "[batch, classes] or [batch, classes, height, width].")
    op.input("Label", "Class numbers, shaped like X without its classes.")
    op.input("Weight", "A factor for each class.").dispensable()
    op.output("Out", "A tensor shaped like Label, or of rank 0 once it is reduced.")
    op.output("Total_weight", "The sum of the labels' weights, or 0 without a reduction.")
    op.attr("ignore_index", AttrType.LONG, "The class number that counts for nothing.").default(-100)
    op.attr("reduction", str, "How to combine them; mean divides by Total_weight.").default("mean").one_of(
        "none", "mean", "sum"
    )
    op.example(X=(3, 2), Label=np.array([1, -100, 0], "int64"), Weight=np.array([0.5, 2.0]))


@nll_loss.signature
def _(x: Value, label: Value, weight: Value | None, *, ignore_index: int, reduction: str) -> tuple[Value, Value]:
    require_floats(x)
    require_rank(x, "X", 2, 4)
    require_indices(label)
    require_shape(label, "Label", (x.shape[0], *x.shape[2:]))
    label = as_dtype(label, "int64")
    ignored = equal(label, ignore_index)
    label = where(0, label, ignored)
    chosen = take_along(x, movement.reshape(label, shape=replaced(x.shape, 1, 1)), axis=1)
    factors = oarlock.constant(1, x.dtype)
    if weight is not None:
        require_shape(weight, "Weight", x.shape[1:2])
        factors = looked_up(weight, label)
    loss = where(0, -movement.reshape(chosen, shape=label.shape) * factors, ignored)
    if reduction == "none":
        return loss, oarlock.constant(0, x.dtype)
    loss, total = _total(loss), _total(where(0, factors, ignored))
    return loss / where(1, total, equal(total, 0)) if reduction == "mean" else loss, total


nll_loss.derive_gradient(wrt="X")


@oarlock.operator
def hierarchical_sigmoid(op: OpMaker) -> None:
    """The cross entropy of the turns on the way down a binary tree to each label."""
    op.input("X", "[batch, features].")
    op.input("W", "[nodes, features].")
    op.input("Label", "A class number for each row.")
    op.input("PathTable", "For a tree of one's own, each row's nodes, up to a negative one.").dispensable()
    op.input("PathCode", "The turn, 0 or 1, at each of those.").dispensable()
    op.input("Bias", "An addend for each node.").dispensable()
    op.output("Out", "[batch, 1]. As in Paddle, each level that a path does not reach adds log(2).")
    op.output("PreOut", "[batch, levels]: the softplus of each turn's logit.").intermediate()
    op.output("W_Out", "Unused.").intermediate()
    op.attr("num_classes", int, "Without PathTable, the leaves of a complete tree.").default(2)
    op.attr("is_sparse", bool, "The gradient is dense either way.").default(False).extra()
    op.attr("trainer_id", int, "For parameter servers; unused.").default(0).extra()
    op.attr("height_sections", AttrType.LONGS, "For parameter servers; unused.").default(()).extra()
    for name in "epmap", "table_names":
        op.attr(name, list[str], "For parameter servers; unused.").default(()).extra()
    op.example(X=(2, 3), W=(2, 3), Label=np.array([0, 2], "int64"), Bias=(2, 1), num_classes=3)


def _complete_tree(label: Value, classes: int) -> tuple[Value, Value]:
    """Return the nodes and the turns from each leaf up. With the root as 1, node n has the children 2n and 2n + 1."""
    leaves = checked_indices(movement.reshaped(label, (label.size, 1)), size=classes) + classes
    below = leaves // oarlock.constant([2**level for level in range((classes - 1).bit_length())], "int64")
    return below // 2 - 1, bitwise_and(below, 1)


@hierarchical_sigmoid.signature
def _(
    x: Value,
    weight: Value,
    label: Value,
    nodes: Value | None,
    turns: Value | None,
    bias: Value | None,
    *,
    num_classes: int,
) -> tuple[Value, Value, Value]:
    require_floats(x)
    require_rank(x, "X", 2)
    require_rank(weight, "W", 2)
    (batch, features), count = x.shape, weight.shape[0]
    require_shape(weight, "W", (count, features))
    if nodes is None:
        require(
            (num_classes >= 2) & (num_classes <= count + 1),
            f"num_classes must be from 2 to one more than the rows of {weight}, found {num_classes}",
        )
        require(label.size == batch, f"Label must have a number for each row of {x}, found {label}")
        nodes, turns = _complete_tree(label, num_classes)
    elif turns is None:
        raise OarlockError("PathTable needs PathCode")
    require_rank(nodes, "PathTable", 2)
    require_shape(nodes, "PathTable", (batch, nodes.shape[1]))
    require_shape(turns, "PathCode", nodes.shape)
    reached = equal(scan(as_dtype(less(nodes, 0), "int32"), axis=1, mode="add"), 0)
    nodes = where(nodes, 0, reached)
    terms = looked_up(weight, nodes) * movement.reshape(x, shape=(batch, 1, features))
    logits = movement.reshape(reduce_sum(terms, axes=(2,)), shape=nodes.shape)
    if bias is not None:
        require(bias.size == count, f"Bias must have an element for each row of {weight}, found {bias}")
        logits = logits + looked_up(movement.reshaped(bias, (count,)), nodes)
    logits = where(clip(logits, low=-40, high=40), 0, reached)
    curves = softplus(logits, 40)
    return reduce_sum(curves - where(0, logits, equal(turns, 0)), axes=(1,)), curves, weight


hierarchical_sigmoid.derive_gradient(wrt="X W Bias")
