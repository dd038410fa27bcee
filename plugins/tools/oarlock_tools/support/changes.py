"""What a device has gained and lost since an earlier `oarlock ops` wrote its JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import oarlock
from oarlock import OarlockError
from oarlock_tools.support.matrix import OpMatrix

#: By device and op.
Dtypes = dict[str, dict[str, set[str]]]


class Change(NamedTuple):
    device: str
    op: str
    gained: list[str]
    lost: list[str]


def _is_dtypes(item: Any) -> bool:
    return isinstance(item, list | dict) and all(isinstance(name, str) and name in oarlock.ALL_DTYPES for name in item)


def _is_column(item: Any) -> bool:
    return isinstance(item, dict) and all(map(_is_dtypes, item.values()))


def read_earlier(path: str | os.PathLike[str], devices: Collection[str]) -> Dtypes:
    """Read what `--json` or `--format json` printed. One device's `--json` does not name it, so `devices` must."""
    with oarlock.blame(f"cannot read {os.fspath(path)!r}"):
        stored = json.loads(Path(path).read_bytes())
        if isinstance(stored, dict) and stored and all(map(_is_column, stored.values())):
            return {device: {op: set(found) for op, found in column.items()} for device, column in stored.items()}
        if not _is_column(stored):
            raise OarlockError("expected what `oarlock ops --json` prints: dtypes by op, or those by device")
        if len(devices) != 1:
            raise OarlockError("it lists the ops of one device, so say which with --device")
        return {device: {op: set(found) for op, found in stored.items()} for device in devices}


def changes(earlier: Dtypes, matrix: OpMatrix, only: Collection[str] = (), dtype: str | None = None) -> list[Change]:
    """Compare each device of the matrix, within the ops and the dtype that it was asked about."""
    places = {oarlock.find_device(name): name for name in earlier if name not in matrix.devices and _exists(name)}
    wanted, found = {oarlock.dtype_name(dtype)} if dtype else oarlock.ALL_DTYPES, []
    for device, now in matrix.devices.items():
        name = device if device in earlier else places.get(oarlock.find_device(device))
        if name is None:
            raise OarlockError(f"the earlier list has no device {device!r}; it has {', '.join(map(repr, earlier))}")
        for op in sorted(only or earlier[name].keys() | now.keys()):
            before, after = earlier[name].get(op, set()) & wanted, set(now.get(op, ()))
            if before != after:
                found.append(Change(device, op, sorted(after - before), sorted(before - after)))
    return found


def _exists(device: str) -> bool:
    return device.partition(":")[0] in {name.partition(":")[0] for name in oarlock.available_devices()}
