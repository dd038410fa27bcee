"""The compiled elementwise functions against their formulas in double precision, and `arg_max`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, WIDTHS, assert_same_bits, build, compare, feed, kernels_used, noise, seeded
from oarlock import ops

FORMULAS = {
    "abs": np.abs,
    "floor": np.floor,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "erf": np.vectorize(math.erf),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_accuracy_over_the_whole_range(name):
    near_one = 1 + np.geomspace(1e-7, 0.5, 200) * [[1], [-1]]
    sizes = [np.geomspace(1e-45, 3.4e38, 5000), np.linspace(0, 110, 44001), near_one.ravel(), [np.inf, np.nan]]
    x = np.concatenate([*sizes, *(-np.asarray(each) for each in sizes)]).astype(np.float32)
    session = oarlock.Session(build(getattr(ops, name), [x]), "cpu")
    (found,) = session.run(feed(x))
    assert kernels_used(session) == {(name, "own")}
    with np.errstate(all="ignore"):
        expected = FORMULAS[name](x.astype(np.float64)).astype(np.float32)
    # Below -87, mish's exponential is no longer a normal number.
    floor = 1e-36 if name == "mish" else 3e-45
    np.testing.assert_allclose(found, expected, rtol=0 if name in ("abs", "floor") else 6e-7, atol=floor)
    if name in ("abs", "floor", "erf"):
        assert (np.signbit(found) == np.signbit(expected))[x == 0].all()


def test_functions_join_chains():
    def function(x, y):
        return x * ops.tanh(ops.softplus(x)) + ops.elementwise_pow(ops.erf(y), np.float32(2))

    arrays = [noise(3, 700) * 9, noise(700)]
    session = oarlock.Session(build(function, arrays), "cpu")
    (found,), events = session.profile(feed(*arrays))
    x, y = (each.astype(np.float64) for each in arrays)
    np.testing.assert_allclose(found, FORMULAS["mish"](x) + FORMULAS["erf"](y) ** 2, atol=1e-5)
    assert {event.name for event in events if event.kind == "kernel"} <= {"fused", "erf"}
    assert {how for _, how in kernels_used(session)} == {"own"}


@seeded(25)
@given(st.sampled_from([1, 5]), WIDTHS | st.just(1000), st.sampled_from([1, 1, 7, 600]), THREADS)
def test_arg_max_takes_the_first_of_equals_and_passes_over_nans(stacks, length, columns, threads):
    tied = np.round(noise(stacks, length, columns))
    holed = np.where(tied > 0, np.nan, np.where(tied < 0, -np.inf, tied))
    cases = [[tied], [holed], [np.where(tied > 0, np.nan, -np.inf).astype(np.float32)], [tied * np.float32(3e37)]]
    compare(lambda x: ops.arg_max(x, axis=1), cases, threads, assert_same_bits)
