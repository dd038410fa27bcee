"""Export networks beyond the zoo, for benchmarks: other families, odd sizes, larger batches, and small ones."""

from __future__ import annotations

import casefile  # noqa: F401  # isort: skip  # must come before paddle
import paddle
import paddle.nn.functional as F
import zoo
from paddle import Tensor, nn
from paddle.vision import models
from paddle.vision import ops as vision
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


class PPYolo(nn.Layer):
    """PP-YOLO's shape: ResNet-50 with a deformable last stage, three heads of 80 classes, and matrix NMS."""

    ANCHORS = [116, 90, 156, 198, 373, 326], [30, 61, 62, 45, 59, 119], [10, 13, 16, 30, 33, 23]

    class Deformable(nn.Layer):
        def __init__(self, stride: int) -> None:
            super().__init__()
            self.moves, self.conv = nn.Conv2D(512, 27, 3, stride, 1), vision.DeformConv2D(512, 512, 3, stride, 1)

        def forward(self, x: Tensor) -> Tensor:
            offsets, mask = self.moves(x).split([18, 9], 1)
            return self.conv(x, offsets, F.sigmoid(mask))

    def __init__(self) -> None:
        super().__init__()
        self.base = models.resnet50(num_classes=0, with_pool=False)
        for number, block in enumerate(self.base.layer4):
            block.conv2 = self.Deformable(1 if number else 2)
        sizes = (2048, 512), (1280, 256), (640, 128)
        self.necks = nn.LayerList(
            nn.Sequential(unit(i, n), unit(n, 2 * n, 3), unit(2 * n, n), unit(n, 2 * n, 3), unit(2 * n, n))
            for i, n in sizes
        )
        self.heads = nn.LayerList(nn.Sequential(unit(n, 2 * n, 3), nn.Conv2D(2 * n, 255, 1)) for _, n in sizes)
        self.routes = nn.LayerList(nn.Sequential(unit(n, n // 2), nn.Upsample(scale_factor=2)) for _, n in sizes[:2])

    def forward(self, image: Tensor) -> Tensor:
        """Return the scores only, since detections with nearly one score may swap."""
        base, boxes, scores = self.base, [], []
        fine = base.layer2(base.layer1(base.maxpool(base.relu(base.bn1(base.conv1(image))))))
        middle = base.layer3(fine)
        x, size = base.layer4(middle), paddle.full([paddle.shape(image)[0], 2], 608, "int32")
        for level, skipped in enumerate([middle, fine, None]):
            x = self.necks[level](x)
            found = vision.yolo_box(self.heads[level](x), size, self.ANCHORS[level], 80, 0.005, 32 >> level)
            boxes.append(found[0])
            scores.append(found[1].transpose([0, 2, 1]))
            if skipped is not None:
                x = paddle.concat([self.routes[level](x), skipped], 1)
        if self.training:
            return paddle.concat(scores, 2)
        return vision.matrix_nms(
            paddle.concat(boxes, 1), paddle.concat(scores, 2), 0.01, 0.01, 1000, 100, normalized=False
        )[0][:, 1]


zoo.MODELS = {
    "ppyolo": Model(PPYolo, images(608, 608)),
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
