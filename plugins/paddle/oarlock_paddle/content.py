"""Tells what a file is from its first bytes, and what to do about one of the wrong kind."""

from __future__ import annotations

import enum
import re

import oarlock
from oarlock_paddle.sources import File

_HEAD_BYTES = 1024


class Content(enum.Enum):
    """A kind of file. Its value completes the sentence "The file is ..."."""

    PROTOBUF_PROGRAM = "a Paddle program"
    PIR_PROGRAM = "a Paddle 3 program in the PIR JSON format"
    WEIGHTS = "a Paddle weights file"
    ARCHIVE = "a tar archive or a compressed file; unpack it, or name the archive itself"
    EMPTY = "empty (0 bytes); download or export it again"
    ZEROS = "damaged: it starts with nothing but zeros, as an incomplete download does"
    LFS_POINTER = "a Git LFS pointer, not the file that it stands for; run `git lfs pull`, or download the real file"
    WEB_PAGE = "a web page (HTML or XML), which a failed download often leaves; download the raw file again"
    ONNX = "an ONNX model, which needs oarlock-onnx: `pip install ./plugins/onnx` in a clone of Oarlock"
    PICKLE = (
        "a pickle, such as a training checkpoint, which holds no program and is unsafe to open; export an inference "
        "model with paddle.jit.save or paddle.static.save_inference_model"
    )
    ZIP = "a zip archive, as .npz and PyTorch files also are; only one that holds a Paddle model loads, named by itself"
    UNKNOWN = "of no known kind"


PROGRAMS = (Content.PROTOBUF_PROGRAM, Content.PIR_PROGRAM)

_BLANK = rb"(?:\xef\xbb\xbf)?\s*"
# The first match wins. A program starts with a newline and a length, which can look like text, so it comes first.
_SIGNATURES = {
    Content.PROTOBUF_PROGRAM: rb"\x0a[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00\x10",  # blocks {idx: 0, parent_idx: ...
    Content.EMPTY: rb"\Z",
    Content.ZEROS: rb"\x00{64}",
    Content.WEIGHTS: rb"\x00{4}.\x00{7}",  # version 0, and few LoD levels
    Content.ARCHIVE: rb"\x1f\x8b|BZh[1-9]|\xfd7zXZ\x00|.{257}ustar[\x00 ]",
    Content.ZIP: rb"PK(?:\x03\x04|\x05\x06)",
    Content.PICKLE: rb"\x80[\x02-\x05]",
    Content.ONNX: rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]",  # ir_version, then another field of ModelProto
    Content.LFS_POINTER: _BLANK + rb"version https://git-lfs",
    Content.WEB_PAGE: _BLANK + rb"<[!?A-Za-z]",
    Content.PIR_PROGRAM: _BLANK + rb'\{.*(?:"base_code"\s*:|"program"\s*:\s*\{\s*"regions")',
}


def identify(file: File) -> Content:
    head = file.read(_HEAD_BYTES)
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), Content.UNKNOWN)


def refusal(file: File) -> oarlock.OarlockError:
    """Return the error for a file that does not hold what its name promises."""
    content = identify(file)
    if content is Content.UNKNOWN:
        return oarlock.OarlockError(
            f"{file} is truncated, damaged or not a Paddle file: it starts with {file.read(24)!r}"
        )
    if content is Content.WEIGHTS:
        return oarlock.OarlockError(f"{file} is {content.value}, not a program; are the two files swapped?")
    if content in PROGRAMS:
        return oarlock.OarlockError(f"{file} is {content.value}, not a weights file; are the two files swapped?")
    return oarlock.OarlockError(f"{file} is {content.value}")
