"""What a device supports, derived by placing each op's examples on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from oarlock.devices.device import Place
from oarlock.dtypes import ALL_DTYPES
from oarlock.errors import OarlockError
from oarlock.kernels.operator import Operator
from oarlock.plugins.registry import registry
from oarlock.runtime.examples import op_examples, trace
from oarlock.runtime.lowering import Lowering
from oarlock.runtime.placement import KernelUse, Origin
from oarlock.runtime.stage import Resources, Stage
from oarlock.runtime.targets import Target, device_pool


def op_support(operator: Operator, target: Target) -> dict[str, list[KernelUse]]:
    """Return, for each dtype in which the op stays on the device, the kernels that it may use."""
    if operator.execute and not operator.lower:
        return {dtype: [] for dtype in sorted(target.info.dtypes)}
    lowering = Lowering(target.registry)
    uses: defaultdict[str, list[KernelUse]] = defaultdict(list)
    refused = set(ALL_DTYPES - target.info.dtypes)
    for dtype in sorted(target.info.dtypes):
        for example in op_examples(lowering, operator):
            origin = Origin(operator.type, operator.type)
            try:
                traced = trace(lowering, example, origin, dtype, fed=None)
            except OarlockError:  # the op has no such dtype
                continue
            found = origin.dtype or dtype
            try:
                Stage(Resources(target, device_pool()), traced.graph, traced.calls, traced.results)
            except OarlockError:  # no device has its kernels
                refused.add(found)
            if target.bars(operator.type, found) or any(use.fallback_reason for use in origin.uses):
                refused.add(found)
            uses[found] += [use for use in origin.uses if all(use[:3] != known[:3] for known in uses[found])]
    return {dtype: uses[dtype] for dtype in sorted(uses.keys() - refused)}


def supported_ops(device: str | Place | None = None, deny: Collection[str] = ()) -> dict[str, set[str]]:
    """Return the ops that run on a device without fallback, each with its dtypes."""
    target = Target.named(registry(), device, deny)
    found = {op.type: set(op_support(op, target)) for op in registry().operators.values()}
    return {op_type: dtypes for op_type, dtypes in found.items() if dtypes}
