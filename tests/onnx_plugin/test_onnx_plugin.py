"""Installs the ONNX plugin, and runs its checks in a process that has it. The other tests run without it."""

import onnx
import pytest

import oarlock
from support import ROOT, install, python


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    install(folder := tmp_path_factory.mktemp("site"), ROOT / "plugins" / "onnx")
    return folder


@pytest.mark.parametrize("checks", ["check_nodes.py", "check_files.py", "check_meanings.py"])
def test_with_the_plugin(site, checks):
    here = ROOT / "tests" / "onnx_plugin"
    done = python("-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", here / checks, path=site, cwd=ROOT)
    assert done.returncode == 0, done.stdout[-8000:]


def test_without_the_plugin_the_message_says_what_to_install(tmp_path):
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "empty", [], [])), tmp_path / "model.onnx")
    for path in tmp_path, tmp_path / "model.onnx":
        with pytest.raises(oarlock.OarlockError, match="needs oarlock-onnx"):
            oarlock.load(path)
