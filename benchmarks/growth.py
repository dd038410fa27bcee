"""How time and memory on `cpu` grow with the input, and what a shape that was not seen before costs.

python benchmarks/growth.py [RESNET_18_FOLDER [DECODER_FOLDER]]
"""

import sys
import time
import tracemalloc
from pathlib import Path
from statistics import median

import numpy as np
from cases import folder_case, ocr_case

import oarlock

THREADS = 2


def seconds(session: oarlock.Session, feed: dict[str, np.ndarray]) -> float:
    started = time.perf_counter()
    session.run(feed)
    return time.perf_counter() - started


def images(session: oarlock.Session, *shape: int) -> dict[str, np.ndarray]:
    return {session.inputs[0].name: np.random.default_rng(0).standard_normal(shape, np.float32)}


def tenfold(title: str, model: Path, small: tuple[int, ...], large: tuple[int, ...]) -> None:
    """Memory is the peak of what a session and its first run allocate."""
    program, peaks, runs = oarlock.load(model), [], []
    oarlock.Session(program, "cpu").run(images(oarlock.Session(program, "cpu"), *small))
    for shape in small, large:
        tracemalloc.start()
        session = oarlock.Session(program, "cpu", threads=THREADS)
        runs.append((session, feed := images(session, *shape)))
        session.run(feed)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    rounds = [
        [median(seconds(*run) for _ in range(count)) for run, count in zip(runs, (9, 1), strict=True)] for _ in range(9)
    ]
    few, many = np.median(rounds, 0) * 1e3
    memory = f"{peaks[0]:.0f} | {peaks[1]:.0f} | {peaks[1] / peaks[0]:.1f}"
    print(f"| {title} | {few:.1f} | {many:.1f} | {many / few:.1f} | {memory} |")


def new_shapes() -> None:
    session = oarlock.Session(oarlock.load(ocr_case("rec").model), "cpu", threads=THREADS)
    session.run(images(session, 1, 3, 48, 2000))
    for width in 160, 320, 640:
        feeds = [images(session, 1, 3, 48, width + more) for more in range(-20, 20)]
        first, again = np.median([[seconds(session, feed) for _ in range(2)] for feed in feeds], 0) * 1e3
        print(f"| Recogniser, about {width} wide | {first:.1f} | {again:.1f} | {first / again:.2f} |")


def growing_cache(folder: Path) -> None:
    """The decoder's last inputs are its cache, which all its outputs but the first give back one token longer."""
    case, times = folder_case(folder), []
    session, feed = oarlock.Session(oarlock.load(case.model), "cpu", threads=THREADS), dict(np.load(case.inputs))
    for _ in range(100):
        times.append([seconds(session, feed) for _ in range(2)])
        _, *cache = session.run(feed)
        feed.update(zip([x.name for x in session.inputs[-len(cache) :]], cache, strict=True))
    first, again = np.mean(times[1:], 0) * 1e3
    print(f"| {case.name}, one token further | {first:.1f} | {again:.1f} | {first / again:.2f} |")


if __name__ == "__main__":
    tenfold("Detector, 640x640 and 1280x3200", ocr_case("det").model, (1, 3, 640, 640), (1, 3, 1280, 3200))
    for folder in sys.argv[1:2]:
        tenfold("ResNet-18, batches of 1 and 10", folder_case(Path(folder)).model, (1, 3, 224, 224), (10, 3, 224, 224))
    new_shapes()
    for folder in sys.argv[2:]:
        growing_cache(Path(folder))
