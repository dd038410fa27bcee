"""Recurrent layers."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Kernel
from oarlock_opencl.geometry import geometry_of
from oarlock_opencl.launches import FLOATS, HALF_AS_FLOAT, Launch, ints, part, source
from oarlock_ops.kernels.recurrent import GATES


def _bind(call: BoundCall) -> list[Launch]:
    lengths: Any = call.inputs[-1]
    geometry, cell, (steps, batch, width) = geometry_of(call), call.args["cell"], call.outputs[0].shape
    defines = {"TEAM": geometry.group_size, "GATES": GATES[cell], "IS_RELU": int(cell == "relu")}
    program = source(call.outputs[0].dtype, geometry.team_lanes, part("teams"), part("recurrence"), **defines)
    options = call.args["reverse"], lengths is not None and lengths.dtype == "int64"
    args = [*call.inputs, *call.outputs, *map(ints, (steps, batch, width, *options))]
    fault = f"{call.origin}: length {{}} is out of range for sequences of {steps} steps"
    return [Launch(program, "recurrence", args, batch, geometry.group_size, fault)]


KERNELS = [Kernel("recurrence", _bind, FLOATS, converts=HALF_AS_FLOAT)]
