"""For devices that tune their own convolutions: the transforms of Winograd's method, along one line of a patch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from oarlock_lang.language.functions import fma
from oarlock_lang.language.values import Expr
from oarlock_ops.toolkit.winograd import ROOTS, Cut, line_matrix


def _by_polynomial(d: Sequence[Expr], roots: Sequence[float]) -> Expr:
    """Weigh terms by the coefficients, lowest first, of the polynomial that is zero at the squares of some roots."""
    total = d[len(roots)]
    for x, factor in zip(d[: len(roots)][::-1], np.atleast_1d(np.poly(np.square(roots)))[1:].tolist(), strict=True):
        total = fma(x, factor, total)
    return total


def to_points(d: Sequence[Expr]) -> list[Expr]:
    """Turn 1, 4, 6 or 8 inputs into as many points."""
    if len(d) == 1:
        return list(d)
    roots, middle = ROOTS[len(d)], []
    for root in roots:
        even, odd = (_by_polynomial(d[n::2], [other for other in roots if other != root]) for n in (2, 1))
        middle += [fma(odd, root, even), fma(odd, -root, even)]
    return [_by_polynomial(d[::2], roots), *middle, _by_polynomial(d[1::2], roots)]


def taps_to_points(g: Sequence[Expr], span: int) -> list[Expr]:
    """Turn three taps of a filter into 4 or 6 points."""
    matrix = line_matrix(Cut(span - 2, 3)).tolist()
    found = [g[0] * matrix[0][0]]
    for first, second, third in matrix[1:-1:2]:  # the next point is at the opposite root
        even = fma(g[0], first, g[2] * third)
        found += [fma(g[1], second, even), fma(g[1], -second, even)]
    return [*found, g[2]]


def from_points(m: Sequence[Expr], side: int) -> list[Expr]:
    """Turn the products at 1, 4, 6 or 8 points into `side` outputs."""
    if len(m) == 1:
        return list(m)
    pairs, found = [(a + b, a - b) for a, b in zip(m[1:-1:2], m[2::2], strict=True)], []
    for n in range(side):
        total = m[0] if n == 0 else m[-1] if n == side - 1 else None
        for pair, root in zip(pairs, ROOTS[len(m)], strict=True):
            total = pair[n % 2] * root**n if total is None else fma(pair[n % 2], root**n, total)
        found.append(total)
    return found  # type: ignore[return-value]
