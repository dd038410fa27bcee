"""Times Oarlock and its peers on the same threads, checks their results, and prints Markdown tables.

Each runtime has a process of its own. They take short turns, so that a machine's noise reaches all alike. The last
result of every turn is compared with that of the format's own runtime, Paddle or ONNX Runtime, without optimizations.
A runtime that gets a model wrong, or cannot run it, is reported and gets no time for it. If that is Oarlock, the exit
status is 1.
"""

import argparse
import platform
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from cases import OCR_SIZES, Case, difference, folder_case, ocr_case
from processes import REQUIREMENTS, Turn, Worker, WorkerError, peer_python, version
from runtimes import CONTENDERS, ENGINES, ORACLES
from work import gigaflop, peak_gflops

TITLES = {"oarlock": "Oarlock", "paddle": "Paddle", "openvino": "OpenVINO", "onnxruntime": "ONNX Runtime"}
TURN_SECONDS = 0.5
PAUSE_SECONDS = 0.25  # Intel's OpenMP threads spin for 0.2 s after their work, and would slow the next runtime.
STARTS = 3

Contender = tuple[str, str]  # A runtime and one of its variants.
Figures = dict[str, float]  # By runtime.


@dataclass
class Bench:
    runtimes: list[str]
    pythons: dict[str, str]
    threads: int
    device: str
    failed: bool = False
    _expected: dict[Case, list[np.ndarray]] = field(default_factory=dict)

    def run_time(self, case: Case, rounds: int) -> Figures:
        """Median milliseconds a run."""
        self._consult_oracle(case)
        samples = defaultdict(list)
        with ExitStack() as stack:
            workers = {}
            for contender in self._contenders(case):
                with self._reporting_failure(contender):
                    workers[contender] = stack.enter_context(self._worker(contender, case))
            for _ in range(rounds):
                survivors = {}
                for contender, worker in reversed(workers.items()):  # Each round reverses the last one's order.
                    time.sleep(PAUSE_SECONDS)
                    with self._reporting_failure(contender):
                        turn = self._checked_turn(worker, case, TURN_SECONDS)
                        samples[contender] += [seconds * 1000 for seconds in turn.times]
                        survivors[contender] = worker
                workers = survivors
        return best_medians({contender: samples[contender] for contender in workers})

    def fresh_processes(self, case: Case, starts: int) -> tuple[Figures, Figures]:
        """Median seconds from the start of a process to its first result, and its peak megabytes over five runs."""
        self._consult_oracle(case)
        seconds, megabytes = defaultdict(list), defaultdict(list)
        for _ in range(starts):
            for contender in self._contenders(case):
                with self._reporting_failure(contender), self._worker(contender, case) as worker:
                    if peak := self._checked_turn(worker, case, 0).peak_megabytes:
                        megabytes[contender].append(peak)
                    seconds[contender].append(worker.seconds_to_first_result)
        return best_medians(seconds), best_medians(megabytes)

    def warm_caches(self, case: Case) -> None:
        self.fresh_processes(case, 1)

    def cold_start(self, case: Case) -> Figures:
        """Seconds to Oarlock's first result when it has to compile every kernel."""
        self._consult_oracle(case)
        with (
            tempfile.TemporaryDirectory() as empty,
            self._worker(("oarlock", self.device), case, {"OARLOCK_CACHE_DIR": empty}) as worker,
        ):
            self._checked_turn(worker, case, 0)
            return {"oarlock": worker.seconds_to_first_result}

    def _contenders(self, case: Case) -> list[Contender]:
        variants = {**CONTENDERS, "oarlock": [self.device]}
        foreign = {runtime for runtime, _ in ORACLES.values()} - {ORACLES[case.model.suffix][0]}
        return [(name, variant) for name in self.runtimes if name not in foreign for variant in variants[name]]

    def _worker(self, contender: Contender, case: Case, env: dict[str, str] | None = None) -> Worker:
        return Worker(self.pythons[contender[0]], *contender, case, self.threads, env)

    def _consult_oracle(self, case: Case) -> None:
        if case not in self._expected:
            with self._worker(ORACLES[case.model.suffix], case) as worker:
                self._expected[case] = worker.take_turn(0).outputs

    def _checked_turn(self, worker: Worker, case: Case, seconds: float) -> Turn:
        turn = worker.take_turn(seconds)
        if problem := difference(case, turn.outputs, self._expected[case]):
            raise WrongResultError(f"{worker.name} differs from the expected result: {problem}")
        return turn

    @contextmanager
    def _reporting_failure(self, contender: Contender) -> Iterator[None]:
        try:
            yield
        except (WorkerError, WrongResultError) as error:
            print(error, file=sys.stderr)
            self.failed |= contender[0] == "oarlock"


class WrongResultError(Exception):
    """No time counts without the right result."""


def best_medians(samples: dict[Contender, list[float]]) -> Figures:
    """Each runtime's median in its best variant."""
    medians = defaultdict(list)
    for (runtime, _), values in samples.items():
        medians[runtime].append(median(values))
    return {runtime: min(values) for runtime, values in medians.items()}


def cell(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def report_run_times(bench: Bench, cases: list[Case], rounds: int) -> None:
    peak = peak_gflops(bench.threads)
    print(f"Peak: {peak:.0f} GFLOP/s")
    rows, ratios = [], defaultdict(list)
    for case in cases:
        print(f"Timing {case.name}", file=sys.stderr)
        times = bench.run_time(case, rounds)
        rows.append([f"{case.name} ({case.first_shape()})", *(cell(times.get(name)) for name in bench.runtimes)])
        ours, peers = times.pop("oarlock", None), {TITLES[name]: taken for name, taken in times.items()}
        if ours and peers:
            for peer, taken in {**peers, "the fastest": min(peers.values())}.items():
                ratios[peer].append(ours / taken)
        share = f"{gigaflop(case) / peak / (ours / 1000):.0%}" if ours else "-"
        rows[-1] += [share, cell(ratios["the fastest"][-1] if ours and peers else None)]
    titles = [f"{TITLES[runtime]}, ms" for runtime in bench.runtimes]
    print_table(["Model", *titles, "Share of peak", "Oarlock / the fastest"], rows)
    means = (f"{geometric_mean(found):.2f} of {peer} ({len(found)} models)" for peer, found in ratios.items())
    print(f"\nGeometric means: {', '.join(means)}")


def report_startup(bench: Bench, cases: list[Case]) -> None:
    """Start-up and memory with the OCR models, and memory with some more."""
    print("Measuring start-up and memory", file=sys.stderr)
    rec, det = ocr_case("rec"), ocr_case("det")
    bench.warm_caches(rec)
    bench.warm_caches(det)
    rows = [("First recogniser result, s", bench.fresh_processes(rec, STARTS)[0], 2)]
    if "oarlock" in bench.runtimes:
        rows.append(("The same with a cold kernel cache, s", bench.cold_start(rec), 2))
    rows.append(("First detector result, s", (found := bench.fresh_processes(det, STARTS))[0], 2))
    if "oarlock" in bench.runtimes:
        rows.append(("The same with a cold kernel cache, s", bench.cold_start(det), 2))
    rows.append(("Peak memory with the detector, MB", found[1], 0))
    for case in cases:
        rows.append((f"Peak memory with {case.name}, MB", bench.fresh_processes(case, 1)[1], 0))
    runtimes = [runtime for runtime in bench.runtimes if any(runtime in row for _, row, _ in rows)]
    print_table(
        ["New process", *map(TITLES.get, runtimes)],
        [[title, *(cell(row.get(runtime), digits) for runtime in runtimes)] for title, row, digits in rows],
    )


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", info.read_text()) if info.exists() else []
    return f"{names[0] if names else platform.processor() or 'Unknown CPU'} ({platform.machine()})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    folders = "holds model.* and inputs.npz (default: the three OCR models)"
    parser.add_argument("folders", nargs="*", type=Path, metavar="MODEL_FOLDER", help=folders)
    parser.add_argument("--device", choices=CONTENDERS["oarlock"], default="cpu", help="Oarlock's (default: cpu)")
    parser.add_argument("--engine", choices=ENGINES, help="the graph engine that Oarlock uses (default: none)")
    parser.add_argument("--threads", type=int, default=2, help="threads for every runtime (default: 2)")
    parser.add_argument("--rounds", type=int, default=8, help="turns for each runtime and model (default: 8)")
    parser.add_argument("--only", default=",".join(CONTENDERS), help="the runtimes to time (default: %(default)s)")
    parser.add_argument("--skip-startup", action="store_true", help="leave out start-up time and peak memory")
    parser.add_argument("--memory", nargs="*", default=[], metavar="NAME", help="also give these models' peak memory")
    for peer in REQUIREMENTS:
        parser.add_argument(f"--{peer}-python", metavar="PYTHON", help=f"an interpreter that has {TITLES[peer]}")
    args = parser.parse_args()
    if unknown := set(args.only.split(",")) - CONTENDERS.keys():
        parser.error(f"--only: unknown runtime {min(unknown)!r}; choose from {', '.join(CONTENDERS)}")
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    try:
        cases = [folder_case(folder) for folder in args.folders] or [ocr_case(name) for name in OCR_SIZES]
    except FileNotFoundError as error:
        parser.error(str(error))

    runtimes = [runtime for runtime in CONTENDERS if runtime in args.only.split(",")]
    oracles = {ORACLES[case.model.suffix][0] for case in cases} | (set() if args.skip_startup else {"paddle"})
    runtimes = [runtime for runtime in runtimes if runtime in oracles or runtime not in dict(ORACLES.values())]
    peers = [peer for peer in REQUIREMENTS if peer in (*runtimes, *oracles)]
    pythons = {"oarlock": sys.executable} | {peer: vars(args)[f"{peer}_python"] or peer_python(peer) for peer in peers}
    versions = ", ".join(f"{TITLES[runtime]} {version(runtime, pythons[runtime])}" for runtime in runtimes)
    device = f"{args.device}+{args.engine}" if args.engine else args.device
    print(f"{cpu_name()}; device: {device}; threads: {args.threads}; rounds: {args.rounds}")
    print(f"Python {platform.python_version()}, {versions}", flush=True)

    bench = Bench(runtimes, pythons, args.threads, device)
    try:
        report_run_times(bench, cases, args.rounds)
        if not args.skip_startup:
            report_startup(bench, [case for case in cases if case.name in args.memory])
    except (WorkerError, WrongResultError) as error:
        print(error, file=sys.stderr)
        return 1
    return int(bench.failed)


if __name__ == "__main__":
    sys.exit(main())
