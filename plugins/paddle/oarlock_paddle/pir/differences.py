"""Where Paddle 3 defines an op differently, our operator has a `paddle3_` switch.

Each is turned on wherever it may matter, and only there, since Paddle 2 cannot run a program that has one. An
`extra` one bears only on the gradient.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import oarlock

Inputs = Mapping[str, Sequence[oarlock.Variable]]
Attrs = Mapping[str, Any]


def _all(values: object, test: Callable[[Any], bool]) -> bool:
    return isinstance(values, list) and all(isinstance(value, int | float) and test(value) for value in values)


def _has_floats(inputs: Inputs, attrs: Attrs) -> bool:
    return any(x.dtype in oarlock.FLOATS for x in inputs.get("X", ()))


def _may_step_back(inputs: Inputs, attrs: Attrs) -> bool:
    return not _all(attrs.get("strides", attrs.get("steps")), lambda step: step > 0)


def _may_scale_otherwise(inputs: Inputs, attrs: Attrs) -> bool:
    exact = "Scale" not in inputs and _all(attrs.get("scale", []), lambda scale: scale * 16 % 1 == 0)
    return not exact or attrs.get("interp_method") in ("linear", "trilinear")


#: For each switch: whether it may matter, given the op's inputs and attributes.
SWITCHES: dict[str, Callable[[Inputs, Attrs], bool]] = {
    "paddle3_exact": _has_floats,
    "paddle3_half_to_even": lambda inputs, attrs: True,
    "paddle3_inclusive": lambda inputs, attrs: True,
    "paddle3_indexing": lambda inputs, attrs: True,
    "paddle3_may_be_empty": lambda inputs, attrs: True,
    "paddle3_python_bounds": _may_step_back,
    "paddle3_round_to_even": lambda inputs, attrs: attrs.get("mode") == "nearest",
    "paddle3_scaling": _may_scale_otherwise,
    "paddle3_shares_ties": _has_floats,
    "paddle3_slope_at_bounds": _has_floats,
    "paddle3_weights_log_sigmoid": lambda inputs, attrs: "pos_weight" in inputs,
}
