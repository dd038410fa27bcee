"""Products of vectors and of blocks."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.arithmetic import product
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import axis_of, require_floats, require_rank, require_shape

_FIRST_OF_SIZE_3 = 9


@oarlock.operator
def mv(op: OpMaker) -> None:
    """A matrix times a vector."""
    op.input("X", "A matrix.")
    op.input("Vec", "A vector.")
    op.output("Out", "A vector.")
    op.example(X=(2, 3), Vec=(3,))


@mv.signature
def _(x: Value, vector: Value) -> Value:
    require_rank(x, "X", 2)
    require_rank(vector, "Vec", 1)
    return product(x, vector)


mv.derive_gradient()


@oarlock.operator
def baddbmm(op: OpMaker) -> None:
    """Alpha times the products of two batches of matrices, plus Beta times a third."""
    op.input("Input", "[B, M, N], or a tensor that broadcasts to it.")
    op.input("X", "[B, M, K].")
    op.input("Y", "[B, K, N].")
    op.output("Out", "[B, M, N].")
    op.attr("Beta", float, "The factor of Input. If it is 0, even a NaN there has no effect.").default(1.0)
    op.attr("Alpha", float, "The factor of the products.").default(1.0)
    op.example(Input=(2, 1), X=(2, 2, 3), Y=(2, 3, 4), Alpha=2.0, Beta=0.5)


@baddbmm.signature
def _(addend: Value, x: Value, y: Value, *, Beta: float, Alpha: float) -> Value:
    require_floats(x)
    require_rank(x, "X", 3)
    require_rank(y, "Y", 3)
    result = product(x, y) * Alpha
    total = result + movement.expanded(addend, result.shape) * Beta
    return total if Beta else result


baddbmm.derive_gradient()


@oarlock.operator
def kron(op: OpMaker) -> None:
    """The Kronecker product: for each element of X, a block that is Y times it."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor. The one of lower rank gets leading axes of size 1.")
    op.output("Out", "Each of its sizes is the product of theirs.")
    op.example(X=(2, 3), Y=(2,))


@kron.signature
def _(x: Value, y: Value) -> Value:
    rank = max(x.ndim, y.ndim)
    outer, inner = ((1,) * (rank - item.ndim) + item.shape for item in (x, y))
    x = movement.reshaped(x, [part for size in outer for part in (size, 1)])
    y = movement.reshaped(y, [part for size in inner for part in (1, size)])
    return movement.reshaped(x * y, [blocks * size for blocks, size in zip(outer, inner, strict=True)])


kron.derive_gradient()


@oarlock.operator
def cross(op: OpMaker) -> None:
    """The cross product of vectors of three elements."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor of the same shape.")
    op.output("Out", "A tensor like X.")
    op.attr("dim", int, "The axis of the vectors; 9 stands for the first of size 3.").default(_FIRST_OF_SIZE_3)
    op.example(X=(2, 3), Y=(2, 3), dim=1)


@cross.signature
def _(x: Value, y: Value, *, dim: int) -> Value:
    require_shape(y, "Y", x.shape)
    if dim == _FIRST_OF_SIZE_3:
        dim = next((axis for axis, size in enumerate(x.shape) if oarlock.likely(size == 3)), 0)
    axis = axis_of(dim, x.ndim, "dim")
    require(x.shape[axis] == 3, f"the vectors must have 3 elements, found {x}")
    (x0, x1, x2), (y0, y1, y2) = (movement.pieces(item, axis, (1, 1, 1)) for item in (x, y))
    return movement.concat(x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0, axis=axis)


cross.derive_gradient()
