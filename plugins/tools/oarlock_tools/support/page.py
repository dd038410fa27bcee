"""The matrix as one HTML page that fetches nothing, with a search box and filters."""

from __future__ import annotations

from html import escape

import oarlock
from oarlock_tools.support.matrix import MARKS, OpMatrix

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 0 auto; max-width: 1500px;
       padding: 0 24px 48px }
h1 { font-size: 22px } table { border-collapse: collapse; width: 100% } small { display: block; color: #5b6675 }
form { position: sticky; top: 0; background: #fff; padding: 10px 0; border-bottom: 1px solid #e3e7ec }
input, select { font: inherit; padding: 4px; margin-right: 10px }
th, td { text-align: left; padding: 4px 16px 4px 0; border-bottom: 1px solid #e3e7ec; vertical-align: top }
span { display: inline-block; margin: 1px; padding: 0 5px; border-radius: 4px; background: #dcebf8 }
[data-how=decomposed] { background: #d5f2ec; font-style: italic } [data-how=numpy] { background: #e9e0f7;
       text-decoration: underline } [data-how=engine] { background: #f6edc4; font-weight: 600 }
[data-how="no kernel needed"] { background: #eceff2 } [hidden] { display: none }
"""
# Names come from plugins, so they are in the markup, escaped, and never in this script.
_SCRIPT = """
const form = document.forms[0], rows = [...document.querySelectorAll("tbody tr")];
function update() {
  const words = form.words.value.toLowerCase().split(/\\s+/), { device, dtype, how } = form;
  for (const cell of document.querySelectorAll("[data-device]"))
    cell.hidden = device.value !== "" && cell.dataset.device !== device.value;
  for (const row of rows) {
    const marks = [...row.querySelectorAll("span")], text = row.cells[0].textContent.toLowerCase();
    for (const mark of marks)
      mark.hidden = mark.parentNode.hidden || !["", mark.textContent].includes(dtype.value)
        || !["", mark.dataset.how].includes(how.value);
    row.hidden = marks.every(mark => mark.hidden) || !words.every(word => text.includes(word));
  }
  form.count.value = `${rows.filter(row => !row.hidden).length} of ${rows.length} ops`;
}
form.oninput = update;
form.onsubmit = () => false;
update();
"""


def _choice(name: str, anything: str, options: list[str]) -> str:
    listed = "".join(f"<option>{escape(option)}</option>" for option in options)
    return f'<select name="{name}" aria-label="{name}"><option value="">{anything}</option>{listed}</select>'


def _row(op: str, comment: str, matrix: OpMatrix) -> str:
    cells = [f"<th>{escape(op)} <small>{escape(comment.partition(chr(10))[0])}</small></th>"]
    for device, column in matrix.devices.items():
        marks = (f'<span data-how="{how}">{dtype}</span>' for dtype, how in column.get(op, {}).items())
        cells.append(f'<td data-device="{escape(device)}">{" ".join(marks)}</td>')
    return f"<tr>{''.join(cells)}</tr>"


def matrix_page(matrix: OpMatrix) -> str:
    """Return a self-contained page of what `ops` found."""
    infos, title = oarlock.op_info_map(), escape(f"Oarlock's operators on {', '.join(matrix.devices)}")
    listed = sorted({op for column in matrix.devices.values() for op in column})
    dtypes = sorted({dtype for column in matrix.devices.values() for hows in column.values() for dtype in hows})
    legend = " ".join(f'<span data-how="{how}">{how}</span>' for how in MARKS)
    heads = "".join(f'<th data-device="{escape(device)}">{escape(device)}</th>' for device in matrix.devices)
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta name="viewport" content="width=device-width"><title>{title}</title><style>{_STYLE}</style></head>',
        f"<body><h1>{title}</h1><p>Each op runs without fallback in the dtypes shown. Its kernels are: {legend}</p>",
        '<form><input type="search" name="words" placeholder="Search ops" aria-label="Search ops">',
        _choice("device", "Any device", list(matrix.devices)),
        _choice("dtype", "Any dtype", dtypes),
        _choice("how", "Any kernels", list(MARKS)),
        f'<output name="count"></output></form><table><thead><tr><th>Op</th>{heads}</tr></thead><tbody>',
        *(_row(op, infos[op].comment, matrix) for op in listed),
        f"</tbody></table><script>{_SCRIPT}</script></body></html>\n",
    ]
    return "\n".join(parts)
