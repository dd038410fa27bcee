"""Special values, empty tensors, absurd attributes, and which kernels are chosen."""

import numpy as np
import pytest

import oarlock
from cpu.harness import assert_close, build, compare, feed, guarded_session, kernels_used, noise, routines_run
from oarlock import ops
from oarlock_cpu import jobs

LARGEST = 2**31 - 1

OPS = {
    **{name: getattr(ops, name) for name in ("relu", "sigmoid", "swish", "hard_sigmoid", "hard_swish", "softmax")},
    "clip": lambda x: ops.hard_swish(x, threshold=5.0),
    "layer_norm": lambda x: ops.layer_norm(x, begin_norm_axis=3),
    "divide": lambda x: x / ops.relu(x),
    "dense": lambda x: ops.relu(ops.conv2d(x, noise(9, 5, 3, 3), paddings=[1, 1])),
    "grouped": lambda x: ops.conv2d(x, noise(10, 1, 2, 2), groups=5),
    "depthwise": lambda x: ops.conv2d(x, noise(5, 1, 3, 3), paddings=[1, 1], groups=5),
    "transposed": lambda x: ops.conv2d_transpose(x, noise(5, 3, 3, 3), strides=[2, 2]),
    "matmul": lambda x: ops.matmul_v2(x, noise(11, 7)),
    "max": lambda x: ops.pool2d(x, ksize=[2, 2], pooling_type="max"),
    "average": lambda x: ops.pool2d(x, ksize=[2, 2], pooling_type="avg"),
    "global max": lambda x: ops.pool2d(x, ksize=[1, 1], pooling_type="max", global_pooling=True),
    "nearest": lambda x: ops.nearest_interp_v2(x, scale=[2.0, 2.0], interp_method="nearest"),
}


@pytest.mark.parametrize("name", OPS)
def test_nan_and_infinity_reach_the_same_outputs(name):
    cases = []
    for special in (np.nan, np.inf, -np.inf):
        x = noise(2, 5, 6, 11)
        x[0, 0, 0, 0] = x[0, 4, 3, 10] = x[1, 2, 5, 4] = special
        cases.append([x])
    compare(OPS[name], cases)


@pytest.mark.parametrize("name", OPS)
def test_an_empty_batch(name):
    compare(OPS[name], [[noise(0, 5, 6, 11)], [noise(1, 5, 6, 11)]])


def test_sigmoid_is_accurate_until_it_underflows():
    x = np.linspace(-87, 120, 20_001, dtype=np.float32)
    (found,) = guarded_session(build(ops.sigmoid, [x])).run(feed(x))
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-x.astype(np.float64))), rtol=1e-6)


def test_a_nan_bound_gives_nan():
    compare(lambda x: ops.hard_swish(x, threshold=float("nan")), [[noise(3, 11)]])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.conv2d(x, noise(9, 5, 3, 3), paddings=[2, 2]) + 1,
        lambda x: ops.conv2d(x, noise(9, 5, 1, 1), paddings=[1, 1]) + 1,
        lambda x: ops.conv2d(x, noise(5, 1, 3, 3), paddings=[2, 2], groups=5) + 1,
        lambda x: ops.conv2d_transpose(x, noise(5, 2, 3, 3), strides=[2, 2]) + 1,
        lambda x: ops.pool2d(x, ksize=[2, 2], paddings=[1, 1], pooling_type="max"),
        lambda x: ops.pool2d(x, ksize=[2, 2], paddings=[1, 1], pooling_type="avg"),
        lambda x: ops.pool2d(x, ksize=[1, 1], pooling_type="avg", global_pooling=True),
    ],
)
def test_an_empty_image_with_a_result(function):
    compare(function, [[noise(2, 5, *image)] for image in [(0, 20), (4, 0), (0, 0)]])


@pytest.mark.parametrize(("weight", "groups"), [(noise(9, 5, 2, 3), 1), (noise(5, 1, 2, 3), 5)])
@pytest.mark.parametrize("horizontal", [1, LARGEST])
def test_the_largest_strides_paddings_and_dilations(weight, groups, horizontal):
    # Each output row meets the image's first row through one row of taps, and padding through the other.
    x, far = noise(2, 5, 4, 3), LARGEST // 64  # about the most padding that the limit on a padded image leaves
    attrs = {"strides": [far, horizontal], "paddings": [far, 0], "dilations": [far, 1], "groups": groups}
    with pytest.raises(oarlock.OarlockError, match="passes the limit"):
        build(lambda x: ops.conv2d(x, weight, **attrs | {"paddings": [LARGEST, 0]}), [x])
    (found,) = guarded_session(build(lambda x: ops.conv2d(x, weight, **attrs), [x])).run(feed(x))
    rows = [ops.conv2d(x[:, :, :1], weight[:, :, tap : tap + 1], groups=groups) for tap in (1, 0)]
    assert_close(found, np.concatenate(rows, 2))


@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize("window", [LARGEST, 2**40])
def test_a_window_far_larger_than_the_image(kind, window):
    attrs = {"padding_algorithm": "SAME", "pooling_type": kind, "exclusive": False}
    compare(lambda x, ksize: ops.pool2d(x, ksize=ksize, **attrs), [[noise(1, 3, 4, 5), np.array([window, window])]])


@pytest.mark.filterwarnings("ignore:overflow encountered in cast:RuntimeWarning")
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_a_scale_whose_inverse_overflows_is_refused(method):
    def resize(x, size):
        return ops.nearest_interp_v2(x, size, scale=[1e-44, 1e-44], interp_method=method, align_corners=False)

    arrays = noise(1, 3, 4, 5), np.array([3, 3], np.int32)
    with pytest.raises(oarlock.OarlockError, match="nearest_interp_v2"):
        guarded_session(build(resize, arrays)).run(feed(*arrays))


def test_complex_numbers_use_reference_kernels_between_compiled_ones():
    def function(x, counts):
        return [ops.relu(x), ops.transpose2(counts * counts, axis=[1, 0])]

    x, counts = noise(4, 9), np.arange(12).reshape(3, 4) * 1j
    session = oarlock.Session(build(function, [x, counts]), "cpu", fallback=False)
    positive, squares = session.run(feed(x, counts))
    np.testing.assert_array_equal(positive, np.maximum(x, 0))
    np.testing.assert_array_equal(squares, counts.T**2)
    assert kernels_used(session) == {("relu", "own"), ("multiply", "reference"), ("transpose", "reference")}


def test_a_convolution_and_its_epilogue_are_one_launch():
    def function(x):
        y = ops.conv2d(x, noise(5, 5, 3, 3), paddings=[1, 1])
        return ops.hard_swish(y * noise(5, 1, 1) + noise(5, 1, 1) + x) * 2 + 1

    x = noise(1, 5, 6, 7)
    with routines_run() as loops:
        oarlock.Session(build(function, [x]), "cpu").run(feed(x))
    assert loops == ["k_transposing", "k_thin", "k_transposing"]


def test_the_guards_notice_a_stray_write(monkeypatch):
    original = jobs.Job.__init__

    def overrun(job, steps, *rest):
        steps[0].launch.items += 1
        original(job, steps, *rest)

    monkeypatch.setattr(jobs.Job, "__init__", overrun)
    x = noise(3, 2)
    with pytest.raises(oarlock.OarlockError, match="wrote outside its output"):
        guarded_session(build(ops.softmax, [x])).run(feed(x))
