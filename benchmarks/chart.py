"""Draws docs/performance.svg from the last column of the first table in docs/performance.md."""

import html
from pathlib import Path
from statistics import geometric_mean

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
LEFT, UNIT, TOP, ROW = 170, 400, 46, 20


def ratios() -> dict[str, float]:
    table = next(part for part in PAGE.read_text(encoding="utf-8").split("\n\n") if part.startswith("|"))
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
    found = {row[0].partition(" (")[0]: float(row[-1]) for row in rows}
    return found | {"Geometric mean": geometric_mean(found.values())}


def render() -> str:
    found = ratios()
    width, height = LEFT + round(UNIT * max(1, *found.values())) + 60, TOP + ROW * len(found) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        '<text x="10" y="18" font-weight="bold">Time on cpu, as a share of the fastest peer</text>',
        f'<line x1="{LEFT + UNIT}" x2="{LEFT + UNIT}" y1="{TOP - 4}" y2="{height - 8}" stroke="#999"/>',
        f'<text x="{LEFT + UNIT}" y="{TOP - 9}" text-anchor="middle">as fast</text>',
    ]
    for index, (name, ratio) in enumerate(found.items()):
        y, length = TOP + ROW * index, round(UNIT * ratio)
        colour = "#444" if index == len(found) - 1 else "#e0590b" if ratio > 1 else "#1f77c4"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{html.escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 4}" fill="{colour}"/>',
            f'<text x="{LEFT + length - 5}" y="{y + 12}" text-anchor="end" fill="white">{ratio:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(render(), encoding="utf-8")
