import pytest

import oarlock
import oarlock_tools
from oarlock.testing import check_gradient
from oarlock_core.registry import registry
from support import COMPLEX_ON_ONE_SIDE

FORWARD_OPS = [op for op in registry().operators.values() if not op.forward]
DIFFERENTIABLE = [op for op in FORWARD_OPS if op.make_gradient not in (None, oarlock.empty_grad_maker)]
# `check_gradient` varies and weighs real tensors only. test_gradient_complex.py has these ops.
DIFFERENTIABLE = [op for op in DIFFERENTIABLE if op.type not in COMPLEX_ON_ONE_SIDE]


# Control ops need blocks or arrays, and a straight-through gradient is not the slope: both have their own tests.
@pytest.mark.parametrize(
    "op_type", [op.type for op in DIFFERENTIABLE if (op.lower or not op.execute) and not op.type.startswith("fake_")]
)
def test_the_gradient_agrees_with_finite_differences(op_type):
    check_gradient(op_type)


def test_every_built_in_op_says_what_its_gradient_is():
    built_in = [op for op in FORWARD_OPS if oarlock.provider(op.type) == "oarlock"]
    silent = {op.type for op in built_in if op.make_gradient is None and not op.type.endswith("_grad")}
    assert len(built_in) > 200 and silent == {"select_output"}


@pytest.mark.parametrize(
    ("op_type", "gradient"), [("flip", ["flip"]), ("while", ["while_grad"]), ("shape", []), ("relu_grad", None)]
)
def test_describe_shows_the_gradient(op_type, gradient):
    assert oarlock_tools.describe(op_type)["gradient"] == gradient
