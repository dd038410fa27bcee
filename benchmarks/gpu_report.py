"""Show how the OpenCL kernels would fill a GPU, without one.

    python benchmarks/gpu_report.py [MODEL_FOLDER]... [--units 80] [--brief]

For each launch it prints the warps that a compute unit gets. For each kernel it prints what clang makes of it for
NVIDIA's sm_80 and AMD's gfx906: registers, bytes that leave them for the stack, and the widths of global loads. NVIDIA
allots registers in `ptxas`, so those columns need that on the PATH. Nothing is run.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cases import OCR_SIZES, folder_case, ocr_case, zoo_folders

import oarlock
from oarlock_lang import Launch, Source

WARP, ENOUGH_WARPS = 32, 8
CLANG = [
    "clang-19",
    "-x",
    "cl",
    "-cl-std=CL1.2",
    "-w",
    "-O3",
    "-S",
    "-o",
    "-",
    "-",
    "-Xclang",
    "-mlink-builtin-bitcode",
]
TARGETS = {
    "sm_80": ["-Xclang", "/usr/lib/clc/nvptx64--nvidiacl.bc", "--target=nvptx64--nvidiacl", "-march=sm_80"],
    "gfx906": ["-Xclang", "/usr/lib/clc/gfx906-amdgcn-mesa-mesa3d.bc", "--target=amdgcn-mesa-mesa3d", "-mcpu=gfx906"],
}


def launches_of(model: Path, inputs: Path, precision: str) -> list[tuple[Launch, Source]]:
    device, found = oarlock.open_device("opencl"), []
    device.bind_kernel = lambda kernel, call: oarlock.lang.CompilingDevice.bind_kernel(device, kernel, call)
    device.link = lambda calls, threads: found.extend(x for launches in calls for x in launches) or int
    oarlock.Session(oarlock.load(model), "opencl", precision=precision).run(dict(np.load(inputs)))
    return [(launch, device.source(launch)) for launch in found if launch.items]


def output_of(*command: str, given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done.stdout + done.stderr


def number(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)))


def widths(sizes: Counter[int]) -> str:
    return " ".join(f"{count}x{size}" for size, count in sorted(sizes.items(), reverse=True))


def compiled(source: Source) -> list[object]:
    """Return the registers, the stack and the loads of a kernel, for NVIDIA and then AMD."""
    ptx, gcn = (output_of(*CLANG, *options, "-nogpulib", given=source.text) for options in TARGETS.values())
    nvidia: list[object] = ["-", "-"]
    if shutil.which("ptxas"):
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "kernel.ptx")).write_text(ptx)
            log = output_of("ptxas", "-v", "-arch=sm_80", str(path), "-o", str(path.with_suffix(".bin")))
        nvidia = [number(r"Used (\d+) registers", log), number(r"(\d+) bytes stack frame", log)]
    loads = re.findall(r"ld\.global(?:\.nc)?(?:\.v(\d))?\.[a-z](\d+)", ptx)
    nvidia.append(widths(Counter(int(lanes or 1) * int(bits) // 8 for lanes, bits in loads)))
    loads = re.findall(r"(?:global|flat|buffer)_load_(?:(dword)(?:x(\d))?|[us](short)|[us]byte)", gcn)
    amd = widths(Counter(4 * int(count or 1) if word else 1 + bool(short) for word, count, short in loads))
    return [*nvidia, number(r"; NumVgprs: (\d+)", gcn), number(r"; ScratchSize: (\d+)", gcn), amd]


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="default: BERT, MobileNetV3, ResNet-50 and the OCR models"
    )
    parser.add_argument("--units", type=int, default=80, help="the GPU's compute units")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--brief", action="store_true", help="leave out the single launches")
    args = parser.parse_args()
    if not shutil.which(CLANG[0]):
        parser.error("it needs Debian's clang-19 and libclc-19")
    os.environ.update(OARLOCK_OPENCL_SHAPE="gpu", OARLOCK_OPENCL_UNITS=str(args.units))
    cases = list(map(folder_case, args.folders or zoo_folders("bert", "mobilenet_v3_small", "resnet50")))
    sources, shares = {}, {}
    for case in cases + [ocr_case(name) for name in OCR_SIZES if not args.folders]:
        work = Counter[bool]()
        for launch, source in launches_of(case.model, case.inputs, args.precision):
            sources[source.name], warps = source, launch.items * (source.team or 1) / WARP / args.units
            if source.name.startswith("k_product"):  # its `cycles` are an item's multiply-adds
                work[warps < ENOUGH_WARPS] += launch.items * launch.cycles
            if not args.brief:
                print(f"{case.name}: {warps:8.1f} warps a unit, {source.name[2:-14]}, {launch.origin}")
        shares[case.name] = work[True] / max(work.total(), 1)
    print()
    show("Kernel", *(f"{name} {what}" for name in TARGETS for what in ("registers", "stack", "loads, count x bytes")))
    show(*["---"] * 7)
    with ThreadPoolExecutor(oarlock.usable_cores()) as pool:
        for name, cells in zip(sorted(sources), pool.map(compiled, map(sources.get, sorted(sources))), strict=True):
            show(name[2:-14], *cells)
    print()
    show("Model", f"Product FLOPs at under {ENOUGH_WARPS} warps a unit")
    show("---", "---:")
    for name, share in shares.items():
        show(name, f"{share:.1%}")


if __name__ == "__main__":
    main()
