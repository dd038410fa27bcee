"""Run the `cpu` device's conformance suite and the OCR classifier on aarch64, under qemu-user.

Arguments replace those checks; see checks.py. QEMU_CPU=cortex-a72 gives a processor without the dot product.
"""

import os
import subprocess
import sys
from pathlib import Path

from fetching import from_debian, install_oarlock, once, require

import ocr_models  # isort: skip

if __name__ == "__main__":
    require("qemu-aarch64")
    system = once("aarch64", lambda folder: from_debian(folder, "bookworm", "arm64", "python3.11", "libstdc++6"))
    install_oarlock(site := system / "site", *(f"manylinux{x}_aarch64" for x in ("2014", "_2_27", "_2_28", "_2_34")))
    ocr_models.fetch()
    settings = {"PYTHONHOME": f"{system}/usr", "PYTHONPATH": str(site), "QEMU_LD_PREFIX": str(system)}
    python, checks = system / "usr" / "bin" / "python3.11", sys.argv[1:] or ["conformance", "bytes", "cls"]
    command = ["qemu-aarch64", python, Path(__file__).with_name("checks.py"), "cpu", *checks]
    sys.exit(subprocess.run(command, env={"QEMU_CPU": "neoverse-n1"} | os.environ | settings).returncode)
