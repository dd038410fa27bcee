"""Checks for the authors of devices and ops."""

from oarlock.testing.conformance import ConformanceResult, conform
from oarlock.testing.inputs import make_up_inputs
from oarlock.testing.watching import OpFlow, ReferenceSession, dataflow

__all__ = ["ConformanceResult", "OpFlow", "ReferenceSession", "conform", "dataflow", "make_up_inputs"]
