"""The instruction set: all that a kernel can do. NumPy does each tile's arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from oarlock import Array, BoundCall, KernelSpec, OarlockError
from oarlock_ops.kernels.elementwise import Elementwise
from oarlock_ops.kernels.movement import check_indices
from oarlock_ops.shapes import Shape
from oarlock_xpu.chips.description import Chip
from oarlock_xpu.hardware.costs import Meter
from oarlock_xpu.hardware.memory import AddressSpace, TensorCells
from oarlock_xpu.hardware.regions import Region
from oarlock_xpu.hardware.scratchpad import Scratchpad, Tile

#: The ways in which `reduce`, `scan`, `accumulate` and `scatter` combine elements.
MODES: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply, "max": np.maximum, "min": np.minimum}


def _combiner(mode: str) -> np.ufunc:
    if mode not in MODES:
        raise OarlockError(f"expected a mode among {', '.join(MODES)}, found {mode!r}")
    return MODES[mode]


def accumulator_dtype(dtype: str) -> str:
    return "float32" if dtype == "float16" else dtype


class Core:
    """The DMA engine, matrix unit and vector unit, for the length of one kernel call."""

    def __init__(self, chip: Chip, space: AddressSpace, meter: Meter, call: BoundCall) -> None:
        self._meter, self._call = meter, call
        self._dtypes = frozenset(map(np.dtype, chip.dtypes))
        self._pad = Scratchpad(chip.scratchpad_bytes)
        self._outputs = {x: TensorCells(space, x, f"output {index}") for index, x in enumerate(call.outputs)}
        for cells in self._outputs.values():
            cells.forget()  # the arena holds an earlier tensor's bytes here
        inputs = {x: TensorCells(space, x, f"input {index}") for index, x in enumerate(call.inputs) if x is not None}
        self._operands = inputs | self._outputs
        self._generator: np.random.Generator | None = None

    def run(self, program: Callable[[Core, BoundCall], None]) -> None:
        self._meter.launch()
        try:
            with np.errstate(all="ignore"), self.frame():
                program(self, self._call)
            for cells in self._outputs.values():
                cells.require_complete()
        except BaseException:
            for cells in self._outputs.values():
                cells.forget()
            raise

    # The scratchpad.

    def frame(self) -> AbstractContextManager[None]:
        """Free, at the end of a `with` statement, the tiles that were made in it."""
        return self._pad.frame()

    def room(self, tiles: int, *dtypes: str) -> int:
        """Return how many elements each of so many tiles may have, in any of these dtypes or their accumulators'."""
        itemsize = max(np.dtype(accumulator_dtype(dtype)).itemsize for dtype in dtypes)
        return max(1, (self._pad.nbytes - self._pad.used) // (tiles * itemsize))

    def _hold(self, values: Any) -> Tile:
        values = np.asarray(values)
        if values.dtype not in self._dtypes:
            raise OarlockError(f"this chip has no {values.dtype}")
        return self._pad.hold(values)

    def _require_room(self, shape: Shape, dtype: str) -> None:
        self._pad.require_room(math.prod(shape) * np.dtype(dtype).itemsize)

    # DMA.

    def _source(self, region: Region) -> TensorCells:
        if region.tensor not in self._operands:
            raise OarlockError(f"stray read: at byte {region.tensor.offset:,} is none of the call's tensors")
        return self._operands[region.tensor]

    def _target(self, region: Region, values: Array) -> TensorCells:
        if region.tensor not in self._outputs:
            what = self._operands.get(region.tensor) or f"a tensor at byte {region.tensor.offset:,}"
            raise OarlockError(f"stray write: it writes {what}, which is not an output of the call")
        if values.dtype != region.tensor.dtype:
            raise OarlockError(f"DMA does not convert: expected a {region.tensor.dtype} tile, found {values.dtype}")
        return self._outputs[region.tensor]

    def load(self, region: Region) -> Tile:
        """Copy a region into a new tile."""
        self._require_room(region.shape, region.tensor.dtype)
        values = self._source(region).read(region)
        self._meter.dma(values.nbytes)
        return self._hold(values)

    def store(self, region: Region, tile: Tile) -> None:
        """Copy a tile, which broadcasts, into a region of an output."""
        values = self._pad.values(tile)
        self._target(region, values).write(region, values)
        self._meter.dma(math.prod(region.shape) * values.itemsize)

    def _offsets(self, region: Region, indices: Tile, axis: int) -> Array:
        positions = self._pad.values(indices)
        if positions.dtype.kind != "i" or positions.ndim != len(region.shape):
            raise OarlockError(f"expected integer indices of rank {len(region.shape)}, found {positions.dtype}")
        check_indices(positions, region.shape[axis])
        grid = np.indices([1 if other == axis else size for other, size in enumerate(region.shape)], sparse=True)
        lines = sum(part * stride for part, stride in zip(grid, region.strides, strict=True))
        return np.asarray(region.start + lines + positions.astype(np.int64) * region.strides[axis])

    def gather(self, region: Region, indices: Tile, axis: int) -> Tile:
        """Load, from each line of a region along an axis, the positions that a tile gives. Its other axes broadcast."""
        cells = self._source(region)
        cells.require_inside(region, "reads")
        values = cells.read_at(self._offsets(region, indices, axis))
        self._meter.dma(values.nbytes)
        return self._hold(values)

    def scatter(self, region: Region, indices: Tile, tile: Tile, axis: int, mode: str = "assign") -> None:
        """The reverse of `gather`. Elements apply in order; any mode but "assign" combines them with what is there."""
        values = self._pad.values(tile)
        cells = self._target(region, values)
        cells.require_inside(region, "writes")
        offsets, values = np.broadcast_arrays(self._offsets(region, indices, axis), values)
        cells.write_at(offsets.ravel(), values.ravel(), None if mode == "assign" else _combiner(mode))
        self._meter.dma(values.nbytes * (1 if mode == "assign" else 2))

    def table(self, values: Array) -> Tile:
        """Load numbers that come with the launch, such as a table made from shapes."""
        self._meter.dma(values.nbytes)
        return self._hold(values.copy())

    # The matrix unit.

    def matmul(self, a: Tile, b: Tile, into: Tile) -> None:
        """Add [..., M, K] times [..., K, N] to an accumulator. That of float16 is float32."""
        left, right, total = map(self._pad.values, (a, b, into))
        if left.dtype != right.dtype or total.dtype != accumulator_dtype(a.dtype):
            raise OarlockError(f"cannot add {a.dtype} times {b.dtype} to {into.dtype}")
        if (a.shape[-2:-1], a.shape[-1:], b.shape[-1:]) != (into.shape[-2:-1], b.shape[-2:-1], into.shape[-1:]):
            raise OarlockError(f"cannot add {list(a.shape)} times {list(b.shape)} to {list(into.shape)}")
        left, right = left.astype(total.dtype, copy=False), right.astype(total.dtype, copy=False)
        shape = left.shape[:-1]
        if right.ndim == 2:
            left = left.reshape(math.prod(shape), left.shape[-1])
        product = left @ right
        self._meter.matrix(math.prod(product.shape[:-2]), left.shape[-2], left.shape[-1], right.shape[-1])
        total += product.reshape(*shape, right.shape[-1]) if right.ndim == 2 else product

    # The vector unit.

    def fill(self, shape: Shape, value: Any, dtype: str) -> Tile:
        self._require_room(shape, dtype)
        self._meter.vector(math.prod(shape))
        return self._hold(np.full(shape, value, dtype))

    def apply(self, spec: KernelSpec[Any], *operands: Tile, **args: Any) -> Tile:
        """Compute an elementwise spec's function of tiles, which broadcast."""
        if not isinstance(spec, Elementwise) or spec.reference_kernel is None:
            raise OarlockError(f"the vector unit computes elementwise specs only, found {spec.name}")
        result = self._hold(np.array(spec.reference_kernel(*map(self._pad.values, operands), **args)))
        self._meter.vector(math.prod(result.shape))
        return result

    def convert(self, tile: Tile, dtype: str) -> Tile:
        """Return the tile in a dtype: itself, if that is its own."""
        values = self._pad.values(tile)
        if values.dtype == dtype:
            return tile
        self._meter.vector(values.size)
        return self._hold(values.astype(dtype))

    def accumulate(self, mode: str, into: Tile, tile: Tile, factor: Tile | None = None) -> None:
        """Combine a tile, or its product with a factor, into an accumulator. Both broadcast."""
        total, values = self._pad.values(into), self._pad.values(tile)
        if factor is not None:
            values = np.multiply(values, self._pad.values(factor), dtype=total.dtype)
        _combiner(mode)(total, values, out=total)
        self._meter.vector(total.size)

    def reduce(self, mode: str, tile: Tile, axes: Shape) -> Tile:
        """Combine along axes, which keep size 1, into the accumulator's dtype. A sum is rounded only once."""
        values, dtype = self._pad.values(tile), accumulator_dtype(tile.dtype)
        exact = "float64" if (mode, dtype) == ("add", "float32") else dtype
        self._meter.vector(values.size)
        return self._hold(np.array(_combiner(mode).reduce(values, axes, exact, keepdims=True), dtype))

    def scan(self, mode: str, tile: Tile, axis: int) -> Tile:
        """Combine each element with all before it along an axis, into the accumulator's dtype."""
        values = self._pad.values(tile)
        self._meter.vector(values.size)
        return self._hold(_combiner(mode).accumulate(values, axis, accumulator_dtype(tile.dtype)))

    def seed(self, key: Tile) -> None:
        """Make this call's random numbers depend on some integers alone."""
        self._generator = np.random.default_rng(self._pad.values(key).astype(np.uint32).ravel())

    def random(self, shape: Shape) -> Tile:
        """Draw float32 numbers in [0, 1)."""
        self._require_room(shape, "float32")
        self._generator = self._generator or np.random.default_rng()
        self._meter.vector(math.prod(shape))
        return self._hold(self._generator.random(shape, np.float32))
