"""Attention as one kernel. A device opts into it by registering it; signatures never call it."""

from __future__ import annotations

from oarlock import FLOATS, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import add
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.movement import transpose
from oarlock_ops.kernels.normalization import softmax
from oarlock_ops.shapes import Shape


@kernel_spec(FLOATS)
def attention(
    q: Value, k: Value, v: Value, mask: Value | None, *, scale: float, orders: tuple[Shape, ...]
) -> TensorType:
    """softmax(q * scale @ k + mask) @ v, where all have one rank. `orders` transposes q, k, v and the result."""
    require(q.ndim == k.ndim == v.ndim and len(orders) == 4, f"cannot attend with {q}, {k} and {v}")
    q, k, v = (Value(transpose.infer(x, order=order)) for x, order in zip((q, k, v), orders, strict=False))
    scores = Value(matmul.infer(q, k))
    if mask is not None:
        scores = Value(add.infer(scores, mask))
    result: TensorType = transpose.infer(Value(matmul.infer(scores, v)), order=orders[3])
    return result


@attention.decomposition
def _(q: Value, k: Value, v: Value, mask: Value | None, *, scale: float, orders: tuple[Shape, ...]) -> Value:
    q, k, v = (transpose(x, order=order) for x, order in zip((q, k, v), orders, strict=False))
    scores = matmul(q * scale, k)
    return transpose(matmul(softmax(scores if mask is None else scores + mask), v), order=orders[3])


_BY_HEAD = (0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3), (0, 2, 1, 3)
attention.sample((2, 19, 3, 8), (2, 13, 3, 8), (2, 13, 3, 5), None, scale=0.3, orders=_BY_HEAD)
attention.sample((2, 5, 3, 4), (2, 7, 1, 4), (2, 7, 1, 9), (2, 1, 1, 7), scale=0.5, orders=_BY_HEAD)
attention.sample((2, 1, 3, 19), (2, 9, 3, 19), (2, 9, 3, 70), (2, 1, 1, 9), scale=0.2, orders=_BY_HEAD)
attention.sample((2, 17, 3), (1, 3, 300), (2, 300, 2), (1, 17, 300), scale=1.0, orders=((0, 1, 2),) * 4)
