"""An op means what the release of Paddle that wrote it meant."""

from __future__ import annotations

from collections import ChainMap
from typing import Any

import oarlock
from oarlock import Op, OpInfo, Program
from oarlock.extend import find_op_info
from oarlock_paddle import attributes, declarations, fusions
from oarlock_paddle.conventions import NEWEST, V3_0, V3_2, WRITTEN_BY

# The defaults that a release has changed, for a file that leaves the attribute out.
_DEFAULTS: dict[str, tuple[int, dict[str, Any]]] = {
    "quantize_linear": (V3_0, {"qmax": 127}),
    "dequantize_linear": (V3_0, {"qmax": 127}),
    "logsumexp": (V3_2, {"axis": ()}),
}

# Within one process there is nothing to synchronise.
_SAME_AS = {"sync_batch_norm": "batch_norm", "sync_batch_norm_grad": "batch_norm_grad"}

# Oarlock 0.1 saved gradient ops with attributes of this prefix: Paddle 3's own, and a switch for each difference.
_OLD_PREFIX = "paddle3_"


def adopt(program: Program, release: int) -> None:
    """Make the ops of a `ProgramDesc` ours, in place. `release` is its version, which is 0 in the earliest files."""
    program.metadata[WRITTEN_BY] = release
    for number, block in enumerate(program.blocks):
        ops, variables = [], ChainMap(block.variables, program.blocks[0].variables)
        for index, op in enumerate(block.ops):
            op.type = _SAME_AS.get(op.type, op.type)
            if (info := find_op_info(op.type)) is None:  # all such ops are listed later
                ops.append(op)
                continue
            with oarlock.blame(f"op {index} ({op.type})" + (f" of block {number}" if number else "")):
                ops += fusions.unfuse(op, block.variables)
                _migrate(op, info)
                attributes.vet(op, info, release, variables)
                _set_release(op, info, release)
        block.ops = ops


def stamp(op: Op, info: OpInfo, release: int) -> None:
    """Tell an op that releases define differently which one wrote it. A later one is taken for the newest known."""
    if release >= V3_0 and "op_version" in info.attrs:
        op.attrs.setdefault("op_version", min(release, NEWEST))


def _set_release(op: Op, info: OpInfo, release: int) -> None:
    stamp(op, info, release)
    since, defaults = _DEFAULTS.get(op.type.removesuffix("_grad"), (0, {}))
    if release >= since:
        op.attrs = defaults | op.attrs
    if release >= V3_0 and op.type == "quantize_linear":  # its kernel has the default rate built in
        op.attrs.pop("moving_rate", None)
    if 0 < release < V3_0 and (declared := declarations.declaration(op.type)):  # that release never read them
        op.attrs = {name: value for name, value in op.attrs.items() if name not in declared.later_attrs}


def _migrate(op: Op, info: OpInfo) -> None:
    if op.type == "fake_channel_wise_quantize_abs_max" and op.attr("is_test"):  # Paddle then reads that output
        op.inputs.setdefault("InScale", op.outputs.get("OutScale", []))
    for old in [name for name in op.attrs if name.startswith(_OLD_PREFIX) and name not in info.attrs]:
        is_set, value = op.attr(old), op.attrs.pop(old)
        if (name := old.removeprefix(_OLD_PREFIX)) in info.attrs:
            op.attrs[name] = value
        elif is_set:
            op.attrs["op_version"] = NEWEST
