"""Times `oarlock ops`, with an empty cache and then a full one, in units of `python -c "import numpy"`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

OPS = sys.executable, "-m", "oarlock", "ops"


def seconds(*command: str, cache: str = "") -> float:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"OARLOCK_CACHE_DIR": cache})
    return time.perf_counter() - started


def main() -> None:
    unit = statistics.median(seconds(sys.executable, "-c", "import numpy") for _ in range(9))
    print(f"The unit is {unit:.3f} s.")
    for options in ("-d", "cpu"), ():
        rounds = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as cache:
                rounds.append([seconds(*OPS, *options, cache=cache) / unit for _ in range(2)])
        first, later = map(statistics.median, zip(*rounds, strict=True))
        print(f"{' '.join(['oarlock ops', *options])}: {first:.1f} at first, then {later:.1f}")


if __name__ == "__main__":
    main()
