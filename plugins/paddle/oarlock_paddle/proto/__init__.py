"""The protobuf messages of `framework.proto`.

They live in a private descriptor pool, so they neither clash with a Paddle in the same process nor tie us to the
protobuf version that generated them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

__all__ = ["OpDesc", "OpProto", "ProgramDesc", "VarType"]

_pool: Any = descriptor_pool.DescriptorPool()
_pool.Add(descriptor_pb2.FileDescriptorSet.FromString(Path(__file__).with_name("framework.desc").read_bytes()).file[0])


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"paddle.framework.proto.{name}"))


OpDesc = _message("OpDesc")
OpProto = _message("OpProto")
ProgramDesc = _message("ProgramDesc")
VarType = _message("VarType")
