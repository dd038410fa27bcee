"""The tutorials and the example packages, followed as a user would."""

import json
import re
import shlex

import ocr_models
from support import ROOT

BLOCK = re.compile(r"([^\n]*)\n\n```(sh|py|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(page, shell, once_installed):
    """Run each command, make each edit, and find each quoted output. `once_installed` runs after the first block."""
    text, output = (ROOT / "docs" / page).read_text(encoding="utf-8"), None
    blocks = BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```")
    for instruction, language, body in blocks:
        if language == "sh":
            is_first, output = output is None, shell(body)
            if is_first:
                once_installed()
        elif language == "text":
            assert [line for line in body.splitlines() if line.removesuffix("...") not in output] == [], output
        else:
            verb, name = re.search(r"([Cc]reate|the end of|the imports of) `(.+)`:$", instruction).groups()
            path = shell.folder / name
            if verb == "the end of":
                body = f"{path.read_text()}\n\n{body}"
            elif verb == "the imports of":
                body = path.read_text().replace("import oarlock\n", f"{body}import oarlock\n", 1)
            path.write_text(body)


def contributions(shell):
    rows = json.loads(shell("oarlock plugins --json"))
    assert [row for row in rows if row["problems"]] == []
    return {row["package"]: row["contributes"] for row in rows}


def test_the_op_tutorial(shell):
    def once_installed():
        assert contributions(shell)["oarlock-swish-beta"] == {"ops": ["swish_beta", "swish_beta_grad"]}
        assert "float32" in json.loads(shell("oarlock ops swish_beta --device opencl --json"))["swish_beta"]

    follow("tutorial-op.md", shell, once_installed)
    assert "oarlock-swish-beta" not in contributions(shell)
    assert "unknown op" in shell("! oarlock describe swish_beta 2>&1")


OCR = """
import sys, numpy as np, oarlock
for model, recording, atol in zip(*[iter(sys.argv[1:])] * 3):
    arrays = np.load(recording)
    x = (arrays["pixels0"].astype(np.float32) / 255 - 0.5) / 0.5
    (found,) = oarlock.Session(oarlock.load(model), device="acme", fallback=False).run({"x": x})
    np.testing.assert_allclose(found, arrays["out0"], rtol=1e-3, atol=float(atol))
"""


def test_the_device_tutorial(shell):
    def once_installed():
        assert contributions(shell)["oarlock-acme"]["devices"] == ["acme"]
        models, recordings = ocr_models.fetch(), ROOT / "tests" / "data" / "ocr"
        cases = [(models[name], recordings / f"{name}.npz", atol) for name, atol in [("cls", 1e-10), ("rec", 1e-6)]]
        shell(shlex.join(["python", "-c", OCR, *(str(item) for case in cases for item in case)]))

    follow("tutorial-device.md", shell, once_installed)
    assert "acme" not in shell("oarlock devices")


def test_the_example_packages(shell):
    folders = shlex.join(str(ROOT / "examples" / name) for name in ("op_package", "device_package", "compiler_package"))
    shell(f"pip install {folders}; pytest -q -p no:cacheprovider {folders}")


def test_an_op_with_a_kernel_in_the_language(shell):
    shell("oarlock new op gate --kernel; pip install ./gate; pytest -q -p no:cacheprovider gate")
    support = json.loads(shell("oarlock ops gate -d cpu -d opencl --format json"))
    assert [support[device]["gate"]["float32"] for device in support] == ["own", "own"]
    assert "signature" not in (shell.folder / "gate" / "oarlock_gate" / "op.py").read_text()
    assert "oarlock-gate" in contributions(shell)
