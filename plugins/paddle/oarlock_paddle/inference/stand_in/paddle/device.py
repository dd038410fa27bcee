"""Answers as Paddle's CPU build does, so that no client goes on to call a vendor's libraries."""

from ._missing import other_names


def get_device() -> str:
    return "cpu"


def is_compiled_with_cuda() -> bool:
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cuda
__path__: list[str] = []
__getattr__ = other_names(__name__)
