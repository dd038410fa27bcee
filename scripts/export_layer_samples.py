"""Writes tests/data/layer_exports.tar.xz: layers and losses that Paddle 3 exports, with its results and gradients.

Probes reach only Paddle 2's ops, and no gradients. Run this with Paddle 3.3.1's Python.
"""

import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F

from export_pir_samples import anonymous

ARCHIVE = Path(__file__).parents[1] / "tests/data/layer_exports.tar.xz"
RANDOM = np.random.RandomState(0)


def noise(*shape):
    return RANDOM.standard_normal(shape).astype("float32")


def shares(*shape):
    return RANDOM.uniform(0.1, 0.9, shape).astype("float32")


def unpooled(x):
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=[4, 5])


def by_own_tree(x, label, weight, bias, nodes, turns):
    return F.hsigmoid_loss(x, label, 4, weight, bias, nodes, turns)


def detected(x, boxes, labels):
    return paddle.vision.ops.yolo_loss(x, boxes, labels, [10, 13, 30, 30], [1, 0], 2, 0.3, 16, scale_x_y=1.1)


class Halved(paddle.nn.Layer):
    """Its weight is stored as bfloat16."""

    def __init__(self):
        super().__init__()
        self.weight = self.create_parameter(
            [3, 2], dtype="bfloat16", default_initializer=paddle.nn.initializer.Constant(0)
        )
        self.weight.set_value(paddle.to_tensor(noise(3, 2)).astype("bfloat16"))

    def forward(self, x):
        return x @ self.weight.astype("float32")


def samples():
    """Yield a name, a function and its inputs. The gradient is that of the first input."""
    i32, i64 = partial(np.array, dtype="int32"), partial(np.array, dtype="int64")
    for index, (size, window, offset) in enumerate(
        [(5, None, 0.3), ([4, 7], None, 0.9), (4, [2, 3], 0.6), (1, 3, 0.5)]
    ):
        pool = partial(F.fractional_max_pool2d, output_size=size, kernel_size=window, random_u=offset, return_mask=True)
        yield f"fractional_2d_{index}", pool, [noise(1, 2, 11, 9)]
    for index, window in enumerate([None, 2]):
        pool = partial(
            F.fractional_max_pool3d, output_size=[2, 3, 3], kernel_size=window, random_u=0.7, return_mask=True
        )
        yield f"fractional_3d_{index}", pool, [noise(1, 1, 5, 7, 6)]
    for index, attrs in enumerate(
        [
            {"norm_type": 2, "stride": 2, "padding": 1, "ceil_mode": True},
            {"norm_type": 1.5, "stride": [1, 2], "padding": "SAME", "data_format": "NHWC"},
            {"norm_type": -1, "stride": 2, "padding": [1, 0, 0, 1]},
        ]
    ):
        yield f"lp_pool_{index}", partial(F.lp_pool2d, kernel_size=[3, 2], **attrs), [shares(1, 4, 6, 5)]
    pool = partial(F.max_pool3d, kernel_size=2, stride=2, padding=[0, 1, 0], ceil_mode=True, return_mask=True)
    yield "ceil_mode", pool, [noise(1, 2, 3, 4, 5)]
    yield "unpool", unpooled, [noise(1, 2, 4, 5)]
    yield "swiglu_halves", F.swiglu, [noise(2, 6)]
    yield "swiglu", F.swiglu, [noise(2, 3), noise(2, 3)]
    yield "kl_div", partial(F.kl_div, reduction="batchmean", log_target=True), [noise(2, 3), noise(2, 3)]
    yield "bce", partial(F.binary_cross_entropy, reduction="none"), [np.float32([0, 0.25, 1]), shares(3)]
    yield "nll", F.nll_loss, [noise(3, 4), i64([1, -100, 3]), shares(4)]
    paths = [i64([[0, 2, -1], [1, 0, 2]]), i64([[1, 0, -1], [0, 1, 1]])]
    yield "hsigmoid", by_own_tree, [noise(2, 3), i64([0, 1]), noise(3, 3), noise(3, 1), *paths]
    labels = i32([[1, 1], [2, 0]])
    ctc = partial(F.ctc_loss, reduction="none", norm_by_times=True)
    yield "ctc", ctc, [noise(5, 2, 3), labels, i64([5, 3]), i64([2, 1])]
    rnnt = partial(F.rnnt_loss, reduction="none", fastemit_lambda=0.25)
    yield "rnnt", rnnt, [noise(2, 3, 3, 3), labels, i32([3, 2]), i32([2, 1])]
    yield "yolo", detected, [noise(2, 14, 3, 3), shares(2, 2, 4), labels % 2]
    yield "bfloat16", Halved(), [noise(2, 3)]


def export(function, inputs, folder):
    paddle.disable_static()
    tensors = [paddle.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in inputs]
    results = function(*tensors)
    first = results[0] if isinstance(results, tuple | list) else results
    weights = shares(*first.shape)
    (first * paddle.to_tensor(weights)).sum().backward()

    feed, prefix = {f"x{index}": x for index, x in enumerate(inputs)}, str(folder / "model")
    if is_layer := isinstance(function, paddle.nn.Layer):
        paddle.jit.save(function, prefix, [paddle.static.InputSpec(x.shape, name=name) for name, x in feed.items()])
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    if not is_layer:
        with paddle.static.program_guard(paddle.static.Program()):
            fed = [paddle.static.data(name, x.shape, str(x.dtype)) for name, x in feed.items()]
            results = function(*fed)
            fetched = list(results) if isinstance(results, tuple | list) else [results]
            paddle.static.save_inference_model(prefix, fed, fetched, executor)
    program, _, fetches = paddle.static.load_inference_model(prefix, executor)
    np.savez(folder / "inputs.npz", **feed)
    np.savez(folder / "expected.npz", *executor.run(program, feed=feed, fetch_list=fetches))
    np.savez(folder / "gradient.npz", weights=weights, gradient=tensors[0].grad.numpy())
    paddle.disable_static()


def main():
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, function, inputs in samples():
            export(function, inputs, Path(scratch, name))
            archive.add(Path(scratch, name), name, filter=anonymous)


if __name__ == "__main__":
    main()
