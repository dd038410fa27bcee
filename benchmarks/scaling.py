"""Data-parallel throughput of two ranks of one thread against one, with an estimate for more machines."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import oarlock
import oarlock_mpi
import oarlock_training as training
from oarlock import ops

LAYERS, WARM_UP = 4, 2
#: The network that the estimate assumes: bytes a second, and seconds a message.
BANDWIDTH, LATENCY = 10e9 / 8, 50e-6


def build(width):
    rng = np.random.default_rng(0)
    with oarlock.Builder() as builder:
        x, y = builder.input("x", [-1, width]), builder.input("y", [-1, width])
        for layer in range(LAYERS):
            x = ops.relu(x @ builder.parameter(f"w{layer}", rng.standard_normal((width, width), "f") / width**0.5))
        builder.output(loss := ops.mean(ops.square(x - y)))
    training.Momentum(0.1).minimize(builder.program, loss)
    return builder.program


def work(args):
    """Train as one rank. A single rank runs the plain program, so that the baseline pays nothing for the rewrite."""
    program, rank, size = build(args.width), oarlock_mpi.rank(), oarlock_mpi.size()
    if size > 1:
        oarlock_mpi.data_parallel(program)
    session = oarlock.Session(program, args.device, threads=1)
    rows = np.random.default_rng(1).random((2, args.batch, args.width), np.float32)
    feed, times = dict(zip("xy", np.split(rows, size, axis=1)[rank], strict=True)), []
    for _ in range(WARM_UP + args.steps):
        start = time.perf_counter()
        session.run(feed)
        times.append(time.perf_counter() - start)
    if rank == 0:
        names = [f"w{layer}" for layer in range(LAYERS)]
        change = np.stack([session.params[name] - program.params[name] for name in names])
        buckets = sum(op.type == "mpi_average" for op in program.blocks[0].ops)
        np.savez(args.worker, seconds=statistics.median(times[WARM_UP:]), change=change, buckets=buckets)


def launch(ranks):
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.npz")
        command = [mpiexec, "-n", str(ranks), sys.executable, __file__, *sys.argv[1:], "--worker", path]
        subprocess.run(command, env=env, check=True)
        with np.load(path) as result:
            return dict(result)


def report(args):
    rounds = [(launch(1), launch(2)) for _ in range(args.rounds)]
    for one, two in rounds:
        error = np.linalg.norm(two["change"] - one["change"]) / np.linalg.norm(one["change"])
        if not error < 1e-3:
            sys.exit(f"two ranks and one moved the weights differently, by {error:.1e} of the whole move")
    single, double = (statistics.median(float(pair[side]["seconds"]) for pair in rounds) for side in (0, 1))
    size, buckets = two["change"].nbytes, int(two["buckets"])
    print(json.dumps(vars(args) | {"buckets": buckets}))
    print("| Ranks | Figure | ms a step | Throughput against one | Gradient bytes that a rank sends in a step |")
    print("|---|---|---|---|---|")
    print(f"| 1 | Measured | {single * 1e3:.1f} | 1 | 0 |")
    print(f"| 2 | Measured | {double * 1e3:.1f} | {single / double:.2f} | {size:,} |")
    for n in 8, 64:
        sent = 2 * (n - 1) * size // n
        seconds = double + sent / BANDWIDTH + buckets * 3 * (n - 1) * LATENCY
        print(f"| {n} machines | Estimate | {seconds * 1e3:.1f} | {n / 2 * single / seconds:.1f} | {sent:,} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--batch", type=int, default=4096, help="rows in a step, which the ranks share")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    (work if options.worker else report)(options)
