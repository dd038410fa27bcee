"""Runs probes on Oarlock, and judges the results against Paddle's."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Sequence

import numpy as np

import oarlock
from oarlock import Array, AttrType, TypedAttr
from oarlock_paddle import releases
from probes.notation import RELEASES, Probe, Var, names
from probes.recordings import Result

# By bytes per real number: the error allowed, relative to an element plus a tenth of its tensor's largest.
_TOLERANCES = {2: 4e-3, 4: 2e-5, 8: 1e-10}


def _program(probe: Probe, fetch: Sequence[str]) -> oarlock.Program:
    op = oarlock.Op(probe.op, {slot: names(slot, len(xs)) for slot, xs in probe.inputs.items()})
    if info := oarlock.op_info_map().get(probe.op):
        op.outputs = {slot: probe.output_names(slot) for slot in info.outputs}
        rounded = [name for name in info.defaults if info.attrs[name].type == AttrType.FLOAT]  # as a file has them
        op.attrs = {name: float(np.float32(info.defaults[name])) for name in rounded}
    for name, value in probe.attrs.items():
        if isinstance(value, Var):
            held = names(name, len(value.tensors))
            value = TypedAttr(AttrType.VARS, held) if value.is_list else TypedAttr(AttrType.VAR, held[0])
        op.attrs[name] = value
    variables = {name: oarlock.Variable(name) for written in op.outputs.values() for name in written}
    for name, x in probe.tensors.items():
        variables[name] = oarlock.Variable(name, x.array.dtype.name, x.declared, persistable=x.is_weight)
    params = {name: x.array for name, x in probe.tensors.items() if x.is_weight}
    feeds = [name for name in probe.tensors if name not in params]
    slots = probe.outputs or list(op.outputs)[:1]
    fetch = fetch or [name for slot in slots for name in probe.output_names(slot)]
    return oarlock.Program([oarlock.Block(-1, variables, [op])], feeds, list(fetch), params)


def run(probe: Probe, expected: Result, device: str, release: str = RELEASES[0]) -> Result:
    """Return Oarlock's values for the outputs that Paddle gave or, if it refused, for those that the probe names."""
    program = _program(probe, [] if isinstance(expected, str) else list(expected))
    feed = {name: x.array for name, x in probe.tensors.items() if not x.is_weight}
    try:
        releases.adopt(program, int("{}{:0>3}{:0>3}".format(*release.split("."))))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", oarlock.FallbackWarning)
            return dict(zip(program.outputs, oarlock.Session(program, device).run(feed), strict=True))
    except oarlock.OarlockError as error:
        return str(error)


def _difference(found: Array, expected: Array, tolerance: float | None) -> str | None:
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"is {found.dtype}{list(found.shape)}, Paddle's {expected.dtype}{list(expected.shape)}"
    if tolerance == math.inf:
        return None
    with np.errstate(all="ignore"):
        if expected.dtype.kind in "fc":
            tolerance = tolerance or _TOLERANCES[expected.real.itemsize]
            largest = float(np.abs(expected[np.abs(expected) < 1e4]).max(initial=0))  # extremes must not hide the rest
            wrong = ~np.isclose(found, expected, tolerance, tolerance * largest / 10, equal_nan=True)
        else:
            wrong = found != expected
    if not wrong.any():
        return None
    where = f"{np.count_nonzero(wrong)} of {wrong.size}, from {np.argwhere(wrong)[0].tolist()}"
    return f"differs in {where}: {found[wrong][:4]}, Paddle's {expected[wrong][:4]}"


def agree(probe: Probe, first: Result, second: Result) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return isinstance(first, str) == isinstance(second, str)
    return first.keys() == second.keys() and not any(_difference(first[x], second[x], probe.tolerance) for x in first)


def fault(probe: Probe, found: Result, expected: Result, release: str = RELEASES[0]) -> str | None:
    """Return what is wrong, if anything. Running what Paddle refuses is wrong only if the probe says `refused`."""
    if release != RELEASES[0] and probe.refused:  # a later release may run it, and then we may too
        return None if isinstance(found, str) else fault(dataclasses.replace(probe, refused=False), found, expected)
    if isinstance(expected, str):
        return f"we run it, Paddle refuses: {expected}" if probe.refused and not isinstance(found, str) else None
    if probe.refused:
        return "it is marked as refused, but Paddle runs it"
    if isinstance(found, str):
        return f"Paddle gives {[list(array.shape) for array in expected.values()]}, we refuse: {found}"
    differences = {name: _difference(found[name], array, probe.tolerance) for name, array in expected.items()}
    return "; ".join(f"{name} {text}" for name, text in differences.items() if text) or None
