"""What a device supports, derived by placing each op's examples on it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection

from oarlock._compiler.placement import KernelUse
from oarlock.examples import Trial, op_examples
from oarlock_core.device import Place
from oarlock_core.dtypes import ALL_DTYPES, FLOATS
from oarlock_core.errors import OarlockError
from oarlock_core.operator import Operator
from oarlock_core.registry import registry


def op_support(operator: Operator, trial: Trial, passes: bool = True) -> dict[str, list[KernelUse]]:
    """Return, for each dtype in which the op stays on the device, the kernels that it may use.

    Passes only ever replace kernels by others of the same device, so the dtypes are the same without them.
    """
    if operator.is_control:
        return {dtype: [] for dtype in sorted(trial.dtypes)}
    uses: defaultdict[str, dict[object, KernelUse]] = defaultdict(dict)
    refused = set(ALL_DTYPES - trial.dtypes)
    dtypes = trial.dtypes & FLOATS if operator.forward else trial.dtypes
    for dtype, example in itertools.product(sorted(dtypes), op_examples(operator)):
        try:
            lowered = example.lower(dtype)
        except Exception:  # the op has no such dtype, or a fault that `check_op` explains
            continue
        found = lowered.dtype or dtype
        try:
            placed = trial.try_out(lowered, passes)
        except OarlockError:  # no device has its kernels
            refused.add(found)
            continue
        if placed.refusal or (trial.bars(operator.type, found) and not placed.subgraphs):
            refused.add(found)
        for use in placed.kernels:
            uses[found].setdefault(use[:3], use)
        uses.setdefault(found, {})
    return {dtype: [*uses[dtype].values()] for dtype in sorted(uses.keys() - refused)}


def op_kernels(
    device: str | Place | None = None,
    deny: Collection[str] = (),
    only: Collection[str] | None = None,
    engine: str | None = None,
) -> dict[str, dict[str, list[KernelUse]]]:
    """Return, for all ops or those in `only`, the dtypes that run without fallback and the kernels that each uses.

    >>> oarlock.op_kernels("reference", only=["relu"])["relu"]["float32"][0].name
    'relu'
    """
    trial, operators = Trial(device, deny, engine), registry().operators
    return {name: op_support(operators[name], trial) for name in (operators if only is None else only)}
