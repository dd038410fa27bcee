"""What becomes of the exact sums of bytes: they are scaled to floats, and then taken to the next layer's steps."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall
from oarlock_cpu import host, tiles
from oarlock_cpu.host import LANES
from oarlock_lang import Tracer, at_most, bitcast, cast, copysign, flat, fma, where
from oarlock_lang.epilogues import Epilogue, Terms, epilogue_of
from oarlock_ops.kernels.quantization import Grid

# Adding a whole half would also take the float below 0.5 to 1.
_NEARLY_HALF = float(np.nextafter(np.float32(0.5), np.float32(0)))
# A sum with this is rounded to a whole number, which is in its low bits.
_ROUNDER = 1.5 * 2**23


def _narrowed(k: Tracer, first: Any, second: Any) -> Any:
    """Return the low bytes of two vectors of AVX2, in half the instructions that LLVM finds."""
    text = "vpshufb $3, $1, $0; vpshufb $3, $2, %ymm15; vpunpckldq %ymm15, $0, $0; vpermd $0, $4, $0"
    constants = "<8 x i32> splat (i32 u0x0C080400), <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 0, i32 0, i32 0, i32 0>"
    template = f'call <32 x i8> asm "{text}", "=&x,x,x,x,x,~{{{{ymm15}}}}"({{0}}, {{1}}, {constants})'
    return k.native(template, "uint8", first, second, lanes=32).part(0, 16)


class Steps(NamedTuple):
    """A grid. Its ends are less `zero`. Halves go to even steps, unless there is a nudge."""

    zero: Any
    low: Any
    high: Any
    nudge: Any

    @classmethod
    def of(cls, grid: Grid) -> Steps:
        ends = float(grid.low - grid.zero), float(grid.high - grid.zero)
        return cls(np.int32(grid.zero), *ends, _NEARLY_HALF if grid.away else None)

    def bytes(self, k: Tracer, row: Any) -> list[Any]:
        """The steps are the low bytes of the results."""
        found = [(bitcast if self.nudge is None else cast)(self._moved(x), "int32") for x in row]
        if host.CPU == "x86-64-v3" and (len(row), LANES) == (2, 8):
            return [_narrowed(k, *found) + cast(self.zero, "uint8")]
        return [x + self.zero for x in found]

    def centred(self, x: Any) -> Any:
        """Return the step less `zero`, as a float."""
        x = self._moved(x)
        return x - _ROUNDER if self.nudge is None else cast(cast(x, "int32"), "float32")

    def _moved(self, x: Any) -> Any:
        x = at_most(where(x > self.low, x, self.low), self.high)
        return x + (_ROUNDER if self.nudge is None else copysign(self.nudge, x))


class Scaling(NamedTuple):
    """The input's zero point, the factors that make floats of the sums, and their grid. Each may be None."""

    zero: Any
    factors: Any
    steps: Any
    #: For a quantized addition: its other operand, the two factors, the shift and its own steps.
    then: Any

    def finish(self, k: Tracer, sums: Any, epilogue: Epilogue, activation: Terms, *place: Any) -> None:
        out, targets, column, columns = place
        if self.factors is None:
            tiles.store(k, [[cast(x, "int32") for x in row] for row in sums], *place)
            return
        vectors = len(sums[0])
        biases = epilogue.begin(k, column, [LANES] * vectors)
        pairs = list(zip(tiles.load_row(self.factors.at(column), vectors), biases, strict=True))
        tile = [[k.var(fma(cast(x, "float32"), *pair)) for x, pair in zip(row, pairs, strict=True)] for row in sums]
        tiles.finish(k, tile, epilogue, activation, out, targets, column, columns, self.steps and self._quantized)

    def _quantized(self, k: Tracer, row: Any, offset: Any) -> Any:
        if self.then is None:
            return self.steps.bytes(k, row)
        residual, first, second, shift, steps = self.then
        others = (fma(cast(x, "float32"), second, shift) for x in tiles.load_row(residual.at(offset), len(row)))
        return steps.bytes(k, [fma(self.steps.centred(x), first, y) for x, y in zip(row, others, strict=True)])


def following(call: BoundCall) -> tuple[Scaling, Epilogue, Terms]:
    """Return all that follows the sums of a call."""
    inputs: Any = call.inputs
    (x, _, zero, factors, bias, residual, *_), grid, then = inputs, call.args["grid"], call.args["then"]
    if then:
        numbers = map(float, (then.first, then.second, then.shift + grid.zero * then.first))
        residual, then = None, (flat(residual), *numbers, Steps.of(then.grid))
    scaling = Scaling(zero and flat(zero), factors, grid and Steps.of(grid), then)
    epilogue, activation = epilogue_of(call, x._replace(dtype="float32"), bias, residual)
    # Layers of bytes are so short that even the branches around unused parts show.
    epilogue = epilogue._replace(has_residual=epilogue.has_residual or None, is_affine=epilogue.is_affine or None)
    return scaling, epilogue, activation
