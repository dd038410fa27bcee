"""The messages of `optimizer.proto`, in a private pool so that they cannot clash with Paddle's."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from oarlock import OarlockError

ELEMENT_TYPES = dict(enumerate(map(np.dtype, ["int32", "uint32", "int64", "uint64", "float32", "float64"])))
FLOAT_CODES = {dtype: code for code, dtype in ELEMENT_TYPES.items() if dtype.kind == "f"}

_pool: Any = descriptor_pool.DescriptorPool()
_pool.Add(descriptor_pb2.FileDescriptorSet.FromString(Path(__file__).with_name("optimizer.desc").read_bytes()).file[0])


@cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"paddle.{name}"))


def parse(name: str, data: bytes, what: str) -> Any:
    """Read a message. Protobuf would skip a field or enum value that it doesn't know, and leave us a default."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise OarlockError(f"the {what} must be bytes, found {type(data).__name__}")
    try:
        message = message_class(name).FromString(bytes(data))
    except DecodeError as error:
        raise OarlockError(f"the {what} is cut or corrupt: it does not parse as {name}") from error
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise OarlockError(f"the {what} has a field or an enum value that {name} does not define")
    return message
