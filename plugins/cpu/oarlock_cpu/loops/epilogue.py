"""Activations, and what happens to a tile between its sums and its store."""

from __future__ import annotations

import math
from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels import epilogue as forms
from oarlock_cpu.kernels.epilogue import Activation, EpilogueArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.memory import at, is_given
from oarlock_cpu.loops.tiles import (
    at_least,
    at_most,
    chosen,
    exp,
    filled,
    floats_in,
    fma,
    less,
    load,
    load_dense,
    load_row,
    room_for,
    sqrt,
    store,
    store_dense,
    store_row,
    zeros,
)

_CUBIC = 2 * math.sqrt(2 / math.pi)


@helper
def activated(x: Any, activation: Activation) -> Any:
    """Apply one of the piecewise polynomial forms."""
    form, low, high, slope, offset = activation
    if form == forms.CLIP:
        return at_most(at_least(x, low), high)
    if form == forms.GATED_RAMP:
        return x * at_most(at_least(fma(x, slope, offset), low), high)
    if form == forms.RAMP:
        return at_most(at_least(fma(x, slope, offset), low), high)
    if form == forms.LEAKY:
        return chosen(x, x * slope, less(filled(x, 0.0), x))
    return x


@helper
def _normal_logit(x: Any) -> Any:
    """The u for which sigmoid(u) is the normal distribution function of x, to 6e-8: a minimax fit on [0, 6]."""
    square = at_most(x * x, 36.0)
    series = fma(fma(fma(square, 3.6244508e-9, -2.67599186e-7), square, 7.9522982e-6), square, -1.10612769e-4)
    return fma(fma(fma(series, square, -6.56484245e-5), square, 0.0726672763), square, 1.59576938) * x


@helper
def curved(x: Any, form: int) -> Any:
    """Apply one of the forms from SIGMOID on."""
    if form == forms.SQRT:
        return sqrt(x)
    if form == forms.TANH:
        square = x * x  # near 0 the quotient loses its digits, and the series has them all
        series = fma(fma(fma(square, -17 / 315, 2 / 15), square, -1 / 3) * square, x, x)
        return chosen(series, 1.0 - 2.0 / (exp(x + x) + 1.0), less(square, 0.04))
    gate = x
    if form == forms.GELU:
        gate = _normal_logit(x)
    elif form == forms.GELU_TANH:
        gate = fma(x * x, 0.044715 * _CUBIC, _CUBIC) * x
    return (filled(x, 1.0) if form == forms.SIGMOID else x) / (exp(0.0 - gate) + 1.0)


@helper
def begin(tile: Any, epilogue: EpilogueArgs, column: int) -> Any:
    """Return a tile of zeros as sums start: with the bias, if there is one."""
    return filled(tile, load_row(tile, at(epilogue.bias, column))) if is_given(epilogue.bias) else tile


@helper
def finish(tile: Any, epilogue: EpilogueArgs, out: Any, offsets: Any, column: int, columns: int) -> None:
    """Apply the rest of the epilogue, and store `columns` of row `r` at `out + offsets[r] + column`."""
    if is_given(epilogue.residual):
        tile += load(tile, at(epilogue.residual, column), offsets)
    if epilogue.activation.form < forms.SIGMOID:
        tile = activated(tile, epilogue.activation)
    else:  # these need more registers than a whole tile leaves
        like = zeros(1, 4)
        spilt = room_for(tile, like)
        store_dense(tile, spilt)
        for start in range(0, floats_in(tile), 4 * LANES):
            store_row(curved(load_row(like, at(spilt, start)), epilogue.activation.form), at(spilt, start), 4 * LANES)
        tile = load_dense(tile, spilt)
    if epilogue.is_affine:
        tile = fma(tile, epilogue.scale, epilogue.shift)
    store(tile, at(out, column), offsets, columns)
