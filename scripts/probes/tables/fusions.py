"""The attributes by which Paddle's optimizer fuses ops for oneDNN, and others that files have beyond a definition."""

from typing import Any

from probes import Table, floats, probe

ACTIVATIONS = "abs clip gelu gelu_erf gelu_tanh hard_sigmoid hard_swish leaky_relu mish relu relu6 sigmoid swish tanh"


def probes() -> Table:
    image = floats(1, 2, 3, 3)
    layers: dict[str, dict[str, Any]] = {
        "fc": {"Input": floats(3, 4), "W": floats(4, 2), "Bias": floats(2)},
        "conv2d": {"Input": image, "Filter": floats(2, 2, 2, 2)},
        "depthwise_conv2d": {"Input": image, "Filter": floats(2, 1, 2, 2), "groups": 2},
        "conv3d": {"Input": floats(1, 2, 2, 2, 3), "Filter": floats(2, 2, 1, 2, 2), "data_format": "NCDHW"},
        "softplus": {"X": image},
    }
    for op, given in layers.items():
        for name in ACTIVATIONS.split() if op in ("fc", "conv2d") else ["tanh"]:
            yield probe(op, **given, use_mkldnn=True, fuse_activation=name, fuse_alpha=0.25, fuse_beta=0.75)
        yield probe(op, **given, use_mkldnn=True, fuse_activation="relu")
        yield probe(op, **given, use_mkldnn=True, fuse_activation="", fuse_relu=True, Scale_out=2.0)
    dense = layers["fc"] | {"use_mkldnn": True, "fused_output_scale": 3.0}
    yield probe("fc", **dense, activation_type="relu", fuse_activation="sigmoid")
    yield probe("fc", **dense, fused_reshape2_shape=[1, 6])
    statistics = {"Scale": floats(2), "Bias": floats(2), "Mean": floats(2), "Variance": floats(2, low=1)}
    options: dict[str, Any] = {"outputs": "Y", "inplace": {"MeanOut": "Mean", "VarianceOut": "Variance"}}
    for fused in (False, True):
        yield probe("batch_norm", X=image, **statistics, **options, is_test=True, use_mkldnn=True, fuse_with_relu=fused)
    ignored: dict[str, Any] = {"use_mkldnn": True, "fuse_activation": "relu", "fused_output_scale": 2.0}
    yield probe("conv2d_transpose", Input=image, Filter=floats(2, 2, 2, 2), is_test=True, **ignored)
    for op in ("elementwise_add", "matmul_v2"):
        yield probe(op, X=image, Y=floats(1, 2, 3, 3), Scale_x=2.0, **ignored)
    yield probe("swish", X=image, beta=2.0)
    yield probe("relu6", X=image, threshold=0.5)
