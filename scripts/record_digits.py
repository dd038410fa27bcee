"""Trains the demo's digit classifier with Paddle 2.6.2, and writes examples/digits/model and samples.npz."""

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.base.proto import framework_pb2
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

DIGITS = Path(__file__).resolve().parents[1] / "examples" / "digits"
SEED = 0
EPOCHS = 30
BATCH = 32
SAMPLES = 32


def block(inputs: int, outputs: int, size: int, activation: nn.Layer, groups: int = 1) -> nn.Layer:
    conv = nn.Conv2D(inputs, outputs, size, padding=size // 2, groups=groups, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs), activation)


def network() -> nn.Layer:
    return nn.Sequential(
        block(1, 16, 3, nn.ReLU()),
        block(16, 32, 3, nn.ReLU()),
        nn.MaxPool2D(2),
        block(32, 32, 3, nn.Hardswish(), groups=32),
        block(32, 64, 1, nn.Hardswish()),
        nn.AvgPool2D(2),
        nn.Flatten(),
        nn.Linear(64 * 2 * 2, 10),
    )


def train(net: nn.Layer, images: np.ndarray, labels: np.ndarray) -> None:
    rng = np.random.default_rng(SEED)
    rate = paddle.optimizer.lr.CosineAnnealingDecay(3e-3, EPOCHS)
    optimizer = paddle.optimizer.Adam(rate, parameters=net.parameters())
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            logits = net(paddle.to_tensor(images[batch]))
            nn.functional.cross_entropy(logits, paddle.to_tensor(labels[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()
        rate.step()


def export(net: nn.Layer, folder: Path) -> None:
    classifier = nn.Sequential(net, nn.Softmax())
    classifier.eval()
    with tempfile.TemporaryDirectory() as scratch:
        paddle.jit.save(classifier, f"{scratch}/model", [paddle.static.InputSpec([-1, 1, 8, 8], "float32", "image")])
        program = framework_pb2.ProgramDesc.FromString(Path(scratch, "model.pdmodel").read_bytes())
        weights = Path(scratch, "model.pdiparams").read_bytes()
    for op in program.blocks[0].ops:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:  # It holds this machine's paths.
            op.attrs.remove(attr)
    folder.mkdir(exist_ok=True)
    (folder / "model.pdmodel").write_bytes(program.SerializeToString())
    (folder / "model.pdiparams").write_bytes(weights)


def predict(folder: Path, images: np.ndarray) -> np.ndarray:
    """Runs the exported files on Paddle's plain executor."""
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, fetches = paddle.static.load_inference_model(str(folder / "model"), executor)
    return executor.run(program, feed={"image": images}, fetch_list=fetches)[0]


def main() -> None:
    paddle.seed(SEED)
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    labels = digits.target.astype(np.int64)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, labels, test_size=0.2, stratify=labels, random_state=SEED
    )
    net = network()
    train(net, train_images, train_labels)
    export(net, DIGITS / "model")
    probabilities = predict(DIGITS / "model", test_images)
    np.savez_compressed(
        DIGITS / "samples.npz",
        images=test_images[:SAMPLES],
        labels=test_labels[:SAMPLES],
        probabilities=probabilities[:SAMPLES],
    )
    right = int((probabilities.argmax(axis=1) == test_labels).sum())
    print(f"{right} of {len(test_labels)} held-out images right ({right / len(test_labels):.1%})")


if __name__ == "__main__":
    main()
