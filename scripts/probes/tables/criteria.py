"""Losses."""

from typing import Any

import numpy as np

from probes import Table, dynamic, floats, grid, i32, i64, ints, probe


def probes() -> Table:
    for part in (elementwise, classes, alignments, detection):
        yield from part()


def elementwise() -> Table:
    yield probe("bce_loss", X=dynamic(floats(2, 3, low=0, high=1)), Label=floats(2, 3, low=0, high=1))
    yield probe("bce_loss", X=np.array([0.0, 0, 1, 1]), Label=np.array([0.0, 1, 0, 1]))
    yield probe("bce_loss", X=floats(2, low=0, high=1), Label=floats(3), refused=True)
    yield probe("log_loss", Predicted=floats(4, 1, low=0, high=1), Labels=floats(4, 1), epsilon=0.01)
    for shape, delta in ((3, 4), 1.0), ((5,), 0.3), ((), 2.0):
        yield probe("huber_loss", X=floats(*shape), Y=floats(*shape), delta=delta, outputs="Out Residual")
    for attrs in grid(reduction=["none", "batchmean", "mean", "sum"]):
        yield probe("kldiv_loss", X=dynamic(floats(2, 3, 2)), Target=floats(2, 3, 2), **attrs)
    yield probe("kldiv_loss", X=np.array([-np.inf, 1, 1]), Target=np.array([0, np.nan, 0]), reduction="none")


def classes() -> Table:
    for attrs in grid(reduction=["none", "mean", "sum"], Weight=[None, floats(3, low=0.1)]):
        yield probe("nll_loss", X=dynamic(floats(4, 3)), Label=i64([2, -100, 0, 2]), **attrs)
        yield probe("nll_loss", X=floats(2, 3, 1, 3), Label=ints(2, 1, 3, low=0, high=3), ignore_index=1, **attrs)
    yield probe("nll_loss", X=floats(1, 3), Label=i64([-100]))
    yield probe("nll_loss", X=floats(1, 3), Label=i64([3]), refused=True)
    tree = "hierarchical_sigmoid"
    for count in (2, 4, 5, 7):
        inputs = {"X": dynamic(floats(count, 3)), "W": floats(count - 1, 3), "Label": i64(range(count))}
        yield probe(tree, **inputs, Bias=floats(count - 1, 1), num_classes=count, outputs="Out PreOut")
    yield probe(tree, X=floats(2, 3) * 50, W=floats(3, 3), Label=i64([[0], [3]]), num_classes=4)
    paths = {"PathTable": i64([[0, 2, -1, 1], [3, 1, 0, 2]]), "PathCode": i64([[1, 0, -1, 1], [0, 1, 1, 0]])}
    yield probe(
        tree, X=floats(2, 3), W=floats(4, 3), Label=i64([0, 1]), Bias=floats(4, 1), outputs="Out PreOut", **paths
    )


def alignments() -> Table:
    for blank, labels, frames, counts in [
        (0, [[1, 2, 2], [3, 1, -1]], [6, 4], [3, 2]),
        (3, [[0, 0, 0], [2, 1, 0]], [5, 3], [3, 3]),
        (0, [[1, 1, 2], [1, 2, 3]], [3, 6], [3, 0]),  # the first does not fit
        (0, [[1, 3, 2], [1, 2, 3]], [6, 1], [3, 1]),
    ]:
        inputs = {"Label": i32(labels), "LogitsLength": i64(frames), "LabelLength": i64(counts)}
        yield probe("warpctc", Logits=dynamic(floats(6, 2, 4)), **inputs, blank=blank, outputs="Loss WarpCTCGrad")
    for blank, frames, counts, fast in (0, [4, 2], [2, 1], 0.0), (3, [4, 1], [0, 2], 0.0), (0, [4, 3], [2, 2], 0.25):
        inputs = {"label": i32([[1, 2], [2, 2]]), "input_lengths": i32(frames), "label_lengths": i32(counts)}
        attrs = {"blank": blank, "fastemit_lambda": fast, "outputs": "loss warprnntgrad"}
        yield probe("warprnnt", input=dynamic(floats(2, 4, 3, 4)), **inputs, **attrs)


def detection() -> Table:
    head = {"anchors": [10, 13, 16, 30, 33, 23], "class_num": 2, "downsample_ratio": 16}
    choices: list[dict[str, Any]] = [
        {"anchor_mask": [0, 1]},
        {"anchor_mask": [2, 1], "ignore_thresh": 0.2, "scale_x_y": 1.2, "GTScore": floats(2, 5, low=0, high=1)},
        {"anchor_mask": [1, 2], "ignore_thresh": 0.3, "use_label_smooth": False},
    ]
    for attrs in choices:
        boxes = floats(2, 5, 4, low=0.05, high=0.9)
        boxes[0, 3], boxes[1, 4] = 0, boxes[1, 0] + 0.01
        inputs = {
            "X": dynamic(floats(2, 14, 3, 3)),
            "GTBox": boxes,
            "GTLabel": ints(2, 5, dtype="int32", low=0, high=2),
        }
        yield probe("yolov3_loss", **inputs, **head, **attrs, outputs="Loss ObjectnessMask GTMatchMask")
    yield probe("yolov3_loss", **inputs, **head, anchor_mask=[0, 3], refused=True)
