"""The matrix of ops by device and dtype."""

from __future__ import annotations

import csv
import functools
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import oarlock
from oarlock_tools.support import deriving

#: How an op runs, from best to worst, and the mark for it in a table.
MARKS = {"own": "", "no kernel needed": "", "decomposed": "dec:", "numpy": "np:", "engine": "eng:"}
LEGEND = (
    "Unmarked dtypes use the device's own kernels, or need none. After dec: other kernels of the device stand in for "
    "one, and after np: a device with host memory runs a NumPy kernel. After eng: the engine takes all or part of the "
    "op. f, bf, i, u and c are float, bfloat, int, uint and complex. ints are the integers but for u16, u32 and u64."
)
_FAMILIES = {
    "floats": oarlock.FLOATS,
    "integers": oarlock.INTEGERS,
    "ints": oarlock.INTEGERS & oarlock.USUAL_DTYPES,
    "complex": oarlock.COMPLEX,
}


def short_dtypes(dtypes: Collection[str]) -> str:
    """Return dtypes as "floats i64", or "all"."""
    if set(dtypes) == oarlock.ALL_DTYPES:
        return "all"
    whole = [name for name, family in _FAMILIES.items() if family <= set(dtypes)]
    whole = [name for name in whole if name != "ints" or "integers" not in whole]
    rest = sorted(set(dtypes).difference(*(_FAMILIES[name] for name in whole)))
    return " ".join(
        whole + [x if x == "bool" else x[: 1 + (x == "bfloat16")] + "".join(filter(str.isdigit, x)) for x in rest]
    )


@functools.cache
def _cell(*hows: tuple[str, str]) -> str:
    marked = {mark: [dtype for dtype, how in hows if MARKS[how] == mark] for mark in MARKS.values()}
    return "; ".join(f"{mark} {short_dtypes(found)}".strip() for mark, found in marked.items() if found) or "-"


@dataclass
class OpMatrix:
    devices: dict[str, deriving.Column]

    def dtypes(self, device: str) -> dict[str, list[str]]:
        return {op: list(hows) for op, hows in self.devices[device].items()}

    def rows(self) -> list[list[str]]:
        """Return each op with a summary for each device."""
        listed = sorted({op for column in self.devices.values() for op in column})
        return [[op, *(_cell(*column.get(op, {}).items()) for column in self.devices.values())] for op in listed]

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["op", "device", "dtype", "how"])
        for device, column in self.devices.items():
            writer.writerows((op, device, *pair) for op, hows in column.items() for pair in hows.items())
        return text.getvalue()

    def markdown(self) -> str:
        infos = oarlock.op_info_map()
        lines = [["Op", "Does", *(f"`{device}`" for device in self.devices)], ["---"] * (len(self.devices) + 2)]
        for op, *cells in self.rows():
            does = infos[op].comment.partition("\n")[0].replace("|", r"\|").replace("*", r"\*")
            lines.append([f"`{op}`", does, *cells])
        return f"{LEGEND}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ops(
    devices: str | Sequence[str] | None = None,
    dtype: str | None = None,
    *,
    only: Collection[str] | None = None,
    deny: Collection[str] = (),
    engine: str | None = None,
    processes: int = 1,
    model_format: str | None = None,
) -> OpMatrix:
    """Return how ops run without fallback: on some devices or all, in one dtype or all, the ops in `only` or all."""
    wanted = oarlock.ALL_DTYPES if dtype is None else {oarlock.dtype_name(dtype)}
    matrix, only = OpMatrix({}), [only] if isinstance(only, str) else only
    for device in [devices] if isinstance(devices, str) else devices or oarlock.available_devices():
        cells = deriving.column(device, deny, only, engine, processes, model_format).items()
        chosen = {op: {name: how for name, how in hows.items() if name in wanted} for op, hows in cells}
        matrix.devices[device] = {op: hows for op, hows in chosen.items() if hows}
    return matrix
