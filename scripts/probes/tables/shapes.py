"""Ops that make tensors, or move their elements about."""

from typing import Any

import numpy as np

from oarlock import USUAL_DTYPES, dtype_code
from probes import Table, dynamic, floats, grid, i32, i64, probe, var, weight

DTYPES = sorted(USUAL_DTYPES)
Shapes = list[tuple[int, ...]]


def probes() -> Table:
    for part in (every_dtype, fill_constant, reshape, axes, concat, slice_):
        yield from part()


def every_dtype() -> Table:
    for dtype in DTYPES:
        x = floats(2, 1, 3, dtype=dtype)
        yield probe("assign", X=x)
        yield probe("reshape2", X=x, shape=[3, -1])
        yield probe("squeeze2", X=x)
        yield probe("flatten_contiguous_range", X=x, stop_axis=2)
        yield probe("transpose2", X=x, axis=[2, 0, 1])
        yield probe("concat", X=[x, floats(2, 2, 3, dtype=dtype)], axis=1)
        yield probe("slice", Input=x, axes=[2], starts=[1], ends=[3])
        if dtype != "int16":
            yield probe("shape", Input=dynamic(x))
    for x in (floats(), floats(2, 0), weight(floats(2))):
        yield probe("assign", X=x)
        yield probe("shape", Input=x)


def fill_constant() -> Table:
    op = "fill_constant"
    for dtype in DTYPES:
        for attrs in [*grid(value=[2.7, -1.5, 0.4]), *grid(value=[9.0], str_value=["3", "0.1", "-2.9", "1e2"])]:
            yield probe(op, shape=[2], dtype=dtype_code(dtype), **attrs)
        yield probe(op, shape=[2], dtype=dtype_code(dtype), ValueTensor=floats(1, dtype=dtype), str_value="7")
    texts = {
        "float32": ["inf", "-inf", "nan", "1e39", "1e-46", " 4"],
        "float64": ["0.1234567890123456789", "-1.7976931348623157e+308"],
        "int64": ["9007199254740993", "-9223372036854775808", "123456789012.0"],
        "int32": ["2147483647", "-2147483648", "16777217"],
        "bool": ["0", "0.0", "1.0"],
    }
    for dtype, values in texts.items():
        for text in values:
            yield probe(op, shape=[1], dtype=dtype_code(dtype), str_value=text, value=1.0)
    for sources in grid(
        ShapeTensor=[None, i64([1, 2])], ShapeTensorList=[None, [i32([3]), i64(1)]], shape=[[], [2, 0]]
    ):
        yield probe(op, value=1.5, **sources)
    for value in (floats(), floats(1, dtype="float64"), i64([2**40 + 1])):
        for dtype in ("float32", "int64"):
            yield probe(op, shape=[2], ValueTensor=value, dtype=dtype_code(dtype))
    yield probe(op, ShapeTensor=i32(3), value=1.0)
    yield probe(op, ShapeTensor=i32([]), shape=[2], value=1.0)
    yield probe(op, shape=[2], value=1.0, force_cpu=True, place_type=0)
    yield probe(op, shape=[-1, 2], refused=True)
    yield probe(op, shape=[2], ValueTensor=floats(2), refused=True)


def reshape() -> Table:
    targets: dict[tuple[int, ...], list[list[int]]] = {
        (2, 3, 4): [[0, -1], [-1, 0, 2], [0, 0, 0], [24], [1, 0, -1, 1]],
        (): [[], [1], [-1], [1, -1]],
        (1, 1): [[], [0]],
        (0, 3): [[0, 3], [3, 0], [0], [-1], [-1, 3], [3, -1], [-1, 0], [0, 0], [0, 5], [2, 2, 0]],
        (2, 0, 3): [[0, 0, 0], [0, -1], [0, 3], [0, 0], [6, 0]],
    }
    for old, shapes in targets.items():
        for shape in shapes:
            yield probe("reshape2", X=floats(*old), shape=shape)
            if shape:
                yield probe("reshape2", X=dynamic(floats(*old)), Shape=i32(shape))
    for sources in grid(Shape=[None, i64([3, -1])], ShapeTensor=[None, [i32([0]), i64(1), i32([-1])]], shape=[[6]]):
        yield probe("reshape2", X=floats(2, 3), **sources)
    for shape in ([-1, -1], [4], [4, -1], [2, 3, 0], [-2, 3], []):
        yield probe("reshape2", X=floats(2, 3), shape=shape, refused=True)


def axes() -> Table:
    for attrs in grid(start_axis=[0, 1, -3], stop_axis=[1, 2, -1]):
        yield probe("flatten_contiguous_range", X=dynamic(floats(2, 1, 3, 2)), **attrs)
    for attrs in grid(X=[floats(), floats(3), floats(2, 0, 3)], start_axis=[0], stop_axis=[0, -1]):
        yield probe("flatten_contiguous_range", **attrs)
    yield probe("flatten_contiguous_range", X=floats(2, 3), start_axis=1, stop_axis=0, refused=True)
    named = [[], [0], [-2], [1], [0, 1, 2], [2, 2], [2, -2], var(i32([0, 2])), var([i64([-2])])]
    for attrs in grid(X=[floats(1, 3, 1, 2), dynamic(floats(1, 1, 1, 1)), floats(1, 0, 1, 2)], axes=named):
        yield probe("squeeze2", **attrs)
    for attrs in grid(axes=[[], [0], [-1]]):
        yield probe("squeeze2", X=floats(), **attrs)
    yield probe("squeeze2", X=floats(1, 2), axes=[2], refused=True)
    orders: list[tuple[tuple[int, ...], list[int]]] = [((), []), ((3,), [0]), ((2, 0, 3), [2, 0, 1])]
    orders += [((2, 3, 2), [-1, 0, -2]), ((2, 1, 2, 1, 3, 1, 2), [6, 4, 2, 0, 1, 3, 5])]
    for shape, order in orders:
        yield probe("transpose2", X=floats(*shape), axis=order)
    for order in ([0, 0], [0], [0, 2]):
        yield probe("transpose2", X=floats(2, 3), axis=order, refused=True)


def concat() -> Table:
    joins: list[tuple[Shapes, int]] = [
        ([(2, 3)], 0),
        ([(2, 3), (1, 3), (2, 3)], -2),
        ([(2, 1, 2), (2, 1, 3)], -1),
        ([(2, 0), (2, 3)], 1),
        ([(0,), (0,)], 0),
    ]
    for shapes, axis in joins:
        yield probe("concat", X=[floats(*shape) for shape in shapes], axis=axis)
        yield probe("concat", X=[dynamic(floats(*shape)) for shape in shapes], AxisTensor=i64([axis]), axis=1)
    yield probe("concat", X=[floats(2, 3), floats(3, 2)], refused=True)
    yield probe("concat", X=[floats(), floats()], refused=True)
    yield probe("concat", X=[floats(2), floats(2)], axis=1, refused=True)
    yield probe("concat", X=[floats(2), floats(2, dtype="float64")], refused=True)


def slice_() -> Table:
    x = np.arange(12, dtype="float32").reshape(3, 4)
    for bounds in grid(starts=[[0], [2], [-1], [-9], [4], [9]], ends=[[0], [2], [-1], [-9], [2**31 - 1]]):
        yield probe("slice", Input=x, axes=[1], **bounds)
        yield probe(
            "slice",
            Input=dynamic(x),
            axes=[1],
            StartsTensor=i64(bounds["starts"]),
            EndsTensor=i64(bounds["ends"]),
            infer_flags=[-1],
        )
    cases: list[dict[str, Any]] = [
        *grid(axes=[[0, 1]], starts=[[1, -2]], ends=[[2, -1]], decrease_axis=[[0], [1], [0, 1], [1, 0]]),
        *grid(axes=[[1]], starts=[[-1]], ends=[[0], [9]], decrease_axis=[[1]], infer_flags=[[1], [-1]]),
        *grid(axes=[[1]], starts=[[-1]], ends=[[0]], infer_flags=[[1], [-1]]),
        *grid(
            axes=[[1]], StartsTensorList=[[i32(-1)]], EndsTensorList=[[i32(0)]], decrease_axis=[[1]], infer_flags=[[-1]]
        ),
        {"axes": [1, 0], "starts": [1, 0], "ends": [3, 1]},
        {"axes": [1, 1], "starts": [1, 0], "ends": [3, 3]},
        {"axes": [0], "starts": [1], "EndsTensor": i64([2**63 - 1]), "infer_flags": [-1]},
        {"axes": [], "starts": [], "ends": []},
        *grid(axes=[[1]], StartsTensor=[None, i32([1])], StartsTensorList=[None, [i64([2])]], starts=[[0]], ends=[[4]]),
        *grid(axes=[[1]], EndsTensor=[None, i32([1])], EndsTensorList=[None, [i64([2])]], starts=[[0]], ends=[[4]]),
        {"axes": [1], "starts": [0], "ends": [2], "decrease_axis": [1], "refused": True},
        {"axes": [2], "starts": [0], "ends": [2], "refused": True},
        {"axes": [0, 1], "starts": [0], "ends": [2], "refused": True},
    ]
    for attrs in cases:
        yield probe("slice", Input=x, **attrs)
    for attrs in grid(axes=[[0], [1]]):
        yield probe("slice", Input=floats(0, 3), starts=[0], ends=[2], **attrs)
