"""The interface between the runtime and a device."""

from __future__ import annotations

import abc
import enum
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from oarlock_core.dtypes import ITEM_SIZE, USUAL_DTYPES, Array, name_of
from oarlock_core.stopping import check_stop


class Place(NamedTuple):
    """One device: the name of its type, and its number among those of that type."""

    type: str
    id: int = 0

    def __str__(self) -> str:
        return f"{self.type}:{self.id}" if self.id else self.type


class Layout(enum.Enum):
    """The order in which a kernel wants the axes of 4-d tensors stored. ANY takes them as its spec orders them."""

    ANY = None
    NCHW = (0, 1, 2, 3)
    NHWC = (0, 2, 3, 1)


class Tensor(NamedTuple):
    """A dense row-major tensor, `offset` bytes into some memory that `device.allocate` returned."""

    device: Device
    memory: Any
    offset: int
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * ITEM_SIZE[self.dtype]

    def numpy(self) -> Array:
        """Wait for the tensor, and return a copy on the host."""
        return self.device.read(self) if self.size else np.empty(self.shape, self.dtype)


class Device(abc.ABC):
    """An open device. A subclass implements `allocate`, `write` and `read`; the rest has defaults.

    Work takes effect in the order of its submission. Memory is freed by dropping the last reference to it. The
    runtime never copies an empty tensor, nor launches a kernel whose outputs are all empty.
    """

    #: Tensors start at offsets that are multiples of this many bytes.
    alignment = 64
    #: A plan may take this many bytes even if fewer would do, so that tensors succeed others of their own size. Threads
    #: that share out a tensor then write the bytes that are in their own caches, and not in each other's.
    roomy_bytes = 0
    #: The most that `allocate` gives at once. A run that needs more takes several blocks.
    largest_bytes = 2**62

    def __init__(self, place: Place) -> None:
        self.place = place

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Any:
        """Return new memory: any object that this device's methods and kernels understand."""

    @abc.abstractmethod
    def write(self, target: Tensor, source: Array) -> None:
        """Copy in an array of the same shape and dtype, with any strides.

        A writeable array may change as soon as this returns, and a read-only one after the next wait.
        """

    @abc.abstractmethod
    def read(self, source: Tensor) -> Array:
        """Wait for the tensor, and return a copy that belongs to the caller."""

    def read_all(self, sources: Sequence[Tensor]) -> list[Array]:
        """Read one or more tensors. A device with a queue can do so with one wait."""
        return [self.read(source) for source in sources]

    def copy(self, target: Tensor, source: Tensor) -> None:
        """Copy between two tensors of this device."""
        self.write(target, self.read(source))

    def synchronize(self) -> None:  # noqa: B027
        """Wait for all submitted work. A device that works as it is called has nothing to do."""

    def bind_kernel(self, kernel: Any, call: Any) -> Any:
        """Bind a `Kernel` to a `BoundCall`. A device may override this to watch over other packages' kernels."""
        return kernel.bind(call)

    def link(self, launches: Sequence[Any], threads: int | None) -> Callable[[], None]:
        """Turn what consecutive kernels' `bind` returned into one runnable. By default each is called in turn."""

        def run() -> None:
            for launch in launches:
                check_stop()
                launch()

        return run

    def borrower(self, runnable: Callable[[], None], tensor: Tensor) -> Callable[[Any], bool] | None:
        """Optionally return a function that is offered an input before each run of a stage's first runnable.

        If that answers True, the input is not copied into the tensor: the runnable reads it where it lies.
        """
        return None

    def deliverer(self, runnable: Callable[[], None], tensor: Tensor) -> Callable[[], Array] | None:
        """Optionally return a function that is called before each run of a stage's last runnable.

        It gives a new array for the caller, which the runnable fills in place of the tensor.
        """
        return None

    def trim(self) -> None:  # noqa: B027
        """Give back any freed memory that the device keeps for reuse. It is called when a session is closed."""

    def simulated_seconds(self) -> float | None:
        """Return the clock of a simulated device, as of the last wait. A real device has none."""
        return None

    def empty(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        return Tensor(self, self.allocate(max(1, math.prod(shape) * ITEM_SIZE[dtype])), 0, shape, dtype)

    def upload(self, array: Array) -> Tensor:
        """Return a tensor with the values of an array that will not change."""
        tensor = self.empty(array.shape, name_of(array.dtype))
        if array.size:
            self.write(tensor, array)
        return tensor


class HostDevice(Device):
    """A device whose memory is the host's, so that NumPy kernels work on its tensors in place."""

    def allocate(self, nbytes: int) -> Array:
        block = np.empty(nbytes + self.alignment, np.uint8)
        return block[-block.ctypes.data % self.alignment :][:nbytes]

    @staticmethod
    def view(tensor: Tensor) -> Array:
        """Return the tensor as an array that shares its memory."""
        return np.ndarray(tensor.shape, tensor.dtype, tensor.memory, tensor.offset)

    def write(self, target: Tensor, source: Array) -> None:
        np.copyto(self.view(target), source)

    def read(self, source: Tensor) -> Array:
        return self.view(source).copy()


@dataclass(frozen=True)
class DeviceInfo:
    """What can be said of one device without opening it."""

    description: str
    #: The dtypes that its memory and kernels can hold.
    dtypes: frozenset[str] = USUAL_DTYPES
    #: Further facts for `oarlock devices`: lists of words, by what they are.
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_gpu: bool = False


@dataclass(frozen=True)
class DeviceType:
    """A kind of device, as a plugin contributes it. Its name is also the backend of its kernels."""

    name: str
    #: Lists the devices in the order of their numbers, or raises `OarlockError` to say why there are none.
    discover: Callable[[], Sequence[DeviceInfo]]
    open: Callable[[Place], Device]
    #: Kernels for this layout are preferred to those for any.
    layout: Layout = Layout.ANY
    #: Whether `open` returns a `HostDevice`, which runs the reference kernel wherever it has none of its own.
    host_memory: bool = False
    #: Of the types with host memory, the highest is the default device and the one to fall back to.
    priority: int = -1
    #: Said once, when a session takes this device because none was named.
    advice: str = ""
    #: The environment variable that holds a deny list for this type alone; "" for none.
    deny_variable: str = "CUSTOM_DEVICE_BLACK_LIST"
    #: Another backend, whose kernels it gets too. At one priority its own go first.
    inherits: str = ""
    #: With host memory: whether a decomposition into its kernels goes before the reference kernel.
    prefers_decompositions: bool = False
