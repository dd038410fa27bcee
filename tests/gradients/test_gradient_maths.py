"""Gradients of activations, arithmetic, reductions, losses and products."""

import math
from dataclasses import replace

import numpy as np
import pytest

import oarlock
from oarlock.testing import check_gradient
from oarlock_ops.kernels.normalization import layer_norm

CROSS_ENTROPY, LOGISTIC = "softmax_with_cross_entropy", "sigmoid_cross_entropy_with_logits"
WIDE = np.array([-7.0, -2.4, -0.3, 0.4, 2.4, 7.0, 30.0])
PROBABILITIES = np.array([[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]])
WITH_ZEROS = np.array([[2.0, 0, 3], [0, 0, 4], [1, 2, 3]])
ACTIVATIONS = "relu6 brelu hard_swish hard_sigmoid elu selu mish softplus logsigmoid softsign silu gelu tanh_shrink"

EXAMPLES = [
    *((op, {"X": WIDE}) for op in ACTIVATIONS.split()),
    ("gelu", {"X": WIDE, "approximate": True}),
    ("softplus", {"X": WIDE, "beta": 2.0, "threshold": 3.0}),
    ("mish", {"X": WIDE, "threshold": 1.0}),
    ("elu", {"X": WIDE, "alpha": -0.5}),
    ("thresholded_relu", {"X": WIDE, "value": 2.0}),
    ("prelu", {"X": (2, 3, 2), "Alpha": (3, 2), "mode": "element"}),
    ("prelu", {"X": (2, 3, 2), "Alpha": (2,), "mode": "channel", "data_format": "NHWC"}),
    *((op, {"X": ()}) for op in ("softmax", "log_softmax", "logsumexp", "p_norm", "reduce_max", "reduce_prod")),
    ("log_softmax", {"X": (3, 2), "axis": 0}),
    *((op, {"X": (3, 3), "Y": (3,), "axis": 0}) for op in ("elementwise_max", "elementwise_min")),
    ("elementwise_mod", {"X": (2, 1), "Y": (3,)}),
    ("elementwise_pow", {"X": PROBABILITIES, "Y": ()}),
    ("pow", {"X": PROBABILITIES, "FactorTensor": np.array([-1.5])}),
    ("scale", {"X": (3,), "ScaleTensor": (1,), "bias": 2.0, "bias_after_scale": False}),
    ("atan2", {"X1": (2, 1), "X2": (3,)}),
    ("where", {"Condition": np.array([[True], [False]]), "X": (3,), "Y": ()}),
    ("reduce_prod", {"X": WITH_ZEROS, "dim": [1]}),
    ("reduce_min", {"X": (2, 3), "dim": [1], "keep_dim": True}),
    ("reduce_mean", {"X": (2, 3), "reduce_all": True}),
    ("logsumexp", {"X": (2, 3, 2), "axis": [-1, 0]}),
    ("cumprod", {"X": WITH_ZEROS, "dim": 1}),
    *(("p_norm", {"X": (2, 3), "porder": order, "asvector": True}) for order in (1.0, 0.5, -1.5)),
    (CROSS_ENTROPY, {"Logits": (3, 2), "Label": np.array([[2, 1]], "int32"), "axis": 0, "ignore_index": 1}),
    (CROSS_ENTROPY, {"Logits": (2, 3), "Label": (2, 3), "soft_label": True}),
    (CROSS_ENTROPY, {"Logits": PROBABILITIES, "Label": np.array([[2], [-100]]), "use_softmax": False}),
    (LOGISTIC, {"X": np.array([0.0, 0, 2]), "Label": np.array([0.3, -100, 1])}),
    (LOGISTIC, {"X": np.array([0.0, -1]), "Label": (2,), "pos_weight": (2,), "op_version": 3_003_001}),
    ("matmul_v2", {"X": (2, 1, 4, 2), "Y": (3, 4, 2), "trans_x": True}),
    ("matmul_v2", {"X": (3,), "Y": (2, 3, 2)}),
    ("dot", {"X": (3,), "Y": (3,)}),
    ("fc", {"Input": (2, 2), "W": (6, 5), "padding_weights": True}),
    ("einsum", {"Operands": [(2, 3), (1, 2), (2,)], "equation": "ij,jk,k->i"}),
]


@pytest.mark.parametrize(("op_type", "example"), EXAMPLES, ids=[op_type for op_type, _ in EXAMPLES])
def test_the_gradient_agrees_with_finite_differences(op_type, example):
    check_gradient(op_type, **example)


def slopes(op_type, x, **arguments):
    """Return the gradient of the sum of an op's first result by its input X, in float32."""
    with oarlock.Builder() as builder:
        result = builder.append(op_type, X=builder.parameter("x", np.array(x, "float32")), **arguments)
    oarlock.append_backward(builder.program, result[0] if isinstance(result, tuple) else result, ["x"])
    return oarlock.Session(builder.program, "reference").run({}, ["x@GRAD"])[0]


EXACT = [
    # Paddle's choices at kinks and ties.
    ("abs", [-2, 0, 2], {}, [-1, 0, 1]),
    ("relu6", [0, 3, 6], {}, [0, 1, 0]),
    ("clip", [1, 2, 3], {"min": 1.0, "max": 3.0}, [0, 1, 0]),
    ("leaky_relu", [-1, 0], {"alpha": 0.25}, [0.25, 1]),
    ("prelu", [0, 1], {"Alpha": np.array([0.25], "float32")}, [0.25, 1]),
    ("elu", [0], {"alpha": 0.5}, [0.5]),
    ("hard_swish", [-3, 0, 3], {}, [0, 0.5, 1]),
    ("hard_sigmoid", [-2, 0, 2], {"slope": 0.25}, [0, 0.25, 0]),
    ("softshrink", [-0.5, 0.5, 1], {}, [0, 0, 1]),
    ("reduce_max", [3, 1, 3], {}, [1, 0, 1]),
    ("reduce_amax", [[3, 1, 3], [0, 2, 1]], {"dim": [-1]}, [[0.5, 0, 0.5], [0, 1, 0]]),
    ("reduce_amin", [[1, 1, 3], [1, 2, 1]], {"dim": [], "keep_dim": True}, [[0.25, 0.25, 0], [0.25, 0, 0.25]]),
    ("reduce_amax", 3, {"dim": []}, 1),
    ("elementwise_max", [1, 2, 3], {"Y": np.array([2], "float32")}, [0, 0, 1]),
    ("maxout", [[[[3, 1, 3, 0, 2, 2]]]], {"groups": 3, "axis": -1}, [[[[1, 0, 0, 0, 1, 0]]]]),
    ("celu", [0], {"alpha": 0.5}, [1]),
    ("p_norm", [3, 1, -3], {"porder": math.inf}, [1, 0, -1]),
    # Where a plain formula gives NaN.
    *(("p_norm", [0, 0], {"porder": order}, [0, 0]) for order in (0.5, 1.0, 2.0, 3.0)),
    ("frobenius_norm", [[0, 0], [0, 2]], {"dim": [1]}, [[0, 0], [0, 1]]),
    *((op, [-1000, 1000], {}, [0, 1]) for op in ("softplus", "mish", "swish", "gelu", "elu", "celu")),
    ("logsigmoid", [-1000, 0, 1000], {}, [1, 0.5, 0]),
    ("pow", [0, 2], {"factor": 0.0}, [0, 0]),
    ("logsumexp", [1, -math.inf], {}, [1, 0]),
    # Where finite differences cannot tell.
    ("cast", [1, 2], {"out_dtype": oarlock.dtype_code("float64")}, [1, 1]),
    ("fake_quantize_dequantize_abs_max", [0.3, -2], {}, [1, 1]),
    ("fake_channel_wise_quantize_dequantize_abs_max", [[0.3, -2]], {}, [[1, 1]]),
    (
        "fake_quantize_dequantize_moving_average_abs_max",
        [0.3, -2],
        {"InScale": np.ones(1, "float32"), "is_test": True},
        [1, 1],
    ),
]


@pytest.mark.parametrize(("op_type", "x", "arguments", "expected"), EXACT, ids=[row[0] for row in EXACT])
def test_exact_slopes(op_type, x, arguments, expected):
    np.testing.assert_array_equal(slopes(op_type, x, **arguments), np.array(expected, "float32"), strict=True)


def test_the_layer_norm_kernel_has_the_gradient_of_its_formula():
    @oarlock.operator
    def normalised(op):
        """The kernel alone."""
        for name in ("X", "Scale", "Bias"):
            op.input(name, "A tensor.")
        op.output("Out", "A tensor.")

    normalised.signature(lambda x, scale, bias: layer_norm(x, scale, bias, epsilon=0.1))
    oarlock.register(normalised.derive_gradient())
    for shape in (4,), (2, 3, 4):
        check_gradient("normalised", X=shape, Scale=(4,), Bias=(4,))


def test_einsum_grad_runs_from_the_slots_that_paddle_fills():
    x, y = np.arange(3.0), np.array([4.0, 6, 5])
    with oarlock.Builder() as builder:
        loss = builder.append("einsum", Operands=[builder.parameter("x", x), builder.parameter("y", y)], equation="i,i")
    oarlock.append_backward(builder.program, loss)
    block = builder.program.blocks[0]
    forward, backward = (next(op for op in block.ops if op.type == name) for name in ("einsum", "einsum_grad"))
    for ours, theirs in {"InnerCache": "InnerCache", "XShape": "x_shape"}.items():
        forward.outputs[ours] = backward.inputs[theirs] = names = [f"{ours}0", f"{ours}1"]
        block.variables |= {name: replace(block.variables["x@GRAD"], name=name) for name in names}
    np.testing.assert_array_equal(oarlock.Session(builder.program, "reference").run({}, ["x@GRAD", "y@GRAD"]), [y, x])
