"""Paddle's op-level kernel type, and its translation to and from the key that a kernel is registered under."""

from __future__ import annotations

import enum
from typing import NamedTuple

from oarlock import KernelKey, Layout, Place


class Library(enum.Enum):
    """The library part of an `OpKernelType`. All but PLAIN stand for a backend of their own, on one type of place."""

    PLAIN = None
    MKLDNN = ("onednn", "cpu")
    CUDNN = ("gpudnn", "gpu")
    KP = ("kps", "gpu")


class OpKernelType(NamedTuple):
    dtype: str
    place: Place
    layout: Layout = Layout.ANY
    library: Library = Library.PLAIN

    @classmethod
    def from_kernel_key(cls, key: KernelKey) -> OpKernelType:
        for library in Library:
            if library.value and library.value[0] == key.backend:
                return cls(key.dtype, Place(library.value[1]), key.layout, library)
        return cls(key.dtype, Place(key.backend), key.layout)

    def to_kernel_key(self) -> KernelKey:
        """The library overrides the place, and the number of the device is lost."""
        return KernelKey(self.library.value[0] if self.library.value else self.place.type, self.layout, self.dtype)
