"""Convolution, pooling, normalisation and dropout."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import ops
from oarlock.testing import check_gradient
from support import noise

IMAGE, STATISTICS = (2, 4, 7, 6), {"Mean": (4,), "Variance": np.full(4, 1.5)}
CALLS = [
    ("conv2d", {"Input": IMAGE, "Filter": (6, 2, 3, 2), "groups": 2, "strides": [2, 3], "paddings": [1, 0, 2, 1]}),
    ("conv2d", {"Input": IMAGE, "Filter": (3, 4, 1, 1), "strides": [2, 2]}),
    ("conv2d", {"Input": IMAGE, "Filter": (3, 6, 2, 2), "dilations": [2, 1], "data_format": "NHWC"}),
    ("conv2d", {"Input": IMAGE, "Filter": (3, 4, 3, 3), "paddings": [-1, 4]}),
    (
        "depthwise_conv2d",
        {"Input": IMAGE, "Filter": (4, 1, 3, 3), "groups": 4, "paddings": [3, 1], "dilations": [1, 2]},
    ),
    ("depthwise_conv2d", {"Input": IMAGE, "Filter": (8, 1, 3, 3), "groups": 4, "strides": [3, 2]}),
    (
        "conv2d_transpose",
        {
            "Input": IMAGE,
            "Filter": (4, 3, 3, 2),
            "groups": 2,
            "strides": [2, 3],
            "paddings": [1, 2],
            "output_padding": [1, 0],
        },
    ),
    (
        "conv3d",
        {"Input": (2, 4, 4, 5, 3), "Filter": (2, 2, 2, 3, 1), "groups": 2, "strides": [2, 1, 2], "paddings": [1, 1, 0]},
    ),
    (
        "pool2d",
        {"X": IMAGE, "ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1], "pooling_type": "max", "ceil_mode": True},
    ),
    (
        "pool2d",
        {"X": IMAGE, "ksize": [3, 2], "strides": [2, 2], "paddings": [1, 1], "pooling_type": "avg", "exclusive": False},
    ),
    ("pool2d", {"X": IMAGE, "ksize": [3, 4], "adaptive": True, "pooling_type": "avg", "data_format": "NHWC"}),
    ("pool2d", {"X": IMAGE, "ksize": [1, 1], "global_pooling": True, "pooling_type": "max", "data_format": "NHWC"}),
    ("batch_norm", dict(X=(5, 4), Scale=(4,), Bias=(4,), **STATISTICS)),
    ("batch_norm", dict(X=(1, 4), Scale=(4,), Bias=(4,), **STATISTICS)),
    ("batch_norm", dict(X=(2, 3, 3, 4), data_layout="NHWC", **STATISTICS)),
    ("batch_norm", dict(X=IMAGE, Scale=(4,), Bias=(4,), use_global_stats=True, **STATISTICS)),
    ("group_norm", {"X": IMAGE, "Scale": (6,), "groups": 3, "data_layout": "NHWC"}),
    ("instance_norm", {"X": (2, 3, 5)}),
    ("affine_channel", {"X": IMAGE, "Scale": (6,), "Bias": (6,), "data_layout": "NHWC"}),
    ("dropout", {"X": (4, 5), "fix_seed": True, "seed": 3, "dropout_implementation": "upscale_in_train"}),
]


@pytest.mark.parametrize(("op_type", "example"), CALLS)
def test_against_finite_differences(op_type, example):
    check_gradient(op_type, **example)


@pytest.mark.parametrize("attrs", [{"ksize": [2, 2]}, {"ksize": [1, 1], "global_pooling": True}])
def test_the_first_of_equal_maxima_takes_the_gradient(attrs):
    x = np.array([[[[1.0, 3], [3, 3]]]])
    assert oarlock.grad(lambda x: ops.pool2d(x, pooling_type="max", **attrs))(x).ravel().tolist() == [0, 1, 0, 0]


def test_unseeded_dropout_uses_one_mask_both_ways():
    with oarlock.Builder() as builder:
        y = ops.dropout(builder.parameter("x", np.ones(200, "float32")))
    oarlock.append_backward(builder.program, y)
    kept, grad = oarlock.Session(builder.program, "reference").run(fetch=[y.name, "x@GRAD"])
    assert 0 < kept.sum() < 200
    assert_array_equal(grad, kept)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize("groups", [1, 8])
def test_convolution_and_matmul_gradients_use_the_tuned_kernels(device, groups):
    with oarlock.Builder() as builder:
        x, weight = (
            builder.parameter("x", noise(2, 8, 9, 9)) + builder.input("zero", (1,)),
            builder.parameter("w", noise(8, 8 // groups, 3, 3)),
        )
        y = ops.conv2d(x, weight, strides=[2, 2], paddings=[1, 1], groups=groups) @ builder.parameter("m", noise(5, 3))
        loss = y * y
    fetch, feed = [grad for _, grad in oarlock.append_backward(builder.program, loss)], {"zero": np.zeros(1, "float32")}
    session = oarlock.Session(builder.program, device, fallback=False)
    for found, expected in zip(
        session.run(feed, fetch), oarlock.Session(builder.program, "reference").run(feed, fetch), strict=True
    ):
        assert_allclose(found, expected, 1e-4, 1e-5 * np.abs(expected).max())
    products = [
        use
        for op in session.placement
        if op.type.endswith("_grad")
        for use in op.kernels
        if "conv" in use.name or "matmul" in use.name
    ]
    assert len(products) >= 2 and {use.how for use in products} == {"own"}
