"""The PIR ops of two-stage detectors."""

from __future__ import annotations

from oarlock_paddle.pir.rules import Row, Rules

_LIMITS = {"pre_nms_top_n": "pre_nms_topN", "post_nms_top_n": "post_nms_topN", "post_nms_topn": "post_nms_topN"}

RULES = Rules(
    anchor_generator=Row("anchor_generator", "Input"),
    box_clip=Row("box_clip", "Input ImInfo"),
    collect_fpn_proposals=Row("collect_fpn_proposals", "MultiLevelRois MultiLevelScores MultiLevelRoIsNum", _LIMITS),
    distribute_fpn_proposals=Row("distribute_fpn_proposals", "FpnRois RoisNum"),
    generate_proposals=Row("generate_proposals_v2", "Scores BboxDeltas ImShape Anchors Variances", _LIMITS),
    psroi_pool=Row("psroi_pool", "X ROIs RoisNum"),
)
