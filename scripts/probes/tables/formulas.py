"""Ops that are a short formula of others."""

from typing import Any

import numpy as np

from probes import Table, dynamic, floats, grid, i64, ints, probe, var
from probes.tables.functions import EXTREMES, HALVES

FLOATS = ["float32", "float64"]


def probes() -> Table:
    for part in (functions, reductions, lerp, addmm, maxout, label_smooth):
        yield from part()


def functions() -> Table:
    for op in ("expm1", "trunc", "celu", "stanh"):
        for dtype in FLOATS:
            yield probe(op, X=np.array(EXTREMES + HALVES, dtype))
        for x in dynamic(floats(2, 8)), floats(), floats(0, 3):
            yield probe(op, X=x)
    for op in ("expm1", "trunc"):
        for dtype in ("int32", "int64"):
            yield probe(op, X=ints(9, dtype=dtype))
    for x in floats(9, low=-1e-9, high=1e-9), floats(9, dtype="float16"), floats(6, dtype="complex64"):
        yield probe("expm1", X=x)
    for alpha in (0.3, 2.5, -0.5):
        yield probe("celu", X=floats(9), alpha=alpha)
    yield probe("stanh", X=floats(9), scale_a=-2.0, scale_b=0.5)


def reductions() -> Table:
    for op in ("reduce_amax", "reduce_amin", "frobenius_norm"):
        dims: list[Any] = [None, [], [-1], [2, 0]]
        for attrs in grid(dim=dims, keep_dim=[False, True]):
            yield probe(op, X=dynamic(floats(2, 3, 2)), **attrs)
        yield probe(op, X=floats(3, 4, dtype="float64"), dim=[1])
        yield probe(op, X=floats(), dim=[])
        yield probe(op, X=floats(2, 3), dim=[2], refused=True)
    for op in ("reduce_amax", "reduce_amin"):
        for dtype in ("int32", "int64"):
            yield probe(op, X=ints(3, 4, dtype=dtype), dim=[1])
        yield probe(op, X=floats(2, 4), AxisTensor=i64([1]))
        yield probe(op, X=floats(2, 4), AxisTensorList=[i64([1])])
    yield probe("frobenius_norm", X=floats(2, 3), reduce_all=True)
    yield probe("frobenius_norm", X=floats(2, 3, 2), dim=var(i64([1, -1])))


def lerp() -> Table:
    for x, y, weight in [((2, 3), (2, 3), (1,)), ((3,), (2, 1), (2, 2, 1)), ((2, 3), (), (3,)), ((), (), ())]:
        for dtype in FLOATS:
            start, end, share = (floats(*shape, dtype=dtype) for shape in (x, y, weight))
            yield probe("lerp", X=dynamic(start), Y=end, Weight=share)
    yield probe("lerp", X=floats(2, 3), Y=floats(2), Weight=floats(1), refused=True)


def addmm() -> Table:
    for shape in (2, 4), (1, 4), (2, 1), (1, 1), (4,), (1,):
        yield probe("addmm", Input=floats(*shape), X=dynamic(floats(2, 3)), Y=floats(3, 4), Alpha=-1.5, Beta=0.25)
    square = floats(2, 2, dtype="float64")
    yield probe("addmm", Input=square, X=square, Y=square)
    yield probe("addmm", Input=square * np.nan, X=square, Y=square, Beta=0.0)
    yield probe("addmm", Input=floats(2, 4), X=floats(1, 3), Y=floats(3, 4), refused=True)
    yield probe("addmm", Input=floats(2, 4), X=floats(2, 3), Y=floats(2, 4), refused=True)
    yield probe("addmm", Input=floats(2, 4), X=floats(1, 2, 3), Y=floats(3, 4), refused=True)


def maxout() -> Table:
    for attrs in grid(groups=[2, 3, 6], axis=[1, 3, -1]):
        yield probe("maxout", X=dynamic(floats(2, 6, 1, 6)), **attrs)
    yield probe("maxout", X=floats(1, 4, 2, 1, dtype="float64"), groups=2)
    yield probe("maxout", X=floats(1, 4, 2, 1), groups=3, refused=True)
    yield probe("maxout", X=floats(1, 4, 2, 1), groups=2, axis=2, refused=True)
    yield probe("maxout", X=floats(1, 4, 2), groups=2, refused=True)


def label_smooth() -> Table:
    for attrs in grid(X=[dynamic(floats(2, 2, 3)), floats(3)], PriorDist=[None, floats(3), floats(1, 3)]):
        yield probe("label_smooth", epsilon=0.2, **attrs)
    yield probe("label_smooth", X=floats(2, 4, dtype="float64"), epsilon=0.25)  # Paddle divides it in float32
    yield probe("label_smooth", X=floats(2, 3))
