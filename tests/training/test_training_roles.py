import copy

import numpy as np
import pytest

import oarlock
import oarlock_training as training
from gradients.test_gradient_control_flow import PROGRAMS
from oarlock import OarlockError
from oarlock_training import clipping, schedules
from support import noise
from training_samples import FEEDS, ROWS, assert_same_bits, paddle_program, regression, trained

ADAM = training.Adam(schedules.cosine(0.1, 8), weight_decay=0.1, clip=clipping.by_global_norm(1))


@pytest.mark.parametrize("row", [*ROWS, "ours"])
def test_the_two_parts_equal_the_whole(row):
    program = regression(ADAM) if row == "ours" else paddle_program(row)
    parts, whole = training.split(program), oarlock.Session(program, "reference")
    assert not any(op.type.endswith("_grad") for op in parts.update.blocks[0].ops)
    assert {"b@GRAD", "w@GRAD"} <= set(parts.gradients)
    backward, update = oarlock.Session(parts.backward, "reference"), oarlock.Session(parts.update, "reference")
    for feed in FEEDS:
        results = backward.run(feed | {name: update.params[name] for name in parts.parameters})
        update.run(dict(zip(parts.gradients, results[len(whole.outputs) :], strict=True)))
        assert results[: len(whole.outputs)] == whole.run(feed)
    assert_same_bits({**backward.params, **update.params}, whole.params)


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_with_branches_and_loops_are_cut_too(name):
    forward, program, feed = PROGRAMS[name], copy.deepcopy(PROGRAMS[name]), {"n": np.int64([3])}
    training.Momentum(0.01).minimize(program, "y")
    whole, parts = trained(program, [feed]), training.split(program)
    _, *gradients = oarlock.Session(parts.backward, "reference").run(
        feed | {name: program.params[name] for name in parts.parameters}
    )
    update = trained(parts.update, [dict(zip(parts.gradients, gradients, strict=True))])
    assert_same_bits(update.params, {name: whole.params[name] for name in update.params})

    model = training.for_inference(program, ["y"], whole.params)
    assert len(model.blocks) == len(forward.blocks)
    expected = oarlock.Session(forward, "reference", params={name: whole.params[name] for name in "wv"}).run(feed)
    np.testing.assert_array_equal(trained(model, []).run({name: feed[name] for name in model.inputs}), expected)


def test_inference_keeps_only_what_the_outputs_need():
    program = regression(ADAM, dropout=True)
    before = copy.deepcopy(program.blocks)
    seeded = [feed | {"seed": np.int32([7])} for feed in FEEDS]
    weights = trained(program, seeded).params
    model = training.for_inference(program, ["prediction"], weights)
    assert (model.inputs, sorted(model.params), program.blocks) == (["x", "seed"], ["b", "w"], before)
    [found] = oarlock.Session(model, "reference").run({name: seeded[0][name] for name in model.inputs})
    np.testing.assert_allclose(found, FEEDS[0]["x"] @ weights["w"] + weights["b"], rtol=1e-6)


def test_inference_uses_stored_statistics_and_changes_nothing():
    with oarlock.Builder() as builder:
        mean, variance = (builder.parameter(name, np.float32([1, 4])) for name in ("mean", "variance"))
        updated = {"MeanOut": mean, "VarianceOut": variance}
        y, *_ = builder.append("batch_norm", updated, X=builder.input("x", [-1, 2]), Mean=mean, Variance=variance)
    session, x = oarlock.Session(training.for_inference(builder.program, [y]), "reference"), noise(5, 2)
    np.testing.assert_allclose(session.run({"x": x})[0], (x - [1, 4]) / [1, 2], rtol=1e-4)
    assert_same_bits(session.params, builder.program.params)


def test_inference_drops_the_blocks_of_a_schedule_and_ops_that_no_plugin_has():
    program = paddle_program("piecewise_decay")
    assert len(program.blocks) > 1
    next(op for op in program.blocks[0].ops if op.type == "sgd").type = "lamb"
    model = training.for_inference(program, ["tmp_0"])
    assert (len(model.blocks), model.inputs, sorted(model.params)) == (1, ["x"], ["b", "w"])
    [found] = oarlock.Session(model, "reference").run({"x": FEEDS[0]["x"]})
    np.testing.assert_allclose(found, FEEDS[0]["x"] @ model.params["w"] + model.params["b"], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: training.for_inference(regression(ADAM), ["w@GRAD"]), "'w@GRAD', which only backward"),
        (lambda: training.for_inference(regression(), ["predictio"]), "'prediction'"),
        (lambda: training.for_inference(regression(), "loss"), "must be a list"),
        (lambda: training.for_inference(regression(), ["loss"], {"weight": 1}), "'weight' is not a persistable"),
        (lambda: training.split(regression()), "no update ops"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(OarlockError, match=cause):
        call()
