"""What devices share of Winograd's method, which takes 4x4 outputs of a 3x3 filter from 36 products in place of 144."""

from __future__ import annotations

import numpy as np

from oarlock import Array, Call

#: The sides that a patch of outputs may have.
SIDES = 2, 4
#: Besides 0 and infinity, a side of 4 is interpolated at these and their negatives. 1 and 2 would lose more digits.
NEAR, FAR = 0.625, 1.5
#: Every output of a patch errs by about a millionth of its largest. So a patch is done directly if it is not finite,
#: or if all the channels of some pixel are this many times smaller than that.
MAX_CONTRAST = 32.0


def declines_winograd(call: Call) -> str | None:
    """Return why the method does not apply to a convolution, or None."""
    weight, args = call.operands[1], call.args
    if weight.constant is None or weight.shape[2:] != (3, 3) or args["groups"] != 1:
        return "its filter is not constant, 3x3 and dense"
    if (*args["strides"], *args["dilations"]) != (1, 1, 1, 1):
        return "it is strided or dilated"
    return None if all(16 <= channels <= 1024 for channels in weight.shape[:2]) else "its channels are too few or many"


def transform_filter(packed: Array, side: int, out: Array | None = None) -> Array:
    """Turn a filter of [1, panels, 3, 3, inputs, width] into [panels, points, inputs * width]."""
    roots = np.array([0, 1, -1] if side == 2 else [0, NEAR, -NEAR, FAR, -FAR])
    divisors = (roots[:, None] - roots + np.eye(len(roots))).prod(1, keepdims=True)
    line = np.vstack([roots[:, None] ** np.arange(3) / divisors, [0, 0, 1]])
    matrix, taps = np.kron(line, line).astype(np.float32), packed.reshape(packed.shape[1], 9, -1)
    with np.errstate(all="ignore"):  # einsum, unlike BLAS, starts no threads that would spin beside a device's
        return np.einsum("pt,ntk->npk", matrix, taps, out=out)
