"""Convolutions and matrix products, alone and with what the fusion pass attaches, match the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpu.harness import THREADS, WIDTHS, compare, kernels_used, noise, pairs, routines_run, seeded
from oarlock import ops
from oarlock_cpu.kernels import depthwise

LAYOUTS = st.sampled_from(["NCHW", "NHWC"])
PADDINGS = st.one_of(
    st.fixed_dictionaries({"paddings": st.lists(st.integers(0, 4), min_size=4, max_size=4)}),
    st.fixed_dictionaries({"padding_algorithm": st.sampled_from(["SAME", "VALID"])}),
)


def compare_convolution(data, op, weight, channels, least, **attrs):
    """Try the smallest image, a random one, and one that threads share; the weight is a constant or an input."""
    layout, (height, width) = data.draw(LAYOUTS), least
    more = data.draw(pairs(0, 20))
    sizes = [(1, height, width), (2, height + more[0], width + more[1]), (3, height + 45, width + 58)]
    images = [noise(n, channels, h, w) if layout == "NCHW" else noise(n, h, w, channels) for n, h, w in sizes]
    fed = [weight] if data.draw(st.booleans()) else []
    session = compare(
        lambda x, w=weight: op(x, w, data_format=layout, **attrs), [[x, *fed] for x in images], data.draw(THREADS)
    )
    assert (op.__name__.removeprefix("depthwise_"), "own") in kernels_used(session)


def spans(window, dilations):
    return [(taps - 1) * dilation + 1 for taps, dilation in zip(window, dilations, strict=True)]


@seeded(30)
@given(st.data(), st.sampled_from([1, 1, 2, 3]), st.integers(2, 19), WIDTHS, pairs(1, 4), pairs(1, 3), pairs(1, 3))
def test_dense_and_grouped(data, groups, inputs, outputs, window, strides, dilations):
    weight = noise(groups * outputs, inputs, *window)
    attrs = {"groups": groups, "strides": strides, "dilations": dilations, **data.draw(PADDINGS)}
    compare_convolution(data, ops.conv2d, weight, groups * inputs, spans(window, dilations), **attrs)


@seeded(15)
@given(st.data(), WIDTHS, WIDTHS.filter(lambda count: count > 1))
def test_pointwise(data, inputs, outputs):
    compare_convolution(data, ops.conv2d, noise(outputs, inputs, 1, 1), inputs, (1, 1))


# Each width, stride and dilation along a row is a loop of its own, so few are tried.
@seeded(20)
@given(st.data(), WIDTHS, st.tuples(*[st.integers(1, 3)] * 3), st.sampled_from([(3, 1, 1), (5, 2, 1), (2, 3, 2)]))
def test_depthwise(data, channels, down, across):
    window, strides, dilations = map(list, zip(down, across, strict=True))
    paddings = data.draw(st.lists(st.integers(0, 9), min_size=4, max_size=4))
    attrs = {"groups": channels, "strides": strides, "dilations": dilations, "paddings": paddings}
    weight = noise(channels, 1, *window)
    compare_convolution(data, ops.depthwise_conv2d, weight, channels, spans(window, dilations), **attrs)


@pytest.mark.parametrize("channels", [9, 40])
def test_depthwise_that_fetches_ahead(channels, monkeypatch):
    monkeypatch.setattr(depthwise, "_CACHED_BYTES", 0)
    compare(lambda x: ops.conv2d(x, noise(channels, 1, 3, 3), groups=channels), [[noise(2, channels, 21, 33)]])


@pytest.mark.parametrize(("multiplier", "stride"), [(2, 1), (1, 11)])
def test_depthwise_forms_that_the_dense_loop_takes(multiplier, stride):
    weight = noise(5 * multiplier, 1, 3, 3)
    compare(lambda x: ops.conv2d(x, weight, groups=5, strides=[1, stride], paddings=[1, 1]), [[noise(2, 5, 9, 40)]])


@seeded(25)
@given(st.data(), st.integers(1, 2), st.integers(1, 9), st.integers(1, 25), pairs(1, 4), pairs(1, 3), pairs(1, 3))
def test_transposed(data, groups, inputs, outputs, window, strides, dilations):
    paddings = data.draw(st.lists(st.integers(0, 2), min_size=4, max_size=4))
    extra = [data.draw(st.integers(0, stride - 1)) for stride in strides]
    attrs = {"strides": strides, "dilations": dilations, "paddings": paddings, "output_padding": extra}
    least = 1 + sum(paddings[:2]), 1 + sum(paddings[2:])
    weight = noise(groups * inputs, outputs, *window)
    compare_convolution(data, ops.conv2d_transpose, weight, groups * inputs, least, groups=groups, **attrs)


@seeded(15)
@given(st.data(), st.integers(1, 20), st.integers(1, 9), st.integers(1, 3), pairs(1, 4), st.integers(0, 1))
def test_transposed_with_windows_side_by_side(data, inputs, outputs, height, strides, extra):
    weight, padding = noise(inputs, outputs, height, strides[1]), [0, min(extra, strides[1] - 1)]

    def conv2d_transpose(x, w, data_format):
        y = ops.conv2d_transpose(x, w, strides=strides, output_padding=padding, data_format=data_format)
        return ops.sigmoid(y + noise(*([outputs, 1, 1] if data_format == "NCHW" else [outputs])))

    compare_convolution(data, conv2d_transpose, weight, inputs, (1, 1))


@seeded(35)
@given(
    st.lists(st.sampled_from([(1, 1), (1, 3), (2, 1), (2, 2)]), max_size=2),
    st.integers(0, 2),
    st.tuples(st.integers(1, 30), st.integers(0, 70), WIDTHS),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    THREADS,
)
def test_matmul(batches, dropped, sizes, flags, threads):
    (rows, depth, columns), (trans_x, trans_y, fed) = sizes, flags

    def case(m, n):
        x = noise(*[a for a, _ in batches], *((depth, m) if trans_x else (m, depth)))
        return [x, noise(*[b for _, b in batches[dropped:]], *((n, depth) if trans_y else (depth, n)), seed=1)]

    cases = [case(1, columns), case(rows, columns + 5 * fed), case(3001, columns)]
    session = compare(
        lambda x, y=cases[0][1]: ops.matmul_v2(x, y, trans_x=trans_x, trans_y=trans_y),
        [arrays[: 1 + fed] for arrays in cases],
        threads,
    )
    assert ("matmul", "own") in kernels_used(session)


@pytest.mark.parametrize(("left", "right"), [((37,), (37,)), ((37,), (2, 37, 9)), ((2, 9, 37), (37,))])
def test_matmul_of_vectors(left, right):
    compare(ops.matmul_v2, [[noise(*left), noise(*right, seed=1)]])


HEADS = {
    "dense": lambda x, c: ops.conv2d(x, noise(c, c, 3, 3) / c, paddings=[1, 1]),
    "grouped": lambda x, c: ops.conv2d(ops.concat([x, x], axis=1), noise(c, 2, 1, 1), groups=c),
    "pointwise": lambda x, c: ops.conv2d(x, noise(c, c, 1, 1) / c**0.5),
    "depthwise": lambda x, c: ops.conv2d(x, noise(c, 1, 3, 3), groups=c, paddings=[1, 1]),
    "transposed": lambda x, c: ops.conv2d_transpose(
        ops.pool2d(x, ksize=[2, 2], strides=[2, 2], pooling_type="max"), noise(c, c, 2, 2) / c, strides=[2, 2]
    ),
    "matmul": lambda x, c: ops.matmul_v2(x, noise(c, c) / c**0.5),
    "add": lambda x, c: x + ops.relu(x),
    "multiply": lambda x, c: x * ops.sigmoid(x),
}
LINKS = {
    "bias": lambda y, x, c, axis: ops.elementwise_add(y, noise(c, seed=2), axis=axis),
    "factors": lambda y, x, c, axis: ops.elementwise_mul(y, noise(c, seed=3), axis=axis),
    "batch_norm": lambda y, x, c, axis: ops.batch_norm(
        y,
        *(noise(c, seed=seed) for seed in (4, 5, 6)),
        np.exp(noise(c, seed=7)),
        is_test=True,
        data_layout="NCHW" if axis == 1 else "NHWC",
    )[0],
    "affine": lambda y, x, c, axis: ops.scale(y, scale=-0.75, bias=0.25),
    "residual": lambda y, x, c, axis: x + y,
    "doubled": lambda y, x, c, axis: y + y,
    **{
        name: lambda y, x, c, axis, name=name: getattr(ops, name)(y)
        for name in ("relu", "sigmoid", "swish", "hard_sigmoid", "hard_swish")
    },
}


def compare_chain(head, links, channels, fetched=None, threads=2):
    axis = 3 if head == "matmul" else 1

    def chain(x):
        results = [HEADS[head](x, channels)]
        for link in links:
            results.append(LINKS[link](results[-1], x, channels, axis))
        return [results[-1], *([] if fetched is None else [results[fetched % len(links)]])]

    sizes = [(1, 2, 2), (2, 6, 18), (3, 44, 58)]
    cases = [[noise(n, channels, h, w) if axis == 1 else noise(n, h, w, channels)] for n, h, w in sizes]
    compare(chain, cases, threads)


@seeded(50)
@given(
    st.sampled_from(list(HEADS)),
    st.lists(st.sampled_from(list(LINKS)), min_size=1, max_size=5),
    WIDTHS,
    st.none() | st.integers(0, 4),
    THREADS,
)
def test_random_chains(head, links, channels, fetched, threads):
    compare_chain(head, links, channels, fetched, threads)


@pytest.mark.parametrize("head", HEADS)
def test_a_whole_epilogue(head):
    compare_chain(head, ["bias", "batch_norm", "residual", "hard_swish", "affine"], 19)


@seeded(15)
@given(pairs(1, 5), pairs(1, 4), st.integers(1, 4), st.integers(1, 3), WIDTHS, pairs(0, 7), THREADS)
def test_an_image_of_few_channels(window, strides, channels, dilation, outputs, paddings, threads):
    def function(x):
        attrs = {"strides": strides, "dilations": [dilation, 1], "paddings": [paddings[0], 1, paddings[1], 2]}
        return ops.sigmoid(ops.conv2d(x, noise(outputs, channels, *window), **attrs))

    with routines_run() as names:
        compare(function, [[noise(2, channels, 15, 37)], [noise(1, channels, 13, 3)]], threads)
    assert "k_thin" in names or channels == outputs == 1  # which is depthwise
