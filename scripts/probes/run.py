"""Runs tables of probes on Paddle and on Oarlock, and prints where they disagree.

In an environment with Oarlock and `paddlepaddle==2.6.2 'numpy<2' setuptools`:

    python scripts/probes/run.py pooling --only 'pool2d*ceil_mode=True*' --show
    python scripts/probes/run.py pooling --record

Each later release in `notation.RELEASES` has an environment too. Record them in order.

A family is a module in `tables/`; `notation.py` explains what it may use:

    def probes() -> Table:
        for attrs in grid(pooling_type=["max", "avg"], ksize=[[2, 2], var(i32([3, 2]))]):
            yield probe("pool2d", X=dynamic(floats(2, 3, 5, 5)), **attrs)
        yield probe("pool2d", X=floats(2, 3), ksize=[2, 2], pooling_type="max", refused=True)

Record again after every change to a table: `tests/test_probes.py` replays the recordings without Paddle. Leave out
probes for which Paddle reads uninitialised memory, or out of bounds.
"""

from __future__ import annotations

import argparse
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from probes import oracle, recordings, replay
from probes.notation import RELEASES, load_table

LENIENT = "Paddle refuses and we run (mostly harmless; not tested)"
UNMARKED = "Both refuse (a slip in the probe, or tested once it says refused=True)"


def check(family: str, options: argparse.Namespace) -> bool:
    probes = [p for p in load_table(family) if fnmatchcase(p.op, options.only) or fnmatchcase(str(p), options.only)]
    release = oracle.RELEASE
    probes = [p for p in probes if release in p.releases]
    results = oracle.run_all(probes)
    faults = [f"{op}: {fault}" for op in sorted({p.op for p in probes}) for fault in oracle.declaration_faults(op)]
    refusals: dict[tuple[str, str], list[str]] = {}  # by heading and reason, less its numbers
    for probe, expected in zip(probes, results, strict=True):
        found = replay.run(probe, expected, options.device, release)
        if options.show:
            print(probe, *(f"  {name}: {x.array.tolist()}" for name, x in probe.tensors.items()), sep="\n")
            for name, result in {"Paddle": expected, "Oarlock": found}.items():
                print(f"  {name}:", result if isinstance(result, str) else {k: x.tolist() for k, x in result.items()})
        if fault := replay.fault(probe, found, expected, release):
            faults.append(f"{probe}\n    {fault}")
        elif isinstance(expected, str) and not probe.refused:
            group = UNMARKED if isinstance(found, str) else LENIENT, re.sub(r"[-\d, ]", "", expected)
            refusals.setdefault(group, []).append(f"{probe}\n    {expected}")
    sections = {
        title: [f"{len(alike)} like {alike[0]}" for (heading, _), alike in refusals.items() if heading == title]
        for title in (UNMARKED, LENIENT)
    }
    for title, entries in {**sections, "Disagreements": faults}.items():
        if entries:
            print(f"{title}:", *entries, sep="\n  ")
    print(f"{family}: {len(probes)} probes, {len(faults)} disagreements")
    if options.record:
        before = recordings.read(family, RELEASES[RELEASES.index(release) - 1]) if release != RELEASES[0] else {}
        new = {
            probe.key: result
            for probe, result in zip(probes, results, strict=True)
            if probe.key not in before or not replay.agree(probe, result, before[probe.key])
        }
        size = recordings.write(family, release, new)
        print(f"{family}: recorded {size} bytes")
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="+", metavar="FAMILY")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="*", metavar="GLOB", help="match an op type, or a probe as it is printed")
    choice.add_argument("--record", action="store_true", help="store Paddle's results in tests/data/probes")
    parser.add_argument("--show", action="store_true", help="print each probe's inputs and both results")
    parser.add_argument("--device", default="reference")
    options = parser.parse_args()
    passed = [check(family, options) for family in options.families]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
