"""Where the C header is."""

from pathlib import Path


def include_dir() -> Path:
    """Return the folder that holds `oarlock_op.h`."""
    return Path(__file__).resolve().with_name("include")
