"""Paddle 1's predictor, whose `run` takes and returns `PaddleTensor`s."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock import Array
from oarlock_paddle import inference
from oarlock_paddle.inference.errors import ArgumentError, ArgumentTypeError

from .._missing import other_names

AnalysisConfig = inference.Config


class CPUPlace:
    """The host."""


class PaddleBuf:
    def __init__(self, array: Array) -> None:
        self._array = array

    def _elements(self, dtype: str) -> list[Any]:
        if self._array.dtype != dtype:
            raise ArgumentTypeError(f"the tensor holds {self._array.dtype}, not {dtype}")
        return list(self._array.ravel().tolist())

    def int64_data(self) -> list[int]:
        return self._elements("int64")

    def int32_data(self) -> list[int]:
        return self._elements("int32")

    def float_data(self) -> list[float]:
        return self._elements("float32")


class PaddleTensor:
    def __init__(self, data: Array, name: str = "", lod: Sequence[Sequence[int]] = (), copy: bool = True) -> None:
        array = np.array(data)
        self.data, self.shape, self.name, self.lod = PaddleBuf(array), list(array.shape), name, list(lod)

    def as_ndarray(self) -> Array:
        if np.prod(self.shape) != self.data._array.size:
            raise ArgumentError(f"the shape {self.shape} does not fit the tensor's {self.data._array.size} elements")
        return self.data._array.reshape(self.shape)


class PaddlePredictor:
    def __init__(self, config: inference.Config) -> None:
        self._predictor = predictor = inference.create_predictor(config)
        self.get_input_names, self.get_output_names = predictor.get_input_names, predictor.get_output_names
        self.get_input_tensor, self.get_output_tensor = predictor.get_input_handle, predictor.get_output_handle
        self.zero_copy_run = predictor.run

    def run(self, inputs: Sequence[PaddleTensor]) -> list[PaddleTensor]:
        """As in Paddle, inputs go by position, whatever their names."""
        if len(inputs) != len(names := self.get_input_names()):
            raise ArgumentError(f"expected the {len(names)} inputs {names}, found {len(inputs)}")
        for handle, given in zip(map(self.get_input_tensor, names), inputs, strict=True):
            handle.copy_from_cpu(given.as_ndarray())
            handle.set_lod(given.lod)
        self._predictor.run()
        outputs = {name: self.get_output_tensor(name) for name in self.get_output_names()}
        return [PaddleTensor(handle.copy_to_cpu(), name, handle.lod()) for name, handle in outputs.items()]


create_paddle_predictor = PaddlePredictor
__getattr__ = other_names(__name__)
