"""Less common layers, and random numbers."""

import math
from typing import Any

import numpy as np

from probes import Table, dynamic, floats, grid, i32, i64, ints, probe, var, weight


def probes() -> Table:
    for part in (products, volumes, places, random):
        yield from part()


def products() -> Table:
    for bias in (None, floats(1, 2)):
        yield probe(
            "bilinear_tensor_product", X=dynamic(floats(3, 4)), Y=floats(3, 5), Weight=floats(2, 4, 5), Bias=bias
        )
    yield probe("bilinear_tensor_product", X=floats(3, 4), Y=floats(2, 5), Weight=floats(2, 4, 5), refused=True)
    for dim, iterations in (0, 1), (1, 3), (1, 0):
        vectors = {"U": floats(2 + dim), "V": floats(12 // (2 + dim))}
        yield probe("spectral_norm", Weight=floats(2, 3, 2), **vectors, dim=dim, power_iters=iterations, eps=0.01)
    yield probe("spectral_norm", Weight=floats(2, 3), U=floats(3), V=floats(2), refused=True)


def volumes() -> Table:
    choices: list[dict[str, Any]] = [
        {"strides": [2, 1, 2], "paddings": [1, 0, 1], "output_padding": [1, 0, 1]},
        {"strides": [2, 2, 2], "output_size": [7, 6, 6], "groups": 2},
        {"dilations": [2, 1, 2], "paddings": [1, 0, 0, 2, 1, 1], "data_format": "NHWC"},
        {"strides": [1, 2, 2], "padding_algorithm": "SAME"},
        {"paddings": [1, 1, 1], "padding_algorithm": "VALID"},
    ]
    for attrs in choices:
        yield probe(
            "conv3d_transpose", Input=dynamic(floats(1, 2, 3, 2, 2)), Filter=weight(floats(2, 2, 2, 3, 3)), **attrs
        )
    yield probe("conv3d_transpose", Input=floats(1, 3, 2, 2, 2), Filter=floats(2, 1, 1, 1, 1), refused=True)
    for x in (floats(1, 2, 4, 5, 3), ints(1, 2, 4, 5, 3, low=0, high=3).astype("float32")):
        pools: list[dict[str, Any]] = [
            {"strides": [2, 2, 1], "paddings": [1, 1, 0]},
            {"paddings": [0, 0, 3], "strides": [2, 2, 2]},
            {"adaptive": True},
            {"global_pooling": True},
        ]
        for attrs in pools:
            yield probe("max_pool3d_with_index", X=dynamic(x), ksize=[3, 2, 2], **attrs)
    special = np.array([np.nan, 1, -np.inf, -np.inf, np.nan, np.nan], "float32").reshape(1, 1, 3, 2, 1)
    yield probe("max_pool3d_with_index", X=special, ksize=[1, 2, 1])


def places() -> Table:
    for columns, strides, paddings, dilations in [
        (9, [1, 1], [0, 0, 0, 0], [1, 1]),
        (9, [2, 3], [1, 2, 1, 2], [1, 1]),
        (6, [1, 2], [0, 1, 0, 1], [2, 1]),
    ]:
        attrs = {"output_sizes": [4, 5], "kernel_sizes": [2, 3], "strides": strides, "paddings": paddings}
        yield probe("fold", X=dynamic(floats(2, 12, columns)), dilations=dilations, **attrs)
    yield probe("fold", X=floats(1, 6, 5), dilations=[1, 1], refused=True, **attrs)
    common = {"ksize": [2, 2], "strides": [2, 2], "unpooling_type": "max"}
    for size in ([4, 4], [5, 3], var(i32([3, 5]))):
        indices = ints(2, 2, 2, 2, dtype="int32", low=0, high=15)
        yield probe("unpool", X=floats(2, 2, 2, 2), Indices=indices, output_size=size, **common)
    one = {"X": floats(1, 1, 1, 1), "Indices": i32([[[[4]]]])}
    yield probe("unpool", **one, output_size=[2, 2], refused=True, **common)
    indices = ints(1, 2, 1, 2, 2, dtype="int32", low=0, high=6)
    yield probe("unpool3d", X=floats(1, 2, 1, 2, 2), Indices=indices, ksize=[2, 2, 2], output_size=[2, 4, 3])
    for attrs in grid(shift_ratio=[0.05, 0.25, 0.35], data_format=["NCHW", "NHWC"]):
        yield probe("temporal_shift", X=dynamic(floats(6, 10, 1, 5)), seg_num=3, **attrs)
    yield probe("temporal_shift", X=floats(2, 4, 1, 1), seg_num=1)
    yield probe("temporal_shift", X=floats(3, 4, 1, 1), seg_num=2, refused=True)
    for steps, dtype in (1, "int64"), (2, "int32"), (3, "int64"), (5, "int32"), (6, "int64"), (10, "int64"):
        parents = np.argsort(floats(steps, 2, 4)).astype(dtype)
        parents[-1, 0, 0] = 1
        yield probe("gather_tree", Ids=dynamic(ints(steps, 2, 4, dtype=dtype)), Parents=dynamic(parents))
    yield probe("gather_tree", Ids=ints(2, 1, 1), Parents=i64([[[0]], [[1]]]), refused=True)


def random() -> Table:
    for op in ("uniform_random", "gaussian_random"):
        yield probe(op, shape=[2, 3], dtype=6, seed=1, tolerance=math.inf)
        yield probe(op, shape=[], seed=1, tolerance=math.inf)
        yield probe(op, ShapeTensor=i64([3, 1]), seed=1, tolerance=math.inf)
        yield probe(op, ShapeTensorList=[i32([3]), i32([2])], seed=1, tolerance=math.inf)
    yield probe("gaussian_random", shape=[2], mean=3.0, std=0.0)
    narrow = {"min": 2.0, "max": 2.00001}
    yield probe("uniform_random", shape=[3, 3], diag_num=3, diag_step=3, diag_val=7.0, seed=1, **narrow)
    yield probe("uniform_random", shape=[2, 2], diag_num=3, diag_step=2, refused=True)
    yield probe("uniform_random_batch_size_like", Input=floats(2, 3), shape=[-1, 4], input_dim_idx=1, seed=1, **narrow)
