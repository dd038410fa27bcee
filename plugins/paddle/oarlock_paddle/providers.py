"""`Program.providers` in a `ProgramDesc`: entries of its op version map, under names that no op has.

Paddle looks up that map only by the names of its own ops.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import oarlock

_MARK = "oarlock.provider"
_LONGEST = 1000


def write(desc: Any, providers: Mapping[str, tuple[str, str]]) -> None:
    for op_type, (package, version) in sorted(providers.items()):
        desc.op_version_map.pair.add(op_name="\n".join([_MARK, package, version, op_type]), op_version={"version": 0})


def read(desc: Any) -> dict[str, tuple[str, str]]:
    providers: dict[str, tuple[str, str]] = {}
    for pair in desc.op_version_map.pair:
        text = pair.op_name if isinstance(pair.op_name, str) else pair.op_name.decode(errors="replace")
        mark, *fields = text.split("\n", 3)
        if mark != _MARK:
            continue
        if len(fields) != 3 or len(text) > _LONGEST or fields[2] in providers:
            raise oarlock.OarlockError(f"the program is damaged: bad record of an op's package, {text[:80]!r}")
        providers[fields[2]] = fields[0], fields[1]
    return providers
