"""Matrix products."""

from __future__ import annotations

import math

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.arithmetic import product, promoted
from oarlock_ops.kernels import activations, linalg, movement
from oarlock_ops.shapes import require_floats, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.releases import V3_0, declare_version


@oarlock.operator
def matmul_v2(op: OpMaker) -> None:
    """The matrix product, as NumPy's `matmul`."""
    op.input("X", "[..., M, K], or a vector.")
    op.input("Y", "[..., K, N], or a vector.")
    op.output("Out", "[..., M, N].")
    op.attr("trans_x", bool, "Swap the last two axes of X first.").default(False)
    op.attr("trans_y", bool, "Swap the last two axes of Y first.").default(False)
    op.example(X=(2, 3, 4), Y=(5, 4), trans_y=True)


@matmul_v2.signature
def _(x: Value, y: Value, *, trans_x: bool, trans_y: bool) -> Value:
    return product(*promoted(x, y), trans_x, trans_y)


matmul_v2.derive_gradient()


@oarlock.operator
def matmul(op: OpMaker) -> None:
    """The matrix product of early models, times a factor."""
    op.input("X", "[..., M, K], or a vector, which counts as a row even if it is transposed.")
    op.input("Y", "[..., K, N], or a vector, which counts as a column even if it is transposed.")
    op.output("Out", "[..., M, N].")
    op.attr("transpose_X", bool, "Swap the last two axes of X first.").default(False)
    op.attr("transpose_Y", bool, "Swap the last two axes of Y first.").default(False)
    op.attr("alpha", float, "The factor.").default(1.0)
    op.attr("head_number", int, "Splitting into heads is not implemented.").default(1).one_of(1).extra()
    declare_version(op, "From 3.0, vectors and batches are treated as in `matmul_v2`.")
    op.example(X=(2, 3, 4), Y=(5, 4), transpose_Y=True, alpha=2.0)


@matmul.signature
def _(x: Value, y: Value, *, transpose_X: bool, transpose_Y: bool, alpha: float, op_version: int) -> Value:
    result = (product if op_version >= V3_0 else _early_product)(*promoted(x, y), transpose_X, transpose_Y)
    if alpha != 1:
        require_floats(result, f"with alpha {alpha}, the product", complex_too=True)
        result = result * alpha
    return result


def _early_product(x: Value, y: Value, transpose_x: bool, transpose_y: bool) -> Value:
    require(x.ndim > 0 and y.ndim > 0, f"cannot multiply {x} by {y}: each needs an axis")
    a, b = movement.along(x, 1, 2) if x.ndim == 1 else x, movement.along(y, 0, 2) if y.ndim == 1 else y
    if a.ndim > 2 and b.ndim > 2 and oarlock.likely(math.prod(a.shape[:-2]) == math.prod(b.shape[:-2])):
        b = movement.reshaped(b, a.shape[:-2] + b.shape[-2:])  # Paddle pairs the matrices in order
    result = product(a, b, transpose_x, transpose_y)
    *batch, rows, columns = result.shape
    drops_rows = x.ndim == 1 and (not transpose_x or oarlock.likely(rows == 1))
    shape = batch + [rows] * (not drops_rows) + [columns]
    drops_columns = y.ndim == 1 and (not transpose_y or oarlock.likely(columns == 1))
    return movement.reshaped(result, shape[:-1] if drops_columns else shape)


matmul.derive_gradient()


def _as_rows(x: Value, name: str, leading: int) -> Value:
    """Return `x` with the axes after the leading ones as one."""
    require(leading < x.ndim, f"{name} {leading} leaves no axis of {x}")
    return movement.reshaped(x, (*x.shape[:leading], math.prod(x.shape[leading:])))


@oarlock.operator
def mul(op: OpMaker) -> None:
    """The product of two tensors that are flattened to matrices."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor.")
    op.output("Out", "The leading axes of X, and then the trailing axes of Y.")
    op.attr("x_num_col_dims", int, "How many leading axes of X make its rows.").default(1).greater_than(0)
    op.attr("y_num_col_dims", int, "How many leading axes of Y make its rows.").default(1).greater_than(0)
    op.example(X=(2, 3, 2), Y=(6, 4))


@mul.signature
def _(x: Value, y: Value, *, x_num_col_dims: int, y_num_col_dims: int) -> Value:
    a, b = _as_rows(x, "x_num_col_dims", x_num_col_dims), _as_rows(y, "y_num_col_dims", y_num_col_dims)
    result = linalg.matmul(a, movement.reshaped(b, (math.prod(b.shape[:-1]), b.shape[-1])))
    return movement.reshaped(result, a.shape[:-1] + y.shape[y_num_col_dims:])


mul.derive_gradient()


@oarlock.operator
def fc(op: OpMaker) -> None:
    """A fully connected layer."""
    op.input("Input", "A tensor, which is flattened to [..., K].")
    op.input("W", "[K, N].")
    op.input("Bias", "[N] or [1, N].").dispensable()
    op.output("Out", "[..., N].")
    op.attr("in_num_col_dims", int, "How many leading axes of Input are kept.").default(1).greater_than(0)
    op.attr("activation_type", str, "What follows the bias.").default("").one_of("", "relu")
    op.attr("padding_weights", bool, "W has 4 unused rows and columns at its end.").default(False)
    for name, default in {"Scale_in": 1.0, "Scale_out": 1.0, "force_fp32_output": False}.items():
        op.attr(name, type(default), "Only for oneDNN's int8 kernel.").default(default).extra()
    op.attr("Scale_weights", list[float], "Only for oneDNN's int8 kernel.").default([1.0]).extra()
    op.example(Input=(2, 3, 2), W=(6, 4), Bias=(4,), activation_type="relu")


@fc.signature
def _(
    x: Value, weight: Value, bias: Value | None, *, in_num_col_dims: int, activation_type: str, padding_weights: bool
) -> Value:
    require_rank(weight, "W", 2)
    if padding_weights:
        weight = movement.slice_(weight, starts=(0, 0), steps=(1, 1), shape=tuple(n - 4 for n in weight.shape))
    result = linalg.matmul(_as_rows(x, "in_num_col_dims", in_num_col_dims), weight)
    if bias is not None:
        require_shape(bias, "Bias", (1, weight.shape[1]) if bias.ndim == 2 else weight.shape[1:])
        result = result + bias
    return activations.relu(result) if activation_type else result


fc.derive_gradient()


@oarlock.operator
def addmm(op: OpMaker) -> None:
    """Alpha times the product of two matrices, plus Beta times a third."""
    op.input("Input", "[M, N], or a matrix or vector that broadcasts to it.")
    op.input("X", "[M, K].")
    op.input("Y", "[K, N].")
    op.output("Out", "[M, N].")
    op.attr("Beta", float, "The factor of Input. If it is 0, even a NaN there has no effect.").default(1.0)
    op.attr("Alpha", float, "The factor of the product.").default(1.0)
    op.example(Input=(4,), X=(2, 3), Y=(3, 4), Alpha=2.0, Beta=0.5)
    op.example(Input=(2, 1), X=(2, 3), Y=(3, 4), Beta=0.0)


@addmm.signature
def _(addend: Value, x: Value, y: Value, *, Beta: float, Alpha: float) -> Value:
    require_floats(x)
    require_same_dtype(x, addend)
    require_rank(addend, "Input", 1, 2)
    require_rank(x, "X", 2)
    require_rank(y, "Y", 2)
    result = linalg.matmul(x, y) * Alpha
    total = result + addend * Beta
    require_shape(total, "Input, once broadcast,", result.shape)
    return total if Beta else result


addmm.derive_gradient()


@oarlock.operator
def bmm(op: OpMaker) -> None:
    """The products of two batches of matrices."""
    op.input("X", "[B, M, K].")
    op.input("Y", "[B, K, N].")
    op.output("Out", "[B, M, N].")
    op.example(X=(2, 3, 4), Y=(2, 4, 5))


@bmm.signature
def _(x: Value, y: Value) -> Value:
    require_rank(x, "X", 3)
    require_rank(y, "Y", 3)
    require(x.shape[0] == y.shape[0], f"cannot multiply {x} by {y}: the batches differ")
    return linalg.matmul(x, y)


bmm.derive_gradient()


@oarlock.operator
def dot(op: OpMaker) -> None:
    """The inner product of two vectors, or of each pair of rows."""
    op.input("X", "[K] or [B, K].")
    op.input("Y", "A tensor like X.")
    op.output("Out", "[] or [B].")


@dot.signature
def _(x: Value, y: Value) -> Value:
    require_rank(x, "X", 1, 2)
    require_shape(y, "Y", x.shape)
    *batch, depth = x.shape
    row, column = movement.reshape(x, shape=(*batch, 1, depth)), movement.reshape(y, shape=(*batch, depth, 1))
    return movement.reshape(linalg.matmul(*promoted(row, column)), shape=tuple(batch))


dot.derive_gradient()
