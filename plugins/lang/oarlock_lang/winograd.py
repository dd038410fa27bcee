"""For devices that tune their own convolutions: the transforms of Winograd's method, along one line of a patch."""

from __future__ import annotations

from collections.abc import Sequence

from oarlock_lang.language.functions import fma
from oarlock_lang.language.values import Expr
from oarlock_ops.toolkit.winograd import FAR, NEAR, Cut, line_matrix


def to_points(d: Sequence[Expr]) -> list[Expr]:
    """Turn 1, 4 or 6 inputs into as many points."""
    if len(d) == 1:
        return list(d)
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    first, last = (fma(d[n], (NEAR * FAR) ** 2, fma(d[n + 2], -(NEAR**2) - FAR**2, d[n + 4])) for n in (0, 1))
    middle = []
    for root, other in (NEAR, FAR), (FAR, NEAR):
        even, odd = fma(d[2], -(other**2), d[4]), fma(d[1], -(other**2), d[3])
        middle += [fma(odd, root, even), fma(odd, -root, even)]
    return [first, *middle, last]


def taps_to_points(g: Sequence[Expr], span: int) -> list[Expr]:
    """Turn three taps of a filter into 4 or 6 points."""
    matrix = line_matrix(Cut(span - 2, 3)).tolist()
    found = [g[0] * matrix[0][0]]
    for first, second, third in matrix[1:-1:2]:  # the next point is at the opposite root
        even = fma(g[0], first, g[2] * third)
        found += [fma(g[1], second, even), fma(g[1], -second, even)]
    return [*found, g[2]]


def from_points(m: Sequence[Expr], side: int) -> list[Expr]:
    """Turn the products at 1, 4 or 6 points into `side` outputs."""
    if len(m) == 1:
        return list(m)
    even, odd = m[1] + m[2], m[1] - m[2]
    if len(m) == 4:
        return [m[0] + even, odd + m[3]]
    pairs = (even, m[3] + m[4]), (odd, m[3] - m[4])
    found = [m[0] + even + pairs[0][1]]
    for n in range(1, side):
        near, far = pairs[n % 2]
        found.append(fma(near, NEAR**n, fma(far, FAR**n, m[5]) if n == side - 1 else far * FAR**n))
    return found
