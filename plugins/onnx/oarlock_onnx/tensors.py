"""ONNX's element types, stored tensors and attributes."""

from __future__ import annotations

import math
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from oarlock import Array, OarlockError, blame, require
from oarlock.extend import check_shape

_NAMES = {"FLOAT": "float32", "DOUBLE": "float64"}
_NAMES |= {name.upper(): name for name in ("bool", "float16", "bfloat16", "complex64", "complex128")}
_NAMES |= {name.upper(): name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")}


def dtype_of(code: int) -> str:
    name = TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else str(code)
    if name not in _NAMES:
        raise OarlockError(f"the element type {name} is not supported")
    return _NAMES[name]


def _mapped(tensor: TensorProto, dtype: str, folder: Path | None) -> Array:
    about = {entry.key: entry.value for entry in tensor.external_data}
    location = about.get("location", "")
    if folder is None:
        raise OarlockError(f"its data is in the file {location!r}, so load the model by its path")
    relative = Path(location.replace("\\", "/"))
    path = folder / relative
    # Hugging Face's cache makes a model and its data links into one folder of blobs.
    homes = [folder.resolve(), *(model.resolve().parent for model in folder.glob("*.onnx") if model.is_symlink())]
    inside = path.resolve().is_relative_to(homes[0]) or (
        path.resolve().parent in homes and path.resolve().parent.name == "blobs"
    )
    if relative.is_absolute() or ".." in relative.parts or not inside:
        raise OarlockError(f"its data file {location!r} is outside the model's folder")
    if not path.is_file():
        raise OarlockError(f"its data file {location!r} is missing")
    require(all(about.get(key, "0").isdecimal() for key in ("offset", "length")), "its offset or length is not a count")
    offset, size = int(about.get("offset", 0)), math.prod(tensor.dims) * np.dtype(dtype).itemsize
    if int(about.get("length", size)) != size or offset + size > path.stat().st_size:
        raise OarlockError(
            f"its data file {location!r} is truncated, or is another model's: expected {size} bytes at {offset}"
        )
    if not size:
        return np.zeros(tuple(tensor.dims), dtype)
    # Each mapping holds a descriptor, and a model may have thousands of tensors in one file.
    return np.require(
        _whole_file(path)[offset : offset + size].view(dtype).reshape(tuple(tensor.dims)), requirements="A"
    )


_OPEN: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()


def _whole_file(path: Path) -> Array:
    status = path.stat()
    key = path, status.st_ino, status.st_size, status.st_mtime_ns
    if (mapped := _OPEN.get(key)) is None:
        mapped = _OPEN[key] = np.memmap(path, np.uint8, "r")
    return np.asarray(mapped)


def _embedded(tensor: TensorProto) -> Array:
    try:
        return numpy_helper.to_array(tensor)
    except ValueError as error:
        raise OarlockError(f"its data is truncated, or does not fit its shape {list(tensor.dims)}") from error


def array_of(tensor: TensorProto, folder: Path | None) -> Array:
    """Return a stored tensor, read-only. `folder` is the only place where its data may be, if that is external."""
    with blame(f"the tensor {tensor.name!r}"):
        dtype = dtype_of(tensor.data_type)
        check_shape(tuple(tensor.dims))
        external = tensor.data_location == TensorProto.EXTERNAL
        array = _mapped(tensor, dtype, folder) if external else _embedded(tensor)
        if dtype == "bool":  # any other byte than 0 and 1 would upset compiled code
            array = np.asarray(array.view(np.uint8) != 0)
        array.setflags(write=False)
        return array


def attribute_value(attribute: AttributeProto, folder: Path | None) -> Any:
    if attribute.type == AttributeProto.TENSOR:
        return array_of(attribute.t, folder)
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRINGS:
        return [item.decode() for item in value]
    return value.decode() if attribute.type == AttributeProto.STRING else value


def constant_of(name: str, value: Any) -> Array:
    """Return what a `Constant` node holds, from its one attribute."""
    if name == "value" and isinstance(value, np.ndarray):
        return value
    require(name in ("value_float", "value_floats", "value_int", "value_ints"), f"{name!r} is not supported")
    return np.array(value, "float32" if "float" in name else "int64")
