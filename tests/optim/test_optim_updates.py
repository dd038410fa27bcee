"""The Python API against the formulas."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oarlock import OarlockError
from oarlock_optim import Optimizer, make_config
from oarlock_optim.optimizer import BLOCK
from support import noise, python

KINDS = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.8}),
    ("sgd", {"momentum": 0.8, "nesterov": True}),
    ("adadelta", {"rho": 0.7, "epsilon": 1e-2}),
    ("adagrad", {"epsilon": 1e-2}),
    ("adam", {"beta_1": 0.6, "beta_2": 0.9, "epsilon": 1e-2}),
]


def formula(kind, p, gradients, rates, decay=0, momentum=0, nesterov=False, rho=0, epsilon=0, beta_1=0, beta_2=0):
    p, a, b = p.astype("float64"), 0, 0
    for t, (g, rate) in enumerate(zip(gradients, rates, strict=True), 1):
        g = g.astype("float64")
        if kind == "sgd":
            a = momentum * a - rate * (g + decay * p)
            p = p + momentum * a - rate * (g + decay * p) if nesterov else p + a
        elif kind == "adadelta":
            a = rho * a + (1 - rho) * g**2
            u = g * np.sqrt(b + epsilon) / np.sqrt(a + epsilon)
            b = rho * b + (1 - rho) * u**2
            p = p - rate * (u + decay * p)
        elif kind == "adagrad":
            a = a + g**2
            p = p - rate * (g / np.sqrt(a + epsilon) + decay * p)
        else:
            a = beta_1 * a + (1 - beta_1) * g
            b = beta_2 * b + (1 - beta_2) * g**2
            p = p - rate * np.sqrt(1 - beta_2**t) / (1 - beta_1**t) * (a / np.sqrt(b + epsilon) + decay * p)
    return p


def trained(config, weights, gradients):
    optimizer = Optimizer(config, np.array(weights))
    for gradient in gradients:
        optimizer.update(np.asarray(gradient))
    return optimizer.weights


@pytest.mark.parametrize("decay", [0, 0.3])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-6), ("float64", 1e-14)])
@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_updates_follow_the_formulas(kind, options, dtype, tolerance, decay):
    weights, *gradients = noise(6, 3, BLOCK // 2 + 1, dtype=dtype)
    config = make_config(kind, learning_rate=0.2, lr_decay_a=0.05, lr_decay_b=0.07, decay=decay, **options)
    expected = formula(kind, weights, gradients, [0.15, 0.1, 0.07, 0.07, 0.07], decay, **options)
    np.testing.assert_allclose(trained(config, weights, gradients), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("kind", "defaults"),
    [
        ("adadelta", {"rho": 0.9, "epsilon": 1e-5}),
        ("adagrad", {"epsilon": 1e-5}),
        ("adam", {"beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-8}),
    ],
)
def test_defaults_hold_where_the_gradient_is_zero_too(kind, defaults):
    weights, gradients = np.ones(3), np.array([[0, 1e-4, 2], [0, -3e-4, 1]])
    expected = formula(kind, weights, gradients, [0.1, 0.1], **defaults)
    np.testing.assert_allclose(trained(make_config(kind, learning_rate=0.1), weights, gradients), expected, rtol=1e-14)


def test_adagrad_descends():
    config = make_config("adagrad", learning_rate=0.5, epsilon=7, decay=0.25)
    assert trained(config, [2.0], [[3.0]]) == 2 - 0.5 * (3 / 4 + 0.25 * 2)


def test_nesterov_decays_without_momentum():
    assert trained(make_config("sgd", learning_rate=0.5, nesterov=True, decay=0.5), [4.0], [[0.0]]) == 3


@pytest.mark.parametrize(
    ("limits", "gradient", "step"),
    [
        ({"clip_value": 2}, [3.0, -4, 1], [2, -2, 1]),
        ({"clip_norm": 1}, [3.0, -4, 0], [0.6, -0.8, 0]),
        ({"clip_norm": 6}, [3.0, -4, 0], [3, -4, 0]),
        ({"clip_norm": 1}, [0.0, 0, 0], [0, 0, 0]),
        ({"clip_norm": 1}, [3e300, -4e300, 0], [0.6, -0.8, 0]),
        ({"clip_norm": 1e-9}, np.float32([1.5e38, -2e38, 0]), [6e-10, -8e-10, 0]),
        ({"clip_value": 4, "clip_norm": 1}, [3.0, -40, 0], [0.6, -0.8, 0]),
        ({"clip_norm": 1}, np.full(300**2, 7.0), np.full(300**2, 1 / 300)),
    ],
)
def test_clipping(limits, gradient, step):
    gradient = np.array(gradient)
    gradient.flags.writeable = False
    weights = trained(make_config("sgd", learning_rate=1, **limits), np.zeros_like(gradient), [gradient])
    np.testing.assert_allclose(-weights, step, rtol=1e-6)


@settings(max_examples=60)
@given(
    kind=st.sampled_from(KINDS),
    dtype=st.sampled_from(["float32", "float64"]),
    size=st.integers(0, 20),
    scale=st.sampled_from([1e-42, 1e-10, 1, 1e30]),
    stop=st.integers(0, 4),
)
def test_a_resumed_run_continues_bit_for_bit(kind, dtype, size, scale, stop):
    config = make_config(kind[0], learning_rate=0.1, lr_decay_a=0.01, decay=0.01, **kind[1])
    weights, *gradients = (noise(6, size, dtype="float64") * scale).astype(dtype)
    whole, first = Optimizer(config, weights.copy()), Optimizer(config, weights.copy())
    for gradient in gradients:
        whole.update(gradient)
    for gradient in gradients[:stop]:
        first.update(gradient)
    second = Optimizer(config, np.zeros_like(weights), first.get_state())
    for gradient in gradients[stop:]:
        second.update(gradient)
    assert second.weights.tobytes() == whole.weights.tobytes()
    assert (second.get_state(), second.steps) == (whole.get_state(), 5)


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (np.ones(3, "float32"), r"shape \(3,\), but the weights \(4,\)"),
        (np.ones(5, "float32"), r"shape \(5,\)"),
        (np.ones(1, "float32"), r"shape \(1,\)"),
        (np.ones(4), "is float64, but the weights are float32"),
        ([1.0] * 4, "must be a NumPy array"),
        (np.float32([1, 2, np.nan, 4]), "element 2 is nan"),
        (np.float32([1, -np.inf, 3, 4]), "element 1 is -inf"),
    ],
)
def test_a_bad_gradient_changes_nothing(gradient, message):
    optimizer = Optimizer(make_config("adam", learning_rate=0.1), noise(4))
    before = optimizer.get_state()
    with pytest.raises(OarlockError, match=message):
        optimizer.update(gradient)
    assert optimizer.get_state() == before


@pytest.mark.parametrize(
    "weights",
    [[1.0], np.ones(2, "int32"), np.ones(2, "float16"), np.ones(2, ">f4"), np.ones(4)[::2], np.frombuffer(bytes(8))],
)
def test_weights_that_cannot_be_updated_in_place_are_refused(weights):
    with pytest.raises(OarlockError, match="the weights"):
        Optimizer(b"", weights)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("Adam", {}, "expected one of sgd, adadelta"),
        ("adam", {"beta1": 0.5}, "no setting 'beta1'; it has beta_1"),
        ("adam", {"beta_1": 1}, "beta_1 must be below 1"),
        ("adam", {"beta_2": 1}, "beta_2 must be below 1"),
        ("adam", {"epsilon": 0}, "epsilon must be above 0"),
        ("adam", {"epsilon": 1e-60}, "epsilon must be above 0 in float32"),
        ("adadelta", {"rho": 1.5}, "rho must be at most 1"),
        ("sgd", {"momentum": "high"}, "momentum must be a number"),
        ("sgd", {"decay": np.nan}, "decay must be finite"),
        ("sgd", {"clip_norm": -1}, "clip_norm must be at least 0"),
    ],
)
def test_bad_settings_are_named(kind, options, message):
    with pytest.raises(OarlockError, match=message):
        Optimizer(make_config(kind, learning_rate=0.1, **options), noise(2))


def test_only_the_borrowed_part_of_an_array_changes_even_when_the_gradient_overlaps_it():
    memory = np.arange(2 * BLOCK + 2.0)
    optimizer = Optimizer(make_config("sgd", learning_rate=1), memory[1:-1])
    optimizer.update(memory[:-2])
    assert memory.tolist() == [0, *[1] * (2 * BLOCK), 2 * BLOCK + 1]


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_an_update_makes_no_copy_of_the_weights(kind, options):
    weights, gradient = np.ones((2, 1 << 20), "float32")
    optimizer = Optimizer(make_config(kind, learning_rate=0.1, clip_norm=1, clip_value=1, **options), weights)
    tracemalloc.start()
    optimizer.update(gradient)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weights.nbytes / 16


def test_threads_take_turns_and_release_ends_all_use():
    weights = np.zeros(3 * BLOCK)
    optimizer = Optimizer(make_config("sgd", learning_rate=1), weights)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(optimizer.update, [np.ones_like(weights)] * 200))
    assert optimizer.weights is weights and optimizer.steps == 200
    optimizer.release()
    with pytest.raises(OarlockError, match="released"):
        optimizer.update(np.ones_like(weights))
    assert set(weights) == {-200}


def test_the_plugin_loads_no_cffi():
    code = "import sys, oarlock_optim.plugin as p; p.oarlock_commands(); print([m for m in sys.modules if 'cffi' in m])"
    assert python("-c", code).stdout == "[]\n"
