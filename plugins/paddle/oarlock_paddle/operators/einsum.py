"""Einstein summation, as transposes, sums and matrix products."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import linalg, movement
from oarlock_ops.kernels.complex_numbers import conjugated
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import Shape, broadcast_shapes, replaced, require_shape

_SUBSCRIPTS = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Term(NamedTuple):
    tensor: Value
    #: One for each axis: a letter or, under an ellipsis, its distance from that one's end.
    labels: list[str]

    def sizes(self, labels: Sequence[str]) -> Shape:
        return tuple(self.tensor.shape[self.labels.index(label)] for label in labels)

    def arranged(self, labels: Sequence[str]) -> Value:
        order = tuple(map(self.labels.index, labels))
        return self.tensor if list(order) == sorted(order) else movement.transpose(self.tensor, order=order)


def _labels(subscripts: str, hidden: int) -> list[str]:
    """Return the labels of subscripts whose ellipsis, if there is one, stands for so many axes."""
    if not (match := _SUBSCRIPTS.fullmatch(subscripts)):
        raise oarlock.OarlockError(f"equation: {subscripts!r} must be letters, with one '...' at most")
    head, ellipsis, tail = match.groups()
    return [*head, *map(str, range(hidden if ellipsis else 0, 0, -1)), *tail]


def _parse(equation: str, operands: Sequence[Value]) -> tuple[list[_Term], list[str]]:
    """Return the operands with their labels, and the result's labels."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    parts = left.split(",")
    require(len(parts) == len(operands), f"equation {equation!r} has {len(parts)} operands, found {len(operands)}")
    terms = [_Term(x, _labels(part, x.ndim - len(part) + 3)) for x, part in zip(operands, parts, strict=True)]
    for (x, labels), part in zip(terms, parts, strict=True):
        require(len(labels) == x.ndim, f"equation: {part!r} does not fit {x}")
    known = [label for term in terms for label in term.labels]
    if not arrow:
        right = "..." + "".join(label for label in sorted(set(known)) if label.isalpha() and known.count(label) == 1)
    result = _labels(right, sum(map(str.isdigit, set(known))))
    require(set(result) <= set(known), f"equation {equation!r} has a label in its result that no operand has")
    return terms, result


def _diagonal(term: _Term) -> _Term:
    """Return the elements at which axes with the same label have the same index."""
    while repeated := next((label for label in term.labels if term.labels.count(label) > 1), None):
        x, labels = term
        first = labels.index(repeated)
        pair = first, labels.index(repeated, first + 1)
        size = x.shape[first]
        require(size == x.shape[pair[1]], f"the axes of {x} that are labelled {repeated!r} differ in size")
        others = [axis for axis in range(x.ndim) if axis not in pair]
        x = movement.transpose(x, order=(*others, *pair))
        x = movement.narrowed(movement.reshape(x, shape=(*x.shape[:-2], size * size)), len(others), 0, size, size + 1)
        term = _Term(x, [*(labels[axis] for axis in others), repeated])
    return term


def _spread(term: _Term, labels: Sequence[str]) -> Value:
    """Arrange a term as the result. Where that repeats a label, the elements lie on the diagonal, among zeros."""
    distinct: list[str] = []
    for label in labels:
        distinct.append(f"{label}{len(distinct)}" if label in distinct else label)
        if distinct[-1] != label:
            order = [*(other for other in term.labels if other != label), label]
            *head, size = term.sizes(order)
            x, zeros = movement.reshape(term.arranged(order), shape=(*head, size, 1)), (0,) * len(order)
            x = movement.pad(x, before=(*zeros, 0), after=(*zeros, size))
            x = movement.narrowed(movement.reshape(x, shape=(*head, size * (size + 1))), len(head), 0, size * size)
            term = _Term(movement.reshape(x, shape=(*head, size, size)), [*order, distinct[-1]])
    return term.arranged(distinct)


def _summed(term: _Term, needed: Collection[str]) -> _Term:
    """Sum over the labels that are not needed."""
    kept = [label for label in term.labels if label in needed]
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in needed)
    return _Term(movement.reshape(reduce_sum(term.tensor, axes=axes), shape=term.sizes(kept)), kept) if axes else term


def _stretched(term: _Term, label: str, size: int) -> _Term:
    x, axis = term.tensor, term.labels.index(label)
    if oarlock.likely(x.shape[axis] == size):
        return term
    return _Term(movement.broadcast_to(x, shape=replaced(x.shape, axis, size)), term.labels)


def _contracted(a: _Term, b: _Term, needed: Collection[str]) -> _Term:
    """Multiply two terms, and sum over the labels that are not needed."""
    a, b = _summed(a, {*needed, *b.labels}), _summed(b, {*needed, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    for label, size in zip(inner, broadcast_shapes(a.sizes(inner), b.sizes(inner)), strict=True):
        a, b = _stretched(a, label, size), _stretched(b, label, size)

    def matrices(term: _Term, down: list[str], across: list[str]) -> Value:
        shape = *term.sizes(batch), math.prod(term.sizes(down)), math.prod(term.sizes(across))
        return movement.reshaped(term.arranged(batch + down + across), shape)

    result = linalg.matmul(matrices(a, rows, inner), matrices(b, inner, columns))
    return _Term(
        movement.reshaped(result, result.shape[:-2] + a.sizes(rows) + b.sizes(columns)), batch + rows + columns
    )


@oarlock.operator
def einsum(op: OpMaker) -> None:
    """Einstein summation, as NumPy's `einsum`. The operands are multiplied from left to right."""
    op.input("Operands", "Tensors of one dtype.").duplicable()
    op.output("Out", "The result.")
    op.output("InnerCache", "The operands, for the gradient.").duplicable().intermediate().extra()
    op.output("XShape", "Unused.").duplicable().intermediate().extra()
    op.attr("equation", str, "The labels of the operands' axes and of the result's, as in 'ij,jk->ik'.")
    op.example(Operands=[(2, 3, 4), (2, 5, 4)], equation="bqd,bkd->bkq")
    op.example(Operands=[(3, 3, 2)], equation="iij->ii")


def _einsum(*operands: Value, equation: str) -> Value:
    terms, labels = _parse(equation, operands)
    last_use = {label: index for index, term in enumerate(terms) for label in term.labels}
    result = _diagonal(terms[0])
    for index, term in enumerate(terms[1:], 1):
        result = _contracted(
            result, _diagonal(term), {*labels, *(label for label in last_use if last_use[label] > index)}
        )
    return _spread(_summed(result, labels), labels)


@einsum.signature
def _(operands: list[Value], *, equation: str) -> tuple[Value, list[Value]]:
    return _einsum(*operands, equation=equation), operands


@oarlock.operator
def einsum_grad(op: OpMaker) -> None:
    """The gradient of `einsum`. It is declared by hand, since Paddle gives it a slot that `einsum` lacks."""
    op.input("InnerCache", "The operands.").duplicable()
    op.input("Out@GRAD", "The gradient of the result.")
    op.input("x_shape", "Unused.").duplicable().dispensable().extra()
    op.output("Operands@GRAD", "The gradient of each operand.").duplicable()
    op.attr("equation", str, "As for `einsum`.")
    op.example(InnerCache=[(2, 3), (3, 4)], equation="ij,jk->ik", **{"Out@GRAD": (2, 4)})


@einsum_grad.signature
def _(operands: list[Value], grad: Value, *, equation: str) -> list[Value]:
    def forward(*varied: Value) -> Value:
        result = _einsum(*varied, equation=equation)
        require_shape(grad, "Out@GRAD", result.shape)
        return result

    grads = zip(operands, oarlock.pull_back(forward, operands, [conjugated(grad)]), strict=True)
    return [movement.zeros_like(x) if part is None else conjugated(part) for x, part in grads]


@einsum.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    grad_op = context.grad_op(["Out@GRAD"], ["Operands"])
    grad_op.inputs["InnerCache"] = context.slot("Operands")
    return [grad_op]
