"""Gives a model's program seeded weights, and compares Oarlock's results with those of Paddle's plain executor.

    python scripts/compare_with_paddle.py inference.pdmodel --device cpu

Run it with a Python that has both: Paddle 2.6 for a `.pdmodel`, Paddle 3 for a `.json`. No weights file is needed, and
one that is there is not used. An output agrees if it differs from Paddle's by at most `--tolerance` of its range, and
by less than a hundredth of what another input changes in it; so one that ignores the input never agrees. The exit
status is 0 when every output agrees.
"""

from __future__ import annotations

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
import argparse
import math
import os
import shutil
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", FLAGS_use_mkldnn="0", FLAGS_use_onednn="0", GLOG_minloglevel="2")

import numpy as np
import paddle

import oarlock
from oarlock import Array, Program, Variable

Arrays = dict[str, Array]

# The slots of the weights that an op's result is proportional to.
LINEAR_SLOTS = {"conv": "Filter", "depthwise_conv": "Filter", "matmul": "Y", "mul": "Y"}
FACTOR_SLOTS = {"Scale", "Variance"}


def seeded_weights(program: Program, rng: np.random.Generator) -> Arrays:
    """Return values that suit each weight's use: factors near 1, small offsets, and matrices that keep the variance."""
    ops = [op for block in program.blocks for op in block.ops]
    uses = [(op.type, slot, name) for op in ops for slot, names in op.inputs.items() for name in names]
    factors = {name for op_type, slot, name in uses if slot in FACTOR_SLOTS or op_type == "elementwise_mul"}
    tables = {name for op_type, slot, name in uses if op_type.startswith("lookup_table")}

    def value(variable: Variable) -> Array:
        shape = variable.shape
        if np.dtype(variable.dtype).kind != "f":
            return np.ones(shape)  # valid as a size, a step, an index or a mask
        if variable.name in factors:
            return rng.uniform(0.8, 1.25, shape)
        if len(shape) < 2:
            return rng.normal(0, 0.1, shape)
        fan_in = 1 if variable.name in tables else min(shape) if len(shape) == 2 else math.prod(shape[1:])
        return rng.normal(0, max(fan_in, 1) ** -0.5, shape)

    stored = [item for block in program.blocks for item in block.variables.values() if item.persistable]
    return {item.name: np.asarray(value(item), item.dtype) for item in stored if item.kind == oarlock.VarKind.TENSOR}


def calibrate(program: Program, weights: Arrays, feed: Arrays) -> None:
    """Rescale each linear layer before the first control op, so that its result has unit variance.

    Otherwise the signal fades or overflows within a few dozen layers, and any runtime would seem to agree.
    """
    known = feed | weights
    for op in program.blocks[0].ops:
        if "sub_block" in op.attrs:
            return
        reads = {name: known[name] for name in op.input_names if name in known}
        slots = oarlock.op_info_map()[op.type].outputs
        main = [slot for slot, about in slots.items() if not (about.is_optional or about.condition)]
        writes = [name for slot in main for name in op.outputs[slot]]
        variables = {name: Variable(name) for name in writes}
        variables |= {name: Variable(name, array.dtype.name, array.shape) for name, array in reads.items()}
        alone = Program([oarlock.Block(-1, variables, [op])], list(reads), writes)
        results = oarlock.Session(alone, "reference").run(reads)
        for prefix, slot in LINEAR_SLOTS.items():
            name = next(iter(op.inputs.get(slot, ())), "")
            if op.type.startswith(prefix) and name in weights and (spread := results[0].std()):
                weights[name] /= spread
                results[0] /= spread
        known.update(zip(writes, results, strict=True))


def seeded_feed(program: Program, weights: Arrays, batch: int, size: int, rng: np.random.Generator) -> Arrays:
    """Return inputs. An integer vector is taken for sequence lengths, and any other integer input for token ids."""
    lookups = [op for op in program.blocks[0].ops if op.type.startswith("lookup_table")]
    rows = min((len(weights[op.inputs["W"][0]]) for op in lookups if op.inputs["W"][0] in weights), default=2)
    feed = {}
    for name in program.inputs or ():
        declared = program.blocks[0].variables[name]
        unknown = [batch, size, size, size + 32]  # images are not square, so that swapped axes show
        shape = [n if n >= 0 else unknown[min(axis, 3)] for axis, n in enumerate(declared.shape)]
        if np.dtype(declared.dtype).kind == "f":
            signs = rng.choice([-1, 1], shape[:2] + [1] * len(shape[2:]))  # pooling would average plain noise away
            values = rng.standard_normal(shape) + 0.5 * signs
        else:
            values = np.maximum(size - 5 * np.arange(shape[0]), 1) if len(shape) == 1 else rng.integers(0, rows, shape)
        feed[name] = np.asarray(values, declared.dtype)
    return feed


def write_weights(path: Path, weights: Arrays) -> None:
    with path.open("wb") as file:
        for _, array in sorted(weights.items()):
            desc = oarlock.proto.VarType.TensorDesc(data_type=oarlock.dtype_code(array.dtype.name), dims=array.shape)
            file.write(struct.pack("<IQIi", 0, 0, 0, desc.ByteSize()) + desc.SerializeToString() + array.tobytes())


def on_paddle(prefix: Path) -> Callable[[Arrays], list[Array]]:
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, fetches = paddle.static.load_inference_model(str(prefix), executor)
    return lambda feed: [np.array(out) for out in executor.run(program, feed=feed, fetch_list=fetches)]


def judge(found: Array, expected: Array, for_other_input: Array, tolerance: float) -> tuple[bool, str]:
    """Return whether an output agrees, and the figures."""
    kind = f"{expected.dtype}{list(expected.shape)}"
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False, f"is {found.dtype}{list(found.shape)}, Paddle's {kind}"
    if not expected.size:
        return False, f"{kind} is empty, so it shows nothing"
    expected = expected.astype(np.float64)
    error, spread = np.abs(found - expected).max(), np.ptp(expected)
    change = np.abs(for_other_input - expected).max() if for_other_input.shape == expected.shape else math.inf
    figures = f"{kind} differs by {error:.2g}; its range is {spread:.2g}, and another input moves it by {change:.2g}"
    return bool(error <= tolerance * spread and error < change / 100), figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sizes", nargs="+", type=int, default=[64, 96], help="unknown sizes, for batch 1, 2, ...")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tolerance", type=float, default=1e-3)
    args = parser.parse_args()

    rng, verdicts = np.random.default_rng(args.seed), []
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "model")
        shutil.copyfile(args.program, prefix.with_suffix(".json" if args.program.suffix == ".json" else ".pdmodel"))
        program = oarlock.load(folder)
        weights = seeded_weights(program, rng)
        calibrate(program, weights, seeded_feed(program, weights, 4, args.sizes[0], rng))
        write_weights(prefix.with_suffix(".pdiparams"), weights)
        session, oracle = oarlock.Session(oarlock.load(folder), args.device), on_paddle(prefix)

    print(f"{args.program} on {session.device}, against Paddle {paddle.__version__}")
    for batch, size in enumerate(args.sizes, 1):
        feed, other = (seeded_feed(program, weights, batch, size, rng) for _ in range(2))
        print(", ".join(f"{name}{list(array.shape)}" for name, array in feed.items()))
        for index, results in enumerate(zip(session.run(feed), oracle(feed), oracle(other), strict=True)):
            agrees, figures = judge(*results, args.tolerance)
            verdicts.append(agrees)
            print(f"  {'ok  ' if agrees else 'FAIL'} out{index} {figures}")
    return int(not (verdicts and all(verdicts)))


if __name__ == "__main__":
    sys.exit(main())
