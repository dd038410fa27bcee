"""Export programs with LoD and two-stage detectors, with the results of Paddle 2.6.2.

    python scripts/generate/sequences.py tests/data/sequences.tar.xz

A case is as in tests/data/cases. Its `case.json` also has `lod`, the offsets of the inputs by name, and `out_lod`.
"""

from __future__ import annotations

import casefile  # isort: skip

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from sequence_cases import CASES


class Model:
    """Appends ops by name, since Paddle's Python functions for most of these are gone."""

    def __init__(self, name: str) -> None:
        self.rng, self.block = casefile.rng_for(0, name), paddle.static.default_main_program().global_block()
        self.inputs: dict[str, np.ndarray] = {}
        self.lod: dict[str, list[list[int]]] = {}

    def floats(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(-1, 1, shape).astype("float32")

    def input(self, array: np.ndarray, *lod: list[int]) -> Any:
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        if lod:
            self.lod[name] = list(lod)
        return paddle.static.data(name, [-1, *array.shape[1:]], array.dtype.name, len(lod))

    def weight(self, *shape: int, scale: float = 1.0) -> Any:
        values = paddle.nn.initializer.Assign(self.floats(*shape) * scale)
        return paddle.static.create_parameter(shape, "float32", default_initializer=values)

    def op(self, op_type: str, outputs: str = "Out", /, **given: Any) -> Any:
        """Inputs are capitalised. An output is `Slot`, or `Slot*count` for a list."""
        inputs = {name: given.pop(name) for name in list(given) if name[0].isupper()}
        made: dict[str, Any] = {}
        for word in outputs.split():
            slot, _, count = word.partition("*")
            variables = [self.block.create_var(dtype="float32") for _ in range(int(count or 1))]
            made[slot] = variables if count else variables[0]
        self.block.append_op(type=op_type, inputs=inputs, outputs=made, attrs=given)
        return next(iter(made.values())) if len(made) == 1 else list(made.values())


def export(build: Callable[[Any], list[Any]], folder: Path) -> None:
    paddle.enable_static()
    model, place = Model(folder.name), paddle.CPUPlace()
    outputs, executor = build(model), paddle.static.Executor(place)
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(
        str(folder / "model"), list(map(model.block.var, model.inputs)), outputs, executor, clip_extra=False
    )
    path = folder / "model.pdmodel"
    path.write_bytes(casefile.without_callstacks(path.read_bytes()))
    feed = {name: paddle.base.core.LoDTensor() for name in model.inputs}
    for name, tensor in feed.items():
        tensor.set(model.inputs[name], place)
        tensor.set_lod(model.lod.get(name, []))
    program, _, fetches = paddle.static.load_inference_model(str(folder / "model"), executor)
    results = executor.run(program, feed=feed, fetch_list=fetches, return_numpy=False)
    np.savez(folder / "inputs.npz", **model.inputs)
    np.savez(folder / "expected.npz", **{f"out{index}": np.array(out) for index, out in enumerate(results)})
    casefile.describe(path, 1e-4, 2e-5, lod=model.lod, out_lod=[out.lod() for out in results])


def main() -> int:
    casefile.pin_environment()
    with tempfile.TemporaryDirectory() as scratch:
        failed = casefile.build_all(Path(scratch), {name: partial(export, build) for name, build in CASES.items()})
        casefile.pack(Path(scratch), [name for name in CASES if name not in failed], Path(sys.argv[1]))
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
