"""The options that several commands share, and the reading of their values."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click
import numpy as np

from oarlock import Array, OarlockError, Variable
from oarlock_tools.commands.output import say
from oarlock_tools.testing import make_up_inputs

F = TypeVar("F", bound=Callable[..., Any])

_NUMPY_MAGIC = (b"\x93NUM", b"PK\x03\x04", b"PK\x05\x06")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
input_option = click.option(
    "--input", "-i", "inputs", multiple=True, help="FILE.npz or NAME=FILE.npy; repeatable. Default: made up."
)


def target_options(several: bool = False) -> Callable[[F], F]:
    """Add `--device`, and the options that decide what runs on it. A command passes those on as `**target`."""
    default = "Repeatable. Default: all." if several else "Default: the fastest CPU one."
    device = click.option("--device", "-d", multiple=several, help=f"A device that `oarlock devices` lists. {default}")
    deny = click.option(
        "--deny",
        multiple=True,
        metavar="NAME,...",
        callback=lambda context, option, lists: [name for names in lists for name in names.split(",")],
        help="Ops and kernels to keep off the device.",
    )
    engine = click.option("--engine", help="A graph engine to hand subgraphs to, such as openvino or openvino:GPU.")
    return lambda command: device(deny(engine(command)))


def array_type(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"


def _read_file(path: str) -> Array | dict[str, Array]:
    try:
        with open(path, "rb") as file:
            if file.read(4) not in _NUMPY_MAGIC:  # NumPy would take it for a pickle, and advise loading it unsafely
                raise OarlockError("it is not a NumPy .npy or .npz file")
            file.seek(0)
            stored = np.load(file, allow_pickle=False)
            return stored if isinstance(stored, np.ndarray) else dict(stored)
    except Exception as error:
        raise OarlockError(f"cannot read the input file {path!r}: {error}") from error


def read_inputs(arguments: Sequence[str], inputs: Sequence[Variable]) -> dict[str, Array]:
    """Return the feed that `--input` gives. With none given, make one up and say so."""
    feed = {} if arguments else make_up_inputs(inputs)
    if feed:
        say(f"no --input, so these are made up: {', '.join(f'{name} {array_type(x)}' for name, x in feed.items())}")
    for argument in arguments:
        named = "=" in argument and not os.path.exists(argument)
        name, path = argument.split("=", 1) if named else ("", argument)
        stored = _read_file(path)
        if isinstance(stored, dict) and named:
            if len(stored) != 1:
                raise OarlockError(f"{path!r} holds {len(stored)} arrays, so it cannot be the one input {name!r}")
            (stored,) = stored.values()
        if isinstance(stored, np.ndarray):
            if not named and len(inputs) != 1:
                raise OarlockError(f"write NAME={path}, since the inputs are {[item.name for item in inputs]}")
            stored = {name or inputs[0].name: stored}
        if twice := stored.keys() & feed.keys():
            raise OarlockError(f"the input {min(twice)!r} is given twice")
        feed.update(stored)
    return feed
