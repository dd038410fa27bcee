"""Paddle's releases define some ops differently. Such an op has the attribute `op_version`, which a reader sets.

The numbers are those of `ProgramDesc.version`. The default, 0, stands for Paddle 2.6.2 and everything before it.
"""

from __future__ import annotations

from oarlock import OpMaker

V3_0, V3_1, V3_1_1, V3_2, V3_3 = 3_000_000, 3_001_000, 3_001_001, 3_002_000, 3_003_000


def version_attr(change: str) -> tuple[int, str]:
    """Return the default and the comment of `op_version`."""
    return 0, f"The release of Paddle that defines the op, as 3001000 for 3.1. {change}"


def declare_version(op: OpMaker, change: str) -> None:
    default, comment = version_attr(change)
    op.attr("op_version", int, comment).default(default)
