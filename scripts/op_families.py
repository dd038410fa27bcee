"""Write the Paddle plugin's families.json, which says which module declares each op."""

import importlib
import json
import pkgutil
from pathlib import Path

import oarlock
from oarlock_paddle import operators

INDEX = Path(operators.__file__).parent.with_name("families.json")


def render() -> str:
    found, seen = {}, set()
    for module in pkgutil.iter_modules(operators.__path__):
        held = oarlock.collect(oarlock.Operator, importlib.import_module(f"{operators.__name__}.{module.name}"))
        if types := {op.type for op in held} - seen:
            found[module.name] = " ".join(sorted(types))
            seen |= types
    return json.dumps(found, indent=2) + "\n"


if __name__ == "__main__":
    INDEX.write_text(render(), encoding="utf-8")
