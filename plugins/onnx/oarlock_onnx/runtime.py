"""The calls that ONNX Runtime's clients make. `oarlock exec` offers this module as `onnxruntime`."""

from __future__ import annotations

import enum
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import onnx

import oarlock
from oarlock import Array, OarlockError, blame
from oarlock_onnx.files import contents
from oarlock_onnx.translation import parse, translate

__all__ = ["ExecutionMode", "GraphOptimizationLevel", "InferenceSession", "NodeArg", "RunOptions", "SessionOptions"]
__all__ += ["get_all_providers", "get_available_providers", "get_device", "set_default_logger_severity"]

_PROVIDER = "CPUExecutionProvider"
#: `oarlock exec --device` sets it.
_DEVICE_VARIABLE = "OARLOCK_PADDLE_DEVICE"

GraphOptimizationLevel = enum.Enum(
    "GraphOptimizationLevel", "ORT_DISABLE_ALL ORT_ENABLE_BASIC ORT_ENABLE_EXTENDED ORT_ENABLE_ALL"
)
ExecutionMode = enum.Enum("ExecutionMode", "ORT_SEQUENTIAL ORT_PARALLEL")


class SessionOptions:
    """Only `intra_op_num_threads` has an effect. The other settings change no result, and are taken as they come."""

    intra_op_num_threads = inter_op_num_threads = 0
    graph_optimization_level = GraphOptimizationLevel["ORT_ENABLE_ALL"]
    execution_mode = ExecutionMode["ORT_SEQUENTIAL"]

    def add_session_config_entry(self, key: str, value: str) -> None:
        """These too only tune ONNX Runtime."""


class RunOptions:
    """Its settings concern logging."""


class NodeArg(NamedTuple):
    name: str
    type: str
    #: Each size is a number, a name, or None if the model says nothing.
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


def _described(info: onnx.ValueInfoProto) -> NodeArg:
    kind = info.type.tensor_type
    shape = [size.dim_value if size.HasField("dim_value") else size.dim_param or None for size in kind.shape.dim]
    return NodeArg(info.name, f"tensor({onnx.TensorProto.DataType.Name(kind.elem_type).lower()})", shape)


def _require_provider(providers: Sequence[Any] | None) -> None:
    names = [each if isinstance(each, str) else each[0] for each in providers or [_PROVIDER]]
    if _PROVIDER not in names:
        raise OarlockError(f"the providers {names} are not available; choose a device with `oarlock exec --device`")


def get_available_providers() -> list[str]:
    return [_PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Oarlock logs nothing."""


class InferenceSession:
    """A model, by its path or its bytes, on Oarlock's default device or on `device`. `session` is Oarlock's own."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Any = None,
        *,
        device: str | None = None,
        disabled_optimizers: Any = None,
    ) -> None:
        device = device or os.environ.get(_DEVICE_VARIABLE)
        if not device:
            _require_provider(providers)
        path = None if isinstance(path_or_bytes, bytes) else Path(path_or_bytes)
        with blame(f"cannot load {str(path)!r}" if path else "cannot load the model"):
            model = parse(contents(path) if path else bytes(path_or_bytes))  # type: ignore[arg-type]
            program = translate(model, path and path.parent)
        self._options = sess_options or SessionOptions()
        threads = min(max(self._options.intra_op_num_threads, 0), oarlock.usable_cores())
        self.session = oarlock.Session(program, device, threads=threads or None)
        self._inputs = [_described(info) for info in model.graph.input if info.name not in program.params]
        self._outputs = list(map(_described, model.graph.output))
        about = model.producer_name, model.graph.name, model.domain, model.doc_string, model.model_version
        self._metadata = ModelMetadata(*about, {entry.key: entry.value for entry in model.metadata_props})

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Array]:
        return self.session.run(input_feed, output_names or None)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(self, providers: Sequence[Any] | None = None, provider_options: Any = None) -> None:
        _require_provider(providers)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back to."""
