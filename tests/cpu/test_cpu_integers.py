"""Products of bytes are exact, and quantized models reach them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, WIDTHS, compare, kernels_used, noise, pairs, seeded
from oarlock import ops
from oarlock_ops.kernels.quantization import integer_conv2d, integer_matmul

DTYPES = st.sampled_from(["uint8", "int8"])


def extremes(dtype, *shape):
    """Mostly the ends of the range, whose products overflow 16 bits in pairs."""
    rng, limits = np.random.default_rng(shape), np.iinfo(dtype)
    drawn = rng.integers(limits.min, limits.max, shape, endpoint=True)
    return np.choose(rng.integers(0, 3, shape), [limits.min, limits.max, drawn]).astype(dtype)


def sums(spec, x, weight, zero, threads, **args):
    @oarlock.operator
    def of_bytes(op):
        op.input("X", "Bytes.")
        op.output("Out", "Their sums.")

    @of_bytes.signature
    def _(x):
        return spec(x, oarlock.constant(weight), oarlock.constant(zero, "int32"), None, None, None, **args)

    oarlock.register(of_bytes)
    session = compare(lambda x: ops.of_bytes(x), [[x]], threads, np.testing.assert_array_equal)
    assert (spec.name, "own") in kernels_used(session)
    return session.run(x)[0]


@pytest.fixture(autouse=True)
def _each_example_registers_anew(monkeypatch):
    from oarlock_core import registry

    register, before = oarlock.register, registry.registry()
    monkeypatch.setattr(oarlock, "register", lambda op: [setattr(registry, "_registry", before), register(op)])


@seeded(12)
@given(DTYPES, st.integers(1, 40), st.sampled_from([1, 2, 7, 64, 301, 5000]), WIDTHS, st.integers(0, 127), THREADS)
def test_a_product_is_exact(dtype, rows, depth, columns, zero, threads):
    x, weight = extremes(dtype, rows, depth), extremes("int8", depth, columns)
    found = sums(integer_matmul, x, weight, zero, threads)
    np.testing.assert_array_equal(found, (x.astype("int64") - zero) @ weight)


@seeded(20)
@given(DTYPES, WIDTHS, WIDTHS, st.booleans(), pairs(1, 3), pairs(1, 2), pairs(1, 2), pairs(0, 2), THREADS)
def test_a_convolution_is_exact(dtype, inputs, outputs, depthwise, window, strides, dilations, before, threads):
    zero = 5 * (threads % 2)
    x = extremes(dtype, 2, inputs, 7, 9)
    weight = extremes("int8", *((inputs, 1) if depthwise else (outputs, inputs)), *window)
    padded = np.pad(x.astype("int64") - zero, [(0, 0), (0, 0), *((n, n) for n in before)])
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(window, dilations, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(padded, spans, (2, 3))
    views = views[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    expected = np.einsum("nchwyx,coyx->nchw" if depthwise else "nchwyx,ocyx->nohw", views, weight)
    args = {"strides": tuple(strides), "dilations": tuple(dilations), "before": tuple(before)}
    found = sums(
        integer_conv2d, x, weight, zero, threads, **args, groups=inputs if depthwise else 1, size=expected.shape[2:]
    )
    np.testing.assert_array_equal(found, expected)


def on_a_grid(x, largest):
    about = {"quant_axis": -1, "bit_length": 8}
    scale, zero = np.float32([largest]), np.float32([0])
    return ops.dequantize_linear(ops.quantize_linear(x, scale, zero, **about)[0], scale, zero, **about)[0]


@pytest.mark.parametrize("is_quantized", [True, False])
def test_a_model_of_paddles_runs_in_integers_only_if_its_weights_are_on_a_grid(is_quantized):
    weight = extremes("int8", 24, 19, 3, 3).clip(-127) * noise(24, 1, 1, 1) / np.float32(999)
    weight += 0 if is_quantized else noise(*weight.shape) / 9999

    def layer(x):
        return ops.relu(ops.conv2d(on_a_grid(x, 3), weight, paddings=[1, 1]) + noise(24, 1, 1))

    session = compare(layer, [[noise(2, 19, 6, 7)]])
    assert (("integer_conv2d", "own") in kernels_used(session)) == is_quantized


def test_an_infinite_weight_spoils_only_its_own_column():
    weight = extremes("int8", 70, 9).clip(-127).astype("float32")
    weight[50, 2] = np.inf
    compare(lambda x: ops.matmul_v2(on_a_grid(x, 3), weight), [[noise(4, 70)]])


def test_a_quantized_sum_is_the_nearest_step():
    x, y = noise(2, 19, 6, 7), noise(2, 19, 6, 7, seed=1)

    def nearest(z, largest):
        return np.clip(np.round(z.astype("float64") / largest * 127), -128, 127) * largest / 127

    session = compare(lambda x, y: on_a_grid(on_a_grid(x, 3) + on_a_grid(y, 2.3), 4.1), [[x, y]])
    expected = nearest(nearest(x, 3) + nearest(y, 2.3), 4.1)
    np.testing.assert_allclose(session.run([x, y])[0], expected, atol=1e-5)
