"""The ops `softcap` and `unit_rows`, written in C."""

from pathlib import Path

from oarlock_native import OpLibrary

plugin = OpLibrary(Path(__file__).with_name("libops.so"))
