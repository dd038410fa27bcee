"""A repeated call takes a shortcut, which must behave as the first call did."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import OarlockError, ops
from oarlock._functions import immediate
from oarlock.examples import draw, example_arguments
from oarlock_core.registry import registry
from oarlock_tools.testing.inputs import listed
from support import noise


def thrice(function, *inputs, **attrs):
    return [function(*inputs, **attrs) for _ in range(3)][-1]


def register(kernel):
    @oarlock.operator
    def mine(op):
        op.input("X", "A tensor.")
        op.output("Out", "A tensor like X.").like("X")

    mine.kernel("reference")(kernel)
    oarlock.register(mine)


def test_a_repeated_call_is_not_lowered_again(monkeypatch):
    thrice(ops.scale, noise(7), scale=3.0)
    monkeypatch.setattr(immediate, "call_op", None)
    assert_array_equal(ops.scale(noise(7, seed=1), scale=3.0), noise(7, seed=1) * 3)


def test_every_ops_examples_give_what_their_first_call_gave():
    rng, compared = np.random.default_rng(0), 0
    for op in registry().operators.values():
        for example in op.info.examples if not op.forward and not op.execute and op.type != "rnn" else ():
            named = example_arguments(op, example, lambda notation: draw(notation, "float32", rng), "float32")
            inputs = []
            while len(inputs) < len(op.input_slots) and op.input_slots[len(inputs)].name in named:
                inputs.append(named.pop(op.input_slots[len(inputs)].name))
            function = immediate.op_function(op.type)
            try:
                first = function(*inputs, **named)
            except OarlockError:  # it has no float32
                continue
            for found, expected in zip(listed(thrice(function, *inputs, **named)), listed(first), strict=True):
                if isinstance(expected, np.ndarray):
                    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), op.type
                    assert_allclose(found, expected, 1e-6, 1e-6, err_msg=op.type)
                    compared += 1
    assert compared > 200


def test_attributes_values_and_errors_are_not_confused():
    x = noise(2, 3)
    thrice(ops.softmax, x, axis=1)
    with pytest.raises(OarlockError, match="axis"):
        ops.softmax(x, axis=1.0)
    assert thrice(ops.reshape2, x, np.array([3, 2])).shape == (3, 2)
    assert ops.reshape2(x, np.array([6, 1])).shape == (6, 1)
    thrice(ops.gather, x, np.array([1]))
    with pytest.raises(OarlockError, match=r"gather: .*out of range"):
        ops.gather(x, np.array([2]))
    assert np.isinf(thrice(ops.elementwise_div, x, x * 0)).all()  # with no warning
    assert not np.array_equal(thrice(ops.dropout, noise(99)), ops.dropout(noise(99)))


def test_results_belong_to_the_caller():
    x = noise(2, 3)
    for function, attrs in (ops.assign, {}), (ops.reshape2, {"shape": [6]}), (ops.shape, {}):
        thrice(function, x, **attrs)[...] = 0
        assert function(x, **attrs).all()
    assert type(thrice(ops.mean, x)) is np.ndarray


def test_a_kernel_is_still_checked_and_can_be_replaced():
    register(lambda x: x[x > 0])
    thrice(ops.mine, np.ones(2))
    with pytest.raises(OarlockError, match=r"returned float64\[0\], expected float64\[2\]"):
        ops.mine(np.zeros(2))
    register(lambda x: -x)
    assert ops.mine(np.ones(2)).tolist() == [-1, -1]
