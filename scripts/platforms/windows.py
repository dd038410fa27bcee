"""Run the README's examples and the OCR classifier on Windows, under Wine. Arguments replace those; see checks.py."""

import os
import subprocess
import sys
from pathlib import Path

from fetching import from_conda, install_oarlock, once, require

import ocr_models  # isort: skip

if __name__ == "__main__":
    require("wine")
    system = once("windows", lambda folder: from_conda(folder, "--platform=win-64", "python=3.11"))
    install_oarlock(site := system / "site", "win_amd64")
    ocr_models.fetch()
    settings = {
        "WINEPREFIX": str(system / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Wine's own lacks functions that NumPy calls
        "WINEPATH": f"Z:{system}/Library/bin",
        "PYTHONPATH": f"Z:{site}",
    }
    checks = [Path(__file__).with_name("checks.py"), "cpu", *(sys.argv[1:] or ["readme", "sample", "cls"])]
    # Python takes Wine's handles of anything but a pipe for invalid ones.
    pipes = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["wine", system / "python.exe", *checks], env=os.environ | settings, **pipes)
    sys.stdout.buffer.write(done.stdout)
    sys.exit(done.returncode)
