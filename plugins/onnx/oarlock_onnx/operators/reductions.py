"""Reductions, running totals and products of matrices."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import FLOATS, Value, require, scalar
from oarlock_onnx.operators.common import ints, listed, wide
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import log_scans, movement, solvers
from oarlock_ops.shapes import Shape, axis_of, broadcast_shapes, reduced_shape


def _real(x: Value) -> Any:
    return wide(x) if x.dtype in FLOATS else x.astype("float64")


def _extremum(x: Value, axes: Shape, largest: bool) -> Value:
    """Of no elements it is the furthest number in the other direction."""
    if oarlock.likely(math.prod(x.shape[axis] for axis in axes) > 0):
        return (xp.max if largest else xp.min)(x, axes, keepdims=True)
    info = None if x.dtype in FLOATS or x.dtype == "bool" else np.iinfo(x.dtype)
    ends = (info.max, info.min) if info else (True, False) if x.dtype == "bool" else (math.inf, -math.inf)
    return movement.full(reduced_shape(x.shape, axes), ends[largest], x.dtype)


def _total(x: Value, axes: Shape) -> Value:
    return xp.sum(x, axes, dtype=x.dtype, keepdims=True)


def _log_sum_exp(x: Value, axes: Shape) -> Value:
    top = _extremum(x := _real(x), axes, largest=True)
    top = xp.where(xp.isfinite(top), top, 0)
    return xp.log(_total(xp.exp(x - top), axes)) + top


_REDUCTIONS: dict[str, Callable[[Value, Shape], Value]] = {
    "Sum": _total,
    "Mean": lambda x, axes: xp.mean(x, axes, keepdims=True),
    "Prod": lambda x, axes: xp.prod(x, axes, dtype=x.dtype, keepdims=True),
    "Max": lambda x, axes: _extremum(x, axes, largest=True),
    "Min": lambda x, axes: _extremum(x, axes, largest=False),
    "L1": lambda x, axes: _total(abs(x), axes),
    "L2": lambda x, axes: xp.sqrt(_total(_real(x) ** 2, axes)),
    "SumSquare": lambda x, axes: _total(wide(x) ** 2, axes),
    "LogSum": lambda x, axes: xp.log(_total(_real(x), axes)),
    "LogSumExp": _log_sum_exp,
}


def _reduction(function: Callable[[Value, Shape], Value]) -> Callable[..., Value]:
    def reduce(x: Value, given: Any = None, *, keepdims: int, axes: Any = None, noop_with_empty_axes: int = 0) -> Value:
        chosen = listed(given, axes) or (() if noop_with_empty_axes else range(x.ndim))
        found = tuple(sorted({axis_of(axis, x.ndim) for axis in chosen}))
        return movement.reshaped(function(x, found).astype(x.dtype), reduced_shape(x.shape, found, bool(keepdims)))

    return reduce


for _name, _function in _REDUCTIONS.items():
    defines(f"Reduce{_name}", (2, 3), ints(1))(_reduction(_function))

for _name, _search in {"ArgMax": xp.argmax, "ArgMin": xp.argmin}.items():

    @defines(_name)
    def _(x: Value, *, axis: int, keepdims: int, select_last_index: int = 0, _find: Any = _search) -> Any:
        found = _find(xp.flip(x, axis=axis) if select_last_index else x, axis, keepdims=bool(keepdims))
        return x.shape[axis] - 1 - found if select_last_index else found


for _name, _running in {"CumSum": xp.cumulative_sum, "CumProd": xp.cumulative_prod}.items():

    @defines(_name, (2, 3), np.array(1))
    def _(x: Value, along: Value, *, exclusive: int, reverse: int, _scan: Any = _running) -> Value:
        axis = axis_of(scalar(along), x.ndim)
        found = _scan(
            xp.flip(x, axis=axis) if reverse else x, axis=axis, dtype=x.dtype, include_initial=bool(exclusive)
        )
        found = movement.narrowed(found, axis, 0, x.shape[axis]) if exclusive else found
        return xp.flip(found, axis=axis) if reverse else found


@defines("LogCumSumExp")
def _(x: Value, *, axis: int) -> Value:
    return xp.astype(log_scans.log_scan(wide(x), axis=axis_of(axis, x.ndim)), x.dtype)


defines("MatMul", (2, 3), (3, 4))(xp.matmul)


@defines("Gemm", (2, 3), (3, 4), (4,))
def _(a: Value, b: Value, c: Value | None, *, alpha: float, beta: float, transA: int, transB: int) -> Value:
    require(a.ndim > 0 and b.ndim == 2, f"expected a tensor and a matrix, found {a} and {b}")

    def scaled(x: Value, factor: float) -> Any:
        return x if factor == 1 else (_real(x) * factor).astype(x.dtype)

    product = scaled((a.mT if transA and a.ndim > 1 else a) @ (b.T if transB else b), alpha)
    return product if c is None or beta == 0 else product + scaled(c, beta)  # type: ignore[no-any-return]


@defines("Det", (3, 3))
def _(x: Value) -> Value:
    return xp.astype(solvers.determinant(wide(x)), x.dtype)


def _labels(term: str, rank: int) -> list[str]:
    """Return a label for each axis. Those of an ellipsis are digits, counted from its end."""
    head, dots, tail = term.partition("...")
    hidden = rank - len(head + tail)
    require((head + tail).isalpha() or not head + tail, f"the term {term!r} is not valid")
    require(hidden >= 0 if dots else hidden == 0, f"the term {term!r} does not fit a tensor of rank {rank}")
    return [*head, *map(str, reversed(range(hidden))), *tail]


def _distinct(x: Value, labels: list[str]) -> tuple[Value, list[str]]:
    """Take the diagonal along each label that repeats."""
    for label in {label: None for label in labels if labels.count(label) > 1}:
        axes = [axis for axis, each in enumerate(labels) if each == label]
        for axis in axes:
            require(x.shape[axis] == x.shape[axes[0]], f"the axes {label!r} of {x} differ in size")
        x = xp.moveaxis(x, axes, range(len(axes)))[(xp.arange(x.shape[axes[0]]),) * len(axes)]
        labels = [label, *(each for each in labels if each != label)]
    return x, labels


def _arranged(x: Value, labels: list[str], wanted: list[str]) -> Value:
    """Sum over the labels that are not wanted, and put the rest in order."""
    summed = xp.sum(x, [axis for axis, label in enumerate(labels) if label not in wanted], dtype=x.dtype)
    left = [label for label in labels if label in wanted]
    return xp.permute_dims(summed, [left.index(label) for label in wanted])


@defines("Einsum", [(2, 3), (3, 4)], equation="ij,jk->ik")
def _(items: list[Value], *, equation: str) -> Value:
    left, arrow, right = (equation or "").replace(" ", "").partition("->")
    require(len(terms := left.split(",")) == len(items), f"{equation!r} does not have {len(items)} operands")
    every = [_labels(term, x.ndim) for term, x in zip(terms, items, strict=True)]
    flat = [label for labels in every for label in labels]
    right = right if arrow else "..." + "".join(sorted(x for x in flat if x.isalpha() and flat.count(x) == 1))
    result = _labels(right, len(right.replace("...", "")) + len({x for x in flat if x.isdigit()}) * ("..." in right))
    require(set(result) <= set(flat) and len(set(result)) == len(result), f"the result of {equation!r} is not valid")
    (x, of_x), *others = map(_distinct, items, every)
    for index, (y, of_y) in enumerate(others, 1):
        needed = {*result, *(label for _, labels in others[index:] for label in labels)}
        batch, inner = ([a for a in of_x if a in of_y and (a in needed) is kept] for kept in (True, False))
        rows, columns = (
            [a for a in own if a not in other and a in needed] for own, other in ((of_x, of_y), (of_y, of_x))
        )
        x, y, n = _arranged(x, of_x, batch + rows + inner), _arranged(y, of_y, batch + inner + columns), len(batch)
        summed = broadcast_shapes(x.shape[n + len(rows) :], y.shape[n : n + len(inner)])
        x = xp.broadcast_to(x, (*x.shape[: n + len(rows)], *summed))
        y = xp.broadcast_to(y, (*y.shape[:n], *summed, *y.shape[n + len(inner) :]))
        outer = x.shape[n : n + len(rows)], y.shape[n + len(inner) :]
        x = movement.reshaped(x, (*x.shape[:n], math.prod(outer[0]), math.prod(summed)))
        x = x @ movement.reshaped(y, (*y.shape[:n], math.prod(summed), math.prod(outer[1])))
        x, of_x = movement.reshaped(x, (*x.shape[:n], *outer[0], *outer[1])), batch + rows + columns
    return _arranged(x, of_x, result)
