"""What a device supports, derived by placing each op's examples on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from oarlock.compiler.lowering import Lowering
from oarlock.compiler.placement import KernelUse, Origin
from oarlock.compiler.targets import Target
from oarlock.devices.device import Place
from oarlock.dtypes import ALL_DTYPES
from oarlock.errors import OarlockError
from oarlock.kernels.operator import Operator
from oarlock.plugins.registry import registry
from oarlock.queries.examples import op_examples, trace
from oarlock.runtime.opened import device_pool
from oarlock.runtime.stage import Resources, Stage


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
            except Exception:  # the op has no such dtype, or a fault that `check_op` explains
                continue
            found = origin.dtype or dtype
            try:
                Stage(Resources(target, device_pool()), traced.graph, traced.calls, traced.results)
            except OarlockError:  # no device has its kernels
                refused.add(found)
            by_engine = any(use.how == "engine" for use in origin.uses)
            if (target.bars(operator.type, found) and not by_engine) or any(use.fallback_reason for use in origin.uses):
                refused.add(found)
            uses[found] += [use for use in origin.uses if all(use[:3] != known[:3] for known in uses[found])]
    return {dtype: uses[dtype] for dtype in sorted(uses.keys() - refused)}


def op_kernels(
    device: str | Place | None = None,
    deny: Collection[str] = (),
    only: Collection[str] | None = None,
    engine: str | None = None,
) -> dict[str, dict[str, list[KernelUse]]]:
    """Return, for all ops or those in `only`, the dtypes that run without fallback and the kernels that each uses."""
    target, operators = Target.named(registry(), device, deny, engine, min_ops=1), registry().operators
    return {name: op_support(operators[name], target) for name in (operators if only is None else only)}


def supported_ops(device: str | Place | None = None, deny: Collection[str] = ()) -> dict[str, set[str]]:
    """Return the ops that run on a device without fallback, each with its dtypes."""
    return {op_type: set(dtypes) for op_type, dtypes in op_kernels(device, deny).items() if dtypes}
