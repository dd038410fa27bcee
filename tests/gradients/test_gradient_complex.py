"""Gradients of and through complex numbers. As in Paddle, that of `z` is d/d(real part) + i d/d(imaginary part)."""

import numpy as np
import pytest

import oarlock
from oarlock import ops
from oarlock.examples import draw, example_arguments
from oarlock_core.registry import registry
from support import COMPLEX_ON_ONE_SIDE, noise

STEP = 1e-6
# Losses must not depend on the arbitrary phase of a vector.
BY_MODULUS = {"eig", "eigh", "svd"}
MATRICES = "cholesky cholesky_solve determinant eigh eigvalsh inverse lu lu_unpack matrix_power multi_dot qr"
OTHERS = "abs angle conj einsum elementwise_div elementwise_pow exp frame matmul_v2 meshgrid overlap_add pow sqrt"
OPS = [*COMPLEX_ON_ONE_SIDE, *f"{MATRICES} slogdeterminant solve svd triangular_solve {OTHERS}".split()]


def check(function, *arrays):
    """Compare the slope of a weighted sum of the results, along a random direction in each array."""
    rng, feed = np.random.default_rng(0), {f"x{index}": x for index, x in enumerate(arrays)}
    with oarlock.Builder() as builder:
        results = function(*(builder.input(name, x.shape, x.dtype.name) for name, x in feed.items()))
        results = results if isinstance(results, tuple | list) else [results]
        parts = [ops.as_real(x) if x.dtype in oarlock.COMPLEX else x for x in results]
        parts = [ops.reshape2(x, shape=[-1]) for x in parts if x.dtype in oarlock.FLOATS]
        if not parts:
            return
        flat = ops.concat(parts)
        loss = ops.reduce_sum(flat * rng.standard_normal(flat.shape), reduce_all=True)
        builder.output(loss)
    forward = oarlock.Session(builder.program, "reference")
    slopes, directions = [], [draw(x.shape, x.dtype.name, rng) for x in arrays]
    for (name, x), direction in zip(feed.items(), directions, strict=True):
        builder.program.blocks[0].variables[name].stop_gradient = False
        ahead, behind = (forward.run(feed | {name: np.asarray(x + h * direction)})[0] for h in (STEP, -STEP))
        slopes.append((ahead - behind).item() / (2 * STEP))
    names = dict(oarlock.append_backward(builder.program, loss, list(feed)))
    grads = oarlock.Session(builder.program, "reference").run(feed, [names[name] for name in feed])
    assert [(grad.dtype, grad.shape) for grad in grads] == [(x.dtype, x.shape) for x in arrays]
    found = [np.vdot(grad, direction).real for grad, direction in zip(grads, directions, strict=True)]
    np.testing.assert_allclose(found, slopes, rtol=1e-5, atol=1e-6)


def check_example(op_type, example, dtype):
    rng, operator = np.random.default_rng(1), registry().operators[op_type]
    arguments = example_arguments(operator, example, lambda item: draw(item, dtype, rng), dtype)
    slots = [slot for slot in operator.info.inputs if slot in arguments]
    lists = {slot: arguments[slot] if isinstance(arguments[slot], list) else [arguments[slot]] for slot in slots}
    varied = {slot: xs for slot, xs in lists.items() if xs[0].dtype.kind in "fc"}

    def function(*tensors):
        rest = iter(tensors)
        given = {slot: [next(rest) for _ in xs] for slot, xs in varied.items()}
        given = {slot: xs if operator.info.inputs[slot].is_list else xs[0] for slot, xs in given.items()}
        results = getattr(ops, op_type)(**arguments | given)
        return list(map(ops.abs, results)) if op_type in BY_MODULUS else results

    check(function, *(x for xs in varied.values() for x in xs))


@pytest.mark.parametrize("op_type", OPS)
def test_the_gradient_agrees_with_finite_differences(op_type):
    takes_reals = op_type in ("as_complex", "complex", "fft_r2c", "stft")
    for example in registry().operators[op_type].info.examples:
        check_example(op_type, example, "float64" if takes_reals else "complex128")


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("size", [3, 4, 5])
def test_a_filter_in_the_frequency_domain(forward, size):
    attrs = {"axes": [0, 1], "normalization": "backward"}

    def filtered(x, gain):
        spectrum = ops.fft_r2c(x, forward=not forward, onesided=True, **attrs) * gain
        return ops.fft_c2r(ops.exp(spectrum * 0.1j), forward=forward, last_dim_size=size, **attrs)

    check(filtered, noise(3, 5, dtype="float64"), noise(3, dtype="float64", seed=1))


def test_the_eigenvalues_of_a_real_matrix():
    check(lambda x: list(map(ops.abs, ops.eig(x))), noise(2, 4, 4, dtype="float64"))


def test_the_factor_of_a_complex_hermitian_matrix():
    x = noise(3, 3, dtype="float64") + 1j * noise(3, 3, dtype="float64", seed=1) + 6 * np.eye(3)
    check(lambda x: (ops.cholesky(x), ops.cholesky(x, upper=True)), x)


def test_modulus_and_angle_are_flat_at_zero():
    def loss(x):
        return ops.reduce_sum(ops.abs(ops.as_complex(x)) + ops.angle(ops.as_complex(x)))

    assert oarlock.grad(loss)(np.zeros((1, 2))).tolist() == [[0, 0]]


def test_a_complex_scale_is_conjugated():
    factor = np.array([0.5 - 2j])
    check(lambda x: ops.scale(ops.scale(x, factor), factor * 1j), noise(3, dtype="float64") * (1 + 0.5j))
