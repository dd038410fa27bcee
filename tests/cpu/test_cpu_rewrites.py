"""The passes that save a trip through memory, shared weights, and weights in bfloat16."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, WIDTHS, assert_close, build, compare, noise, pairs, seeded
from oarlock import OarlockError, ops


def launched(session, *arrays):
    return [event.name for event in session.profile(list(arrays))[1] if event.kind == "kernel"]


@seeded(8)
@given(pairs(0, 2), pairs(0, 2), pairs(1, 2), st.sampled_from([0.0, 1.0]))
def test_only_a_padding_of_zeros_goes_into_the_convolution(rows, columns, strides, value):
    def layer(x):
        padded = ops.pad(x, paddings=[0, 0, 0, 0, *rows, columns[0] + 1, columns[1]], pad_value=value)
        return ops.conv2d(padded, noise(9, 5, 3, 3), strides=strides, paddings=[1, 0])

    session = compare(layer, [[x := noise(2, 5, 6, 7)]])
    assert ("pad" in launched(session, x)) == bool(value)


@seeded(6)
@given(st.lists(st.sampled_from([16, 19, 40, 1100]), min_size=2, max_size=3), WIDTHS, st.booleans(), THREADS)
def test_a_pointwise_convolution_reads_the_parts_of_a_concatenation(widths, outputs, enlarged, threads):
    def layer(first, *others):
        first = ops.bilinear_interp_v2(first, out_h=6, out_w=8) if enlarged else first
        joined = ops.concat([first, *others], axis=1)
        return ops.relu(ops.conv2d(joined, noise(outputs, sum(widths), 1, 1)) + noise(outputs, 1, 1))

    parts = [noise(2, width, *((3, 4) if enlarged and not n else (6, 8)), seed=n) for n, width in enumerate(widths)]
    names = launched(compare(layer, [parts], threads), *parts)
    assert "joined_conv2d" in names and "concat" not in names


def test_an_activation_that_is_spelled_out_ends_its_product():
    def layer(x):
        y = ops.matmul_v2(x, noise(30, 41)) + noise(41)
        return y * (ops.erf(y / 2**0.5) + 1.0) * 0.5

    assert launched(compare(layer, [[x := noise(13, 30)]]), x) == ["fused_matmul"]


def test_what_follows_a_one_dimensional_convolution_ends_it():
    def layer(x):
        y = ops.conv2d(ops.unsqueeze2(x, axes=[2]), noise(20, 7, 1, 3))
        return ops.relu(ops.squeeze2(y, axes=[2]) + noise(20, 1))

    assert "fused_conv2d" in launched(compare(layer, [[x := noise(2, 7, 30)]]), x)


@seeded(8)
@given(st.integers(1, 5), st.sampled_from([1, 33, 700]), st.sampled_from([1, 67, 900]), THREADS)
def test_products_of_few_rows(rows, depth, columns, threads):
    compare(lambda x: ops.matmul_v2(x, noise(depth, columns)) + noise(columns), [[noise(rows, depth)]], threads)


@seeded(6)
@given(st.sampled_from([9, 80]), st.sampled_from([1025, 4099, 9001]), WIDTHS, st.sampled_from(["f4", "f8"]), THREADS)
def test_deep_products(rows, depth, columns, dtype, threads):
    weight, bias, x = (noise(*shape).astype(dtype) for shape in ([depth, columns], [columns], [rows, depth]))
    compare(lambda x, y: ops.relu(ops.matmul_v2(x, weight) + bias + y), [[x, x[:, :columns].copy()]], threads)


@seeded(6)
@given(st.sampled_from([130, 701]), st.sampled_from([1, 2]), pairs(0, 2), pairs(2, 4), THREADS)
def test_deep_convolutions(inputs, groups, paddings, window, threads):
    weight, attrs = noise(70 * groups, inputs, *window), {"strides": [2, 1], "paddings": paddings, "groups": groups}
    compare(lambda x: ops.relu(ops.conv2d(x, weight, **attrs)), [[noise(2, inputs * groups, 7, 9)]], threads)
    weight = noise(inputs * groups, 70, *window)
    compare(lambda x: ops.conv2d_transpose(x, weight, **attrs), [[noise(1, inputs * groups, 4, 6)]], threads)


def test_bfloat16_rounds_the_weights_and_nothing_else():
    x, weight = noise(1, 700), noise(700, 901)
    program, rounded = build(lambda x: ops.matmul_v2(x, weight), [x]), weight.astype(ml_dtypes.bfloat16)
    assert_close(oarlock.Session(program, "cpu", precision="bfloat16").run(x)[0], x @ rounded.astype("float32"))
    assert_close(oarlock.Session(program, "cpu").run(x)[0], x @ weight)
    with pytest.raises(OarlockError, match="float8"):
        oarlock.Session(program, "cpu", precision="float8")


def test_equal_weights_are_kept_once_and_others_apart(monkeypatch):
    def recording(array):
        uploaded.extend([tensor := upload(array)] * (array.size > 9999))
        return tensor

    uploaded, upload = [], (device := oarlock.open_device("cpu")).upload
    monkeypatch.setattr(device, "upload", recording)
    x, weight = noise(9, 600), noise(600, 600)
    nearly = weight.copy()
    nearly[301, 77] += 1
    sessions, counts = [], []
    for each in weight, weight, nearly:
        sessions.append(oarlock.Session(build(lambda x, each=each: ops.matmul_v2(x, each), [x]), "cpu"))
        assert_close(sessions[-1].run(x)[0], x @ each)
        counts.append(len({id(tensor.memory) for tensor in uploaded}))
    assert counts == [1, 1, 2]


def test_a_division_before_a_floor_stays_exact():
    x = np.arange(800, dtype="float32").reshape(40, 20) * 41

    def layers(x):
        y, z = (ops.matmul_v2(x, np.eye(20, dtype="float32") * n) for n in (1, 2))
        return [ops.floor(y / 41.0), z - ops.floor(z / 41.0) * 41.0]

    quotients, remainders = oarlock.Session(build(layers, [x]), "cpu").run(x)
    assert quotients.ravel().tolist() == list(range(800)) and not remainders.any()


def test_a_constant_condition_is_no_number_of_an_activation():
    def layer(x):
        y = ops.matmul_v2(x, noise(5, 7))
        return ops.where(np.array([[False]]), y, y * 2.0)

    compare(layer, [[noise(3, 5)]])
