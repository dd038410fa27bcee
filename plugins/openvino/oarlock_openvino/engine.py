"""The engine: its options, and which calls it takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock
from oarlock import Call, OarlockError, Subgraph, is_static
from oarlock_openvino.builders import BUILDERS
from oarlock_openvino.builders.table import ANY
from oarlock_openvino.cache import ModelCache
from oarlock_openvino.network import is_ordinary

_PRECISIONS = ("f32", "bf16", "f16")
_COMPOSITES = ("AUTO", "HETERO", "MULTI", "BATCH")
_MAX_RANK = 8


class OpenVino(oarlock.Engine):
    def __init__(self, options: Mapping[str, str]) -> None:
        if unknown := sorted(options.keys() - {"device", "precision"}):
            raise OarlockError(f"unknown option {unknown[0]!r}; the options are device, precision and min_ops")
        self._device, self._precision = options.get("device", "CPU").upper(), options.get("precision", "f32")
        if self._precision not in _PRECISIONS:
            raise OarlockError(f"precision must be one of {', '.join(_PRECISIONS)}, found {self._precision!r}")

    def declines(self, call: Call) -> str | None:
        builder = BUILDERS.get(call.spec.name)
        if builder is None:
            return "OpenVINO has no operation that computes the same"
        if call.dtype not in builder.dtypes:
            return f"OpenVINO does not compute it exactly in {call.dtype}"
        for value in (*call.operands, *call.outputs):
            if value.dtype not in ANY:
                return f"OpenVINO does not compute in {value.dtype}"
            if value.ndim > _MAX_RANK:
                return f"a tensor has more than {_MAX_RANK} axes"
            if any(is_static(size) and size == 0 for size in value.shape):
                return "a tensor is empty"
            if value.constant is not None and not is_ordinary(value.constant):
                if value.dtype != "float32":
                    return "a constant is too large an integer"
                if not builder.ieee or np.isnan(value.constant).any():  # it simplifies arithmetic with a NaN away
                    return "a constant is not finite"
        return builder.declines(call)

    def load(self, subgraph: Subgraph, threads: int | None) -> Any:
        # Left to itself, OpenVINO takes bf16 on some x86 processors, and f16 on ARM and on GPUs.
        settings: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": self._precision}
        # AUTO, HETERO and MULTI may hand any part to the CPU.
        on_cpu = settings | {
            "ENABLE_CPU_PINNING": False,  # or every process would crowd onto the first cores
            "SNIPPETS_MODE": "DISABLE",  # its code generator miscompiles chains such as abs(x / y)
            **({"INFERENCE_NUM_THREADS": threads} if threads else {}),
        }
        if self._device.partition(".")[0] == "CPU":
            settings = on_cpu
        elif self._device.partition(":")[0] in _COMPOSITES:
            settings["DEVICE_PROPERTIES"] = {"CPU": on_cpu}
        return ModelCache(subgraph, self._device, settings).runner
