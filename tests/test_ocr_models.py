"""PaddleOCR's trained models give the results that `scripts/record_ocr.py` recorded from Paddle."""

from pathlib import Path

import numpy as np
import pytest

import oarlock
import ocr_models

RECORDINGS = Path(__file__).parent / "data" / "ocr"


def recorded(model):
    """Pairs of an input and Paddle's output."""
    with np.load(RECORDINGS / f"{model}.npz") as arrays:
        return [
            ((arrays[f"pixels{index}"].astype(np.float32) / 255 - 0.5) / 0.5, arrays[f"out{index}"])
            for index in range(len(arrays.files) // 2)
        ]


@pytest.mark.parametrize("device", ["reference", "cpu", "opencl", "xpu:1"])
@pytest.mark.parametrize(("model", "atol"), [("det", 1e-4), ("rec", 1e-6), ("cls", 1e-10)])
def test_one_session_matches_paddle_as_shapes_change(model, atol, device):
    cases = recorded(model)
    assert len({x.shape for x, _ in cases}) > 1
    session = oarlock.Session(oarlock.load(ocr_models.fetch()[model]), device=device, fallback=False)

    # The first shape comes back at the end, when its plan is cached and the arena holds another shape's data.
    for x, expected in [*cases, cases[0]]:
        (found,) = session.run({"x": x})
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=atol, err_msg=f"input of shape {x.shape}")
