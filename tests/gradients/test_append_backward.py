"""Makers and `append_backward`, against what Paddle 2.6.2 emits, and `grad` against formulas."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oarlock
from oarlock import OarlockError, Op, OpRole, Session, ops
from support import noise


def test_makers():
    op = Op("elementwise_mul", {"X": ["a"], "Y": ["b"]}, {"Out": ["c"]}, {"axis": 0})
    (grad,), grad_to_var = oarlock.make_grad_ops(op, {"b@GRAD", "c@GRAD"})
    inputs = {"X": ["a"], "Y": ["b"], "Out@GRAD": ["c@GRAD"]}
    assert grad == Op("elementwise_mul_grad", inputs, {"X@GRAD": ["a@GRAD"], "Y@GRAD": []}, {"axis": 0})
    assert grad_to_var == {"a@GRAD": "a", "c@GRAD": "c"}
    (data,), same = oarlock.make_grad_op_descs(oarlock.serialize_op(op), {"b@GRAD"})
    assert (oarlock.parse_op(data).inputs, same) == (inputs, grad_to_var)
    (grad,), _ = oarlock.make_grad_ops(Op("concat", {"X": ["a", "b"]}, {"Out": ["c"]}), {"a@GRAD"})
    assert grad.outputs == {"X@GRAD": ["@EMPTY@", "b@GRAD"]}
    assert oarlock.make_grad_ops(Op("shape", {"Input": ["a"]}, {"Out": ["c"]})) == ([], {})
    with pytest.raises(OarlockError, match="not a serialized OpDesc"):
        oarlock.make_grad_op_descs(b"")


def test_the_default_maker():
    @oarlock.operator
    def twice(op):
        op.input("X", "A tensor.")
        op.output("Out", "Its double.")

    twice.grad_maker(oarlock.default_grad_maker)
    oarlock.register(twice)
    (grad,), _ = oarlock.make_grad_ops(Op("twice", {"X": ["a"]}, {"Out": ["b"]}))
    assert grad == Op("twice_grad", {"X": ["a"], "Out": ["b"], "Out@GRAD": ["b@GRAD"]}, {"X@GRAD": ["a@GRAD"]})


def test_accumulation_and_roles():
    with oarlock.Builder() as builder:
        w, frozen = builder.parameter("w", noise(3)), builder.parameter("frozen", noise(3, seed=1), stop_gradient=True)
        builder.parameter("unused", noise(3))
        loss = ops.mean(w * w + frozen * builder.input("x", (3,)))
    assert oarlock.append_backward(builder.program, loss) == [("w", "w@GRAD")]
    found = builder.program.blocks[0].ops[3:]
    assert [(op.type, op.attrs["op_role"]) for op in found] == [
        ("mean", OpRole.LOSS),
        ("fill_constant", OpRole.LOSS_BACKWARD),
        ("mean_grad", 1),
        ("elementwise_add_grad", 1),
        ("elementwise_mul_grad", 1),
        ("sum", 1),
    ]
    assert found[-1].inputs == {"X": ["w@GRAD@RENAME@block0@0", "w@GRAD@RENAME@block0@1"]}
    assert found[-1].attrs["op_role_var"] == ["w", "w@GRAD"]
    assert_allclose(Session(builder.program, "reference").run({"x": noise(3)}, ["w@GRAD"])[0], noise(3) * 2 / 3, 1e-6)
    with pytest.raises(OarlockError, match="has a backward pass already"):
        oarlock.append_backward(builder.program, loss)


def test_an_unused_output_counts_as_zero_and_a_stopped_variable_as_constant():
    with oarlock.Builder() as builder:
        first, _ = ops.split(builder.parameter("w", np.float32([1, 2, 3, 4])), num=2)
        stopped = ops.assign(first)
        loss = first * stopped
    oarlock.append_backward(builder.program, loss, no_grad_set=[stopped])
    assert Session(builder.program, "reference").run(fetch=["w@GRAD"])[0].tolist() == [1, 2, 0, 0]


def test_a_missing_gradient_names_the_op_and_changes_nothing():
    @oarlock.operator
    def opaque(op):
        op.input("X", "A tensor.")
        op.output("Out", "The same.").like("X")

    opaque.kernel("reference")(lambda x: x)
    oarlock.register(opaque)
    with oarlock.Builder() as builder:
        loss = ops.relu(ops.opaque(builder.parameter("w", noise(3))))
    before = copy.deepcopy(builder.program.blocks)
    with pytest.raises(OarlockError, match="the op 'opaque' has no gradient"):
        oarlock.append_backward(builder.program, loss)
    assert builder.program.blocks == before


def test_a_size_of_one_at_run_time_broadcasts():
    with oarlock.Builder() as builder:
        x = builder.input("x", (-1, 2))
        loss = (x * builder.parameter("w", np.float32([1, 1]))) + builder.input("y", (-1, 2))
    oarlock.append_backward(builder.program, loss)
    session, y = Session(builder.program, "reference"), np.zeros((3, 2), "float32")
    for rows in (3, 1):
        assert session.run({"x": np.ones((rows, 2), "float32"), "y": y}, ["w@GRAD"])[0].tolist() == [3, 3]


def test_plain_functions():
    def loss(weights, x, unused, scale=1.0):
        return ops.reduce_sum(ops.tanh(x @ weights["w"]) * scale, reduce_all=True)

    w, x = noise(3, 2, dtype="float64"), noise(4, 3, dtype="float64")
    value, (by_weights, by_unused) = oarlock.value_and_grad(loss, argnums=(0, 2))({"w": w}, x, 1.0, scale=2.0)
    assert_allclose(value, 2 * np.tanh(x @ w).sum())
    assert_allclose(by_weights["w"], 2 * x.T @ (1 - np.tanh(x @ w) ** 2))
    assert by_unused == 0
    assert oarlock.grad(lambda x: x)(2.0) == 1
    with pytest.raises(OarlockError, match=r"one number, found shape \[4, 3\]"):
        oarlock.grad(ops.tanh)(x)
    with pytest.raises(OarlockError, match="floating-point arguments"):
        oarlock.grad(ops.tanh)(np.arange(3))
