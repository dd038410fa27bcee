"""What several test files need."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import oarlock

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "examples" / "digits"
#: The ops whose inputs, or whose outputs, are always complex.
COMPLEX_ON_ONE_SIDE = [
    *("as_complex", "as_real", "complex", "imag", "real"),
    *("eig", "eigvals", "fft_c2c", "fft_c2r", "fft_r2c", "stft"),
]


def pip(*args):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, args)], check=True)


def install(target, *projects):
    """Really install some packages, into a folder of their own."""
    pip("install", "--no-deps", "--no-build-isolation", "--no-index", "--target", target, *projects)


def write_plugin(folder, module, code, package, version="1"):
    """Write a package of one module. All have the same entry point name, which must not matter."""
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(code)
    (folder / "pyproject.toml").write_text(f"""
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "{package}"
        version = "{version}"
        entry-points.oarlock.extra = "{module}"
        [tool.hatch.build.targets.wheel]
        only-include = ["{module}.py"]
    """)
    return folder


def python(*args, path=None, **options):
    """Run Python in a new process, with more installed packages if `path` holds some."""
    env = {**os.environ, **({"PYTHONPATH": str(path)} if path else {})}
    return subprocess.run([sys.executable, *map(str, args)], env=env, capture_output=True, text=True, **options)


def build(function, **inputs):
    """Return the program of a function on traced inputs. Each is given as a shape, or as (shape, dtype)."""
    with oarlock.Builder() as builder:
        described = {
            name: about if about and isinstance(about[-1], str) else (about,) for name, about in inputs.items()
        }
        results = function(*(builder.input(name, *about) for name, about in described.items()))
        builder.output(*(results if isinstance(results, tuple) else [results]))
    return builder.program


def noise(*shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


@contextlib.contextmanager
def sessions_using(device):
    """Have new sessions take this device, in place of the pool's own of its type."""
    previous = oarlock.set_device_pool(
        oarlock.DevicePool(lambda place: device if place.type == device.place.type else previous.get(place))
    )
    try:
        yield device
    finally:
        oarlock.set_device_pool(previous)


def check_outliers(device, outputs, outlier):
    """Outputs of a 3x3 convolution whose windows miss an outlier are as exact as without it, wherever it lies."""
    weight, x = noise(outputs, 16, 3, 3), noise(36, 16, 13, 13, seed=1)
    images, (rows, columns) = np.arange(36), np.divmod(np.arange(36), 6)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    expected = np.einsum("nchwij,ocij->nhwo", windows.astype("float64"), weight)
    x[images, 5, rows + 3, columns + 3] = outlier
    program = build(lambda x: oarlock.ops.conv2d(x, weight, paddings=[1, 1]), x=x.shape)
    (found,) = oarlock.Session(program, device).run({"x": x})
    near = [np.abs(np.arange(13) - 3 - places[:, None]) <= 1 for places in (rows, columns)]
    apart = ~(near[0][:, :, None] & near[1][:, None, :])
    np.testing.assert_allclose(found.transpose(0, 2, 3, 1)[apart], expected[apart], rtol=0, atol=5e-4)
