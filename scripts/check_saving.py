"""Saves cases with Oarlock, and checks that Paddle 2.6.2 gives their expected results from the saved files.

    python scripts/check_saving.py tests/data/cases/ops-legacy.tar.xz tests/data/cases/ops-pir.tar.xz

Run it with a Python that has both. SOURCE is a tarball of cases, a folder of cases or one case. The exit status is 0
when every case agrees, or is refused by `oarlock.save`.
"""

from __future__ import annotations

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
import argparse
import json
import os
import signal
import sys
import tarfile
import tempfile
import warnings
from collections import Counter
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", FLAGS_use_mkldnn="0", GLOG_minloglevel="2")

import numpy as np
import paddle

import oarlock
from run_cases import arrays, compare

SECONDS_PER_CASE = 120
# Such a model counts as refused: it is not meant for this Paddle.
warnings.filterwarnings("error", "the saved model is for Paddle 3")


def on_executor(saved: Path, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, fetches = paddle.static.load_inference_model(str(saved / "model"), executor)
    return [np.array(out) for out in executor.run(program, feed=inputs, fetch_list=fetches, return_numpy=False)]


def on_predictor(saved: Path, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    config = paddle.inference.Config(str(saved / "model.pdmodel"), str(saved / "model.pdiparams"))
    config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def check(case: Path, saved: Path, predictor: bool) -> None:
    spec = json.loads((case / "case.json").read_text(encoding="utf-8"))
    outputs = (on_predictor if predictor else on_executor)(saved, arrays(case / "inputs.npz"))
    for index, (got, want) in enumerate(zip(outputs, arrays(case / "expected.npz").values(), strict=True)):
        if got.size or want.size:  # Paddle's fetch loses the type of an empty tensor
            compare(f"out{index}", got, want, spec["rtol"], spec["atol"])


def in_child(case: Path, saved: Path, predictor: bool) -> str:
    """Return what is wrong, if anything. A bad program can crash Paddle."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        try:
            paddle.disable_signal_handler()
            signal.alarm(SECONDS_PER_CASE)
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            check(case, saved, predictor)
        except Exception as error:
            os.write(sink, " ".join(repr(error).split("Error Message Summary")[-1].split())[:400].encode())
        finally:
            os._exit(0)
    os.close(sink)
    with open(source, encoding="utf-8", errors="replace") as pipe:
        said = pipe.read()
    return "Paddle crashes or hangs" if os.waitpid(child, 0)[1] else said


def judge(case: Path, predictor: bool) -> tuple[str, str]:
    try:
        program = oarlock.load(case)
    except oarlock.OarlockError as error:
        return "not loaded", str(error)
    with tempfile.TemporaryDirectory() as saved:
        try:
            oarlock.save(program, saved)
        except oarlock.OarlockError as error:
            return "refused", str(error).partition(": ")[2]
        fault = in_child(case, Path(saved), predictor)
    return ("differ" if fault else "agree"), fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    parser.add_argument("--only", nargs="+", default=[""], help="check the cases whose name contains one of these")
    parser.add_argument("--predictor", action="store_true", help="use paddle.inference, not the plain executor")
    args = parser.parse_args()
    if paddle.__version__ != "2.6.2":
        raise SystemExit(f"this needs Paddle 2.6.2, found {paddle.__version__}")
    paddle.enable_static()

    failed = False
    for source in args.sources:
        counts: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as scratch:
            if source.is_file():
                with tarfile.open(source) as archive:
                    archive.extractall(scratch, filter="data")
            for path in sorted((Path(scratch) if source.is_file() else source).rglob("case.json")):
                if any(part in path.parent.name for part in args.only):
                    verdict, reason = judge(path.parent, args.predictor)
                    counts[verdict] += 1
                    if reason:
                        print(f"{path.parent.name}: {verdict}: {reason}", flush=True)
        print(f"{source.name}: {', '.join(f'{count} {verdict}' for verdict, count in sorted(counts.items()))}")
        failed |= not counts or bool(counts.keys() - {"agree", "refused"})
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
