"""The loops that compute a formula: over elements, and over rows if it has reductions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import Any

from oarlock_lang.cache import routine
from oarlock_lang.fuser.formulas import Terms, cost, evaluate
from oarlock_lang.fuser.walks import Operand, Walk, each_row, offsets, padded, plan, reach, traced_rank
from oarlock_lang.language.buffers import Buffer, Count, Part, lanes_of
from oarlock_lang.language.functions import at_most, below
from oarlock_lang.language.halves import rounded
from oarlock_lang.language.trace import Renderer
from oarlock_lang.language.tracer import COMBINE, Tracer, neutral
from oarlock_lang.language.values import Expr, splat
from oarlock_lang.routines import Launch, flat
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.strides import merged

#: How each reduction combines elements.
REDUCTIONS = {"reduce_mean": "sum", **{f"reduce_{kind}": kind for kind in COMBINE}}
#: The most numbers that a lane adds one after another. Longer sums go in rounds, for accuracy.
RUN = 256


def _load(k: Tracer, row: Buffer, step: Any, first: Any, count: Count) -> Expr:
    """Whole vectors are loaded only from rows that are dense or broadcast."""
    if isinstance(count, Part) and not k.renderer.overreads:
        return row.at(first * step).gather(step, count)
    value = k.var(k.zeros(row.dtype, lanes_of(count)))
    with k.when(step == 1):
        value.set(row.load(first, count, None))
    with k.otherwise():
        value.set(row[0])
        if isinstance(count, Part):
            with k.when(step != 0):
                value.set(row.at(first * step).gather(step, count))
    return value.get()  # type: ignore[no-any-return]


def _store(k: Tracer, row: Buffer, step: Any, first: Any, value: Expr, count: Count) -> None:
    if not isinstance(count, Part):
        row.store(first, value, count)
    elif not k.renderer.overreads:
        row.at(first * step).scatter(step, splat(value, count.lanes), count)
    else:
        with k.when(step == 1):
            row.store(first, value, count)
        with k.otherwise():
            row.at(first * step).scatter(step, splat(value, count.lanes), count)


def _are_plain(leaves: Sequence[Operand]) -> Any:
    return reduce(and_, [below(x.strides[0], 2) for x in leaves], True)


@routine
def elements(k: Tracer, walk: Walk, outs: Any, leaves: Any, numbers: Any, *, terms: Terms, results: Shape) -> None:
    step = outs[0].strides[0]
    # Joined parts have many leaves and short rows, so that even a branch for each leaf would show.
    only_dense = len(outs) > 1
    are_plain = reduce(and_, [x.strides[0] == 1 for x in leaves] if only_dense else [_are_plain(leaves)], step == 1)
    numbers = [splat(x, k.lanes) for x in numbers]  # or LLVM would do it anew for each vector
    for length, rows in each_row(k, walk, (*outs, *leaves)):
        for j, count in k.vectors(length, whole=are_plain):
            steps = [1 if only_dense and not isinstance(count, Part) else x.strides[0] for x in leaves]
            loaded = [_load(k, row, each, j, count) for row, each in zip(rows[len(outs) :], steps, strict=True)]
            for row, value in zip(rows, evaluate(terms, results, loaded.__getitem__, numbers), strict=False):
                _store(k, row, step, j, value, count)


def over_elements(
    renderer: Renderer, shape: Shape, outs: Sequence[Operand], leaves: Sequence[Operand], numbers: Any, **formula: Any
) -> Launch:
    """Here the operands' strides are in the order of `shape`."""
    operands, sizes = (*outs, *leaves), tuple(size or 1 for size in shape)
    walk, strides = plan(renderer, sizes, tuple([x.strides for x in operands]), traced_rank(len(shape)), 4)
    found = tuple([Operand(flat(x.memory), x.start, each) for x, each in zip(operands, strides, strict=True)])
    cycles = 40 + walk.block_rows * (1 + walk.block_columns / renderer.lanes) * (2 + cost(formula["terms"]))
    items = 0 if 0 in shape else walk.items
    launch = elements(items, cycles, walk, found[: len(outs)], found[len(outs) :], numbers, **formula)
    return launch.reaching(reach, walk, found) if len(outs) == 1 else launch


@routine
def rows(k: Tracer, sizes: Any, lengths: Any, out: Any, leaves: Any, numbers: Any, *, terms: Terms, along: Any) -> None:
    """`lengths` are the reductions' and the output's. `along` says whether each leaf, and the output, has one."""
    member, lanes, are_plain = k.team(), k.renderer.wide(2), _are_plain(leaves)
    for item in k.items():
        moved = offsets(k, item, sizes, [x.strides[1:] for x in (*leaves, out)])
        *sources, target = (x.memory.at(x.start + offset) for x, offset in zip((*leaves, out), moved, strict=True))
        known: dict[int, Expr] = {}

        def sweep(position: int, start: Any, length: Any) -> Iterator[tuple[Any, Count, Expr]]:
            for j, count in k.vectors(length, lanes, are_plain):

                def leaf(n: int) -> Expr:
                    return _load(k, sources[n], leaves[n].strides[0], start + j, count)

                yield j, count, splat(evaluate(terms, [position], leaf, numbers, known)[0], lanes)

        for position, (op, dtype, operands, which) in enumerate(terms):
            if op in REDUCTIONS:
                kind, run = REDUCTIONS[op], RUN * lanes * k.renderer.team
                total = k.var(splat(neutral(kind, dtype), lanes))
                for start in k.range(0, lengths[which], run):
                    some = k.var(splat(neutral(kind, dtype), lanes))
                    for _, _, value in sweep(operands[0], start, at_most(lengths[which] - start, run)):
                        some.set(COMBINE[kind](some, value))
                    total.set(COMBINE[kind](total, some))
                result = k.reduce(kind, total)
                known[position] = rounded(result / lengths[which] if op == "reduce_mean" else result, dtype)
            elif not (op == "leaf" and along[which]) and known.keys() >= {*operands}:
                (known[position],) = evaluate(terms, [position], lambda n: sources[n][0], numbers, known)
        if along[-1]:
            for j, count, value in sweep(len(terms) - 1, 0, lengths[-1]):
                target.store(j, value, count)
        else:
            with k.when(member == 0):
                target[0] = known[len(terms) - 1]


def over_rows(
    renderer: Renderer, shape: Shape, lengths: Shape, out: Operand, leaves: list[Operand], numbers: Any, **formula: Any
) -> Launch:
    operands = (out, *leaves)
    outer = padded(merged(shape[:-1], *(x.strides[:-1] for x in operands)), traced_rank(len(shape)) - 1, len(operands))
    sizes, *strides = zip(*outer, strict=True)
    out, *found = (
        Operand(flat(x.memory), x.start, (x.strides[-1], *each)) for x, each in zip(operands, strides, strict=True)
    )
    cycles = 40 + max(shape[-1], *lengths) / renderer.lanes * (2 + cost(formula["terms"]) / 4)
    return rows(math.prod(sizes), cycles, sizes, (*lengths, shape[-1]), out, tuple(found), numbers, **formula)
