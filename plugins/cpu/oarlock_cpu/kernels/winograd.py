"""3x3 convolution by Winograd's method.

Whether it beats the direct one, and with which patch, depends on the image's size, so weights are transformed when
first needed.
"""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from oarlock import HostDevice, Tensor
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.kernels.epilogue import EpilogueArgs
from oarlock_cpu.tasks import Floats, Task
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.products import Axis
from oarlock_ops.toolkit.winograd import SIDES, transform_filter

#: A work item has at most this many register tiles of patches.
MAX_TILES = 4

# Weights beyond the second-level cache arrive at about this many bytes a cycle.
_CACHED_BYTES, _BYTES_A_CYCLE = 400_000, 7


class WinogradArgs(NamedTuple):
    x: Floats
    weight: Floats
    out: Floats
    zeros: Floats
    #: The filter as the direct method takes it.
    taps: Floats
    batch: int
    vertical: Axis
    horizontal: Axis
    inputs: int
    outputs: int
    block_patches: int
    block_panels: int
    epilogue: EpilogueArgs


_transformed: dict[tuple[int, int], Tensor] = {}


def _weights(packed: Tensor, side: int) -> Tensor:
    key = id(packed.memory), side
    if key not in _transformed:
        _, panels, _, _, inputs, width = packed.shape
        result = packed.device.empty((panels, (side + 2) ** 2, inputs * width), "float32")
        transform_filter(HostDevice.view(packed), side, out=HostDevice.view(result))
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


def task(direct: Task, packed: Tensor) -> Task | None:
    """Return the task that does the same as `direct`, if it is faster."""
    args: Any = direct.args
    best = min(_choice(side, args.batch, args.vertical, args.horizontal, packed) for side in SIDES)
    if best.cycles > 0.95 * direct.items * direct.cycles:
        return None
    tensors = args.x, _weights(packed, best.side), args.out, args.zeros, packed
    sizes = args.batch, args.vertical, args.horizontal, args.inputs, args.outputs
    fast = WinogradArgs._make([*tensors, *sizes, best.block_patches, best.block_panels, args.epilogue])
    loop = "winograd", "build", *direct.loop[2:], best.side
    return Task(loop, fast, best.items, best.cycles / best.items)
