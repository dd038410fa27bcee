"""Turns a `ModelProto` into a `Program`."""

from __future__ import annotations

from collections import ChainMap
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto, defs

import oarlock
from oarlock import Array, Block, OarlockError, Op, Program, Variable, VarKind, blame
from oarlock.extend import find_op_info, listing
from oarlock_onnx.inlining import DEFAULT_DOMAINS, inlined, nodes_of, schema_of
from oarlock_onnx.schemas import DEFINITIONS, NEWEST, OLDEST
from oarlock_onnx.tensors import array_of, attribute_value, constant_of, dtype_of

#: What ONNX Runtime wrote in the default domain before ONNX had it: the op that it became, and that op's first opset.
_EARLY = {"LayerNormalization": ("LayerNormalization", 17), "SimplifiedLayerNormalization": ("RMSNormalization", 23)}
_CONTAINER_OPS = {
    "SequenceConstruct",
    "SequenceEmpty",
    "SequenceErase",
    "SequenceInsert",
    "SplitToSequence",
    "Optional",
}

#: What a graph's ops can read, by the names that the file gives them.
Names = ChainMap[str, Variable]


def parse(data: bytes) -> ModelProto:
    try:
        return ModelProto.FromString(data)
    except DecodeError as error:
        raise OarlockError(f"the ONNX model is truncated or damaged ({error}); download or export it again") from error


def _opset(model: ModelProto) -> int:
    versions = [entry.version for entry in model.opset_import if entry.domain in DEFAULT_DOMAINS]
    if not model.HasField("graph") or not model.opset_import:
        raise OarlockError("the ONNX model is truncated or damaged: it has no graph, or no opset")
    newest = min(NEWEST, defs.onnx_opset_version())
    if not OLDEST <= (version := max(versions, default=newest)) <= newest:
        raise OarlockError(f"it uses opset {version}, and those from {OLDEST} to {newest} are supported")
    return int(version)


def translate(model: ModelProto, folder: Path | None = None) -> Program:
    """Return a model as a program. `folder` is where its external data is."""
    import oarlock_onnx.operators  # noqa: F401  (it fills DEFINITIONS)

    opset = _opset(model)
    model = inlined(model, opset)
    ours = {node.op_type for node in nodes_of(model.graph) if node.domain in DEFAULT_DOMAINS} - {"Constant"}
    if unknown := [
        name for name in ours if name not in _EARLY and not (name in DEFINITIONS and schema_of(name, opset))
    ]:
        raise OarlockError(
            f"these ONNX ops are not supported in opset {opset}: {listing(sorted(map(str, unknown)), 500)}"
        )
    translation = _Translation(opset, folder)
    translation.graph(model.graph, 0, ChainMap())
    program, main = translation.program, translation.program.blocks[0]
    program.inputs, program.outputs, main.parameters, main.results = main.parameters, main.results, [], []
    for name in program.inputs:
        if main.variables[name].kind != VarKind.TENSOR:
            raise OarlockError(f"the input {name!r} is a sequence, a map or an optional; a run takes only tensors")
    return program


def _declared(name: str, info: ValueInfoProto) -> Variable:
    if info.type.WhichOneof("value") not in ("tensor_type", None):
        return Variable(name, kind=VarKind.TENSOR_ARRAY)
    kind = info.type.tensor_type
    shape = tuple(max(size.dim_value, -1) if size.HasField("dim_value") else -1 for size in kind.shape.dim)
    with blame(repr(info.name)):
        return Variable(name, dtype_of(kind.elem_type or 1), shape, any_rank=not kind.HasField("shape"))


class _Translation:
    def __init__(self, opset: int, folder: Path | None) -> None:
        self.program = Program()
        self._opset, self._folder = opset, folder

    def graph(self, graph: GraphProto, block: int, outer: Names) -> None:
        names, own = outer.new_child(), self.program.blocks[block]
        oarlock.require(not graph.sparse_initializer, "sparse initializers are not supported")
        for tensor in graph.initializer:
            self._weight(tensor.name, array_of(tensor, self._folder), block, names)
        weights = set(names.maps[0])  # an input that has an initializer is a weight, which `params=` can replace
        for info in (info for info in graph.input if info.name not in weights):
            own.parameters.append(self._define(info.name, _declared(self._name(info.name, block), info), block, names))
        for index, node in enumerate(graph.node):
            with blame(f"node {index} ({node.op_type!r})"):
                self._node(node, block, names)
        own.results = [self._find(info.name, names).name for info in graph.output]
        for info in graph.output if block == 0 else ():
            variable, declared = names[info.name], _declared(info.name, info)
            if not variable.persistable and info.name not in own.parameters:
                variable.dtype, variable.shape, variable.any_rank = declared.dtype, declared.shape, declared.any_rank

    @staticmethod
    def _name(name: str, block: int) -> str:
        """Subgraphs may use one name for different things, and their weights all go in block 0."""
        oarlock.require(isinstance(name, str), f"the name {name!r} is not Unicode text")
        return f"{name}@{block}" if block else name

    def _define(self, name: str, variable: Variable, block: int, names: Names) -> str:
        variables = self.program.blocks[0 if variable.persistable else block].variables
        if name in names.maps[0] or variable.name in variables or variable.name in self.program.blocks[0].variables:
            raise OarlockError(f"the name {name!r} is given to two values")
        names[name] = variables[variable.name] = variable
        return variable.name

    def _weight(self, name: str, array: Array, block: int, names: Names) -> None:
        variable = Variable(self._name(name, block), array.dtype.name, array.shape, persistable=True)
        self.program.params[self._define(name, variable, block, names)] = array

    @staticmethod
    def _find(name: str, names: Names) -> Variable:
        if name not in names:
            raise OarlockError(f"it reads {name!r}, which is not defined before it")
        return names[name]

    def _attribute(self, attribute: AttributeProto, block: int, names: Names) -> Any:
        if attribute.type == AttributeProto.GRAPH:
            self.program.blocks.append(Block(parent=block))
            self.graph(attribute.g, inner := len(self.program.blocks) - 1, names)
            return inner
        return attribute_value(attribute, self._folder)

    def _node(self, node: NodeProto, block: int, names: Names) -> None:
        attrs = {attribute.name: self._attribute(attribute, block, names) for attribute in node.attribute}
        oarlock.require(len(attrs) == len(node.attribute), "an attribute is given twice")
        if node.domain in DEFAULT_DOMAINS and node.op_type == "Constant":
            oarlock.require(len(attrs) == len(node.output) == 1, "it must have one attribute and one output")
            self._weight(node.output[0], constant_of(*attrs.popitem()), block, names)
            return
        read = [self._find(name, names) if name else None for name in node.input]
        op_type = self._op_type(node, attrs)
        written = [
            self._define(name, Variable(self._name(name, block), any_rank=True, kind=kind), block, names)
            if name
            else ""
            for name, kind in zip(node.output, self._kinds(node, read, attrs), strict=False)
        ]
        info = oarlock.find_operator(op_type, attrs).info if find_op_info(op_type) else None
        inputs = _slots([x.name if x else "" for x in read], info and info.inputs, "X")
        self.program.blocks[block].ops.append(Op(op_type, inputs, _slots(written, info and info.outputs, "Out"), attrs))

    def _op_type(self, node: NodeProto, attrs: dict[str, Any]) -> str:
        if node.domain in DEFAULT_DOMAINS:
            oarlock.require(not {"op_version", "num_results"} & attrs.keys(), "an attribute's name is reserved")
            op_type, since = _EARLY.get(node.op_type, (node.op_type, OLDEST))
            attrs |= {"op_version": max(self._opset, since), "num_results": len(node.output)}
            if node.op_type == "Optional":  # the type of what it does not hold
                attrs.pop("type", None)
            return op_type
        if find_op_info(f"{node.domain}.{node.op_type}"):
            return f"{node.domain}.{node.op_type}"
        # A built-in op of the same name is another op.
        if find_op_info(node.op_type) and oarlock.provider(node.op_type) in ("oarlock", "oarlock-onnx"):
            return f"{node.domain}.{node.op_type}"
        return str(node.op_type)

    def _kinds(self, node: NodeProto, read: list[Variable | None], attrs: dict[str, Any]) -> list[str]:
        """Return whether each output is a tensor. `Identity` must know, to pass on a sequence."""
        if node.op_type in _CONTAINER_OPS:
            kinds: list[str] = [VarKind.TENSOR_ARRAY]
        elif node.op_type in ("Identity", "Loop"):
            kinds = [x.kind for x in read[2 * (node.op_type == "Loop") :] if x]
        elif (
            node.op_type == "If"
            and isinstance(index := attrs.get("then_branch"), int)
            and 0 < index < len(self.program.blocks)
        ):
            branch = self.program.blocks[index]
            kinds = [branch.variables.get(name, Variable(name)).kind for name in branch.results]
        else:
            kinds = []
        return kinds + [VarKind.TENSOR] * len(node.output)


def _slots(names: list[str], declared: Any, stem: str) -> dict[str, list[str]]:
    """Give variables to slots by position. An op that is not installed gets numbered ones."""
    if declared is None:
        return {f"{stem}{number}": [name] for number, name in enumerate(names) if name}
    slots = [slot for slot in declared.values() if not slot.is_auxiliary]
    if slots and slots[-1].is_list:
        rest = [name or oarlock.EMPTY_NAME for name in names[len(slots) - 1 :]]
        return {slot.name: [name] for slot, name in zip(slots[:-1], names, strict=False) if name} | {
            slots[-1].name: rest
        }
    if any(names[len(slots) :]):
        raise OarlockError(f"it has {len(names)} {'inputs' if stem == 'X' else 'outputs'}, and takes {len(slots)}")
    return {slot.name: [name] for slot, name in zip(slots, names, strict=False) if name}
