"""Quantization in two steps."""

import numpy as np

from probes import Table, dynamic, floats, grid, ints, probe, weight
from probes.tables.quantization import HALVES, scales


def probes() -> Table:
    average, observer = "fake_quantize_moving_average_abs_max", "moving_average_abs_max_scale"
    for attrs in grid(bit_length=[8, 4], round_type=[None, 0]):
        yield probe("fake_quantize_abs_max", X=dynamic(floats(3, 4)), **attrs)
        yield probe(average, X=floats(3, 4), InScale=scales(), InAccum=scales(), InState=scales(), **attrs)
        for op in (average, "fake_quantize_range_abs_max"):
            yield probe(op, X=HALVES, InScale=np.array([127], "float32"), is_test=True, outputs="Out", **attrs)
        for axis in (0, 1):
            yield probe("fake_channel_wise_quantize_abs_max", X=weight(floats(2, 3, 2)), quant_axis=axis, **attrs)
    yield probe("fake_quantize_abs_max", X=np.zeros(2, "float32"))
    yield probe(observer, X=floats(2, 3), InAccum=scales(), InState=scales(), moving_rate=0.5)
    yield probe(observer, X=floats(2, 3), is_test=True, outputs="Out")
    for dtype in ("float32", "float64"):
        yield probe("fake_dequantize_max_abs", X=floats(2, 3, dtype=dtype), Scale=floats(1, dtype=dtype), max_range=7.0)
    yield probe("dequantize_abs_max", X=ints(2, 3, dtype="int8"), Scale=scales(), max_range=127.0)
    channels = "fake_channel_wise_dequantize_max_abs"
    for axis in (0, 1):
        yield probe(channels, X=dynamic(floats(2, 3, 4)), Scales=[scales(2 + axis)], quant_axis=axis)
        yield probe(channels, X=floats(2, 3, 4), Scales=[scales(3), scales()], quant_axis=axis, quant_bits=[8, 4])
    yield probe(
        channels, X=floats(2, 3, 4), Scales=[scales(4), scales()], quant_axis=1, quant_bits=[8, 8], x_num_col_dims=2
    )
    yield probe(channels, X=floats(2, 3), Scales=[scales(3)], refused=True)
