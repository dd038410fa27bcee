"""The gradients of the ops that move, pick, resample or walk along elements."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oarlock
from oarlock import ops
from oarlock.testing import check_gradient


def ints(*items):
    return np.array(items, "int64")


def rnn_call(mode, layers=1, directions=1, steps=3, **more):
    rows, units = 2 * {"LSTM": 4, "GRU": 3}.get(mode, 1), layers * directions
    widths = [3] * directions + [2 * directions] * (units - directions)
    return {
        "Input": (steps, 3, 3),
        "PreState": [(units, 3, 2)] * (1 + (mode == "LSTM")),
        "WeightList": [shape for width in widths for shape in [(rows, width), (rows, 2)]] + [(rows,)] * 2 * units,
        "hidden_size": 2,
        "num_layers": layers,
        "is_bidirec": directions == 2,
        "mode": mode,
        **more,
    }


TWICE = ints([1, 1, 0], [2, 0, 2])
WITH_ZEROS = np.array([[0, 2, 3], [0, 0.5, 0.0]])
POINTS = np.sin(np.arange(1.0, 25)) * 1.7
REGIONS = {"X": (3, 2, 4, 5), "ROIs": np.array([[-3, 1, 5, 9], [1, 0, 14, 3.0]]), "RoisNum": ints(1, 0, 1)}
CUT = {"axes": [0, 1], "starts": [3, 1], "ends": [0, 4]}
CALLS = [
    ("slice", {"Input": (4, 5), "axes": [0, 1], "starts": [-1, 9], "ends": [4, 12]}),
    ("strided_slice", dict(Input=(4, 5), strides=[-1, 2], **CUT)),
    ("set_value", dict(Input=(4, 5), ValueTensor=(3, 1), steps=[-1, 2], **CUT)),
    ("set_value", dict(Input=(4, 5), values=[2.0], shape=[1], steps=[-1, 2], **CUT)),
    ("concat", {"X": [(2, 1), (2, 0), (2, 3)], "AxisTensor": ints(-1)}),
    ("split", {"X": (2, 6), "num": 3, "AxisTensor": ints(1)}),
    ("stack", {"X": [(), ()]}),
    ("unstack", {"X": (2, 3), "axis": -1}),
    ("unbind", {"X": (2, 3), "axis": -1}),
    ("meshgrid", {"X": [(2,), (), (3,)]}),
    ("transpose2", {"X": (2, 3, 4), "axis": [-1, 0, 1]}),
    ("expand_v2", {"X": (), "shape": [2, 3]}),
    ("expand_as_v2", {"X": (1, 3), "target_shape": [2, 2, 3]}),
    ("repeat_interleave", {"X": (4, 2), "RepeatsTensor": ints(0, 3, 1, 0)}),
    ("masked_select", {"X": (2, 1), "Mask": np.array([[[True, False, True]], [[False, False, True]]])}),
    ("masked_select", {"X": (2,), "Mask": np.array([False, False])}),
    ("gather", {"X": (2, 3, 2), "Index": ints(2, 0, 2), "axis": 1}),
    ("gather", {"X": (3, 2), "Index": np.array(1)}),
    ("scatter", {"X": (3, 2), "Ids": ints(2, 0, 2), "Updates": (3, 2)}),
    *(
        (
            "put_along_axis",
            {"Input": (2, 4), "Index": TWICE, "Value": (2, 3), "Axis": 1, "Reduce": mode, "Include_self": own},
        )
        for mode, own in [("assign", True), ("add", False), ("mul", False), ("amax", True), ("amin", False)]
    ),
    ("put_along_axis", {"Input": WITH_ZEROS, "Index": TWICE, "Value": WITH_ZEROS[::-1], "Axis": 1, "Reduce": "mul"}),
    ("cumprod", {"X": np.array([[2, 0, 3, 0.5], [0, 2, 0, 3]]), "dim": 1}),
    ("argsort", {"X": ()}),
    ("top_k", {"X": (2, 5), "K": ints(3)}),
    ("top_k_v2", {"X": (5, 2), "k": 2, "axis": 0, "largest": False}),
    ("tril_triu", {"X": (2, 3, 4), "diagonal": -1, "lower": True}),
    ("pixel_shuffle", {"X": (1, 2, 1, 8), "upscale_factor": 2, "data_format": "NHWC"}),
    ("channel_shuffle", {"X": (1, 2, 1, 6), "groups": 2, "data_format": "NHWC"}),
    ("pad3d", {"X": (1, 1, 1, 2, 3), "paddings": [2, 1, 1, 0, 0, 1], "mode": "circular"}),
    (
        "bicubic_interp_v2",
        {"X": (1, 4, 3, 2), "out_h": 3, "out_w": 5, "interp_method": "bicubic", "data_layout": "NHWC"},
    ),
    ("grid_sampler", {"X": (1, 2, 3, 4), "Grid": POINTS.reshape(1, 3, 4, 2), "padding_mode": "reflection"}),
    ("grid_sampler", {"X": (1, 1, 2, 3, 2), "Grid": POINTS.reshape(1, 2, 2, 2, 3), "padding_mode": "border"}),
    ("roi_align", dict(REGIONS, pooled_height=2, spatial_scale=0.5, aligned=True)),
    ("roi_pool", dict(REGIONS, pooled_height=2, pooled_width=3, spatial_scale=0.5)),
    ("rnn", rnn_call("GRU", directions=2, SequenceLength=ints(2, 0, 3))),
    ("rnn", rnn_call("RNN_TANH", layers=3, dropout_prob=0.3, seed=5)),
    ("rnn", rnn_call("LSTM", steps=0)),
]


@pytest.mark.parametrize(("op_type", "call"), CALLS, ids=[op_type for op_type, _ in CALLS])
def test_other_calls_agree_with_finite_differences(op_type, call):
    check_gradient(op_type, **call)


def run_backward(function, *arrays):
    """Return the result, and then the gradient of its sum by each array."""
    names = [f"x{index}" for index in range(len(arrays))]
    with oarlock.Builder() as builder:
        result = function(*(builder.input(name, x.shape, x.dtype) for name, x in zip(names, arrays, strict=True)))
        for name in names:
            builder.program.blocks[0].variables[name].stop_gradient = False
        grads = [grad for _, grad in oarlock.append_backward(builder.program, result, names)]
    return oarlock.Session(builder.program, "reference").run(
        dict(zip(names, arrays, strict=True)), [result.name, *grads]
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(-7, 7), st.integers(-7, 7), st.sampled_from([-3, -1, 1, 2]))
def test_a_slice_gives_ones_where_it_read(start, end, step):
    cut = {"axes": [0], "starts": [start], "ends": [end], "strides": [step], "op_version": 3_003_001}
    expected = np.zeros(5)
    expected[start:end:step] = 1
    np.testing.assert_array_equal(run_backward(lambda x: ops.strided_slice(x, **cut), np.ones(5))[1], expected)


@pytest.mark.parametrize(("own", "of_x", "of_values"), [(True, [1 / 3, 1], 1 / 3), (False, [0, 1], 1 / 2)])
def test_tied_maxima_share_the_gradient(own, of_x, of_values):
    def put(x, values):
        return ops.put_along_axis(x, ints(0, 0, 0), values, Axis=0, Reduce="amax", Include_self=own)

    _, *found = run_backward(put, np.array([2.0, 5]), np.array([2.0, 1, 2]))
    np.testing.assert_allclose(np.concatenate(found), [*of_x, of_values, 0, of_values])


def test_the_padding_row_of_an_embedding_has_no_gradient():
    _, found = run_backward(lambda table: ops.lookup_table_v2(TWICE, table, padding_idx=1), np.ones((4, 1)))
    np.testing.assert_array_equal(found.ravel(), [2, 0, 2, 0])


def plain_rnn(x, hidden, layers=1, **attrs):
    """Each layer is h = relu(x + hidden * h)."""
    weights = [np.ones((1, 1)), np.full((1, 1), hidden)] * layers + [np.zeros(1)] * 2 * layers
    state = np.zeros((layers, x.shape[1], 1))
    return ops.rnn(x, [state], weights, hidden_size=1, num_layers=layers, mode="RNN_RELU", **attrs)[0]


def test_a_sequence_may_be_longer_than_can_be_unrolled():
    steps = 2**14 + 1
    _, found = run_backward(lambda x: plain_rnn(x, 1.0), np.ones((steps, 1, 1)))
    np.testing.assert_array_equal(found.ravel(), np.arange(steps, 0, -1))


def test_unseeded_dropout_between_layers_drops_the_same_elements_on_the_way_back():
    out, found = run_backward(lambda x: plain_rnn(x, 0.0, layers=2, dropout_prob=0.5), np.ones((8, 16, 1)))
    assert set(out.ravel()) == {0, 2}
    np.testing.assert_array_equal(found, out)


def test_what_lies_past_a_sequence_does_not_reach_its_gradient():
    x = np.array([1, 1, np.nan]).reshape(3, 1, 1)
    _, found = run_backward(lambda x: plain_rnn(x, 1.0, SequenceLength=ints(2)), x)
    np.testing.assert_array_equal(found.ravel(), [2, 1, 0])
