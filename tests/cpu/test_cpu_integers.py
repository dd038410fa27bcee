"""Products of bytes are exact, and quantized models reach them."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, WIDTHS, compare, kernels_used, noise, pairs, seeded
from oarlock import ops
from oarlock_ops.kernels.convolution import conv2d
from oarlock_ops.kernels.quantization import Grid, from_steps, integer_conv2d, integer_matmul, to_steps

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


@pytest.mark.parametrize("case", ["joined", "depthwise", "swapped", "broadcast", "also returned"])
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_quantized_residual_joins_its_convolution(case, dtype):
    limits, groups = np.iinfo(dtype), 19 if case == "depthwise" else 1
    grid = Grid(dtype, int(limits.min) + 131, int(limits.min), int(limits.max))
    x, weight = extremes(dtype, 2, 19, 5, 7), extremes("int8", 19, 19 // groups, 1, 1).clip(-127)
    other = extremes(dtype, *((2, 19, 1, 1) if case == "broadcast" else (2, 19, 5, 7)))[::-1].copy()
    geometry = {"strides": (1, 1), "before": (0, 0), "dilations": (1, 1), "groups": groups, "size": (5, 7)}

    @oarlock.operator
    def block(op):
        op.input("X", "Bytes.")
        op.input("Y", "Bytes.")
        op.output("Out", "The quantized sum.")
        op.output("Inner", "The quantized convolution.")

    @block.signature
    def _(x, y):
        sums = conv2d(from_steps(x, zero=3) * 0.5, oarlock.constant(weight / 256, "float32"), **geometry)
        inner = to_steps(sums / 2, grid=grid)
        parts = [from_steps(inner, zero=grid.zero) * 1.5, from_steps(y, zero=7) * 0.75]
        return to_steps(operator.add(*parts[:: -1 if case == "swapped" else 1]) / 2, grid=grid), inner

    oarlock.register(block)
    session = compare(lambda x, y: list(ops.block(x, y)[: 1 + (case == "also returned")]), [[x, other]])
    sums = np.einsum("nchw,co->nchw" if groups > 1 else "nchw,oc->nohw", x - 3.0, weight[..., 0, 0]) / 512
    inner = np.clip(np.round(sums / 2) + grid.zero, grid.low, grid.high)
    expected = np.round(((inner - grid.zero) * 1.5 + (other - 7.0) * 0.75) / 2) + grid.zero
    np.testing.assert_array_equal(session.run([x, other])[0], expected.clip(grid.low, grid.high))
    launched = [event.name for event in session.profile([x, other])[1] if event.kind == "kernel"]
    assert ("fused" in launched) == (case in ("broadcast", "also returned"))
