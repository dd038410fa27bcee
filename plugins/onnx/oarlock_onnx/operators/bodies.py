"""Ops that ONNX defines by a function of other ops. A body may depend on its inputs' types, so lowering expands it."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import FunctionProto, NodeProto, TypeProto, defs, helper

import oarlock
from oarlock import Value, blame, require
from oarlock_onnx.operators.common import ints
from oarlock_onnx.schemas import NEWEST, applied, defines
from oarlock_onnx.tensors import attribute_value, constant_of

#: The inputs whose sizes a body is written for. It takes the others at any size.
_SIZED = {("CausalConvWithState", 1)}


def _type(x: Value | None, sized: bool) -> TypeProto:
    if x is None:
        return TypeProto()
    shape = [int(size) if sized else None for size in x.shape]
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)), shape)


def _body(schema: Any, node: NodeProto, inputs: Iterable[Value | None]) -> tuple[FunctionProto, int]:
    """Return a node's function, and the opset in which that is written."""
    general, special = schema.function_opset_versions, schema.context_dependent_function_opset_versions
    opset = max(version for version in (*general, *special) if version <= NEWEST)
    if opset in general:
        return FunctionProto.FromString(schema.get_function_with_opset_version(opset)), opset
    types = [_type(x, (schema.name, at) in _SIZED).SerializeToString() for at, x in enumerate(inputs)]
    text = schema.get_context_dependent_function_with_opset_version(opset, node.SerializeToString(), types)
    require(text, "ONNX does not define it for these inputs and attributes")
    return FunctionProto.FromString(text), opset


def _trace(nodes: Iterable[NodeProto], values: dict[str, Any], outer: dict[str, Any], opset: int) -> None:
    """Add the nodes' outputs to `values`. `outer` has the attributes that theirs may refer to."""
    for node in nodes:
        found = {x.name: outer.get(x.ref_attr_name) if x.ref_attr_name else x for x in node.attribute}
        attrs = {name: attribute_value(x, None) for name, x in found.items() if x is not None}
        inputs = [values[name] if name else None for name in node.input]
        with blame(f"{node.op_type} in its definition"):
            if node.op_type == "Constant":
                results = [oarlock.constant(constant_of(*attrs.popitem()))]
            else:
                results = applied(defs.get_schema(node.op_type, opset), inputs, attrs, len(node.output))
        values.update(zip(node.output, results, strict=False))


def expanded(op_type: str, *inputs: Value | None, op_version: int, num_results: int, **attrs: Any) -> tuple[Any, ...]:
    schema: Any = defs.get_schema(op_type, op_version)
    outer = {
        name: helper.make_attribute(name, value, attr_type=kind.type.value)
        for name, kind in schema.attributes.items()
        if (value := attrs[name]) is not None
    }
    inputs = inputs[: max(at for at, x in enumerate(inputs) if x is not None) + 1]
    names = ["" if x is None else slot.name for x, slot in zip(inputs, schema.inputs, strict=False)]
    outputs = [slot.name for slot in schema.outputs[:num_results]]
    body, opset = _body(schema, NodeProto(input=names, output=outputs, attribute=outer.values()), inputs)
    values = dict.fromkeys(body.input) | dict(zip(body.input, inputs, strict=False))
    _trace(body.node, values, outer, opset)
    return tuple(values.get(name) for name in body.output[:num_results])


def _expands(op_type: str, *inputs: Any, **attrs: Any) -> None:
    defines(op_type, *inputs, **attrs)(functools.partial(expanded, op_type))


_HEADS, _LABELS = (1, 2, 3, 4), ints(2, 0)
_expands("Bernoulli")
_expands("CausalConvWithState", (1, 2, 5), (2, 1, 3))
_expands("CenterCropPad", (2, 5), ints(3, 3))
_expands("GeGLU")
_expands("GroupedMatMul", (2, 3), (3, 3, 4), _LABELS[:, None])
_expands("GroupNormalization", _HEADS, (2,), (2,), num_groups=2)
_expands("MeanVarianceNormalization", _HEADS)
_expands("NegativeLogLikelihoodLoss", (2, 3), _LABELS)
_expands("RotaryEmbedding", _HEADS, (1, 3, 2), (1, 3, 2))
_expands("SoftmaxCrossEntropyLoss", (2, 3), _LABELS)
_expands("SwiGLU")
for _shape in "Blackman", "Hamming", "Hann":
    _expands(f"{_shape}Window", np.array(5))
