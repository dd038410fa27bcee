"""The vector functions that `cpu` has of its own, in units in the last place, against the C library's doubles."""

import math

import numpy as np
import pytest

import oarlock
from oarlock import lang

SPECIAL = np.float32([0, -0.0, 1, -1, 0.5, 2, -2, 3, -3, np.inf, -np.inf, np.nan, 1e-45, -1e-45, 3.4e38, -3.4e38])
# Every 2,039th float32, denormals among them.
ALL = np.concatenate([np.arange(0, 2**32, 2039, dtype="uint64").astype("uint32").view("float32"), SPECIAL])


def computed(function, *arrays):
    @lang.Routine
    def apply(k, out, *inputs):
        for j, count in k.vectors(out.size):
            out.store(j, function(*(x.load(j, count) for x in inputs)), count)

    device = oarlock.open_device("cpu")
    out = device.empty(arrays[0].shape, arrays[0].dtype.name)
    device.link([[apply(1, 0, out, *arrays)]], 1)()
    return out.numpy()


def assert_ulps(found, exact, most):
    rounded = exact.astype(found.dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(found[exact == 0]), np.signbit(rounded[exact == 0]))
    errors = np.abs(found[finite] - exact[finite]) / np.spacing(
        np.minimum(np.abs(rounded[finite]), np.finfo(found.dtype).max / 2)
    )
    assert errors.max() <= most


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("name", "most"),
    [("exp", 1.5), ("expm1", 3), ("log", 2.5), ("log2", 4), ("tanh", 3), ("erf", 3), ("sin", 1), ("cos", 1)],
)
def test_float32(name, most):
    formula = np.vectorize(math.erf) if name == "erf" else getattr(np, name)
    assert_ulps(computed(getattr(lang, name), ALL), formula(ALL.astype("float64")), most)


def test_power():
    rng = np.random.default_rng(0)
    x = np.concatenate(
        [rng.choice(ALL, 10**5), rng.uniform(0, 3, 10**5), -np.arange(100.0), SPECIAL.repeat(len(SPECIAL))]
    )
    y = np.concatenate(
        [rng.normal(0, 2, 10**5), rng.normal(0, 90, 10**5), np.arange(100) % 9 - 4, np.tile(SPECIAL, len(SPECIAL))]
    )
    x, y = x.astype("float32"), y.astype("float32")
    assert_ulps(computed(lang.power, x, y), np.power(x.astype("float64"), y.astype("float64")), 1)


@pytest.mark.parametrize("name", ["exp", "log"])
def test_float64(name):
    rng = np.random.default_rng(0)
    x = np.concatenate(
        [rng.integers(0, 2**64, 10**5, "uint64").view("float64"), rng.uniform(-760, 760, 10**5), SPECIAL]
    )
    assert_ulps(computed(getattr(lang, name), x), getattr(np, name)(x.astype(np.longdouble)), 3)
