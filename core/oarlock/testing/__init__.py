"""Checks for the authors of devices and ops."""

from oarlock.testing.conformance import ConformanceResult, conform
from oarlock.testing.gradients import check_gradient
from oarlock.testing.inputs import make_up_inputs
from oarlock.testing.operators import check_op
from oarlock.testing.suite import conformance_tests
from oarlock.testing.watching import OpFlow, ReferenceSession, dataflow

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
