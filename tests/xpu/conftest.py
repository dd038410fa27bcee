import json

import pytest

import oarlock_xpu


@pytest.fixture(autouse=True)
def _fresh_cards():
    with oarlock_xpu.use_cards("generation1", "generation2"):
        yield


@pytest.fixture
def chip_file(tmp_path):
    """Write a variant of the second generation."""

    def write(**fields):
        path = tmp_path / "mine.json"
        path.write_text(json.dumps({"base": "generation2", **fields}), encoding="utf-8")
        return path

    return write
