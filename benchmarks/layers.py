"""Set each layer's time on `cpu` beside OpenVINO's own counters and the machine's peak, to find the largest loss.

    python benchmarks/layers.py CASE_FOLDER... [--top 10]

It needs OpenVINO in this environment, and uses one thread, so that a layer's time does not depend on its neighbours'
sharing. The runtimes fuse differently, so a row is a convolution or a matrix product by weights, with whatever kernels
follow it up to the next; the two may still count a fused attention in different rows.
"""

from __future__ import annotations

import argparse
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
from runtimes import openvino_request
from work import peak_gflops

import oarlock

ROUNDS = 30
WEIGHTED = {"conv2d", "depthwise_conv2d", "conv2d_transpose", "matmul", "matmul_v2", "mul"}


def weight_of(op: oarlock.Op, program: oarlock.Program) -> np.ndarray | None:
    weights = [program.params[name] for name in op.input_names if name in program.params]
    return weights[0] if op.type in WEIGHTED and weights else None


def compare(case: Path, top: int, peak: float) -> None:
    program, feed = oarlock.load(case), dict(np.load(case / "inputs.npz"))
    ops = program.blocks[0].ops
    heads = [position for position, op in enumerate(ops) if weight_of(op, program) is not None]
    layers = [max((head for head in heads if head <= position), default=heads[0]) for position in range(len(ops))]
    by_name = {name: layer for op, layer in zip(ops, layers, strict=True) for name in op.output_names}
    by_name |= {
        name: layer for op, layer in zip(ops, layers, strict=True) for name in op.input_names if name in program.params
    }
    session = oarlock.Session(program, "cpu", threads=1)
    request = openvino_request(case / "model.pdmodel", feed, 1, True, PERF_COUNT=True)
    ours: Counter[int] = Counter()
    session.profile(feed)
    for _ in range(ROUNDS):
        expected = request.infer(feed)[0]
        outputs, events = session.profile(feed)
        np.testing.assert_allclose(outputs[0], expected, atol=2e-3 * np.abs(expected).max())
        for event in events:
            if event.kind == "kernel":
                ours[layers[int(re.match(r"op (\d+)", event.op)[1])]] += event.seconds * 1e3 / ROUNDS

    # A counter is the mean of all runs. Nodes that OpenVINO adds, such as reorders, go to the layer before them.
    theirs, layer = Counter(), heads[0]
    nodes = (node.get_rt_info() for node in request.get_compiled_model().get_runtime_model().get_ordered_ops())
    for info in sorted(nodes, key=lambda info: int(info["execOrder"].astype(str))):
        names = info["originalLayersNames"].astype(str).split(",")  # some with a number added
        known = [by_name[name] for each in names for name in (each, each.rpartition("_")[0]) if name in by_name]
        layer = known[0] if known else layer
        if (microseconds := info["execTimeMcs"].astype(str)).replace(".", "").isdigit():
            theirs[layer] += float(microseconds) / 1e3

    print(f"\n{case.name}: Oarlock {ours.total():.2f} ms, OpenVINO {theirs.total():.2f} ms")
    print("Oarlock  OpenVINO  at peak  layer")
    worst = sorted(heads, key=lambda head: theirs[head] - ours[head])[:top]
    for head, result in zip(worst, session.run(feed, [ops[head].output_names[0] for head in worst]), strict=True):
        weight = weight_of(ops[head], program)
        channels = result.shape[1 if "conv" in ops[head].type else -1]
        pixels = result.size / channels / (math.prod(ops[head].attr("strides")) if "transp" in ops[head].type else 1)
        at_peak = 2 * weight.size * pixels / peak / 1e6
        about = f"{ops[head].type} by {weight.shape} to {result.shape}"
        print(f"{ours[head]:7.3f}  {theirs[head]:8.3f}  {at_peak:7.3f}  {about}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="+", help="folders with a model.pdmodel and inputs.npz")
    parser.add_argument("--top", type=int, default=10, help="how many of the largest losses to show")
    args = parser.parse_args()
    print(f"peak: {(peak := peak_gflops(1)):.0f} GFLOP/s")
    for case in args.cases:
        compare(case, args.top, peak)


if __name__ == "__main__":
    main()
