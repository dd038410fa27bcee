"""Tensor records, the unit of every weights file.

A record is little-endian and unpadded: a u32 version, a u64 count of LoD levels, each level as a u64 length in bytes
and its offsets, a u32 version, an i32 length, a `TensorDesc` of that length, and the elements in row-major order.
"""

from __future__ import annotations

import io
import math
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

import oarlock
from oarlock_paddle import limits, proto
from oarlock_paddle.dtypes import dtype_from_code

_MAX_LOD_LEVELS = 255
_MAX_DESC_BYTES = 4096
# An archive member passes each read through a temporary buffer, which this keeps small.
_CHUNK_BYTES = 1 << 22


class Header(NamedTuple):
    dtype: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class RecordReader:
    """Reads records from a stream of known size. Every length is checked against what is left before it is used."""

    def __init__(self, stream: io.BufferedIOBase, size: int) -> None:
        self._stream = stream
        self.remaining = size

    def header(self) -> Header:
        """Read up to the next record's elements, which are then known to fit in the file."""
        self._integer(4, "version", most=0)
        for _ in range(self._integer(8, "number of LoD levels", most=_MAX_LOD_LEVELS)):
            self._stream.seek(self._claim(self._integer(8, "LoD length", most=limits.WEIGHTS_BYTES)), io.SEEK_CUR)
        self._integer(4, "tensor version", most=0)
        length = self._integer(4, "description's length", most=_MAX_DESC_BYTES)
        try:
            desc = proto.VarType.TensorDesc.FromString(self._stream.read(self._claim(length)))
        except DecodeError as error:
            raise _damaged("its dtype and dims are unreadable") from error
        if not desc.IsInitialized():
            raise _damaged("its dtype is missing or unknown")
        header = Header(dtype_from_code(desc.data_type), tuple(desc.dims))
        self._check_dims(header)
        return header

    def elements(self, header: Header) -> oarlock.Array:
        """Read the elements straight into a new read-only array. A view of the file would not be aligned."""
        array = np.empty(header.shape, np.dtype(header.dtype).newbyteorder("<"))
        raw = array.reshape(-1).view(np.uint8)
        for start in range(0, self._claim(raw.size), _CHUNK_BYTES):
            chunk = raw[start : start + _CHUNK_BYTES]
            if self._stream.readinto(chunk.data) != chunk.size:
                raise oarlock.OarlockError("the file was truncated while it was being read")
        if header.dtype == "bool" and raw.max(initial=0) > 1:
            raise oarlock.OarlockError("its data is damaged: a bool is neither 0 nor 1")
        array = array.astype(header.dtype, copy=False)  # copies on a big-endian host only
        array.flags.writeable = False
        return array

    def _check_dims(self, header: Header) -> None:
        if len(header.shape) > limits.RANK:
            raise _damaged(f"it has {len(header.shape)} dims, past the limit of {limits.RANK}")
        if any(size < 0 for size in header.shape):
            raise _damaged(f"its dims {list(header.shape)} include a negative one")
        item_size = np.dtype(header.dtype).itemsize
        # Zeros are left out, because NumPy refuses absurd dims even for an empty array.
        if math.prod(filter(None, header.shape)) * item_size > limits.WEIGHTS_BYTES:
            raise _damaged(f"its dims {list(header.shape)} are too large for any weights file")
        if (needed := math.prod(header.shape) * item_size) > self.remaining:
            raise oarlock.OarlockError(
                f"the file is truncated or damaged: the shape {header} needs {needed:,} bytes, "
                f"but only {self.remaining:,} are left"
            )

    def _claim(self, count: int) -> int:
        if count > self.remaining:
            raise oarlock.OarlockError("the file is truncated or damaged: it ends inside this tensor's header")
        self.remaining -= count
        return count

    def _integer(self, size: int, meaning: str, most: int) -> int:
        value = int.from_bytes(self._stream.read(self._claim(size)), "little", signed=True)
        if not 0 <= value <= most:
            raise _damaged(f"its {meaning} is {value}")
        return value


def _damaged(detail: str) -> oarlock.OarlockError:
    return oarlock.OarlockError(f"the tensor's header is damaged: {detail}")
