"""ONNX's `Backend` interface, on which `onnx.backend.test` runs. A device is "CPU", or one of Oarlock's by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import oarlock
from oarlock_onnx.translation import translate


def _device(name: str) -> str | None:
    return None if name.partition(":")[0] == "CPU" else name


class Prepared(base.BackendRep):
    def __init__(self, session: oarlock.Session) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        if isinstance(inputs, list | tuple):
            inputs = dict(zip((variable.name for variable in self.session.inputs), inputs, strict=True))
        return base.namedtupledict("Outputs", self.session.outputs)(*self.session.run(inputs))


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> Prepared:
        return Prepared(oarlock.Session(translate(model), _device(device)))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> Any:
        feed = inputs if isinstance(inputs, Mapping) else dict(zip(filter(None, node.input), inputs, strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.asarray(x).dtype), np.shape(x))
            for name, x in feed.items()
        ]
        graph = helper.make_graph([node], "node", declared, [onnx.ValueInfoProto(name=x) for x in node.output if x])
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device).run(feed)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return _device(device) is None or device in oarlock.available_devices()


prepare, run_model, run_node = Backend.prepare, Backend.run_model, Backend.run_node
supports_device, is_compatible = Backend.supports_device, Backend.is_compatible
