"""Time each launch of a model on the `opencl` device, by the driver's own clock, to see where tuning would pay.

python benchmarks/profile_opencl.py CASE_FOLDER [--device opencl] [--top 30]
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from timing import median_ms

import oarlock
from oarlock_opencl.driver import cl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", type=Path, help="a folder with a model and inputs.npz")
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--top", type=int, default=30)
    args = parser.parse_args()

    device, launches, events = oarlock.open_device(args.device), [], []
    device.queue = cl.CommandQueue(device.queue.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    device.buffers._queue = device.queue
    link, enqueue = device.link, cl.enqueue_nd_range_kernel
    device.link = lambda made, threads: launches.extend(x for call in made for x in call) or link(made, threads)
    session = oarlock.Session(oarlock.load(args.case), args.device)
    feed = dict(np.load(args.case / "inputs.npz"))
    session.run(feed)
    launches = [launch for launch in launches if launch.items]
    print(f"whole run: {median_ms(lambda: session.run(feed), 20):.3f} ms, {len(launches)} launches")

    cl.enqueue_nd_range_kernel = lambda *given: events.append(enqueue(*given)) or events[-1]
    for _ in range(9):
        session.run(feed)
    times = np.median(np.reshape([event.profile.end - event.profile.start for event in events], (9, -1)), 0) / 1e6
    by_kernel: Counter[str] = Counter()
    for launch, milliseconds in zip(launches, times, strict=True):
        by_kernel[launch.variant.routine.name] += milliseconds
    print(f"in kernels: {times.sum():.3f} ms;", ", ".join(f"{name} {ms:.3f}" for name, ms in by_kernel.most_common()))
    for index in sorted(np.argsort(-times)[: args.top]):
        launch = launches[index]
        print(f"{times[index]:8.3f} ms  {launch.variant.routine.name} x{launch.items}, {launch.origin}")


if __name__ == "__main__":
    main()
