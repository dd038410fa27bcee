"""A process's place among those that Paddle's launcher started. Clients ask so that only the first one logs."""

from __future__ import annotations

import os

from ._missing import other_names


def get_rank() -> int:
    return int(os.environ.get("PADDLE_TRAINER_ID", "0"))


def get_world_size() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", "1"))


__path__: list[str] = []
__getattr__ = other_names(__name__)
