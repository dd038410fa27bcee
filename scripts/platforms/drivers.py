"""Run the conformance suite and the OCR models on OpenCL drivers, in both shapes.

    python scripts/platforms/drivers.py [pocl] [intel] [rusticl] [--checks sample] [--shapes gpu]

Intel's runtime comes from conda-forge. Its licence allows it in tests only. Mesa's rusticl comes from Debian 13, whose
libraries are laid over the system's in a private mount namespace.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from fetching import from_conda, from_debian, once, require

import oarlock

#: What goes before the command, its environment, and the device's name.
Driver = tuple[list[str], dict[str, str], str]


def pocl() -> Driver:
    """There may be two: the system's, and PyPI's."""
    found = (name for name in oarlock.available_devices() if "Portable" in oarlock.device_info(name).description)
    return [], {}, next(found)


def intel() -> Driver:
    folder = once("intel", lambda folder: from_conda(folder, "intel-opencl-rt=2026.2.0"))
    # With the system's older C++ library, the loader would skip the driver in silence.
    settings = {"OCL_ICD_VENDORS": f"{folder}/etc/OpenCL/vendors", "LD_PRELOAD": f"{folder}/lib/libstdc++.so.6"}
    return [], settings, "opencl:intel(r) opencl"


def rusticl() -> Driver:
    require("unshare")
    folder = once("rusticl", lambda folder: from_debian(folder, "trixie", "amd64", "mesa-opencl-icd"))
    layers = shlex.quote(f"lowerdir={folder}/usr/lib:/usr/lib")
    inside = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'mount -t overlay -o {layers} none /usr/lib && "$@"',
    ]
    settings = {"OCL_ICD_VENDORS": f"{folder}/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"}
    return [*inside, "sh"], settings, "opencl:llvmpipe"


def main() -> int:
    drivers = {driver.__name__: driver for driver in (pocl, intel, rusticl)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="DRIVER", help="default: all")
    parser.add_argument("--checks", nargs="+", default=["conformance", "det", "rec", "cls"], help="see checks.py")
    parser.add_argument("--shapes", nargs="+", default=["gpu", "cpu"])
    args, failed = parser.parse_args(), False
    for name in args.names or drivers:
        before, settings, device = drivers[name]()
        for shape in args.shapes:
            print(f"{name}, in the {shape} shape:", flush=True)
            # With a large GPU's compute units, small products are split as they would be there.
            chosen = {"OARLOCK_OPENCL_SHAPE": shape} | ({"OARLOCK_OPENCL_UNITS": "80"} if shape == "gpu" else {})
            command = [*before, sys.executable, Path(__file__).with_name("checks.py"), device, *args.checks]
            failed |= bool(subprocess.run(command, env=os.environ | settings | chosen).returncode)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
