"""Every op gives the results that `scripts/probes/run.py` recorded from Paddle, and refuses what Paddle must."""

import pkgutil
from functools import cache

import numpy as np
import pytest

from probes import probe, recordings, replay, tables
from probes.notation import RELEASES, load_table

TABLES = {module.name: load_table(module.name) for module in pkgutil.iter_modules(tables.__path__)}
OPS = sorted({(family, x.op) for family, table in TABLES.items() for x in table if "2.6.2" in x.releases})
recorded = cache(recordings.read)


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize(("family", "op"), OPS)
def test_op_matches_paddle(family, op, device):
    results, probes = recorded(family), [item for item in TABLES[family] if item.op == op and "2.6.2" in item.releases]
    assert all(item.key in results for item in probes), f"the table has changed: run.py {family} --record"
    cases = [(item, results[item.key]) for item in probes if item.refused or not isinstance(results[item.key], str)]
    is_later = family == "releases" or not probes
    assert any(not item.refused for item, _ in cases) or is_later, "Paddle ran none of its probes"
    faults = [(item, replay.fault(item, replay.run(item, expected, device), expected)) for item, expected in cases]
    report = "\n".join(f"{item}\n    {fault}" for item, fault in faults if fault)
    assert not report, report


def probes_that_change(release):
    """Yield a release's probes, with its results, of the ops for which any release gives other results."""
    for family, table in TABLES.items():
        first, changed = recorded(family), set()
        for later in RELEASES[1:]:
            results = recorded(family, later)
            known = (item for item in table if item.key in results)
            changed |= {x.op for x in known if x.key not in first or not replay.agree(x, results[x.key], first[x.key])}
        results = recorded(family, release)
        yield from ((item, results[item.key]) for item in table if item.op in changed and release in item.releases)


@pytest.mark.parametrize("release", RELEASES[1:])
def test_an_op_means_what_its_release_meant(release):
    cases = [(item, expected) for item, expected in probes_that_change(release) if not isinstance(expected, str)]
    assert len(cases) > 1000
    faults = [(x, replay.fault(x, replay.run(x, want, "reference", release), want, release)) for x, want in cases]
    report = "\n".join(f"{item}\n    {fault}" for item, fault in faults if fault)
    assert not report, report


@pytest.mark.parametrize(
    "found",
    [
        np.array([1, 2.001, 3e38], "float32"),
        np.array([1, np.nan, 3e38], "float32"),
        np.array([[1, 2, 3e38]], "float32"),
        np.array([1, 2, 3e38], "float64"),
    ],
)
def test_a_wrong_value_shape_or_dtype_is_a_fault(found):
    expected = {"Out": np.array([1, 2, 3e38], "float32")}
    assert replay.fault(probe("relu"), expected, expected) is None
    assert replay.fault(probe("relu"), {"Out": found}, expected)


def test_refusing_what_paddle_runs_and_running_what_it_must_refuse_are_faults():
    outputs = {"Out": np.zeros(1)}
    assert replay.fault(probe("relu"), "no", outputs)
    assert replay.fault(probe("relu", refused=True), outputs, "no")


def test_a_probe_that_paddle_refuses_fetches_every_output_that_it_names():
    halves = probe("split", X=np.arange(4.0), num=2, outputs={"Out": 2})
    assert list(replay.run(halves, "no", "reference")) == ["Out.0", "Out.1"]
    ranked = probe("top_k_v2", X=np.arange(4.0), outputs="Out Indices")
    assert list(replay.run(ranked, "no", "reference")) == ["Out.0", "Indices.0"]
