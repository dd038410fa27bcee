"""`Predictor`: a session, with handles for its inputs and outputs."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence

import oarlock
from oarlock_paddle.inference.config import Config
from oarlock_paddle.inference.errors import ArgumentError, ArgumentTypeError, StateError, as_model_error
from oarlock_paddle.inference.redirect import DEVICE_VARIABLE
from oarlock_paddle.inference.tensor import Tensor


class Predictor:
    """Runs a model for one thread at a time. Give each other thread a `clone()`."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise ArgumentTypeError(f"expected a Config, found a {type(config).__name__}")
        if config._spent:
            raise ArgumentError("a Config makes only one predictor; use Config(config) or predictor.clone()")
        device = os.environ.get(DEVICE_VARIABLE) or config._device()
        # Clients ask for ten threads whatever the machine has.
        threads = config._threads and min(config._threads, oarlock.usable_cores())
        with as_model_error():
            if config.use_gpu() and not os.environ.get(DEVICE_VARIABLE):
                _require_gpu(device)
            program = config._load()
            session = oarlock.Session(program, device, threads=threads)
        config._spent = True
        self._attach(session, {name: program.blocks[0].variables[name] for name in session.outputs})

    def _attach(self, session: oarlock.Session, outputs: Mapping[str, oarlock.Variable]) -> None:
        #: The session behind it, which knows its `device` and `placement`.
        self.session = session
        self._declared_outputs = outputs
        self._inputs = {variable.name: Tensor(variable) for variable in session.inputs}
        self._outputs = {name: Tensor(variable) for name, variable in outputs.items()}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self.session.outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    def run(self, inputs: Sequence[oarlock.Array] | None = None) -> list[oarlock.Array] | None:
        """Run on what the input handles hold. Given arrays in the inputs' order instead, also return the outputs."""
        # A failed run must not leave the previous one's results to be read.
        for handle in self._outputs.values():
            handle._hold(None)
            handle._lod = []
        if inputs is not None:
            if not isinstance(inputs, list | tuple):
                raise ArgumentTypeError(f"expected a list of arrays, found a {type(inputs).__name__}")
            if len(inputs) != len(self._inputs):
                raise ArgumentError(f"expected arrays for {self.get_input_names()}, found {len(inputs)} arrays")
            for handle, array in zip(self._inputs.values(), inputs, strict=True):
                handle.copy_from_cpu(array)
        with as_model_error():
            feed = {name: handle._value() for name, handle in self._inputs.items() if handle._array is not None}
            lod = {name: self._inputs[name]._lod for name in feed if self._inputs[name]._lod}
            names = [*self.session.outputs, *self._output_levels()]
            found = dict(zip(names, self.session.run(feed, names, lod=lod), strict=True))
        for name, handle in self._outputs.items():
            handle._hold(found[name])
            handle._lod = _offsets([found.get(level) for level in handle._variable.lengths], found[name])
        return None if inputs is None else [found[name].copy() for name in self.session.outputs]

    def _output_levels(self) -> list[str]:
        """Return the variables that hold the outputs' LoD, less those of inputs that were given none."""
        unset = {level for handle in self._inputs.values() if not handle._lod for level in handle._variable.lengths}
        return [level for output in self._declared_outputs.values() for level in output.lengths if level not in unset]

    def clone(self) -> Predictor:
        """Return a predictor with the same weights and compiled plans, and handles of its own."""
        twin = object.__new__(Predictor)
        twin._attach(self.session, self._declared_outputs)
        return twin

    def try_shrink_memory(self) -> int:
        """Return the bytes released: none. Clients call this after every run, and the next one needs the same arena."""
        return 0

    def clear_intermediate_tensor(self) -> None:
        """No intermediate tensor outlives a run, so there is nothing to clear."""


def _offsets(levels: Sequence[oarlock.Array | None], tensor: oarlock.Array) -> list[list[int]]:
    """Return lengths as a LoD, or none if an op has since changed the number of rows."""
    lod = [list(itertools.accumulate(level.ravel().tolist(), initial=0)) for level in levels if level is not None]
    return lod if lod and len(lod) == len(levels) and tensor.shape[:1] == (lod[-1][-1],) else []


def _require_gpu(device: str | None) -> None:
    try:
        info = oarlock.device_info(device)
        if not info.is_gpu:
            raise oarlock.OarlockError(f"{device} is {info.description}")
    except oarlock.OarlockError as error:
        raise oarlock.OarlockError(
            f"enable_use_gpu: there is no such GPU ({error}); to run on another device, name it, as in "
            f"`oarlock exec --device opencl` or {DEVICE_VARIABLE}=cpu"
        ) from error


def _handle(handles: Mapping[str, Tensor], name: str, role: str) -> Tensor:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"expected the name of an {role}, found a {type(name).__name__}")
    if name not in handles:
        raise StateError(f"the model has no {role} {name!r}; its {role}s are {list(handles)}")
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


class PredictorPool:
    """A predictor and its clones."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise ArgumentError(f"a pool's size must be at least 1, found {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise ArgumentError(f"index {index} is out of range for a pool of {len(self._predictors)}")
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling
