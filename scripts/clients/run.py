"""Installs clients without Paddle or ONNX Runtime, and runs each under `oarlock exec`. Arguments pick some by name."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import venv
from importlib import util
from pathlib import Path
from site import getsitepackages

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent)]

import ocr_models  # noqa: E402

LINES = ["Harbour Rowing Club", "Boats leave the dock at 7:45", "Order 20318 total 96.50"]
# The OpenCV that these ask for needs a desktop's libraries, so the headless build goes over it.
HEADLESS = ["--force-reinstall", "--no-deps", "opencv-python-headless==4.10.0.84"]
#: Each environment's calls of `pip install`.
ENVIRONMENTS = {
    "paddleocr2": [["paddleocr==2.10.0"], HEADLESS],
    "paddleocr3": [["paddleocr==3.7.0"], HEADLESS],
    "rapidocr": [["rapidocr==3.10.0"]],
    "rapidocr_onnx": [["--no-deps", "rapidocr-onnxruntime==1.4.4", str(HERE.parents[1] / "plugins" / "onnx")]],
    "lac": [["setuptools<80", "wheel"], ["--no-deps", "--no-build-isolation", "LAC==2.1.2"]],
}
#: Each client's environment, and what it must print.
CLIENTS = {
    "paddleocr2": ("paddleocr2", LINES),
    "paddleocr3": ("paddleocr3", LINES),
    "paddlex": ("paddleocr3", LINES),
    "rapidocr": ("rapidocr", LINES),
    "rapidocr_onnx": ("rapidocr_onnx", LINES),
    "lac": ("lac", ["百度 是 一家 高科技 公司"]),
}


def python_of(name: str) -> Path:
    """Return the interpreter of an environment that has a client, and sees this one's packages too."""
    home = ocr_models.CACHE / "clients" / name
    python = home / "bin" / "python"
    if not (home / "installed").exists():
        venv.create(home, symlinks=True, clear=True)
        links = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in getsitepackages())
        (next(home.glob("lib/*/site-packages")) / "outer.pth").write_text(links)
        for arguments in ENVIRONMENTS[name]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments], check=True)
        (home / "installed").touch()
    return python


def passes(name: str) -> bool:
    environment, expected = CLIENTS[name]
    with tempfile.TemporaryDirectory() as home:  # for the clients' own caches
        command = [python_of(environment), "-m", "oarlock", "exec", HERE / "use.py", name, *ocr_models.fetch().values()]
        variables = os.environ | {"PADDLE_PDX_CACHE_HOME": home, "PADDLE_OCR_BASE_DIR": home}
        done = subprocess.run([*command, *LINES], env=variables, cwd=home, capture_output=True, text=True)
    # The recogniser is Chinese, and is careless with spaces.
    fine = done.returncode == 0 and all(
        line in done.stdout if name == "lac" else line.replace(" ", "") in done.stdout.replace(" ", "")
        for line in expected
    )
    print(f"{name}: {'passed' if fine else 'FAILED'}", *([] if fine else [done.stdout, done.stderr[-3000:]]), sep="\n")
    return fine


if __name__ == "__main__":
    if util.find_spec("paddle") or util.find_spec("onnxruntime"):
        sys.exit("Paddle or ONNX Runtime is installed here, so this would show nothing")
    results = [passes(name) for name in sys.argv[1:] or CLIENTS]
    sys.exit(not all(results))
