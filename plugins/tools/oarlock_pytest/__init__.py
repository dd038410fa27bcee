"""The pytest plugin, which prints a report by kernel after `oarlock.testing.conformance_tests` have run.

Every pytest run in the environment loads it, so it stands outside the package `oarlock` and imports nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any


def pytest_terminal_summary(terminalreporter: Any) -> None:
    # Results come with the reports, so that those of pytest-xdist's workers count too.
    devices: defaultdict[str, list[Any]] = defaultdict(list)
    for outcome in "passed", "failed", "skipped":
        for report in terminalreporter.stats.get(outcome, ()):
            for key, row in getattr(report, "user_properties", ()):
                if key == "oarlock_conformance" and report.when == "call":
                    devices[row[0]].append((row[1], row[2], outcome.replace("skipped", "unsupported"), row[3]))
    for device, rows in sorted(devices.items()):
        terminalreporter.section(f"conformance of {device}")
        for kind, name, outcome, counts in sorted(rows, key=lambda row: row[:2]):
            if kind == "kernel" or outcome == "failed":
                terminalreporter.line(f"{kind:6} {name:32} {outcome:12} samples: {_tally(counts)}")
        for kind in sorted({row[0] for row in rows}):
            terminalreporter.line(f"{kind}s: {_tally(Counter(row[2] for row in rows if row[0] == kind))}")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
