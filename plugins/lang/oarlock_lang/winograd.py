"""For devices that tune their own convolutions: the transforms of Winograd's method, along one line of a patch."""

from __future__ import annotations

from collections.abc import Sequence

from oarlock_lang.language.functions import fma
from oarlock_lang.language.values import Expr
from oarlock_ops.toolkit.winograd import FAR, NEAR


def to_points(d: Sequence[Expr]) -> list[Expr]:
    """Turn 4 or 6 inputs into as many points."""
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    first, last = (fma(d[n], (NEAR * FAR) ** 2, fma(d[n + 2], -(NEAR**2) - FAR**2, d[n + 4])) for n in (0, 1))
    middle = []
    for root, other in (NEAR, FAR), (FAR, NEAR):
        even, odd = fma(d[2], -(other**2), d[4]), fma(d[1], -(other**2), d[3])
        middle += [fma(odd, root, even), fma(odd, -root, even)]
    return [first, *middle, last]


def from_points(m: Sequence[Expr]) -> list[Expr]:
    """Turn the products at 4 or 6 points into two fewer outputs."""
    even, odd = m[1] + m[2], m[1] - m[2]
    if len(m) == 4:
        return [m[0] + even, odd + m[3]]
    far_even, far_odd = m[3] + m[4], m[3] - m[4]
    middle = fma(odd, NEAR, far_odd * FAR), fma(even, NEAR**2, far_even * FAR**2)
    return [m[0] + even + far_even, *middle, fma(odd, NEAR**3, fma(far_odd, FAR**3, m[5]))]
