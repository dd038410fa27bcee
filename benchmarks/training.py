"""Times a training step of ResNet-18 (batch 16, 64x64, momentum) on Oarlock and Paddle, and compares their losses.

Paddle runs in a process for each of its modes, and is reported at its best. All start from the same weights, and take
turns of a few steps.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

BATCH, SIDE, CLASSES, RATE, MOMENTUM = 16, 64, 1000, 0.001, 0.9
STEPS_A_TURN = 4
PADDLE_MODES = ["dynamic", "dynamic-onednn", "static", "static-onednn"]


def batch() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.RandomState(0)
    return rng.randn(BATCH, 3, SIDE, SIDE).astype("float32"), rng.randint(CLASSES, size=(BATCH, 1)).astype("int64")


def paddle_step(mode: str, weights: Path):
    import paddle

    paddle.seed(0)
    if mode.startswith("static"):
        paddle.enable_static()
    model, (images, labels) = paddle.vision.models.resnet18(), batch()
    optimizer = paddle.optimizer.Momentum(RATE, MOMENTUM, parameters=model.parameters())
    if mode.startswith("static"):
        x, label = paddle.static.data("x", images.shape), paddle.static.data("label", labels.shape, "int64")
        loss = paddle.nn.functional.cross_entropy(model(x), label)
        optimizer.minimize(loss)
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(paddle.static.default_startup_program())
        with np.load(weights) as stored:
            for name, parameter in model.named_parameters():
                paddle.static.global_scope().find_var(parameter.name).get_tensor().set(stored[name], paddle.CPUPlace())
        return lambda: float(executor.run(feed={"x": images, "label": labels}, fetch_list=[loss])[0])
    if not weights.exists():
        np.savez(weights, **{name: tensor.numpy() for name, tensor in model.state_dict().items()})

    def step() -> float:
        loss = paddle.nn.functional.cross_entropy(model(paddle.to_tensor(images)), paddle.to_tensor(labels))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return float(loss)

    return step


def oarlock_step(weights: Path, device: str, threads: int):
    import oarlock
    from oarlock import ops
    from oarlock_training import Momentum

    stored, (images, labels) = dict(np.load(weights)), batch()

    def layer(x, conv: str, norm: str, stride: int):
        weight = builder.parameter(conv, stored[f"{conv}.weight"])
        x = ops.conv2d(x, weight, strides=[stride] * 2, paddings=[weight.shape[2] // 2] * 2)
        names = [f"{norm}.{part}" for part in ("weight", "bias", "_mean", "_variance")]
        scale, bias, mean, variance = (builder.parameter(name, stored[name], "._" in name) for name in names)
        running = {"MeanOut": mean, "VarianceOut": variance}
        return builder.append("batch_norm", running, X=x, Scale=scale, Bias=bias, Mean=mean, Variance=variance)[0]

    with oarlock.Builder() as builder:
        x = ops.relu(layer(builder.input("x", (-1, 3, SIDE, SIDE)), "conv1", "bn1", 2))
        x = ops.pool2d(x, ksize=[3, 3], strides=[2, 2], paddings=[1, 1], pooling_type="max")
        for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
            stride = 2 if f"{block}.downsample.0.weight" in stored else 1
            y = layer(ops.relu(layer(x, f"{block}.conv1", f"{block}.bn1", stride)), f"{block}.conv2", f"{block}.bn2", 1)
            x = ops.relu(y + (layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride > 1 else x))
        x = ops.reshape2(ops.pool2d(x, ksize=[1, 1], adaptive=True, pooling_type="avg"), shape=[0, -1])
        x = x @ builder.parameter("fc", stored["fc.weight"]) + builder.parameter("fc.bias", stored["fc.bias"])
        loss = ops.mean(ops.softmax_with_cross_entropy(x, builder.input("label", (-1, 1), "int64"))[1])
    Momentum(RATE, momentum=MOMENTUM).minimize(builder.program, loss)
    session = oarlock.Session(builder.program, device, fallback=False, threads=threads)
    return lambda: session.run({"x": images, "label": labels}, [loss.name])[0].item()


def serve(step) -> None:
    """Take a turn for each line of input, and answer with each step's loss and seconds."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for _ in sys.stdin:
        timed = []
        for _ in range(STEPS_A_TURN):
            started = time.perf_counter()
            timed.append((step(), time.perf_counter() - started))
        print(json.dumps(timed), file=replies)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--paddle-python", help="an interpreter that has Paddle")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        mode, weights = args.serve[0], Path(args.serve[1])
        serve(oarlock_step(weights, args.device, args.threads) if mode == "oarlock" else paddle_step(mode, weights))
        return 0

    from processes import peer_python

    workers, steps = {}, {mode: [] for mode in [*PADDLE_MODES, "oarlock"]}
    with tempfile.TemporaryDirectory() as scratch:
        for mode in list(steps) * (args.rounds + 1):
            if mode not in workers:
                python = sys.executable if mode == "oarlock" else args.paddle_python or peer_python("paddle")
                env = dict.fromkeys(
                    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "FLAGS_paddle_num_threads"],
                    str(args.threads),
                )
                env |= dict.fromkeys(["FLAGS_use_mkldnn", "FLAGS_use_onednn"], str(int(mode.endswith("onednn"))))
                command = [python, __file__, *sys.argv[1:], "--serve", mode, f"{scratch}/weights.npz"]
                pipes = {
                    "stdin": subprocess.PIPE,
                    "stdout": subprocess.PIPE,
                    "stderr": None if mode == "oarlock" else subprocess.DEVNULL,
                }
                workers[mode] = subprocess.Popen(command, env=os.environ | env, text=True, bufsize=1, **pipes)
            if workers[mode].poll() is None:
                time.sleep(0.25)
                print(file=workers[mode].stdin)
                steps[mode] += json.loads(workers[mode].stdout.readline() or "[]")
        for worker in workers.values():
            worker.communicate()

    expected, times = [loss for loss, _ in steps["dynamic"][:STEPS_A_TURN]], {}
    for mode, timed in steps.items():
        losses = [loss for loss, _ in timed[:STEPS_A_TURN]]
        if len(timed) > STEPS_A_TURN and np.allclose(losses, expected, rtol=5e-3):
            times[mode] = 1e3 * median(seconds for _, seconds in timed[STEPS_A_TURN:])
        verdict = f"{times[mode]:.0f} ms" if mode in times else "failed or wrong"
        print(f"{mode:15} {verdict}; first losses {np.round(losses, 4)}")
    if "oarlock" not in times:
        return 1
    print(f"Oarlock / Paddle: {times.pop('oarlock') / min(times.values()):.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
