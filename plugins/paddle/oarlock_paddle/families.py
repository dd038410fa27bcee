"""Each module of `operators` is imported when one of its ops is needed. `make docs` lists them in `families.json`."""

from __future__ import annotations

import importlib
import json
from pathlib import Path

import oarlock


def _family(module: str, types: list[str]) -> oarlock.OperatorFamily:
    def declare() -> list[oarlock.Operator]:
        found = oarlock.collect(oarlock.Operator, importlib.import_module(f"oarlock_paddle.operators.{module}"))
        return [op for op in found if op.type in types]

    return oarlock.OperatorFamily({*types, *(f"{name}_grad" for name in types)}.__contains__, declare)


_listed = json.loads(Path(__file__).with_suffix(".json").read_bytes())
FAMILIES = [_family(module, types.split()) for module, types in _listed.items()]
