"""`Config`: which model a predictor runs, and where."""

from __future__ import annotations

import copy
import operator
import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import oarlock
from oarlock_paddle.inference import models
from oarlock_paddle.inference.enums import PrecisionType
from oarlock_paddle.inference.errors import ArgumentError, ArgumentTypeError, StateError, UnknownNameError, not_provided

PathLike = str | os.PathLike[str]

# Apart from "opencl", which `enable_custom_device` may name whatever that is.
_GPU = "gpu"


def _path(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"expected a path, found a {type(path).__name__}")
    return os.fspath(path)


def _integer(value: int, meaning: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{meaning} must be an integer, found {value!r}") from None


def _buffer(data: bytes, size: int, meaning: str) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ArgumentTypeError(f"the {meaning} must be bytes, found a {type(data).__name__}")
    data = bytes(data)
    if not 0 <= _integer(size, f"the size of the {meaning}") <= len(data):
        raise ArgumentError(f"the size of the {meaning} is given as {size}, but there are {len(data)} bytes")
    return data[:size]


def _check_precision(precision: PrecisionType) -> None:
    if precision != PrecisionType.Float32:
        message = f"precision {getattr(precision, 'name', precision)} is not applied: the model keeps its own dtypes"
        warnings.warn(message, oarlock.OarlockWarning, stacklevel=3)


def _tuning(self: object, *args: object, **options: object) -> None:
    """Tunes Paddle's own machinery and changes no result, so there is nothing to do."""


def _not_applied(message: str) -> Callable[..., None]:
    def method(self: Config, *args: object, **options: object) -> None:
        warnings.warn(message, oarlock.OarlockWarning, stacklevel=2)

    return method


def _switch(name: str, default: bool = True) -> Callable[..., None]:
    def method(self: Config, x: bool = default) -> None:
        self._switches[name] = bool(x)

    return method


def _state_of(name: str, default: bool = False) -> Callable[[Config], bool]:
    return lambda self: self._switches.get(name, default)


class PassBuilder:
    """Paddle's list of graph passes. None of them exists here."""

    def all_passes(self) -> list[str]:
        return []

    append_pass = insert_pass = delete_pass = set_passes = turn_on_debug = _tuning


class Config:
    """`Config()`, `Config(folder)`, `Config(program file, weights file)`, `Config(folder, prefix)` or a copy."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: PathLike | Config | None = None, params: PathLike | None = None, /) -> None:
        self._model_dir = self._prog_file = self._params_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        #: The device type that was asked for, if any, and the number to take of each type.
        self._device_type: str | None = None
        self._device_ids: dict[str, int] = {}
        self._threads: int | None = None
        self._switches: dict[str, bool] = {}
        if isinstance(model, Config):
            vars(self).update({name: copy.copy(value) for name, value in vars(model).items()})
        elif model is not None:
            self.set_model(model, params)
        self._spent = False

    def set_model(self, model: PathLike, params: PathLike | None = None, /) -> None:
        self._model_dir = self._prog_file = self._params_file = ""
        self._buffers = None
        if params is None:
            self._model_dir = _path(model)
        elif os.path.isdir(_path(model)):
            prefix = os.path.join(model, _path(params))
            suffix = ".json" if os.path.exists(f"{prefix}.json") else ".pdmodel"
            self._prog_file, self._params_file = prefix + suffix, f"{prefix}.pdiparams"
        else:
            self._prog_file, self._params_file = _path(model), _path(params)

    def set_prog_file(self, path: PathLike) -> None:
        self._prog_file = _path(path)

    def set_params_file(self, path: PathLike) -> None:
        self._params_file = _path(path)

    def set_model_buffer(self, program: bytes, program_size: int, params: bytes, params_size: int) -> None:
        self._buffers = _buffer(program, program_size, "program"), _buffer(params, params_size, "weights")

    def model_dir(self) -> str:
        return self._model_dir

    def prog_file(self) -> str:
        return self._prog_file

    def params_file(self) -> str:
        return self._params_file

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int, device_id: int = 0, precision_mode: PrecisionType = PrecisionType.Float32
    ) -> None:
        """Select the device `opencl`, which must be a GPU."""
        _check_precision(precision_mode)
        self._select(_GPU, device_id)

    def disable_gpu(self) -> None:
        if self.use_gpu():
            self._device_type = None

    def use_gpu(self) -> bool:
        return self._device_type == _GPU

    def gpu_device_id(self) -> int:
        return self._device_ids.get(_GPU, 0)

    def enable_xpu(self, *args: object, **options: object) -> None:
        """Select the device `xpu`. The arguments tune Paddle's own XPU kernels."""
        self._device_type = "xpu"

    def set_xpu_device_id(self, device_id: int = 0) -> None:
        self._device_ids["xpu"] = _integer(device_id, "the device id")

    def use_xpu(self) -> bool:
        return self._device_type == "xpu"

    def xpu_device_id(self) -> int:
        return self._device_ids.get("xpu", 0)

    def enable_custom_device(
        self, device_type: str, device_id: int = 0, precision: PrecisionType = PrecisionType.Float32
    ) -> None:
        """Select the Oarlock device of that name."""
        if not isinstance(device_type, str):
            raise ArgumentTypeError(f"the device type must be a string, found {device_type!r}")
        _check_precision(precision)
        self._select(device_type, device_id)

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        self._threads = max(_integer(threads, "the number of threads"), 1)

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or 1

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()

    def enable_low_precision_io(self, x: bool = True) -> None:
        if x:
            raise StateError("enable_low_precision_io is not supported: inputs and outputs keep the model's dtypes")

    def tensorrt_engine_enabled(self) -> bool:
        return False

    def summary(self) -> str:
        model = "in memory" if self._buffers else self._prog_file or self._model_dir
        return f"Oarlock {model=} device={self._device() or 'default'} threads={self._threads or 'all'}"

    # These change no result. They are recorded, for clients that read them back.
    switch_ir_optim, ir_optim = _switch("ir_optim"), _state_of("ir_optim", default=True)
    switch_use_feed_fetch_ops, use_feed_fetch_ops_enabled = _switch("feed_fetch"), _state_of("feed_fetch")
    switch_specify_input_names, specify_input_name = _switch("input_names"), _state_of("input_names")
    disable_glog_info, glog_info_disabled = _switch("quiet"), _state_of("quiet")
    enable_new_ir, new_ir_enabled = _switch("new_ir"), _state_of("new_ir")
    enable_mkldnn = enable_onednn = _switch("onednn")
    disable_mkldnn = disable_onednn = _switch("onednn", default=False)
    mkldnn_enabled = onednn_enabled = _state_of("onednn", default=True)

    enable_memory_optim = enable_new_executor = enable_cinn = set_optimization_level = set_optim_cache_dir = _tuning
    delete_pass = enable_custom_passes = switch_ir_debug = use_optimized_model = _tuning
    set_mkldnn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = _tuning
    set_onednn_cache_capacity = set_onednn_op = disable_onednn_fc_passes = _tuning
    # These only qualify an option that warns.
    set_bfloat16_op = exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = _tuning
    set_trt_dynamic_shape_info = enable_tuned_tensorrt_dynamic_shape = enable_tensorrt_memory_optim = _tuning
    exp_disable_tensorrt_ops = set_tensorrt_optimization_level = _tuning

    enable_mkldnn_bfloat16 = enable_onednn_bfloat16 = _not_applied(
        "bfloat16 is not applied: the model keeps its own dtypes"
    )
    enable_mkldnn_int8 = enable_onednn_int8 = _not_applied("int8 is not applied: the model keeps its own dtypes")
    enable_tensorrt_engine = _not_applied(
        "TensorRT is not used: the model runs on the device's own kernels, in its own dtypes"
    )
    collect_shape_range_info = _not_applied("no shape ranges are collected, and their file is not written")
    enable_save_optim_model = _not_applied("no optimized model is written; see oarlock.save")
    enable_profile = _not_applied("no profile is printed")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise UnknownNameError(not_provided(f"Config.{name}"))

    def _select(self, device_type: str, device_id: int) -> None:
        self._device_ids[device_type] = _integer(device_id, "the device id")
        self._device_type = device_type

    def _device(self) -> str | None:
        if self._device_type is None:
            return None
        number = self._device_ids.get(self._device_type)
        name = "opencl" if self._device_type == _GPU else self._device_type
        return f"{name}:{number}" if number else name

    def _load(self) -> oarlock.Program:
        if self._buffers:
            return models.from_buffers(*self._buffers)
        if self._prog_file:
            return models.from_files(self._prog_file, self._params_file)
        if self._model_dir:
            return oarlock.load(self._model_dir)
        raise oarlock.OarlockError("the Config names no model: give it paths, or call set_model_buffer")
