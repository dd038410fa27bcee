"""3x3 convolution by Winograd's method: a patch of 4x4 outputs takes 36 products where the direct one takes 144.

Which is faster, and with which patch, depends on the image's size, so weights are transformed when first needed.
"""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, Call, HostDevice, Tensor
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.kernels.epilogue import EpilogueArgs
from oarlock_cpu.tasks import Floats, Task
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.products import Axis

SIDES = 2, 4
#: Besides 0 and infinity, a 4x4 patch is interpolated at these and their negatives. 1 and 2 would lose more digits.
NEAR, FAR = 0.625, 1.5
#: A work item has at most this many register tiles of patches.
MAX_TILES = 4

_MIN_CHANNELS, _MAX_CHANNELS = 16, 1024
# Weights beyond the second-level cache arrive at about this many bytes a cycle.
_CACHED_BYTES, _BYTES_A_CYCLE = 400_000, 7


class WinogradArgs(NamedTuple):
    x: Floats
    weight: Floats
    out: Floats
    zeros: Floats
    #: Set to 1 if a result is not finite.
    spoilt: Floats
    batch: int
    vertical: Axis
    horizontal: Axis
    inputs: int
    outputs: int
    block_patches: int
    block_panels: int
    epilogue: EpilogueArgs


def declines(call: Call) -> str | None:
    weight, args = call.operands[1], call.args
    if weight.constant is None or weight.shape[2:] != (3, 3) or args["groups"] != 1:
        return "it has no constant, dense 3x3 filter"
    plain = tuple(args["strides"]) == tuple(args["dilations"]) == (1, 1)
    sized = min(weight.shape[:2]) >= _MIN_CHANNELS and weight.shape[1] <= _MAX_CHANNELS
    return None if plain and sized else "it would not pay"


def _filter_transform(side: int) -> Array:
    points = [0, NEAR, -NEAR, FAR, -FAR] if side == 4 else [0, 1, -1]
    rows = [[p**power / np.prod([p - q for q in points if q != p]) for power in range(3)] for p in points]
    return np.array([*rows, [0, 0, 1]])


_transformed: dict[tuple[int, int], Tensor] = {}


def _weights(packed: Tensor, side: int) -> Tensor:
    key = id(packed.memory), side
    if key not in _transformed:
        _, panels, _, _, inputs, width = packed.shape
        matrix = np.kron(*[_filter_transform(side)] * 2).astype(np.float32)
        result = packed.device.empty((panels, len(matrix), inputs * width), "float32")
        # Not by BLAS, whose threads would go on spinning beside ours.
        np.einsum("pt,ntk->npk", matrix, HostDevice.view(packed).reshape(panels, 9, -1), out=HostDevice.view(result))
        _transformed[key] = result
        weakref.finalize(packed.memory, _transformed.pop, key, None)
    return _transformed[key]


class _Choice(NamedTuple):
    cycles: float
    side: int
    block_patches: int
    block_panels: int
    items: int


def _choice(side: int, batch: int, vertical: Axis, horizontal: Axis, packed: Tensor) -> _Choice:
    _, panels, _, _, inputs, width = packed.shape
    points, rows = (side + 2) ** 2, TILES[width // LANES]
    patches = batch * ceil_div(vertical.size, side) * ceil_div(horizontal.size, side)
    tiles, nbytes = ceil_div(patches, rows), 4 * points * inputs * width * panels
    room = (SCRATCH // 4 // points - 2 * LANES) // (inputs + LANES + width) // rows
    # Small weights stay in the cache, and small blocks then keep the patches there too.
    blocks = ceil_div(tiles, min(room, MAX_TILES if nbytes > _CACHED_BYTES else 2))
    block_patches = ceil_div(tiles, blocks) * rows
    blocks = ceil_div(patches, block_patches)
    # Few blocks are shared out by panels, and each share transforms the input again.
    block_panels = ceil_div(panels, 1 if blocks > 5 or blocks % 2 == 0 else 2)
    shares = ceil_div(panels, block_panels)
    products = tiles * rows * points * inputs * panels * width / LANES * 0.55
    transforms = patches * points * (shares * inputs + panels * width) / LANES * 3.5
    waiting = nbytes * (1 + blocks / 4) / _BYTES_A_CYCLE if nbytes > _CACHED_BYTES else 0
    return _Choice(max(products, waiting) + transforms, side, block_patches, block_panels, blocks * shares)


def task(direct: Task, packed: Tensor, spoilt: Tensor) -> Task | None:
    """Return the task that does the same as `direct`, if it is faster."""
    args: Any = direct.args
    best = min(_choice(side, args.batch, args.vertical, args.horizontal, packed) for side in SIDES)
    if best.cycles > 0.95 * direct.items * direct.cycles:
        return None
    tensors = args.x, _weights(packed, best.side), args.out, args.zeros, spoilt
    sizes = args.batch, args.vertical, args.horizontal, args.inputs, args.outputs
    fast = WinogradArgs._make([*tensors, *sizes, best.block_patches, best.block_panels, args.epilogue])
    loop = "winograd", "build", *direct.loop[2:], best.side
    return Task(loop, fast, best.items, best.cycles / best.items)
