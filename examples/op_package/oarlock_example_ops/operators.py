"""Two ops: one written from other ops, and one from a NumPy kernel."""

import numpy as np

import oarlock
from oarlock import ops


@oarlock.operator
def squareplus(op):
    """(x + sqrt(x * x + b)) / 2, a smooth ReLU."""
    op.input("X", "Any floating-point tensor.")
    op.output("Out", "Same shape and type as X.").like("X")
    op.attr("b", float, "How round the corner is.").default(4.0).greater_than(0)


@squareplus.signature
def _(x, *, b):
    return 0.5 * (x + ops.sqrt(x * x + b))


squareplus.derive_gradient()
squareplus.derive_spec()  # lets OpenCL have a kernel for it, while other devices use the signature


@oarlock.operator
def row_norm(op):
    """The Euclidean length of each row."""
    op.input("X", "A matrix.")
    op.output("Out", "A column.")
    op.attr("epsilon", float, "Added under the root.").default(1e-6).greater_than(0)
    op.example(X=(3, 5))


@row_norm.infer
def _(x, *, epsilon):
    oarlock.require(x.ndim == 2, f"expected a matrix, found {x}")
    return oarlock.TensorType((x.shape[0], 1), x.dtype)


@row_norm.kernel("reference", dtypes=oarlock.FLOATS)
def _(x, *, epsilon):
    return np.sqrt((x * x).sum(1, keepdims=True) + epsilon)


@row_norm.gradient
def _(x, out, out_grad):
    return x * (out_grad / out)
