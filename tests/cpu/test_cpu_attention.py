"""Attention as one kernel, in the forms that models write it in."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpu.harness import THREADS, WIDTHS, compare, feed, noise, seeded
from oarlock import ops
from oarlock_cpu.kernels.attention import KEYS


def kernels_run(session, arrays):
    return [event.name for event in session.profile(feed(*arrays))[1] if event.kind == "kernel"]


def attend(q, k, v, mask=None):
    scores = ops.matmul_v2(q, k, trans_y=True)
    return ops.softmax(scores if mask is None else scores + mask) @ v


@seeded(25)
@given(
    st.tuples(WIDTHS, st.sampled_from([1, 5, 50, KEYS, KEYS + 1, 2 * KEYS + 7]), WIDTHS, WIDTHS),
    st.sampled_from(["queries", "keys", "scores", "nothing"]),
    st.sampled_from([None, "by key", "by query", "full", "first"]),
    st.sampled_from([1, 3]),
    THREADS,
)
def test_heads_are_read_and_written_where_they_lie(sizes, scaled, masked, key_heads, threads):
    queries, keys, depth, width = sizes

    def function(q, k, v, mask=None):
        q, k, v = (ops.transpose2(x, axis=[0, 2, 1, 3]) for x in (q, k, v))
        scores = ops.matmul_v2(q * 0.3 if scaled == "queries" else q, k * -2.0 if scaled == "keys" else k, trans_y=True)
        scores = scores * 0.2 if scaled == "scores" else scores
        if masked:
            scores = mask + scores if masked == "first" else scores + mask
        return ops.transpose2(ops.softmax(scores) @ v, axis=[0, 2, 1, 3])

    def case(batch, queries):
        shape = {"by key": (batch, 1, 1, keys), "by query": (1, 3, queries, 1)}.get(masked, (1, 1, queries, keys))
        tensors = noise(batch, queries, 3, depth), noise(batch, keys, key_heads, depth, seed=1) / depth**0.5
        return [*tensors, noise(batch, keys, key_heads, width, seed=2) + 1, *[noise(*shape) * 3] * bool(masked)]

    cases = [case(1, queries), case(3, queries + 40)]
    assert kernels_run(compare(function, cases, threads), cases[0]) == ["attention"]


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min])
def test_masked_keys_count_for_nothing_wherever_they_are(hidden):
    mask = np.zeros((1, 4, 2 * KEYS + 5), np.float32)
    mask[0, 0, : KEYS + 3] = mask[0, 1, 2:] = mask[0, 2] = hidden
    arrays = [noise(2, 4, 8), noise(2, mask.shape[-1], 8), noise(2, mask.shape[-1], 3), mask]
    assert kernels_run(compare(attend, [arrays]), arrays) == ["attention"]


@pytest.mark.parametrize("operand", range(3))
@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_a_number_that_is_not_finite_reaches_what_it_would_unfused(operand, number):
    arrays = [noise(2, 20, 8), noise(2, 9, 8), noise(2, 9, 3)]
    arrays[operand][1, 4, 2] = number
    compare(attend, [arrays])


def test_no_keys_give_zeros():
    compare(attend, [[noise(2, 4, 8), noise(2, keys, 8), noise(2, keys, 3)] for keys in (5, 0)])


def test_scores_that_are_needed_elsewhere_are_stored():
    def function(q, k, v):
        weights = ops.softmax(q @ k)
        return [weights, weights @ v]

    arrays = [noise(2, 4, 8), noise(2, 8, 5), noise(2, 5, 3)]
    assert "attention" not in kernels_run(compare(function, [arrays]), arrays)


def test_one_tensor_may_be_query_key_and_value():
    def function(x):
        heads = ops.transpose2(x, axis=[1, 0, 2]) * 0.5
        return [attend(heads, heads, heads), heads]

    compare(function, [[noise(9, 2, 8)]])
