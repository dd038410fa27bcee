"""What probes cannot show of the recurrent and detection ops, since Paddle crashes on it or draws random numbers."""

import numpy as np
import pytest

from oarlock import OarlockError, ops


def relu_layers(x, **attrs):
    """Run two layers that each pass on what is positive."""
    width = x.shape[2]
    identity, zeros = np.eye(width, dtype="float32"), np.zeros((width, width), "float32")
    return ops.rnn(
        x,
        [np.zeros((2, x.shape[1], width), "float32")],
        [identity, zeros] * 2 + [zeros[0]] * 4,
        mode="RNN_RELU",
        num_layers=2,
        hidden_size=width,
        **attrs,
    )[0]


def test_rnn_drops_between_layers_only_in_training():
    x = np.ones((8, 4, 16), "float32")
    assert set(relu_layers(x, dropout_prob=0.75, is_test=True).flat) == {1}
    assert set(relu_layers(x, dropout_prob=0.75, seed=3).flat) == {0, 4}


@pytest.mark.parametrize("length", [-1, 4])
def test_a_length_outside_the_sequence_is_refused(length):
    x, lengths = np.ones((3, 3, 3), "float32"), np.array([1, length, 2])
    with pytest.raises(OarlockError, match=f"length {length} is out of range"):
        relu_layers(x, SequenceLength=lengths)
    with pytest.raises(OarlockError, match=f"length {length} is out of range"):
        ops.viterbi_decode(x, x[0], lengths)


IMAGES = np.arange(32, dtype="float32").reshape(2, 1, 4, 4)
REGIONS = np.array([[0, 0, 2, 2], [1, 1, 3, 3]], "float32")


@pytest.mark.parametrize(("op", "expected"), [("roi_align", [5, 10]), ("roi_pool", [10, 15])])
def test_only_a_single_image_needs_no_counts(op, expected):
    assert getattr(ops, op)(IMAGES[:1], REGIONS).ravel().tolist() == expected
    with pytest.raises(OarlockError, match="LoD"):
        getattr(ops, op)(IMAGES, REGIONS)


@pytest.mark.parametrize("op", ["roi_align", "roi_pool"])
@pytest.mark.parametrize(
    ("regions", "counts", "message"),
    [
        (REGIONS, [1, 2], "add up"),
        (REGIONS, [0, 1], "add up"),
        (REGIONS, [3, -1], "add up"),
        (REGIONS * np.nan, [1, 1], "not finite"),
        (REGIONS * 1e20, [1, 1], "reaches past"),
    ],
)
def test_bad_regions_are_refused(op, regions, counts, message):
    with pytest.raises(OarlockError, match=message):
        getattr(ops, op)(IMAGES, regions, np.array(counts, "int32"))


@pytest.mark.parametrize(("scale", "sampling_ratio"), [(1e8, -1), (1.0, 2**30), (1.0, 50_000)])
def test_roi_align_limits_its_samples(scale, sampling_ratio):
    with pytest.raises(OarlockError, match="limit"):
        ops.roi_align(IMAGES[:1], REGIONS, spatial_scale=scale, sampling_ratio=sampling_ratio)


@pytest.mark.parametrize(
    ("boxes", "scores", "message"), [((1, 3, 6), (1, 2, 3), "numbers per box"), ((3, 2, 4), (3, 2), "LoD")]
)
def test_nms_names_what_it_lacks(boxes, scores, message):
    with pytest.raises(OarlockError, match=message):
        ops.multiclass_nms3(np.ones(boxes), np.ones(scores), score_threshold=0.1, nms_top_k=-1, keep_top_k=-1)


def test_box_coder_decodes_doubles_with_the_variance_attribute():
    prior, offsets = np.array([[0.0, 0, 4, 2]]), np.array([[[1.0, 2, 0, 0]]])
    found = ops.box_coder(prior, None, offsets, code_type="decode_center_size", variance=[0.5, 0.25, 1.0, 1.0])
    assert found.tolist() == [[[2, 1, 6, 3]]]
