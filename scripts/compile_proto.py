"""Rebuild the serialized descriptors that we load, after a change to a `.proto` file."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FRAMEWORK = ROOT / "plugins" / "paddle" / "oarlock_paddle" / "proto" / "framework.proto"
OPTIMIZER = ROOT / "plugins" / "optim" / "oarlock_optim" / "optimizer.proto"


def compile_to(source: Path, target: Path) -> None:
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--descriptor_set_out={target}", source.name]
    subprocess.run(command, cwd=source.parent, check=True)


if __name__ == "__main__":
    for proto in (FRAMEWORK, OPTIMIZER):
        compile_to(proto, proto.with_suffix(".desc"))
