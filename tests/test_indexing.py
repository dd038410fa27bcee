"""What probes of Paddle 2.6.2 cannot show: Paddle 3's indexing, empty tensors, ties, and indices it doesn't check."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from oarlock import OarlockError, ops

X = np.arange(12, dtype="float32").reshape(3, 4)
PADDLE3 = {"op_version": 3_003_001}

INDEXED = {
    "gather": (lambda i, **attrs: ops.gather(X, i[0], **attrs), X[[2]]),
    "index_select": (lambda i, **attrs: ops.index_select(X, i[0], **attrs), X[[2]]),
    "gather_nd": (lambda i, **attrs: ops.gather_nd(X, i, **attrs), X[[2]]),
    "take_along_axis": (lambda i, **attrs: ops.take_along_axis(X, i, Axis=0, **attrs), [[8]]),
    "scatter": (lambda i, **attrs: ops.scatter(X, i, X[:1], **attrs), X[[0, 1, 0]]),
    "scatter_nd_add": (lambda i, **attrs: ops.scatter_nd_add(X, i, X[:1], **attrs), [X[0], X[1], X[2] + X[0]]),
    "put_along_axis": (lambda i, **attrs: ops.put_along_axis(X, i, X[:1, :1], Axis=0, **attrs), X * (X != 8)),
}


@pytest.mark.parametrize("op", INDEXED)
def test_only_paddle3_counts_indices_from_the_end(op):
    call, expected = INDEXED[op]
    assert_array_equal(call(np.array([[-1]]), **PADDLE3), expected)
    below = -4 if op == "take_along_axis" else -1  # Paddle 2's own `nanquantile` gives that op -1
    for index, attrs in [(below, {}), (3, {}), (-4, PADDLE3), (3, PADDLE3)]:
        with pytest.raises(OarlockError, match=f"index {index} is out of range for an axis of size 3"):
            call(np.array([[index]]), **attrs)


@pytest.mark.parametrize("index", [3, -1])
@pytest.mark.parametrize("padding", [-1, 0])
def test_an_id_outside_the_table_is_an_error(index, padding):
    with pytest.raises(OarlockError, match=f"index {index} is out of range"):
        ops.lookup_table_v2(np.array([index]), X, padding_idx=padding)


def test_paddle3_matches_lines_by_their_coordinates():
    x, index = np.arange(27.0).reshape(3, 3, 3), np.arange(8).reshape(2, 2, 2) % 3
    assert_array_equal(ops.take_along_axis(x, index, Axis=-1, **PADDLE3), np.take_along_axis(x[:2, :2], index, -1))
    expected = x.copy()
    np.put_along_axis(expected[:2, :2], index, -x[:2, :2, :2], -1)
    assert_array_equal(ops.put_along_axis(x, index, -x, Axis=-1, **PADDLE3), expected)


def test_paddle3_rounds_a_mean_of_integers_down():
    inputs = np.array([1, 4, -6]), np.array([0, 1, 2]), np.array([-4, 1, 2])
    assert_array_equal(ops.put_along_axis(*inputs, Axis=0, Reduce="mean", **PADDLE3), [-2, 2, -2])


def test_paddle3_cumprod():
    found = ops.cumprod(np.array([2, 3, 4]), dim=0, exclusive=True, reverse=True)
    assert_array_equal(found, [12, 4, 1])


@pytest.mark.parametrize(
    ("op", "value"), [("sum", 0), ("mean", np.nan), ("prod", 1), ("all", True), ("any", False), ("logsumexp", -np.inf)]
)
def test_reducing_no_elements(op, value):
    found = ops.logsumexp(X[:0]) if op == "logsumexp" else getattr(ops, f"reduce_{op}")(X[:0])
    assert_array_equal(found, [value] * 4)


def test_empty_tensors():
    none = np.zeros(0, "int64")
    assert ops.top_k_v2(X[:0], k=2)[1].shape == (0, 2)
    assert ops.cumsum(X[:0], axis=0, exclusive=True, reverse=True).shape == (0, 4)
    assert ops.sequence_mask(none, out_dtype=0).shape == (0, 0)
    assert [part.shape for part in ops.unique(none, is_sorted=True)] == [(0,)] * 4
    assert_array_equal(ops.scatter(X, none, X[:0], overwrite=False), X)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays("float32", (2, 40), elements=st.sampled_from([-np.inf, -1.5, -0.0, 0.0, 2, np.inf, np.nan])),
    st.integers(0, 40),
    st.booleans(),
)
def test_top_k_keeps_the_order_of_ties(x, k, largest):
    keys = [[(np.isnan(item), 0 if np.isnan(item) else item) for item in row] for row in x]
    expected = [sorted(range(40), key=row.__getitem__, reverse=largest)[:k] for row in keys]
    assert ops.top_k_v2(x, k=k, largest=largest)[1].tolist() == expected
