"""`oarlock_paddle.inference` under Paddle's name."""

from oarlock_paddle.inference import *  # noqa: F403

from ._missing import other_names


def get_version() -> str:
    return "3.3.1"


__getattr__ = other_names(__name__)
