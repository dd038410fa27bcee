"""What a format other than Paddle's needs of the core and the specs."""

import ml_dtypes
import numpy as np
import pytest

import oarlock
from oarlock import AttrType, Block, OarlockError, Op, Program, Session, Variable, ops
from oarlock.testing import check_op
from oarlock_training import for_inference
from support import build, noise


def program_of(*program_ops, x=None, blocks=()):
    variables = {"x": x or Variable("x", shape=(-1,)), "y": Variable("y", any_rank=True)}
    return Program([Block(variables=variables, ops=list(program_ops)), *blocks], ["x"], ["y"])


def test_an_attribute_may_be_a_tensor(tmp_path):
    @oarlock.operator
    def shift(op):
        op.input("X", "A tensor.")
        op.output("Out", "It, shifted.")
        op.attr("by", np.ndarray, "The addend.")
        op.example(X=(2, 3), by=lambda dtype: np.ones(3, dtype))

    shift.signature(lambda x, *, by: x + oarlock.constant(by))
    oarlock.register(shift)
    program = program_of(Op("shift", {"X": ["x"]}, {"Out": ["y"]}, {"by": (by := np.float32([1, 2]))}))
    session = Session(program, "cpu")
    by[:] = 0
    assert session.run({"x": np.float32([1, 1])})[0].tolist() == [2, 3]
    assert [ops.shift(noise(1) * 0, by=np.float32([n])).item() for n in (1, 1, 1, 2)] == [1, 1, 1, 2]
    check_op(shift, ["reference", "cpu"])
    with pytest.raises(OarlockError, match="'by' must be of type TENSOR"):
        ops.shift(by, by=[1.0])
    with pytest.raises(OarlockError, match="cannot hold"):
        oarlock.save(program, tmp_path)


def test_an_input_may_have_any_rank():
    program = program_of(Op("relu", {"X": ["x"]}, {"Out": ["y"]}), x=Variable("x", any_rank=True))
    session = Session(program, "cpu")
    assert "rank of the input 'x'" in session.undecided
    for shape in (), (3,), (2, 3, 4), (5,):
        np.testing.assert_array_equal(session.run({"x": noise(*shape)})[0], np.maximum(noise(*shape), 0))
    assert [op.type for op in oarlock.check(program, "cpu", shapes={"x": (2, 3)}).ops] == ["relu"]
    with pytest.raises(OarlockError, match="rank of the input 'x'"):
        oarlock.check(program, "cpu")


def test_an_op_may_have_versions():
    def declare(op):
        op.input("X", "A tensor.")
        op.output("Out", "A multiple of it.")

    for since in 6, 13:
        version = oarlock.operator(declare, name="Times", since=since)
        version.signature(lambda x, *, op_version: x * op_version if op_version > 12 else x * -1)
        oarlock.register(version.derive_gradient())
    x = np.float32([1])
    for attrs, expected in ({"op_version": 6}, -1), ({"op_version": 12}, -1), ({"op_version": 20}, 20), ({}, 13):
        assert Session(program_of(Op("Times", {"X": ["x"]}, {"Out": ["y"]}, attrs)), "cpu").run({"x": x})[0] == expected
        assert oarlock.grad(lambda x, attrs=attrs: ops.Times(x, **attrs))(x) == expected
    assert oarlock.find_operator("Times", {"op_version": 12}).since == 6
    with pytest.raises(OarlockError, match="begins at 6"):
        ops.Times(x, op_version=5)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_block_may_have_parameters_and_results(device):
    @oarlock.operator
    def repeat(op):
        op.input("X", "The first argument.")
        op.output("Out", "The last result.")
        op.attr("body", AttrType.BLOCK, "What to repeat.")
        op.attr("times", int, "How often.")

    @repeat.control
    def _(scope, *, body, times):
        held = [scope.get(scope.inputs("X")[0])]
        for _ in range(1 if scope.dry else times):
            held = scope.call_block(body, held)
        scope.set(scope.outputs("Out")[0], held[0])

    oarlock.register(repeat)
    step = Op("elementwise_mul", {"X": ["a"], "Y": ["x"]}, {"Out": ["b"]})
    body = Block(0, {name: Variable(name) for name in "ab"}, [step], parameters=["a"], results=["b"])
    program = program_of(Op("repeat", {"X": ["x"]}, {"Out": ["y"]}, {"body": 1, "times": 3}), blocks=[body])
    assert Session(program, device).run({"x": np.float32([2, 3])})[0].tolist() == [16, 81]
    assert Session(for_inference(program, ["y"]), device).run({"x": np.float32([2, 3])})[0].tolist() == [16, 81]
    body.results = ["c"]
    with pytest.raises(OarlockError, match=r"results of block 1.*'c'"):
        Session(program, device)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_unsigned_integers_keep_their_whole_range(dtype):
    top = int(np.iinfo(dtype).max)
    program = build(lambda x: (ops.elementwise_max(x - 1, x / 2), ops.arg_max(x, axis=0)), x=((3,), dtype))
    larger, position = Session(program, "cpu").run({"x": np.array([4, top, 0], dtype)})
    assert (larger.dtype, larger.tolist(), position) == (dtype, [3, top - 1, top], 1)


def test_bfloat16_is_summed_in_float32_and_rounded(tmp_path):
    weight = np.ones((1000, 2), ml_dtypes.bfloat16)
    oarlock.save(build(lambda x: x @ weight, x=((-1, 1000), "bfloat16")), tmp_path)
    (found,) = Session(oarlock.load(tmp_path), "cpu").run({"x": weight.T})
    assert found.dtype == weight.dtype and found.tolist() == [[1000, 1000]] * 2  # one by one, it would stop at 256
    with pytest.raises(OarlockError, match=r"bfloat16.*float32"):
        ops.elementwise_add(weight, weight.astype("float32"))
