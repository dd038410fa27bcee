"""The conformance suite: every kernel spec's samples and every op's examples, against the reference kernels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from oarlock.compiler.engines import RunDeclined
from oarlock.compiler.lowering import Lowering
from oarlock.compiler.placement import Origin
from oarlock.compiler.targets import Target
from oarlock.devices.device import Place
from oarlock.dtypes import ALL_DTYPES, Array, dtype_name
from oarlock.errors import OarlockError, explain, listing
from oarlock.kernels.stored import read_only, to_host
from oarlock.kernels.values import TensorType
from oarlock.plugins.registry import registry
from oarlock.queries.examples import Example, NothingToDifferentiate, op_examples, spec_samples, trace
from oarlock.runtime.memory import Arena
from oarlock.runtime.opened import device_pool
from oarlock.runtime.stage import Resources, Stage

DTYPES = ["float32", *sorted(ALL_DTYPES - {"float32"})]
# By bytes per real number: the error allowed relative to an element, and to the largest element of its tensor.
_TOLERANCES = {2: (2e-2, 1e-2), 4: (1e-4, 1e-5), 8: (1e-9, 1e-10)}


class ConformanceResult(NamedTuple):
    #: "kernel" or "op".
    kind: str
    name: str
    dtype: str
    #: The position of the sample or example among its owner's.
    sample: int
    #: "passed", "failed", or "unsupported" if it would fall back.
    status: str
    detail: str = ""


def compare(name: str, found: Array, expected: Array) -> None:
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        types = [TensorType(array.shape, array.dtype.name) for array in (found, expected)]
        raise OarlockError(f"{name} is {types[0]}, expected {types[1]}")
    if expected.dtype.kind in "fc":
        relative, absolute = _TOLERANCES[expected.real.itemsize]
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        with np.errstate(all="ignore"):
            close = np.isclose(found, expected, relative, absolute * largest, equal_nan=True)
    else:
        close = found == expected
    if not close.all():
        first = tuple(np.argwhere(~close)[0].tolist())
        wrong = f"{close.size - np.count_nonzero(close)} of {close.size} elements of {name} are wrong"
        raise OarlockError(f"{wrong}; at {list(first)} it has {found[first]}, expected {expected[first]}")


def check_example(resources: Resources, example: Example, op_type: str | None, dtype: str) -> tuple[str, str]:
    """Return a status and its detail: "invalid" if the example is not one of this dtype, "idle" if not of this op."""
    lowering = Lowering(resources.target.registry)
    # First with every tensor an input, then with all but the first as weights, which kernels pack and passes fold.
    for seed, fed in enumerate((None, 1)):
        origin = Origin(op_type or "the sample", op_type)
        try:
            traced = trace(lowering, example, origin, dtype, fed, seed)
        except NothingToDifferentiate as error:
            return "idle", str(error)
        except Exception as error:
            return "invalid" if isinstance(error, OarlockError) and fed is None else "failed", explain(error)
        if origin.dtype != dtype:
            return "invalid", f"its dtype is {origin.dtype}"
        try:
            stage = Stage(resources, traced.graph, traced.calls, traced.results, for_host=traced.results)
            if reason := next((use.fallback_reason for use in origin.uses if use.fallback_reason), ""):
                return "unsupported", reason
            if resources.target.engine and not stage.subgraphs:
                return "unsupported", "the engine takes none of it"
            feed = {name: read_only(array) for name, array in traced.feed.items()}
            found = stage.run_once(Arena(), feed)
            if any(call.spec.side_effects for call in traced.calls):  # no two runs need agree
                break
            for name, value in trace(lowering, example, origin, dtype, 0, seed).results.items():
                compare(name, to_host(found[name]), np.asarray(value.constant))
        except Exception as error:
            return "unsupported" if isinstance(error, RunDeclined) else "failed", explain(error)
        if len(feed) < 2:
            break
    return "passed", ""


def conform(
    device: str | Place | None = None,
    only: Collection[str] = (),
    dtypes: Collection[str] = ALL_DTYPES,
    *,
    deny: Collection[str] = (),
    engine: str | None = None,
) -> Iterator[ConformanceResult]:
    """Run the suite on a device or engine, in some dtypes, for all kernel specs and ops or those in `only`."""
    return check_subjects(device, subjects(only), dtypes, deny=deny, engine=engine)


def subjects(only: Collection[str]) -> list[tuple[str, str]]:
    """Return the kind and the name of what the suite checks."""
    plugins = registry()
    if unknown := [name for name in only if name not in plugins.specs and name not in plugins.operators]:
        raise OarlockError(f"no kernel spec or op is called {listing(unknown)}")
    found = [("kernel", name) for name in plugins.specs]
    found += [("op", op.type) for op in plugins.operators.values() if op.lower or not op.execute]
    return [(kind, name) for kind, name in found if name in only or not only]


def check_subjects(
    device: str | Place | None, chosen: Iterable[tuple[str, str]], dtypes: Collection[str], **options: Any
) -> Iterator[ConformanceResult]:
    plugins = registry()
    target = Target.named(plugins, device, min_ops=1, fallback=False, **options)
    resources, lowering = Resources(target, device_pool()), Lowering(plugins)
    wanted = sorted(set(map(dtype_name, dtypes)), key=DTYPES.index)
    for kind, name in chosen:
        examples = op_examples(lowering, plugins.operators[name]) if kind == "op" else spec_samples(plugins.specs[name])
        for index, example in enumerate(examples):
            outcomes = {
                dtype: check_example(resources, example, name if kind == "op" else None, dtype) for dtype in wanted
            }
            if wanted == DTYPES and all(status == "invalid" for status, _ in outcomes.values()):
                yield ConformanceResult(kind, name, wanted[0], index, "failed", outcomes[wanted[0]][1])
            for dtype, (status, detail) in outcomes.items():
                if status not in ("invalid", "idle") and dtype in resources.target.info.dtypes:
                    yield ConformanceResult(kind, name, dtype, index, status, detail)
