"""The portable kernels on every renderer, against the reference, at sizes that their samples do not reach."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import oarlock
from lang.lang_devices import device_named
from oarlock import OarlockError, ops, testing
from oarlock.examples import Example, Trial
from oarlock.extend import as_values
from oarlock_lang.fuser.formulas import SPECS
from oarlock_lang.plugin import oarlock_kernels
from oarlock_ops.kernels import (
    indexing,
    movement,
    recurrent,
    reductions,
    regions,
    repetition,
    selection,
    sorting,
    suppression,
)
from support import build

SEEDS = given(st.integers(0, 2**32))


@pytest.fixture(params=["cpu", "checked", "gpu"])
def agrees(request):
    def check(spec, *arrays, **args):
        def make(tensor, dtype):
            return list(as_values(spec(*(x if x is None else tensor(x) for x in arrays), **args))), dtype

        example, dtype = Example(None, make), arrays[0].dtype.name
        placed = Trial(device).try_out(example.lower(dtype))
        assert {use.how for use in placed.kernels} == {"own"} and not placed.refusal
        for found, expected in zip(placed.run(), example.compute(dtype, 0), strict=True):
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(found, expected, *[2e-5 * (expected.dtype.kind == "f")] * 2)

    with device_named(request.param) as device:
        yield check


def seeded(test):
    return settings(max_examples=20, suppress_health_check=list(HealthCheck))(SEEDS(test))


def tied(rng, *shape, nans=0.05):
    return np.where(rng.random(shape) < nans, np.nan, rng.integers(-4, 5, shape) / 4).astype("float32")


def test_every_sample_stays_within_its_tensors():
    names = {kernel.name for kernel in oarlock_kernels("portable")} - {"fused"}
    with device_named("checked") as device:
        results = [r for r in testing.conform(device, names, ["float32", "int64"]) if r.kind == "kernel"]
    assert [r for r in results if r.status != "passed"] == [] and {r.name for r in results} >= names - SPECS.keys()


@seeded
def test_sorting(agrees, seed):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([1, 2, 9, 70, 130]))
    x, count = (
        tied(rng, 2, length, rng.integers(1, 3)),
        int(rng.choice([1, length, rng.integers(length + 1), length // 8])),
    )
    agrees(sorting.sort_order, x, axis=1, count=count, descending=bool(seed % 2))
    agrees(reductions.arg_max, x, axis=1 + seed % 2)


def test_a_long_line_is_merged_by_several_items():
    x = np.random.default_rng(0).integers(0, 999, 70_001)
    (found,) = oarlock.Session(build(lambda x: ops.argsort(x)[1], x=((-1,), "int64")), "cpu").run({"x": x})
    np.testing.assert_array_equal(found, x.argsort(kind="stable"))


@seeded
def test_indexing(agrees, seed):
    rng = np.random.default_rng(seed)
    x, axis = tied(rng, *rng.choice([1, 3, 35], 3, p=[0.3, 0.5, 0.2])), seed % 3
    indices = rng.integers(0, x.shape[axis], (*x.shape[:axis], 4, *x.shape[axis + 1 :]))
    agrees(movement.take, x, indices.ravel()[:5], axis=axis)
    agrees(indexing.take_along, x, indices, axis=axis)
    agrees(
        indexing.put_along,
        x,
        indices,
        tied(rng, *indices.shape),
        axis=axis,
        mode=["assign", "add", "max"][seed // 3 % 3],
    )


@seeded
def test_selection(agrees, seed):
    rng = np.random.default_rng(seed)
    x = tied(rng, rng.choice([0, 1, 7, 70]), rng.integers(1, 3))
    agrees(selection.nonzero, x)
    agrees(selection.masked_select, x, rng.random(x.shape[seed % 2 :]) < 0.5)
    agrees(selection.unique, np.round(x), axis=seed // 2 % 2, ascending=bool(seed % 2), index_dtype="int32")
    agrees(repetition.repeat, x, rng.integers(0, 3, len(x)), axis=0)


def boxes(rng, *shape):
    corners = rng.integers(0, 8, (*shape, 2))
    return np.concatenate([corners, corners + rng.integers(0, 7, corners.shape)], -1).astype("float32")


@seeded
def test_suppression(agrees, seed):
    rng = np.random.default_rng(seed)
    images, classes, count = rng.integers(1, 3), rng.integers(1, 4), rng.choice([0, 1, 6, 25])
    limits = {"nms_top_k": int(rng.choice([-1, 0, 3, 12])), "keep_top_k": int(rng.choice([-1, 2, 9]))}
    common = {
        "score_threshold": -0.3,
        "background_label": int(rng.integers(-1, 2)),
        "normalized": bool(seed % 2),
        **limits,
    }
    greedy = {"nms_threshold": float(rng.choice([0.3, 0.8])), "nms_eta": float(rng.choice([1, 0.8])), **common}
    whole = boxes(rng, images, count), tied(rng, images, classes, count)
    agrees(suppression.suppress, boxes(rng, count), threshold=0.3)
    agrees(suppression.suppress_classes, *whole, None, mark_empty=bool(seed // 2 % 2), **greedy)
    counts = np.diff([0, rng.integers(count + 1), count]).astype("int32")
    agrees(suppression.suppress_classes, boxes(rng, count, classes), tied(rng, count, classes), counts, **greedy)
    agrees(suppression.decay_classes, *whole, post_threshold=0.01, sigma=None, **common)


@seeded
def test_viterbi_and_regions(agrees, seed):
    rng = np.random.default_rng(seed)
    tags = rng.choice([2, 5, 19])
    agrees(
        recurrent.viterbi,
        tied(rng, 3, 4, tags, nans=0),
        tied(rng, tags, tags, nans=0),
        rng.integers(0, 5, 3),
        ends=bool(seed % 2),
    )
    inputs = tied(rng, 2, tags, 6, 7, nans=0.01), boxes(rng, 3) * 1.1 - 1.7, np.array([seed % 4, 3 - seed % 4])
    agrees(regions.region_mean, *inputs, size=(2, 3), scale=0.7, samples=seed % 3, aligned=bool(seed // 3 % 2))
    agrees(regions.region_max, *inputs, size=(2, 3), scale=0.7)


@pytest.mark.parametrize("name", ["cpu", "opencl", "checked"])
@pytest.mark.parametrize("index", [4, -(2**40)])
def test_an_index_out_of_range_names_its_op_and_spoils_no_later_run(name, index):
    table = np.arange(8, dtype="float32").reshape(4, 2)
    with device_named(name) as device:
        session = oarlock.Session(build(lambda i: ops.gather(table, i) * 2, i=((-1,), "int64")), device)
        with pytest.raises(OarlockError, match=r"\(gather\): index -?\d+ is out of range for an axis of size 4"):
            session.run({"i": np.array([0, index])})
        assert session.run({"i": np.array([3, 0])})[0].tolist() == [[12, 14], [0, 2]]


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_scatter_into_an_empty_axis_is_out_of_range(device):
    program = build(oarlock.ops.scatter, x=(-1, 3), ids=((-1,), "int64"), updates=(-1, 3))
    session, empty = oarlock.Session(program, device), np.zeros((0, 3), "float32")
    assert session.run([empty, np.zeros(0, "int64"), empty])[0].shape == (0, 3)
    with pytest.raises(oarlock.OarlockError, match=r"scatter.*out of range"):
        session.run([empty, np.zeros(1, "int64"), np.ones((1, 3), "float32")])
