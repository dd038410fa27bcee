"""What runs on the other platform: `checks.py DEVICE CHECK...`. It fails if any result is wrong.

A check is "conformance" (every kernel and op in float32, and the kernels in float16 and int64), "sample" (some of the
kernels), "bytes" (quantized products), "readme", or one of the OCR models "det", "rec" and "cls".
"""

import os
import re
import sys
from pathlib import Path

import numpy as np

import oarlock
from oarlock import testing

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "scripts"))

import ocr_models  # noqa: E402

SAMPLE = "matmul", "add", "reduce_sum", "softmax", "arg_max", "take"


def conform(device: str, *parts: tuple[object, list[str]]) -> None:
    results = [result for only, dtypes in parts for result in testing.conform(device, only, dtypes)]
    failed, passed = ([result for result in results if result.status == status] for status in ("failed", "passed"))
    print(*failed, f"{len(passed)} passed, {len(failed)} failed", sep="\n", flush=True)
    assert passed and not failed


def ocr(device: str, model: str) -> None:
    session = oarlock.Session(oarlock.load(ocr_models.fetch()[model]), device, fallback=False)
    with np.load(ROOT / "tests" / "data" / "ocr" / f"{model}.npz") as recorded:
        for index in range(len(recorded.files) // 2):
            (found,) = session.run((recorded[f"pixels{index}"].astype(np.float32) / 255 - 0.5) / 0.5)
            np.testing.assert_allclose(found, recorded[f"out{index}"], 1e-3, ocr_models.ATOL[model])
    print(f"the OCR model {model} is right", flush=True)


def readme() -> None:
    os.chdir(ROOT)
    examples, names = re.findall(r"```python\n(.*?)```", Path("README.md").read_text("utf-8"), re.S), {}
    for example in examples:
        exec(example, names)
    print(f"the README's {len(examples)} examples ran on {sys.platform}", flush=True)


if __name__ == "__main__":
    device, *checks = sys.argv[1:]
    print(oarlock.device_info(device).description, flush=True)
    for check in checks:
        if check == "conformance":
            conform(device, ((), ["float32"]), (list(oarlock.kernel_spec_map()), ["float16", "int64"]))
        elif check == "sample":
            conform(device, (SAMPLE, ["float32"]))
        elif check == "bytes":
            conform(device, (("integer_matmul", "integer_conv2d"), ["uint8", "int8"]))
        elif check == "readme":
            readme()
        else:
            ocr(device, check)
