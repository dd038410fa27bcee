"""Random numbers: each is a hash of the seed's bytes and its own position."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from oarlock import BoundCall, Kernel
from oarlock_lang import DTYPES, Launch, Tracer, cast, flat
from oarlock_opencl.kernels.tiles import routine


def _scrambled(bits: Any) -> Any:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31


@routine
def draw(k: Tracer, seed: Any, out: Any) -> None:
    key = k.var(cast(1, "uint64"))
    for position in k.range(seed.size):
        key.set(_scrambled(key + seed[position]))
    for item in k.items():
        out[item] = cast(_scrambled(key + cast(item, "uint64") * 0x9E3779B97F4A7C15) >> 40, "float32") * 2.0**-24


@routine
def next_seed(k: Tracer, seed: Any) -> None:
    seed[0] += 1


def _bind(call: BoundCall) -> list[Launch]:
    (given,), (out,) = call.inputs, call.outputs
    seed = given or call.device.upload(np.frombuffer(os.urandom(8), np.int64))
    drawing = draw(out.size, 10, seed._replace(shape=(seed.nbytes,), dtype="uint8"), flat(out))
    return [drawing] if given else [drawing, next_seed(1, 1, seed)]


KERNELS = [Kernel("uniform", _bind, DTYPES)]
