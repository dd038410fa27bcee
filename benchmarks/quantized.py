"""Print the time of quantized models on `cpu`, as a share of that of their float originals.

    python benchmarks/quantized.py INT8_FOLDER FLOAT_FOLDER [INT8_FOLDER FLOAT_FOLDER ...]

The two take turns in one process. Set OARLOCK_CPU_LANES=8 to time AVX2 on a processor that has more.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from cases import difference, folder_case
from timing import median_ms

import oarlock

ROUNDS, THREADS = 30, 2


def checked_run(folder: Path) -> partial:
    case = folder_case(folder)
    run = partial(oarlock.Session(oarlock.load(case.model), "cpu", threads=THREADS).run, dict(np.load(case.inputs)))
    if problem := difference(case, run(), list(np.load(folder / "expected.npz").values())):
        sys.exit(f"{case.name} differs from the expected result: {problem}")
    return run


if __name__ == "__main__":
    print("| Model | int8, ms | float32, ms | Ratio |\n| --- | ---: | ---: | ---: |")
    for pair in zip(map(Path, sys.argv[1::2]), map(Path, sys.argv[2::2]), strict=True):
        runs = list(map(checked_run, pair))
        times = np.array([[median_ms(run, 9) for run in runs] for _ in range(ROUNDS)])
        quantized, original = np.median(times, 0)
        print(f"| {pair[0].name} | {quantized:.2f} | {original:.2f} | {np.median(times[:, 0] / times[:, 1]):.2f} |")
