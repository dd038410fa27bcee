"""The programs of `sequences.py`. Each function takes its `Model`, and returns the variables to fetch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

CASES: dict[str, Callable[[Any], list[Any]]] = {}
FULL, GAPPED, NESTED = [0, 3, 4, 9], [0, 3, 3, 4, 9], [0, 1, 4]
GRU, LSTM = "Hidden BatchGate BatchResetHiddenPrev BatchHidden", "Hidden Cell BatchGate BatchCellPreAct"
PROPOSALS = "RpnRois RpnRoiProbs RpnRoisNum"
NMS = {"score_threshold": 0.2, "nms_top_k": 30, "keep_top_k": 20, "nms_threshold": 0.3, "normalized": False}


def case(build: Callable[[Any], list[Any]]) -> None:
    CASES[build.__name__] = build


def ids(m: Any, *lod: list[int], below: int = 20) -> Any:
    return m.input(m.rng.randint(0, below, (lod[-1][-1], 1)).astype("int64"), *lod)


def embedded(m: Any, lod: list[int]) -> Any:
    return m.op("lookup_table", W=m.weight(20, 6), Ids=ids(m, lod))


def dense(m: Any, x: Any, width: int, scale: float = 1.0) -> Any:
    product = m.op("mul", X=x, Y=m.weight(int(np.prod(x.shape[1:])), width, scale=scale))
    return m.op("elementwise_add", X=product, Y=m.weight(width, scale=scale), axis=1)


def pooled(m: Any, x: Any, kind: str, **attrs: Any) -> Any:
    return m.op("sequence_pool", "Out MaxIndex", X=x, pooltype=kind, **attrs)[0]


def boxes(m: Any, *shape: int, reach: float = 20) -> np.ndarray:
    corners = m.rng.uniform(-2, 12, (*shape, 2))
    return np.concatenate([corners, corners + m.rng.uniform(0, reach, (*shape, 2))], -1).astype("float32")


@case
def gru_crf_tagger(m: Any) -> list[Any]:
    x = embedded(m, [0, 5, 6, 14, 17])
    for _ in range(2):
        layers = [{"Input": dense(m, x, 12), "Weight": m.weight(4, 12), "Bias": m.weight(1, 12)} for _ in range(2)]
        both = [m.op("gru", GRU, **layer, is_reverse=bool(turn))[0] for turn, layer in enumerate(layers)]
        x = m.op("concat", X=both, axis=1)
    scores = dense(m, x, 5)
    return [m.op("crf_decoding", "ViterbiPath", Emission=scores, Transition=m.weight(7, 5)), scores]


@case
def text_cnn(m: Any) -> list[Any]:
    x, features = embedded(m, [0, 5, 6, 14, 17]), []
    for size in 3, 4:
        found = m.op("sequence_conv", X=x, Filter=m.weight(6 * size, 5), contextLength=size, contextStart=-(size // 2))
        features.append(pooled(m, m.op("tanh", X=found), "MAX"))
    return [m.op("softmax", X=dense(m, m.op("concat", X=features, axis=1), 3))]


@case
def stacked_lstm(m: Any) -> list[Any]:
    x = embedded(m, [0, 5, 6, 14, 17])
    for turn in False, True:
        x = m.op("lstm", LSTM, Input=dense(m, x, 16), Weight=m.weight(4, 16), Bias=m.weight(1, 28), is_reverse=turn)[0]
    return [m.op("softmax", X=dense(m, m.op("sum", X=[pooled(m, x, "LAST"), pooled(m, x, "MAX")]), 3)), x]


@case
def recurrent_options(m: Any) -> list[Any]:
    x, wide, h, c = m.input(m.floats(9, 9), FULL), m.input(m.floats(9, 12), FULL), m.weight(3, 3), m.weight(3, 3)
    gru, lstm = {"Input": x, "Weight": m.weight(3, 9)}, {"Input": wide, "Weight": m.weight(3, 12), "H0": h, "C0": c}
    odd = {"gate_activation": "tanh", "cell_activation": "relu", "candidate_activation": "sigmoid"}
    return [
        m.op("gru", GRU, **gru, H0=h, origin_mode=True, is_reverse=True)[0],
        m.op("gru", GRU, **gru, activation="relu", gate_activation="identity")[0],
        m.op("gru", GRU, Input=m.input(m.floats(9, 9), GAPPED), Weight=m.weight(3, 9))[0],
        *m.op("lstm", LSTM, **lstm, Bias=m.weight(1, 12), use_peepholes=False, is_reverse=True)[:2],
        *m.op("lstm", LSTM, **lstm, Bias=m.weight(1, 21), **odd)[:2],
    ]


@case
def crf_options(m: Any) -> list[Any]:
    packed = {"Emission": m.input(m.floats(9, 3), GAPPED), "Transition": m.weight(5, 3)}
    padded = packed | {"Emission": m.input(m.floats(3, 4, 3)), "Length": m.input(np.array([[4], [0], [2]]))}
    options = (
        packed | {"Label": ids(m, GAPPED, below=3)},
        padded,
        padded | {"Label": m.input(np.zeros((3, 4), "int64"))},
    )
    return [m.op("crf_decoding", "ViterbiPath", **inputs) for inputs in options]


@case
def pools(m: Any) -> list[Any]:
    x, column = m.input(m.floats(9, 2, 3), NESTED, GAPPED), m.input(m.floats(9, 1) * 9, NESTED, [0, 3, 4, 6, 9])
    outs = [pooled(m, x, kind, pad_value=0.5) for kind in ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST")]
    return [*outs, pooled(m, outs[0], "SUM"), m.op("sequence_softmax", X=column)]


@case
def windows(m: Any) -> list[Any]:
    x, words, outs = m.input(m.floats(9, 2), GAPPED), ids(m, GAPPED, below=4), []
    for start, size in (-2, 5), (0, 2), (1, 2), (-2, 3):
        conv = {"X": x, "Filter": m.weight(2 * size, 3), "contextLength": size, "contextStart": start}
        padding = m.weight(max(-start, 0) + max(start + size - 1, 0), 2)
        outs += [
            m.op("sequence_conv", **conv),
            m.op("sequence_conv", **conv, PaddingData=padding, paddingTrainable=True),
        ]
    return [
        *outs,
        m.op("sequence_enumerate", X=words, win_size=3, pad_value=7),
        m.op("sequence_erase", X=words, tokens=[1, 2]),
        m.op("sequence_erase", X=ids(m, NESTED, GAPPED, below=3), tokens=[0]),
        m.op("sequence_scatter", X=m.input(m.floats(4, 4)), Ids=words, Updates=m.input(m.floats(9, 1), GAPPED)),
    ]


@case
def expansions(m: Any) -> list[Any]:
    y, x, rows = m.input(m.floats(9, 1), NESTED, GAPPED), m.input(m.floats(5, 2), [0, 2, 5]), m.input(m.floats(4, 2))
    return [
        m.op("sequence_expand", X=x, Y=y, ref_level=0),
        m.op("sequence_expand", X=rows, Y=y),
        m.op("sequence_expand_as", X=rows, Y=m.input(m.floats(9, 1), GAPPED)),
    ]


@case
def moves(m: Any) -> list[Any]:
    x, other = m.input(m.floats(9, 4), GAPPED), m.input(m.floats(5, 4), [0, 1, 3, 3, 5])
    padded, length = m.op("sequence_pad", "Out Length", X=x, PadValue=m.weight(1))
    part = {"Offset": m.input(np.array([[1], [0], [2]])), "Length": m.input(np.array([[2], [1], [2]]))}
    return [
        *(padded, length, m.op("sequence_unpad", X=padded, Length=length)),
        m.op("sequence_unpad", X=m.input(m.floats(4, 6)), Length=length),
        m.op("sequence_pad", "Out Length", X=x, PadValue=m.weight(4), padded_length=7)[0],
        m.op("sequence_reverse", "Y", X=x),
        m.op("sequence_concat", X=[x, other, x]),
        m.op("sequence_reshape", X=x, new_dim=2),
        m.op("sequence_slice", X=m.input(m.floats(9, 2), FULL), **part),
        pooled(m, m.op("concat", X=[x, other], axis=0), "SUM"),
    ]


@case
def resets(m: Any) -> list[Any]:
    x, plain = m.input(m.floats(9, 2), [0, 4, 9]), m.input(m.floats(9, 2))
    outs = [
        m.op("lod_reset", X=plain, target_lod=FULL),
        m.op("lod_reset", X=x, Y=m.input(np.array(GAPPED, "int32"))),
        m.op("lod_reset", X=plain, Y=m.input(m.floats(9, 1), NESTED, GAPPED)),
        m.op("lod_reset", X=x, target_lod=list(range(10)), append=True),
    ]
    return [*outs, *(pooled(m, out, "SUM") for out in outs)]


@case
def sharing(m: Any) -> list[Any]:
    x = m.input(m.floats(9, 4), FULL)
    return [
        *(paddle.reshape(x, [-1, 2, 2]), paddle.unsqueeze(x, 1), x[:, 1:], x[1:]),
        *(paddle.sum(x, 1), paddle.split(x, 2, 1)[1], paddle.transpose(x, [1, 0]), paddle.argmax(x, 1)),
        paddle.static.nn.batch_norm(x, is_test=True),
        paddle.static.nn.cond(paddle.mean(x) < 9, lambda: pooled(m, x, "SUM"), lambda: pooled(m, x, "MAX")),
    ]


@case
def regions(m: Any) -> list[Any]:
    given = {"X": m.input(m.floats(3, 12, 7, 8)), "ROIs": m.input(boxes(m, 9), [0, 4, 5, 9])}
    bins = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.4}
    sizes = m.input(np.array([[21, 30, 2], [9, 9, 1], [25, 14, 1.5]], "float32"))
    cells = {"anchor_sizes": [20.0, 45.0], "aspect_ratios": [0.5, 1.0, 3.0], "stride": [8.0, 12.0], "offset": 0.3}
    return [
        m.op("roi_align", **given, **bins, sampling_ratio=2),
        m.op("roi_pool", "Out Argmax", **given, **bins)[0],
        m.op("psroi_pool", **given, **bins, output_channels=2),
        m.op("box_clip", "Output", Input=given["ROIs"], ImInfo=sizes),
        *m.op("anchor_generator", "Anchors Variances", Input=given["X"], variances=[0.1, 0.2, 0.3, 0.4], **cells),
    ]


@case
def proposals(m: Any) -> list[Any]:
    given = {"Scores": m.input(m.floats(2, 3, 4, 5)), "BboxDeltas": m.input(m.floats(2, 12, 4, 5) * 2)}
    given |= {"Anchors": m.input(boxes(m, 4, 5, 3)), "Variances": m.input(m.floats(4, 5, 3, 4))}
    info, outs = np.array([[21, 30, 2], [25, 14, 0.7]], "float32"), []
    scaled, plain = m.input(info), m.input(info[:, :2].copy())
    for row in (40, 9, 0.7, 3.0, 0.9), (0, 0, 0.4, 0.0, 1.0), (99, 5, 0.0, 6.0, 1.0), (9, 5, 0.5, 99.0, 1.0):
        attrs = dict(zip(("pre_nms_topN", "post_nms_topN", "nms_thresh", "min_size", "eta"), row, strict=True))
        outs += m.op("generate_proposals", PROPOSALS, **given, ImInfo=scaled, **attrs)
        for offset in False, True:
            outs += m.op("generate_proposals_v2", PROPOSALS, **given, ImShape=plain, pixel_offset=offset, **attrs)
    return outs


@case
def pyramid_with_counts(m: Any) -> list[Any]:
    rois, counts = m.input(boxes(m, 12, reach=60)), m.input(np.array([5, 7], "int32"))
    levels = {"min_level": 1, "max_level": 5, "refer_level": 2, "refer_scale": 16, "pixel_offset": False}
    slots = "MultiFpnRois*5 MultiLevelRoIsNum*5 RestoreIndex"
    shares, numbers, places = m.op("distribute_fpn_proposals", slots, FpnRois=rois, RoisNum=counts, **levels)
    given = {"MultiLevelRois": [rois, m.input(boxes(m, 12))], "MultiLevelRoIsNum": [counts, counts]}
    given["MultiLevelScores"] = [m.input(m.floats(12, 1)) for _ in range(2)]
    return [*shares, *numbers, places, *m.op("collect_fpn_proposals", "FpnRois RoisNum", **given, post_nms_topN=9)]


@case
def polygons(m: Any) -> list[Any]:
    outs, scores = [], m.input(m.floats(2, 3, 25))
    for corners in 4, 8:  # stars, which need not be convex
        angles = (np.arange(corners) + m.rng.uniform(0, 0.9, (2, 25, corners))) * 2 * np.pi / corners
        rays = np.stack([np.cos(angles), np.sin(angles)], -1) * m.rng.uniform(2, 9, (2, 25, corners, 1))
        points = m.input((rays + m.rng.uniform(0, 8, (2, 25, 1, 2))).reshape(2, 25, -1).astype("float32"))
        outs += m.op("multiclass_nms3", "Out Index NmsRoisNum", BBoxes=points, Scores=scores, **NMS)
        outs += m.op("multiclass_nms2", "Out Index", BBoxes=points, Scores=scores, **NMS, background_label=-1)
    return [*outs, m.op("multiclass_nms", BBoxes=points, Scores=scores, **NMS | {"score_threshold": 2.0})]


@case
def faster_rcnn_fpn(m: Any) -> list[Any]:
    def conv(x: Any, channels: int, stride: int = 1) -> Any:
        weight = m.weight(channels, x.shape[1], 3, 3, scale=0.3)
        return m.op("conv2d", "Output", Input=x, Filter=weight, strides=[stride] * 2, paddings=[1, 1])

    info = m.input(np.array([[32, 48, 1], [30, 40, 1.25]], "float32"))
    maps = [m.op("relu", X=conv(conv(m.input(m.floats(2, 3, 32, 48)), 4, 2), 4, 2))]
    maps.append(m.op("relu", X=conv(maps[0], 4, 2)))
    maps[0] += paddle.nn.functional.interpolate(maps[1], scale_factor=2)
    found = []
    for level, x in enumerate(maps):
        cells = {"anchor_sizes": [10.0 * 2**level], "aspect_ratios": [0.5, 1.0, 2.0], "stride": [4.0 * 2**level] * 2}
        anchors, variances = m.op("anchor_generator", "Anchors Variances", Input=x, variances=[0.3] * 4, **cells)
        given = {"Scores": m.op("sigmoid", X=conv(x, 3)), "BboxDeltas": conv(x, 12), "ImInfo": info}
        limits = {"pre_nms_topN": 60, "post_nms_topN": 15, "nms_thresh": 0.7, "min_size": 0.0, "eta": 1.0}
        found.append(
            m.op("generate_proposals", "RpnRois RpnRoiProbs", **given, Anchors=anchors, Variances=variances, **limits)
        )
    each, scores = map(list, zip(*found, strict=True))
    rois = m.op("collect_fpn_proposals", "FpnRois", MultiLevelRois=each, MultiLevelScores=scores, post_nms_topN=50)
    levels = {"min_level": 2, "max_level": 3, "refer_level": 3, "refer_scale": 14}
    shares, places = m.op("distribute_fpn_proposals", "MultiFpnRois*2 RestoreIndex", FpnRois=rois, **levels)
    bins = {"pooled_height": 2, "pooled_width": 2, "sampling_ratio": 2}
    parts = [m.op("roi_align", X=maps[i], ROIs=shares[i], spatial_scale=0.25 / 2**i, **bins) for i in range(2)]
    features = m.op("lod_reset", X=m.op("gather", X=m.op("concat", X=parts), Index=places), Y=rois)
    hidden = m.op("relu", X=dense(m, features, 8, 0.5))
    scales = m.op("sequence_expand", X=m.op("slice", Input=info, axes=[1], starts=[2], ends=[3]), Y=rois)
    moved = m.op(
        "box_coder",
        "OutputBox",
        PriorBox=m.op("elementwise_div", X=rois, Y=scales),
        TargetBox=paddle.reshape(dense(m, hidden, 12), [-1, 3, 4]),
        **{"code_type": "decode_center_size", "box_normalized": False, "axis": 1, "variance": [0.1, 0.1, 0.2, 0.2]},
    )
    clipped, classes = m.op("box_clip", "Output", Input=moved, ImInfo=info), m.op("softmax", X=dense(m, hidden, 3))
    return [m.op("multiclass_nms", BBoxes=clipped, Scores=classes, **NMS), rois]
