"""`oarlock exec`."""

from __future__ import annotations

import os
import sys

import click


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.option("--device", "-d", help="Run every model on this device, whichever the script selects.")
@click.option("-m", "as_module", is_flag=True, help="SCRIPT names a module, as with `python -m`.")
@click.argument("script")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def exec_script(device: str | None, as_module: bool, script: str, args: tuple[str, ...]) -> None:
    """Run SCRIPT, written for paddle.inference or onnxruntime, on Oarlock. Whatever follows SCRIPT is passed to it."""
    # Every `oarlock` command loads this module, so what only this one needs is imported here.
    import subprocess

    from oarlock.extend import entry_points
    from oarlock_paddle.inference import redirect

    redirect.override_device(device)
    others = [folder for entry in entry_points().select(group="oarlock.stand_ins") for folder in entry.load().__path__]
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(redirect.FOLDER), *others, os.environ.get("PYTHONPATH")])
    )
    # A new interpreter, so that arguments, signals, warnings, tracebacks and the exit status are all Python's own.
    command = [sys.executable, "-m" if as_module else "--", script, *args]
    if os.name == "posix":
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))
