"""Writes digits.onnx: the network of `examples/digits`, with its trained weights, in ONNX's operators; and an input."""

from pathlib import Path

import numpy as np
import onnx

import oarlock

HERE = Path(__file__).resolve().parent
GRAPH = """<ir_version: 8, opset_import: ["": 17]>
digits (float[batch, 1, 8, 8] image) => (float[batch, 10] probabilities) {
    c0 = Conv <pads = [1, 1, 1, 1]> (image, filter0)
    n0 = BatchNormalization(c0, scale0, bias0, mean0, variance0)
    a0 = Relu(n0)
    c1 = Conv <pads = [1, 1, 1, 1]> (a0, filter1)
    n1 = BatchNormalization(c1, scale1, bias1, mean1, variance1)
    a1 = Relu(n1)
    halved = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (a1)
    c2 = Conv <pads = [1, 1, 1, 1], group = 32> (halved, filter2)
    n2 = BatchNormalization(c2, scale2, bias2, mean2, variance2)
    a2 = HardSwish(n2)
    c3 = Conv(a2, filter3)
    n3 = BatchNormalization(c3, scale3, bias3, mean3, variance3)
    a3 = HardSwish(n3)
    quartered = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (a3)
    features = Flatten(quartered)
    logits = Gemm(features, weight, bias)
    probabilities = Softmax(logits)
}"""

names = {"weight": "linear_0.w_0", "bias": "linear_0.b_0"}
for layer in range(4):
    names[f"filter{layer}"] = f"conv2d_{layer}.w_0"
    for ours, paddles in {"scale": "w_0", "bias": "b_0", "mean": "w_1", "variance": "w_2"}.items():
        names[f"{ours}{layer}"] = f"batch_norm2d_{layer}.{paddles}"
model, params = onnx.parser.parse_model(GRAPH), oarlock.load(HERE.parent / "digits" / "model").params
model.graph.initializer.extend(onnx.numpy_helper.from_array(params[old], new) for new, old in names.items())
onnx.save(model, HERE / "digits.onnx")

samples = np.load(HERE.parent / "digits" / "samples.npz")
np.save(HERE / "seven.npy", samples["images"][samples["labels"] == 7][:1])
