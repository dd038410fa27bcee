"""Finds a softmax between two matrix products, and takes in the scales, mask and transpositions around it."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import Call, Rewriter, Value
from oarlock_ops.kernels.attention import attention
from oarlock_ops.kernels.elementwise import add, divide, multiply
from oarlock_ops.kernels.linalg import matmul
from oarlock_ops.kernels.movement import transpose
from oarlock_ops.kernels.normalization import softmax
from oarlock_ops.passes.patterns import scaling
from oarlock_ops.shapes import Shape, permuted

# A factor within these bounds can be applied at another step without making an infinity or a zero.
_SMALLEST, _LARGEST = 1e-4, 1e4


class _Match:
    """The calls that one attention will replace, found by walking back from their results."""

    def __init__(self, graph: Rewriter) -> None:
        self.calls: list[Call] = []
        self.scale = 1.0
        self._graph = graph

    def source(self, value: Value, spec: oarlock.KernelSpec[Any]) -> Call | None:
        """Return the call of that spec which computes a value, if only one call needs it."""
        call = self._graph.producer(value)
        return call if call and call.spec is spec and self._graph.only_reader(value) else None

    def unscaled(self, value: Value) -> Value:
        call = self.source(value, multiply) or self.source(value, divide)
        if call and (scaled := scaling(call)) and _SMALLEST <= abs(self.scale * scaled[1]) <= _LARGEST:
            self.scale *= scaled[1]
            self.calls.append(call)
            return scaled[0]
        return value

    def untransposed(self, value: Value, scaled: bool) -> tuple[Value, Shape]:
        order = tuple(range(value.ndim))
        while call := self.source(value := self.unscaled(value) if scaled else value, transpose):
            value, order = call.operands[0], permuted(call.args["order"], order)
            self.calls.append(call)
        return value, order


def _fuse_around(graph: Rewriter, middle: Call, summand: int) -> bool:
    """`summand` is the operand to look for the scores in, if a mask is added to them."""
    match, scores, mask, second = _Match(graph), middle.operands[0], None, graph.only_reader(middle.outputs[0])
    if masking := match.source(scores, add):
        scores, mask = masking.operands[summand], masking.operands[1 - summand]
        match.calls.append(masking)
    first = match.source(match.unscaled(scores), matmul)
    if not first or not second or second.spec is not matmul or second.operands[0] is not middle.outputs[0]:
        return False
    tensors = *first.operands, second.operands[1]
    if any(x.ndim != scores.ndim or x.constant is not None for x in tensors):  # weights are better packed
        return False
    inputs, orders = zip(*(match.untransposed(x, scaled=index < 2) for index, x in enumerate(tensors)), strict=True)
    calls, order = [first, *match.calls, middle, second], tuple(range(scores.ndim))
    if (last := graph.only_reader(second.outputs[0])) and last.spec is transpose:
        calls, order = [*calls, last], last.args["order"]
    return graph.replace(calls, attention, *inputs, mask, scale=match.scale, orders=(*orders, order))


def _fuse(graph: Rewriter) -> None:
    for call in graph:
        if call.spec is softmax and graph.has_kernel(call, attention) and not _fuse_around(graph, call, 0):
            _fuse_around(graph, call, 1)


# Before the products take the scale and the mask as their epilogue.
fuse_attention = oarlock.Pass("fuse_attention", _fuse, order=-10)
