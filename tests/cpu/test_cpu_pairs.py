"""Paired products, on any processor, against sums in double precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
from cpu.harness import THREADS, assert_same_bits, build, compare, feed, noise, pairs, routines_run, seeded
from oarlock import ops
from oarlock_cpu import host
from oarlock_cpu.kernels import blocks

DEPTH, COLUMNS = 400, 100


@pytest.fixture(autouse=True, scope="module")
def _pairing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host, "PAIRS", True)
        yield


def multiplied(x, weight):
    with routines_run() as names:
        (found,) = oarlock.Session(build(lambda x: ops.matmul_v2(x, weight), [x], [x[:1]]), "cpu").run(feed(x))
    return found, names


def assert_as_good_as_direct(x, weight):
    """A sum in the usual order may err by a rounding for each term, times its products' sizes. Allow a quarter."""
    found, names = multiplied(x, weight)
    wide = x.astype("float64")
    assert (np.abs(found - wide @ weight) <= len(weight) * 2**-24 / 4 * (np.abs(wide) @ np.abs(weight))).all()
    return found, names


@seeded(12)
@given(st.sampled_from([128, 131, 193, 790, 1600]), st.sampled_from([96, 100, 128, 161]), st.booleans(), THREADS)
def test_products_of_any_size(depth, columns, is_far, threads):
    def function(x, residual):
        return ops.relu(ops.matmul_v2(x, noise(depth, columns)) + noise(columns) + residual)

    cases = [[noise(1, rows, depth), noise(1, rows, columns, seed=1)] for rows in (1, 5, 61, 400)]
    with pytest.MonkeyPatch.context() as patch, routines_run() as names:
        patch.setattr(blocks, "is_far", lambda x, out: is_far)
        compare(function, cases, threads)
    assert set(names) == {"k_paired"}


@seeded(12)
@given(pairs(2, 3), pairs(2, 3), pairs(1, 2), pairs(0, 3), st.sampled_from([32, 37]), THREADS)
def test_convolutions(window, strides, dilations, paddings, channels, threads):
    def function(x):
        weight = noise(96, channels, *window)
        return ops.relu(ops.conv2d(x, weight, strides=strides, dilations=dilations, paddings=paddings))

    with routines_run() as names:
        compare(function, [[noise(2, channels, 17, 23)], [noise(1, channels, 5, 6)]], threads)
    assert "k_paired" in names


def test_a_concatenation_is_read_in_its_parts():
    def function(*parts):
        return ops.relu(ops.conv2d(ops.concat(parts, axis=1), noise(96, 141, 1, 1)))

    with routines_run() as names:
        compare(function, [[noise(2, channels, 9, 11) for channels in (19, 100, 22)]])
    assert "k_paired" in names and "k_copy" not in names


def test_the_error_is_about_that_of_a_direct_sum(monkeypatch):
    x, weight = np.maximum(noise(60, 2048), 0), noise(2048, COLUMNS) + np.float32(0.1)
    paired, _ = assert_as_good_as_direct(x, weight)
    monkeypatch.setattr(host, "PAIRS", False)
    (direct, names), exact = multiplied(x, weight), x.astype("float64") @ weight
    assert names == ["k_gemm"] and (paired != direct).mean() > 0.5
    assert (paired - exact).std() < 2 * (direct - exact).std()


def test_rows_and_columns_of_any_scale():
    rng = np.random.default_rng(0)
    rows, columns = (np.float32(10 ** rng.uniform(-15, 15, shape)) for shape in ((120, 1), COLUMNS))
    assert_as_good_as_direct(noise(120, DEPTH) * rows, noise(DEPTH, COLUMNS))
    assert_as_good_as_direct(noise(120, DEPTH), noise(DEPTH, COLUMNS) * columns)


@pytest.mark.parametrize("count", [1, 7, 200])
@pytest.mark.parametrize("scale", [1e-6, 1e-2, 1e2, 1e6])
def test_features_that_were_not_normalized(count, scale):
    scales = np.where(np.arange(DEPTH) < count, np.float32(scale), np.float32(1))
    assert_as_good_as_direct(noise(60, DEPTH) * scales, noise(DEPTH, COLUMNS) / scales[:, None])


@pytest.mark.parametrize("count", [1, 5, 20, 30, 45, 60, 200])
@pytest.mark.parametrize(("scale", "shrunk"), [(1e6, 0), (1e5, 1e-5), (1e3, 1e-3), (30, 1 / 30)])
def test_columns_that_make_up_for_huge_features(count, scale, shrunk):
    x, weight = noise(60, DEPTH), noise(DEPTH, 4 * COLUMNS)
    x[:, :count] *= scale
    weight[:count, [7, 40]] *= shrunk
    assert assert_as_good_as_direct(x, weight)[1] == ["k_paired"]


def test_a_row_too_small_to_square():
    assert_as_good_as_direct(noise(60, DEPTH) * np.float32(1e-30), noise(DEPTH, COLUMNS))


def test_whole_numbers_and_selections_stay_exact():
    x, weight = np.round(noise(60, DEPTH) * 50), noise(DEPTH, 4 * COLUMNS)
    weight[:, 0], weight[:, 50] = np.round(weight[:, 0] * 40), 1
    weight[:, 399] = (np.arange(DEPTH) == 5) * 0.3
    found, names = multiplied(x, weight)
    assert names == ["k_paired"]
    assert_same_bits(found[:, [0, 50, 399]], np.float32(x.astype("float64") @ weight[:, [0, 50, 399]]) + 0)


def test_zeros_stay_zeros_and_what_is_not_finite_stays_in_its_row_or_column():
    x, weight = noise(120, DEPTH), noise(DEPTH, 4 * COLUMNS)
    x[3], x[30, 5], x[60, 7], x[90], weight[:, 2] = 0, np.inf, np.nan, x[90] * 1e25, 0
    weight[9, 100], weight[11, 399] = -np.inf, np.nan
    found, names = multiplied(x, weight)
    with np.errstate(invalid="ignore"):
        exact = (x[:, :, None].astype("float64") * weight).sum(1)
    sizes = np.where(np.arange(120) == 90, 1e25, 1)[:, None]
    np.testing.assert_allclose(found / sizes, exact / sizes, atol=1e-4)
    assert names == ["k_paired"] and not found[exact == 0].any()
