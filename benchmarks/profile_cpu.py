"""Time each step of a model on the `cpu` device, to see where tuning would pay.

    python benchmarks/profile_cpu.py CASE_FOLDER [--threads 2] [--top 30]

The steps run one by one, in order, so that caches are much as in a real run.
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
from timing import median_ms

import oarlock
from oarlock_cpu import jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", type=Path, help="a folder with a model and inputs.npz")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--top", type=int, default=30)
    args = parser.parse_args()

    session = oarlock.Session(oarlock.load(args.case), "cpu", threads=args.threads)
    feed = dict(np.load(args.case / "inputs.npz"))
    with mock.patch.object(jobs.Job, "__init__", autospec=True, side_effect=jobs.Job.__init__) as made:
        session.run(feed)
    steps, walk = [step for call in made.call_args_list for step in call.args[1]], made.call_args.args[2]
    print(f"whole run: {median_ms(lambda: session.run(feed), 40):.3f} ms, {len(steps)} steps")

    singles = [jobs.Job([step], walk, args.threads) for step in steps]
    rounds = []
    for _ in range(15):
        session.run(feed)
        rounds.append([median_ms(job, 1) for job in singles])
    times = np.median(rounds, 0) - median_ms(jobs.Job([], walk, 1), 100)
    by_loop: Counter[str] = Counter()
    for step, milliseconds in zip(steps, times, strict=True):
        by_loop[step.source.name] += milliseconds
    for loop, milliseconds in by_loop.most_common():
        print(f"{milliseconds:8.3f} ms  {loop}")
    print("\n      ms  ns per estimated cycle")
    for index in sorted(np.argsort(-times)[: args.top]):
        launch = steps[index].launch
        rate = 1e6 * times[index] / (launch.items * launch.cycles)
        print(f"{times[index]:8.3f}  {rate:5.2f}  {launch.variant.routine.name}, {launch.origin}")


if __name__ == "__main__":
    main()
