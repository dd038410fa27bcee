"""What devices share of Winograd's method, which takes 4x4 outputs of a 3x3 filter from 36 products in place of 144."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oarlock import Array, Call

#: The sides that a patch of outputs may have.
SIDES = 2, 4
#: An axis of so many points is interpolated at 0, infinity, these and their negatives. Other roots lose more digits.
ROOTS = {4: (1.0,), 6: (0.625, 1.5), 8: (0.5, 1.0, 2.0)}
#: Every output of a patch errs by some millionths of its largest. So a patch is done directly if it is not finite,
#: or if all the channels of some pixel are this many times smaller than that.
MAX_CONTRAST = 32.0
# The error also grows with the filter.
_MAX_TAPS_FOR_EIGHT = 49


def declines_winograd(call: Call, any_window: bool = False) -> str | None:
    """Return why the method does not apply to a convolution, or None. Else it must be 3x3, and not dilated."""
    weight, args = call.operands[1], call.args
    if weight.constant is None or args["groups"] != 1 or tuple(args["strides"]) != (1, 1):
        return "it is strided, or its filter is not constant and dense"
    fits = max(weight.shape[2:]) > 1 and all(taps == 1 or 3 <= taps <= 15 for taps in weight.shape[2:])
    if not (fits if any_window else (*weight.shape[2:], *args["dilations"]) == (3, 3, 1, 1)):
        return "its window does not suit the method"
    return None if all(16 <= channels <= 1024 for channels in weight.shape[:2]) else "its channels are too few or many"


class Cut(NamedTuple):
    """One axis of a patch: it gives `side` outputs, and takes the filter in `pieces` of `taps` each."""

    side: int
    taps: int
    pieces: int = 1

    @property
    def span(self) -> int:
        return self.side + self.taps - 1


def cuts_for(window: Sequence[int]) -> list[tuple[Cut, ...]]:
    """Return the patches worth trying. Eight points double the error of six, so only one axis may have them."""

    def best(taps: int, most: int) -> Cut:
        cuts = [Cut(side, each, -(-taps // each)) for side, each in ((2, 5), (3, 4), (4, 3), (4, 5), (5, 4))]
        allowed = (cut for cut in cuts if cut.span <= most)
        return Cut(1, 1) if taps == 1 else min(allowed, key=lambda cut: cut.pieces * cut.span / cut.side)

    height, width = window
    if height == width == 3:
        return [(Cut(side, 3),) * 2 for side in SIDES]
    most = 8 if height * width <= _MAX_TAPS_FOR_EIGHT else 6
    across = best(width, most)
    wide = best(height, 6 if across.span == 8 else most), across
    return list(dict.fromkeys([(best(height, 6), best(width, 6)), wide]))


def line_matrix(cut: Cut) -> Array:
    """Return the matrix that turns the taps along one axis into points."""
    roots = np.array([0, *(x for root in ROOTS[cut.span] for x in (root, -root))] if cut.span > 1 else [])
    divisors = (roots[:, None] - roots + np.eye(len(roots))).prod(1, keepdims=True)
    return np.vstack([roots[:, None] ** np.arange(cut.taps) / divisors, np.eye(cut.taps)[-1]])


def transform_filter(packed: Array, cuts: Sequence[Cut], out: Array | None = None) -> Array:
    """Turn a filter of [1, panels, *window, inputs, width] into [pieces, panels, points, inputs * width]."""
    (down, across), (_, panels, height, width, *rest) = cuts, packed.shape
    matrix = np.kron(line_matrix(down), line_matrix(across)).astype(np.float32)
    taps = packed.reshape(panels, height, width, -1)
    if out is None:
        out = np.empty((down.pieces * across.pieces, panels, len(matrix), math.prod(rest)), np.float32)
    for piece, (y, x) in zip(out, np.ndindex(down.pieces, across.pieces), strict=True):
        some = taps[:, y * down.taps : (y + 1) * down.taps, x * across.taps : (x + 1) * across.taps]
        columns = matrix.reshape(-1, down.taps, across.taps)[:, : some.shape[1], : some.shape[2]]
        with np.errstate(all="ignore"):  # einsum, unlike BLAS, starts no threads that would spin beside a device's
            np.einsum("pyx,nyxk->npk", columns, some, out=piece)
    return out
