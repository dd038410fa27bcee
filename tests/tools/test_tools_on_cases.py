"""The tools on the op cases: a seeded share of them, or every one with OARLOCK_TEST_ALL_CASES=1."""

import os
import random
import tarfile

import pytest

import oarlock
import oarlock_tools
import run_cases
from support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
# Compiling kernels is what takes time, so devices that do it get fewer cases.
SHARE, COMPILED_SHARE = 40, 4


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    for archive in ("ops-legacy", "ops-pir"):
        with tarfile.open(ROOT / "tests" / "data" / "cases" / f"{archive}.tar.xz") as tar:
            tar.extractall(root / archive, filter="data")
    return sorted(path.parent for path in root.rglob("case.json"))


def chosen(cases, device):
    count = COMPILED_SHARE if device.startswith(("cpu", "opencl")) else SHARE
    for case in cases if os.environ.get("OARLOCK_TEST_ALL_CASES") else random.Random(device).sample(cases, count):
        yield f"{case.parent.name}/{case.name}", oarlock.load(case), run_cases.arrays(case / "inputs.npz")


def runs_without_fallback(program, device, feed):
    try:
        oarlock.Session(program, device, fallback=False).run(feed)
    except oarlock.FallbackError:
        return False
    return True


@pytest.mark.parametrize("device", oarlock.available_devices())
def test_check_passes_exactly_when_a_run_needs_no_fallback(cases, device):
    assert [
        name
        for name, program, feed in chosen(cases, device)
        if bool(oarlock_tools.check(program, device).fallback) == runs_without_fallback(program, device, feed)
    ] == []


@pytest.mark.parametrize("device", oarlock.available_devices())
def test_diff_raises_no_false_alarm(cases, device):
    found = {name: oarlock_tools.diff(program, device, feed) for name, program, feed in chosen(cases, device)}
    assert {name: difference for name, difference in found.items() if difference} == {}
