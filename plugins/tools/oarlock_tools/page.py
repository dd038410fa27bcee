"""A placement report as one HTML page, with no script and nothing to fetch.

The graph has one op a row, in program order, and its edges run in lanes on the left. So it is as readable with a
thousand ops as with ten, and the browser's search finds any name.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from oarlock import OpPlacement
from oarlock_tools.models import name_scope
from oarlock_tools.placement import Report, byte_size
from oarlock_tools.testing import OpFlow, dataflow

_ROW, _LANE, _MAX_GRAPH_WIDTH = 24, 14, 260
_KINDS = {
    "own": "own kernel",
    "decomposed": "decomposed",
    "numpy": "NumPy kernel",
    "engine": "in a subgraph of the engine",
    "fallback": "falls back",
    "none": "needs no kernel",
}
_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 0 auto; max-width: 1300px;
       padding: 0 24px 48px }
h1 { font-size: 22px; margin: 24px 0 2px; overflow-wrap: anywhere } h2 { font-size: 16px; margin: 26px 0 8px }
p { margin: 4px 0 } table { border-collapse: collapse } th { color: #5b6675; font-weight: 600 }
th, td { text-align: left; padding: 3px 20px 3px 0; border-bottom: 1px solid #e3e7ec; vertical-align: top }
nav { position: sticky; top: 0; background: #fff; padding: 10px 0; border-bottom: 1px solid #e3e7ec; z-index: 1 }
nav svg { display: block; width: 100%; height: 22px; margin-top: 6px }
nav span { margin-right: 18px; white-space: nowrap }
nav i { display: inline-block; width: 11px; height: 11px; border-radius: 50%; margin-right: 5px; background: var(--c) }
.own { --c: #1f77c4 } .decomposed { --c: #17a58f } .numpy { --c: #8a63c7 } .fallback { --c: #e0590b }
.engine { --c: #b8960c }
.none { --c: #b4bcc7 } rect, circle { fill: var(--c) }
path { fill: none; stroke: #aab3bf; stroke-width: 1.3 } path.crossing { stroke: #e0590b; stroke-width: 2 }
.graph { display: flex } .graph svg { flex: none } .ops { flex: 1; min-width: 0 }
.op { display: grid; grid-template-columns: 44px 190px minmax(0, 2fr) minmax(0, 3fr); gap: 10px; height: 24px;
      line-height: 24px; scroll-margin-top: 160px }
.op > * { overflow: hidden; text-overflow: ellipsis; white-space: nowrap } .op b { font-weight: 600 }
.op span { color: #5b6675 } .op > :first-child { text-align: right }
.op.fallback { background: #fdeee3 } .op.fallback > :last-child { color: #a03c00 } .op.none b { font-weight: 400 }
.op:hover, .op:target { background: #fff4c2 }
"""


def _kind(op: OpPlacement) -> str:
    hows = {use.how for use in op.kernels}
    if op.fallback_reason:
        return "fallback"
    if any(use.how == "engine" for use in op.kernels):
        return "engine"
    return "numpy" if "reference" in hows else "decomposed" if "decomposed" in hows else "own" if hows else "none"


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[f"<th>{header}</th>" for header in headers], *([f"<td>{escape(str(x))}</td>" for x in r] for r in rows)]
    return "<table>" + "".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"


def _lanes(sources: Sequence[Sequence[int]]) -> list[int]:
    """Give each row the first free lane. It keeps the lane until the last row that reads it."""
    last_reader = {source: row for row, each in enumerate(sources) for source in each}
    busy_until: list[int] = []
    lanes = []
    for row in range(len(sources)):
        lane = next((lane for lane, end in enumerate(busy_until) if end <= row), len(busy_until))
        busy_until[lane : lane + 1] = [last_reader.get(row, row)]
        lanes.append(lane)
    return lanes


def _graph(report: Report, ops: Sequence[OpPlacement], flows: dict[tuple[int, int], OpFlow]) -> str:
    rows: dict[int | None, int] = {op.position: row for row, op in enumerate(ops)}
    reads = [flows[op[:2]].sources.values() if op[:2] in flows else () for op in ops]
    sources = [sorted({rows[source] for source in each if source in rows}) for each in reads]
    lanes = _lanes(sources)
    step = min(_LANE, _MAX_GRAPH_WIDTH / (max(lanes) + 1))
    points = [(round(8 + lane * step, 1), row * _ROW + _ROW // 2) for row, lane in enumerate(lanes)]
    edges, dots, labels = [], [], []
    sides: list[bool | None] = []  # whether a result is off the device; a view's is where its input is
    for row, op in enumerate(ops):
        (x, y), kind = points[row], _kind(op)
        inherited = next((sides[source] for source in sources[row] if sides[source] is not None), None)
        sides.append(bool(op.fallback_reason) if op.kernels else inherited)
        for source in sources[row]:
            (x0, y0), bend = points[source], y - _ROW // 2
            style = ' class="crossing"' if {sides[source], sides[row]} == {True, False} else ""
            edges.append(f'<path{style} d="M{x0} {y0}V{y - _ROW}C{x0} {bend} {x} {bend} {x} {y}"/>')
        dots.append(f'<circle class="{kind}" cx="{x}" cy="{y}" r="5"/>')
        stored = report.program.blocks[op.block].ops[op.position]
        outputs = flows[op[:2]].writes if op[:2] in flows else []
        result = " ".join(filter(None, [op.dtype, name_scope(stored), *outputs[:1]]))
        detail = ", ".join(dict.fromkeys(use.name for use in op.kernels))
        if op.fallback_reason:
            detail = f"on {report.where(op)}: {op.fallback_reason}"
        elif op.fused_with:
            detail += f"; fused with {', '.join(map(str, op.fused_with))}"
        result, detail = escape(result), escape(detail)
        labels.append(
            f'<div class="op {kind}" id="op-{op.block}-{op.position}"><span>{op.position}</span>'
            f'<b>{escape(op.type)}</b><span title="{result}">{result}</span>'
            f'<span title="{detail}">{detail}</span></div>'
        )
    size = f'width="{round(max(lanes) * step) + 22}" height="{len(ops) * _ROW}"'
    return f'<div class="graph"><svg {size}>{"".join(edges + dots)}</svg><div class="ops">{"".join(labels)}</div></div>'


def _overview(ops: Sequence[OpPlacement]) -> str:
    counts = Counter(map(_kind, ops))
    legend = "".join(f'<span class="{k}"><i></i>{text}: {counts[k]}</span>' for k, text in _KINDS.items() if counts[k])
    # Fallback is drawn last and at least a few pixels wide, so that one op in a thousand shows.
    bars = "".join(
        f'<a href="#op-{op.block}-{op.position}"><rect class="{_kind(op)}" x="{index}" height="1" '
        f'width="{max(1, len(ops) / 400) if op.fallback_reason else 1}">'
        f"<title>{op.position} {escape(op.type)}</title></rect></a>"
        for index, op in sorted(enumerate(ops), key=lambda pair: bool(pair[1].fallback_reason))
    )
    strip = f'<svg viewBox="0 0 {len(ops) or 1} 1" preserveAspectRatio="none" shape-rendering="crispEdges">{bars}</svg>'
    return f"<nav>{legend}{strip}</nav>"


def html_page(report: Report, title: str = "Model") -> str:
    """Return a self-contained page for what `check` found, with the graph coloured by placement."""
    heading = escape(f"{title} on {report.device}")
    parts = [f"<h1>{heading}</h1><p>{escape(report.summary)}.</p>", _overview(report.ops)]
    if report.missing:
        gaps = [(g.name, g.cause, f"{g.share:.1%}", g.ops, g.ops_freed, "; ".join(g.reasons)) for g in report.missing]
        headers = ["Kernel or op", "Cause", "Share of elements", "Ops", "Lack nothing else", "Reason"]
        parts += ["<h2>What the device lacks</h2>", _table(headers, gaps)]
    if report.transfers:
        routes = [(source, target, count, byte_size(size)) for source, target, count, size in report.routes()]
        each = [(t.source, t.target, byte_size(t.nbytes), t.what) for t in report.transfers]
        parts += ["<h2>Transfers in each run</h2>", _table(["From", "To", "Copies", "Size"], routes)]
        parts += ["<details><summary>Each copy</summary>", _table(["From", "To", "Size", "For"], each), "</details>"]
    flows = {(flow.block, flow.position): flow for flow in dataflow(report.program)}
    for block, ops in itertools.groupby(report.ops, lambda op: op.block):
        parts.append(f"<h2>Block {block}</h2>")
        if block == 0:
            parts.append(
                "<p>Each row is an op, its result and its kernels. Data flows down; an orange edge crosses devices. "
                "Click the strip above to go to an op.</p>"
            )
        parts.append(_graph(report, list(ops), flows))
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{heading}</title>'
    body = "\n".join(parts)
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<style>{_STYLE}</style></head><body>\n{body}\n</body></html>\n'
    )
