"""Ranks, bins, runs and distances."""

import numpy as np

from oarlock import dtype_code
from probes import Table, dynamic, floats, grid, i32, i64, ints, probe, var

INF, NAN = np.inf, np.nan
INT32, INT64 = dtype_code("int32"), dtype_code("int64")


def probes() -> Table:
    for part in (ranks, medians, bins, sums):
        yield from part()


def ranks() -> Table:
    for attrs in grid(axis=[0, 1, -1], keepdim=[False, True]):
        yield probe("kthvalue", X=dynamic(floats(3, 4, 2)), k=2, **attrs)
        yield probe("mode", X=dynamic(ints(4, 7, 3, low=0, high=3)), **attrs)
    gaps = np.array([1, 1, -INF, NAN, 3, NAN, 0], "float32")
    yield probe("kthvalue", X=gaps[1:5], k=4)
    yield probe("kthvalue", X=floats(3), k=4, refused=True)
    yield probe("mode", X=gaps)
    for op in ("kthvalue", "mode"):
        yield probe(op, X=floats(), keepdim=True)
    for op in ("cummax", "cummin"):
        yield probe(op, x=gaps)
        yield probe(op, x=floats())
        for attrs in grid(axis=[0, -1], dtype=[INT32, INT64]):
            yield probe(op, x=dynamic(ints(5, 6, low=-2, high=3)), **attrs)


def medians() -> Table:
    x = floats(3, 4, 5)
    holed = np.where(ints(3, 4, 5, low=0, high=4) == 0, np.float32(NAN), x)
    holed[0, 0] = NAN
    for attrs in grid(axis=[[], [1], [-1], [2, 0]], keepdim=[False, True]):
        yield probe("nanmedian", X=dynamic(holed), outputs="Out", **attrs)
        for mode in ("avg", "min"):
            yield probe("nanmedian", X=holed, mode=mode, outputs="Out MedianIndex", since="3.3.0", **attrs)
            yield probe("median", x=dynamic(x), mode=mode, since="3.3.0", **attrs)
        yield probe("median", x=holed, mode="min", since="3.3.0", **attrs)
    yield probe("nanmedian", X=i64([1, 2, -4, -7]), outputs="Out")
    yield probe("nanmedian", X=floats(), outputs="Out")
    yield probe("median", x=floats(2, 0), axis=[1], since="3.3.0")


def bins() -> Table:
    for attrs in grid(Weights=[None, floats(9), floats(9, dtype="float64"), ints(9)], minlength=[0, 11]):
        yield probe("bincount", X=dynamic(ints(9, low=0, high=7)), **attrs)
    yield probe("bincount", X=i32([1, 1]), minlength=var(i32([4])))
    yield probe("bincount", X=i32([]), minlength=3, since="3.3.0")
    yield probe("bincount", X=i32([1, -1]), refused=True)
    for dtype in ("float32", "float64", "int32"):
        x = floats(4, 9, dtype=dtype, low=-5, high=5)
        for low, high in [(0, 0), (-2, 3), (4, 4)]:
            yield probe("histogram", X=dynamic(x), bins=7, min=low, max=high)
        yield probe("histogram", X=np.ones(3, dtype), bins=4)
        for attrs in grid(Weight=[None, abs(floats(4, 9, dtype=dtype))], density=[False, True]):
            yield probe("histogram", X=x, bins=5, min=-2.5, max=3.25, since="3.3.0", **attrs)
    yield probe("histogram", X=np.array([1, NAN, INF, 2], "float32"), bins=2, min=0, max=4)
    yield probe("histogram", X=floats(3), bins=2, min=1, max=0, refused=True)
    for attrs in grid(right=[False, True], out_int32=[False, True]):
        yield probe("searchsorted", SortedSequence=np.sort(ints(2, 3, 7)), Values=dynamic(ints(2, 3, 4)), **attrs)
        edges = np.array([[-INF, INF, NAN], [1, 1.5, -3]], "float32")
        yield probe("searchsorted", SortedSequence=dynamic(i32([0, 1, 1, 2])), Values=edges, **attrs)
    yield probe("searchsorted", SortedSequence=np.sort(ints(2, 3)), Values=ints(3, 3), refused=True)
    every = {"return_inverse": True, "return_counts": True}
    for attrs in grid(axis=[[], [0], [1]], dtype=[INT32, INT64]):
        x = np.repeat(np.repeat(ints(3, 3, low=0, high=2), [2, 1, 3], 0), [1, 2, 1], 1)
        yield probe("unique_consecutive", X=dynamic(x), **every, **attrs)
    yield probe("unique_consecutive", X=i64([1, 1]), outputs="Out", refused=True)
    for shard_id in range(3):
        yield probe("shard_index", X=i32([[0], [3], [4], [9]]), index_num=10, nshards=3, shard_id=shard_id)
    yield probe("shard_index", X=i64([[10]]), index_num=10, nshards=3, shard_id=0, refused=True)


def sums() -> Table:
    for p in (0.0, 0.5, 1.0, 2.0, 3.0, -1.0, INF, -INF):
        yield probe("dist", X=dynamic(floats(2, 1, 3)), Y=floats(4, 1), p=p)
    yield probe("dist", X=floats(), Y=floats())
    for attrs in grid(p=[1.0, 2.0, 0.5], axis=[0, 2]):
        yield probe("renorm", X=dynamic(floats(3, 2, 4) * np.array([0, 0.1, 1, 2], "float32")), max_norm=3.0, **attrs)
    for attrs in grid(axis=[0, -1], exclusive=[False, True], reverse=[False, True]):
        yield probe("logcumsumexp", X=dynamic(floats(3, 4, low=-200, high=200)), **attrs)
    yield probe("logcumsumexp", X=floats(2, 3, dtype="float64"), flatten=True)
    yield probe("logcumsumexp", X=np.array([-INF, -INF, 1, INF], "float32"))
    for attrs in grid(flatten=[False, True], exclusive=[False, True]):
        yield probe("logcumsumexp", X=floats(), **attrs)
    for shape in ((), (4,), (3, 1), (2, 3, 4)):
        yield probe("reduce_as", x=dynamic(floats(2, 3, 4)), target=dynamic(floats(*shape)), since="3.3.0")
    for dtype in ("bool", "int8", "int32"):
        yield probe("reduce_as", x=ints(3, 2, dtype=dtype), target=ints(2, dtype=dtype), since="3.3.0")
