"""Checks for the authors of devices and ops."""

from oarlock_tools.testing.conformance import ConformanceResult, conform
from oarlock_tools.testing.gradients import check_gradient
from oarlock_tools.testing.inputs import make_up_inputs
from oarlock_tools.testing.operators import check_op
from oarlock_tools.testing.suite import conformance_tests
from oarlock_tools.testing.watching import OpFlow, ReferenceSession, dataflow

__all__ = [
    "ConformanceResult",
    "OpFlow",
    "ReferenceSession",
    "check_gradient",
    "check_op",
    "conform",
    "conformance_tests",
    "dataflow",
    "make_up_inputs",
]
