"""The conformance suite as pytest tests. The pytest plugin, `oarlock_pytest`, sums up what they record."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, cast

from oarlock import ALL_DTYPES
from oarlock.examples import Trial
from oarlock_tools.testing.conformance import check_subjects, subjects


def conformance_tests(
    device: str, dtypes: Collection[str] = ALL_DTYPES, only: Collection[str] = ()
) -> Callable[..., None]:
    """Return a test for each kernel spec and op, or those in `only`. Assign it to a name that starts with `test_`.

    What the device lacks is skipped as unsupported. One more test fails if nothing passes on the device.
    """
    import pytest

    every = subjects(only)

    def something_passes() -> bool:
        trial = Trial(device)
        # A view, or a call that is folded, passes on a device with no kernels at all.
        telling = [pair for pair in every if only or trial.has_host_memory or trial.has_kernel(pair[1])]
        return any(result.status == "passed" for result in check_subjects(device, telling, dtypes))

    @pytest.mark.parametrize("subject", [*every, None], ids=[*map("-".join, every), "something-passes"])
    def test_conformance(subject: tuple[str, str] | None, request: Any) -> None:
        if subject is None:
            if not something_passes():
                pytest.fail(f"nothing passes on {device} in {sorted(dtypes)}: it has no working kernel", pytrace=False)
            return
        results = list(check_subjects(device, [subject], dtypes))
        if not results:
            pytest.skip("no sample in these dtypes")
        counts = Counter(result.status for result in results)
        request.node.user_properties.append(("oarlock_conformance", (str(device), *subject, dict(counts))))
        if failures := [f"{r.dtype}, sample {r.sample}: {r.detail}" for r in results if r.status == "failed"]:
            pytest.fail("\n".join([f"{' '.join(subject)} on {device}", *failures]), pytrace=False)
        if not counts["passed"]:
            pytest.skip(f"unsupported: {results[0].detail}")

    return cast(Callable[..., None], test_conformance)
