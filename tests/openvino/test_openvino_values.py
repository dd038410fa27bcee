"""Values that OpenVINO, left to itself, gets wrong."""

import warnings

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import FallbackError, FallbackWarning, OarlockError, Session, ops
from support import build, noise

ENGINE = "openvino:min_ops=1"


def run(function, fallback=False, **feeds):
    program = build(function, **{name: ((-1,) * x.ndim, x.dtype.name) for name, x in feeds.items()})
    assert oarlock.check(program, "reference", engine=ENGINE).subgraphs == 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "openvino cannot compute this run")
        return Session(program, "reference", fallback=fallback, engine=ENGINE).run(feeds)


@pytest.mark.parametrize(
    ("function", "x", "expected", "cause"),
    [
        (lambda x: x + x, np.int64([2**40]), [2**41], r"an integer of 2\^24"),
        (lambda x: ops.relu(x), np.float32([np.nan]), [np.nan], "a NaN or an infinity"),
        (lambda x: ops.log(x * 2), np.float32([0]), [-np.inf], "log.* meets a value"),
    ],
)
def test_a_run_on_reference_kernels_is_fallback(function, x, expected, cause):
    session = Session(build(function, x=((-1,), x.dtype.name)), "reference", engine=ENGINE)
    with pytest.warns(FallbackWarning, match=cause):
        assert_array_equal(session.run({"x": x})[0], expected)
    with pytest.raises(FallbackError, match=cause):
        run(function, x=x)


@pytest.mark.parametrize("masked", [-np.inf, np.finfo("float32").min])
def test_attention_with_a_fed_mask_stays_on_the_engine(masked):
    def attention(q, mask):
        return ops.matmul_v2(ops.softmax(ops.matmul_v2(q, q, trans_y=True) * 0.25 + mask), q)

    q, mask = noise(1, 2, 19, 8), np.triu(np.full((1, 1, 19, 19), masked, "float32"), 1)
    if np.isfinite(masked):
        mask[..., 0, :] = masked  # as for a padding token
    weights = (q @ q.swapaxes(2, 3) / 4 + mask).astype("float64")
    weights = np.exp(weights - weights.max(-1, keepdims=True))
    assert_allclose(run(attention, q=q, mask=mask)[0], weights / weights.sum(-1, keepdims=True) @ q, 1e-4, 1e-5)
    for row in (np.nan, np.inf, -np.inf):
        mask[..., 3, :] = row
        with pytest.raises(FallbackError, match="softmax"):
            run(attention, q=q, mask=mask)


@pytest.mark.parametrize("large", [7, 2**12 + 1, 2**24 - 1, 2**24 + 1, 2**31 + 1, -(2**40) - 1])
def test_integers_survive(large):
    x = np.int64([[large, 3], [large, large]])
    assert_array_equal(run(lambda x: ops.transpose2(x, axis=[1, 0]), abs(large) >= 2**24, x=x)[0], x.T, strict=True)
    assert_array_equal(run(lambda x: x * x + x, large != 7, x=x)[0], x * x + x, strict=True)
    assert_array_equal(run(lambda x: ops.cumsum(x, axis=0), abs(large) > 2**23, x=x)[0], x.cumsum(0), strict=True)


@pytest.mark.parametrize("x", [[-2.7, -0.5, 0.5, 1.5, 2.7], [1.5, 3e10]])
def test_a_cast_rounds_towards_zero(x):
    def there_and_back(x):
        return ops.cast(ops.cast(x * 1.5, in_dtype=5, out_dtype=3), in_dtype=3, out_dtype=5) * 2

    assert_array_equal(
        run(there_and_back, max(x) > 2**24, x=np.float32(x))[0], np.trunc(np.float32(x) * np.float32(1.5)) * 2
    )


@pytest.mark.parametrize("index", [-1, 3, 2**32])
def test_an_index_out_of_range_is_an_error(index):
    with pytest.raises(OarlockError, match=f"lookup_table_v2.*{index} is out of range"):
        run(lambda w, ids: ops.lookup_table_v2(W=w, Ids=ids), w=noise(3, 2), ids=np.int64([0, index]))


def test_a_nan_is_kept_wherever_it_arises():
    assert_array_equal(run(lambda x: ops.relu(x * 2), True, x=np.float32([np.nan, -1, 1]))[0], [np.nan, 0, 2])
    assert_array_equal(run(lambda x: ops.relu(ops.sqrt(x) * 2), True, x=np.float32([-1, 4]))[0], [np.nan, 4])
    assert np.isnan(run(lambda x: ops.reduce_max(x / x, reduce_all=True), True, x=np.float32([1, 0, 1]))[0])


def test_softmax_of_masked_rows():
    for x, expected in [([0, 1, 1], [0, 0.5, 0.5]), ([0, 0, 0], [np.nan] * 3)]:
        assert_allclose(run(lambda x: ops.softmax(-1 / x), not any(x), x=np.float32(x))[0], expected, 0, 1e-7)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_odd_shapes_and_repeated_outputs(shape):
    x = np.asarray(noise(*shape))
    found = run(lambda x: (y := x * 2, y, ops.scale(x), ops.cast(x, in_dtype=5, out_dtype=5), y + x), x=x)
    for array, factor in zip(found, [2, 2, 1, 1, 3], strict=True):
        assert_array_equal(array, np.asarray(x * np.float32(factor)), strict=True)


def test_an_output_that_is_the_input():
    x = noise(2, 6)
    assert_array_equal(run(lambda x: ops.split(x, sections=[6], axis=1)[0], x=x)[0], x)


STEPS = [
    lambda x, y, c: x + y,
    lambda x, y, c: x - y,
    lambda x, y, c: x * y,
    lambda x, y, c: x / (ops.abs(y) + 1),
    lambda x, y, c: x * c,
    lambda x, y, c: x + c,
    lambda x, y, c: c - x,
    lambda x, y, c: ops.scale(x, scale=c, bias=0.5),
    lambda x, y, c: ops.hard_sigmoid(x, slope=c),
    lambda x, y, c: ops.leaky_relu(x, alpha=c),
    lambda x, y, c: ops.elu(x, alpha=c),
    lambda x, y, c: ops.clip(x, min=c, max=4.0),
    lambda x, y, c: ops.elementwise_max(x, y),
    lambda x, y, c: ops.elementwise_min(x, y),
    lambda x, y, c: ops.relu(x),
    lambda x, y, c: ops.tanh(x),
    lambda x, y, c: ops.hard_swish(x),
    lambda x, y, c: ops.softmax(x),
    lambda x, y, c: ops.reduce_mean(x, dim=[2, 3], keep_dim=True) + y,
    lambda x, y, c: ops.transpose2(x, axis=[0, 1, 3, 2]),
    lambda x, y, c: ops.matmul_v2(x, y) * 0.25,
    lambda x, y, c: ops.matmul_v2(x, ops.assign_value(dtype=5, shape=[4, 4], fp32_values=(noise(16) / 2).tolist())),
    lambda x, y, c: ops.conv2d(x, ops.assign_value(dtype=5, shape=[3, 3, 1, 1], fp32_values=(noise(9) / 2).tolist())),
    lambda x, y, c: ops.pool2d(x, pooling_type="avg", ksize=[3, 3], paddings=[1, 1]),
]


@settings(max_examples=30, phases=[Phase.generate])  # shrinking would compile for minutes
@given(
    st.lists(
        st.tuples(st.integers(0, len(STEPS) - 1), st.integers(0, 9), st.sampled_from([0.0, 1.0, -1.0, 0.5, 3.0])),
        min_size=2,
        max_size=6,
    )
)
def test_fusion_never_changes_a_result(steps):
    def model(x):
        values = [x]
        for step, other, number in steps:
            values.append(STEPS[step](values[-1], values[other % len(values)], number))
        return values[-1]

    program = build(model, x=(-1, 3, 4, 4))
    session, plain = Session(program, "reference", engine=ENGINE), Session(program, "reference")
    for batch in (1, 2, 3):  # the last on a dynamic model
        feed = {"x": noise(batch, 3, 4, 4)}
        assert_allclose(session.run(feed)[0], plain.run(feed)[0], 1e-3, 1e-4)


def test_a_slope_of_zero_is_not_the_default_slope():
    assert run(lambda x: ops.hard_sigmoid(x, slope=0.0, offset=0.25), x=noise(3))[0].tolist() == [0.25] * 3


def test_a_quotient_in_a_chain():
    x, y = noise(4, 5), np.float32([[2]])
    assert_allclose(run(lambda x, y: ops.abs(x * (1 / y * 127)), x=x, y=y)[0], abs(x) * 63.5, 1e-6)


@pytest.mark.parametrize("device", ["AUTO", "AUTO:CPU", "HETERO:CPU", "cpu"])
def test_a_quotient_in_a_chain_on_the_cpu_by_any_name(device):
    x, y = noise(4, 5), np.float32([[2]])
    program = build(lambda x, y: ops.abs(x * (1 / y * 127)), x=x.shape, y=y.shape)
    session = oarlock.Session(program, "cpu", fallback=False, engine=f"openvino:{device}")
    assert_allclose(session.run({"x": x, "y": y})[0], abs(x) * 63.5, 1e-6)
