"""Finds a model among files."""

from __future__ import annotations

import re
from pathlib import Path

from oarlock import OarlockError, Program
from oarlock.extend import listing

#: Protobuf's own limit. Weights in external files have none.
MAX_BYTES = 2**31 - 1
# A model begins with its ir_version, and then another field of ModelProto.
_START = rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]"
_LOOKALIKES = {
    rb"\Z": "empty; download or export it again",
    rb"\s*version https://git-lfs": "a Git LFS pointer; run `git lfs pull`, or download the real file",
    rb"(\xef\xbb\xbf)?\s*<[!?A-Za-z]": "a web page; download the raw file again",
    rb"PK\x03\x04|\x80[\x02-\x05]": "an archive or a pickle, such as a PyTorch checkpoint; export it to ONNX",
}
_OTHER_PROGRAMS = ("*.pdmodel", "*.pdiparams", "__model__")


def _in_folder(folder: Path) -> Path | None:
    """A folder that also has a Paddle model means that one, as it does without this plugin."""
    if any(next(folder.glob(pattern), None) for pattern in _OTHER_PROGRAMS):
        return None
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    found = sorted(path for path in files if path.suffix.lower() == ".onnx")
    if len(found) > 1:
        raise OarlockError(f"it holds several models: {listing([path.name for path in found])}; name one of them")
    return found[0] if found else None


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(64)


def contents(file: Path) -> bytes:
    """Return the bytes of a file that is meant to be a model, or say what it is instead."""
    if not file.is_file():
        raise OarlockError("there is no such file")
    head = _head(file)
    for start, what in () if re.match(_START, head) else _LOOKALIKES.items():
        if re.match(start, head):
            raise OarlockError(f"{file.name!r} is {what}")
    if file.stat().st_size > MAX_BYTES:
        raise OarlockError(f"{file.name!r} is past protobuf's limit of 2 GiB; save its weights as external data")
    return file.read_bytes()


def read(path: Path) -> Program | None:
    file = _in_folder(path) if path.is_dir() else path
    if file is None or not file.is_file():
        return None
    if file.suffix.lower() != ".onnx" and not re.match(_START, _head(file)):
        return None
    from oarlock_onnx.translation import parse, translate

    return translate(parse(contents(file)), file.parent)
