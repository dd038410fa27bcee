"""Trains a digit classifier from nothing, saves it for inference, and scores the saved model on another device."""

import argparse
import math
import sys
from pathlib import Path

import numpy as np
from rich.progress import MofNCompleteColumn, Progress

import oarlock
import oarlock_training as training
from oarlock import Builder, Traced, ops

DATA = Path(__file__).resolve().with_name("digits.csv.gz")
HELD_OUT = 360
BATCH = 32
GOAL = 0.97


class Layers:
    """Adds layers to a program, with random weights."""

    def __init__(self, builder: Builder, rng: np.random.Generator) -> None:
        self.builder, self.rng = builder, rng

    def weight(self, name: str, shape: tuple[int, ...], fan_in: int) -> Traced:
        return self.builder.parameter(name, self.rng.normal(0, math.sqrt(1 / fan_in), shape).astype(np.float32))

    def filled(self, name: str, size: int, value: float, trained: bool = True) -> Traced:
        return self.builder.parameter(name, np.full(size, value, np.float32), stop_gradient=not trained)

    def conv_norm(self, name: str, x: Traced, channels: int, size: int, groups: int = 1) -> Traced:
        depth = x.shape[1] // groups
        filters = self.weight(f"{name}.filters", (channels, depth, size, size), depth * size * size)
        mean = self.filled(f"{name}.mean", channels, 0, trained=False)
        variance = self.filled(f"{name}.variance", channels, 1, trained=False)
        normalized, *_ = self.builder.append(
            "batch_norm",
            {"MeanOut": mean, "VarianceOut": variance},  # each step updates the running statistics in place
            X=ops.conv2d(x, filters, paddings=[size // 2] * 2, groups=groups),
            Scale=self.filled(f"{name}.scale", channels, 1),
            Bias=self.filled(f"{name}.bias", channels, 0),
            Mean=mean,
            Variance=variance,
        )
        return normalized

    def linear(self, name: str, x: Traced, width: int) -> Traced:
        return x @ self.weight(f"{name}.weight", (x.shape[1], width), x.shape[1]) + self.filled(
            f"{name}.bias", width, 0
        )


def network(layers: Layers, image: Traced) -> Traced:
    x = ops.relu(layers.conv_norm("conv1", image, 16, 3))
    x = ops.relu(layers.conv_norm("conv2", x, 32, 3))
    x = ops.pool2d(x, pooling_type="max", ksize=[2, 2], strides=[2, 2])
    x = ops.hard_swish(layers.conv_norm("depthwise", x, 32, 3, groups=32))
    x = ops.hard_swish(layers.conv_norm("pointwise", x, 64, 1))
    x = ops.pool2d(x, pooling_type="avg", ksize=[2, 2], strides=[2, 2])
    return layers.linear("classes", ops.reshape2(x, shape=[-1, 64 * 2 * 2]), 10)


def train(
    images: np.ndarray, labels: np.ndarray, device: str, epochs: int, rng: np.random.Generator
) -> oarlock.Program:
    """Return the trained net, as a program from images to probabilities."""
    with Builder() as builder:
        logits = network(Layers(builder, rng), builder.input("image", [-1, 1, 8, 8]))
        _, losses = ops.softmax_with_cross_entropy(logits, builder.input("label", [-1, 1], "int64"))
        loss, probabilities = ops.mean(losses), ops.softmax(logits)
        builder.output(loss)
    steps = epochs * (len(images) // BATCH)
    training.Adam(training.schedules.cosine(1e-2, steps)).minimize(builder.program, loss)

    session = oarlock.Session(builder.program, device)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        task = progress.add_task("compiling", total=steps)
        for epoch in range(1, epochs + 1):
            for batch in rng.permutation(len(images))[: len(images) // BATCH * BATCH].reshape(-1, BATCH):
                [value] = session.run({"image": images[batch], "label": labels[batch, None]})
                progress.update(task, advance=1, description=f"epoch {epoch}, loss {value.item():.4f}")
    return training.for_inference(builder.program, [probabilities], session.params)


def main() -> int:
    installed = oarlock.available_devices()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder to save the model in")
    parser.add_argument("--device", default="cpu" if "cpu" in installed else "reference", help="where to train")
    parser.add_argument("--run-on", help="where to run the saved model (default: another installed device)")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.epochs < 1 or args.seed < 0:
        parser.error("--epochs must be at least 1, and --seed at least 0")
    other = args.run_on or next((name for name in reversed(installed) if name != args.device), args.device)

    rng = np.random.default_rng(args.seed)
    rows = rng.permutation(np.loadtxt(DATA, np.int64, delimiter=","))
    images, labels = (rows[:, :64] / 16).astype(np.float32).reshape(-1, 1, 8, 8), rows[:, 64]
    try:
        oarlock.open_device(other)  # so that a wrong name is not found only after training
        oarlock.save(train(images[HELD_OUT:], labels[HELD_OUT:], args.device, args.epochs, rng), args.out)
        [probabilities] = oarlock.Session(oarlock.load(args.out), other).run({"image": images[:HELD_OUT]})
    except oarlock.OarlockError as error:
        parser.exit(2, f"error: {error}\n")
    right = int((probabilities.argmax(axis=1) == labels[:HELD_OUT]).sum())
    print(f"Trained on {args.device}, and saved in {args.out}.")
    print(f"On {other}: {right} of {HELD_OUT} held-out images right ({right / HELD_OUT:.1%})")
    return 0 if right >= GOAL * HELD_OUT else 1


if __name__ == "__main__":
    sys.exit(main())
