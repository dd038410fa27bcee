"""What is measured: a model, its inputs, and how close to the expected result a runtime must come."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "scripts"))

from ocr_models import ATOL, CACHE, fetch  # noqa: E402

OCR_SIZES = {"det": (640, 640), "rec": (48, 320), "cls": (48, 192)}


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: Path
    rtol: float = 1e-3
    atol: float = 1e-5

    def first_shape(self) -> str:
        with np.load(self.inputs) as arrays:
            return "x".join(map(str, next(iter(arrays.values())).shape))


def ocr_case(name: str) -> Case:
    """An OCR model on the tests' rendered text, tiled to the usual size, with seeded noise."""
    model = fetch()[name] / "inference.pdmodel"
    height, width = OCR_SIZES[name]
    with np.load(ROOT / "tests" / "data" / "ocr" / f"{name}.npz") as recorded:
        tile = recorded["pixels0"]
    pixels = np.pad(tile, [(0, 0), (0, 0), (0, height - tile.shape[2]), (0, width - tile.shape[3])], mode="wrap")
    pixels = np.clip(pixels + np.random.RandomState(0).normal(0, 4, pixels.shape), 0, 255)
    inputs = CACHE / f"benchmark-{name}.npz"
    np.savez(inputs, x=((pixels / 255 - 0.5) / 0.5).astype(np.float32))
    return Case(name, model, inputs, atol=ATOL[name])


def zoo_folders(*names: str) -> list[Path]:
    """The folders of some of the zoo's models, which Paddle exports on first use."""
    from processes import peer_python

    if missing := [name for name in names if not (CACHE / "zoo" / name / "case.json").exists()]:
        script = ROOT / "scripts" / "generate" / "zoo.py"
        subprocess.run([peer_python("paddle"), script, *missing, "--out", CACHE / "zoo"], check=True)
    return [CACHE / "zoo" / name for name in names]


def folder_case(folder: Path) -> Case:
    """A folder with a model and `inputs.npz`, and optionally a `case.json` that gives `rtol` and `atol`."""
    models = [path for path in (folder / f"model.{end}" for end in ("pdmodel", "json", "onnx")) if path.exists()]
    if not models or not (folder / "inputs.npz").exists():
        raise FileNotFoundError(f"{folder}: expected model.pdmodel, model.json or model.onnx, and inputs.npz")
    settings = json.loads((folder / "case.json").read_text()) if (folder / "case.json").exists() else {}
    tolerances = {key: settings[key] for key in ("rtol", "atol") if key in settings}
    return Case(folder.resolve().name, models[0], folder / "inputs.npz", **tolerances)


def difference(case: Case, found: list[np.ndarray], expected: list[np.ndarray]) -> str | None:
    """How the outputs differ, or None if they agree."""
    if len(found) != len(expected):
        return f"{len(found)} outputs, expected {len(expected)}"
    for index, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return f"output {index} is {ours.dtype}{list(ours.shape)}, expected {theirs.dtype}{list(theirs.shape)}"
        wrong = ~np.isclose(ours, theirs, case.rtol, case.atol) if theirs.dtype.kind == "f" else ours != theirs
        if wrong.any():
            example = f"{ours[wrong][0]} for {theirs[wrong][0]}"
            return f"output {index} is wrong in {wrong.sum()} of {wrong.size} values, such as {example}"
    return None
