"""`oarlock warm`."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import click

import oarlock
from oarlock_tools.commands.options import input_option, read_inputs, target_options
from oarlock_tools.commands.output import show


@click.command()
@click.argument("model")
@target_options()
@input_option
@click.option("--this-machine", is_flag=True, help="Compile nothing for processors with narrower vectors.")
def warm(model: str, inputs: Sequence[str], this_machine: bool, **target: Any) -> None:
    """Compile the kernels of MODEL into the cache, by running it once, so that later processes start quickly."""
    oarlock.make_cache_folder(oarlock.cache_dir())
    session = oarlock.Session(oarlock.load(model), **target)
    session.run(read_inputs(inputs, session.inputs))
    device = oarlock.open_device(session.device)
    if isinstance(device, oarlock.lang.CompilingDevice) and device.cache.failure:
        raise oarlock.OarlockError(f"the kernels could not be kept: {device.cache.failure}")
    settings: Sequence[Any] = () if this_machine else getattr(device, "other_machines", ())
    options = [
        f"--device={session.device}",
        *(f"--input={x}" for x in inputs),
        *(f"--deny={x}" for x in target["deny"]),
    ]
    for variables in settings if not target["engine"] else ():
        command = [sys.executable, "-m", "oarlock", "warm", "--this-machine", *options, "--", model]
        if (done := subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)).returncode:
            raise oarlock.OarlockError(f"with {variables}: {done.stderr.strip()}")
    others = f", and for {len(settings)} other kinds of processor," * bool(settings)
    show(f"{len(getattr(device, 'programs', ()))} kernels for {session.device}{others} are in {oarlock.cache_dir()}")
