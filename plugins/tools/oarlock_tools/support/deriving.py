"""How each op runs on a device, from the code that places ops."""

from __future__ import annotations

import gc
import sys
from collections.abc import Collection, Sequence

import oarlock
from oarlock.examples import Trial
from oarlock.extend import format_ops, op_support
from oarlock_tools.support.memory import Memory

#: By op and dtype: "own", "decomposed", "numpy", "engine" or "no kernel needed". What would fall back is absent.
Column = dict[str, dict[str, str]]

_MAX_PROCESSES = 8
#: What a forked worker tries its ops on.
_trial: Trial


def _how(uses: Sequence[oarlock.KernelUse]) -> str:
    hows = {use.how for use in uses}
    if "engine" in hows:
        return "engine"
    if any(use.how == "reference" and not use.device.startswith("reference") for use in uses):
        return "numpy"
    return "decomposed" if "decomposed" in hows else "own" if hows else "no kernel needed"


def _cell(op_type: str, trial: Trial | None = None) -> dict[str, str]:
    support = op_support(oarlock.find_operator(op_type), trial or _trial, passes=False)
    return {dtype: _how(uses) for dtype, uses in support.items()}


def _adopt(trial: Trial) -> None:
    global _trial
    _trial = trial
    gc.disable()  # a collection would walk, and so copy, all that it has inherited


def _beside_gradient(op_type: str) -> tuple[bool, str, str]:
    """Ops with gradients are the slowest. A gradient op costs less in the process that has just tried its op."""
    operator = oarlock.find_operator(op_type)
    forward = operator.forward or operator
    return forward.grad_rule is None, forward.type, op_type


def _derived(trial: Trial, op_types: list[str], processes: int) -> Column:
    if processes < 2 or trial.has_engine or sys.platform != "linux":
        return {op_type: _cell(op_type, trial) for op_type in op_types}
    import multiprocessing  # slow to import, and a remembered answer does without
    from concurrent.futures import ProcessPoolExecutor

    trial.has_kernel("add")  # load the kernels once, and here, where a plugin's faults are recorded
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(processes, _MAX_PROCESSES), context, _adopt, (trial,)) as pool:
        slowest_first = sorted(op_types, key=_beside_gradient)
        return dict(sorted(zip(slowest_first, pool.map(_cell, slowest_first, chunksize=8), strict=True)))


def _listed(model_format: str | None) -> list[str]:
    """Return a format's own ops or, for one that has none, those that no format claims."""
    claimed = format_ops()
    if model_format is not None and model_format not in claimed:
        raise oarlock.OarlockError(
            f"the format {model_format!r} is not installed{oarlock.suggest(model_format, claimed)}"
        )
    own, others = claimed.get(model_format or ""), set[str]().union(*claimed.values())
    return [op for op in oarlock.op_info_map() if (op in own if own else op not in others)]


def column(
    device: str | oarlock.Place | None,
    deny: Collection[str] = (),
    only: Collection[str] | None = None,
    engine: str | None = None,
    processes: int = 1,
    model_format: str | None = None,
) -> Column:
    """Return how all ops run, or those in `only`. With several `processes` it forks, which no thread may mind."""
    trial = Trial(device, deny, engine)
    memory = Memory(trial, (engine, model_format))
    found: Column | None = memory.recall()
    if only is not None:
        return {op: found[op] if found and op in found else _cell(op, trial) for op in only}
    if found is None:
        memory.keep(found := _derived(trial, _listed(model_format), processes))
    return found


def supported_ops(device: str | oarlock.Place | None = None, deny: Collection[str] = ()) -> dict[str, set[str]]:
    """Return the ops that run on a device without fallback, each with its dtypes. The answer is cached on disk.

    >>> "float32" in oarlock.supported_ops("cpu")["conv2d"]
    True
    """
    return {op_type: set(hows) for op_type, hows in column(device, deny).items() if hows}
