"""What the probes cannot ask Paddle 2 about: limits, Paddle 3's variants, and equations that it lacks."""

import numpy as np
import pytest

from oarlock import OarlockError, ops

IMAGE = np.arange(9, dtype="float32").reshape(1, 1, 3, 3)


def row(*numbers):
    return np.array(numbers, "float32").reshape(1, 1, 1, -1)


def test_enormous_padding_is_refused_even_if_the_output_is_small():
    with pytest.raises(OarlockError, match=r"paddings .* limit"):
        ops.conv2d(IMAGE, IMAGE, paddings=[10**6] * 2, strides=[10**6] * 2)


@pytest.mark.parametrize("scale", [1e-44, np.inf, np.nan])
def test_a_scale_must_give_a_finite_ratio(scale):
    with pytest.raises(OarlockError, match="scale"):
        ops.bicubic_interp_v2(IMAGE, np.array([4, 4], "int32"), scale=[scale] * 2, interp_method="bicubic")


@pytest.mark.parametrize("label", [3, -1])
def test_a_label_must_be_a_class(label):
    with pytest.raises(OarlockError, match=f"index {label} is out of range"):
        ops.softmax_with_cross_entropy(IMAGE[0, 0, :1], np.array([[label]]))


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_points_that_are_not_finite_lie_outside_the_image(mode):
    grid = np.array([[[[np.nan, 0], [np.inf, 0], [0, -1e30], [0, 0]]]], "float32")
    assert ops.grid_sampler(IMAGE, grid, mode=mode).ravel().tolist() == [0, 0, 0, 4]


def test_paddle3_rounds_points_to_even():
    grid = np.array([[[[-0.5, 0], [0.5, 0]]]], "float32")  # columns 0.5 and 1.5
    assert ops.grid_sampler(IMAGE, grid, mode="nearest").ravel().tolist() == [4, 5]
    assert ops.grid_sampler(IMAGE, grid, mode="nearest", op_version=3_003_001).ravel().tolist() == [3, 5]


def test_paddle3_scales_in_float64_and_centres_a_single_output():
    wide = ops.nearest_interp_v2(row(*range(90)), scale=[1, 0.7], interp_method="nearest", op_version=3_003_001)
    assert wide.shape[-1] == int(90 * 0.7) == 62
    centred = {"out_w": 1, "interp_method": "linear", "align_corners": False, "align_mode": 0}
    assert ops.linear_interp_v2(row(1, 5, 7)[0], **centred).item() == 1
    assert ops.linear_interp_v2(row(1, 5, 7)[0], op_version=3_003_001, **centred).item() == 5


def test_paddle3_keeps_an_overhanging_window():
    out, mask = ops.max_pool2d_with_index(row(2, 1, 0), ksize=[1, 2], strides=[1, 2], ceil_mode=True)
    assert (out.ravel().tolist(), mask.ravel().tolist()) == ([2, 0], [0, 2])


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 2)]),
        ("bi,bi,b->i", [(2, 3), (2, 3), (2,)]),
        ("iij,jkk->ik", [(2, 2, 3), (3, 2, 2)]),
        ("ab,bc->ac", [(2, 1), (3, 2)]),
        ("k...j,jB", [(2, 3, 4), (4, 2)]),
    ],
)
def test_einsum_agrees_with_numpy(equation, shapes):
    operands = [np.random.default_rng(0).normal(size=shape) for shape in shapes]
    np.testing.assert_allclose(ops.einsum(operands, equation=equation), np.einsum(equation, *operands))


@pytest.mark.parametrize("equation", ["ij->k", "i->i", "i.j->i", "ij,jk->ik", "ij->i->i"])
def test_a_bad_equation_is_refused(equation):
    with pytest.raises(OarlockError, match="equation"):
        ops.einsum([IMAGE[0, 0]], equation=equation)
