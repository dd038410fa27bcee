"""Ops that Paddle's releases define differently, at the values where that shows."""

from typing import Any

import numpy as np

from oarlock import dtype_code
from probes import Table, dynamic, floats, grid, i32, i64, probe, weight

INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def probes() -> Table:
    for part in (numbers, indices, slices, windows, interpolation, sampling, quantization, shapes):
        yield from part()


def numbers() -> Table:
    for dtype in ("float32", "float64"):
        halves = np.array([-2.5, -0.5, 0.5, 1.5, 2.5, 0.125, 0.375, 25, 35, 1234.567, 0.49999997], dtype)
        for decimals in (None, 0, 2, -1):
            yield probe("round", X=halves, decimals=decimals)
        for op in ("equal", "not_equal"):
            yield probe(
                op,
                X=np.array([0, 1e-9, 2e-15, 5e-16, 1e-20, np.inf, np.nan], dtype),
                Y=np.array([[0], [np.inf]], dtype),
            )
    edges = np.array([-2, -1, -0.5, 0, 0.5, 1, 2], "float32")
    for threshold in (0.0, 0.5, 1.0):
        yield probe("hard_shrink", X=edges, threshold=threshold)
        yield probe("thresholded_relu", X=edges, threshold=threshold, value=-3.0)
    for attrs in grid(dim=[0, -1], exclusive=[False, True], reverse=[False, True]):
        yield probe("cumprod", X=dynamic(floats(3, 4)), **attrs)
    for attrs in grid(bias_after_scale=[True, False], ScaleTensor=[None, floats(1)]):
        yield probe("scale", X=floats(2, 3), BiasTensor=floats(1), scale=2.0, bias=0.5, since="3.0.0", **attrs)
    for start, end, step in [(5, 2, 1), (2, 5, -1), (2, 2, 1)]:
        for dtype in ("int64", "float32"):
            bounds = {"Start": start, "End": end, "Step": step}
            yield probe("range", **{name: np.array([bound], dtype) for name, bound in bounds.items()})


def indices() -> Table:
    x, index = floats(4, 3), i64([-1, 0, -3])
    for axis in (0, 1):
        yield probe("gather", X=dynamic(x), Index=index, axis=axis)
        yield probe("index_select", X=dynamic(x), Index=index, dim=axis)
        for picks in (i64([[-1, 0, -2]] * 4), i64([[1, 0], [2, 1]]), i64([[1, 0, 2]])):
            since = "3.0.0" if picks.min() < 0 else "2.6.2"
            yield probe("take_along_axis", Input=dynamic(x), Index=picks, Axis=axis, since=since)
            for reduce in ("assign", "add", "mul"):
                values = floats(*picks.shape)
                yield probe("put_along_axis", Input=x, Index=picks, Value=values, Axis=axis, Reduce=reduce, since=since)
    yield probe("gather_nd", X=x, Index=i64([[-1, -3], [1, -1]]))
    yield probe("scatter_nd_add", X=x, Index=i64([[-1, -3], [3, 0]]), Updates=floats(2))
    for overwrite in (True, False):
        yield probe("scatter", X=x, Ids=index, Updates=floats(3, 3), overwrite=overwrite)
    whole = np.array([[1, -2, 3], [-4, 5, -6]], "int32")
    yield probe("put_along_axis", Input=whole, Index=i64([[0, 0, 1]] * 2), Value=whole - 2, Axis=1, Reduce="mean")


def slices() -> Table:
    x = np.arange(10, dtype="float32").reshape(2, 5)
    for start, end, step in [(-1, -6, -1), (INT_MAX, INT_MIN, -1), (4, -1, -1), (3, 0, -2), (-1, INT_MIN, -3)]:
        bounds: dict[str, Any] = {"axes": [1], "starts": [start], "ends": [end]}
        yield probe("strided_slice", Input=dynamic(x), strides=[step], infer_flags=[1], **bounds)
        yield probe("strided_slice", Input=x, strides=[1], StridesTensor=i32([step]), infer_flags=[-1], **bounds)
        yield probe("set_value", Input=x, ValueTensor=floats(1), steps=[step], dtype=dtype_code("float32"), **bounds)


def windows() -> Table:
    x = floats(1, 1, 5, 6)
    for attrs in grid(ksize=[[2, 2], [3, 1]], strides=[[2, 2], [3, 4]], paddings=[[0, 0], [1, 0]], ceil_mode=[True]):
        yield probe("max_pool2d_with_index", X=dynamic(x), **attrs)
        yield probe("pool2d", X=dynamic(x), pooling_type="max", **attrs)
        for exclusive in (True, False):
            yield probe("pool2d", X=dynamic(x), pooling_type="avg", exclusive=exclusive, **attrs)


def interpolation() -> Table:
    methods = {"linear": 1, "nearest": 2, "bilinear": 2, "bicubic": 2, "trilinear": 3}
    for method, rank in methods.items():
        x = floats(1, 1, *(10, 5, 2)[:rank])
        for attrs in grid(align_corners=[False, True], align_mode=[0, 1], interp_method=[method]):
            for scale in (0.7, 1.4, 0.6):
                yield probe(f"{method}_interp_v2", X=dynamic(x), scale=[scale] * rank, **attrs)
                if method in ("nearest", "bilinear"):
                    yield probe(f"{method}_interp", X=dynamic(x), scale=scale, **attrs)
            yield probe(f"{method}_interp_v2", X=x, Scale=np.array([1.4], "float32"), **attrs)
            for size in (1, 3):
                yield probe(f"{method}_interp_v2", X=x, OutSize=i32([size] * rank), **attrs)


def sampling() -> Table:
    for rank in (2, 3):
        x = floats(1, 1, *(4, 5, 3)[:rank])
        points = np.repeat(np.arange(-6, 7, dtype="float32") / 4, rank).reshape(1, *[1] * (rank - 1), -1, rank)
        for attrs in grid(padding_mode=["zeros", "border", "reflection"], align_corners=[False, True]):
            yield probe("grid_sampler", X=x, Grid=points, mode="nearest", **attrs)


def quantization() -> Table:
    inputs: dict[str, Any] = {"Scale": weight(np.array([0.75], "float32")), "ZeroPoint": floats(1), "quant_axis": -1}
    for low, high in [(-8, 7), (-7, 7), (0, 15), (-128, 127)]:
        for round_type in (0, 1):
            yield probe("quantize_linear", X=floats(3, 4), qmin=low, qmax=high, round_type=round_type, **inputs)
        yield probe("dequantize_linear", X=floats(3, 4, dtype="int8"), qmin=low, qmax=high, **inputs)
    halves = np.array([[-127, -2.5, -0.5], [0.5, 2.5, 127]], "float32")
    for attrs in grid(round_type=[None, 0, 1]):
        yield probe("fake_quantize_dequantize_abs_max", X=halves, **attrs)
        yield probe("fake_channel_wise_quantize_dequantize_abs_max", X=halves, **attrs)


def shapes() -> Table:
    for asked in ([0, 0], [-1, 0], [0, -1], [0, 0, 3], [0, 2, 3], [-1, 3], [3, 0, -1]):
        for x in (floats(0, 6), floats(2, 0, 3)):
            yield probe("reshape2", X=dynamic(x), Shape=i32(asked))
    for target in ([2, 3], [4, 2, 3], [-1, 3]):
        yield probe("expand_as_v2", X=floats(2, 1), Y=dynamic(floats(2, 5)), target_shape=target)
    for first, second in [((2, 1, 2, 3), (1, 2, 3, 2)), ((2, 2, 3), (1, 2, 3, 2)), ((3,), (3,)), ((3,), (2, 3, 3))]:
        for transposed in (False, True):
            flags = {"transpose_X": transposed, "transpose_Y": transposed}
            yield probe("matmul", X=dynamic(floats(*first)), Y=floats(*second), **flags)
