"""Pooling, resizing, arithmetic, normalisation and data movement match the reference."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cpu.harness import THREADS, WIDTHS, assert_same_bits, compare, noise, pairs, seeded, shared_batch
from oarlock import ops

LAYOUTS = st.sampled_from(["NCHW", "NHWC"])
KINDS = st.sampled_from(["max", "avg"])
WORDS = st.sampled_from(["float32", "int32", "int64", "float64"])


@st.composite
def shapes(draw, least_rank=1):
    """A few short axes, and a longer one at any position."""
    shape = draw(st.lists(st.integers(1, 5), min_size=least_rank - 1, max_size=3))
    shape.insert(draw(st.integers(0, len(shape))), draw(WIDTHS | st.sampled_from([130, 4099])))
    return shape


def batches(shape):
    return [(1, *shape), shared_batch(*shape), (3, *shape)]


def images(layout, channels, height, width):
    sizes = [(1, height, width), (-(-40 // min(channels, 20)), height + 61, width + 90), (2, height + 3, width + 4)]
    return [[noise(n, channels, h, w) if layout == "NCHW" else noise(n, h, w, channels)] for n, h, w in sizes]


def random_bits(shape, dtype):
    """Any bits at all. Many words would be signalling NaNs or denormals, which arithmetic on floats would change."""
    words = np.random.default_rng(shape).integers(0, 2**32, np.prod(shape) * np.dtype(dtype).itemsize // 4, np.uint32)
    words[::3] = words[::3] & 0x803FFFFF | 0x7F800001
    words[1::5] &= 0x807FFFFF
    return words.view(dtype).reshape(shape)


@seeded(20)
@given(KINDS, LAYOUTS, WIDTHS, pairs(1, 4), pairs(1, 3), pairs(0, 3), st.booleans(), st.booleans(), THREADS)
def test_pooling(kind, layout, channels, window, strides, paddings, ceil_mode, exclusive, threads):
    attrs = {"strides": strides, "paddings": paddings, "ceil_mode": ceil_mode, "exclusive": exclusive}
    compare(
        lambda x: ops.pool2d(x, ksize=window, pooling_type=kind, data_format=layout, **attrs),
        images(layout, channels, *window),
        threads,
    )


@seeded(20)
@given(KINDS, LAYOUTS, WIDTHS, st.just([1, 1]) | pairs(1, 7), pairs(1, 9), THREADS)
def test_adaptive_and_global_pooling(kind, layout, channels, size, image, threads):
    cases = [[x + 1] for (x,) in images(layout, channels, *image)]  # so that the means are not all near zero
    compare(lambda x: ops.pool2d(x, ksize=size, pooling_type=kind, data_format=layout, adaptive=True), cases, threads)


@seeded(20)
@given(
    st.sampled_from(["nearest", "bilinear", "bicubic"]),
    LAYOUTS,
    WIDTHS,
    st.fixed_dictionaries({"out_h": st.integers(1, 70), "out_w": st.integers(1, 70)})
    | st.fixed_dictionaries({"scale": st.lists(st.sampled_from([0.5, 1.0, 1.3, 2.0]), min_size=2, max_size=2)}),
    st.booleans(),
    st.integers(0, 1),
    THREADS,
)
def test_interpolation(method, layout, channels, size, align_corners, align_mode, threads):
    attrs = {"interp_method": method, "align_corners": align_corners, "align_mode": align_mode, **size}
    compare(lambda x: ops.nearest_interp_v2(x, data_layout=layout, **attrs), images(layout, channels, 2, 3), threads)


@seeded(30)
@given(st.data(), st.sampled_from(["add", "sub", "mul", "div"]), shapes(), st.booleans(), THREADS)
def test_broadcasting_arithmetic(data, name, shape, swapped, threads):
    lacking = [data.draw(st.sampled_from(["neither", "x", "y"])) for _ in range(len(shape) + 1)]
    dropped = data.draw(st.integers(0, len(lacking)))

    def case(full):
        x, y = ([1 if who == side else size for size, who in zip(full, lacking, strict=True)] for side in "xy")
        arrays = [np.exp(noise(*x)), np.exp(noise(*y[dropped:], seed=1))]
        return [np.asarray(array) for array in arrays[:: -1 if swapped else 1]]

    compare(getattr(ops, f"elementwise_{name}"), list(map(case, batches(shape))), threads, assert_same_bits)


@seeded(20)
@given(
    st.lists(st.sampled_from([(1, 1, 0), (2, 2, 0), (3, 1, 1), (3, 2, 1)]), min_size=3, max_size=3), KINDS, st.data()
)
def test_pooling_of_volumes(axes, kind, data):
    attrs = dict(zip(("ksize", "strides", "paddings"), map(list, zip(*axes, strict=True)), strict=True))
    attrs |= {"pooling_type": kind, "exclusive": data.draw(st.booleans()), "ceil_mode": data.draw(st.booleans())}
    compare(lambda x: ops.pool3d(x, **attrs), [[noise(1, 1, 3, 3, 3)], [noise(2, 3, 9, 7, 21)]], data.draw(THREADS))


@seeded(15)
@given(st.data(), shapes(), st.sampled_from([1, 30]), THREADS)
def test_softmax(data, shape, spread, threads):
    axis = data.draw(st.integers(-len(shape), len(shape)).filter(bool))
    compare(lambda x: ops.softmax(x, axis=axis), [[noise(*each) * spread] for each in batches(shape)], threads)


@seeded(15)
@given(st.data(), shapes(), st.booleans(), THREADS)
def test_layer_norm(data, shape, weighted, threads):
    axis = data.draw(st.integers(1, len(shape)))
    weights = [noise(np.prod(shape[axis - 1 :]), seed=seed) for seed in (1, 2)] if weighted else []
    cases = [[noise(*each) + 3] for each in batches(shape)]
    compare(lambda x: ops.layer_norm(x, *weights, begin_norm_axis=axis, epsilon=0.01), cases, threads)


@seeded(25)
@given(st.data(), shapes(2), WORDS, THREADS)
def test_transposition(data, shape, dtype, threads):
    order = data.draw(st.permutations(range(len(shape) + 1)))
    cases = [[random_bits(each, dtype)] for each in batches(shape)]
    compare(lambda x: ops.transpose2(x, axis=list(order)), cases, threads, assert_same_bits)


@seeded(20)
@given(st.data(), shapes(), WORDS, THREADS)
def test_slices(data, shape, dtype, threads):
    axes = data.draw(st.lists(st.integers(0, len(shape)), min_size=1, max_size=3, unique=True))
    starts = [data.draw(st.sampled_from([0, 1, -2, -20])) for _ in axes]
    ends = [data.draw(st.sampled_from([2**31 - 1, -1, 19])) for _ in axes]
    cases = [[random_bits(each, dtype)] for each in batches(shape)]
    compare(lambda x: ops.slice(x, axes=axes, starts=starts, ends=ends), cases, threads, assert_same_bits)


@seeded(20)
@given(st.data(), shapes(), st.lists(st.sampled_from([1, 0, 3, 17]), min_size=1, max_size=3), WORDS, THREADS)
def test_concat(data, shape, lengths, dtype, threads):
    axis = data.draw(st.integers(0, len(shape) - 1))
    parts = [(*shape[:axis], length, *shape[axis + 1 :]) for length in [shape[axis], *lengths]]
    large = shared_batch(*shape[:axis], shape[axis] + sum(lengths), *shape[axis + 1 :])[0]
    cases = [[random_bits((batch, *part), dtype) for part in parts] for batch in (1, large, 3)]
    compare(lambda *xs: ops.concat(list(xs), axis=axis + 1), cases, threads, assert_same_bits)
