"""What holds for every built-in op: clear refusals of a dtype, no unwritten results, and empty axes."""

import numpy as np
import pytest

import oarlock
from oarlock import OarlockError, ops
from oarlock.examples import draw, example_arguments
from oarlock.testing import check_op
from oarlock_core.registry import registry
from oarlock_paddle import plugin
from oarlock_training import plugin as training
from support import build, noise

PADDLES = [op for family in plugin.oarlock_operator_families() for op in family.declare()]
OPERATORS = [op for op in (*PADDLES, *training.oarlock_operators()) if op.lower or not op.execute]
CONDITIONAL = [op.type for op in OPERATORS if any(slot.condition for slot in op.info.outputs.values())]


def arguments(operator, example, dtype):
    rng = np.random.default_rng(0)
    return example_arguments(operator, example, lambda item: draw(item, dtype, rng), dtype)


def is_clear(error, op_type, dtype):
    """Whether it names the op and the dtype, and is no accident inside the signature."""
    cause = error
    while isinstance(cause, OarlockError) and cause.__cause__:
        cause = cause.__cause__
    text = str(error)
    named = text.startswith(f"{op_type}:") and (dtype in text or "complex numbers" in text)
    accident = "does not fit a tensor" in text or "its signature returned" in text
    return isinstance(cause, OarlockError) and named and not accident


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "complex128"])
def test_a_dtype_runs_or_is_refused_by_name(dtype):
    obscure = []
    for operator in OPERATORS:
        for example in operator.info.examples:
            try:
                getattr(ops, operator.type)(**arguments(operator, example, dtype))
            except OarlockError as error:
                if not is_clear(error, operator.type, dtype):
                    obscure.append(str(error))
    assert not obscure


@pytest.mark.parametrize("op_type", CONDITIONAL)
def test_an_output_that_is_not_written_is_none(op_type):
    operator = registry().operators[op_type]
    slots = [slot for slot in operator.info.outputs.values() if slot.is_result]
    for example in operator.info.examples:
        with oarlock.Builder() as builder:
            results = builder.append(op_type, **arguments(operator, example, "float32"))
            given = [result for result in results if result is not None]
            builder.output(*given)
        attrs = operator.info.check_attrs(builder.program.blocks[0].ops[-1].attrs)
        assert [result is not None for result in results] == [not s.condition or s.condition(attrs) for s in slots]
        assert len(oarlock.Session(builder.program, "reference").run({})) == len(given)


@pytest.mark.parametrize("op_type", ["unbind", "unstack"])
def test_an_empty_axis_has_no_parts(op_type, tmp_path):
    with oarlock.Builder() as builder:
        x = builder.input("x", (0, 3))
        assert getattr(ops, op_type)(x) == []
        builder.output(ops.relu(x))
    oarlock.save(builder.program, tmp_path)
    for program in builder.program, oarlock.load(tmp_path):
        assert oarlock.Session(program, "reference").run({"x": noise(0, 3)})[0].shape == (0, 3)
    check_op(op_type, ["reference"])


@pytest.mark.parametrize(
    ("function", "dtype", "cause"),
    [
        (ops.logsigmoid, "uint8", "must be a floating-point tensor, found uint8"),
        (ops.clip, "complex128", "complex numbers have no order"),
        (lambda x: ops.clip(x, ops.abs(ops.reduce_sum(x))), "complex128", "complex numbers have no order"),
    ],
)
def test_a_dtype_that_makes_no_sense_is_named(function, dtype, cause):
    with pytest.raises(oarlock.OarlockError, match=cause):
        function(np.ones(2, dtype))


@pytest.mark.parametrize("device", ["reference", "cpu", "xpu:1"])
def test_unbind_with_an_empty_first_axis(device):
    x = np.zeros((0, 2), "float32")
    assert ops.unbind(x) == []
    program = build(lambda x: (*ops.unbind(x), *ops.unbind(x, axis=1)), x=x.shape)
    assert [part.shape for part in oarlock.Session(program, device).run({"x": x})] == [(0,), (0,)]
