"""Diagonals, products of vectors and blocks, boxes, progressions, and updates by index."""

import numpy as np

from oarlock import dtype_code
from probes import Table, dynamic, floats, i32, i64, ints, probe


def probes() -> Table:
    for part in (diagonals, products, boxes, progressions, updates, copies):
        yield from part()


def diagonals() -> Table:
    for offset in (0, 1, -2):
        for first, second in [(0, 1), (2, 0), (-1, 1)]:
            x = floats(3, 4, 5)
            for op in ("diagonal", "trace"):
                yield probe(op, Input=dynamic(x), offset=offset, axis1=first, axis2=second)
            yield probe("diag_embed", Input=dynamic(ints(2, 3)), offset=offset, dim1=first, dim2=second)
            y = floats(*x.diagonal(offset, first, second).shape)
            yield probe("fill_diagonal_tensor", X=dynamic(x), Y=y, offset=offset, dim1=first % 3, dim2=second)
        for shape in ((), (3,), (3, 4)):
            yield probe("diag_v2", X=dynamic(ints(*shape)), offset=offset, padding_value=7.5)
        for wrap in (False, True):
            for sizes in ((8, 3), (2, 5), (3, 3, 3)):
                yield probe("fill_diagonal", X=dynamic(floats(*sizes)), value=9.0, offset=offset, wrap=wrap)
    for op in ("diagonal", "trace"):
        yield probe(op, Input=floats(2, 3), offset=4)
        yield probe(op, Input=floats(2, 3), axis1=1, axis2=-1, refused=True)
    yield probe("diag_v2", X=floats(2, 2, 2), refused=True)
    yield probe("fill_diagonal_tensor", X=floats(3, 3), Y=floats(1, 2), refused=True)


def products() -> Table:
    for first, second in [((2, 3), (3, 2)), ((2,), (2, 1, 3)), ((), (3,)), ((), ()), ((2, 1, 2, 2), (2, 2, 1, 3))]:
        yield probe("kron", X=dynamic(floats(*first)), Y=floats(*second))
    for dim in (None, 2, -1):
        yield probe("cross", X=dynamic(floats(2, 3, 3)), Y=floats(2, 3, 3), dim=dim)
    yield probe("cross", X=ints(3), Y=ints(3))
    yield probe("cross", X=floats(2, 2), Y=floats(2, 2), refused=True)
    yield probe("mv", X=dynamic(floats(3, 4)), Vec=floats(4))
    yield probe("mv", X=floats(3, 4), Vec=floats(3), refused=True)
    for shape, beta in [((2, 3, 4), 0.5), ((1, 4), 2.0), ((2, 1, 1), 0.0)]:
        x, y = dynamic(floats(2, 3, 5)), floats(2, 5, 4)
        yield probe("baddbmm", Input=floats(*shape), X=x, Y=y, Alpha=1.5, Beta=beta, since="3.3.0")


def boxes() -> Table:
    x = floats(3, 5)
    yield probe("crop", X=dynamic(x), offsets=[1, 2], shape=[2, 2])
    yield probe("crop", X=x, Y=floats(1, 3), Offsets=i32([2, 1]))
    yield probe("crop_tensor", X=dynamic(x), offsets=[1, 2], shape=[-1, 2])
    yield probe("crop_tensor", X=x, Shape=i32([2, -1]), Offsets=i32([0, 3]))
    sizes, starts = [i32([2]), i32([1])], [i32([1]), i32([4])]
    yield probe("crop_tensor", X=x, ShapeTensor=sizes, OffsetsTensor=starts, shape=[-1, -1], offsets=[-1, -1])
    yield probe("crop_tensor", X=x, offsets=[2, 0], shape=[2, 2], refused=True)


def progressions() -> Table:
    for dtype in ("float32", "float64", "int32", "int64"):
        for start, stop, count, base in [(0, 4, 5, 10), (0.5, 3.5, 4, 2.5), (3, -1, 1, 2), (1, 4, 4, -3)]:
            first, last, root = (np.array([number], "float32") for number in (start, stop, base))
            yield probe("logspace", Start=first, Stop=last, Num=i32([count]), Base=root, dtype=dtype_code(dtype))
    for rows, columns in [(4, 4), (2, 5), (5, 2)]:
        for offset in (0, 1, -1, 6, -3):
            yield probe("tril_indices", rows=rows, cols=columns, offset=offset)
            yield probe("triu_indices", row=rows, col=columns, offset=offset, dtype=dtype_code("int32"))


def updates() -> Table:
    mask = np.array([[True, False, True, True], [False] * 4, [True, False, False, False]])
    for accumulate in (False, True):
        for indices, shape in [
            ([i64([0, -1, 1]), i64([3, 0, -2]), i64([1, 1, 0])], (3,)),
            ([i32([[0], [2]]), i32([1, 3])], (2,)),
            ([i64([2, 0])], (2, 4, 1)),
            ([mask], (4, 2)),
            ([mask[:, 0]], (1,)),
            ([mask[:, 1]], (1,)),
            ([i64([1]), mask[0]], (3, 2)),
        ]:
            x = dynamic(floats(3, 4, 2))
            yield probe("index_put", x=x, indices=indices, value=floats(*shape), accumulate=accumulate)
    yield probe("index_put", x=ints(4), indices=[i64([1, 1])], value=ints(2), accumulate=True)
    for axis, shape in [(0, (3, 4)), (-1, (3, 3))]:
        yield probe("index_add", X=dynamic(floats(3, 4)), Index=i32([2, 0, 2]), AddValue=floats(*shape), axis=axis)
    yield probe("index_add", X=floats(3), Index=i64([-1]), AddValue=floats(1), since="3.3.0")
    yield probe("index_add", X=floats(3), Index=i64([3]), AddValue=floats(1), refused=True)
    for target in (floats(3, 4), floats(4), floats(2, 1, 4)):
        yield probe("masked_fill", x=dynamic(target), mask=mask, value=floats(), since="3.3.0")
    rows = [floats(3, 2, 2) for _ in range(3)]
    yield probe("multiplex", X=[*map(dynamic, rows)], Ids=i32([[2], [0], [2]]))
    yield probe("multiplex", X=rows, Ids=i32([[3], [0], [2]]), refused=True)


def copies() -> Table:
    yield probe("broadcast_tensors", X=[dynamic(floats(2, 1, 3)), floats(4, 1), floats(3)], outputs={"Out": 3})
    yield probe("broadcast_tensors", X=[floats(2), floats(3)], outputs={"Out": 2}, refused=True)
    yield probe("share_data", X=ints(2, 3))
    yield probe("memcpy", X=floats(2), dst_place_type=0)
    yield probe("print", In=floats(2), first_n=1, message="", summarize=1)
    yield probe("empty", shape=[2, 3], dtype=dtype_code("int32"), tolerance=np.inf)
    yield probe("empty", ShapeTensor=i32([3, 1]), tolerance=np.inf)
