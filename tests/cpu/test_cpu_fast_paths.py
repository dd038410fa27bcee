"""Winograd's method, recurrent layers and elementwise chains, against the reference."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, WIDTHS, build, compare, feed, noise, pairs, seeded
from oarlock import OarlockError, ops
from oarlock_cpu import host
from oarlock_cpu.kernels import recurrence, winograd
from oarlock_ops.toolkit.winograd import SIDES
from support import check_outliers


@pytest.fixture(params=SIDES)
def side(request, monkeypatch):
    """Take Winograd's method, with patches of this side, whatever it costs. Its uses are counted."""
    uses, choice = [], winograd._choice

    def forced(cuts, **args):
        uses.append(cuts)
        is_other = cuts[0].side != request.param and cuts[0] == cuts[1] and cuts[0][1:] == (3, 1)
        return choice(cuts, **args)._replace(cycles=math.inf if is_other else 100)

    monkeypatch.setattr(winograd, "_choice", forced)
    return uses


@seeded(12)
@given(
    st.integers(1, 3), st.sampled_from([16, 19, 70]), st.sampled_from([16, 31, 64]), pairs(3, 21), pairs(0, 3), THREADS
)
def test_winograd(side, batch, inputs, outputs, image, paddings, threads):
    def function(x, residual):
        y = ops.conv2d(x, noise(outputs, inputs, 3, 3), paddings=paddings) + noise(outputs, 1, 1)
        return ops.relu(y + residual)

    size = [length + 2 * padding - 2 for length, padding in zip(image, paddings, strict=True)]
    compare(function, [[noise(batch, inputs, *image), noise(batch, outputs, *size)]], threads)
    assert side


@pytest.mark.parametrize("side", [4], indirect=True)
@pytest.mark.parametrize("window", [(3, 3), (5, 5), (9, 9), (7, 1), (1, 11), (4, 6)])
@seeded(4)
@given(st.sampled_from([16, 19]), st.sampled_from([16, 70]), pairs(1, 14), pairs(0, 5), pairs(1, 3), THREADS)
def test_winograd_takes_large_dilated_and_flat_filters(
    side, window, inputs, outputs, more, paddings, dilations, threads
):
    weight = noise(outputs, inputs, *window) / math.sqrt(math.prod(window))
    image = [(taps - 1) * dilation + extra for taps, dilation, extra in zip(window, dilations, more, strict=True)]
    spoilt = noise(2, inputs, *image)
    spoilt[1, 3, 0, 0] = np.inf
    feeds = [[noise(2, inputs, *image)], [spoilt]]
    compare(lambda x: ops.conv2d(x, weight, paddings=paddings, dilations=dilations), feeds, threads)
    assert side


def test_winograd_keeps_an_infinity_or_a_nan_within_its_window(side):
    clean, spoilt = noise(1, 16, 12, 12), noise(1, 16, 12, 12)
    spoilt[0, 3, 1, 1], spoilt[0, 5, 9, 6] = np.inf, np.nan
    compare(lambda x: ops.conv2d(x, noise(16, 16, 3, 3), paddings=[1, 1]), [[clean], [spoilt], [clean]])
    assert side


@pytest.mark.parametrize("outputs", [16, 65])
@pytest.mark.parametrize("outlier", [1e3, -1e6, 1e30])
def test_winograd_keeps_an_outlier_within_its_window(side, outputs, outlier):
    check_outliers("cpu", outputs, outlier)
    assert side


@pytest.mark.parametrize(("inputs", "outputs", "image"), [(200, 150, (7, 7)), (97, 320, (5, 6)), (1000, 33, (2, 9))])
def test_a_large_filter_on_a_small_image_is_not_stored_again(side, inputs, outputs, image):
    weight, before = noise(outputs, inputs, 3, 3) / math.sqrt(inputs), set(winograd._transformed)
    clean, spoilt = noise(1, inputs, *image), noise(1, inputs, *image)
    spoilt[0, -1, 1, 1] = np.inf
    session = compare(lambda x: ops.relu(ops.conv2d(x, weight, paddings=[1, 1])), [[clean], [spoilt]])
    assert side and session.outputs and set(winograd._transformed) <= before


@pytest.mark.parametrize("image", [(7, 7), (38, 38)])
def test_the_threads_do_not_change_a_large_convolution(image):
    x = noise(1, 256, *image)
    program = build(lambda x: ops.conv2d(x, noise(192, 256, 3, 3), paddings=[1, 1]), [x])
    first, *others = (oarlock.Session(program, "cpu", threads=n).run(x)[0] for n in (1, 2, 3, 16))
    np.testing.assert_allclose(first, ops.conv2d(x, noise(192, 256, 3, 3), paddings=[1, 1]), atol=2e-3)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_closing_a_session_frees_the_transformed_weights(side):
    x, before = noise(1, 16, 12, 12), set(winograd._transformed)
    with oarlock.Session(build(lambda x: ops.conv2d(x, noise(16, 16, 3, 3)), [x]), "cpu") as session:
        session.run(feed(x))
        (added,) = set(winograd._transformed) - before
    assert added not in winograd._transformed


def rnn(mode, width):
    gates = {"LSTM": 4, "GRU": 3}.get(mode, 1)
    shapes = [(gates * width, 5), (gates * width, width)] * 2 + [(gates * width,)] * 4
    weights = [noise(*shape, seed=index) / math.sqrt(5 + width) for index, shape in enumerate(shapes)]

    def function(x, state, *lengths):
        states = [state, state * 2] if mode == "LSTM" else [state]
        options = {"mode": mode, "input_size": 5, "hidden_size": width, "is_bidirec": True, "is_test": True}
        out, *_, last = ops.rnn(x, states, weights, *lengths, **options)
        return [out, *last]

    return function


@seeded(25)
@given(
    st.sampled_from(["LSTM", "GRU", "RNN_TANH", "RNN_RELU"]),
    WIDTHS,
    st.integers(1, 6),
    st.sampled_from([1, 2, 5, 37]),
    st.booleans(),
)
def test_recurrent_layers(mode, width, steps, batch, masked):
    lengths = [np.arange(batch, dtype=np.int32) * 5 % (steps + 1)] * masked
    compare(rnn(mode, width), [[noise(steps, batch, 5), noise(2, batch, width), *lengths]])


@pytest.mark.parametrize("mode", ["LSTM", "GRU"])
def test_a_long_sequence_is_cut_into_stretches_between_which_ctrl_c_is_noticed(mode, monkeypatch):
    stretches, launch = [], recurrence.recurrence
    monkeypatch.setattr(recurrence, "_STRETCH_CYCLES", 160_000 // host.LANES)
    monkeypatch.setattr(
        recurrence, "recurrence", lambda *args, cell: stretches.append(args[-2:]) or launch(*args, cell=cell)
    )
    compare(rnn(mode, 64), [[noise(11, 9, 5), noise(2, 9, 64), np.arange(3, 12, dtype=np.int32)]])
    assert 2 < len(set(stretches)) < 11


def test_a_length_out_of_range_is_an_error():
    arrays = noise(3, 2, 5), noise(2, 2, 4), np.array([1, 4])
    with pytest.raises(OarlockError, match=r"\(rnn\): length 4 is out of range"):
        oarlock.Session(build(rnn("GRU", 4), arrays), "cpu").run(feed(*arrays))


@seeded(40)
@given(
    st.lists(st.sampled_from([1, 2, 5, 33, 600]), max_size=4).filter(lambda shape: math.prod(shape) < 10**5),
    st.data(),
    THREADS,
)
def test_a_chain_with_any_broadcasts(shape, data, threads):
    def operand(seed):
        return noise(*(data.draw(st.sampled_from([1, size])) for size in shape), seed=seed)

    def function(x, y, z, mask):
        gated = ops.where(mask, ops.gelu(x * y), ops.elementwise_min(z, ops.tanh(x)))
        return [
            ops.leaky_relu(gated - y) / ops.sqrt(z * z + 1),
            ops.where(ops.less_than(x, y), x, z),
            ops.less_than(x, y),
        ]

    compare(function, [[np.asarray(x) for x in (operand(0), operand(1), operand(2), operand(3) > 0)]], threads)


@pytest.mark.parametrize(
    ("function", "formula"),
    [(ops.tanh, math.tanh), (ops.gelu, lambda x: x * math.erfc(-x / math.sqrt(2)) / 2)],
)
def test_curves_keep_their_digits(function, formula):
    sizes = np.concatenate([np.geomspace(1e-20, 1e20, 400), np.linspace(0, 9, 4000)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    (found,) = oarlock.Session(build(function, [x]), "cpu").run(feed(x))
    expected = np.array([formula(float(number)) for number in x])
    assert (np.abs(found - expected) <= 2e-6 * np.abs(expected) + 2e-7 * (np.abs(x) > 1)).all()
