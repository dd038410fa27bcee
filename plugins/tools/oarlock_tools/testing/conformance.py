"""The conformance suite: every kernel spec's samples and every op's examples, against the reference kernels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import ALL_DTYPES, Array, OarlockError, Place, TensorType, dtype_name
from oarlock.examples import Example, NothingToDifferentiate, RunDeclined, Trial, op_examples, spec_samples
from oarlock.extend import explain, listing

DTYPES = ["float32", *sorted(ALL_DTYPES - {"float32"})]
# The error allowed relative to an element, and to the largest element of its tensor.
_TOLERANCES = {
    **dict.fromkeys(["float16", "bfloat16"], (2e-2, 1e-2)),
    **dict.fromkeys(["float32", "complex64"], (1e-4, 1e-5)),
    **dict.fromkeys(["float64", "complex128"], (1e-9, 1e-10)),
}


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
    if expected.dtype.name in _TOLERANCES:
        relative, absolute = _TOLERANCES[expected.dtype.name]
        found, expected = (x.astype("float32") if x.dtype.name == "bfloat16" else x for x in (found, expected))
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        with np.errstate(all="ignore"):
            close = np.isclose(found, expected, relative, absolute * largest, equal_nan=True)
    else:
        close = found == expected
    if not close.all():
        first = tuple(np.argwhere(~close)[0].tolist())
        wrong = f"{close.size - np.count_nonzero(close)} of {close.size} elements of {name} are wrong"
        raise OarlockError(f"{wrong}; at {list(first)} it has {found[first]}, expected {expected[first]}")


def check_example(trial: Trial, example: Example, dtype: str) -> tuple[str, str]:
    """Return a status and its detail: "invalid" if the example is not one of this dtype, "idle" if not of this op."""
    # First with every tensor an input, then with all but the first as weights, which kernels pack and passes fold.
    for seed, fed in enumerate((None, 1)):
        try:
            lowered = example.lower(dtype, seed, fed)
        except NothingToDifferentiate as error:
            return "idle", str(error)
        except Exception as error:
            return "invalid" if isinstance(error, OarlockError) and fed is None else "failed", explain(error)
        if lowered.dtype != dtype:
            return "invalid", f"its dtype is {lowered.dtype}"
        try:
            placed = trial.try_out(lowered)
            if placed.refusal or (trial.has_engine and not placed.subgraphs):
                return "unsupported", placed.refusal or "the engine takes none of it"
            found = placed.run()
            if lowered.has_side_effects:  # no two runs need agree
                break
            for index, pair in enumerate(zip(found, example.compute(dtype, seed), strict=True)):
                compare(f"out{index}", *pair)
        except Exception as error:
            return "unsupported" if isinstance(error, RunDeclined) else "failed", explain(error)
        if len(lowered.feed) < 2:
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
    specs, ops = oarlock.kernel_spec_map(), oarlock.op_info_map()
    if unknown := [name for name in only if name not in specs and name not in ops]:
        raise OarlockError(f"no kernel spec or op is called {listing(unknown)}")
    found = [("kernel", name) for name in specs]
    found += [("op", name) for name in ops if not oarlock.find_operator(name).is_control]
    return [(kind, name) for kind, name in found if name in only or not only]


def check_subjects(
    device: str | Place | None, chosen: Iterable[tuple[str, str]], dtypes: Collection[str], **options: Any
) -> Iterator[ConformanceResult]:
    trial, specs = Trial(device, **options), oarlock.kernel_spec_map()
    wanted = sorted(set(map(dtype_name, dtypes)), key=DTYPES.index)
    for kind, name in chosen:
        examples = op_examples(oarlock.find_operator(name)) if kind == "op" else spec_samples(specs[name])
        for index, example in enumerate(examples):
            outcomes = {dtype: check_example(trial, example, dtype) for dtype in wanted}
            if wanted == DTYPES and all(status == "invalid" for status, _ in outcomes.values()):
                yield ConformanceResult(kind, name, wanted[0], index, "failed", outcomes[wanted[0]][1])
            for dtype, (status, detail) in outcomes.items():
                if status not in ("invalid", "idle") and dtype in trial.dtypes:
                    yield ConformanceResult(kind, name, dtype, index, status, detail)
