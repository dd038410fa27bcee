"""ONNX's own node tests, which its package generates. Each gives ONNX's values, or is refused."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import oarlock
from oarlock import testing
from oarlock.extend import format_ops
from oarlock_onnx import backend

PLAIN = {*range(1, 8), *range(9, 14)}  # bool, the integers, and float16 to float64
RANDOM = ("bernoulli", "random", "multinomial", "training_dropout")


def is_plain(test):
    graph = test.model.graph
    plain = all(value.type.tensor_type.elem_type in PLAIN for value in [*graph.input, *graph.output])
    return plain and not any(node.domain for node in graph.node) and not any(word in test.name for word in RANDOM)


@pytest.fixture(scope="module")
def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(filter(is_plain, load_model_tests(kind="node")))


def array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def outcome(test, device):
    inputs, outputs = test.data_sets[0]
    try:
        results = backend.prepare(test.model, device).run(list(map(array, inputs)))
    except oarlock.OarlockError:
        return "refused"
    for found, expected in zip(results, map(array, outputs), strict=True):
        rtol, atol = (1e-2, 1e-2) if expected.dtype == "float16" else (max(test.rtol, 1e-3), max(test.atol, 1e-5))
        same_type = (found.shape, found.dtype) == (expected.shape, expected.dtype)
        if not (same_type and np.allclose(found, expected, rtol, atol, equal_nan=True)):
            return "wrong"
    return "right"


@pytest.mark.parametrize(("device", "step"), [("reference", 1), ("cpu", 23)])
def test_node_tests(node_tests, device, step):
    outcomes = {test.name: outcome(test, device) for test in node_tests[::step]}
    assert [name for name, found in outcomes.items() if found == "wrong"] == []
    assert [*outcomes.values()].count("right") >= 0.97 * len(outcomes) - (step > 1)


def test_every_op_has_an_example_that_conforms():
    names = [name for name in format_ops()["onnx"] if not oarlock.find_operator(name).is_control]
    assert [result for result in testing.conform("reference", names, ["float32"]) if result.status == "failed"] == []
    assert [name for name, dtypes in oarlock.op_kernels("reference", only=names).items() if not dtypes] == []
