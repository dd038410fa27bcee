"""Optimizer ops and `minimize`, against what `scripts/record_optimizers.py` recorded from Paddle 2.6.2."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oarlock
import oarlock_training as training
from oarlock import OarlockError, OpRole, ops
from oarlock_training import clipping, schedules
from training_samples import FEEDS, PADDLE, ROWS, paddle_program, regression, trained

OURS = {
    "sgd": training.SGD(0.1),
    "sgd_decay": training.SGD(0.1, weight_decay=0.2),
    "momentum": training.Momentum(0.1, 0.8),
    "nesterov_decay": training.Momentum(0.1, 0.8, nesterov=True, weight_decay=0.2),
    "adam": training.Adam(0.1, 0.8, 0.9, 1e-2),
    "adam_decay_clip": training.Adam(0.1, weight_decay=0.2, clip=clipping.by_global_norm(0.3)),
    "adamw": training.AdamW(0.1, weight_decay=0.3, no_decay=["b"]),
    "adagrad": training.Adagrad(0.1, 1e-2, initial_accumulator=0.3),
    "adadelta": training.Adadelta(0.7, 0.8, 1e-2),
    "rmsprop": training.RMSProp(0.05),
    "rmsprop_centered": training.RMSProp(0.05, 0.8, 1e-2, 0.5, centered=True),
    "clip_value": training.SGD(0.1, clip=clipping.by_value(0.2, -0.1)),
    "clip_norm": training.SGD(0.1, clip=clipping.by_norm(0.8)),
    "clip_global_norm": training.SGD(0.1, clip=clipping.by_global_norm(1.5)),
    "exponential_decay": training.SGD(schedules.exponential(0.1, 0.5, 3, staircase=True)),
    "polynomial_decay": training.SGD(schedules.polynomial(0.1, 5, 0.01, 2.0)),
    "piecewise_decay": training.SGD(schedules.piecewise([2, 5], [0.1, 0.05, 0.01])),
    "linear_warmup": training.SGD(schedules.warm_up(0.1, 3, 0.01)),
}


def assert_as_paddle(session, row):
    for name in "wb":
        np.testing.assert_allclose(session.params[name], PADDLE[f"{row}/{name}"], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("row", ROWS)
def test_paddles_program_trains_alike(row):
    assert_as_paddle(trained(paddle_program(row)), row)


@pytest.mark.parametrize("row", OURS)
@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_minimize_trains_as_paddle_does(row, device):
    assert_as_paddle(trained(regression(OURS[row]), device=device), row)


@pytest.mark.parametrize("row", [row for row in OURS if f"{row}.float64/w" in PADDLE])
def test_minimize_in_float64(row):
    feeds = [{name: x.astype("float64") for name, x in feed.items()} for feed in FEEDS]
    assert_as_paddle(trained(regression(OURS[row], "float64"), feeds), f"{row}.float64")


def test_adamw_in_float64_follows_its_formula():
    session = oarlock.Session(regression(training.AdamW(0.125), "float64"), "reference")
    w, mean, square = PADDLE["w"].astype("float64"), 0, 0
    for t, feed in enumerate(FEEDS, 1):
        [g] = session.run({name: x.astype("float64") for name, x in feed.items()}, ["w@GRAD"])
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
        w = w * (1 - 0.125 * 0.01) - 0.125 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(session.params["w"], w, rtol=1e-11)


@pytest.mark.parametrize("row", ["clip_global_norm", "piecewise_decay"])
def test_schedules_and_clipping_stay_on_the_device(row):
    assert_as_paddle(trained(regression(OURS[row]), device="opencl"), row)


@pytest.mark.parametrize("row", ["adam_decay_clip", "rmsprop", "piecewise_decay"])
def test_a_saved_training_program_goes_on_training(row, tmp_path):
    program = regression(OURS[row])
    program.params.update(trained(program, FEEDS[:3]).snapshot())
    oarlock.save(program, tmp_path)
    loaded = oarlock.load(tmp_path)
    assert_as_paddle(trained(loaded, FEEDS[3:]), row)
    assert {op.type for op in training.for_inference(loaded, ["prediction"]).blocks[0].ops} == {
        "matmul_v2",
        "elementwise_add",
    }


def test_saved_gradient_ops_have_the_inputs_that_paddles_kernels_read(tmp_path):
    with oarlock.Builder() as builder:
        x, one = builder.parameter("x", np.ones((2, 3, 4, 4), np.float32)), np.ones(3, np.float32)
        x = ops.batch_norm(x, one, one, one, one)[0]
        x = ops.layer_norm(ops.pool2d(x, pooling_type="max", ksize=[2, 2]))
        training.SGD(0.1).minimize(builder.program, ops.mean(x[0] if isinstance(x, tuple) else x))
    oarlock.save(builder.program, tmp_path)
    saved = {op.type: op for op in oarlock.load(tmp_path).blocks[0].ops}
    for op_type, slot in ("pool2d", "Out"), ("layer_norm", "Mean"), ("batch_norm", "ReserveSpace"):
        assert saved[f"{op_type}_grad"].inputs[slot] == saved[op_type].outputs[slot]


def test_a_rate_that_paddle_sets_from_python_can_be_fed():
    program = paddle_program("sgd")
    program.inputs = ["x", "y", "learning_rate_0"]
    rates = np.float32([0.1] * 2 + [0.05] * 3 + [0.01] * 3)
    feeds = [{**feed, "learning_rate_0": rate} for feed, rate in zip(FEEDS, rates, strict=True)]
    assert_as_paddle(trained(program, feeds), "piecewise_decay")


def test_roles_come_in_order_and_name_the_gradients():
    added = regression(OURS["adam_decay_clip"]).blocks[0].ops
    roles = [op.attrs.get("op_role", OpRole.FORWARD) for op in added]
    order = [OpRole.FORWARD, OpRole.LOSS, OpRole.LOSS_BACKWARD, OpRole.BACKWARD, OpRole.LR_SCHED, OpRole.OPTIMIZE]
    assert roles == sorted(roles, key=order.index)
    assert set(roles) == set(order)
    norms = sorted(op.attrs["op_role_var"] for op in added if op.type == "squared_l2_norm")
    assert norms == [["b", "b@GRAD"], ["w", "w@GRAD"]]
    updates = [op for op in added if op.type == "adam"]
    assert [op.attrs["op_role_var"] for op in updates] == [op.inputs["Param"] + op.inputs["Grad"] for op in updates]


def test_two_optimizers_share_one_backward_pass():
    program = regression()
    pairs = oarlock.append_backward(program, "loss")
    first, second = (OURS["adam"].apply_gradients(program, [pair]) for pair in pairs)
    assert first.step != second.step
    assert_as_paddle(trained(program), "adam")
    with pytest.raises(OarlockError, match="updated twice"):
        OURS["sgd"].apply_gradients(program, pairs)


def test_a_refused_minimize_leaves_the_program_alone():
    program = regression()
    before = copy.deepcopy(program)
    with pytest.raises(OarlockError, match="'bias' is not a variable"):
        training.AdamW(0.1, no_decay=["bias"]).minimize(program, "loss")
    assert (program.blocks, program.params.keys()) == (before.blocks, before.params.keys())


@settings(max_examples=25)
@given(st.integers(0, 3000), st.integers(1, 1000), st.floats(1e-3, 1))
def test_schedules_follow_their_formulas(step, steps, rate):
    done = min(step / steps, 1)
    expected = {
        schedules.cosine(rate, steps, 1e-4): (rate - 1e-4) * (1 + math.cos(math.pi * done)) / 2 + 1e-4,
        schedules.polynomial(rate, steps): rate * (1 - done),
        schedules.exponential(rate, 0.9999): rate * 0.9999**step,
        schedules.exponential(rate, 0.99, steps, staircase=True): rate * 0.99 ** (step // steps),
        schedules.piecewise([steps], [rate, 2.0]): rate if step < steps else 2.0,
        schedules.warm_up(schedules.exponential(rate, 0.999), steps): rate * done * 0.999 ** max(step - steps, 0),
    }
    found = [schedule(np.float32([step])).item() for schedule in expected]
    assert found == pytest.approx(list(expected.values()), rel=1e-5, abs=1e-7)


def test_the_rate_and_the_step_can_be_read():
    program = regression()
    update = training.SGD(schedules.polynomial(0.5, 4)).minimize(program, "loss")
    session = oarlock.Session(program, "reference")
    rates = [session.run(feed, [update.learning_rate])[0].item() for feed in FEEDS[:6]]
    assert (rates, session.params[update.step]) == ([0.5, 0.375, 0.25, 0.125, 0, 0], 6)


ONE = np.ones(2, np.float32)
STEP = {"Param": ONE, "Grad": ONE, "LearningRate": np.float32(0.1)}
ADAM = {**STEP, "Moment1": 0 * ONE, "Moment2": 0 * ONE, "Beta1Pow": np.float32([0.9]), "Beta2Pow": np.float32([0.999])}


def test_adams_rarer_settings():
    # The first step of Adam is the rate itself.
    np.testing.assert_allclose(ops.adamw(**ADAM, lr_ratio=0.5, with_decay=True, coeff=0.2)[0], 0.99 - 0.05, rtol=1e-6)
    skipped = ops.adam(**ADAM, SkipUpdate=np.array([True]))
    for found, name in zip(skipped, ["Param", "Moment1", "Moment2", "Beta1Pow", "Beta2Pow"], strict=True):
        np.testing.assert_array_equal(found, ADAM[name])
    assert ops.adam(**ADAM, use_global_beta_pow=True)[3:] == (None, None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ops.sgd(**STEP, MasterParam=ONE), "MasterParam"),
        (lambda: ops.sgd(**STEP | {"Grad": ONE[:1]}), "Grad must be like Param"),
        (lambda: ops.sgd(**STEP | {"LearningRate": ONE}), "LearningRate must have one element"),
        (lambda: ops.adam(**ADAM, lazy_mode=True), "lazy_mode"),
        (lambda: ops.momentum(**STEP, Velocity=ONE, mu=0.9, rescale_grad=0.5), "rescale_grad"),
        (lambda: ops.rmsprop(**STEP, MeanSquare=ONE, Moment=ONE, centered=True), "MeanGrad"),
        (lambda: training.SGD(math.nan), "learning_rate"),
        (lambda: training.Adam(0.1, beta2=1), "beta2"),
        (lambda: training.SGD(0.1, clip=1.0), "clip must be a function"),
        (lambda: training.SGD(0.1).apply_gradients(regression(), []), "nothing to train"),
        (lambda: training.SGD(0.1).apply_gradients(regression(), [("x", "x")]), "persistable"),
        (lambda: schedules.piecewise([5, 2], [1, 2, 3]), "must increase"),
        (lambda: schedules.cosine(0.1, 0), "steps"),
        (lambda: clipping.by_value(-1), "lower limit"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(OarlockError, match=cause):
        call()
