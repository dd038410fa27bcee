"""Vector norms, log-probabilities and losses."""

import math

import numpy as np

from probes import Table, dynamic, floats, grid, i64, ints, probe

LOSS = "softmax_with_cross_entropy"


def probes() -> Table:
    for part in (p_norm, norm, lrn, log_softmax, cross_entropy):
        yield from part()


def p_norm() -> Table:
    x = floats(2, 3, 2)
    x[0, 1] = 0
    for order in (0.0, 1.0, 2.0, 3.0, 0.5, -1.5, math.inf, -math.inf):
        for attrs in grid(axis=[0, -2], keepdim=[False, True], asvector=[False, True]):
            yield probe("p_norm", X=dynamic(x), porder=order, **attrs)
    for attrs in grid(
        X=[floats(), floats(3), floats(2, 3, dtype="float64")], keepdim=[False, True], asvector=[False, True]
    ):
        yield probe("p_norm", **attrs, until=None if attrs["X"].ndim else "2.6.2")
    yield probe("p_norm", X=x, axis=3, refused=True)


def norm() -> Table:
    for attrs in grid(
        X=[dynamic(floats(2, 3, 2)), floats(3, 1, dtype="float64")], axis=[0, 1, -1], epsilon=[1e-10, 0.5]
    ):
        yield probe("norm", outputs="Out Norm", **attrs)
    yield probe("norm", X=np.zeros((2, 2), "float32"), axis=1, is_test=True)


def lrn() -> Table:
    for attrs in grid(n=[1, 3, 5, 11], data_format=["NCHW", "NHWC", "AnyLayout"]):
        yield probe("lrn", X=dynamic(floats(2, 4, 2, 3)), k=1.5, alpha=0.3, beta=0.6, **attrs)
    yield probe("lrn", X=floats(1, 6, 1, 2))
    yield probe("lrn", X=floats(1, 6, 1, 2), n=4, refused=True)


def log_softmax() -> Table:
    for x in floats(2, 3, 4), floats(3, 2, 2, low=-90, high=90), floats(2, 2, 3, dtype="float64", low=-90, high=90):
        for axis in (0, 1, -1):
            yield probe("log_softmax", X=dynamic(x), axis=axis)
    for x in floats(), floats(0, 3), floats(2, 0), np.array([0, -np.inf, 1], "float32"):
        yield probe("log_softmax", X=x)
    yield probe("log_softmax", X=floats(2, 3), axis=2, refused=True)


def cross_entropy() -> Table:
    for attrs in grid(axis=[0, 1, -1], use_softmax=[True, False]):
        shape = [1 if axis == attrs["axis"] % 3 else 3 for axis in range(3)]
        x = floats(3, 3, 3, low=-2 if attrs["use_softmax"] else 0)
        for ignored in (-100, 1):
            yield probe(LOSS, Logits=dynamic(x), Label=ints(*shape, low=0, high=3), ignore_index=ignored, **attrs)
        yield probe(LOSS, Logits=x, Label=dynamic(floats(3, 3, 3, low=0)), soft_label=True, **attrs)
    for dtype in ("int32", "int16", "int8", "uint8"):
        yield probe(LOSS, Logits=floats(2, 3, dtype="float64"), Label=ints(2, 1, dtype=dtype, low=0, high=3))
    wide = floats(4, 3, low=-90, high=90)
    yield probe(LOSS, Logits=wide, Label=i64([[0], [1], [-100], [2]]), numeric_stable_mode=False)
    yield probe(LOSS, Logits=wide, Label=floats(4, 3, low=0), soft_label=True)
    yield probe(LOSS, Logits=np.array([[0, 1]], "float32"), Label=i64([[0]]), use_softmax=False)
    yield probe(LOSS, Logits=floats(3), Label=i64([1]))
    yield probe(LOSS, Logits=floats(2, 3), Label=i64([1, 2]), refused=True)
