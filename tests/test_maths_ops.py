"""Special functions, statistics and diagonals, where the recorded probes do not reach."""

import math

import numpy as np
import pytest

import oarlock
from oarlock import OarlockError, ops
from oarlock.testing import check_gradient

PADDLE_3 = {"op_version": 3_003_000}
NAN = np.nan


def test_special_functions_have_nearly_all_the_digits_of_float64():
    def check(found, expected):
        np.testing.assert_allclose(found, expected, rtol=2e-13)

    x = np.geomspace(1e-3, 600, 60)
    check(ops.i0(x), np.i0(x))
    angles = np.linspace(0, np.pi, 2001)[:, None]  # the trapezoid rule is exact for this periodic integrand
    check(ops.i1e(x), x * (np.exp(x * (np.cos(angles) - 1)) * np.sin(angles) ** 2).sum(0) / 2000)
    roots = np.array([1e-200, 1e-9, -0.3, 0.6, 1.5])
    check(ops.erfinv(np.array([*map(math.erf, roots)])), roots)
    check(ops.digamma(np.array([1, 0.5, -0.5])), -np.euler_gamma + np.array([0, -math.log(4), 2 - math.log(4)]))
    check(ops.polygamma(np.array([1, 0.5, -0.5]), n=1), np.pi**2 * np.array([1 / 6, 1 / 2, 1 / 2]) + [0, 0, 4])
    check(ops.polygamma(np.array([20.0]), n=30), -math.factorial(30) * (np.arange(20.0, 200) ** -31).sum())
    check(ops.gammaincc(np.full(60, 0.5), x), [math.erfc(math.sqrt(item)) for item in x])


@pytest.mark.parametrize("shape", [30, 10**4, 999_999, 1_000_001])
def test_the_incomplete_gamma_function_is_a_poisson_sum(shape):
    x = shape + np.sqrt(shape) * np.array([-2, 0, 0.01, 0.3, 3]) + 1
    counts = np.arange(max(shape - 12 * math.isqrt(shape), 0), shape)[:, None]
    factorials = np.array([[math.lgamma(count + 1)] for count in counts.ravel()])
    expected = np.exp(counts * np.log(x) - x - factorials).sum(0)
    np.testing.assert_allclose(ops.gammaincc(np.full(5, float(shape)), x), expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize(
    ("op", "example"),
    [
        ("i1", {"x": np.array([0.0, -2.5])}),
        ("nanmedian", {"X": (2, 3, 2), "axis": [0, 2], "mode": "min"}),
        ("renorm", {"X": np.array([[0.0, 0.0], [3.0, 4.0]]), "p": 2.0, "axis": 0, "max_norm": 1.0}),
    ],
)
def test_more_gradients_agree_with_finite_differences(op, example):
    check_gradient(op, **example)


def test_an_exclusive_log_sum_has_a_finite_gradient():
    x = np.array([0.5, -1, 2, 1])
    found = oarlock.grad(lambda x: ops.reduce_sum(ops.exp(ops.logcumsumexp(x, exclusive=True))))(x)
    np.testing.assert_allclose(found, np.exp(x) * [3, 2, 1, 0])


def test_gradients_at_ties_and_gaps_are_paddles():
    def slope(function, x):
        return oarlock.grad(lambda x: ops.reduce_sum(function(x), reduce_all=True))(np.array(x, float)).tolist()

    assert slope(ops.nanmedian, [1, NAN, 2, 2, 5]) == [0, 0, 0.5, 0.5, 0]
    assert slope(lambda x: ops.elementwise_fmax(x, np.array([1, NAN, 0, 3])), [1, 1, NAN, 2]) == [1, 1, 0, 0]
    assert slope(lambda x: ops.dist(x, np.array([1.0, 2.0])), [1, 2]) == [0, 0]


def test_rrelu_draws_slopes_within_its_bounds_in_training():
    x = np.repeat(np.float32([-1, 2]), 500)
    negative, positive = ops.rrelu(x, lower=0.25, upper=0.5).reshape(2, 500)
    assert (positive == 2).all() and -0.5 <= negative.min() < -0.45 and -0.3 < negative.max() <= -0.25


@pytest.mark.parametrize(
    ("bounds", "dtype", "count"), [((0, 1, 0.1), "float32", 11), ((5, 1, -1.5), "float64", 3), ((0, 5, 2), "int64", 3)]
)
def test_a_closed_range_includes_an_end_that_it_reaches(bounds, dtype, count):
    found = ops.range_v2(*(np.array([bound], dtype) for bound in bounds))
    np.testing.assert_allclose(found, bounds[0] + bounds[2] * np.arange(count), rtol=1e-6)


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_sizes_that_come_from_the_data_follow_it_from_run_to_run(device):
    with oarlock.Builder() as builder:
        x, mask = builder.input("x", [-1], "int64"), builder.input("mask", [-1], "bool")
        builder.output(ops.bincount(x), ops.index_put(x, [mask], np.array(9)))
    session = oarlock.Session(builder.program, device)
    for x in np.array([[0, 2, 2], [5, 1, 3], [0, 0, 0]]):
        counts, filled = session.run({"x": x, "mask": x > 1})
        assert counts.tolist() == np.bincount(x).tolist() and filled.tolist() == np.where(x > 1, 9, x).tolist()


def test_a_negative_index_of_paddle_2_counts_from_the_end():
    assert ops.take_along_axis(np.float32([[1, 2], [3, 4]]), np.array([[-1], [-2]]), Axis=1).tolist() == [[2], [3]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ops.tril_indices(rows=2**31 - 1, cols=2**31 - 1), "limit"),
        (lambda: ops.bincount(np.array([2**40])), "limit"),
        (lambda: ops.diag_v2(np.ones(2), offset=2**31 - 1), "too large|limit|memory"),
        (lambda: ops.histogram(np.array([1, np.inf])), "not finite"),
        (lambda: ops.polygamma(np.ones(2), n=0), "'n'"),
        (lambda: ops.allclose(np.ones(2), np.ones(2), rtol="much"), "rtol must be a number"),
        (lambda: ops.range_v2(np.zeros(1), np.ones(1), np.zeros(1)), "does not lead"),
        (lambda: ops.bitwise_left_shift(np.ones(2), np.ones(2)), "must hold integers"),
        (lambda: ops.index_put(np.ones(3), [np.array([True, False])], np.ones(1)), "a mask must have shape"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(OarlockError, match=cause):
        call()


def test_what_paddle_3_means_survives_saving(tmp_path):
    x = np.array([[0, 0.5, 1], [-0.0, 2, 1]], "float32")
    with oarlock.Builder() as builder:
        given = builder.input("x", x.shape)
        builder.output(
            ops.digamma(given, **PADDLE_3),
            ops.trace(given, offset=-1, axis1=1, axis2=0, **PADDLE_3),
            ops.index_add(given, np.array([-1]), np.ones((1, 3), "float32"), **PADDLE_3),
            ops.equal_all(given, given, **PADDLE_3),
            ops.equal_all(given, given + 1e-9, **PADDLE_3),
        )
    oarlock.save(builder.program, tmp_path)
    saved = oarlock.load(tmp_path)
    assert not any(op.attr("op_version") for op in saved.blocks[0].ops)
    slopes, total, added, same, nearly = oarlock.Session(saved, "reference").run({"x": x})
    assert slopes[:, 0].tolist() == [-np.inf, np.inf] and slopes[0, 2] == pytest.approx(-np.euler_gamma)
    assert total == 1.5 and added.tolist() == [[0, 0.5, 1], [1, 3, 2]]
    assert same and not nearly


def test_the_mean_of_two_middle_integers_rounds_towards_zero():
    found = oarlock.ops.nanmedian(np.int32([[1, 2, 5, 9], [1, 2, -4, -7]]), axis=[1], keepdim=False)
    np.testing.assert_array_equal(found, np.int32([3, -1]), strict=True)
