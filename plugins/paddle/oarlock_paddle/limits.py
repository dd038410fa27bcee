"""The most that the reader accepts. `docs/models.md` states the same figures."""

from __future__ import annotations

import oarlock

GIB = 1 << 30

PROGRAM_BYTES = 1 * GIB
#: Less, since parsed JSON takes many times its size in memory.
JSON_BYTES = GIB // 4
#: Of branches and loops in a JSON program. The runtime holds every program to the same.
NESTING = 64
WEIGHTS_BYTES = 64 * GIB
#: Of an archive's content, uncompressed.
ARCHIVE_BYTES = 16 * GIB
ARCHIVE_MEMBERS = 100_000
#: How many nested folders are opened in search of a model.
FOLDER_DEPTH = 8
#: And how many of their entries are looked at.
FOLDER_ENTRIES = 100_000
#: The most that every supported NumPy allows.
RANK = 32


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise oarlock.OarlockError(f"{what} is too large: {size:,} bytes, past the limit of {limit / GIB:g} GiB")
