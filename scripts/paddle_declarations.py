"""Records how Paddle declares its ops, for reading and saving models.

Run it with a Python that has Paddle 2.6.2, and then with one that has the newest release, which adds its attributes.
"""

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
import json
from pathlib import Path
from typing import Any

import paddle
from paddle.base import core
from paddle.base.proto import framework_pb2

TARGET = Path(__file__).resolve().parents[1] / "plugins/paddle/oarlock_paddle/declarations.json"


def declaration(proto: Any) -> dict[str, Any]:
    """Return an op's declaration in the notation of `oarlock_paddle.declarations`."""

    def slots(declared: Any) -> str:
        return " ".join(slot.name + "?" * (slot.dispensable or slot.quant) for slot in declared)

    defaults = core.get_op_attrs_default_value(proto.type.encode())
    attrs = [
        f"{attr.name}:{framework_pb2.AttrType.Name(attr.type)}"
        + "?" * (attr.name in defaults)
        + "&" * attr.support_tensor
        for attr in proto.attrs
        if not attr.name.startswith(("op_role", "op_namescope", "op_callstack", "op_device", "with_quant_attr"))
    ]
    return {"inputs": slots(proto.inputs), "outputs": slots(proto.outputs), "attrs": " ".join(attrs)}


def baseline(declared: dict[str, Any]) -> dict[str, dict[str, Any]]:
    ops = {name: {} for name in core.get_all_op_names()} | declared
    for name in declared:
        if extras := core.get_op_extra_attrs(name):
            ops[name]["extra"] = " ".join(sorted(extras))
    for name, version in core.get_op_version_map().items():
        ops.setdefault(name, {})["version"] = version.version_id()
    return ops


def with_later_attrs(declared: dict[str, Any]) -> dict[str, dict[str, Any]]:
    ops: dict[str, dict[str, Any]] = json.loads(TARGET.read_bytes())
    for name in declared.keys() & ops.keys():
        old, new = (
            {attr.partition(":")[0] for attr in row.get("attrs", "").split()} for row in (ops[name], declared[name])
        )
        if added := new - old - set(ops[name].get("extra", "").split()):
            ops[name]["later"] = " ".join(sorted(added))
    return ops


def main() -> None:
    protos = map(framework_pb2.OpProto.FromString, core.get_all_op_protos())
    declared = {proto.type: declaration(proto) for proto in protos}
    ops = baseline(declared) if paddle.__version__ == "2.6.2" else with_later_attrs(declared)
    rows = [f"{json.dumps(name)}: {json.dumps(ops[name])}" for name in sorted(ops)]
    TARGET.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
