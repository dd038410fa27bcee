"""Export networks beyond the zoo, for benchmarks: other families, odd sizes, larger batches, and small ones."""

from __future__ import annotations

import casefile  # noqa: F401  # isort: skip  # must come before paddle
import paddle
import paddle.nn.functional as F
import zoo
from paddle import Tensor, nn
from paddle.vision import models
from zoo import Model, images


def unit(inputs: int, outputs: int, window: int = 1, stride: int = 1, groups: int = 1) -> nn.Layer:
    conv = nn.Conv2D(inputs, outputs, window, stride, window // 2, groups=groups, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs), nn.Silu())


class Transformer(nn.Layer):
    """A vision transformer."""

    def __init__(self, side: int, patch: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.patches = nn.Conv2D(3, width, patch, patch)
        self.positions = self.create_parameter([1, (side // patch) ** 2, width])
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu", normalize_before=True)
        self.encoder = nn.TransformerEncoder(layer, depth, nn.LayerNorm(width))
        self.head = nn.Linear(width, 100)

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.encoder(self.patches(image).flatten(2).transpose([0, 2, 1]) + self.positions)[:, 0])


class Partial(nn.Layer):
    """Half of the channels go through a bottleneck, and the other half around it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = unit(inputs, outputs), unit(3 * half, outputs)
        self.inner = nn.Sequential(unit(half, half, 3), unit(half, half, 3))

    def forward(self, x: Tensor) -> Tensor:
        around, through = paddle.split(self.enter(x), 2, 1)
        return self.leave(paddle.concat([around, through, through + self.inner(through)], 1))


class Detector(nn.Layer):
    """A one-stage detector with a feature pyramid."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = unit(3, 16, 3, 2)
        self.stages = nn.LayerList(
            [nn.Sequential(unit(n, 2 * n, 3, 2), Partial(2 * n, 2 * n)) for n in (16, 32, 64, 128)]
        )
        self.pooled = unit(4 * 256, 256)
        self.merges = nn.LayerList([Partial(256 + 128, 128), Partial(128 + 64, 64)])
        self.heads = nn.LayerList([nn.Sequential(unit(n, 64, 3), nn.Conv2D(64, 85, 1)) for n in (256, 128, 64)])

    def forward(self, image: Tensor) -> Tensor:
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        levels = [
            self.pooled(paddle.concat([features[4], *[F.max_pool2d(features[4], n, 1, n // 2) for n in (5, 9, 13)]], 1))
        ]
        for index, merge in enumerate(self.merges):
            levels.append(merge(paddle.concat([F.interpolate(levels[-1], scale_factor=2), features[3 - index]], 1)))
        boxes = [head(levels[index]).flatten(2) for index, head in enumerate(self.heads)]
        return F.sigmoid(paddle.concat(boxes, 2)).transpose([0, 2, 1])


def small_separable() -> nn.Layer:
    sizes = [(16, 24, 2), (24, 24, 1), (24, 40, 2), (40, 40, 1), (40, 40, 1), (40, 80, 2), (80, 80, 1), (80, 80, 1)]
    blocks = [nn.Sequential(unit(i, i, 3, stride, i), unit(i, o)) for i, o, stride in sizes]
    return nn.Sequential(unit(3, 16, 3, 2), *blocks, nn.Flatten(), nn.Linear(80 * 4 * 4, 10))


def small_dense() -> nn.Layer:
    layers = [nn.Sequential(nn.Linear(128, 128), nn.LayerNorm(128), nn.Silu()) for _ in range(20)]
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, 128), *layers)


zoo.MODELS = {
    "densenet121": Model(models.densenet121, images(224, 224)),
    "inception_v3": Model(models.inception_v3, images(299, 299)),
    "resnext50": Model(models.resnext50_32x4d, images(161, 193)),
    "mobilenet_v1_batch8": Model(models.mobilenet_v1, images(129, 97), batch=8),
    "vision_transformer": Model(lambda: Transformer(224, 16, 192, 3, 12), images(224, 224)),
    "detector": Model(Detector, images(320, 416)),
    "small_transformer": Model(lambda: Transformer(32, 8, 64, 4, 3), images(32, 32)),
    "small_separable": Model(small_separable, images(64, 64)),
    "small_dense": Model(small_dense, images(8, 8), batch=2),
}

if __name__ == "__main__":
    zoo.main()
