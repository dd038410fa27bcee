"""What tables are written in."""

from __future__ import annotations

import hashlib
import importlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oarlock import Array

#: The releases of Paddle that probes run on. Each is the first to define some op anew.
RELEASES = "2.6.2", "3.0.0", "3.1.0", "3.1.1", "3.2.0", "3.3.0"

# One stream, restarted for each table. `RandomState` gives the same numbers under every NumPy version.
_stream = np.random.RandomState()


def floats(*shape: int, dtype: str = "float32", low: float = -2, high: float = 2) -> Array:
    """Return distinct seeded numbers between the bounds; by default none is 0. Any other dtype gets `ints`."""
    kind, size = np.dtype(dtype).kind, math.prod(shape)
    if kind not in "fc":
        return ints(*shape, dtype=dtype)
    steps = 2 ** max(9, size.bit_length())  # binary fractions are the same on every machine, and compress well
    real, imaginary = (low + (high - low) * (_stream.permutation(steps)[:size] + 0.5) / steps for _ in range(2))
    return np.asarray(real + 1j * imaginary if kind == "c" else real, dtype).reshape(shape)


def ints(*shape: int, dtype: str = "int64", low: int = -9, high: int = 10) -> Array:
    """Return seeded whole numbers from `low` up to but not including `high`, as far as the dtype has them."""
    low, high = (0, 2) if dtype == "bool" else (max(low, 0) if dtype == "uint8" else low, high)
    return np.asarray(_stream.randint(low, high, shape, np.int32), dtype)


def i32(data: Any) -> Array:
    return np.array(data, "int32")


def i64(data: Any) -> Array:
    return np.array(data, "int64")


def grid(**choices: Sequence[Any]) -> list[dict[str, Any]]:
    """Return every combination of the choices, as keyword arguments."""
    return [dict(zip(choices, chosen, strict=True)) for chosen in itertools.product(*choices.values())]


@dataclass(frozen=True)
class Tensor:
    array: Array
    declared: tuple[int, ...]
    is_weight: bool = False

    def __repr__(self) -> str:
        small = self.array.size <= 4 and (self.array.dtype.kind == "i" or self.array.size == 1)
        text = f"{self.array.dtype}{list(self.array.shape)}" + (f"({self.array.tolist()})" if small else "")
        return f"weight({text})" if self.is_weight else f"dynamic({text})" if -1 in self.declared else text


def _tensor(item: Any) -> Tensor:
    return item if isinstance(item, Tensor) else Tensor(item, item.shape)


def weight(array: Array) -> Tensor:
    """Make an input a persistable variable instead of a feed."""
    return replace(_tensor(array), is_weight=True)


def dynamic(array: Array, *axes: int) -> Tensor:
    """Declare an input to Oarlock with -1 for these axes, by default for all. Paddle is told its real shape."""
    return Tensor(array, tuple(-1 if axis in axes or not axes else size for axis, size in enumerate(array.shape)))


@dataclass(frozen=True)
class Var:
    tensors: list[Tensor]
    is_list: bool

    def __repr__(self) -> str:
        return f"var({self.tensors if self.is_list else self.tensors[0]})"


def var(item: Any) -> Var:
    """Give a `support_tensor` attribute a variable that holds this array or, for a list of arrays, one for each."""
    return Var([*map(_tensor, item)], True) if isinstance(item, list) else Var([_tensor(item)], False)


def names(slot: str, count: int) -> list[str]:
    """Return the names of the variables in a slot or an attribute."""
    return [f"{slot}.{index}" for index in range(count)]


@dataclass(frozen=True)
class Probe:
    op: str
    inputs: Mapping[str, list[Tensor]]
    attrs: Mapping[str, Any]
    outputs: Mapping[str, int]
    inplace: Mapping[str, str]
    refused: bool
    tolerance: float | None
    releases: Sequence[str]

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The variables that it reads, by name."""
        groups = {**self.inputs, **{name: item.tensors for name, item in self.attrs.items() if isinstance(item, Var)}}
        return {name: x for slot, xs in groups.items() for name, x in zip(names(slot, len(xs)), xs, strict=True)}

    def output_names(self, slot: str) -> list[str]:
        return names(self.inplace.get(slot, slot), self.outputs.get(slot, 1))

    @cached_property
    def key(self) -> str:
        """Its name in a recording, which changes with anything that Paddle's result depends on."""
        data = [x.array.tolist() for x in self.tensors.values()]
        return hashlib.sha256(repr((str(self), self.outputs, self.inplace, data)).encode()).hexdigest()[:10]

    def __str__(self) -> str:
        inputs = {slot: xs[0] if len(xs) == 1 else xs for slot, xs in self.inputs.items()}
        return f"{self.op}({', '.join(f'{name}={item!r}' for name, item in {**inputs, **self.attrs}.items())})"


Table = Iterator[Probe]


def _as_stored(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_as_stored, value)]
    if isinstance(value, np.generic):
        return value.item()
    return float(np.float32(value)) if isinstance(value, float) else value


def probe(op: str, /, **arguments: Any) -> Probe:
    """Describe one use of an op.

    An array, or a list of arrays, fills the input of that name; None is left out; anything else is an attribute. Floats
    are rounded to float32, as in a file, unless they are `np.float64`. These names are options:

    - `outputs`: the slots to compare, as "Out Index", or with counts as {"Out": 3}. By default, all that Paddle marks
      neither intermediate nor extra.
    - `inplace`: outputs that must name an input's variable, as {"MeanOut": "Mean"}.
    - `refused`: Paddle 2.6.2 refuses this, and Oarlock must too.
    - `tolerance`: the relative error allowed, where Paddle itself is less exact than its dtype. For random numbers,
      `math.inf` compares shapes and dtypes alone.
    - `since`, `until`: the first and the last of `RELEASES` that it is for, where others read out of bounds.
    """
    outputs, inplace = arguments.pop("outputs", ""), arguments.pop("inplace", {})
    refused, tolerance = arguments.pop("refused", False), arguments.pop("tolerance", None)
    since, until = arguments.pop("since", RELEASES[0]), arguments.pop("until", None) or RELEASES[-1]
    releases = RELEASES[RELEASES.index(since) : RELEASES.index(until) + 1]
    inputs, attrs = {}, {}
    for name, item in arguments.items():
        items = item if isinstance(item, list) else [item]
        if items and all(isinstance(x, np.ndarray | Tensor) for x in items):
            inputs[name] = [*map(_tensor, items)]
        elif item is not None:
            attrs[name] = _as_stored(item)
    counts = dict.fromkeys(outputs.split(), 1) if isinstance(outputs, str) else dict(outputs)
    return Probe(op, inputs, attrs, counts, inplace, refused, tolerance, releases)


def load_table(family: str) -> list[Probe]:
    module = importlib.import_module(f"probes.tables.{family}")
    _stream.seed(0)
    return list(module.probes())
