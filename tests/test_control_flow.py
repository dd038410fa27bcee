"""Loops, branches and tensor arrays, beyond what Paddle's cases cover."""

import numpy as np
import pytest

import oarlock
from oarlock import Block, OarlockError, Op, Session, Variable, VarKind
from oarlock._running.stage import Stage
from support import noise

DEVICES = ["reference", "cpu", "bare"]


def op(op_type, out, attrs=None, **inputs):
    return Op(op_type, {slot: names.split() for slot, names in inputs.items()}, {"Out": [out]}, attrs or {})


def loop(body, before=(), after=(), outputs=("x",)):
    """`for i in range(n): body`, with the variables x, y and array outside it, and t and u inside."""
    outer = [Variable("x", shape=(-1, -1)), Variable("n", "int64", (1,)), Variable("array", kind=VarKind.TENSOR_ARRAY)]
    outer += map(Variable, ["i", "more", "y", "sizes"])
    test = op("less_than", "more", X="i", Y="n")
    start = [op("fill_constant", "i", {"shape": [1], "dtype": oarlock.dtype_code("int64")}), *before, test]
    ops = [*start, Op("while", {"Condition": ["more"]}, {}, {"sub_block": 1}), *after]
    inner = Block(0, {name: Variable(name) for name in "tu"}, [*body, op("increment", "i", X="i"), test])
    return oarlock.Program([Block(-1, {item.name: item for item in outer}, ops), inner], ["x", "n"], list(outputs))


def run(session, x, n):
    return session.run({"x": x, "n": np.array([n])})


@pytest.fixture
def planned(monkeypatch):
    """The number of steps in each plan that is made."""
    counts, lay_out = [], Stage._lay_out
    monkeypatch.setattr(
        Stage, "_lay_out", lambda self, values: counts.append(len(self.schedule.steps)) or lay_out(self, values)
    )
    return counts


def row(attrs):
    bounds = {"StartsTensorList": "i", "EndsTensorList": "u"}
    return [op("scale", "u", {"bias": 1}, X="i"), op("slice", "t", {"axes": [0], **attrs}, Input="x", **bounds)]


@pytest.mark.parametrize("device", DEVICES)
def test_a_loop_over_rows_is_planned_once(device, planned):
    body = [*row({"decrease_axis": [0]}), op("elementwise_add", "y", X="y", Y="t")]
    session = Session(loop(body, [op("fill_constant", "y", {"shape": [3]})], outputs=["y"]), device, fallback=False)
    np.testing.assert_allclose(run(session, noise(200, 3), 200)[0], noise(200, 3).sum(0), atol=1e-4)
    assert len(planned) == 2


def test_bounds_that_decide_a_shape_have_only_their_own_op_planned_again(planned):
    body = [*row({}), op("exp", "t", X="t"), op("tanh", "t", X="t"), op("elementwise_add", "y", X="y", Y="t")]
    session = Session(loop(body, [op("fill_constant", "y", {"shape": [1, 3]})], outputs=["y"]), "reference")
    np.testing.assert_allclose(run(session, noise(30, 3), 30)[0][0], np.tanh(np.exp(noise(30, 3))).sum(0), rtol=1e-5)
    assert planned.count(1) >= 30 and len(planned) - planned.count(1) <= 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_loop_value_may_change_its_rank_and_size(device):
    body = [op("elementwise_add", "y", X="y", Y="x"), op("concat", "x", X="x x"), op("concat", "y", X="y y")]
    session = Session(loop(body, [op("fill_constant", "y", {"value": 1})], outputs=["y"]), device)
    assert run(session, np.float32([[2]]), 3)[0].tolist() == [[7]] * 8
    assert run(session, np.float32([[2]]), 0)[0].shape == ()


@pytest.mark.parametrize("device", DEVICES)
def test_an_array_starts_empty_on_each_run(device):
    body = [op("scale", "x", {"scale": 2}, X="x"), op("write_to_array", "array", X="x", I="i")]
    join = Op("tensor_array_to_tensor", {"X": ["array"]}, {"Out": ["y"], "OutIndex": ["sizes"]}, {"axis": 1})
    session = Session(loop(body, after=[join], outputs=["y", "sizes"]), device, fallback=False)
    assert [result.tolist() for result in run(session, np.float32([[1, 3]]), 2)] == [[[2, 6, 4, 12]], [2, 2]]
    assert run(session, np.float32([[1, 3]]), 1)[0].tolist() == [[2, 6]]
    with pytest.raises(OarlockError, match="the array is empty"):
        run(session, np.float32([[1, 3]]), 0)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (op("read_from_array", "y", X="array", I="n"), "index 2 is out of range"),
        (op("read_from_array", "y", X="x", I="n"), "'x' is not a tensor array"),
        (op("read_from_array", "y", X="array", I="x"), "'I' must be one integer, found float32"),
        (op("select_input", "y", X="x x", Mask="n"), "Mask 2 is out of range"),
        (op("relu", "y", X="array"), "'array', which is not a tensor"),
    ],
)
def test_misuse_is_named(last, message):
    program = loop([op("write_to_array", "array", X="x", I="i")], after=[last], outputs=["y"])
    with pytest.raises(OarlockError, match=message):
        run(Session(program, "reference"), noise(1, 1), 2)


def test_a_file_whose_loop_cannot_end_is_refused(tmp_path):
    program = loop([])
    del program.blocks[1].ops[-1]
    oarlock.save(program, tmp_path)
    with pytest.raises(OarlockError, match=r"never end.*'more'"):
        oarlock.load(tmp_path)


def test_an_array_cannot_be_fetched():
    program = loop([op("write_to_array", "array", X="x", I="i")], outputs=["array"])
    with pytest.raises(OarlockError, match="cannot fetch 'array': it is not one tensor"):
        run(Session(program, "reference"), noise(1, 1), 2)
