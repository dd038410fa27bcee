"""Print what a lower `precision` gains on some models, and what it costs in accuracy.

    python benchmarks/precision.py DEVICE PRECISION MODEL_FOLDER...

The error is the first output's largest difference from its float32 value, as a share of that output's range.
"""

import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from cases import folder_case

import oarlock

ROUNDS = 5

if __name__ == "__main__":
    device, precision, *folders = sys.argv[1:]
    print(f"| Model | Time, {precision} / float32 | Error |\n| --- | ---: | ---: |")
    for case in (folder_case(Path(folder)) for folder in folders):
        program, feed = oarlock.load(case.model), dict(np.load(case.inputs))
        runs = [partial(oarlock.Session(program, device, precision=x).run, feed) for x in ("float32", precision)]
        exact, rough = (run()[0] for run in runs)
        times = np.median([[min(timeit.repeat(run, number=1, repeat=3)) for run in runs] for _ in range(ROUNDS)], 0)
        print(f"| {case.name} | {times[1] / times[0]:.2f} | {np.abs(rough - exact).max() / np.ptp(exact):.1e} |")
